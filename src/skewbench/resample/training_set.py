"""A training set under resampling, represented as a mapping from its source rows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from skewbench.base import Fold
from skewbench.resample.categorical import has_fractional_category

_ELEMENTS_PER_BLOCK = 1 << 15

NeighborSearch = Callable[[np.ndarray, int], np.ndarray]


@dataclass(frozen=True)
class RowMapping:
    """Resampled rows as indices into, and interpolations between, source rows.

    With P = vstack([source, extra]), row i is P[a[i]] and has label y[i]. The last len(b) rows are
    interpolated instead: P[a] + gap * (P[b] - P[a]). The field names are stored in artifacts.
    """

    a: np.ndarray
    y: np.ndarray
    b: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    gap: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))
    extra: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    """Rows that cannot be expressed in terms of source rows."""

    def build_rows(self, source: np.ndarray) -> np.ndarray:
        pool = np.vstack([source, self.extra]) if len(self.extra) else source
        X = pool.take(self.a, axis=0)
        interpolated, block_size = X[len(X) - len(self.b) :], _ELEMENTS_PER_BLOCK // X.shape[1] + 1
        for start in range(0, len(interpolated) if self.gap.any() else 0, block_size):
            block = slice(start, start + block_size)
            offsets = pool.take(self.b[block], axis=0)
            offsets -= interpolated[block]
            offsets *= self.gap[block, None].astype(np.float64)
            interpolated[block] += offsets
        return X


@dataclass(frozen=True)
class SyntheticRows:
    """Rows base + gap * (neighbor - base) between source rows. A duplicate has gap 0."""

    base_indices: np.ndarray
    neighbor_indices: np.ndarray
    gap: np.ndarray
    has_few_neighbors: bool = False

    def concatenate(self, other: "SyntheticRows") -> "SyntheticRows":
        return SyntheticRows(
            np.concatenate([self.base_indices, other.base_indices]),
            np.concatenate([self.neighbor_indices, other.neighbor_indices]),
            np.concatenate([self.gap, other.gap]),
            self.has_few_neighbors or other.has_few_neighbors,
        )


@dataclass(frozen=True)
class TrainingSet:
    """Immutable training rows, with the mapping that derives them from the source rows.

    Every class but the largest is a minority class, and every class but the smallest is a majority
    class.
    """

    source_X: np.ndarray
    source_y: np.ndarray
    class_size_ranks: np.ndarray
    """Shape (n_classes,). Lower for a class that was smaller before any resampling."""
    row_mapping: RowMapping
    flags: frozenset[str] = frozenset()
    neighbor_search: NeighborSearch | None = None
    """An optional faster neighbor search, valid while the rows are the source rows."""
    category_columns: tuple[np.ndarray, ...] = ()
    """The indices of the encoded columns of each categorical feature."""

    @classmethod
    def from_arrays(
        cls, X: np.ndarray, y: np.ndarray, class_sizes: np.ndarray | None = None
    ) -> "TrainingSet":
        class_size_ranks = np.bincount(y) if class_sizes is None else class_sizes
        if len(class_size_ranks) == 2 and class_size_ranks[0] == class_size_ranks[1]:
            class_size_ranks = np.array([1, 0])  # On a tie, the positive class is the minority.
        return cls(X, y, class_size_ranks, RowMapping(np.arange(len(y), dtype=np.int32), y))

    @classmethod
    def from_fold(cls, fold: Fold, search: NeighborSearch | None = None) -> "TrainingSet":
        training_set = cls.from_arrays(fold.X, fold.y, fold.class_counts)
        return replace(training_set, neighbor_search=search, category_columns=fold.one_hot_columns)

    @cached_property
    def X(self) -> np.ndarray:
        return (
            self.source_X
            if self.has_only_source_rows
            else self.row_mapping.build_rows(self.source_X)
        )

    @property
    def y(self) -> np.ndarray:
        return self.row_mapping.y

    @cached_property
    def class_sizes(self) -> np.ndarray:
        """The current row count of each class."""
        return np.bincount(self.y, minlength=len(self.class_size_ranks))

    @cached_property
    def minority_indices(self) -> np.ndarray:
        """The row indices of all minority classes."""
        return np.flatnonzero(self.get_class_size_ranks(slice(None)) < self.class_size_ranks.max())

    @cached_property
    def majority_indices(self) -> np.ndarray:
        """The row indices of all majority classes."""
        return np.flatnonzero(self.get_class_size_ranks(slice(None)) > self.class_size_ranks.min())

    def get_class_size_ranks(self, row_indices: np.ndarray | slice) -> np.ndarray:
        return self.class_size_ranks.take(self.y[row_indices])

    def count_rows_to_balance(self, base_indices: np.ndarray) -> int:
        """Return how many rows the class of `base_indices` needs to match the largest class."""
        return (
            int(self.class_sizes.max() - self.class_sizes.take(self.source_y[base_indices[0]]))
            if len(base_indices)
            else 0
        )

    @cached_property
    def has_only_source_rows(self) -> bool:
        """Whether the rows are exactly the source rows, in order."""
        row_mapping = self.row_mapping
        return not len(row_mapping.b) and np.array_equal(
            row_mapping.a, np.arange(len(self.source_X))
        )

    def oversample(self, generate_rows: Callable[[np.ndarray], SyntheticRows]) -> "TrainingSet":
        """Append `generate_rows(indices)` for each minority class, independently of the others."""
        return self.append_rows(*map(generate_rows, self.split_by_class(self.minority_indices)))

    def undersample(self, select_rows: Callable[[np.ndarray], np.ndarray]) -> "TrainingSet":
        """Drop `select_rows(indices)` for each majority class, independently of the others."""
        selected_indices = map(select_rows, self.split_by_class(self.majority_indices))
        return self.drop_rows(np.concatenate([self.majority_indices[:0], *selected_indices]))

    def split_by_class(self, row_indices: np.ndarray) -> list[np.ndarray]:
        labels = self.y[row_indices]
        return [row_indices[labels == label] for label in np.flatnonzero(np.bincount(labels))]

    def append_rows(self, *batches: SyntheticRows) -> "TrainingSet":
        """Append synthetic rows, each with the label of its base row."""
        old_mapping = self.row_mapping
        row_mapping = RowMapping(
            np.concatenate(
                [old_mapping.a, *(batch.base_indices for batch in batches)], dtype=np.int32
            ),
            np.concatenate(
                [old_mapping.y, *(self.source_y[batch.base_indices] for batch in batches)]
            ),
            np.concatenate(
                [old_mapping.b, *(batch.neighbor_indices for batch in batches)], dtype=np.int32
            ),
            np.concatenate([old_mapping.gap, *(batch.gap for batch in batches)], dtype=np.float32),
        )
        has_few_neighbors = any(batch.has_few_neighbors for batch in batches)
        return replace(self, row_mapping=row_mapping).with_flag("few_neighbours", has_few_neighbors)

    def drop_rows(self, row_indices: np.ndarray) -> "TrainingSet":
        """Drop `row_indices`, except those of a class that would become empty."""
        old_mapping, is_spared = self.row_mapping, self._is_entire_class_selected(row_indices)
        keep_mask = np.ones(len(old_mapping.a), bool)
        keep_mask[row_indices[~is_spared]] = False
        keep_interpolated = keep_mask[len(keep_mask) - len(old_mapping.b) :]
        row_mapping = RowMapping(
            old_mapping.a[keep_mask],
            old_mapping.y[keep_mask],
            old_mapping.b[keep_interpolated],
            old_mapping.gap[keep_interpolated],
        )
        return replace(self, row_mapping=row_mapping).with_flag("class_spared", is_spared.any())

    def assign_labels(self, row_indices: np.ndarray, labels: np.ndarray) -> "TrainingSet":
        """Relabel `row_indices`, except those of a class that would become empty."""
        y, is_spared = self.y.copy(), self._is_entire_class_selected(row_indices)
        y[row_indices[~is_spared]] = labels[~is_spared]
        return replace(self, row_mapping=replace(self.row_mapping, y=y)).with_flag(
            "class_spared", is_spared.any()
        )

    def with_flag(self, name: str, condition: bool | np.bool_) -> "TrainingSet":
        return replace(self, flags=self.flags | {name}) if condition else self

    def _is_entire_class_selected(self, row_indices: np.ndarray) -> np.ndarray:
        labels = self.y[row_indices]
        return (np.bincount(labels, minlength=len(self.class_sizes)) == self.class_sizes).take(
            labels
        )

    def compute_diagnostics(self) -> dict[str, int]:
        """Return the resampling counts and flags for the report."""
        source_indices, source_count = self.row_mapping.a, len(self.source_X)
        uninterpolated = np.flatnonzero(
            source_indices[: len(source_indices) - len(self.row_mapping.b)] < source_count
        )
        retained_count = np.count_nonzero(np.bincount(source_indices[uninterpolated]))
        counts = {
            "added": int(len(source_indices) - retained_count),
            "removed": int(source_count - retained_count),
            "relabelled": int(
                np.count_nonzero(
                    self.y[uninterpolated] != self.source_y[source_indices[uninterpolated]]
                )
            ),
        }
        flags = {name: int(name in self.flags) for name in ("few_neighbours", "class_spared")}
        return {
            **counts,
            "unchanged": int(not any(counts.values())),
            **flags,
            "fractional_categories": self._count_fractional_rows(uninterpolated)
            if counts["added"]
            else 0,
        }

    def _count_fractional_rows(self, uninterpolated: np.ndarray) -> int:
        """Count the added rows with a one-hot encoding that is not exactly one category."""
        if not self.category_columns:
            return 0
        retained_indices = uninterpolated[
            np.unique(self.row_mapping.a[uninterpolated], return_index=True)[1]
        ]
        X_added = np.delete(self.X, retained_indices, axis=0)
        return int(has_fractional_category(X_added, self.source_X, self.category_columns).sum())
