"""Sample weights in metrics, calibration and confidence intervals."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit, softmax
from scipy.stats import beta
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from skewbench.data.predictions import ExternalPredictions, Predictions
from skewbench.data.sample_weights import compute_quantiles
from skewbench.evaluation.calibration_scores import (
    NET_BENEFIT_THRESHOLDS,
    compute_calibration_scores,
)
from skewbench.evaluation.external_validation import score_external_predictions
from skewbench.evaluation.method_scores import compute_method_scores
from skewbench.evaluation.proportion_intervals import extend_to_jeffreys_interval
from skewbench.evaluation.split_half_intervals import make_split_half_replicates
from skewbench.metrics.labeled_predictions import LabeledPredictions
from skewbench.metrics.registry import METRICS
from skewbench.pipeline.calibration import fit_calibrator


def make_problem(seed, class_count=2, row_count=180, fold_count=3):
    """Return two repeats of predictions with tied scores, and log-normal weights."""
    rng = np.random.default_rng(seed)
    y = rng.integers(class_count, size=row_count).astype(np.int8)
    scores = (rng.normal(size=(2, row_count, class_count)) + np.eye(class_count)[y]).round(1)
    probabilities = softmax(scores, axis=2)
    if class_count == 2:
        scores, probabilities = (scores[..., 1] - scores[..., 0]).round(1), probabilities[..., 1]
    group_ids = np.arange(row_count) // 3
    fold_indices = np.array([rng.permutation(row_count)[group_ids] % fold_count for _ in range(2)])
    predictions = Predictions(fold_indices, scores, calibrated_probabilities=probabilities)
    return LabeledPredictions(y, predictions, weights=rng.lognormal(size=row_count) * (1 + 3 * y))


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_metrics_match_scikit_learn(seed, class_count):
    problem = make_problem(seed, class_count)
    for repeat, fold in np.ndindex(problem.shape):
        mask = problem.predictions.fold_indices[repeat] == fold
        y, y_pred = problem.y[mask], problem.y_pred[repeat, mask]
        scores = problem.predictions.scores[repeat, mask]
        probabilities = problem.probabilities[repeat, mask]
        weighted = {"sample_weight": problem.weights[mask]}
        averaged = weighted | {"average": "binary" if class_count == 2 else "macro"}
        y_one_hot = y if class_count == 2 else np.eye(class_count)[y]
        expected = {
            "accuracy": metrics.accuracy_score(y, y_pred, **weighted),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, y_pred, **weighted),
            "mcc": metrics.matthews_corrcoef(y, y_pred, **weighted),
            "f1": metrics.f1_score(y, y_pred, **averaged),
            "ppv": metrics.precision_score(y, y_pred, **averaged),
            "sensitivity": metrics.recall_score(y, y_pred, **averaged),
            "roc_auc": metrics.roc_auc_score(y_one_hot, scores, **weighted),
            "average_precision_fold_mean": metrics.average_precision_score(
                y_one_hot, scores, **weighted
            ),
            "brier": metrics.brier_score_loss(y, probabilities, **weighted),
            "log_loss": metrics.log_loss(y, probabilities, **weighted),
        }
        actual = {name: METRICS[name].compute_per_fold(problem)[repeat, fold] for name in expected}
        assert actual == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_average_precision_matches_leave_one_out_loop(seed):
    problem = make_problem(seed, row_count=40, fold_count=1)
    y, weights, scores = problem.y, problem.weights, problem.predictions.scores[0]
    precisions = []
    for row in np.flatnonzero(y):
        other_weights = np.where(np.arange(len(y)) == row, 0, weights)
        other_weights[y == 1] *= weights[y == 1].sum() / other_weights[y == 1].sum()
        is_flagged = scores >= min(scores[row], np.delete(scores, row).max())
        precisions.append(np.average(y[is_flagged], weights=other_weights[is_flagged]))
    assert METRICS["average_precision"].compute_per_repeat(problem)[0] == pytest.approx(
        np.average(precisions, weights=weights[y == 1])
    )


def test_roc_auc_weights_only_pairs_between_groups():
    problem = replace(make_problem(0, row_count=60, fold_count=1), groups=np.arange(60) // 6)
    y, scores, groups = problem.y, problem.predictions.scores[0], problem.groups
    pair_weights = np.outer(problem.weights * y, problem.weights * (1 - y))
    pair_weights *= groups[:, None] != groups
    expected = np.average((np.sign(scores[:, None] - scores) + 1) / 2, weights=pair_weights)
    assert METRICS["roc_auc"].compute_per_repeat(problem)[0] == pytest.approx(expected)


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("groups", [None, np.arange(180) // 3], ids=["rows", "groups"])
@pytest.mark.parametrize("weight", [1, 1 / 1024])
def test_equal_weights_give_unweighted_estimates_and_intervals(class_count, groups, weight):
    problem = replace(make_problem(1, class_count), groups=groups)
    halves = make_split_half_replicates(make_problem(1, class_count, fold_count=4).predictions)
    external = ExternalPredictions(problem.predictions.scores[0], problem.probabilities[0], None)

    def compute_estimates(weights):
        weighted = replace(problem, weights=weights)
        scores = compute_method_scores("a", weighted, replace(weighted, predictions=halves), 0)
        result = score_external_predictions(problem.y, groups, external, 0, weights)
        assert result.class_counts == np.bincount(problem.y).tolist()
        return [*scores.estimates.values(), *result.estimates.values(), result.calibration.slope]

    expected = np.array(compute_estimates(None))
    assert not np.isnan(expected[:, 2:]).any()
    np.testing.assert_allclose(compute_estimates(np.full(180, weight, float)), expected, atol=1e-7)


def test_binomial_floor_uses_effective_sample_size():
    y, weights = np.array([1, 1, 1, 1, 0], np.int8), np.array([1.0, 1, 1, 3, 50])
    problem = LabeledPredictions(
        y, Predictions(np.zeros((1, 5), int), y[None] - 0.5), weights=weights
    )
    low, _ = extend_to_jeffreys_interval(METRICS["sensitivity"], problem, 1.0, (1.0, 1.0))
    assert low == pytest.approx(beta.ppf(0.025, 6**2 / 12 + 0.5, 0.5))


def test_calibration_scores_match_weighted_references():
    problem = make_problem(2)
    y, weights, probabilities = problem.y, problem.weights, problem.probabilities[0]
    scores = compute_calibration_scores(y, probabilities[None], None, None, weights)
    model = LogisticRegression(C=1e12, tol=1e-10).fit(logit(probabilities)[:, None], y, weights)
    assert scores.slope.score == pytest.approx(model.coef_.item(), abs=1e-5)
    assert scores.observed_rate == pytest.approx(np.average(y, weights=weights))
    recalibrated = expit(logit(probabilities) + scores.intercept.score)
    assert np.average(recalibrated, weights=weights) == pytest.approx(scores.observed_rate)
    expected_benefit = [
        np.average((probabilities >= level) * (y - (1 - y) * level / (1 - level)), weights=weights)
        for level in NET_BENEFIT_THRESHOLDS
    ]
    assert scores.net_benefit == pytest.approx(expected_benefit)
    # The bins have about equal weight, so their mean is the weighted rate.
    assert scores.calibration_curve[1].mean() == pytest.approx(scores.observed_rate, abs=0.02)


@pytest.mark.parametrize("scale", [None, "logit"])
@pytest.mark.parametrize("priors", [(0.99, 0.01), (0.9, 0.09, 0.01)])
def test_calibrator_recovers_population_priors_from_case_control_sample(priors, scale):
    problem = make_problem(3, len(priors), row_count=600)
    y, scores = problem.y, problem.predictions.scores[0]
    weights = (np.array(priors) / np.bincount(y))[y]
    probabilities = fit_calibrator(y, scores, scale, weights=weights).compute_probabilities(scores)
    expected = priors[1] if len(priors) == 2 else priors
    assert np.average(probabilities, axis=0, weights=weights) == pytest.approx(expected, rel=0.02)
    equal, unweighted = (
        fit_calibrator(y, scores, scale, weights=values).compute_probabilities(scores)
        for values in (np.full(len(y), 7.0), None)
    )
    np.testing.assert_allclose(equal, unweighted, atol=1e-7)


def test_quantiles_match_numpy_for_equal_weights_and_follow_large_weights():
    values, levels = np.random.default_rng(0).integers(9, size=30).astype(float), [0, 0.3, 0.5, 1]
    assert compute_quantiles(values, levels, np.full(30, 2.0)) == pytest.approx(
        np.quantile(values, levels)
    )
    median = compute_quantiles(np.array([1.0, 2, 3, 9, 9]), 0.5, np.array([1.0, 1, 1, 9, 9]))
    assert median == 9
