"""Compare methods across datasets, following Demšar (2006) and Benavoli et al. (2016)."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import floor, isfinite, log2, sqrt

import numpy as np
from scipy import stats

from skewbench.evaluation.ranking import ALPHA, Ranking, Verdict
from skewbench.evaluation.significance_tests import apply_holm_correction
from skewbench.metrics.base import Metric

FAILED_SCORE = -np.inf


@dataclass(frozen=True)
class MultiDatasetComparison:
    """Rank tests across datasets. A method without a score ranks last, so failing never helps."""

    metric: Metric
    datasets: list[str]
    """Datasets on which at least one method has a score."""
    methods: list[str]
    """Methods with a score on at least one dataset, best mean rank first."""
    signed_scores: np.ndarray
    """Scores of shape (dataset_count, method_count), negated if lower is better.

    A missing score is `FAILED_SCORE`.
    """
    mean_ranks: np.ndarray
    is_noise: np.ndarray
    """Mask of the datasets on which the tests treat all scores as tied.

    Average precision on noise is skewed, so rank tests would favor the method with least variance.
    """

    @classmethod
    def from_rankings(
        cls, rankings: dict[str, Ranking], metric: Metric | None = None
    ) -> "MultiDatasetComparison | None":
        """Build the comparison from each dataset's ranking.

        Parameters
        ----------
        rankings : dict of str to Ranking
            Keyed by dataset.
        metric : Metric or None, default=None
            The rankings' metric. Needed only if its bounds differ from the binary ones.

        Returns
        -------
        MultiDatasetComparison or None
            None unless at least two datasets and two methods have a score.
        """
        signed_scores = {
            dataset: {method: ranking.get_signed_score(method) for method in ranking.ranked_methods}
            for dataset, ranking in rankings.items()
        }
        metric = metric or next(iter(rankings.values())).metric
        return cls.from_signed_scores(metric, signed_scores, list_noise_datasets(rankings))

    @classmethod
    def from_signed_scores(
        cls,
        metric: Metric,
        signed_scores: dict[str, dict[str, float]],
        noise_datasets: Collection[str] = (),
    ) -> "MultiDatasetComparison | None":
        """Build the comparison from scores keyed by dataset and method; see `from_rankings`."""
        scored_datasets = {
            dataset: method_scores
            for dataset, method_scores in signed_scores.items()
            if method_scores
        }
        methods = sorted(
            {method for method_scores in scored_datasets.values() for method in method_scores}
        )
        if len(scored_datasets) < 2 or len(methods) < 2:
            return None
        scores = np.array(
            [
                [method_scores.get(method, FAILED_SCORE) for method in methods]
                for method_scores in scored_datasets.values()
            ]
        )
        mean_ranks = stats.rankdata(-scores, axis=1).mean(axis=0)
        order = np.argsort(mean_ranks, kind="stable")
        ranked_methods = [methods[index] for index in order]
        is_noise = np.array([dataset in noise_datasets for dataset in scored_datasets])
        return cls(
            metric,
            list(scored_datasets),
            ranked_methods,
            scores[:, order],
            mean_ranks[order],
            is_noise,
        )

    @cached_property
    def failure_counts(self) -> dict[str, int]:
        """Number of datasets without a score, for each method that has any."""
        counts = np.sum(self.signed_scores == FAILED_SCORE, axis=0).tolist()
        return {method: count for method, count in zip(self.methods, counts, strict=True) if count}

    @cached_property
    def mean_scores(self) -> np.ndarray:
        """Each method's mean. A failure counts as the worst possible score, or NaN if unbounded."""
        worst_score = min(self.metric.sign * bound for bound in self.metric.bounds)
        signed_scores = np.where(
            self.signed_scores == FAILED_SCORE,
            worst_score if isfinite(worst_score) else np.nan,
            self.signed_scores,
        )
        return self.metric.sign * signed_scores.mean(axis=0)

    def get_scored_mask(self, method: str) -> np.ndarray:
        """Return a mask of the datasets on which `method` has a score."""
        return self.signed_scores[:, self.methods.index(method)] != FAILED_SCORE

    def compute_differences(self, a: str, b: str) -> np.ndarray:
        """Return signed scores `a - b` per dataset: infinite if one failed, and 0 if both did."""
        scores_a, scores_b = (
            self.signed_scores[:, self.methods.index(method)] for method in (a, b)
        )
        differences = np.subtract(
            scores_a, scores_b, out=np.zeros(len(scores_a)), where=scores_a != scores_b
        )
        return np.round(differences, 10)

    def compute_tested_differences(self, a: str, b: str) -> np.ndarray:
        """Return `compute_differences`, with 0 on noise datasets where both have a score."""
        differences = self.compute_differences(a, b)
        return np.where(self.is_noise & np.isfinite(differences), 0, differences)

    def compute_friedman_p_value(self) -> float:
        """Test for equal mean ranks. Return NaN for two methods, which need no omnibus test."""
        if len(self.methods) < 3:
            return np.nan
        is_tied = self.is_noise[:, None] & (self.signed_scores != FAILED_SCORE)
        ranks = stats.rankdata(np.where(is_tied, 0, self.signed_scores), axis=1)
        if not np.ptp(ranks, axis=1).any():
            return 1.0
        return float(stats.friedmanchisquare(*ranks.T).pvalue)

    @cached_property
    def wilcoxon_p_values(self) -> dict[tuple[str, str], tuple[float, float]]:
        """The raw and Holm-adjusted signed-rank p-values of each (better, worse) ranked pair."""
        pairs = list(combinations(self.methods, 2))
        p_values = [
            compute_signed_rank_p_value(self.compute_tested_differences(a, b)) for a, b in pairs
        ]
        return dict(
            zip(pairs, zip(p_values, apply_holm_correction(p_values), strict=True), strict=True)
        )

    def is_significantly_better(self, a: str, b: str) -> bool:
        """Return whether the Holm-adjusted Wilcoxon test favors `a` over the worse-ranked `b`."""
        return (
            get_signed_rank_verdict(
                self.compute_tested_differences(a, b), self.wilcoxon_p_values[a, b][1]
            )
            == "better"
        )

    @property
    def pair_count(self) -> int:
        return len(self.methods) * (len(self.methods) - 1) // 2

    def get_min_dataset_count(self) -> int:
        return compute_min_dataset_count(self.pair_count)

    def compute_critical_difference(self) -> float:
        """Compute the smallest difference in mean rank that is significant in Nemenyi's test."""
        method_count, dataset_count = len(self.methods), len(self.datasets)
        quantile = float(stats.studentized_range.ppf(1 - ALPHA, method_count, np.inf))
        return quantile * sqrt(method_count * (method_count + 1) / 12 / dataset_count)

    def find_cliques(self) -> list[tuple[int, int]]:
        """Return the (first, last) index of each maximal run without significant differences."""
        # Nemenyi's post hoc test requires a significant Friedman test.
        if self.compute_friedman_p_value() >= ALPHA:
            return [(0, len(self.methods) - 1)]
        last_indices = (
            np.searchsorted(self.mean_ranks, self.mean_ranks + self.compute_critical_difference())
            - 1
        )
        return [
            (first, int(last))
            for first, last in enumerate(last_indices)
            if last > first and (first == 0 or last > last_indices[first - 1])
        ]


def list_noise_datasets(rankings: dict[str, Ranking]) -> list[str]:
    return [dataset for dataset, ranking in rankings.items() if ranking.is_noise]


def compute_signed_ranks(differences: np.ndarray) -> np.ndarray:
    """Rank the nonzero differences. Dropping zeros first lets SciPy use its exact distribution.

    Wilcoxon's original rule also drops them.
    """
    differences = differences[differences != 0]
    return np.sign(differences) * stats.rankdata(abs(differences))


def compute_signed_rank_p_value(differences: np.ndarray) -> float:
    ranks = compute_signed_ranks(differences)
    return float(stats.wilcoxon(ranks).pvalue) if len(ranks) > 1 else 1.0


def get_signed_rank_verdict(differences: np.ndarray, p_adjusted: float) -> Verdict:
    if p_adjusted < ALPHA:
        return "better" if compute_signed_ranks(differences).sum() > 0 else "worse"
    return "not separated"


def compute_min_dataset_count(pair_count: int) -> int:
    """Return the smallest dataset count at which a Holm-adjusted Wilcoxon test can reject."""
    # The minimum two-sided p-value on n datasets is 2 / 2^n.
    return floor(log2(2 * pair_count / ALPHA)) + 1
