"""One-vs-one SVM voting, compared with LIBSVM."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from multiclass_data import make_multiclass_blobs
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from skewbench import KernelSVM
from skewbench.classify.svm import Svm
from skewbench.utils.errors import InputError

X, y = make_multiclass_blobs((30, 60, 12, 25, 18), shift=1)
X_NEW = np.random.default_rng(1).normal(size=(2000, 4))


def fit_svm(rows=X, labels=y, weights=None, **params):
    return Svm(**params).learn(rows, labels, np.random.default_rng(0), weights=weights)


def compute_pairwise_margins(svc, rows):
    """Return margins of shape (n_samples, n_classes, n_classes), with NaN on the diagonal."""
    margins = np.full((len(rows), len(svc.classes_), len(svc.classes_)), np.nan)
    pairs = combinations(range(len(svc.classes_)), 2)
    for (first_class, second_class), margin in zip(
        pairs, svc.decision_function(rows).T, strict=True
    ):
        margins[:, first_class, second_class], margins[:, second_class, first_class] = (
            margin,
            -margin,
        )
    return margins


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("class_weight", [None, "balanced", {2: 6, 4: 0.5}])
def test_votes_and_margins_match_libsvm_including_ties(kernel, class_weight):
    params = {"kernel": kernel, "gamma": 0.3, "class_weight": class_weight, "tol": 1e-5}
    scores = fit_svm(scale=False, **params).decision_function(X_NEW)
    svc = SVC(decision_function_shape="ovo", **params).fit(X, y)
    svc_margins = compute_pairwise_margins(svc, X_NEW)
    votes = (svc_margins > 0).sum(axis=2)
    is_unambiguous = np.nanmin(np.abs(svc_margins), axis=(1, 2)) > 1e-3
    assert np.array_equal(scores.argmax(axis=1)[is_unambiguous], svc.predict(X_NEW)[is_unambiguous])
    assert ((votes == votes.max(axis=1, keepdims=True)).sum(axis=1)[is_unambiguous] > 1).any()
    wins_all_pairs = votes.max(axis=1) == 4
    assert np.allclose(
        scores[wins_all_pairs], np.nanmin(svc_margins, axis=2)[wins_all_pairs], atol=1e-3
    )


@pytest.mark.parametrize("load_dataset", [load_iris, load_wine, load_digits])
def test_predictions_match_svc_on_real_datasets(load_dataset):
    rows, labels = load_dataset(return_X_y=True)
    rows, labels = scale(rows[:500]), np.array(list("jihgfedcba"))[labels[:500]]
    weights = np.random.default_rng(0).uniform(0.2, 3, len(rows[::2]))
    estimator = KernelSVM(scale=False).fit(rows[::2], labels[::2], weights)
    svc = SVC(gamma=estimator.models_[0].gamma).fit(rows[::2], labels[::2], weights)
    assert np.array_equal(estimator.predict(rows[1::2]), svc.predict(rows[1::2]))


def test_all_pairs_share_the_scaling_and_gamma_of_all_rows():
    X_rescaled, X_new = X * [1, 10, 100, 1000], X_NEW * [1, 10, 100, 1000]
    model, mean, std = fit_svm(X_rescaled), X_rescaled.mean(axis=0), X_rescaled.std(0, ddof=1)
    assert model.gamma == fit_svm(X_rescaled, y == 0).gamma
    prescaled_model = fit_svm((X_rescaled - mean) / std, gamma=model.gamma, scale=False)
    assert np.allclose(
        model.decision_function(X_new),
        prescaled_model.decision_function((X_new - mean) / std),
        atol=0.01,
    )


def test_duplicate_rows_merge_only_within_class():
    X_rounded, params = X[:, :2].round() + 0.0, {"gamma": 0.3, "tol": 1e-8}
    model = fit_svm(X_rounded, scale=False, **params)
    distinct = np.unique(np.column_stack([X_rounded, y])[model.support], axis=0)
    assert len(distinct) == len(model.support) < len(y)
    svc_margins = compute_pairwise_margins(
        SVC(decision_function_shape="ovo", **params).fit(X_rounded, y), X_rounded
    )
    assert np.allclose(
        model.decision_function(X_rounded).min(axis=1),
        np.nanmin(svc_margins, axis=(1, 2)),
        atol=1e-3,
    )


def test_scores_are_independent_of_other_rows():
    model = fit_svm()
    assert np.array_equal(
        model.decision_function(X_NEW)[:9],
        [model.decision_function(row[None])[0] for row in X_NEW[:9]],
    )


def test_fit_rejects_zero_weight_class_and_unknown_class_weight_key():
    with pytest.raises(InputError, match=r"positive weight in every class, but classes \[4\]"):
        fit_svm(weights=(y != 4) * 1.0)
    with pytest.raises(InputError, match="names class 5, but the classes are numbered from 0 to 4"):
        fit_svm(class_weight={"5": 2})


def test_decision_function_rejects_out_of_range_vector_indices():
    model = fit_svm()
    with pytest.raises(InputError, match="corrupt"):
        replace(model, members=model.members + 1).decision_function(X_NEW)
