"""Splits from predefined folds. See `Dataset.folds` for their encoding."""

from typing import TypedDict

import numpy as np

from skewbench.data.unit_counts import assign_unit_indices, count_classes, count_units_per_class
from skewbench.model_selection.split_half import (
    SPLIT_HALF_FOLD_COUNT,
    SPLIT_HALF_REPEAT_OFFSET,
    can_split_in_half,
    make_split_half_splits,
)
from skewbench.model_selection.splits import Split
from skewbench.utils.seeds import SeedContext


class PredefinedFoldsProfile(TypedDict):
    fold_count: int
    repeat_count: int
    has_untested_rows: bool
    min_train_unit_count: int
    """The fewest rows or groups of one class in any training set."""
    halved_class_units: list[int]
    """The rows or groups of each class that limit the split-half replicates."""
    can_halve: bool


def profile_predefined_folds(
    y: np.ndarray, groups: np.ndarray | None, folds: np.ndarray
) -> PredefinedFoldsProfile:
    fold_count, is_tested = int(folds.max()) + 1, folds[:, 0] >= 0

    def count_units(mask: np.ndarray) -> list[int]:
        return count_units_per_class(y[mask], _select_groups(groups, mask), count_classes(y))

    halved_masks = [is_tested, ~is_tested] if fold_count == 1 else [is_tested]
    halved_class_units = np.min([*map(count_units, halved_masks)], axis=0).tolist()
    return PredefinedFoldsProfile(
        fold_count=fold_count,
        repeat_count=folds.shape[1],
        has_untested_rows=not is_tested.all(),
        min_train_unit_count=min(
            min(count_units(row_folds != fold))
            for row_folds in folds.T
            for fold in range(fold_count)
        ),
        halved_class_units=halved_class_units,
        can_halve=min(halved_class_units) > 0
        and all(can_split_in_half(y[mask], _select_groups(groups, mask)) for mask in halved_masks),
    )


def make_predefined_splits(
    y: np.ndarray,
    groups: np.ndarray | None,
    fold_count: int,
    seed: int,
    repeat_numbers: range,
    folds: np.ndarray,
) -> list[Split]:
    """Test each fold after training on all other rows, as scikit-learn's `PredefinedSplit` does."""
    return [
        Split(
            np.flatnonzero(folds[:, repeat - 1] != fold),
            np.flatnonzero(folds[:, repeat - 1] == fold),
            SeedContext(seed, repeat, fold + 1),
        )
        for repeat in repeat_numbers
        for fold in range(fold_count)
    ]


def make_predefined_split_half_splits(
    y: np.ndarray,
    groups: np.ndarray | None,
    fold_count: int,
    seed: int,
    replicate_numbers: range,
    folds: np.ndarray,
) -> list[Split]:
    """Like `make_split_half_splits`, but a row that is never tested stays so.

    Halves of all rows would test more rows than the study does, and underestimate its error.
    With a `fold_count` of 1, each half is a hold-out split, and no tested row is trained on.
    """
    tested_rows, untested_rows = np.flatnonzero(folds[:, 0] >= 0), np.flatnonzero(folds[:, 0] < 0)

    def split_rows(rows: np.ndarray, number: int) -> list[Split]:
        splits = make_split_half_splits(
            y[rows],
            _select_groups(groups, rows),
            SPLIT_HALF_FOLD_COUNT,
            seed,
            range(number, number + 1),
        )
        return [Split(rows[split.train], rows[split.test], split.seeds) for split in splits]

    def halve_rows(rows: np.ndarray, number: int) -> list[np.ndarray]:
        half_splits = split_rows(rows, number)[::SPLIT_HALF_FOLD_COUNT]
        return [np.union1d(split.train, split.test) for split in half_splits]

    splits = []
    for number in replicate_numbers:
        repeat = SPLIT_HALF_REPEAT_OFFSET + number
        if fold_count == 1:
            halves = zip(
                halve_rows(untested_rows, number), halve_rows(tested_rows, number), strict=True
            )
            splits += [
                Split(train, test, SeedContext(seed, repeat, fold_number))
                for fold_number, (train, test) in enumerate(halves, 1)
            ]
            continue
        units = assign_unit_indices(len(untested_rows), _select_groups(groups, untested_rows))
        rng = SeedContext(seed, repeat).make_rng("folds", 1)
        half_indices = rng.permutation(units.max(initial=-1) + 1)[units] % 2
        for index, split in enumerate(split_rows(tested_rows, number)):
            extra_rows = untested_rows[half_indices == index // fold_count]
            splits.append(Split(np.union1d(split.train, extra_rows), split.test, split.seeds))
    return splits


def _select_groups(groups: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    return None if groups is None else groups[rows]
