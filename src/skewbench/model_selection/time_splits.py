"""Expanding-window splits, which train on earlier rows and test on later rows."""

import numpy as np

from skewbench.data.unit_counts import count_classes
from skewbench.model_selection.splits import Split
from skewbench.utils.seeds import SeedContext

PERIOD_COUNT = 5
"""Number of test periods, of about equal size, in the later half of the rows."""

SplitMasks = tuple[np.ndarray, np.ndarray]
"""The pair (train_mask, test_mask)."""


def make_expanding_window_masks(
    y: np.ndarray, groups: np.ndarray | None, time: np.ndarray, max_period_count: int
) -> list[SplitMasks]:
    """Return the training and test masks of up to `max_period_count` periods.

    Rows with equal `time` stay together, and groups in the training set are removed from the test
    set. A period is skipped if its training set has fewer than two units (rows or groups) of any
    class, or its test set has fewer than two units.
    """
    unit_ids = np.arange(len(y)) if groups is None else groups
    sorted_times = np.sort(time)
    starts = sorted_times[
        len(y) // 2 + (len(y) - len(y) // 2) * np.arange(max_period_count) // max_period_count
    ]
    later_times = sorted_times[sorted_times > sorted_times[0]]
    starts = np.unique(np.maximum(starts, later_times[0])) if len(later_times) else starts[:0]
    split_masks = []
    for start, stop in zip(starts, [*starts[1:], np.inf], strict=False):
        train = time < start
        test = ~train & (time < stop) & ~np.isin(unit_ids, unit_ids[train])
        required_subsets = [*(train & (y == label) for label in range(count_classes(y))), test]
        if all(len(np.unique(unit_ids[mask])) >= 2 for mask in required_subsets):
            split_masks.append((train, test))
    return split_masks


def make_time_splits(
    y: np.ndarray,
    groups: np.ndarray | None,
    fold_count: int,
    seed: int,
    repeat_numbers: range,
    time: np.ndarray,
) -> list[Split]:
    """Make one split per period. `fold_count` and `repeat_numbers` are ignored."""
    return [
        Split(np.flatnonzero(train), np.flatnonzero(test), SeedContext(seed, 1, fold))
        for fold, (train, test) in enumerate(
            make_expanding_window_masks(y, groups, time, PERIOD_COUNT), 1
        )
    ]
