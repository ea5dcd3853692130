"""Compare pairs of methods on one dataset."""

from itertools import combinations

import numpy as np

from skewbench.evaluation.chance_level import check_better_than_chance
from skewbench.evaluation.method_scores import MethodScores
from skewbench.evaluation.ranking import PAIR_DTYPE, PairwiseComparison, Ranking
from skewbench.evaluation.significance_tests import (
    SCORE_TOLERANCE,
    apply_holm_correction,
    compute_corrected_t_test,
    compute_welch_p_value,
)
from skewbench.evaluation.simultaneous_intervals import (
    SimultaneousInterval,
    compute_simultaneous_intervals,
)
from skewbench.metrics.base import Metric

_NAN_INTERVAL = SimultaneousInterval(np.nan, np.nan, np.nan)


def compare_methods(
    method_scores: dict[str, MethodScores],
    metric: Metric,
    control_by_method: dict[str, str] | None = None,
) -> Ranking:
    """Rank the methods by one metric and test their pairwise differences.

    Parameters
    ----------
    method_scores : dict of str to MethodScores
    metric : Metric
    control_by_method : dict of str to str or None, default=None
        The reference of each method to test. If None, all pairs are tested.

    Returns
    -------
    Ranking
    """
    names, metric_name = sorted(method_scores), metric.name
    estimates = {name: method_scores[name].estimates[metric_name] for name in names}
    if control_by_method is None:
        pairs = list(combinations(names, 2))
    else:
        pairs = [
            (name, control_by_method[name])
            for name in names
            if control_by_method.get(name) in method_scores
        ]
    intervals = _compute_difference_intervals(method_scores, metric_name, pairs)
    t_tests = [
        compute_corrected_t_test(
            method_scores[a].fold_scores[metric_name] - method_scores[b].fold_scores[metric_name]
        )
        for a, b in pairs
    ]
    holm_p_values = apply_holm_correction([t_test.p_value for t_test in t_tests])

    method_indices, rows = {name: index for index, name in enumerate(names)}, []
    for (a, b), t_test, p_holm in zip(pairs, t_tests, holm_p_values, strict=True):
        difference = estimates[a].score - estimates[b].score
        interval = intervals.get((a, b), _NAN_INTERVAL)
        lower_bound, upper_bound = metric.with_class_count(method_scores[a].class_count).bounds
        comparison = PairwiseComparison(
            difference=0.0 if abs(difference) < SCORE_TOLERANCE else difference,
            difference_low=np.maximum(interval.low, lower_bound - upper_bound),
            difference_high=np.minimum(interval.high, upper_bound - lower_bound),
            p_adjusted=interval.p_value,
            p_welch=compute_welch_p_value(
                method_scores[a].repeat_scores[metric_name],
                method_scores[b].repeat_scores[metric_name],
            ),
            p_corrected=t_test.p_value,
            p_holm=p_holm,
            fold_difference=t_test.mean_difference,
            folds_used=t_test.fold_count,
        )
        rows.append((method_indices[a], method_indices[b], *comparison))
    return Ranking(
        metric_name,
        estimates,
        check_better_than_chance(method_scores, metric),
        np.array(rows, PAIR_DTYPE),
        metric_spec=metric.spec,
    )


def _compute_difference_intervals(
    method_scores: dict[str, MethodScores], metric_name: str, pairs: list[tuple[str, str]]
) -> dict[tuple[str, str], SimultaneousInterval]:
    samples = {
        name: scores.samples[metric_name]
        for name, scores in method_scores.items()
        if metric_name in scores.samples
    }
    testable_pairs = [(a, b) for a, b in pairs if a in samples and b in samples]
    intervals = compute_simultaneous_intervals(
        samples[a].subtract(
            samples[b], repeat_count=len(method_scores[a].repeat_scores[metric_name])
        )
        for a, b in testable_pairs
    )
    return dict(zip(testable_pairs, intervals, strict=True))
