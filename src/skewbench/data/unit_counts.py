"""Class counts and stratification of units, which splits never divide: groups, or else rows.

`has_class` is a mask of shape (unit_count, class_count), true where a unit has rows of a class.
"""

from collections.abc import Sequence

import numpy as np

_MAX_SWAP_COUNT = 5000


def count_classes(y: np.ndarray) -> int:
    """Count the classes. `y` must contain every class, as a dataset or a training set does."""
    return max(2, int(y.max(initial=0)) + 1)


def assign_unit_indices(row_count: int, groups: np.ndarray | None) -> np.ndarray:
    """Return each row's unit index. The indices are consecutive from 0."""
    return np.arange(row_count) if groups is None else np.unique(groups, return_inverse=True)[1]


def count_rows_per_unit(
    y: np.ndarray, unit_indices: np.ndarray, class_count: int, unit_count: int
) -> np.ndarray:
    """Return row counts of shape (unit_count, class_count)."""
    return np.bincount(unit_indices * class_count + y, minlength=unit_count * class_count).reshape(
        unit_count, class_count
    )


def count_units_per_class(
    y: np.ndarray, groups: np.ndarray | None, class_count: int | None = None
) -> list[int]:
    """Count the units that contain each class."""
    class_count = class_count or count_classes(y)
    if groups is None:
        return np.bincount(y, minlength=class_count).tolist()
    return [len(np.unique(groups[y == label])) for label in range(class_count)]


def get_second_largest(class_sizes: Sequence[int]) -> int:
    """Return the class size that limits a design: the minority's if binary, never a rarer one's."""
    return sorted(class_sizes)[-2]


def sort_classes_by_rarity(has_class: np.ndarray) -> np.ndarray:
    """Sort the class indices by ascending unit count. In a tie the higher index comes first."""
    return np.lexsort((-np.arange(has_class.shape[1]), np.count_nonzero(has_class, axis=0)))


def assign_strata(has_class: np.ndarray) -> np.ndarray:
    """Return each unit's stratum, such that round-robin assignment in that order balances classes.

    For a binary target, mixed units sort between the two single-class strata. For a multiclass
    target, a unit's stratum is its rarest class.
    """
    if has_class.shape[1] == 2:
        return np.where(has_class[:, 0], has_class[:, 1], 2)
    return has_class[:, sort_classes_by_rarity(has_class)].argmax(axis=1)


def ensure_class_coverage(
    fold_indices: np.ndarray,
    has_class: np.ndarray,
    partition_count: int,
    fold_count: int,
    rng: np.random.Generator,
) -> bool:
    """Swap entries of `fold_indices` in place until each class is in two folds of every partition.

    Round-robin assignment cannot guarantee this when units contain more than one class. Fold
    indices run consecutively through the partitions. Return False if `_MAX_SWAP_COUNT` attempts do
    not suffice.
    """
    has_class = has_class[:, has_class.sum(axis=0) >= 2 * partition_count]
    unit_indices, labels = has_class.nonzero()
    fold_class_counts = count_rows_per_unit(
        labels, fold_indices[unit_indices], has_class.shape[1], partition_count * fold_count
    )

    def count_missing_folds(fold_class_counts: np.ndarray) -> np.ndarray:
        partition_counts = fold_class_counts.reshape(
            partition_count, fold_count, has_class.shape[1]
        )
        return np.maximum(2 - np.count_nonzero(partition_counts, axis=1), 0)

    for _ in range(_MAX_SWAP_COUNT):
        deficits = count_missing_folds(fold_class_counts)
        if not deficits.any():
            return True
        first_unit = rng.choice(np.flatnonzero(has_class[:, rng.choice(deficits.nonzero()[1])]))
        second_unit = rng.integers(len(has_class))
        swapped_counts = fold_class_counts.copy()
        count_change = has_class[second_unit].astype(int) - has_class[first_unit]
        swapped_counts[fold_indices[first_unit]] += count_change
        swapped_counts[fold_indices[second_unit]] -= count_change
        # Occasionally accept a worse swap to escape a local minimum.
        if count_missing_folds(swapped_counts).sum() <= deficits.sum() or rng.random() < 0.02:
            fold_class_counts = swapped_counts
            fold_indices[[first_unit, second_unit]] = fold_indices[[second_unit, first_unit]]
    return False
