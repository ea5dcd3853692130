"""Average precision and ROC AUC must estimate their population values."""

import numpy as np
import pytest
from evaluation.synthetic_studies import BASELINE_DEFINITION, make_evaluation_input, make_study
from method_helpers import make_array_dataset, make_method_definition
from metrics.oracles import compute_leave_one_out_ap, compute_leave_one_out_precisions
from scipy import stats
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from skewbench.data.predictions import ExternalPredictions, Predictions
from skewbench.evaluation.control_comparison import ControlComparison
from skewbench.evaluation.external_validation import score_external_predictions
from skewbench.evaluation.inputs import EvaluationInput, MethodRun
from skewbench.evaluation.rank_tests import MultiDatasetComparison
from skewbench.evaluation.scoring import score_dataset
from skewbench.metrics.labeled_predictions import LabeledPredictions
from skewbench.metrics.registry import METRICS
from skewbench.model_selection.splits import assign_folds
from skewbench.pipeline.search import tune_method
from skewbench.pipeline.tuning_score import compute_tuning_score
from skewbench.utils.seeds import SeedContext

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

AP, FOLD_MEAN_AP = METRICS["average_precision"], METRICS["average_precision_fold_mean"]
Y = (np.arange(200) < 10).astype(np.int8)
FOLD_INDICES = np.arange(200) % 10


def make_labeled_predictions(y, scores, fold_indices, groups=None):
    """Wrap `scores` of shape (repeat_count, row_count). Repeats may be independent samples."""
    repeat_folds = np.broadcast_to(fold_indices, scores.shape[:2])
    return LabeledPredictions(y, Predictions(repeat_folds, scores), groups=groups)


def compute_population_ap(class_separation, rng):
    y = np.tile(Y, 1000)
    return average_precision_score(y, class_separation * y + rng.normal(size=len(y)))


@pytest.mark.parametrize("class_separation", [0, 1, 2.5])
def test_ap_estimates_population_value_with_10_positives_in_200_rows(class_separation):
    rng = np.random.default_rng(0)
    expected = compute_population_ap(class_separation, rng)
    labeled_predictions = make_labeled_predictions(
        Y, class_separation * Y + rng.normal(size=(400, 200)), FOLD_INDICES
    )
    assert AP.compute_per_repeat(labeled_predictions).mean() == pytest.approx(expected, abs=0.02)
    assert AP.compute_per_fold(labeled_predictions).mean() == pytest.approx(expected, abs=0.02)
    curve = labeled_predictions.precision_curves.interpolate_precision_recall()
    assert curve[:, 1:].mean() == pytest.approx(expected, abs=0.02)
    assert FOLD_MEAN_AP.compute_per_repeat(labeled_predictions).mean() > expected + 0.08


def test_ap_estimates_population_value_in_tuning_and_external_validation():
    rng = np.random.default_rng(0)
    expected, samples = compute_population_ap(1, rng), Y + rng.normal(size=(300, 200))
    tuning_scores = [
        compute_tuning_score("average_precision", Y, scores, FOLD_INDICES // 2)
        for scores in samples
    ]
    assert np.mean(tuning_scores) == pytest.approx(expected, abs=0.02)
    single_fold = make_labeled_predictions(Y, samples, 0)
    assert AP.compute_pooled(single_fold).mean() == pytest.approx(expected, abs=0.02)
    assert FOLD_MEAN_AP.compute_pooled(single_fold).mean() > expected + 0.04
    estimate = score_external_predictions(
        Y, None, ExternalPredictions(samples[0], None, None), 1
    ).estimates[AP.name]
    assert estimate.score == pytest.approx(compute_leave_one_out_ap(Y, samples[0]))
    assert estimate.low < expected < estimate.high


def test_multiclass_ap_estimates_population_value():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], [170, 20, 10])
    population_labels = np.eye(3)[np.tile(y, 500)]
    expected = average_precision_score(
        population_labels, population_labels + rng.normal(size=population_labels.shape)
    )
    labeled_predictions = make_labeled_predictions(
        y, np.eye(3)[y] + rng.normal(size=(200, 200, 3)), FOLD_INDICES
    )
    assert AP.compute_per_repeat(labeled_predictions).mean() == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("positive_count", [20, 200])
