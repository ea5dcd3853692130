import numpy as np
import pytest
from evaluation.synthetic_studies import make_evaluation_input
from sklearn import metrics
from sklearn.calibration import calibration_curve

from skewbench.data.predictions import Predictions
from skewbench.evaluation.method_scores import compute_method_scores
from skewbench.metrics.curves import CURVE_GRID, compute_calibration_curve
from skewbench.metrics.labeled_predictions import LabeledPredictions
from skewbench.metrics.registry import METRICS
from skewbench.pipeline.tuning_score import compute_tuning_score, find_best_threshold

CONFUSION_ORACLES = {
    "gmean": lambda y, y_pred: metrics.recall_score(y, y_pred, average=None).prod() ** 0.5,
    "sensitivity": metrics.recall_score,
    "specificity": lambda y, y_pred: metrics.recall_score(y, y_pred, pos_label=0),
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "accuracy": metrics.accuracy_score,
    "f1": metrics.f1_score,
    "mcc": metrics.matthews_corrcoef,
}
RANKING_ORACLES = {
    "roc_auc": metrics.roc_auc_score,
    "roc_auc_fold_mean": metrics.roc_auc_score,
    "average_precision_fold_mean": metrics.average_precision_score,
}
SCORE_TRANSFORMS = {
    "distinct": lambda scores: scores,
    "ties": np.round,
    "constant": np.zeros_like,
    "never positive": lambda scores: scores - 100,
}


@pytest.fixture(params=SCORE_TRANSFORMS)
def labeled_predictions(request):
    """Two repeats of three folds. Each repeat leaves different rows untested."""
    evaluation_input = make_evaluation_input({"m": 1}, rows=81, repeats=2, folds=4)
    original = evaluation_input.runs[0].predictions
    scores = np.where(
        original.fold_indices > 0, SCORE_TRANSFORMS[request.param](original.scores), np.nan
    )
    predictions = Predictions(original.fold_indices - 1, scores, 1 / (1 + np.exp(-scores)))
    return LabeledPredictions(evaluation_input.y, predictions)


def iter_folds(labeled_predictions):
    for repeat, fold in np.ndindex(2, 3):
        test_mask = labeled_predictions.predictions.fold_indices[repeat] == fold
        yield (
            (repeat, fold),
            labeled_predictions.y[test_mask],
            labeled_predictions.predictions.scores[repeat, test_mask],
        )


def iter_repeats(labeled_predictions):
    for fold_indices, scores in zip(
        labeled_predictions.predictions.fold_indices,
        labeled_predictions.predictions.scores,
        strict=True,
    ):
        yield labeled_predictions.y[fold_indices >= 0], scores[fold_indices >= 0]


def test_fold_scores_match_scikit_learn(labeled_predictions):
    fold_scores = compute_method_scores("m", labeled_predictions, None, 1).fold_scores
    for fold_key, y, scores in iter_folds(labeled_predictions):
        assert (
            labeled_predictions.confusion_matrices[fold_key]
            == metrics.confusion_matrix(y, scores > 0)
        ).all()
        for name, oracle in CONFUSION_ORACLES.items():
            assert fold_scores[name][fold_key] == pytest.approx(oracle(y, scores > 0)), name
        for name, oracle in RANKING_ORACLES.items():
            assert fold_scores[name][fold_key] == pytest.approx(oracle(y, scores)), name
        brier = metrics.brier_score_loss(y, 1 / (1 + np.exp(-scores)))
        assert fold_scores["brier"][fold_key] == pytest.approx(brier)


def test_repeat_scores_pool_rows_of_all_folds(labeled_predictions):
    method_scores = compute_method_scores("m", labeled_predictions, None, 1)
    for name, oracle in CONFUSION_ORACLES.items():
        expected = [oracle(y, scores > 0) for y, scores in iter_repeats(labeled_predictions)]
        assert method_scores.estimates[name].score == pytest.approx(np.mean(expected)), name
        assert method_scores.estimates[name].sd == pytest.approx(np.std(expected, ddof=1)), name
    brier_scores = [
        metrics.brier_score_loss(y, 1 / (1 + np.exp(-scores)))
        for y, scores in iter_repeats(labeled_predictions)
    ]
    assert method_scores.repeat_scores["brier"] == pytest.approx(brier_scores)


def test_ppv_is_nan_without_positive_predictions():
    estimates = score_single_repeat(
        y=[1, 0, 0, 0], fold_indices=[0, 0, 0, 0], scores=[-1, -1, -1, -1]
    ).estimates
    assert np.isnan(estimates["ppv"].score)
    assert estimates["npv"].score == 0.75


def test_prevalence_shift_matches_scikit_learn_sample_weight(labeled_predictions):
    expected_shifts = [
        metrics.average_precision_score(y, scores, sample_weight=1 + 2 * y)
        - metrics.average_precision_score(y, scores)
        for y, scores in iter_repeats(labeled_predictions)
    ]
    assert METRICS["average_precision_fold_mean"].compute_prevalence_shift(
        labeled_predictions, np.array([1, 3])
    ) == pytest.approx(np.mean(expected_shifts))
    assert METRICS["roc_auc"].compute_prevalence_shift(labeled_predictions, np.array([1, 3])) == 0
    y, scores = map(np.concatenate, zip(*iter_repeats(labeled_predictions), strict=True))
    brier_scores = [
        metrics.brier_score_loss(y, 1 / (1 + np.exp(-scores)), sample_weight=1 + extra_weight * y)
        for extra_weight in (2, 0)
    ]
    assert METRICS["brier"].compute_prevalence_shift(
        labeled_predictions, np.array([1, 3])
    ) == pytest.approx(brier_scores[0] - brier_scores[1], abs=1e-3)


