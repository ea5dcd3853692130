"""Row-wise transforms: the steps of a dataset's `transform` option."""

from collections.abc import Mapping, Sequence

import numpy as np

from skewbench.io.table import Table
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_option

TransformStep = str | Mapping[str, float]
"""A step name, or a bound such as `{"floor": 100}`."""


def transform_rows(
    values: np.ndarray, table: Table, column_indices: Sequence[int], steps: Sequence[TransformStep]
) -> np.ndarray:
    """Apply `steps` in order. Each uses only the row itself, so nothing leaks across splits."""
    for step in steps:
        if not isinstance(step, str):
            values = _clip_values(values, step)
        elif step == "standardise":
            values = _standardize_rows(values)
        elif step == "cpm":
            values = _compute_counts_per_million(values, table, column_indices)
        else:
            values = _apply_logarithm(values, step, table, column_indices)
    return values


def _clip_values(values: np.ndarray, bound: Mapping[str, float]) -> np.ndarray:
    [(name, limit)] = bound.items()
    if not np.isfinite(limit):
        raise InputError(
            f"the {name} in {format_option('transform')} must be a finite number; got {limit}."
        )
    return np.maximum(values, limit) if name == "floor" else np.minimum(values, limit)


def _standardize_rows(values: np.ndarray) -> np.ndarray:
    present_counts = np.maximum((~np.isnan(values)).sum(axis=1, keepdims=True), 1)
    # Subtracting the minimum makes a constant row exactly 0, with no rounding error to amplify.
    values = values - np.fmin.reduce(values, axis=1, keepdims=True, initial=np.inf)
    values -= np.nansum(values, axis=1, keepdims=True) / present_counts
    deviations = np.sqrt(np.nansum(values**2, axis=1, keepdims=True) / present_counts)
    values /= np.where(deviations > 0, deviations, 1)
    return values


def _compute_counts_per_million(
    values: np.ndarray, table: Table, column_indices: Sequence[int]
) -> np.ndarray:
    if (is_negative := values < 0).any():
        row, position = np.argwhere(is_negative)[0].tolist()
        raise InputError(
            f"{table.describe_cell(row, column_indices[position])}, but cpm needs counts of 0 or "
            f"more. Put it first in {format_option('transform')}, or list the value under "
            f"{format_option('missing')}."
        )
    totals = np.nansum(values, axis=1, keepdims=True)
    return values * (1e6 / np.where(totals > 0, totals, 1))


def _apply_logarithm(
    values: np.ndarray, step: str, table: Table, column_indices: Sequence[int]
) -> np.ndarray:
    lower_bound = -1 if step == "log1p" else 0
    if (is_too_low := values <= lower_bound).any():
        row, position = np.argwhere(is_too_low)[0].tolist()
        raise InputError(
            f"{table.describe_cell(row, column_indices[position])}, but {step} needs values above "
            f"{lower_bound}. Put a floor before it in {format_option('transform')}, or list the "
            f"value under {format_option('missing')}."
        )
    return {"log2": np.log2, "log10": np.log10, "log1p": np.log1p}[step](values)


def check_transform_bounds(values: np.ndarray, steps: Sequence[TransformStep]) -> None:
    """Raise if a floor or ceiling made `values`, the transformed training features, constant."""
    has_bound = not all(isinstance(step, str) for step in steps)
    if has_bound and values.size and np.nanmin(values) == np.nanmax(values):
        raise InputError(
            f"after {format_option('transform')} all numeric values are equal. Check the floor "
            "and the ceiling: each applies to the result of the steps before it."
        )