def test_ap_estimates_population_value_when_fold_scales_differ(positive_count):
    rng = np.random.default_rng(0)
    y = np.tile(Y, positive_count // 10)
    fold_indices = np.arange(len(y)) % 10
    scores = (1.8 * y + rng.normal(size=(200, len(y)))) * 10.0 ** (fold_indices % 3) - fold_indices
    expected = compute_population_ap(1.8, rng)
    assert AP.compute_per_repeat(
        make_labeled_predictions(y, scores, fold_indices)
    ).mean() == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("decimals", [0, 8])
def test_ap_matches_literal_leave_one_out(decimals):
    rng = np.random.default_rng(0)
    y = (np.arange(120) < 36).astype(np.int8)
    scores = (y + rng.normal(size=120)).round(decimals)
    large_folds = np.arange(120) % 3
    expected = [
        compute_leave_one_out_ap(y[large_folds == fold], scores[large_folds == fold])
        for fold in range(3)
    ]
    assert AP.compute_per_fold(make_labeled_predictions(y, scores[None], large_folds))[
        0
    ] == pytest.approx(expected)

    small_folds = np.arange(120) % 7 - 1
    is_tested = small_folds >= 0
    labeled_predictions = make_labeled_predictions(
        y, np.where(is_tested, scores, np.nan)[None], small_folds
    )
    precisions = compute_leave_one_out_precisions(
        y[is_tested], labeled_predictions.pooled_scores[0, is_tested]
    )
    positive_folds = small_folds[is_tested & (y == 1)]
    expected = [precisions[positive_folds == fold].mean() for fold in range(6)]
    assert AP.compute_per_fold(labeled_predictions)[0] == pytest.approx(expected)
    assert AP.compute_per_repeat(labeled_predictions)[0] == pytest.approx(precisions.mean())


def test_ap_is_prevalence_for_constant_scores_and_1_for_perfect_scores():
    labeled_predictions = make_labeled_predictions(
        Y, np.array([np.zeros(200), Y + np.arange(200) / 1000]), FOLD_INDICES
    )
    assert AP.compute_per_repeat(labeled_predictions) == pytest.approx([0.05, 1])


def test_ap_does_not_separate_naive_bayes_from_tree_on_noise():
    rng = np.random.default_rng(0)
    scores = np.empty((2, 16, 200))
    for dataset_index, X in enumerate(rng.normal(size=(16, 200, 5))):
        for fold in range(10):
            train, test = fold != FOLD_INDICES, fold == FOLD_INDICES
            for index, model in enumerate([GaussianNB(), DecisionTreeClassifier(random_state=0)]):
                probabilities = model.fit(X[train], Y[train]).predict_proba(X[test])
                scores[index, dataset_index, test] = probabilities[:, 1] - 0.5
    bayes, tree = (
        make_labeled_predictions(Y, method_scores, FOLD_INDICES) for method_scores in scores
    )
    assert (
        stats.wilcoxon(
            FOLD_MEAN_AP.compute_per_repeat(bayes), FOLD_MEAN_AP.compute_per_repeat(tree)
        ).pvalue
        < 0.01
    )
    for labeled_predictions in (bayes, tree):
        assert AP.compute_per_repeat(labeled_predictions).mean() == pytest.approx(0.05, abs=0.02)

    rankings = {}
    for dataset_index in range(16):
        runs = [
            MethodRun(
                name,
                BASELINE_DEFINITION,
                None,
                Predictions(FOLD_INDICES[None], method_scores[[dataset_index]]),
                None,
            )
            for name, method_scores in zip(["bayes", "tree"], scores, strict=True)
        ]
        evaluation_input = EvaluationInput(Y, None, runs, [AP.name], seed=1)
        rankings[str(dataset_index)] = score_dataset(evaluation_input).rankings[AP.name]
    multi_dataset = MultiDatasetComparison.from_rankings(rankings)
    assert not multi_dataset.is_significantly_better(*multi_dataset.methods)
    assert [
        paired_test.verdict
        for paired_test in ControlComparison.from_multi_dataset(
            multi_dataset, None, {}
        ).paired_tests.values()
    ] == ["not separated"]


def test_multi_dataset_tests_separate_methods_when_there_is_signal():
    methods = {"strong": 2, "weak": 0.5}
    study = make_study(methods, list("abcdefgh"), metric=AP.name, intervals=False)
    multi_dataset = MultiDatasetComparison.from_rankings(
        {name: scores.rankings[AP.name] for name, scores in study.compute_scores().items()}
    )
    assert multi_dataset.is_significantly_better("strong", "weak")


def test_precision_recall_curve_area_matches_reported_ap():
    evaluation_input = make_evaluation_input({"m": 1}, rows=200, folds=10, y=Y)
    result = score_dataset(evaluation_input).method_results["m"]
    assert result.precision_recall_curve[0, 1:].mean() == pytest.approx(
        result.estimates[AP.name].score
    )


def test_tuning_by_fold_mean_ap_uses_uncorrected_estimator():
    X = np.random.default_rng(0).normal(size=(200, 4))
    method = {"classify": {"name": "svm", "C": [1, 10]}}
    fold_mean, corrected = (
        tune_method(
            make_method_definition(method, name),
            make_array_dataset(X, Y),
            True,
            SeedContext(1, 1, 1),
        )["tried"][0][name]
        for name in (FOLD_MEAN_AP.name, AP.name)
    )
    assert corrected < fold_mean - 0.03


def test_roc_auc_estimates_population_value_with_few_sites_per_fold():
    rng = np.random.default_rng(0)
    sites, y = np.repeat(np.arange(20), 20), (np.arange(400) % 5 == 0).astype(np.int8)
    scores = 2 * y + rng.normal(size=(200, 400)) + 1.5 * rng.normal(size=(200, 20))[:, sites]
    labeled_predictions = make_labeled_predictions(
        y, scores, assign_folds(y, sites, 10, rng), sites
    )
    expected = stats.norm.cdf(2 / np.sqrt(2 * (1 + 1.5**2)))
    assert METRICS["roc_auc"].compute_per_repeat(labeled_predictions).mean() == pytest.approx(
        expected, abs=0.01
    )
    assert (
        METRICS["roc_auc_fold_mean"].compute_per_repeat(labeled_predictions).mean()
        > expected + 0.05
    )


def test_roc_auc_with_single_label_groups_matches_scikit_learn_fold_mean():
    rng = np.random.default_rng(0)
    groups, y = np.arange(120) // 4, (np.arange(120) < 48).astype(np.int8)
    scores, fold_indices = y + rng.normal(size=120), groups % 3
    expected = [
        roc_auc_score(y[fold_indices == fold], scores[fold_indices == fold]) for fold in range(3)
    ]
    labeled_predictions = make_labeled_predictions(y, scores[None], fold_indices, groups)
    assert METRICS["roc_auc"].compute_per_fold(labeled_predictions)[0] == pytest.approx(expected)
