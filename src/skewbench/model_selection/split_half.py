"""Cross-validation within two disjoint halves of the rows, to estimate sampling variance."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from skewbench.data.unit_counts import (
    assign_strata,
    assign_unit_indices,
    count_classes,
    count_rows_per_unit,
    ensure_class_coverage,
    get_second_largest,
)
from skewbench.model_selection.splits import Split, assign_folds
from skewbench.utils.errors import InputError
from skewbench.utils.seeds import SeedContext

# Offset of the repeat numbers that seed split-half replicates, above those of any real repeat.
SPLIT_HALF_REPEAT_OFFSET = 1_000_000

# From this row count on, fits are expensive and intervals are narrow enough for fewer replicates.
_LARGE_ROW_COUNT = 2000

MIN_CLASS_UNIT_COUNT = 6
"""Minimum rows or groups per class, so that each training set of a half has two for tuning."""

MIN_RARE_CLASS_UNIT_COUNT = 4
"""The minimum for all but the two largest classes, so that each training set has one."""

# Five folds per half gave the same confidence intervals as three, for any `folds` of the study.
SPLIT_HALF_FOLD_COUNT = 3

_MAX_ATTEMPT_COUNT = 200


class SplitHalfDesign(TypedDict):
    count: int
    """Number of split-half replicates."""
    folds: int
    """Number of cross-validation folds within each half."""


def plan_split_half_design(
    row_count: int, class_unit_counts: Sequence[int]
) -> SplitHalfDesign | None:
    """Return the design for these row or group counts per class, or None if they are too small."""
    if (
        get_second_largest(class_unit_counts) < MIN_CLASS_UNIT_COUNT
        or min(class_unit_counts) < MIN_RARE_CLASS_UNIT_COUNT
    ):
        return None
    return SplitHalfDesign(
        count=16 if row_count < _LARGE_ROW_COUNT else 10, folds=SPLIT_HALF_FOLD_COUNT
    )


def can_split_in_half(y: np.ndarray, groups: np.ndarray | None) -> bool:
    """Return False if a few groups share rare classes such that no valid halves are found."""
    if groups is None or count_classes(y) == 2:
        return True
    return (
        _assign_unit_folds(
            _index_units(y, groups)[1],
            SPLIT_HALF_FOLD_COUNT,
            np.random.default_rng(0),
            _MAX_ATTEMPT_COUNT // 50,
        )
        is not None
    )


def make_split_half_splits(
    y: np.ndarray, groups: np.ndarray | None, fold_count: int, seed: int, replicate_numbers: range
) -> list[Split]:
    """Make cross-validation splits within random disjoint halves of the rows.

    Parameters
    ----------
    y : ndarray of shape (row_count,)
    groups : ndarray of shape (row_count,) or None
    fold_count : int
        Number of folds within each half.
    seed : int
    replicate_numbers : range
        The split-half replicates to generate.

    Returns
    -------
    list of Split
        `2 * fold_count` splits per replicate, which test every row once. Folds 1 to `fold_count`
        are in the first half, and the rest in the second.
    """
    unit_indices, has_class = _index_units(y, groups)
    splits = []
    for replicate_number in replicate_numbers:
        repeat = SPLIT_HALF_REPEAT_OFFSET + replicate_number
        unit_folds = _assign_unit_folds(
            has_class, fold_count, SeedContext(seed, repeat).make_rng("folds"), _MAX_ATTEMPT_COUNT
        )
        if unit_folds is None:
            raise InputError(
                "Cannot split the groups into halves such that every training set contains every "
                "class. Set `intervals: false`, or exclude the classes that occur in few groups."
            )
        row_folds = unit_folds[unit_indices]
        for fold in range(2 * fold_count):
            train = np.flatnonzero(_get_train_mask(row_folds, fold, fold_count))
            test = np.flatnonzero(row_folds == fold)
            splits.append(Split(train, test, SeedContext(seed, repeat, fold + 1)))
    return splits


def _assign_unit_folds(
    has_class: np.ndarray, fold_count: int, rng: np.random.Generator, attempt_count: int
) -> np.ndarray | None:
    """Return each unit's fold index, numbered through both halves; None if no attempt is valid.

    Groups are balanced by count, not by size. Otherwise one large group could be a half's only unit
    of a class.
    """
    strata = assign_strata(has_class)
    for _ in range(attempt_count):
        half_indices = assign_folds(strata, None, 2, rng)
        unit_folds = np.empty(len(strata), int)
        for half in (0, 1):
            is_in_half = half_indices == half
            unit_folds[is_in_half] = half * fold_count + assign_folds(
                strata[is_in_half], None, fold_count, rng
            )
        if not ensure_class_coverage(unit_folds, has_class, 2, fold_count, rng):
            break
        train_masks = (
            _get_train_mask(unit_folds, fold, fold_count) for fold in range(2 * fold_count)
        )
        if has_class.shape[1] == 2 or all(
            _can_tune(has_class[train_mask]) for train_mask in train_masks
        ):
            return unit_folds
    return None


def _get_train_mask(fold_indices: np.ndarray, fold: int, fold_count: int) -> np.ndarray:
    return (fold_indices // fold_count == fold // fold_count) & (fold_indices != fold)


def _can_tune(has_class: np.ndarray) -> bool:
    """Return whether inner folds can test two classes. A class's only unit is never tested."""
    class_unit_counts = has_class.sum(axis=0)
    is_train_only = has_class[:, class_unit_counts == 1].any(axis=1)
    return bool(has_class[~is_train_only].any(axis=0).sum() >= 2)


def _index_units(y: np.ndarray, groups: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's unit index, and a mask of the classes that each unit contains."""
    unit_indices = assign_unit_indices(len(y), groups)
    return unit_indices, count_rows_per_unit(
        y, unit_indices, count_classes(y), unit_indices.max() + 1
    ) > 0
