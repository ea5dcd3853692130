import numpy as np
import pytest
from scipy.spatial.distance import cdist

from skewbench.resample.neighbors import NeighborCache, find_nearest_neighbors


def find_neighbors_by_sorting(queries, reference, k, self_indices=None):
    distances = cdist(queries, reference, "sqeuclidean")
    if self_indices is not None:
        distances[np.arange(len(self_indices)), self_indices] = np.inf
    return np.argsort(distances, axis=1, kind="stable")[:, :k]


@pytest.mark.parametrize("seed", range(24))
def test_neighbors_match_full_distance_sort(seed):
    rng = np.random.default_rng(seed)
    row_count, column_count = rng.integers(12, 400), rng.choice([1, 2, 5, 40, 700])
    X = (
        rng.integers(4, size=(row_count, column_count)) * 1.0
        if seed % 2
        else rng.normal(size=(row_count, column_count))
    )
    X = X * 2.0 ** rng.integers(-3, 4, column_count) * 2.0 ** rng.choice([-40, 0, 40])
    self_indices, k = rng.permutation(row_count)[: row_count // 2], rng.integers(1, 11)
    assert np.array_equal(
        find_nearest_neighbors(X[self_indices], X, k, self_indices),
        find_neighbors_by_sorting(X[self_indices], X, k, self_indices),
    )


@pytest.mark.parametrize("level_count", [3, 30, 10**6])
def test_kd_tree_breaks_ties_by_lower_index(level_count):
    X = np.random.default_rng(level_count).integers(level_count, size=(5000, 2)) * 1.0
    self_indices = np.arange(1100)
    assert np.array_equal(
        find_nearest_neighbors(X[self_indices], X, 5, self_indices),
        find_neighbors_by_sorting(X[self_indices], X, 5, self_indices),
    )


@pytest.mark.parametrize(
    ("query_count", "row_count", "k"),
    [(49, 1025, 1), (97, 3100, 7), (7, 2048, 70), (2407, 130, 20)],
)
@pytest.mark.parametrize("drift", [0.0, 0.01])
def test_neighbors_match_full_sort_with_multiple_blocks(query_count, row_count, k, drift):
    """With `drift`, each reference block is closer to the queries than all previous blocks."""
    rng = np.random.default_rng(row_count)
    reference = (
        rng.integers(3, size=(row_count, 11)) + np.floor(drift * np.arange(row_count))[::-1, None]
    )
    queries = rng.integers(3, size=(query_count, 11)) * 1.0
    assert np.array_equal(
        find_nearest_neighbors(queries, reference, k),
        find_neighbors_by_sorting(queries, reference, k),
    )
    self_indices = rng.integers(row_count, size=query_count)
    expected = find_neighbors_by_sorting(reference[self_indices], reference, k, self_indices)
    assert np.array_equal(
        find_nearest_neighbors(reference[self_indices], reference, k, self_indices), expected
    )


def test_extreme_outlier_does_not_affect_neighbors():
    X = np.random.default_rng(0).normal(size=(100, 3))
    X[-1, 0], self_indices = 1e140, np.arange(99)
    assert np.array_equal(
        find_nearest_neighbors(X[self_indices], X, 5, self_indices),
        find_neighbors_by_sorting(X[self_indices], X, 5, self_indices),
    )


def test_close_rows_with_large_offset_are_resolved():
    rng = np.random.default_rng(0)
    X = 1e9 + rng.normal(size=(200, 3)) + 1e6 * rng.integers(2, size=(200, 1))
    self_indices = np.arange(200)
    assert np.array_equal(
        find_nearest_neighbors(X, X, 5, self_indices),
        find_neighbors_by_sorting(X, X, 5, self_indices),
    )


def test_neighbors_include_duplicates_but_exclude_self():
    X = np.zeros((4, 2))
    assert find_nearest_neighbors(X, X, 9, np.arange(4)).tolist() == [
        [1, 2, 3],
        [0, 2, 3],
        [0, 1, 3],
        [0, 1, 2],
    ]


def test_distances_equal_up_to_rounding_are_ties():
    assert 0.3 - 0.2 < 0.2 - 0.1
    assert find_nearest_neighbors(np.array([[0.2]]), np.array([[0.1], [0.3]]), 1).tolist() == [[0]]


@pytest.mark.parametrize("train_fraction", [0.9, 0.5, 0.02])
def test_neighbor_cache_matches_search_of_training_rows(train_fraction):
    rng = np.random.default_rng(1)
    X = rng.integers(5, size=(300, 3)) * 1.0
    cache = NeighborCache(X)
    for _ in range(5):
        train = np.sort(rng.permutation(300)[: int(300 * train_fraction)])
        rows, k = np.arange(0, len(train), 2), min(7, len(train) - 1)
        expected = find_neighbors_by_sorting(X[train][rows], X[train], k, rows)
        assert np.array_equal(cache.find_training_neighbors(train, rows, 7), expected)
