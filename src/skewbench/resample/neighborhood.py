"""Classify rows as safe, border or noise by the fraction of neighbors in other classes."""

import numpy as np

from skewbench.resample.neighbors import find_nearest_neighbors
from skewbench.resample.training_set import TrainingSet


def find_row_neighbors(data: TrainingSet, row_indices: np.ndarray, k: int) -> np.ndarray:
    if data.neighbor_search and data.has_only_source_rows:
        return data.neighbor_search(row_indices, k)
    return find_nearest_neighbors(data.X[row_indices], data.X, k, self_indices=row_indices)


def compute_other_class_fraction(data: TrainingSet, row_indices: np.ndarray, k: int) -> np.ndarray:
    """Return the fraction of each row's `k` neighbors in other classes (m / k in the papers)."""
    return (data.y[find_row_neighbors(data, row_indices, k)] != data.y[row_indices, None]).mean(
        axis=1
    )


def compute_smaller_class_fraction(
    data: TrainingSet, row_indices: np.ndarray, k: int
) -> np.ndarray:
    """Return the fraction of each row's `k` neighbors in smaller classes.

    Undersamplers use it so that no row is removed in favor of a larger class.
    """
    is_smaller_class = (
        data.get_class_size_ranks(find_row_neighbors(data, row_indices, k))
        < data.get_class_size_ranks(row_indices)[:, None]
    )
    return is_smaller_class.mean(axis=1)


def is_safe(neighbor_fraction: np.ndarray) -> np.ndarray:
    return neighbor_fraction < 0.5


def is_border(neighbor_fraction: np.ndarray) -> np.ndarray:
    return (neighbor_fraction >= 0.5) & (neighbor_fraction < 1)


def find_border_rows(data: TrainingSet, row_indices: np.ndarray, k: int) -> np.ndarray:
    return row_indices[is_border(compute_other_class_fraction(data, row_indices, k))]
