"""Read a study's score files and out-of-fold predictions as DataFrames."""

from contextlib import chdir
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skewbench.data.predictions import (
    Predictions,
    build_per_class_columns,
    select_reported_values,
    to_predicted_classes,
)
from skewbench.evaluation.study_description import StudyDescription

_TEXT_COLUMNS = (
    *("dataset", "method", "method_a", "method_b", "metric", "verdict", "fold_name"),
    *("id", "label", "prediction"),
)
_BOOLEAN_COLUMNS = ("beats_chance", "recommended")


def read_result_file(path: Path) -> pd.DataFrame:
    """Read a CSV file of results. Names stay text, even if they look like numbers or `NA`."""
    dtypes = dict.fromkeys(_TEXT_COLUMNS, "str") | dict.fromkeys(_BOOLEAN_COLUMNS, "boolean")
    frame = pd.read_csv(
        path, dtype=dtypes, keep_default_na=False, na_values=[""], float_precision="round_trip"
    )
    for column in frame.columns.intersection(_TEXT_COLUMNS):
        if frame[column].notna().any():  # Undo `format_csv_cell`.
            frame[column] = frame[column].str.removeprefix("'")
    return frame


def load_prediction_frame(
    description: StudyDescription, results_directory: Path, working_directory: Path
) -> pd.DataFrame:
    """Return one row per dataset, method, repeat and tested row."""
    from skewbench.api.model import convert_class_names
    from skewbench.jobs.prediction_artifacts import load_calibrated_predictions

    runs = {(run["dataset"], run["method"]): run for run in description["runs"] if not run["sweep"]}
    # This file lists each finished method's rows in the order of the artifacts' arrays.
    mean_predictions = read_result_file(results_directory / "predictions.csv")
    frames = []
    for (dataset, method), rows in mean_predictions.groupby(["dataset", "method"], sort=False):
        run = runs[dataset, method]
        with chdir(working_directory):
            predictions = load_calibrated_predictions(
                run["predictions"], run["calibrations"], len(rows), description["risk_repeats"]
            )
        assert predictions
        class_names = description["datasets"][dataset]["class_names"]
        classes = convert_class_names(class_names)
        labels = classes[pd.Index(class_names).get_indexer(rows["label"])]
        for repeat, fold_indices in enumerate(predictions.fold_indices):
            frame = rows[["dataset", "method", "row", "id"]].assign(
                label=labels, **_build_repeat_columns(predictions, repeat, class_names, classes)
            )
            frame.insert(2, "repeat", repeat + 1)
            frame.insert(3, "fold", fold_indices.astype(np.int64) + 1)
            frames.append(frame[fold_indices >= 0])
    return pd.concat(frames, ignore_index=True)


def _build_repeat_columns(
    predictions: Predictions, repeat: int, class_names: list[str], classes: np.ndarray
) -> dict[str, Any]:
    scores, calibrated = predictions.scores[repeat], predictions.calibrated_probabilities
    probabilities = np.full_like(scores, np.nan)
    if calibrated is not None and repeat < len(calibrated):
        probabilities = calibrated[repeat]
    return {
        "prediction": classes[to_predicted_classes(scores)],
        "score": select_reported_values(scores, scores),
        "risk": select_reported_values(probabilities, scores),
        **build_per_class_columns(class_names, scores, probabilities),
    }
