"""Stratified group k-fold assignment."""

import heapq

import numpy as np

from skewbench.data.unit_counts import (
    count_classes,
    count_rows_per_unit,
    ensure_class_coverage,
    sort_classes_by_rarity,
)


def assign_group_folds(
    y: np.ndarray, groups: np.ndarray, fold_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return each row's fold index, keeping every group within one fold.

    Each group goes to the fold that has the fewest rows of the group's rarest class.
    """
    group_ids, group_indices = np.unique(groups, return_inverse=True)
    group_counts = count_rows_per_unit(y, group_indices, count_classes(y), len(group_ids))
    # Large groups go first, for balance. The jitter varies the repeats when all sizes differ.
    pending_groups = np.argsort(-group_counts.sum(axis=1) * rng.uniform(0.25, 1, len(group_counts)))
    class_fold_counts = np.zeros((group_counts.shape[1], fold_count))
    group_folds = np.empty(len(group_counts), np.int32)
    for label in sort_classes_by_rarity(group_counts):
        has_label = group_counts[pending_groups, label] > 0
        batch, pending_groups = pending_groups[has_label], pending_groups[~has_label]
        batch_counts = group_counts[batch]
        group_folds[batch] = _assign_greedily(
            batch_counts[:, label],
            batch_counts.sum(axis=1),
            class_fold_counts[label],
            class_fold_counts.sum(axis=0),
        )
        class_fold_counts += [
            np.bincount(group_folds[batch], row_counts, fold_count) for row_counts in batch_counts.T
        ]
    for label, fold_sizes in enumerate(class_fold_counts):
        if np.count_nonzero(fold_sizes) < 2:
            # Every training set needs every class, so move a group of this class to another fold.
            moved_group = np.flatnonzero(group_counts[:, label])[0]
            next_fold_groups = np.flatnonzero(
                group_folds == (group_folds[moved_group] + 1) % fold_count
            )
            group_folds[moved_group], group_folds[next_fold_groups[0]] = (
                group_folds[next_fold_groups[0]],
                group_folds[moved_group],
            )
    ensure_class_coverage(group_folds, group_counts > 0, 1, fold_count, rng)
    return group_folds[group_indices]


def _assign_greedily(
    group_class_counts: np.ndarray,
    group_sizes: np.ndarray,
    fold_class_counts: np.ndarray,
    fold_sizes: np.ndarray,
) -> list[int]:
    """Assign each group in turn to the fold with the fewest class rows, then the fewest rows."""
    heap = sorted(
        zip(fold_class_counts.tolist(), fold_sizes.tolist(), range(len(fold_sizes)), strict=True)
    )
    assigned_folds = []
    for group_class_count, group_size in zip(
        group_class_counts.tolist(), group_sizes.tolist(), strict=True
    ):
        fold_class_count, fold_size, fold = heap[0]
        heapq.heapreplace(
            heap, (fold_class_count + group_class_count, fold_size + group_size, fold)
        )
        assigned_folds.append(fold)
    return assigned_folds
