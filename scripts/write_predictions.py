"""Write predictions.csv: each row's out-of-fold score and calibrated probability per method."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np

from skewbench import artifact
from skewbench.data.dataset import Dataset
from skewbench.data.predictions import (
    build_per_class_columns,
    select_reported_values,
    to_predicted_classes,
)
from skewbench.evaluation.study_description import StudyDescription, list_multiclass_datasets
from skewbench.jobs.job import Job, run_job
from skewbench.jobs.prediction_artifacts import load_calibrated_predictions
from skewbench.jobs.study_outputs import load_provenance, publish_outputs
from skewbench.metrics.confusion_matrix import compute_nanmean
from skewbench.utils.safe_csv import write_safe_csv

_HEADER = ["dataset", "method", "row", "id", "label", "score", "risk"]


def main(job: Job[None]) -> None:
    description = load_provenance(job)["study"]
    multiclass_columns = _list_multiclass_columns(description)
    with publish_outputs(job, description) as output_directory:
        write_safe_csv(
            output_directory / "predictions.csv",
            _HEADER + multiclass_columns,
            _generate_rows(job, description, multiclass_columns),
        )


def _list_multiclass_columns(description: StudyDescription) -> list[str]:
    columns: dict[str, object] = {}
    for dataset in sorted(list_multiclass_datasets(description)):
        class_names = description["datasets"][dataset]["class_names"]
        empty_scores = np.empty((0, len(class_names)))
        columns |= {
            "prediction": None,
            **build_per_class_columns(class_names, empty_scores, empty_scores),
        }
    return list(columns)


def _generate_rows(
    job: Job[None], description: StudyDescription, multiclass_columns: list[str]
) -> Iterator[Any]:
    dataset_files = zip(
        description["datasets"],
        job.get_argument_list("data"),
        job.get_argument_list("profiles"),
        strict=True,
    )
    for dataset, data_path, profile_path in sorted(dataset_files):
        y, row_arrays = Dataset.load(data_path).y, artifact.load(profile_path)[1]
        ids = row_arrays["ids"].tolist() if "ids" in row_arrays else [""] * len(y)
        class_names = description["datasets"][dataset]["class_names"]
        row_columns = (row_arrays["ordinals"].tolist(), ids, [class_names[index] for index in y])
        runs = [
            run for run in description["runs"] if run["dataset"] == dataset and not run["sweep"]
        ]
        for run in sorted(runs, key=lambda run: run["method"]):
            predictions = load_calibrated_predictions(
                run["predictions"], run["calibrations"], len(y), description["risk_repeats"]
            )
            if predictions is None:
                continue
            probabilities = (
                np.full_like(predictions.scores, np.nan)
                if predictions.calibrated_probabilities is None
                else predictions.calibrated_probabilities
            )
            scores, probabilities = (
                compute_nanmean(values, axis=0) for values in (predictions.scores, probabilities)
            )
            mean_columns = (
                select_reported_values(values, scores).tolist()
                for values in (scores, probabilities)
            )
            multiclass_values = {
                name: values.tolist()
                for name, values in build_per_class_columns(
                    class_names, scores, probabilities
                ).items()
            }
            if multiclass_values:
                predicted_labels = np.array(class_names, object)[to_predicted_classes(scores)]
                multiclass_values["prediction"] = np.where(
                    np.isnan(scores[:, 0]), "", predicted_labels
                ).tolist()
            extra_columns = (
                multiclass_values.get(name, repeat(None)) for name in multiclass_columns
            )
            yield from zip(
                repeat(dataset), repeat(run["method"]), *row_columns, *mean_columns, *extra_columns
            )


if __name__ == "__main__":
    run_job(main)
