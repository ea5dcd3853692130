"""Exact Euclidean nearest neighbor search. Ties go to the lower index on every CPU."""

from types import SimpleNamespace

import numpy as np

_QUERIES_PER_CALL = 2400  # Compiled code cannot be interrupted by Ctrl-C.
_MAX_CANDIDATE_COUNT = 512


def find_nearest_neighbors(
    queries: np.ndarray, reference: np.ndarray, k: int, self_indices: np.ndarray | None = None
) -> np.ndarray:
    """Find the `k` nearest reference rows of each query.

    Parameters
    ----------
    queries : float64 ndarray of shape (n_queries, n_features)
    reference : float64 ndarray of shape (n_reference, n_features)
    k : int
        Number of neighbors, capped at the number of eligible reference rows.
    self_indices : ndarray of shape (n_queries,), default=None
        Each query's own index in `reference`, which is excluded from its neighbors.

    Returns
    -------
    ndarray of shape (n_queries, k)
        Indices into `reference`, nearest first.
    """
    k = max(min(k, len(reference) - (self_indices is not None)), 0)
    if k == 0 or len(queries) == 0:
        return np.empty((len(queries), k), np.int64)
    queries, reference = np.ascontiguousarray(queries), np.ascontiguousarray(reference)
    self_indices = (
        np.full(len(queries), -1)
        if self_indices is None
        else np.ascontiguousarray(self_indices, np.int64)
    )
    use_tree = len(queries) > 1000 and len(reference) > 1200 << min(reference.shape[1], 30)
    return (_search_kd_tree if use_tree else _search_brute_force)(
        queries, reference, k, self_indices
    )


def _load_kernels() -> SimpleNamespace:
    # Imported lazily, so that a sampler in its own conda environment needs no llvmlite.
    from skewbench.native.loader import load_kernels

    return load_kernels("skewbench.resample.neighbors_kernels")


