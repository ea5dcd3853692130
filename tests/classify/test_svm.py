import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.svm import SVC

from skewbench.classify.svm import Svm
from skewbench.classify.svm.solver import NotConvergedError, find_first_duplicates
from skewbench.utils.errors import InputError

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 4))
Y = X[:, 0] + RNG.normal(size=200) > 0.8


def fit_svm(X=X, y=Y, weights=None, **params):
    return Svm(**params).learn(X, y, np.random.default_rng(1), weights=weights)


def test_two_point_solution_matches_closed_form():
    X_pair, labels = np.array([[0.0], [2.0]]), np.array([False, True])
    linear_model = fit_svm(X_pair, labels, kernel="linear", scale=False)
    assert linear_model.dual.tolist() == pytest.approx([-0.5, 0.5])
    assert linear_model.decision_function(np.array([[0.0], [4.0]])).tolist() == pytest.approx(
        [-1, 3]
    )
    rbf_model = fit_svm(X_pair, labels, C=10, gamma=0.25, scale=False)
    assert rbf_model.dual[1] == pytest.approx(1 / (1 - np.exp(-1)))


def test_scaling_uses_sample_standard_deviation():
    X_small, labels = X[:12] * [1, 10, 100, 0.1], np.arange(12) % 2 == 0
    X_scaled = (X_small - X_small.mean(axis=0)) / X_small.std(axis=0, ddof=1)
    expected = SVC(gamma=0.3, tol=1e-7).fit(X_scaled, labels).decision_function(X_scaled)
    np.testing.assert_allclose(
        fit_svm(X_small, labels, gamma=0.3, tol=1e-6).decision_function(X_small),
        expected,
        atol=1e-5,
    )


def test_default_gamma_follows_the_quantiles_of_nonzero_distances():
    rows = np.random.default_rng(2).normal(size=(600, 3))
    rows[:300] = 0  # A quarter of all pairs are at distance zero.
    X_tiled = np.tile(rows, (30, 1))
    squared_distances = pdist(rows / X_tiled.std(axis=0, ddof=1), "sqeuclidean")
    expected = np.mean(1 / np.quantile(squared_distances[squared_distances > 0], [0.1, 0.9]))
    gamma = fit_svm(X_tiled, X_tiled[:, 0] > 0).gamma
    assert gamma == pytest.approx(expected, rel=0.1)
    assert fit_svm(X_tiled, X_tiled[:, 0] > 0, gamma_factor=0.25).gamma == gamma / 4


def test_scores_are_invariant_to_offsets_units_and_constant_columns():
    noise = np.where(Y, 0.3, 0.1 + 0.2)  # Rounding error that would leak the label if standardized.
    X_transformed = np.column_stack(
        [X * [1e-9, 1e9, 1, 1] + [0, 0, 1e9, 0], np.full(200, 5.0), noise]
    )
    np.testing.assert_allclose(
        fit_svm(X_transformed).decision_function(X_transformed),
        fit_svm().decision_function(X),
        atol=2e-3,
    )


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_default_gamma_makes_unscaled_fit_invariant_to_units(unit):
    scores = fit_svm(X * unit, scale=False).decision_function(X * unit)
    np.testing.assert_allclose(scores, fit_svm(scale=False).decision_function(X), atol=2e-3)


def test_identical_rows_predict_majority_class():
    X_constant = np.ones((10, 2))
    assert fit_svm(X_constant, np.arange(10) < 3).decision_function(
        X_constant
    ).tolist() == pytest.approx([-1] * 10)


def test_find_first_duplicates_matches_within_each_class():
    rows = np.random.default_rng(3).integers(3, size=(200, 3)).astype(float)
    first_indices = {}
    expected = [
        first_indices.setdefault((*row, label), i)
        for i, (row, label) in enumerate(zip(rows, Y, strict=True))
    ]
    assert find_first_duplicates(rows, Y).tolist() == expected


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_integer_weights_are_equivalent_to_repeated_rows(class_weight):
    counts = np.random.default_rng(4).integers(4, size=200)
    params = {"gamma": 0.2, "scale": False, "tol": 1e-10, "class_weight": class_weight}
    weighted = fit_svm(weights=counts, **params)
    repeated = fit_svm(X.repeat(counts, axis=0)[::-1], Y.repeat(counts)[::-1], **params)
    np.testing.assert_allclose(
        weighted.decision_function(X), repeated.decision_function(X), rtol=0, atol=1e-8
    )
    assert counts[weighted.support].all()


