"""Split-half replicates for time-ordered data."""

import numpy as np

from skewbench.data.unit_counts import (
    assign_strata,
    assign_unit_indices,
    count_classes,
    count_rows_per_unit,
    ensure_class_coverage,
)
from skewbench.model_selection.split_half import SPLIT_HALF_REPEAT_OFFSET
from skewbench.model_selection.splits import Split, assign_folds
from skewbench.model_selection.time_splits import PERIOD_COUNT, make_expanding_window_masks
from skewbench.utils.seeds import SeedContext


def make_time_split_half_splits(
    y: np.ndarray,
    groups: np.ndarray | None,
    fold_count: int,
    seed: int,
    replicate_numbers: range,
    time: np.ndarray,
) -> list[Split]:
    """Restrict the splits of `make_time_splits` to each of two random disjoint halves.

    Each replicate has all periods of its first half, then the same periods of its second half.
    """
    split_masks = make_expanding_window_masks(y, groups, time, PERIOD_COUNT)
    unit_indices, class_count = assign_unit_indices(len(y), groups), count_classes(y)
    unit_count = unit_indices.max() + 1
    train_has_class, *tests_have_class = (
        count_rows_per_unit(y[mask], unit_indices[mask], class_count, unit_count) > 0
        for mask in (split_masks[0][0], *(test for _, test in split_masks))
    )
    # Stratify the halves by class within the first training set and within every period.
    strata = np.zeros(unit_count, int)
    for period_index, has_class in enumerate([train_has_class, *tests_have_class]):
        is_in_period = has_class.any(axis=1)
        strata[is_in_period] = (1 + (class_count + 1) * period_index + assign_strata(has_class))[
            is_in_period
        ]
    required_coverage = np.hstack([train_has_class, np.any(tests_have_class, axis=0)])

    splits = []
    for replicate_number in replicate_numbers:
        repeat = SPLIT_HALF_REPEAT_OFFSET + replicate_number
        rng = SeedContext(seed, repeat).make_rng("folds")
        half_indices = assign_folds(strata, None, 2, rng)
        ensure_class_coverage(half_indices, required_coverage, 1, 2, rng)
        half_indices = half_indices[unit_indices]
        for half in (0, 1):
            for fold, (train, test) in enumerate(split_masks, 1):
                is_in_half = half_indices == half
                seeds = SeedContext(seed, repeat, half * len(split_masks) + fold)
                splits.append(
                    Split(
                        np.flatnonzero(train & is_in_half), np.flatnonzero(test & is_in_half), seeds
                    )
                )
    return splits
