"""The minimum width of a proportion's confidence interval."""

import numpy as np
from scipy.special import betaincinv

from skewbench.data.sample_weights import (
    compute_effective_count,
    count_effective_units,
    select_weights,
)
from skewbench.evaluation.ranking import ALPHA
from skewbench.metrics.base import ConfusionMetric, Metric
from skewbench.metrics.labeled_predictions import LabeledPredictions

JEFFREYS_PRIOR = 0.5
"""Pseudo-count of successes and of failures, which gives 0% and 100% a nonzero variance."""


def compute_jeffreys_interval(successes: float, trials: float) -> tuple[float, float]:
    beta_parameters = successes + JEFFREYS_PRIOR, trials - successes + JEFFREYS_PRIOR
    low, high = betaincinv(*beta_parameters, [ALPHA / 2, 1 - ALPHA / 2]).tolist()
    return low, high


def extend_to_jeffreys_interval(
    metric: Metric,
    labeled_predictions: LabeledPredictions,
    score: float,
    interval: tuple[float, float],
) -> tuple[float, float]:
    """Extend `interval` to contain Jeffreys' interval, if `metric` is a proportion."""
    if (
        not isinstance(metric, ConfusionMetric)
        or metric.denominator_mask is None
        or np.isnan(score)
    ):
        return interval
    is_counted = (labeled_predictions.predictions.fold_indices >= 0) & metric.denominator_mask(
        labeled_predictions.y, labeled_predictions.y_pred
    )
    # Repeats reuse the rows, so they add no trials.
    is_counted = is_counted[is_counted.any(axis=1)]
    weights = labeled_predictions.weights
    row_count = float(
        is_counted.sum(axis=1).mean()
        if weights is None
        else np.mean([compute_effective_count(weights[mask]) for mask in is_counted])
    )
    low, high = compute_jeffreys_interval(score * row_count, row_count)
    if labeled_predictions.groups is not None:
        # Cover at least the bounds for all successes, or all failures, of the independent units.
        unit_count = float(
            np.mean(
                [
                    count_effective_units(
                        labeled_predictions.unit_ids[mask], select_weights(weights, mask)
                    )
                    for mask in is_counted
                ]
            )
        )
        low = min(low, compute_jeffreys_interval(unit_count, unit_count)[0])
        high = max(high, compute_jeffreys_interval(0, unit_count)[1])
    return float(np.minimum(interval[0], low)), float(np.maximum(interval[1], high))
