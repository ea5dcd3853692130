"""Sample weights. Only their ratios matter, and None stands for equal weights."""

import numpy as np


def select_weights(weights: np.ndarray | None, row_indices: np.ndarray) -> np.ndarray | None:
    return None if weights is None else weights[row_indices]


def normalize_weights(weights: np.ndarray | None) -> np.ndarray | None:
    """Scale `weights` to a mean of 1, so that a penalty has the same strength as without them."""
    return None if weights is None else weights / weights.mean()


def normalize_by_class(weights: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Scale `weights` to a mean of 1 in each class, so that row counts set the class balance."""
    return weights * np.bincount(y).take(y) / np.bincount(y, weights).take(y)


def compute_effective_count(weights: np.ndarray) -> float:
    """Return Kish's effective sample size: how many unweighted rows give as precise a mean."""
    return float(weights.sum() ** 2 / np.sum(weights**2)) if len(weights) else 0.0


def count_effective_units(unit_ids: np.ndarray, weights: np.ndarray | None) -> float:
    """Return the effective number of distinct `unit_ids`, each with its rows' mean weight."""
    _, unit_indices, row_counts = np.unique(unit_ids, return_inverse=True, return_counts=True)
    if weights is None:
        return len(row_counts)
    return compute_effective_count(np.bincount(unit_indices, weights) / row_counts)


def count_effective_class_units(
    y: np.ndarray, unit_ids: np.ndarray, class_count: int, weights: np.ndarray
) -> np.ndarray:
    """Apply `count_effective_units` to the rows of each class."""
    masks = (y == label for label in range(class_count))
    return np.array([count_effective_units(unit_ids[mask], weights[mask]) for mask in masks])


def scale_to_information(y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Scale `weights` so that a weighted likelihood of `y` has the precision of the sample.

    This is the first-order Rao-Scott correction for the class fractions. Equal weights become 1.
    """
    if weights is None:
        return np.ones(len(y))
    one_hot = y[:, None] == np.unique(y)
    squared_residuals = np.sum((one_hot - weights @ one_hot / weights.sum()) ** 2, axis=1)
    if one_hot.shape[1] < 2:
        squared_residuals = np.ones(len(y))
    return weights * (weights @ squared_residuals) / (weights**2 @ squared_residuals)


def compute_quantiles(
    values: np.ndarray, levels: np.ndarray | float, weights: np.ndarray | None
) -> np.ndarray:
    """Compute weighted quantiles of 1-D `values`. With equal weights, this is `np.quantile`."""
    if weights is None or len(values) == 1:
        return np.quantile(values, levels)
    unique_values, value_indices, counts = np.unique(
        values, return_inverse=True, return_counts=True
    )
    # Tied rows share their weight equally, so that the row order does not matter.
    sorted_weights = np.repeat(np.bincount(value_indices, weights) / counts, counts)
    positions = np.cumsum(sorted_weights) - sorted_weights / 2
    targets = positions[0] + np.asarray(levels) * (positions[-1] - positions[0])
    return np.asarray(np.interp(targets, positions, np.repeat(unique_values, counts)))


def compute_weibull_quantile(values: np.ndarray, level: float, weights: np.ndarray | None) -> float:
    """Return the value that a new row is below with probability `level`.

    With equal weights, a new row is below the k-th of n values with probability k / (n + 1).
    """
    if weights is None:
        return float(np.quantile(values, level, method="weibull"))
    padding = 1 / compute_effective_count(weights)
    inner_level = (level * (1 + padding) - padding) / max(1 - padding, 1e-12)
    return float(compute_quantiles(values, np.clip(inner_level, 0, 1), weights))
