"""Test each method, or each value of a grid axis, against a control across datasets."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np

from skewbench.evaluation.rank_tests import (
    MultiDatasetComparison,
    compute_signed_rank_p_value,
    get_signed_rank_verdict,
)
from skewbench.evaluation.ranking import Ranking, Verdict
from skewbench.evaluation.significance_tests import apply_holm_correction
from skewbench.evaluation.study_description import MethodGrid


class PairedTestResult(NamedTuple):
    """A signed-rank test against `reference`. Wins, ties and losses count datasets by score."""

    reference: str
    win_count: int
    tie_count: int
    loss_count: int
    p_value: float
    p_adjusted: float
    verdict: Verdict


@dataclass(frozen=True)
class ControlComparison:
    multi_dataset: MultiDatasetComparison
    paired_tests: dict[str, PairedTestResult]
    """Results of the tested methods, best mean rank first."""
    pair_count: int
    """Number of comparisons that the Holm correction adjusts for."""
    control: str | None
    """None if each method is compared with the top-ranked one."""
    axis: str | None
    """The grid axis whose values are ranked. None if methods are ranked."""

    @classmethod
    def from_multi_dataset(
        cls,
        multi_dataset: MultiDatasetComparison,
        control: str | None,
        control_by_method: dict[str, str],
        axis: str | None = None,
    ) -> "ControlComparison":
        """Run Wilcoxon signed-rank tests with the Holm correction.

        Parameters
        ----------
        multi_dataset : MultiDatasetComparison
        control : str or None
            If None, each method is tested against the top-ranked one.
        control_by_method : dict of str to str
            The reference of each method to test. Ignored if `control` is None.
        axis : str or None, default=None
            The grid axis whose values take the place of methods.

        Returns
        -------
        ControlComparison
        """
        if control is None:
            control_by_method = dict.fromkeys(multi_dataset.methods[1:], multi_dataset.methods[0])
        tested_methods = [
            name
            for name in multi_dataset.methods
            if control_by_method.get(name) in multi_dataset.methods
        ]
        # The top-ranked method is selected from the data, so adjust for all pairs.
        pair_count = multi_dataset.pair_count if control is None else len(tested_methods)
        p_values = [
            compute_signed_rank_p_value(
                multi_dataset.compute_tested_differences(name, control_by_method[name])
            )
            for name in tested_methods
        ]
        adjusted_p_values = apply_holm_correction(p_values + [1.0] * (pair_count - len(p_values)))
        paired_tests = {
            name: _build_paired_test_result(
                multi_dataset,
                name,
                control_by_method[name],
                p_values[index],
                adjusted_p_values[index],
            )
            for index, name in enumerate(tested_methods)
        }
        return cls(multi_dataset, paired_tests, pair_count, control, axis)

    def list_with_verdict(self, verdict: Verdict) -> list[str]:
        return [name for name, result in self.paired_tests.items() if result.verdict == verdict]


def _build_paired_test_result(
    multi_dataset: MultiDatasetComparison,
    method: str,
    reference: str,
    p_value: float,
    p_adjusted: float,
) -> PairedTestResult:
    verdict = get_signed_rank_verdict(
        multi_dataset.compute_tested_differences(method, reference), p_adjusted
    )
    differences = multi_dataset.compute_differences(method, reference)
    win_count, loss_count = int(np.sum(differences > 0)), int(np.sum(differences < 0))
    return PairedTestResult(
        reference,
        win_count,
        len(differences) - win_count - loss_count,
        loss_count,
        p_value,
        p_adjusted,
        verdict,
    )


def compute_axis_means(ranking: Ranking, grid: MethodGrid, axis: str) -> dict[str, float]:
    """Compute one dataset's mean signed score per value of `axis`, over the other axes.

    For example, a sampler's mean is over the classifiers. All means use the same combinations of
    the other axes: those that finished with any value. A value that failed with one of them has no
    mean, since it could otherwise gain by failing with the weakest.
    """
    scores_by_value: dict[str, list[float]] = defaultdict(list)
    other_combinations = set()
    for method in filter(grid.__contains__, ranking.ranked_methods):
        scores_by_value[grid[method][axis]].append(ranking.get_signed_score(method))
        other_combinations.add(
            tuple(value for other_axis, value in grid[method].items() if other_axis != axis)
        )
    return {
        value: round(fmean(scores), 10)
        for value, scores in scores_by_value.items()
        if len(scores) == len(other_combinations)
    }
