from dataclasses import replace

import numpy as np
import pytest
from evaluation.synthetic_studies import SMOTE_DEFINITION, SyntheticMethod, make_evaluation_input
from scipy import stats
from statsmodels.stats.multitest import multipletests

from skewbench.config.expansion import get_grid_values
from skewbench.evaluation.control_comparison import ControlComparison, compute_axis_means
from skewbench.evaluation.rank_tests import MultiDatasetComparison
from skewbench.evaluation.ranking import Estimate, Ranking
from skewbench.evaluation.scoring import score_dataset
from skewbench.metrics.registry import METRICS


def compare_with_control(scores, control="m0", metric="gmean"):
    sign = METRICS[metric].sign
    signed_scores = {
        f"d{dataset_index}": {
            f"m{method_index}": sign * score
            for method_index, score in enumerate(row)
            if not np.isnan(score)
        }
        for dataset_index, row in enumerate(scores)
    }
    multi_dataset = MultiDatasetComparison.from_signed_scores(METRICS[metric], signed_scores)
    return ControlComparison.from_multi_dataset(
        multi_dataset, control, {name: control for name in multi_dataset.methods if name != control}
    )


def make_random_scores(dataset_count, method_count):
    return np.random.default_rng(1).normal(0.7, 0.03, (dataset_count, method_count))


def test_holm_correction_counts_only_pairs_with_control():
    scores = make_random_scores(20, 48)
    scores[:, 1] = (
        scores[:, 0] + np.where(np.isin(range(20), [3, 5, 8]), -1, 1) * np.arange(1, 21) / 500
    )
    raw_p_values = [
        stats.wilcoxon(scores[:, method_index], scores[:, 0]).pvalue
        for method_index in range(1, 48)
    ]
    comparison = compare_with_control(scores)
    paired_tests = [comparison.paired_tests[f"m{method_index}"] for method_index in range(1, 48)]
    assert [paired_test.p_value for paired_test in paired_tests] == pytest.approx(raw_p_values)
    assert [paired_test.p_adjusted for paired_test in paired_tests] == pytest.approx(
        multipletests(raw_p_values, method="holm")[1]
    )
    assert paired_tests[0][:4] == ("m0", 17, 0, 3) and paired_tests[0].verdict == "better"
    assert raw_p_values[0] * comparison.multi_dataset.pair_count > 0.05


def test_p_values_without_control_are_at_least_those_of_all_pairs():
    comparison = compare_with_control(make_random_scores(15, 6) + 0.02 * np.arange(6), control=None)
    assert len(comparison.paired_tests) == 5 and comparison.list_with_verdict("worse")
    for name, paired_test in comparison.paired_tests.items():
        assert (
            paired_test.p_adjusted
            >= comparison.multi_dataset.wilcoxon_p_values[paired_test.reference, name][1]
        )


def test_lower_loss_counts_as_win():
    scores = make_random_scores(12, 1) - [0, 0.1]
    comparison = compare_with_control(scores, metric="brier")
    assert (comparison.paired_tests["m1"].win_count, comparison.paired_tests["m1"].verdict) == (
        12,
        "better",
    )
    assert comparison.multi_dataset.mean_scores == pytest.approx(scores.mean(axis=0)[::-1])


def test_failure_counts_as_largest_negative_difference():
    scores = make_random_scores(16, 2)
    differences = scores[:, 1] - scores[:, 0]
    scores[4, 1], differences[4] = np.nan, -9
    assert compare_with_control(scores).paired_tests["m1"].p_value == pytest.approx(
        stats.wilcoxon(differences).pvalue
    )


@pytest.mark.parametrize("dataset_index", range(8))
def test_failure_never_improves_mean_rank_or_win_count(dataset_index):
    def compute_statistics(scores):
        comparison = compare_with_control(scores)
        method_index = comparison.multi_dataset.methods.index("m1")
        paired_test = comparison.paired_tests["m1"]
        return np.array(
            [
                comparison.multi_dataset.mean_scores[method_index],
                -comparison.multi_dataset.mean_ranks[method_index],
                paired_test.win_count,
                -paired_test.loss_count,
            ]
        )

    scores = make_random_scores(8, 4)
    scores[0, 1], scores[1, 0], scores[2, 2:] = 0.01, np.nan, np.nan
    original_statistics = compute_statistics(scores)
    scores[dataset_index, 1] = np.nan
    assert (compute_statistics(scores) <= original_statistics).all()


def test_axis_means_use_same_classifiers_for_every_sampler():
    grid = get_grid_values(
        {"resample": ["none", "smote", "bam"], "classify": ["svm", "knn", "tree"]}, {}
    )
    scores = {"none+svm": 0.8, "none+knn": 0.4, "smote+svm": 0.7, "smote+knn": 0.6, "bam+svm": 0.9}
    estimates = {name: Estimate(score, 0, 0, 1) for name, score in (scores | {"auto": 1}).items()}
    axis_means = compute_axis_means(Ranking("gmean", estimates, {}, None), grid, "resample")
    assert axis_means == {"none": 0.6, "smote": 0.65}


def test_control_ranking_has_narrower_intervals_than_all_pairs():
    evaluation_input = make_evaluation_input(dict.fromkeys("abcdefgh", 1.5), rows=200)
    all_pairs_scores = score_dataset(evaluation_input)
    control_scores = score_dataset(
        replace(evaluation_input, control_by_method=dict.fromkeys("abcdefg", "h"))
    )
    assert list(control_scores.control_ranking.pair_indices) == [(name, "h") for name in "abcdefg"]
    for name in "abcdefg":
        control_pair = control_scores.control_ranking.get_comparison(name, "h")
        unrestricted_pair = all_pairs_scores.rankings["gmean"].get_comparison(name, "h")
        assert (
            unrestricted_pair.difference_low
            < control_pair.difference_low
            < control_pair.difference_high
            < unrestricted_pair.difference_high
        )
    assert control_scores.recommendation == all_pairs_scores.recommendation


def test_recommend_method_skips_control_that_is_significantly_worse():
    methods = {
        "plain": SyntheticMethod(1.5, noise_key="same"),
        "new": SyntheticMethod(1.67, 0, SMOTE_DEFINITION, "same"),
    }
    evaluation_input = make_evaluation_input(
        methods | dict.fromkeys("abcdefgh", 0.5), rows=600, repeats=2
    )
    assert score_dataset(evaluation_input).recommendation.method == "plain"
    control_scores = score_dataset(replace(evaluation_input, control_by_method={"new": "plain"}))
    assert control_scores.control_ranking.get_verdict("new", "plain") == "better"
    assert control_scores.recommendation.method == "new"
