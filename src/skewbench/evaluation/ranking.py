"""The ranking of methods on one dataset, and the single rule that determines its verdicts."""

from dataclasses import dataclass
from functools import cached_property
from math import isnan, nan
from typing import Literal, NamedTuple

import numpy as np

from skewbench.metrics.base import Metric, MetricSpec
from skewbench.metrics.registry import resolve_metric

ALPHA = 0.05

Verdict = Literal["better", "worse", "not separated", "no signal", "untested"]


class Estimate(NamedTuple):
    """A point estimate and its confidence interval. Unknown values are NaN."""

    score: float
    sd: float
    """Standard deviation over repeats, due to the fold assignment. Not a standard error."""
    low: float
    high: float


class PairwiseComparison(NamedTuple):
    """The difference `a - b` between two methods' scores, with its significance tests."""

    difference: float
    difference_low: float
    difference_high: float
    """The confidence interval is simultaneous over all pairs of its `Ranking`."""
    p_adjusted: float
    p_welch: float
    p_corrected: float
    p_holm: float
    fold_difference: float
    """The mean difference over folds, which `p_corrected` and `p_holm` test."""
    folds_used: int

    def swap_methods(self) -> "PairwiseComparison":
        return self._replace(
            difference=-self.difference,
            difference_low=-self.difference_high,
            difference_high=-self.difference_low,
            fold_difference=-self.fold_difference,
        )


PAIR_DTYPE = np.dtype([("a", int), ("b", int), *PairwiseComparison.__annotations__.items()])
"""Two indices into `Ranking.estimates`, followed by the fields of `PairwiseComparison`."""

_SELF_COMPARISON = PairwiseComparison(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0)


@dataclass(frozen=True)
class Ranking:
    """Estimates and pairwise comparisons of one metric on one dataset."""

    metric_name: str
    estimates: dict[str, Estimate]
    """One entry per method that finished, sorted by name."""
    is_better_than_chance: dict[str, bool]
    """One entry per method that could be tested."""
    pairs: np.ndarray
    """The compared pairs, with dtype `PAIR_DTYPE`."""
    is_noise: bool = False
    """Whether the metric is one of scores and `is_consistent_with_noise` holds."""
    metric_spec: MetricSpec | None = None
    """Needed only if `metric_name` does not identify the metric."""

    @cached_property
    def metric(self) -> Metric:
        return resolve_metric(self.metric_spec or self.metric_name)

    @cached_property
    def ranked_methods(self) -> list[str]:
        """The methods whose metric is defined, best first. Ties are sorted by name."""
        scored_methods = [
            name for name, estimate in self.estimates.items() if not isnan(estimate.score)
        ]
        return sorted(scored_methods, key=lambda method: (-self.get_signed_score(method), method))

    @cached_property
    def best_methods(self) -> list[str]:
        """All methods that tie for the best score."""
        return [
            name
            for name in self.ranked_methods
            if self.get_signed_score(name) == self.get_signed_score(self.ranked_methods[0])
        ]

    @cached_property
    def reference_method(self) -> str:
        """The top-ranked method with a confidence interval, or else the top-ranked method."""
        methods_with_interval = (
            name for name in self.ranked_methods if not isnan(self.estimates[name].low)
        )
        return next(methods_with_interval, self.ranked_methods[0])

    @cached_property
    def is_at_chance_level(self) -> bool:
        return bool(self.is_better_than_chance) and not any(self.is_better_than_chance.values())

    def get_signed_score(self, method: str) -> float:
        """Return the score, signed so that higher is better and rounded so that equal ones tie."""
        return self.metric.sign * round(self.estimates[method].score, 10)

    def get_comparison(self, a: str, b: str) -> PairwiseComparison:
        """Return the comparison `a - b`. For an untested pair, only `difference` is defined."""
        if a == b:
            return _SELF_COMPARISON
        if (a, b) in self.pair_indices:
            return PairwiseComparison(*self.pairs[self.pair_indices[a, b]].item()[2:])
        if (b, a) in self.pair_indices:
            return self.get_comparison(b, a).swap_methods()
        difference = self.estimates[a].score - self.estimates[b].score
        return PairwiseComparison(difference, nan, nan, nan, nan, nan, nan, nan, 0)

    def get_verdict(self, a: str, b: str) -> Verdict:
        """Return the verdict for method `a` relative to method `b`."""
        comparison = self.get_comparison(a, b)
        if isnan(comparison.difference_low):
            return "untested"
        if self.is_at_chance_level:
            return "no signal"
        if comparison.difference_low <= 0 <= comparison.difference_high:
            return "not separated"
        return "better" if self.metric.sign * comparison.difference > 0 else "worse"

    def get_reference_verdict(self, method: str) -> Verdict | Literal["best"]:
        """Return the verdict for a ranked method relative to `reference_method`."""
        if isnan(self.estimates[method].low):
            return "untested"
        if not self.is_at_chance_level and self.get_signed_score(method) == self.get_signed_score(
            self.reference_method
        ):
            return "best"
        return self.get_verdict(method, self.reference_method)

    @cached_property
    def pair_indices(self) -> dict[tuple[str, str], int]:
        """Mapping from (method_a, method_b) to its row index in `pairs`."""
        methods, index_pairs = list(self.estimates), self.pairs[["a", "b"]].tolist()
        return {(methods[a], methods[b]): row_index for row_index, (a, b) in enumerate(index_pairs)}