def test_interpolated_curves_are_means_of_fold_curves(labeled_predictions):
    expected_roc = np.zeros((2, len(CURVE_GRID)))
    expected_precision = np.zeros((2, len(CURVE_GRID)))
    for (repeat, _), y, scores in iter_folds(labeled_predictions):
        false_positive_rate, recall, _ = metrics.roc_curve(y, scores, drop_intermediate=False)
        expected_roc[repeat] += np.interp(CURVE_GRID, false_positive_rate, recall) / 3
        precision, recall, _ = metrics.precision_recall_curve(y, scores)
        expected_precision[repeat] += [
            precision[recall >= max(level, 1e-6)][-1] / 3 for level in CURVE_GRID
        ]
    assert labeled_predictions.curves.interpolate_roc() == pytest.approx(expected_roc)
    assert labeled_predictions.curves.interpolate_precision_recall() == pytest.approx(
        expected_precision
    )


def score_single_repeat(y, fold_indices, scores):
    predictions = Predictions(np.array([fold_indices]), np.array([scores], float))
    return compute_method_scores("m", LabeledPredictions(np.array(y), predictions), None, 1)


def test_fold_means_do_not_rank_scores_across_folds():
    estimates = score_single_repeat(
        y=[1, 0, 1, 0], fold_indices=[0, 0, 1, 1], scores=[2, 1, 102, 101]
    ).estimates
    assert estimates["roc_auc"].score == estimates["average_precision_fold_mean"].score == 1


def test_pooled_and_fold_mean_gmean_differ():
    estimates = score_single_repeat(
        y=[1, 0, 1, 0], fold_indices=[0, 0, 1, 1], scores=[1, -1, -1, -1]
    ).estimates
    assert estimates["gmean"].score == pytest.approx(0.5**0.5)
    assert estimates["gmean_fold_mean"].score == 0.5


def test_fold_scores_are_nan_for_single_class_fold():
    method_scores = score_single_repeat(
        y=[1, 0, 0, 0, 0], fold_indices=[0, 0, 0, 1, 1], scores=[1, 2, -1, -1, -1]
    )
    for name in {*CONFUSION_ORACLES, *RANKING_ORACLES} - {"accuracy", "specificity"}:
        assert np.isnan(method_scores.fold_scores[name][0, 1]), name
    assert method_scores.estimates["gmean_fold_mean"].score == pytest.approx(0.5**0.5)
    assert method_scores.estimates["gmean"].score == pytest.approx(0.75**0.5)
    assert method_scores.estimates["roc_auc"].score == 0.5


@pytest.mark.parametrize("fold_count", [127, 128, 129, 300])
def test_fold_curves_support_fold_counts_beyond_int8(fold_count):
    row_indices = np.arange(2 * fold_count)
    assert (
        score_single_repeat([1, 0] * fold_count, row_indices // 2, -row_indices).fold_scores[
            "roc_auc"
        ]
        == 1
    ).all()


def test_tuning_score_pools_confusion_metrics_and_averages_ranking_metrics(labeled_predictions):
    fold_indices = labeled_predictions.predictions.fold_indices[0]
    (y, scores), fold_indices = (
        next(iter_repeats(labeled_predictions)),
        fold_indices[fold_indices >= 0],
    )
    for name, oracle in {
        **CONFUSION_ORACLES,
        "gmean_fold_mean": CONFUSION_ORACLES["gmean"],
    }.items():
        assert compute_tuning_score(name, y, scores, fold_indices) == pytest.approx(
            oracle(y, scores > 0)
        )
    for name, oracle in RANKING_ORACLES.items():
        areas = [oracle(y[fold_indices == fold], scores[fold_indices == fold]) for fold in range(3)]
        assert compute_tuning_score(name, y, scores, fold_indices) == pytest.approx(np.mean(areas))


@pytest.mark.parametrize("name", ["gmean", "accuracy", "f1", "mcc", "sensitivity", "roc_auc"])
def test_find_best_threshold_matches_exhaustive_search(name):
    rng = np.random.default_rng(0)
    y = (np.arange(60) < 15).astype(np.int8)
    scores = np.round(y + rng.normal(size=60), 1)
    oracle = CONFUSION_ORACLES["gmean" if name in ("sensitivity", "roc_auc") else name]
    best_score = max(oracle(y, scores > threshold) for threshold in np.unique(scores)[:-1])
    assert oracle(y, scores > find_best_threshold(y, scores, name)) == pytest.approx(best_score)


def test_calibration_curve_matches_scikit_learn():
    rng = np.random.default_rng(0)
    y, probabilities = rng.random(90) < 0.3, rng.random((3, 90)).round(1) ** 4
    observed, predicted = calibration_curve(
        np.tile(y, 3), probabilities.ravel(), n_bins=10, strategy="quantile"
    )
    assert compute_calibration_curve(y, probabilities) == pytest.approx(
        np.array([predicted, observed])
    )
