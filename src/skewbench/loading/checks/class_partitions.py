"""Fast screens for the binary partitions of the classes that a column may separate.

A partition is a boolean mask of shape (class_count,). For two classes it always selects the
positive class.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components

_TRIM_FRACTION = 0.15
_MAX_SCREENED_ROWS = 2000
_MAX_SEPARABLE_OVERLAP = 0.25
"""Classes whose level distributions overlap by more than this are not separated."""


def sample_screening_rows(values: np.ndarray) -> np.ndarray:
    if len(values) <= _MAX_SCREENED_ROWS:
        return values
    return values[np.random.default_rng(0).choice(len(values), _MAX_SCREENED_ROWS, replace=False)]


def normalize_partition(partition: np.ndarray) -> np.ndarray:
    """Return the mask or its complement: the one with fewer classes, or else without class 0."""
    is_larger = (2 * partition.sum(), partition[0]) > (len(partition), False)
    return ~partition if is_larger else partition


def find_threshold_partitions(
    values: np.ndarray, y: np.ndarray, class_count: int
) -> dict[int, list[np.ndarray]]:
    """Map column indices to the partitions whose trimmed class ranges do not overlap."""
    lower_bounds, upper_bounds = np.empty((2, class_count, values.shape[1]))
    for label in range(class_count):
        sorted_values = np.sort(values[sample_screening_rows(np.flatnonzero(y == label))], axis=0)
        present_counts = (~np.isnan(sorted_values)).sum(axis=0)
        column_indices = np.arange(values.shape[1])
        tail_counts = (present_counts * _TRIM_FRACTION).astype(int)
        lower_bounds[label] = sorted_values[tail_counts, column_indices]
        upper_bounds[label] = sorted_values[present_counts - 1 - tail_counts, column_indices]
    order = np.argsort(lower_bounds, axis=0)
    running_upper_bounds = np.maximum.accumulate(np.take_along_axis(upper_bounds, order, axis=0))
    sorted_lower_bounds = np.take_along_axis(lower_bounds, order, axis=0)
    partitions: dict[int, list[np.ndarray]] = {}
    is_separated = running_upper_bounds[:-1] < sorted_lower_bounds[1:]
    for column_index, boundary in np.argwhere(is_separated.T).tolist():
        partitions.setdefault(column_index, []).append(
            normalize_partition(
                lower_bounds[:, column_index] <= running_upper_bounds[boundary, column_index]
            )
        )
    return partitions


def find_category_partitions(
    column: np.ndarray, y: np.ndarray, class_count: int
) -> list[np.ndarray]:
    """Return the sets of classes that share few levels of `column` with the other classes."""
    if class_count == 2:
        return [np.array([False, True])]
    is_present = ~np.isnan(column)
    levels, codes = np.unique(column[is_present], return_inverse=True)
    cell_counts = np.bincount(
        codes * class_count + y[is_present], minlength=len(levels) * class_count
    )
    frequencies = cell_counts.reshape(-1, class_count) / np.bincount(
        y[is_present], minlength=class_count
    )
    overlaps = [
        np.minimum(frequencies.T, class_frequencies).sum(axis=1)
        for class_frequencies in frequencies.T
    ]
    is_linked = np.array(overlaps) > _MAX_SEPARABLE_OVERLAP
    if is_linked.all(axis=0).any():
        return []
    component_count, components = connected_components(is_linked, directed=False)
    if component_count <= 1:
        return []
    return [normalize_partition(components == component) for component in range(component_count)]
