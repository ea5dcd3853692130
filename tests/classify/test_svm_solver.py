"""The SVM solver, compared with LIBSVM and checked against the KKT conditions in float64."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from skewbench.classify.svm import Svm, solver


def make_problem(seed, row_count, column_count, kind="plain"):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, column_count))
    if kind == "duplicates":  # Labels are drawn afterwards, so duplicates can conflict.
        X = X[rng.integers(row_count // 4, size=row_count)]
    y = X[:, 0] + rng.normal(size=row_count) > 0.7
    if kind == "clusters":  # Too far apart for float32 to resolve the rows within one.
        X += 1e7 * rng.integers(3, size=(row_count, 1))
    return X + (1e9 if kind == "offset" else 0), y


def fit_svm(X, y, **params):
    return Svm(scale=False, **params).learn(X, y, np.random.default_rng(0))


def compute_kernel(A, B, gamma):
    return np.exp(-gamma * cdist(A, B, "sqeuclidean")) if gamma else A @ B.T


def compute_dual_objective(vectors, dual, gamma):
    return np.abs(dual).sum() - dual @ compute_kernel(vectors, vectors, gamma) @ dual / 2


def assert_optimal(model, X, y, C, tol=1e-3):
    """Assert the KKT conditions. Requires distinct rows and the RBF kernel."""
    scores = compute_kernel(X, X[model.support], model.gamma) @ model.dual + model.intercept
    alpha = np.zeros(len(y))
    alpha[model.support] = model.dual * np.where(y, 1, -1)[model.support]
    margin = np.where(y, scores, -scores)
    assert alpha.min() >= 0 and alpha.max() <= C
    assert abs(model.dual.sum()) < 1e-9 * C
    assert (margin[alpha < C] > 1 - tol).all()
    assert (margin[alpha > 0] < 1 + tol).all()
    np.testing.assert_allclose(model.decision_function(X), scores, rtol=0, atol=tol / 4)


@pytest.mark.parametrize("kind", ["plain", "duplicates", "offset"])
@pytest.mark.parametrize("gamma", [1e-4, 0.01, 0.3, 50])
@pytest.mark.parametrize("C", [0.01, 1, 30, 1000])
def test_rbf_kernel_agrees_with_libsvm(C, gamma, kind):
    seed = [int(C * 100), int(gamma * 1e4), len(kind)]
    rng = np.random.default_rng(seed)
    X, y = make_problem(seed, rng.choice([40, 300, 700]), rng.choice([2, 5, 45]), kind)
    class_weight = [None, "balanced", {0: 0.5, 1: 3}][rng.integers(3)]
    model = fit_svm(X, y, C=C, gamma=gamma, class_weight=class_weight)
    X_shifted = X - X[0]  # LIBSVM loses precision with the offset.
    svc = SVC(C=C, gamma=gamma, class_weight=class_weight, tol=1e-5).fit(X_shifted, y.astype(int))
    assert compute_dual_objective(X_shifted[model.support], model.dual, gamma) == pytest.approx(
        compute_dual_objective(svc.support_vectors_, svc.dual_coef_[0], gamma), rel=1e-3
    )
    if C == 1:
        np.testing.assert_allclose(
            model.decision_function(X), svc.decision_function(X_shifted), rtol=0, atol=0.01
        )


@pytest.mark.parametrize("kind", ["plain", "duplicates", "offset"])
@pytest.mark.parametrize(
    ("C", "row_count", "column_count"), [(0.01, 900, 20), (1, 700, 4), (1, 50, 900), (1e3, 80, 3)]
)
def test_linear_kernel_agrees_with_libsvm(C, row_count, column_count, kind):
    X, y = make_problem(1, row_count, column_count, kind)
    model = fit_svm(X, y, C=C, kernel="linear", tol=1e-4)
    X_shifted = X - X[0]
    svc = SVC(C=C, kernel="linear", tol=1e-5).fit(X_shifted, y)
    assert compute_dual_objective(X_shifted[model.support], model.dual, 0) == pytest.approx(
        compute_dual_objective(svc.support_vectors_, svc.dual_coef_[0], 0), rel=1e-3
    )
    if C <= 1:
        np.testing.assert_allclose(
            model.decision_function(X), svc.decision_function(X_shifted), rtol=0, atol=0.01
        )


@pytest.mark.parametrize("cache_mb", [400, 0.2, 1e-6])
@pytest.mark.parametrize(
    ("row_count", "column_count", "C"), [(5000, 3, 1), (2500, 50, 1), (1500, 4, 300), (800, 90, 5)]
)
def test_large_problems_reach_the_optimum_with_any_cache(row_count, column_count, C, cache_mb):
    X, y = make_problem(2, row_count, column_count)
    assert_optimal(fit_svm(X, y, C=C, gamma=1 / column_count, cache_mb=cache_mb), X, y, C)


@pytest.mark.parametrize("row_count", [2, 3, 63, 64, 65, 129, 512, 513])
def test_solution_is_optimal_around_vector_and_working_set_sizes(row_count):
    X, y = make_problem(row_count, row_count, 41)
    y[:2] = True, False
    assert_optimal(fit_svm(X, y, gamma=0.02), X, y, 1)


@pytest.mark.parametrize(
    ("kind", "C", "tol"), [("clusters", 1, 1e-3), ("plain", 1e4, 1e-3), ("plain", 1, 1e-10)]
)
def test_solver_switches_to_float64_when_float32_is_inaccurate(kind, C, tol):
    X, y = make_problem(3, 600, 3, kind)
    model = fit_svm(X, y, C=C, gamma=0.1, tol=tol)
    assert model.precise
    assert_optimal(model, X, y, C, tol)


def test_fit_is_independent_of_scratch_contents_and_other_threads():
    problems = [
        make_problem(4, row_count, column_count)
        for row_count, column_count in [(3000, 4), (70, 300), (1300, 50), (333, 2)]
    ]

    def compute_scores(data):
        return fit_svm(*data, C=20).decision_function(data[0]).tobytes()

    def compute_scores_with_dirty_scratch(data):
        solver._get_scratch_buffer(8_000_000).view(np.int64)[:] = -1  # NaN in either precision.
        return compute_scores(data)

    expected = [compute_scores(data) for data in problems]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(compute_scores_with_dirty_scratch, problems * 3)) == expected * 3


@pytest.mark.parametrize(
    ("row_count", "column_count", "C"), [(2, 1, 1), (500, 60, 1e3), (1500, 3, 1e3), (900, 9, 1)]
)
def test_kernels_write_only_within_requested_scratch_size(monkeypatch, row_count, column_count, C):
    buffers = []

    def allocate_guarded_buffer(size):
        buffers.append(np.full(size + 20_000, 7.0))
        return buffers[-1][10_000:-10_000]

    monkeypatch.setattr(solver, "_get_scratch_buffer", allocate_guarded_buffer)
    X, y = make_problem(5, row_count, column_count)
    y[:2] = True, False
    fit_svm(X, y, C=C, cache_mb=0.3).decision_function(X[:1])
    assert all((buffer[:10_000] == 7).all() and (buffer[-10_000:] == 7).all() for buffer in buffers)
