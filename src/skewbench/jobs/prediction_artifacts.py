"""Load and save prediction artifacts, and assemble per-split predictions into per-row arrays."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from skewbench import artifact
from skewbench.data.predictions import ExternalPredictions, Predictions
from skewbench.data.split_records import SplitRecord, load_split_records
from skewbench.jobs import failures
from skewbench.jobs.tasks import RunFiles
from skewbench.pipeline.calibration import SigmoidCalibrator, SoftmaxCalibrator, make_calibrator
from skewbench.pipeline.specs import needs_tuning


def load_calibrated_predictions(
    paths: list[str],
    calibrations: list[str],
    row_count: int,
    calibrated_repeat_count: int | None = None,
) -> Predictions | None:
    """Load a method's out-of-fold predictions and calibrate them.

    Parameters
    ----------
    paths : list of str
        The method's prediction artifacts, in order of repeats.
    calibrations : list of str
        Its calibration artifacts, in the same order. May be empty.
    row_count : int
        Number of rows in the dataset.
    calibrated_repeat_count : int, optional
        Number of leading repeats to calibrate. By default, all.

    Returns
    -------
    predictions : Predictions or None
        None if the method failed. If only calibration failed, `calibrated_probabilities` is None.
    """
    if not paths or failures.find_first_failure(paths):
        return None
    predictions = load_predictions(paths, row_count)
    if not calibrations or failures.find_first_failure(calibrations):
        return predictions
    tuning_results = [
        record.metadata for path in calibrations for record in load_split_records(path)[1]
    ]
    calibrators = [make_calibrator(*result["calibration"]) for result in tuning_results]
    return apply_calibrators(predictions, calibrators, calibrated_repeat_count)


def apply_calibrators(
    predictions: Predictions,
    calibrators: Sequence[SigmoidCalibrator | SoftmaxCalibrator],
    repeat_count: int | None = None,
) -> Predictions:
    """Apply one calibrator per split, in split order, to the first `repeat_count` repeats."""
    fold_indices = predictions.fold_indices[:repeat_count]
    fold_count = predictions.fold_indices.max() + 1
    probabilities = np.full(predictions.scores[:repeat_count].shape, np.nan)
    thresholds = np.empty((len(fold_indices), fold_count))
    for (repeat, fold), calibrator in zip(np.ndindex(thresholds.shape), calibrators, strict=False):
        test_mask = fold_indices[repeat] == fold
        probabilities[repeat, test_mask] = calibrator.compute_probabilities(
            predictions.scores[repeat, test_mask]
        )
        thresholds[repeat, fold] = calibrator.threshold_probability
    return replace(
        predictions, calibrated_probabilities=probabilities, probability_thresholds=thresholds
    )


def load_predictions(paths: list[str], row_count: int) -> Predictions:
    """Merge one method's prediction artifacts. `paths` must be in order of repeats."""
    records_by_repeat: dict[int, list[SplitRecord]] = defaultdict(list)
    seconds = 0.0
    for path in paths:
        header, records = load_split_records(path)
        seconds += header["seconds"]
        for record in records:
            records_by_repeat[record.metadata["repeat"]].append(record)
    first_record = records[0]

    fold_indices = np.full((len(records_by_repeat), row_count), -1, np.int32)
    shape = fold_indices.shape + first_record.arrays["scores"].shape[1:]
    row_arrays = {name: np.full(shape, np.nan) for name in first_record.arrays.keys() - {"rows"}}
    for repeat, fold_records in enumerate(records_by_repeat.values()):
        for fold, (_, arrays) in enumerate(fold_records):
            fold_indices[repeat, arrays["rows"]] = fold
            for name, values in row_arrays.items():
                values[repeat, arrays["rows"]] = arrays[name]

    diagnostics = {
        name: np.array(
            [
                [record.metadata["facts"][name] for record in fold_records]
                for fold_records in records_by_repeat.values()
            ]
        )
        for name in first_record.metadata["facts"]
    }
    best_params = [
        record.metadata["chosen"]
        for fold_records in records_by_repeat.values()
        for record in fold_records
    ]
    return Predictions(
        fold_indices,
        row_arrays["scores"],
        row_arrays.get("probabilities"),
        diagnostics,
        best_params,
        seconds,
    )


def sum_fit_seconds(files: RunFiles) -> float:
    """Return the total runtime of a run's fits. An artifact's time includes upstream stages."""
    paths = [*files["predictions"], *files["halves"], *files["outside"]]
    # With tuning, calibration is upstream of prediction and is already counted.
    if not needs_tuning(files["definition"]):
        paths += files["calibrations"] + files["halves_calibrations"]
    successful_paths = (path for path in paths if not failures.find_first_failure([path]))
    return sum(artifact.load(path, header_only=True)[0]["seconds"] for path in successful_paths)


def save_external_predictions(path: Path, predictions: ExternalPredictions, seconds: float) -> None:
    probability_arrays = (
        {}
        if predictions.calibrated_probabilities is None
        else {"risks": predictions.calibrated_probabilities}
    )
    header = {"cutoff_risk": predictions.probability_threshold, "seconds": seconds}
    artifact.save(path, header, {"scores": predictions.scores, **probability_arrays})


def load_external_predictions(paths: list[str]) -> ExternalPredictions | None:
    if not paths or failures.find_first_failure(paths):
        return None
    header, arrays = artifact.load(paths[0])
    return ExternalPredictions(arrays["scores"], arrays.get("risks"), header["cutoff_risk"])
