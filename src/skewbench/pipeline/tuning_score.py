"""Score tuning candidates, and optimize thresholds, on the predictions of the inner folds."""

from collections.abc import Mapping

import numpy as np

from skewbench.data.predictions import Predictions, infer_class_count, to_predicted_classes
from skewbench.metrics.base import ConfusionMetric, MetricSpec, RankingMetric
from skewbench.metrics.confusion_matrix import (
    BinaryCounts,
    compute_confusion_matrices,
    compute_nanmean,
)
from skewbench.metrics.function_metric import FunctionMetric
from skewbench.metrics.labeled_predictions import LabeledPredictions
from skewbench.metrics.registry import resolve_metric
from skewbench.metrics.row_metric import RowMetric, Rows

Amounts = Mapping[str, np.ndarray]

_COORDINATE_ASCENT_PASSES = 3
_MAX_OFFSET_CANDIDATES = 100


def compute_tuning_score(
    metric: MetricSpec,
    y: np.ndarray,
    scores: np.ndarray,
    fold_indices: np.ndarray,
    probabilities: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    amounts: Amounts | None = None,
) -> float:
    """Compute `metric`, negated if lower is better. Each array has one entry per row."""
    metric_spec = resolve_metric(metric)
    if metric_spec.needs_calibration and probabilities is None:
        raise ValueError(f"metric={metric!r} requires calibrated probabilities.")
    repeat_probabilities = None if probabilities is None else probabilities[None]
    predictions = LabeledPredictions(
        y,
        Predictions(
            fold_indices[None], scores[None], calibrated_probabilities=repeat_probabilities
        ),
        groups=groups,
        weights=weights,
        amounts=amounts or {},
    )
    if isinstance(metric_spec, RankingMetric):
        class_scores = np.array(
            [metric_spec.compute_per_repeat(problem)[0] for problem in predictions.binary_problems]
        )
        return metric_spec.sign * float(np.nan_to_num(compute_nanmean(class_scores)))
    # A pooled value has less variance than a mean over inner folds with few minority rows.
    if isinstance(metric_spec, ConfusionMetric):
        return float(
            _score_confusion_matrices(metric_spec, predictions.confusion_matrices.sum(axis=(0, 1)))
        )
    return metric_spec.sign * float(metric_spec.compute_pooled(predictions)[0])


def _score_confusion_matrices(
    metric_spec: ConfusionMetric, confusion_matrices: np.ndarray
) -> np.ndarray:
    # A class with a single training row is never held out. Give it recall 1 for every candidate.
    is_absent = confusion_matrices.sum(axis=-1, keepdims=True) == 0
    values = metric_spec.function(
        confusion_matrices + is_absent * np.eye(confusion_matrices.shape[-1])
    )
    # A predictive value is undefined for a candidate that never predicts its class: use 0.
    return metric_spec.sign * np.nan_to_num(values)


def find_best_threshold(
    y: np.ndarray,
    scores: np.ndarray,
    metric: MetricSpec,
    weights: np.ndarray | None = None,
    amounts: Amounts | None = None,
) -> float:
    """Return the threshold that optimizes `metric`, or that it defines."""
    threshold_metric = resolve_metric(get_threshold_spec(metric))
    if isinstance(threshold_metric, RowMetric):
        return threshold_metric.find_threshold(_to_rows(y, scores, weights, amounts))
    assert isinstance(threshold_metric, ConfusionMetric)
    unique_scores, score_indices = np.unique(scores, return_inverse=True)
    if len(unique_scores) < 2:
        return 0.0
    fn, tn = (
        np.bincount(score_indices, mask if weights is None else mask * weights).cumsum()
        for mask in (y == 1, y == 0)
    )
    counts = BinaryCounts(tp=fn[-1] - fn[:-1], fn=fn[:-1], fp=tn[-1] - tn[:-1], tn=tn[:-1])
    best_index = np.argmax(threshold_metric.sign * threshold_metric.function(counts.to_matrix()))
    return float(unique_scores[best_index : best_index + 2].mean())


def find_best_offsets(
    y: np.ndarray,
    scores: np.ndarray,
    metric: MetricSpec,
    initial_offsets: np.ndarray,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Optimize the offset to subtract from each class's scores, by coordinate ascent."""
    threshold_metric, offsets = resolve_metric(get_threshold_spec(metric)), initial_offsets.copy()
    for _ in range(_COORDINATE_ASCENT_PASSES):
        for label in np.unique(y).tolist():
            shifted_scores = scores - offsets
            shifts, confusion_matrices = _evaluate_shifts(y, shifted_scores, label, weights)
            if isinstance(threshold_metric, FunctionMetric):
                direction = np.arange(len(offsets)) == label
                tuning_scores = threshold_metric.score_candidates(
                    _to_rows(y, scores, weights, None),
                    (shifted_scores - shift * direction for shift in shifts),
                )
            else:
                assert isinstance(threshold_metric, ConfusionMetric)
                tuning_scores = _score_confusion_matrices(threshold_metric, confusion_matrices)
            best_shifts = shifts[tuning_scores == tuning_scores.max()]
            offsets[label] += best_shifts[np.abs(best_shifts).argmin()]
    return offsets


def _to_rows(
    y: np.ndarray, scores: np.ndarray, weights: np.ndarray | None, amounts: Amounts | None
) -> Rows:
    fold_indices, unit_ids = np.zeros(len(y), int), np.arange(len(y))
    class_count = infer_class_count(scores)
    return Rows(y, scores, class_count, fold_indices, unit_ids, None, weights, amounts or {})


def _evaluate_shifts(
    y: np.ndarray, scores: np.ndarray, label: int, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return candidate shifts of `label`'s offset, including 0, and their confusion matrices."""
    class_count = scores.shape[1]
    other_scores = np.where(np.arange(class_count) == label, -np.inf, scores)
    margins = scores[:, label] - other_scores.max(axis=1)
    # The recall of `label` changes only at the margins of its rows, so only those are candidates.
    unique_margins = np.unique(margins)
    class_margins = np.quantile(
        margins[y == label], np.linspace(0, 1, _MAX_OFFSET_CANDIDATES), method="nearest"
    )
    indices = np.unique(unique_margins.searchsorted(class_margins))
    indices = indices[indices > 0]
    shifts = np.union1d((unique_margins[indices - 1] + unique_margins[indices]) / 2, [0])
    # A row is predicted as `label` while the shift is below its margin.
    flip_indices, bin_count = shifts.searchsorted(margins), len(shifts) + 1
    flipped_counts = compute_confusion_matrices(
        y, to_predicted_classes(other_scores), class_count, flip_indices, bin_count, weights
    ).cumsum(axis=0)
    unflipped_counts = compute_confusion_matrices(
        y, np.full(len(y), label), class_count, flip_indices, bin_count, weights
    )
    matrices = flipped_counts + unflipped_counts.sum(axis=0) - unflipped_counts.cumsum(axis=0)
    # Rounding error must not make a sum of weights negative.
    return shifts, np.maximum(matrices[:-1], 0)


def get_threshold_spec(metric: MetricSpec) -> MetricSpec:
    """Return `metric`, or G-mean if that has no optimal threshold."""
    return metric if resolve_metric(metric).has_optimal_threshold else "gmean"
