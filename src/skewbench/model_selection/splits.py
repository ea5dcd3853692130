"""The `Split` type, and k-fold and leave-one-group-out splitters."""

from dataclasses import dataclass

import numpy as np

from skewbench.data.unit_counts import count_units_per_class, get_second_largest
from skewbench.model_selection.group_folds import assign_group_folds
from skewbench.utils.errors import InputError
from skewbench.utils.seeds import SeedContext


@dataclass(frozen=True)
class Split:
    """Training and test row indices, in ascending order. A row may be in neither set."""

    train: np.ndarray
    test: np.ndarray
    seeds: SeedContext
    """Also identifies the repeat and fold. No row is tested twice in one repeat."""


def make_repeated_kfold_splits(
    y: np.ndarray, groups: np.ndarray | None, fold_count: int, seed: int, repeat_numbers: range
) -> list[Split]:
    """Make repeated stratified k-fold splits.

    Parameters
    ----------
    y : ndarray of shape (row_count,)
    groups : ndarray of shape (row_count,) or None
        Rows of one group are always in the same fold.
    fold_count : int
    seed : int
    repeat_numbers : range
        The repeats to generate. A repeat's splits do not depend on the other repeats.

    Returns
    -------
    list of Split
        `fold_count` splits per repeat.
    """
    splits = []
    for repeat in repeat_numbers:
        fold_indices = assign_folds(
            y, groups, fold_count, SeedContext(seed, repeat).make_rng("folds")
        )
        if _find_single_fold_classes(y, fold_indices):
            raise InputError(
                f"Cannot split the groups into {fold_count} folds such that every training set "
                "contains every class. Increase `folds`, or exclude the classes that occur in "
                "few groups."
            )
        for fold in range(fold_count):
            train, test = np.flatnonzero(fold_indices != fold), np.flatnonzero(fold_indices == fold)
            splits.append(Split(train, test, SeedContext(seed, repeat, fold + 1)))
    return splits


def get_max_fold_count(y: np.ndarray, groups: np.ndarray | None) -> int:
    """Return the number of rows, or groups, that contain the rarest class."""
    return min(count_units_per_class(y, groups))


def assign_folds(
    y: np.ndarray, groups: np.ndarray | None, fold_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return each row's test fold index, stratified by `y`."""
    if groups is not None:
        return assign_group_folds(y, groups, fold_count, rng)
    permutation = rng.permutation(len(y))
    stratified_order = permutation[np.argsort(y[permutation], kind="stable")]
    fold_indices = np.empty(len(y), np.int32)
    fold_indices[stratified_order] = np.arange(len(y)) % fold_count
    return fold_indices


def make_train_only_split(row_count: int, seed: int) -> Split:
    """Return a split that trains on all rows and has an empty test set."""
    return Split(np.arange(row_count), np.arange(0), SeedContext(seed))


def make_leave_one_group_out_splits(
    y: np.ndarray, groups: np.ndarray, fold_count: int, seed: int, repeat_numbers: range
) -> list[Split]:
    """Make one split per group. Repeats would be identical, so `repeat_numbers` is ignored."""
    return [
        Split(
            np.flatnonzero(groups != group),
            np.flatnonzero(groups == group),
            SeedContext(seed, 1, fold_number),
        )
        for fold_number, group in enumerate(np.unique(groups), 1)
    ]


def make_inner_fold_masks(
    y: np.ndarray, groups: np.ndarray | None, fold_count: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Return test masks for inner cross-validation; fewer than `fold_count` for small classes.

    For a multiclass target, a class with a single row or group is never held out.
    """
    fold_count = min(fold_count, get_second_largest(count_units_per_class(y, groups)))
    if fold_count >= 2:
        fold_indices = assign_folds(y, groups, fold_count, rng)
        unit_ids = np.arange(len(y)) if groups is None else groups
        while single_fold_classes := _find_single_fold_classes(y, fold_indices):
            fold_indices[unit_ids == unit_ids[y == single_fold_classes[0]][0]] = -1
        if len(np.unique(y[fold_indices >= 0])) >= 2:
            return [fold_indices == fold for fold in np.unique(fold_indices[fold_indices >= 0])]
    raise InputError(
        "Inner cross-validation needs at least 2 rows (or groups) of each class in every "
        "training set. Increase `folds`, or use a method without tuning."
    )


def _find_single_fold_classes(y: np.ndarray, fold_indices: np.ndarray) -> list[int]:
    """Return the classes that some training set would lack. Fold -1 is never tested."""
    return [
        label
        for label in np.flatnonzero(np.bincount(y)).tolist()
        if 0 <= (class_folds := fold_indices[y == label]).min() == class_folds.max()
    ]