def test_rows_of_weight_zero_affect_neither_scaling_nor_gamma():
    padded = fit_svm(np.r_[X[:9] * 50, X], np.r_[Y[:9], Y], np.r_[np.zeros(9), np.ones(200)])
    assert padded.decision_function(X).tolist() == fit_svm().decision_function(X).tolist()
    assert padded.support.tolist() == (fit_svm().support + 9).tolist()


@pytest.mark.parametrize("mapping", [{False: 0.5, True: 4}, {0: 0.5, 1: 4}])
def test_class_weight_is_equivalent_after_json_round_trip(mapping):
    expected = fit_svm(weights=np.where(Y, 4, 0.5)).dual.tolist()
    assert fit_svm(class_weight=mapping).dual.tolist() == expected
    assert fit_svm(class_weight=json.loads(json.dumps(mapping))).dual.tolist() == expected


@pytest.mark.parametrize("params", [{}, {"C": 1000}, {"kernel": "linear"}])
def test_score_is_independent_of_other_rows(params):
    model = fit_svm(**params)
    single_row_scores = [model.decision_function(row[None])[0] for row in X]
    np.testing.assert_allclose(single_row_scores, model.decision_function(X), rtol=0, atol=1e-12)
    np.testing.assert_allclose(
        single_row_scores[::-1], model.decision_function(X[::-1]), rtol=0, atol=1e-12
    )
    assert model.decision_function(X[:0]).shape == (0,)


def test_distant_rows_score_intercept_and_nan_propagates():
    model = fit_svm()
    distant_score, nan_score = model.decision_function(
        np.array([[1e200, 0, 0, 0], [np.nan, 0, 0, 0]])
    )
    assert distant_score == pytest.approx(model.intercept, abs=1e-4)
    assert np.isnan(nan_score)


def test_fit_accepts_read_only_integer_and_column_major_input():
    X_integer = np.asfortranarray((X * 5).astype(int))
    X_float = np.ascontiguousarray(X_integer, float)
    X_float.flags.writeable = False
    assert (
        fit_svm(X_integer).decision_function(X_integer).tolist()
        == fit_svm(X_float).decision_function(X_float).tolist()
    )


@pytest.mark.parametrize(
    ("rows", "params", "message"),
    [
        (X, {"max_iter": 5}, "5 iterations.*max_iter"),
        (X * 1e25, {"kernel": "linear", "scale": False}, "too large.*scale"),
        (X[:100].repeat(2, axis=0), {"C": 1e15}, "rounding.*Lower 'C'"),
    ],
)
def test_non_convergence_raises_error_with_advice(rows, params, message):
    with pytest.raises(NotConvergedError, match=message):
        fit_svm(rows, np.arange(200) % 2 == 0, **params)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"C": 0}, "'C' must be"),
        ({"class_weight": {"yes": 2}}, "'class_weight' must be"),
        ({"y": np.ones(200, bool)}, "one class"),
        ({"y": Y[1:]}, "one label per row"),
        ({"weights": Y * 1.0}, "one class"),
        ({"weights": np.zeros(200)}, "one class"),
        ({"weights": -np.ones(200)}, "sample weights"),
        ({"weights": np.ones(3)}, "sample weights"),
        ({"X": np.where(X > 2, np.nan, X)}, "finite"),
    ],
)
def test_invalid_input_raises_descriptive_error(arguments, message):
    with pytest.raises(InputError, match=message):
        fit_svm(**arguments)


def test_decision_function_rejects_mismatched_shapes():
    model = fit_svm()
    with pytest.raises(InputError, match="4 columns"):
        model.decision_function(X[:, :1])
    with pytest.raises(InputError, match="corrupt"):
        replace(model, dual=model.dual[:3]).decision_function(X)


def test_new_process_reproduces_scores_without_heavy_imports(tmp_path):
    expected = fit_svm().decision_function(X)
    np.savez(tmp_path / "rows.npz", X=X, y=Y)
    script = """
import sys, numpy as np
from skewbench.classify.svm import Svm
rows = np.load("rows.npz")
print(Svm().learn(**rows, rng=np.random.default_rng(1)).decide(rows["X"]).tobytes().hex())
print(sorted({"numba", "scipy", "sklearn"} & set(sys.modules)))
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.split() == [expected.tobytes().hex(), "[]"]
