from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.class_weight import compute_sample_weight

from skewbench.classify.auto import ridge
from skewbench.classify.auto.blending import _compute_minority_average_precision, fit_blend_weights
from skewbench.classify.auto.boosting import cross_fit_boosting
from skewbench.classify.auto.column_types import infer_feature_indices
from skewbench.classify.auto.effects import Ramps, cross_fit_effect_kernel
from skewbench.classify.auto.forest import cross_fit_forest
from skewbench.classify.auto.ridge import (
    KERNEL_PENALTIES,
    LINEAR_PENALTIES,
    cross_fit_kernel_ridge,
    cross_fit_linear_ridge,
)
from skewbench.classify.auto.squash import Squash
from skewbench.utils.errors import InputError

Y = np.arange(60) < 15
FOLD_MASKS = [np.arange(60) % 3 == fold for fold in range(3)]
EFFECTIVE_SAMPLE_SIZE = 30  # For the 10 positive and 30 negative training rows of a fold.


def make_features(column_count):
    X = np.random.default_rng(0).normal(size=(60, column_count))
    X[Y, :2] += 2
    return X


def fit_forest(X, y=Y):
    return cross_fit_forest(X, y, FOLD_MASKS, 1, np.random.default_rng(0))


def predict_with_sklearn_ridge(
    features, test_mask, variance, penalties=LINEAR_PENALTIES, balance_exponent=1
):
    weights = compute_sample_weight("balanced", Y[~test_mask]) ** balance_exponent
    weights /= weights.sum()
    target = Y[~test_mask] - weights @ Y[~test_mask]
    target /= np.sqrt(weights @ target**2)
    models = [
        Ridge(penalty * variance / EFFECTIVE_SAMPLE_SIZE).fit(features[~test_mask], target, weights)
        for penalty in penalties
    ]
    return np.stack([model.predict(features) for model in models], axis=1)


@pytest.mark.parametrize("column_count", [5, 200])
@pytest.mark.parametrize("screen_features", [False, True])
def test_linear_ridge_agrees_with_scikit_learn(column_count, screen_features):
    X = make_features(column_count)
    model, out_of_fold_scores = cross_fit_linear_ridge(
        X, Y, FOLD_MASKS, screen_features=screen_features
    )
    expected = []
    for test_mask in FOLD_MASKS:
        weights = compute_sample_weight("balanced", Y[~test_mask])
        covariance = np.cov(np.c_[X, Y][~test_mask].T, aweights=weights, ddof=0)
        variance = covariance.diagonal()[:-1]
        r_squared = covariance[-1, :-1] ** 2 / variance / covariance[-1, -1]
        column_scales = (
            r_squared / (1.001 - r_squared) if screen_features else np.ones(column_count)
        )
        expected.append(
            predict_with_sklearn_ridge(X * column_scales, test_mask, column_scales**2 @ variance)
        )
        assert out_of_fold_scores[test_mask] == pytest.approx(expected[-1][test_mask], abs=1e-7)
    assert model.predict_scores(X) == pytest.approx(np.mean(expected, axis=0), abs=1e-7)


def test_linear_ridge_selects_strongest_columns_above_max_system_size(monkeypatch):
    monkeypatch.setattr(ridge, "_MAX_SYSTEM_SIZE", 2)
    model, _ = cross_fit_linear_ridge(make_features(30), Y, FOLD_MASKS, screen_features=False)
    assert np.flatnonzero(model.slopes[:, 0]).tolist() == [0, 1]


