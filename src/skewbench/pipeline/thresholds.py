"""Select a method's decision threshold according to its `cutoff` rule."""

from typing import Any

import numpy as np

from skewbench.data.sample_weights import (
    compute_weibull_quantile,
    normalize_weights,
    select_weights,
)
from skewbench.metrics.base import MetricSpec
from skewbench.pipeline.calibration import SigmoidCalibrator, SoftmaxCalibrator
from skewbench.pipeline.specs import Threshold
from skewbench.pipeline.tuning_score import Amounts, find_best_offsets, find_best_threshold
from skewbench.utils.errors import InputError


def select_threshold(
    rule: Any,
    y: np.ndarray,
    scores: np.ndarray,
    calibrator: SigmoidCalibrator | SoftmaxCalibrator,
    metric: MetricSpec,
    weights: np.ndarray | None = None,
    amounts: Amounts | None = None,
) -> Threshold:
    """Return the threshold to subtract from scores, given the inner folds' `y` and `scores`."""
    if isinstance(calibrator, SoftmaxCalibrator):
        check_threshold_rule(rule, len(calibrator.intercepts))
        return _tune_offsets(y, scores, metric, weights) if rule == "tuned" else 0.0
    if (probability := get_rule_probability(rule)) is not None:
        return calibrator.invert_probability(probability)
    match rule:
        case "tuned":
            return find_best_threshold(y, scores, metric, weights, amounts)
        case {"sensitivity": sensitivity}:
            min_positive_score = compute_weibull_quantile(
                scores[y == 1], 1 - sensitivity, select_weights(weights, y == 1)
            )
            return float(np.nextafter(min_positive_score, -np.inf))
        case {"specificity": specificity}:
            return compute_weibull_quantile(
                scores[y == 0], specificity, select_weights(weights, y == 0)
            )
    return 0.0


def check_threshold_rule(rule: Any, class_count: int) -> None:
    if class_count > 2 and not isinstance(rule, str):
        raise InputError(
            f"`cutoff` by {next(iter(rule))} needs a positive class, but the dataset has "
            f"{class_count} classes. Use `cutoff: tuned`, or set `positive` for a one-vs-rest "
            "problem."
        )


def _tune_offsets(
    y: np.ndarray, scores: np.ndarray, metric: MetricSpec, weights: np.ndarray | None
) -> list[float]:
    # Coordinate ascent cannot leave a G-mean of 0 while two classes have zero recall, so start
    # from the offsets that correspond to uniform class priors.
    calibrator = SoftmaxCalibrator.fit(y, scores, weights=weights)
    class_counts = np.bincount(y, normalize_weights(weights), scores.shape[1])
    class_counts = np.where(class_counts > 0, class_counts, 1)
    initial_offsets = (np.log(class_counts) - calibrator.intercepts) / calibrator.slope
    offsets = find_best_offsets(y, scores, metric, initial_offsets, weights)
    return (offsets - offsets.mean()).tolist()


def get_rule_probability(rule: Any) -> float | None:
    """Return the probability that `rule` sets by `risk` or implies by `costs`, or else None."""
    match rule:
        case {"risk": probability}:
            return probability
        case {"costs": {"miss": miss, "false_alarm": false_alarm}}:
            return false_alarm / (false_alarm + miss)
    return None
