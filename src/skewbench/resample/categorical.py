"""Decode categorical features from their encoded columns, which may be standardized."""

import numpy as np

_TOLERANCE = 1e-6  # Third-party samplers may compute in float32.


def decode_category_codes(block: np.ndarray) -> np.ndarray:
    """Return each row's zero-based category code, from one-hot columns or one column of codes."""
    if block.shape[1] == 1:
        values = block[:, 0]
    else:
        indicators = _rescale_to_unit_range(block, block)
        values = np.where(indicators.any(axis=1), indicators.argmax(axis=1), -1)
    return np.unique(values, return_inverse=True)[1]


def has_fractional_category(
    X: np.ndarray, X_reference: np.ndarray, category_columns: tuple[np.ndarray, ...]
) -> np.ndarray:
    """Return a mask of the rows of X with a one-hot encoding that is not exactly one category.

    `X_reference` has valid encodings, and defines each column's off and on values.
    """
    columns = np.concatenate(category_columns)
    starts = np.cumsum([0, *map(len, category_columns[:-1])])
    X_reference = X_reference.take(columns, axis=1)
    indicators = _rescale_to_unit_range(X.take(columns, axis=1), X_reference)
    is_one, is_zero = np.abs(indicators - 1) <= _TOLERANCE, np.abs(indicators) <= _TOLERANCE
    active_counts = np.add.reduceat(is_one, starts, axis=1, dtype=np.int32)
    is_invalid = active_counts > 1
    if not active_counts.all():
        # All zeros is valid if it occurs in `X_reference`: the category was too rare to get a
        # column, or is the feature's only one.
        has_active_column = np.logical_or.reduceat(
            X_reference > X_reference.min(axis=0), starts, axis=1
        )
        is_invalid |= (active_counts == 0) & has_active_column.all(axis=0)
    return is_invalid.any(axis=1) | ~(is_one | is_zero).all(axis=1)


def _rescale_to_unit_range(block: np.ndarray, X_reference: np.ndarray) -> np.ndarray:
    minimum, value_range = X_reference.min(axis=0), np.ptp(X_reference, axis=0)
    return (block - minimum) / np.where(value_range > 0, value_range, 1)