def _search_brute_force(
    queries: np.ndarray, reference: np.ndarray, k: int, self_indices: np.ndarray
) -> np.ndarray:
    """Prune candidates with float32 dot products and their error bound, then rank exactly."""
    (reference_count, column_count), queries_in_reference = reference.shape, self_indices[0] >= 0
    center = reference[:: max(reference_count // 8, 1)].mean(axis=0)
    matrices = [reference] if queries_in_reference else [reference, queries]
    scale = max(max(matrix.max(), -matrix.min()) for matrix in matrices) or 1.0
    scaled_reference, reference_norms = _rescale_to_float32(reference, center, scale)
    scaled_queries, query_norms = (
        (scaled_reference[self_indices], reference_norms[self_indices])
        if queries_in_reference
        else _rescale_to_float32(queries, center, scale)
    )
    relative_error = (column_count + 8) * 2.0**-22
    scaled_queries[:, -1], scaled_reference[:, -1] = 1, reference_norms * ((relative_error - 1) / 2)

    batch_size = min(_QUERIES_PER_CALL, len(queries))
    order = np.arange(max(reference_count, batch_size))
    padded_count = reference_count + -reference_count % 64
    panels = _allocate_aligned(padded_count * (column_count + 1))
    _load_kernels().pack_reference_panels(
        scaled_reference, order, reference_count, padded_count, column_count + 1, panels
    )
    scratch = _allocate_aligned(_load_kernels().compute_scratch_size(batch_size, column_count + 1))
    distances, neighbor_indices = _allocate_results(len(queries), k)
    for start in range(0, len(queries), batch_size):
        batch = slice(start, start + batch_size)
        _load_kernels().search_neighbors(
            queries[batch], reference, self_indices[batch], scaled_queries[batch],
            query_norms[batch], distances[batch], neighbor_indices[batch], panels, order, scratch,
            len(self_indices[batch]), reference_count, column_count, k, relative_error, scale,
        )  # fmt: skip
    return neighbor_indices


def _allocate_aligned(size: int) -> np.ndarray:
    buffer = np.empty(size + 16, np.float32)
    return buffer[-buffer.ctypes.data % 64 // 4 :]


def _rescale_to_float32(
    X: np.ndarray, center: np.ndarray, scale: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return (X - center) / scale in float32 with an extra column, and its squared row norms."""
    X_scaled, squared_norms = np.empty((len(X), X.shape[1] + 1), np.float32), np.empty(len(X))
    _load_kernels().rescale_to_float32(X, center, X_scaled, squared_norms, *X.shape, scale)
    return X_scaled, squared_norms


def _search_kd_tree(
    queries: np.ndarray, reference: np.ndarray, k: int, self_indices: np.ndarray
) -> np.ndarray:
    """Search a k-d tree, widening each query past its last tie: the tree's tie order differs."""
    from scipy.spatial import KDTree

    tree = KDTree(reference, leafsize=32, balanced_tree=False, compact_nodes=False)
    result = np.empty((len(queries), k), np.int64)
    # Sorting the queries in tree order improves cache locality.
    pending, candidate_count = np.argsort(np.argsort(tree.indices)[self_indices]), k + 2
    while len(pending) and candidate_count <= _MAX_CANDIDATE_COUNT:
        tree_distances, candidates = tree.query(queries[pending], candidate_count)
        distances, neighbor_indices = _allocate_results(len(pending), k)
        _load_kernels().rank_candidates(
            queries[pending], reference, self_indices[pending], candidates, distances,
            neighbor_indices, len(pending), candidate_count, reference.shape[1], k,
        )  # fmt: skip
        result[pending] = neighbor_indices
        pending = pending[tree_distances[:, -1] ** 2 <= distances[:, -1] * (1 + 1e-9)]
        candidate_count *= 4
    if len(pending):
        result[pending] = _search_brute_force(queries[pending], reference, k, self_indices[pending])
    return result


def _allocate_results(query_count: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    return np.full((query_count, k), np.inf), np.zeros((query_count, k), np.int64)


class NeighborCache:
    """Nearest neighbors in the full dataset, searched once and filtered per fold.

    Removing the test rows from a sorted neighbor list gives exactly the list that a search of the
    training rows would, so there is no leakage from the test rows.
    """

    def __init__(self, X: np.ndarray) -> None:
        self._X = X
        self._neighbors_by_k: dict[int, np.ndarray] = {}

    def find_training_neighbors(
        self, train_indices: np.ndarray, row_indices: np.ndarray, k: int
    ) -> np.ndarray:
        """Return the `k` nearest neighbors of X[train_indices][row_indices] in X[train_indices].

        `train_indices` must be ascending. A row is not its own neighbor.
        """
        X, query_indices = self._X, train_indices[row_indices]
        k = min(k, len(train_indices) - 1)
        if k not in self._neighbors_by_k:
            self._neighbors_by_k[k] = np.full((len(X), min(2 * k + 4, len(X) - 1)), -1)
        cached_neighbors = self._neighbors_by_k[k]
        if len(uncached_indices := query_indices[cached_neighbors[query_indices, 0] < 0]):
            cached_neighbors[uncached_indices] = find_nearest_neighbors(
                X[uncached_indices], X, cached_neighbors.shape[1], uncached_indices
            )
        train_positions = np.full(len(X), -1)
        train_positions[train_indices] = np.arange(len(train_indices))
        candidates = train_positions[cached_neighbors[query_indices]]
        neighbor_indices = np.take_along_axis(
            candidates, np.argsort(candidates < 0, kind="stable")[:, :k], axis=1
        )
        if len(incomplete := np.flatnonzero(neighbor_indices[:, -1] < 0)):
            neighbor_indices[incomplete] = find_nearest_neighbors(
                X[query_indices[incomplete]], X[train_indices], k, row_indices[incomplete]
            )
        return neighbor_indices
