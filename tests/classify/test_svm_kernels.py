import numpy as np
import pytest
from scipy.spatial.distance import cdist

from skewbench.classify.svm import Svm, solver
from skewbench.classify.svm.solver import compute_distance_sums, find_first_duplicates
from skewbench.classify.svm.sparsity import EMPTY_SPARSITY_MASK, compute_sparsity_mask


def make_sparse_data(row_count, column_count):
    """Make three dense columns, and others that differ from their mode in 3% of rows."""
    rng = np.random.default_rng(row_count + column_count)
    X = rng.normal(size=(row_count, column_count))
    X[:, 3:] *= rng.random((row_count, column_count - 3)) < 0.03
    return X + np.arange(column_count), X.sum(axis=1) + rng.normal(size=row_count) / 2 > 0.5


@pytest.mark.parametrize("precise", [False, True])
@pytest.mark.parametrize(
    ("source_count", "target_count", "column_count"),
    [(1, 1, 1), (7, 9, 8), (13, 65, 17), (49, 16, 7), (192, 33, 16), (391, 130, 9)],
)
def test_distance_sums_match_scipy_around_block_sizes(
    source_count, target_count, column_count, precise
):
    rng = np.random.default_rng(source_count)
    points, target_points = rng.normal(size=(2, 400, column_count)) / column_count**0.5
    rows = rng.permutation(400)[:source_count]
    targets = rng.permutation(400)[:target_count]
    weights = rng.random(source_count)
    expected = weights @ (1 - 2 ** -cdist(points[rows], target_points[targets], "sqeuclidean"))
    sums = compute_distance_sums(
        points, rows, weights, target_points, targets, linear=False, precise=precise
    )
    np.testing.assert_allclose(sums, expected, rtol=1e-12 if precise else 1e-5)


@pytest.mark.parametrize(
    ("row_count", "column_count", "params"),
    [
        (1100, 16, {}),
        (1100, 64, {"cache_mb": 0.1}),
        (1100, 129, {}),  # One working set.
        (1100, 65, {"tol": 1e-7}),
        (1100, 20, {"kernel": "linear"}),
        (4000, 30, {"C": 30}),  # Triggers shrinking.
    ],
)
def test_sparsity_mask_gives_bit_identical_solution(row_count, column_count, params, monkeypatch):
    X, y = make_sparse_data(row_count, column_count)
    masks = []
    monkeypatch.setattr(
        solver,
        "compute_sparsity_mask",
        lambda X: masks.append(compute_sparsity_mask(X)) or masks[-1],
    )
    masked_model = Svm(**params).learn(X, y, np.random.default_rng(0))
    assert masks[0].word_count == -(-column_count // 64)
    monkeypatch.setattr(solver, "compute_sparsity_mask", lambda X: EMPTY_SPARSITY_MASK)
    unmasked_model = Svm(**params).learn(X, y, np.random.default_rng(0))
    assert masked_model.dual.tolist() == unmasked_model.dual.tolist()
    assert (masked_model.intercept, masked_model.iterations) == (
        unmasked_model.intercept,
        unmasked_model.iterations,
    )


def test_sparsity_mask_flags_only_values_that_differ_from_mode():
    X = np.tile(np.arange(16.0), (1024, 1))
    X[:, 0] = np.arange(1024)
    X[5, 2] = X[900, 2] = X[7, 15] = -1
    expected = np.ones(1024, int)
    expected[[5, 900, 7]] += [1 << 2, 1 << 2, 1 << 15]
    mask = compute_sparsity_mask(X)
    assert mask.bits[:, 0].tolist() == expected.tolist()
    assert sorted(mask.order_rows(np.arange(1024))[-3:]) == [5, 7, 900]
    assert not compute_sparsity_mask(np.random.default_rng(0).random((1024, 16))).word_count


def test_find_first_duplicates_distinguishes_many_classes():
    labels = np.array([0, 2, 700, 2, 0, 1, 700])
    assert find_first_duplicates(np.ones((7, 2)), labels).tolist() == [0, 1, 2, 1, 0, 5, 2]
