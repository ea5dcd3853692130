"""The columns that the score files and validation.csv share."""

import numpy as np

from skewbench.evaluation.calibration_scores import CalibrationScores
from skewbench.evaluation.dataset_scores import ClassScores
from skewbench.evaluation.external_validation import ValidationResult
from skewbench.evaluation.ranking import Estimate
from skewbench.metrics.base import ConfusionMetric, Metric
from skewbench.metrics.confusion_matrix import BinaryCounts

_ESTIMATE_SUFFIXES = ("", "_low", "_high")

_PER_CLASS_METRICS = (
    "sensitivity",
    "specificity",
    "ppv",
    "npv",
    "f1",
    "roc_auc",
    "average_precision",
)
_PER_CLASS_CALIBRATION_COLUMNS = [
    "observed_rate",
    "mean_risk",
    *(
        f"calibration_{name}{suffix}"
        for name in ("intercept", "slope")
        for suffix in _ESTIMATE_SUFFIXES
    ),
]
CALIBRATION_COLUMNS = [*_PER_CLASS_CALIBRATION_COLUMNS, "cutoff_risk"]


def list_single_fold_metrics(metrics: dict[str, Metric]) -> list[str]:
    """List the metrics for one fold, omitting fold means that would equal their pooled metric."""
    return [
        name
        for name, metric in metrics.items()
        if not (isinstance(metric, ConfusionMetric) and metric.is_fold_mean)
    ]


def build_calibration_cells(calibration: CalibrationScores | None) -> list[object]:
    if calibration is None:
        return [None] * len(CALIBRATION_COLUMNS)
    coefficient_cells = [
        *_build_estimate_cells(calibration.intercept),
        *_build_estimate_cells(calibration.slope),
    ]
    return [
        calibration.observed_rate,
        calibration.mean_probability,
        *coefficient_cells,
        calibration.probability_threshold,
    ]


def build_count_cells(confusion: np.ndarray) -> np.ndarray:
    """Stack the fields of `BinaryCounts` along the last axis; all None if multiclass."""
    cells = np.stack(BinaryCounts.from_matrix(confusion), axis=-1)
    return cells if confusion.shape[-1] == 2 else np.full(cells.shape, None)


def list_class_columns() -> list[str]:
    return [
        "class",
        "rows",
        *(name + suffix for name in _PER_CLASS_METRICS for suffix in _ESTIMATE_SUFFIXES),
        *_PER_CLASS_CALIBRATION_COLUMNS,
    ]


def build_class_cells(
    class_name: str, class_scores: ClassScores | ValidationResult
) -> list[object]:
    estimates = [
        cell
        for metric in _PER_CLASS_METRICS
        for cell in _build_estimate_cells(class_scores.estimates[metric])
    ]
    return [
        class_name,
        class_scores.class_counts[1],
        *estimates,
        *build_calibration_cells(class_scores.calibration)[: len(_PER_CLASS_CALIBRATION_COLUMNS)],
    ]


def list_validation_columns(metrics: dict[str, Metric]) -> list[str]:
    estimates = [
        name + suffix for name in list_single_fold_metrics(metrics) for suffix in _ESTIMATE_SUFFIXES
    ]
    return ["rows", *BinaryCounts._fields, *estimates, *CALIBRATION_COLUMNS]


def build_validation_cells(
    validation: ValidationResult, metrics: dict[str, Metric]
) -> list[object]:
    row_count = sum(validation.class_counts)
    counts = build_count_cells(validation.confusion_matrix).tolist()
    estimates = [
        cell
        for name in list_single_fold_metrics(metrics)
        for cell in _build_estimate_cells(validation.estimates[name])
    ]
    return [row_count, *counts, *estimates, *build_calibration_cells(validation.calibration)]


def _build_estimate_cells(estimate: Estimate) -> list[float]:
    return [estimate.score, estimate.low, estimate.high]