@pytest.mark.parametrize("balance_exponent", [0.4, 1])
def test_kernel_ridge_agrees_with_scikit_learn(balance_exponent):
    X, landmarks = make_features(5), np.arange(0, 60, 2)
    model, out_of_fold_scores = cross_fit_kernel_ridge(
        X, Y, FOLD_MASKS, landmarks, gamma_factor=1.5, balance_exponent=balance_exponent
    )
    assert model.gamma == pytest.approx(1.5 / (2 * X[landmarks].var(axis=0).sum()))
    expected = []
    for test_mask in FOLD_MASKS:
        centers = X[landmarks[~test_mask[landmarks]]]
        features = Nystroem(gamma=model.gamma, n_components=len(centers)).fit(centers).transform(X)
        variance = 1 - rbf_kernel(centers, gamma=model.gamma).mean()
        expected.append(
            predict_with_sklearn_ridge(
                features, test_mask, variance, KERNEL_PENALTIES, balance_exponent
            )
        )
        assert out_of_fold_scores[test_mask] == pytest.approx(expected[-1][test_mask], abs=1e-3)
    assert model.predict_scores(X) == pytest.approx(np.mean(expected, axis=0), abs=1e-3)


def test_forest_fits_training_rows_and_ignores_held_out_labels():
    X = make_features(5)
    model, out_of_fold_scores = fit_forest(X)
    first_fold = replace(model, roots=model.roots[: len(model.roots) // 3])
    assert np.array_equal(
        first_fold.predict_scores(X)[~FOLD_MASKS[0], 0], 2 * Y[~FOLD_MASKS[0]] - 1
    )
    assert np.array_equal(
        fit_forest(X, Y ^ FOLD_MASKS[0])[1][FOLD_MASKS[0]], out_of_fold_scores[FOLD_MASKS[0]]
    )


def test_impure_leaf_value_is_class_balanced():
    # Every positive row and a third of the negative ones are 1: (1 - 1/3) / (1 + 1/3).
    model, _ = fit_forest((np.arange(60) < 30)[:, None].astype(float))
    assert model.predict_scores(np.array([[0.0], [1.0]]))[:, 0] == pytest.approx([-1, 0.5])


@pytest.mark.parametrize("field_name", ["roots", "column", "step"])
@pytest.mark.parametrize("index_offset", [-(10**6), 10**6])
def test_forest_rejects_out_of_range_indices(field_name, index_offset):
    model, _ = fit_forest(make_features(5))
    with pytest.raises(InputError, match="corrupt"):
        replace(model, **{field_name: getattr(model, field_name) + index_offset}).predict_scores(
            make_features(5)
        )


def test_single_candidate_calibration_matches_scikit_learn():
    scores = 7 * make_features(1) + 100
    coefficients, intercept, _ = fit_blend_weights([scores], Y, np.ones(1))
    weights = compute_sample_weight("balanced", Y)
    target = np.where(Y, 48 / 49, 1 / 49)  # The effective sample size is 45.
    expected = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10).fit(
        np.r_[scores, scores], np.arange(120) < 60, np.r_[weights * target, weights * (1 - target)]
    )
    assert expit(scores @ coefficients + intercept) == pytest.approx(
        expected.predict_proba(scores)[:, 1]
    )


def test_blend_weights_follow_priors_and_exclude_uninformative_candidates():
    informative, _, noise = make_features(3).T
    coefficients, _, model_weights = fit_blend_weights(
        [np.c_[informative, noise], np.c_[3 * informative + 1], np.c_[-informative, np.ones(60)]],
        Y,
        np.array([1, 2, 1]),
    )
    assert model_weights == pytest.approx([1 / 3, 2 / 3, 0], abs=0.01)
    assert coefficients[1] == pytest.approx(0, abs=1e-6)
    assert (coefficients >= 0).all()


@pytest.mark.parametrize("flipped", [False, True])
def test_minority_average_precision_matches_scikit_learn(flipped):
    scores = make_features(3).round()
    actual = _compute_minority_average_precision(-scores if flipped else scores, Y ^ flipped)
    assert actual == pytest.approx([average_precision_score(Y, column) for column in scores.T])


def test_infer_feature_indices_groups_one_hot_columns():
    rng = np.random.default_rng(0)
    first, second = np.eye(3)[rng.integers(3, size=60)], np.eye(2)[rng.integers(2, size=60)]
    X = np.c_[first, 5 * second - 2, make_features(1), rng.integers(2, size=(60, 2))]
    assert infer_feature_indices(X).tolist() == [0, 0, 0, 1, 1, 2, 3, 4]


def test_ramps_rise_between_quantiles_and_step_at_ties():
    ramps = Ramps.from_features(np.c_[np.arange(7.0), np.arange(7) % 2])
    assert ramps.transform(np.array([[2.5, 1]]))[0] == pytest.approx([1.25, 1, 1, 1, 0.5, 0, 0, 0])
    tied = Ramps.from_features(np.array([[0.0, 0, 0, 0, 0, 1, 2]]).T)
    assert tied.transform(np.array([[0], [0.5]]))[:, 1].tolist() == [0, 1]


def fit_effect_kernel(X, y=Y):
    return cross_fit_effect_kernel(X, y, FOLD_MASKS, np.arange(0, 60, 2), infer_feature_indices(X))


def fit_boosting(X, y=Y):
    return cross_fit_boosting(
        X, y, FOLD_MASKS, infer_feature_indices(X), 1, np.random.default_rng(0)
    )


@pytest.mark.parametrize("fit_base_model", [fit_effect_kernel, fit_boosting])
def test_out_of_fold_scores_are_independent_of_held_out_labels(fit_base_model):
    X, test_mask = make_features(5), FOLD_MASKS[0]
    assert np.array_equal(
        fit_base_model(X, Y ^ test_mask)[1][test_mask], fit_base_model(X)[1][test_mask]
    )
    assert roc_auc_score(Y, fit_base_model(X)[1][:, -1]) > 0.9


def test_effect_kernel_upweights_informative_columns():
    column_scales = fit_effect_kernel(make_features(8))[0].stretch
    assert column_scales[:2].min() > column_scales[2:].max()


def test_boosting_takes_newton_steps_on_the_weighted_logistic_loss():
    X, train_mask = make_features(3), ~FOLD_MASKS[0]
    model, out_of_fold_scores = fit_boosting(X)
    X_augmented = np.c_[X, X @ model.mixtures]
    weights = np.where(Y, np.sqrt(3), 1)[train_mask]
    weights /= weights.mean()
    initial_log_odds = np.log(np.sqrt(3) / 3)
    log_odds = np.full(60, initial_log_odds)
    for column, cut, value in zip(model.column[::3], model.cut[::3], model.value[::3], strict=True):
        leaf = (X_augmented[:, column] > cut) @ 2 ** np.arange(6)[::-1]
        probabilities = expit(log_odds[train_mask])
        gradient = np.bincount(leaf[train_mask], weights * (Y[train_mask] - probabilities), 64)
        hessian = np.bincount(leaf[train_mask], weights * probabilities * (1 - probabilities), 64)
        step = 0.1 * gradient / (hessian + 3)
        assert np.allclose(3 * value, step)
        log_odds += step[leaf]
    assert out_of_fold_scores[~train_mask, -1] == pytest.approx(
        log_odds[~train_mask] - initial_log_odds
    )


@pytest.mark.parametrize(
    "corrupt_fields",
    [
        lambda model: {"column": model.column + 10**6},
        lambda model: {"column": model.column - 10**6},
        lambda model: {"cut": model.cut[:-1]},
        lambda model: {"value": model.value[:, :-1]},
    ],
)
def test_boosting_rejects_corrupt_tree_arrays(corrupt_fields):
    model, _ = fit_boosting(make_features(5))
    with pytest.raises(InputError, match="corrupt"):
        replace(model, **corrupt_fields(model)).predict_scores(make_features(5))


def test_asinh_scaler_is_monotonic_and_compresses_outliers():
    X = np.c_[np.r_[np.linspace(-1, 1, 99), 1000], np.arange(100) >= 95]
    X_asinh = Squash.from_features(X).transform(X)
    assert (np.diff(X_asinh, axis=0) >= 0).all()
    assert X_asinh[:, 0].std(ddof=1) == pytest.approx(1)
    assert np.ptp(X_asinh[:, 1]) == pytest.approx(1.5)
    assert X_asinh[:99, 0].std() > 0.5
