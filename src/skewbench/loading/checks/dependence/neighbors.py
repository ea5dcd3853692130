"""Nearest neighbors for the dependence checks, by Euclidean distance or by shared values."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

MAX_SEARCHED_ROWS = 100_000
"""The neighbor search takes quadratic time: one to two minutes for this many rows."""

_BLOCK_CELLS = 2**21
_TIE_BREAK_SCALE = 1e-9
"""Exceeds a distance's rounding error, so that ties depend on neither row order nor BLAS."""
_DENSE_FREQUENCY = 1 / 16
"""Values at least this frequent are multiplied as a dense matrix, which is faster."""
_MAX_ONE_HOT_LEVELS = 30
_MIN_SAMPLED_COLUMNS, _MAX_SAMPLED_CELLS = 100, 400_000


class NearestRows(NamedTuple):
    """Both arrays have shape (query_count, neighbor_count), nearest first."""

    indices: np.ndarray
    distances: np.ndarray


class DistanceSpace(ABC):
    """A set of rows with a dissimilarity between them."""

    row_count: int

    @abstractmethod
    def compute_distances(self, queries: np.ndarray) -> np.ndarray:
        """Return the distances from the rows `queries`, of shape (len(queries), row_count)."""

    @abstractmethod
    def get_separation_margin(self, radius: float) -> float:
        """Return the log-scale margin beyond `radius` at which a cluster is well separated."""

    def to_log_scale(self, distances: np.ndarray) -> np.ndarray:
        """Map distances to a scale on which equal differences are equally improbable."""
        return distances

    def find_neighbors(
        self,
        queries: np.ndarray,
        neighbor_count: int,
        groups: np.ndarray,
        is_allowed: np.ndarray | None = None,
    ) -> NearestRows:
        """Find the `neighbor_count` nearest rows of each query.

        Rows in the query's group, and rows outside the mask `is_allowed`, get distance inf.
        """
        neighbor_count = min(neighbor_count, self.row_count)
        tie_breaks = _TIE_BREAK_SCALE * np.random.default_rng(0).random(groups.max() + 1)[groups]
        penalties = tie_breaks if is_allowed is None else np.where(is_allowed, tie_breaks, np.inf)
        has_groups = groups.max() + 1 < len(groups)
        block_count = 1 + len(queries) * self.row_count // _BLOCK_CELLS
        blocks = []
        for block in np.array_split(queries, min(block_count, len(queries))):
            distances = self.compute_distances(block)
            distances += penalties
            same_group = (
                groups[block, None] == groups if has_groups else (np.arange(len(block)), block)
            )
            distances[same_group] = np.inf
            blocks.append(_select_nearest(distances, neighbor_count))
        return NearestRows(*map(np.concatenate, zip(*blocks, strict=True)))


def _select_nearest(distances: np.ndarray, neighbor_count: int) -> NearestRows:
    indices = np.argpartition(distances, neighbor_count - 1, axis=1)[:, :neighbor_count]
    order = np.argsort(np.take_along_axis(distances, indices, axis=1), axis=1)
    indices = np.take_along_axis(indices, order, axis=1)
    return NearestRows(indices, np.take_along_axis(distances, indices, axis=1))


class EuclideanSpace(DistanceSpace):
    """Squared distances between the rows of `points`, which must be centered and complete."""

    def __init__(self, points: np.ndarray) -> None:
        self.points, self.row_count = points, len(points)
        self.squared_norms = np.einsum("ij,ij->i", points, points)

    def compute_distances(self, queries: np.ndarray) -> np.ndarray:
        distances = (-2 * self.points[queries]) @ self.points.T
        distances += self.squared_norms
        distances += self.squared_norms[queries, None]
        return distances

    def get_separation_margin(self, radius: float) -> float:
        return float(np.log(1.5))

    def to_log_scale(self, distances: np.ndarray) -> np.ndarray:
        # The offset, 0.01 SD in every column, keeps equal rows at a finite distance.
        return np.log(distances + 1e-4 * self.points.shape[1]) / 2


