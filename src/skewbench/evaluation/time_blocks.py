"""Contiguous blocks of autocorrelated rows, long enough to count as independent of each other."""

import numpy as np
from scipy.special import fdtrc

from skewbench.model_selection.split_half import MIN_CLASS_UNIT_COUNT
from skewbench.model_selection.time_splits import PERIOD_COUNT, make_expanding_window_masks

_DETECTION_BLOCK_COUNT = 20
_DETECTION_ALPHA = 0.05
_MIN_BLOCK_COUNT, _MAX_BLOCK_COUNT = MIN_CLASS_UNIT_COUNT, 20
_AUTOCORRELATION_TIMES_PER_BLOCK = 10


def assign_time_blocks(
    values: np.ndarray, y: np.ndarray, groups: np.ndarray | None, time: np.ndarray
) -> np.ndarray | None:
    """Partition the tested rows into blocks for the jackknife.

    The blocks affect only confidence intervals, and no model.

    Parameters
    ----------
    values : ndarray of shape (row_count, column_count)
    y : ndarray of shape (row_count,)
    groups : ndarray of shape (row_count,) or None
    time : ndarray of shape (row_count,)

    Returns
    -------
    ndarray of shape (row_count,) or None
        Zero-based block indices, and -1 for rows that no period tests. None if neither `y` nor a
        column of `values` is autocorrelated in `time`, or if the tested rows have too few distinct
        times to form blocks.
    """
    detection_blocks = partition_by_time(time, _DETECTION_BLOCK_COUNT)
    autocorrelation_time = max(
        _estimate_autocorrelation_time(columns, detection_blocks)
        for columns in (y[:, None] == np.unique(y), values)
    )
    if autocorrelation_time == 1:
        return None
    is_tested = np.any(
        [test for _, test in make_expanding_window_masks(y, groups, time, PERIOD_COUNT)], axis=0
    )
    tested_time = time[is_tested]
    if groups is not None:  # All rows of a group take the time of its first row.
        first_time = np.full(groups.max() + 1, tested_time.max())
        np.minimum.at(first_time, groups[is_tested], tested_time)
        tested_time = first_time[groups[is_tested]]
    block_length = _AUTOCORRELATION_TIMES_PER_BLOCK * autocorrelation_time
    planned_count = max(int(len(tested_time) / block_length), _MIN_BLOCK_COUNT)
    # Tied times can merge blocks.
    for block_count in range(min(planned_count, _MAX_BLOCK_COUNT), _MAX_BLOCK_COUNT + 1):
        tested_blocks = partition_by_time(tested_time, block_count)
        if tested_blocks.max() + 1 >= _MIN_BLOCK_COUNT:
            blocks = np.full(len(y), -1)
            blocks[is_tested] = tested_blocks
            return blocks
    return None


def partition_by_time(time: np.ndarray, block_count: int) -> np.ndarray:
    """Return indices of at most `block_count` blocks of similar size, never dividing tied times."""
    earlier_counts = np.sort(time).searchsorted(time)
    return np.unique(earlier_counts * block_count // len(time), return_inverse=True)[1]


def _estimate_autocorrelation_time(columns: np.ndarray, blocks: np.ndarray) -> float:
    """Estimate by batch means how many consecutive rows are worth one independent row.

    Return the largest variance inflation among `columns`, or 1 if none is significant.
    """
    block_sizes = np.bincount(blocks)
    between_df, within_df = len(block_sizes) - 1, len(blocks) - len(block_sizes)
    if not (between_df and within_df):
        return 1.0
    is_observed = ~np.isnan(columns)
    means = np.nansum(columns, axis=0) / np.maximum(is_observed.sum(axis=0), 1)
    centered = np.where(is_observed, columns - means, 0)
    sums = np.array([centered[blocks == block].sum(axis=0) for block in range(len(block_sizes))])
    between_ss = np.sum(sums**2 / block_sizes[:, None], axis=0)
    total_ss = np.einsum("ij,ij->j", centered, centered)
    is_varying = np.ptp(centered, axis=0) > 1e-12 * np.abs(means)
    explained_fraction = min(
        np.max(between_ss[is_varying] / total_ss[is_varying], initial=0), 1 - 1e-12
    )
    p_value = fdtrc(
        between_df,
        within_df,
        explained_fraction / (1 - explained_fraction) * within_df / between_df,
    )
    if p_value * columns.shape[1] >= _DETECTION_ALPHA:
        return 1.0
    return float(explained_fraction * (len(blocks) - 1) / between_df)
