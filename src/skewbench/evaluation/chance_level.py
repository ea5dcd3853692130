"""Tests of whether methods perform better than chance."""

from collections.abc import Sequence

import numpy as np

from skewbench.data.predictions import get_scored_classes
from skewbench.evaluation.method_scores import MethodScores
from skewbench.evaluation.simultaneous_intervals import find_significantly_above
from skewbench.metrics.base import Metric
from skewbench.metrics.cost import ExpectedCost

CHANCE_AUC = 0.5
"""The ROC AUC of an uninformative classifier."""

CHANCE_ALPHA = 0.04
"""One-sided level. It is below 0.05 since the split-half test is not conservative on noise."""

# With a balanced accuracy this close to chance, nearly all rows are predicted as one class.
_MIN_CHANCE_MARGIN = 0.02

_ONE_SIDED_Z = 1.645


def check_auc_above_chance(method_scores: dict[str, MethodScores]) -> dict[str, bool]:
    """Test whether each method's ROC AUC is above chance, adjusting for the number of methods.

    Methods without ROC AUC samples cannot be tested and are omitted.
    """
    auc_samples = {
        name: scores.samples["roc_auc"]
        for name, scores in method_scores.items()
        if "roc_auc" in scores.samples
    }
    significant_methods = find_significantly_above(auc_samples, CHANCE_AUC, CHANCE_ALPHA)
    return {name: name in significant_methods for name in auc_samples}


def is_consistent_with_noise(aucs: list[float], class_counts: Sequence[float]) -> bool:
    """Return whether none of `aucs` passes an unadjusted one-sided Mann-Whitney test at 5%.

    That test is too liberal for a verdict, but it needs no split-half replicates and retains any
    dataset with weak evidence of a signal. With weights, `class_counts` are effective sample sizes.
    """
    counts = np.array(class_counts, float)
    if not counts.all():
        return False
    variances = (counts.sum() + 1) / (12 * counts * (counts.sum() - counts))
    scored_variances = variances[get_scored_classes(len(counts))]
    critical_auc = CHANCE_AUC + _ONE_SIDED_Z * np.sqrt(scored_variances.sum()) / len(
        scored_variances
    )
    return not any(auc > critical_auc for auc in aucs)


def check_better_than_chance(
    method_scores: dict[str, MethodScores], metric: Metric
) -> dict[str, bool]:
    """Test for an above-chance ROC AUC and for predictions that are not nearly constant."""
    return {
        name: is_above_chance
        and has_informative_predictions(method_scores[name], metric, _MIN_CHANCE_MARGIN)
        for name, is_above_chance in check_auc_above_chance(method_scores).items()
    }


def has_informative_predictions(scores: MethodScores, metric: Metric, margin: float) -> bool:
    """Return whether balanced accuracy exceeds chance by `margin`, or its whole interval does.

    Always True for a metric that does not depend on the decision threshold, and for a cost: if
    nearly constant predictions are the cheapest, they are the best.
    """
    if metric.response != "y_pred" or isinstance(metric, ExpectedCost):
        return True
    balanced_accuracy, chance_level = scores.estimates["balanced_accuracy"], 1 / scores.class_count
    return balanced_accuracy.score >= chance_level + margin or balanced_accuracy.low > chance_level