class SharedValueSpace(DistanceSpace):
    """The distance is the sum of log(frequency) over the cells in which two rows are equal."""

    def __init__(self, values: np.ndarray) -> None:
        self.row_count = len(values)
        dense_blocks, sparse_rows, sparse_levels, frequencies, offset = [], [], [], [], 0
        for column in np.ascontiguousarray(values.T):
            codes = pd.factorize(column, use_na_sentinel=False)[0].astype(np.int32)
            counts = np.bincount(codes)
            is_dense = counts / self.row_count >= _DENSE_FREQUENCY
            dense_blocks.append(codes == np.flatnonzero(is_dense).astype(np.int32)[:, None])
            sparse_rows.append(shared_rows := np.flatnonzero((~is_dense & (counts > 1))[codes]))
            sparse_levels.append(offset + codes[shared_rows])
            frequencies.append(counts / self.row_count)
            offset += len(counts)
        # Multiples of 1/64 add up exactly in single precision, in any order.
        all_frequencies = np.concatenate(frequencies)
        self.weights = (np.round(64 * np.log(all_frequencies)) / 64).astype(np.float32)
        self.dense_weights = self.weights[all_frequencies >= _DENSE_FREQUENCY]
        self.dense = np.vstack(dense_blocks, dtype=np.float32)
        cells = np.concatenate(sparse_levels), np.concatenate(sparse_rows)
        ones = np.ones(len(cells[0]), np.float32)
        self.sparse = csr_array((ones, cells), shape=(offset, self.row_count))
        self.sparse_by_row = self.sparse.T.tocsr()

    def compute_distances(self, queries: np.ndarray) -> np.ndarray:
        distances = (self.dense[:, queries].T * self.dense_weights) @ self.dense
        weighted = self.sparse_by_row[queries]
        weighted.data = self.weights[weighted.indices]
        distances += (weighted @ self.sparse).toarray()
        return distances.astype(np.float64)

    def get_separation_margin(self, radius: float) -> float:
        return -radius / 4


def center_columns(values: np.ndarray) -> np.ndarray:
    """Subtract each column's mean, and set missing values to 0."""
    is_missing = np.isnan(values)
    if not is_missing.any():
        return values - values.mean(axis=0)
    means = np.nansum(values, axis=0) / np.maximum((~is_missing).sum(axis=0), 1)
    return np.where(is_missing, 0, values - means)


def standardize_columns(values: np.ndarray) -> np.ndarray:
    centered = center_columns(values)
    deviations = np.sqrt(np.einsum("ij,ij->j", centered, centered) / len(values))
    centered /= np.where(deviations > 0, deviations, 1)
    return centered


def embed_rows(values: np.ndarray, is_categorical: np.ndarray) -> np.ndarray:
    """Standardize the numeric columns and one-hot encode the categorical ones."""
    if not is_categorical.any():
        return standardize_columns(values)
    parts = [standardize_columns(values[:, ~is_categorical])]
    for column in values[:, is_categorical].T:
        levels, counts = np.unique(column, return_counts=True)
        frequent = levels[np.argsort(-counts, kind="stable")[:_MAX_ONE_HOT_LEVELS]]
        parts.append(center_columns((column[:, None] == frequent).astype(float)))
    return np.hstack(parts)


def sample_indices(indices: np.ndarray, max_count: int) -> np.ndarray:
    """Return a deterministic random subset of at most `max_count` indices, in ascending order."""
    if len(indices) <= max_count:
        return indices
    return np.sort(np.random.default_rng(0).choice(indices, max_count, replace=False))


def sample_columns(values: np.ndarray, is_categorical: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Subsample the columns of a wide table. Dependence is detectable in any large subset."""
    max_column_count = max(_MIN_SAMPLED_COLUMNS, _MAX_SAMPLED_CELLS // len(values))
    if values.shape[1] <= max_column_count:
        return values, is_categorical
    column_indices = sample_indices(np.arange(values.shape[1]), max_column_count)
    return values.take(column_indices, axis=1), is_categorical[column_indices]
