from itertools import combinations, product

import numpy as np
import pytest
from scipy.stats import chi2
from statsmodels.stats.libqsturng import qsturng
from statsmodels.stats.multitest import multipletests

from skewbench.evaluation.rank_tests import MultiDatasetComparison
from skewbench.evaluation.ranking import Estimate, Ranking


def make_comparison(scores):
    estimates = [
        {name: Estimate(score, 0, 0, 1) for name, score in zip("abcdefghij", row, strict=False)}
        for row in scores
    ]
    rankings = [Ranking("gmean", row, {}, None) for row in estimates]
    return MultiDatasetComparison.from_rankings(
        {f"d{index}": ranking for index, ranking in enumerate(rankings)}
    )


@pytest.fixture
def random_comparison():
    return make_comparison(
        np.random.default_rng(3).normal(0.7, 0.03, (10, 5)) + 0.02 * np.arange(5)
    )


def test_mean_ranks_and_friedman_p_value_match_worked_example():
    comparison = make_comparison(
        [[0.9, 0.8, 0.7], [0.9, 0.7, 0.8], [0.6, 0.5, 0.4], [0.8, 0.9, 0.1]]
    )
    assert comparison.mean_ranks.tolist() == [1.25, 2, 2.75]
    assert comparison.compute_friedman_p_value() == pytest.approx(
        chi2.sf(4 * (0.75**2 + 0.75**2), 2)
    )


def test_wilcoxon_p_values_match_exact_enumeration(random_comparison):
    signs = np.array(list(product([-1, 1], repeat=10)))
    raw_p_values = []
    for a, b in combinations(random_comparison.signed_scores.T, 2):
        ranks = abs(a - b).argsort().argsort() + 1
        raw_p_values.append(np.mean(abs(signs @ ranks) >= abs(np.sign(a - b) @ ranks)))
    expected = np.c_[raw_p_values, multipletests(raw_p_values, method="holm")[1]]
    assert np.array(list(random_comparison.wilcoxon_p_values.values())) == pytest.approx(expected)


def test_cliques_join_methods_within_critical_difference(random_comparison):
    critical_difference = qsturng(0.95, 5, np.inf) / np.sqrt(2) * np.sqrt(5 * 6 / (6 * 10))
    assert random_comparison.compute_critical_difference() == pytest.approx(
        critical_difference, rel=1e-3
    )
    assert len(random_comparison.find_cliques()) > 1
    for a, b in combinations(range(5), 2):
        is_in_same_clique = any(
            first <= a and b <= last for first, last in random_comparison.find_cliques()
        )
        assert is_in_same_clique == (
            random_comparison.mean_ranks[b] - random_comparison.mean_ranks[a] < critical_difference
        )


def test_critical_difference_matches_demsar():
    # Demšar's worked example: 4 classifiers on 14 datasets give 1.25.
    assert make_comparison(np.eye(14, 4)).compute_critical_difference() == pytest.approx(
        1.25, abs=0.005
    )


@pytest.mark.parametrize("method_count", [2, 3, 7])
def test_min_dataset_count_is_smallest_that_allows_significance(method_count):
    def make_unanimous_comparison(dataset_count):
        return make_comparison(
            -np.outer(np.arange(1, dataset_count + 1), np.arange(method_count)) / 100
        )

    min_dataset_count = make_unanimous_comparison(2).get_min_dataset_count()
    assert make_unanimous_comparison(min_dataset_count).is_significantly_better("a", "b")
    assert not make_unanimous_comparison(min_dataset_count - 1).is_significantly_better("a", "b")


def test_identical_methods_have_no_significant_difference():
    comparison = make_comparison(np.full((6, 3), 0.5))
    assert comparison.compute_friedman_p_value() == 1
    assert set(comparison.wilcoxon_p_values.values()) == {(1, 1)}
    assert comparison.find_cliques() == [(0, 2)]


def test_method_without_score_ranks_last_on_that_dataset():
    comparison = make_comparison([[0.9, 0.8, 0.95], [0.9, 0.0]])
    assert comparison.methods == ["a", "c", "b"] and comparison.mean_ranks.tolist() == [1.5, 2, 2.5]
    assert comparison.mean_scores.tolist() == [0.9, 0.475, 0.4] and comparison.failure_counts == {
        "c": 1
    }


def test_comparison_is_none_without_two_datasets_and_two_methods():
    assert make_comparison([[0.9, 0.8], []]) is None
    assert make_comparison([[0.9], [0.9]]) is None
