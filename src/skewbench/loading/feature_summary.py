"""Summary statistics of the training features, stored to detect distribution shift."""

from typing import Any

import numpy as np

_MAX_SAMPLED_ROWS = 5000
_TAIL_FRACTION = 0.05
_MAX_LEVELS, _MIN_LEVEL_COUNT = 5, 10


def summarize_features(values: np.ndarray, y: np.ndarray) -> dict[str, list[Any]]:
    """Compute `Schema.summary`. Bounds are rounded outward to a few digits to keep it small."""
    min_values, max_values = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    # Magnitudes are computed per class, so that a file of only the minority class is accepted.
    magnitude_ranges = np.array(
        [_compute_magnitude_range(values, np.flatnonzero(y == label)) for label in np.unique(y)]
    )
    low_magnitudes = np.fmin.reduce(magnitude_ranges[:, 0], axis=0)
    high_magnitudes = np.fmax.reduce(magnitude_ranges[:, 1], axis=0)
    span = max_values - min_values
    return {
        "lowest": _round_down(min_values, span),
        "highest": [-value for value in _round_down(-max_values, span)],
        "small": _round_down(low_magnitudes, low_magnitudes),
        "large": [-value for value in _round_down(-high_magnitudes, high_magnitudes)],
        "missing": np.isnan(values).mean(axis=0).round(2).tolist(),
        "levels": _find_levels(values, min_values, max_values),
    }


def _find_levels(
    values: np.ndarray, min_values: np.ndarray, max_values: np.ndarray
) -> list[list[float]]:
    """List the levels of each column that has only a few integer values, all of them frequent."""
    levels: list[list[float]] = [[] for _ in min_values]
    is_narrow = (
        (min_values % 1 == 0) & (min_values < max_values) & (max_values - min_values < _MAX_LEVELS)
    )
    for index in np.flatnonzero(is_narrow).tolist():
        offsets = values[:, index] - min_values[index]
        offsets = offsets[~np.isnan(offsets)]
        counts = np.bincount(offsets.astype(int))
        # If one level is rare, others may be too rare to have been observed.
        if counts[counts > 0].min() >= _MIN_LEVEL_COUNT and not np.any(offsets % 1):
            levels[index] = (min_values[index] + np.flatnonzero(counts)).tolist()
    return levels


def _compute_magnitude_range(
    values: np.ndarray, row_indices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower and upper `_TAIL_FRACTION` quantiles of each column's absolute values.

    Zeros are ignored, because they are the same in every unit.
    """
    if len(row_indices) > _MAX_SAMPLED_ROWS:
        row_indices = np.random.default_rng(0).choice(row_indices, _MAX_SAMPLED_ROWS, replace=False)
    magnitudes = np.abs(values[row_indices])
    magnitudes[magnitudes == 0] = np.nan
    magnitudes.sort(axis=0)
    nonzero_counts, column_indices = (~np.isnan(magnitudes)).sum(axis=0), np.arange(values.shape[1])
    tail_counts = (nonzero_counts * _TAIL_FRACTION).astype(int)
    lower = magnitudes[tail_counts, column_indices]
    upper = magnitudes[nonzero_counts - 1 - tail_counts, column_indices]
    return lower, upper


def _round_down(values: np.ndarray, scale: np.ndarray) -> list[float]:
    """Round down to the second significant digit of `scale`. NaN becomes 0."""
    digits = 1 - np.floor(np.log10(np.where(scale > 0, scale, 1))).clip(-300, 300)
    multiplier, divisor = 10.0 ** np.maximum(digits, 0), 10.0 ** np.maximum(-digits, 0)
    rounded = np.where(
        scale > 0, np.floor(values * multiplier / divisor) * divisor / multiplier, values
    )
    return np.nan_to_num(rounded).tolist()
