"""Confidence intervals and verdicts on scores of known distribution.

The simulations with fitted models are in benchmarks/.
"""

from dataclasses import replace
from itertools import pairwise, permutations

import numpy as np
import pytest
from evaluation.synthetic_studies import (
    BASELINE_DEFINITION,
    SMOTE_DEFINITION,
    WEIGHTED_DEFINITION,
    SyntheticMethod,
    make_definition,
    make_evaluation_input,
    make_step,
)
from scipy import stats
from sklearn import metrics

from skewbench.evaluation.imbalance_strategies import find_baseline_method
from skewbench.evaluation.recommendation import compute_complexity_key
from skewbench.evaluation.scoring import score_dataset
from skewbench.evaluation.simultaneous_intervals import (
    compute_simultaneous_intervals,
    find_significantly_above,
)
from skewbench.evaluation.split_half_intervals import (
    SAMPLE_COUNT,
    CommonRandomNumbers,
    MetricSamples,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def compute_ranking(methods, metric="gmean", **options):
    return score_dataset(make_evaluation_input(methods, metrics=[metric], **options)).rankings[
        metric
    ]


def test_split_half_errors_follow_students_t():
    replicate_values = np.random.default_rng(0).normal(size=32)
    scale = np.sqrt(np.mean((replicate_values[:16] - replicate_values[16:]) ** 2) / 4)
    assert (
        stats.kstest(
            CommonRandomNumbers.from_seed(1, 16).draw_errors(replicate_values) / scale, "t", (16,)
        ).pvalue
        > 0.01
    )


def make_normal_samples(centers):
    rng = np.random.default_rng(0)
    return [MetricSamples(center, 0, center + rng.normal(size=SAMPLE_COUNT)) for center in centers]


@pytest.mark.parametrize("quantity_count", [1, 10, 200])
def test_simultaneous_intervals_of_independent_normals_match_sidak(quantity_count):
    intervals = compute_simultaneous_intervals(make_normal_samples([2.5] * quantity_count))
    half_width = stats.norm.isf((1 - 0.95 ** (1 / quantity_count)) / 2)
    expected_p_value = 1 - (1 - 2 * stats.norm.sf(2.5)) ** quantity_count
    assert np.mean(intervals, axis=0)[:2] == pytest.approx(
        [2.5 - half_width, 2.5 + half_width], abs=0.1
    )
    assert np.mean(intervals, axis=0)[2] == pytest.approx(expected_p_value, abs=0.03)


def test_find_significantly_above_steps_down():
    # A statistic of 2.2 is below the critical value for ten tests (2.57), but above that for two
    # (1.95).
    among_weak = dict(zip("abcdefghij", make_normal_samples([2.2] + [0] * 9), strict=True))
    among_strong = dict(zip("abcdefghij", make_normal_samples([2.2, 0] + [9] * 8), strict=True))
    assert find_significantly_above(among_weak, 0, 0.05) == set()
    assert find_significantly_above(among_strong, 0, 0.05) == set("acdefghij")


def add_probabilities(evaluation_input):
    def add_to_predictions(predictions):
        return replace(predictions, probabilities=stats.norm.cdf(predictions.scores))

    runs = [
        replace(
            run,
            predictions=add_to_predictions(run.predictions),
            split_half_predictions=add_to_predictions(run.split_half_predictions),
        )
        for run in evaluation_input.runs
    ]
    return replace(evaluation_input, runs=runs)


def test_intervals_cover_true_values_with_bounded_width():
    rng = np.random.default_rng(0)
    y = rng.random(200_000) < 0.25
    scores = 1.5 * (y - 0.5) - 0.4 + rng.normal(size=len(y))
    true_values = {
        "gmean": np.sqrt(stats.norm.cdf(0.35) * stats.norm.cdf(1.15)),
        "roc_auc": stats.norm.cdf(1.5 / np.sqrt(2)),
        "accuracy": metrics.accuracy_score(y, scores > 0),
        "f1": metrics.f1_score(y, scores > 0),
        "mcc": metrics.matthews_corrcoef(y, scores > 0),
        "average_precision": metrics.average_precision_score(y, scores),
        "brier": metrics.brier_score_loss(y, stats.norm.cdf(scores)),
    }
    trial_estimates = []
    for index, labels in enumerate(y[: 60 * 200].reshape(60, 200).astype(np.int8)):
        evaluation_input = make_evaluation_input(
            {"m": SyntheticMethod(1.5, -0.4)}, str(index), 200, y=labels
        )
        trial_estimates.append(
            score_dataset(add_probabilities(evaluation_input)).method_results["m"].estimates
        )
    for name, true_value in true_values.items():
        score, _, low, high = np.array([estimates[name] for estimates in trial_estimates]).T
        assert np.mean((low <= true_value) & (true_value <= high)) >= 0.88, name
        assert np.mean(high - low) < 7 * score.std(), name


def test_chance_test_controls_family_wise_error_on_noise():
    methods = dict.fromkeys("abcdefgh", 0)
    false_rejections = [
        not compute_ranking(methods, "roc_auc", name=str(index)).is_at_chance_level
        for index in range(40)
    ]
    assert sum(false_rejections) <= 4


@pytest.mark.parametrize("metric", ["gmean", "gmean_fold_mean", "mcc", "average_precision"])
@pytest.mark.parametrize("seed", range(3))
def test_difference_interval_p_value_and_verdict_are_consistent(metric, seed):
    methods = {f"m{index}": SyntheticMethod(0.5 * index, -0.4 * (index % 3)) for index in range(8)}
    ranking = compute_ranking(methods, metric, name=str(seed), folds=10)
    verdicts = set()
    for a, b in permutations(methods, 2):
        comparison, verdict = ranking.get_comparison(a, b), ranking.get_verdict(a, b)
        assert comparison.difference == pytest.approx(
            ranking.estimates[a].score - ranking.estimates[b].score
        )
        assert comparison.difference_low <= comparison.difference <= comparison.difference_high
        assert (verdict == "better") == (comparison.difference_low > 0)
        assert (verdict == "not separated") == (comparison.p_adjusted >= 0.05)
        verdicts.add(verdict)
    assert verdicts == {"better", "worse", "not separated"}


def test_roc_auc_ranks_across_groups_when_each_fold_has_one_group():
    """Each fold is a site with its own score offset. New rows can come from any site."""
    evaluation_input = make_evaluation_input({"m": 2}, rows=2000, repeats=1)
    run = evaluation_input.runs[0]
    site = run.predictions.fold_indices[0]
    shifted = [
        replace(predictions, scores=predictions.scores + site)
        for predictions in (run.predictions, run.split_half_predictions)
    ]
    run = replace(run, predictions=shifted[0], split_half_predictions=shifted[1])
    estimates = (
        score_dataset(replace(evaluation_input, groups=site, runs=[run]))
        .method_results["m"]
        .estimates
    )
    pooled_auc = metrics.roc_auc_score(evaluation_input.y, run.predictions.scores[0])
    assert estimates["roc_auc"].score == pytest.approx(pooled_auc)
    fold_mean = estimates["roc_auc_fold_mean"]
    assert fold_mean.low < pooled_auc < fold_mean.score - 0.08


def test_intervals_have_nonzero_width_at_scores_of_0_and_1():
    estimates = compute_ranking(
        {"perfect": 50, "empty": SyntheticMethod(0, -50)}, rows=60
    ).estimates
    assert (estimates["perfect"].score, estimates["perfect"].high) == (1, 1)
    assert 0.85 < estimates["perfect"].low < 0.93
    assert (estimates["empty"].score, estimates["empty"].low) == (0, 0)
    assert estimates["empty"].high > 0.2


def test_interval_does_not_depend_on_other_methods():
    assert (
        compute_ranking({"m": 1}).estimates["m"] == compute_ranking({"a": 2, "m": 1}).estimates["m"]
    )


def test_expected_score_corrects_selection_bias_among_equal_methods():
    observed_scores, expected_scores = [], []
    for index in range(15):
        scores = score_dataset(make_evaluation_input(dict.fromkeys("abcdefgh", 2), str(index)))
        recommendation = scores.recommendation
        observed_scores.append(
            scores.method_results[recommendation.method].estimates["gmean"].score
        )
        expected_scores.append(recommendation.expected_score)
    assert np.mean(observed_scores) > stats.norm.cdf(1) + 0.035
    assert np.mean(expected_scores) == pytest.approx(stats.norm.cdf(1), abs=0.02)
    single_method_scores = score_dataset(make_evaluation_input({"m": 2}))
    assert single_method_scores.recommendation.expected_score == pytest.approx(
        single_method_scores.method_results["m"].estimates["gmean"].score
    )


@pytest.mark.parametrize(("class_separation", "expected_method"), [(1.9, "plain"), (1.2, "smote")])
def test_recommend_method_prefers_simpler_method_only_within_margin(
    class_separation, expected_method
):
    methods = {
        "plain": SyntheticMethod(class_separation, 0, BASELINE_DEFINITION, "same"),
        "smote": SyntheticMethod(2, 0, SMOTE_DEFINITION, "same"),
    }
    recommendation = score_dataset(make_evaluation_input(methods)).recommendation
    assert (recommendation.method, recommendation.best_method) == (expected_method, "smote")


def test_complexity_key_orders_methods_from_simplest():
    tuned = make_definition(make_step("svm", tune={"C": [1, 10]}))
    definitions = [
        make_definition(make_step("logistic")),
        BASELINE_DEFINITION,
        WEIGHTED_DEFINITION,
        SMOTE_DEFINITION,
        tuned,
    ]
    assert all(
        compute_complexity_key(a) < compute_complexity_key(b) for a, b in pairwise(definitions)
    )
    assert compute_complexity_key(SMOTE_DEFINITION) < compute_complexity_key(
        make_definition(make_step("auto"))
    )


def test_baseline_method_differs_only_in_imbalance_strategy():
    pls = make_step("pls", "reduce")
    definitions = {
        "other C": make_definition(make_step("svm", C=9.0, class_weight=None)),
        "pls": make_definition(pls, *BASELINE_DEFINITION["steps"]),
        "smote-pls": make_definition(
            SMOTE_DEFINITION["steps"][0], pls, *BASELINE_DEFINITION["steps"]
        ),
        "original": BASELINE_DEFINITION,
        "weighted": WEIGHTED_DEFINITION,
        "threshold": {**BASELINE_DEFINITION, "cutoff": "tuned"},
        "logistic": make_definition(make_step("logistic", class_weight="balanced")),
    }
    baselines = {
        name: baseline
        for name in definitions
        if (baseline := find_baseline_method(name, definitions))
    }
    assert baselines == {"smote-pls": "pls", "weighted": "original", "threshold": "original"}
