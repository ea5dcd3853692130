"""Cluster each row with its neighbors, up to the largest margin between their distances."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skewbench.loading.checks.dependence.neighbors import DistanceSpace, NearestRows

_MAX_CLUSTER_SIZE = 32
_NEIGHBOR_COUNT = 2 * _MAX_CLUSTER_SIZE - 1


@dataclass(frozen=True)
class RowClusters:
    """One cluster per query row."""

    member_indices: np.ndarray
    """Shape (query_count, 1 + neighbor_count): the query, then its neighbors."""
    log_distances: np.ndarray
    sizes: np.ndarray
    margins: np.ndarray

    @classmethod
    def from_queries(
        cls, space: DistanceSpace, queries: np.ndarray, groups: np.ndarray
    ) -> "RowClusters":
        neighbors = _drop_repeated_groups(
            space.find_neighbors(queries, _NEIGHBOR_COUNT, groups), groups
        )
        log_distances = space.to_log_scale(neighbors.distances)
        sizes = np.arange(2, (log_distances.shape[1] + 1) // 2 + 1)
        has_controls = np.isfinite(log_distances[:, 2 * sizes - 2])
        finite_distances = np.nan_to_num(log_distances, posinf=0)
        margins = np.where(has_controls, np.diff(finite_distances)[:, sizes - 2], 0)
        members = np.column_stack([queries, neighbors.indices])
        return cls(members, log_distances, sizes[margins.argmax(axis=1)], margins.max(axis=1))

    @property
    def radii(self) -> np.ndarray:
        return self.log_distances[np.arange(len(self.sizes)), self.sizes - 2]


def _drop_repeated_groups(neighbors: NearestRows, groups: np.ndarray) -> NearestRows:
    """Keep only the nearest row of each group, since its other rows are not independent."""
    neighbor_groups = groups[neighbors.indices]
    group_order = np.argsort(neighbor_groups, axis=1, kind="stable")
    sorted_groups = np.take_along_axis(neighbor_groups, group_order, axis=1)
    is_repeat = np.empty(group_order.shape, bool)
    np.put_along_axis(is_repeat, group_order, np.diff(sorted_groups, prepend=-1) == 0, axis=1)
    order = np.argsort(is_repeat, axis=1, kind="stable")
    distances = np.where(is_repeat, np.inf, neighbors.distances)
    return NearestRows(
        *(np.take_along_axis(array, order, axis=1) for array in (neighbors.indices, distances))
    )


def select_disjoint_sets(
    members: Sequence[np.ndarray] | np.ndarray, keys: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """Return indices into `members` by ascending finite key, skipping sets that share a group."""
    is_used, selected = np.zeros(groups.max() + 1, bool), []
    for index in np.argsort(keys, kind="stable")[: np.isfinite(keys).sum()].tolist():
        if not is_used[member_groups := groups[members[index]]].any():
            is_used[member_groups] = True
            selected.append(index)
    return np.array(selected, int)


def merge_clusters(
    clusters: RowClusters, groups: np.ndarray, min_margin: float, radius: float, max_size: int
) -> np.ndarray:
    """Merge the `groups` that `clusters` link, and return the new group index of each row.

    A neighbor is linked if it is within `radius`, or in a cluster whose margin is at least
    `min_margin`. At most `max_size` groups are merged into one.
    """
    from scipy.cluster.hierarchy import DisjointSet

    ranks = np.arange(1, clusters.member_indices.shape[1])
    in_cluster = ranks < clusters.sizes[:, None]
    is_strong = in_cluster & (clusters.margins >= min_margin)[:, None]
    rows, columns = np.nonzero(is_strong | (clusters.log_distances <= radius))
    order = np.lexsort((clusters.log_distances[rows, columns], ~is_strong[rows, columns]))
    pairs = groups[np.column_stack([rows, clusters.member_indices[rows, columns + 1]])[order]]
    disjoint_sets = DisjointSet(range(groups.max() + 1))
    for first, second in pairs.tolist():
        if disjoint_sets.subset_size(first) + disjoint_sets.subset_size(second) <= max_size:
            disjoint_sets.merge(first, second)
    return np.unique([disjoint_sets[group] for group in groups.tolist()], return_inverse=True)[1]
