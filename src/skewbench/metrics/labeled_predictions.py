"""A method's predictions with the true labels, and cached inputs of the metrics."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import prod

import numpy as np

from skewbench.data.predictions import Predictions, to_predicted_classes
from skewbench.data.sample_weights import count_effective_class_units
from skewbench.data.unit_counts import count_units_per_class
from skewbench.metrics.confusion_matrix import compute_confusion_matrices
from skewbench.metrics.curves import FoldCurves
from skewbench.metrics.score_alignment import align_fold_scores

# With at least this many independent positives per fold, precision is estimated per fold.
_MIN_FOLD_POSITIVES = 10


@dataclass(frozen=True)
class LabeledPredictions:
    """`Predictions` together with the labels, groups and time blocks of their rows."""

    y: np.ndarray
    predictions: Predictions
    y_pred_override: np.ndarray | None = None
    """Predicted classes of shape (repeat_count, row_count), if the scores do not determine them."""
    groups: np.ndarray | None = None
    time_blocks: np.ndarray | None = None
    """The result of `assign_time_blocks`."""
    weights: np.ndarray | None = None
    """Sample weights of shape (row_count,), on any scale."""
    amounts: Mapping[str, np.ndarray] = field(default_factory=dict)
    """The columns that a cost metric names, each of shape (row_count,)."""

    @property
    def class_count(self) -> int:
        return self.predictions.class_count

    @property
    def binary_problems(self) -> list["LabeledPredictions"]:
        """The one-vs-rest problem of each class of `get_scored_classes`."""
        return [self] if self.class_count == 2 else self._one_vs_rest_problems

    @cached_property
    def shape(self) -> tuple[int, int]:
        """The tuple (repeat_count, fold_count)."""
        return len(self.predictions.fold_indices), int(self.predictions.fold_indices.max()) + 1

    @cached_property
    def y_pred(self) -> np.ndarray:
        if self.y_pred_override is not None:
            return self.y_pred_override
        return np.array([to_predicted_classes(scores) for scores in self.predictions.scores])

    @cached_property
    def confusion_matrices(self) -> np.ndarray:
        """Sums of weights, of shape (repeat_count, fold_count, class_count, class_count)."""
        if self.weights is None:
            return self.row_count_matrices
        return self._compute_confusion_matrices(self._select_tested(self.weights))

    @cached_property
    def row_count_matrices(self) -> np.ndarray:
        """Like `confusion_matrices`, but unweighted."""
        return self._compute_confusion_matrices(None)

    @cached_property
    def class_row_counts(self) -> np.ndarray:
        """Mean number of test rows of each class per repeat."""
        return self.row_count_matrices.sum(axis=(1, 3)).mean(axis=0)

    @property
    def first_repeat_row_counts(self) -> list[int]:
        """Number of test rows of each class in the first repeat."""
        return self.row_count_matrices[0].sum(axis=(0, 2)).tolist()

    @cached_property
    def class_weight_sums(self) -> np.ndarray:
        """Like `class_row_counts`, but weighted."""
        return self.confusion_matrices.sum(axis=(1, 3)).mean(axis=0)

    @cached_property
    def class_effective_counts(self) -> np.ndarray:
        """Like `class_row_counts`, but Kish's effective sample sizes if there are weights."""
        if self.weights is None:
            return self.class_row_counts
        return self._count_effective_units(np.arange(len(self.y)), self.weights)

    @cached_property
    def curves(self) -> FoldCurves:
        """Per-fold curves of a binary target. If multiclass, use those of `binary_problems`."""
        return FoldCurves.from_scores(
            self.y,
            self.predictions.scores,
            self.predictions.fold_indices,
            self.shape[1],
            self.weights,
        )

    @cached_property
    def pooled_curves(self) -> FoldCurves:
        """One curve per repeat. It mixes the folds' score scales, so it is biased low."""
        return self._compute_pooled_curves(self.predictions.scores)

    @cached_property
    def pooled_scores(self) -> np.ndarray | None:
        """The scores on a scale common to a repeat's folds. None if no pooling is needed."""
        fold_indices, fold_count = self.predictions.fold_indices, self.shape[1]
        cluster_ids = self.groups if self.time_blocks is None else self.time_blocks
        positive_rows = np.flatnonzero((self.y == 1) & (fold_indices[0] >= 0))
        positive_count = len(
            positive_rows if cluster_ids is None else np.unique(cluster_ids[positive_rows])
        )
        if fold_count == 1 or positive_count >= _MIN_FOLD_POSITIVES * fold_count:
            return None
        return align_fold_scores(self.predictions.scores, fold_indices, cluster_ids)

    @cached_property
    def precision_curves(self) -> FoldCurves:
        """Curves with leave-one-out precision: per fold, or per repeat if the folds are small."""
        scores = self.pooled_scores
        return (
            self.curves if scores is None else self._compute_pooled_curves(scores)
        ).with_leave_one_out_precision()

    @cached_property
    def has_mixed_groups(self) -> bool:
        return bool(self._is_in_mixed_group.any())

    @cached_property
    def unit_ids(self) -> np.ndarray:
        """Each row's independent unit: its group if that has a single label, or else the row."""
        row_indices = np.arange(len(self.y))
        if self.groups is None:
            return row_indices
        return np.where(
            self._is_in_mixed_group, row_indices, len(row_indices) + self.groups.astype(np.intp)
        )

    @cached_property
    def class_unit_counts(self) -> np.ndarray:
        """Like `class_effective_counts`, but counting independent units."""
        if self.groups is None:
            return self.class_effective_counts
        if self.weights is not None:
            return self._count_effective_units(self.unit_ids, self.weights)
        is_tested = self.is_always_tested
        return np.array(
            count_units_per_class(self.y[is_tested], self.unit_ids[is_tested], self.class_count)
        )

    @cached_property
    def probabilities(self) -> np.ndarray | None:
        """Calibrated probabilities, NaN in uncalibrated repeats; or else the uncalibrated ones."""
        calibrated = self.predictions.calibrated_probabilities
        if calibrated is None:
            return self.predictions.probabilities
        padding = np.full((self.shape[0] - len(calibrated), *calibrated.shape[1:]), np.nan)
        return np.concatenate([calibrated, padding])

    @cached_property
    def is_always_tested(self) -> np.ndarray:
        """Mask of the rows that every repeat tests. Time splits never test the earliest rows."""
        return self.predictions.fold_indices.min(axis=0) >= 0

    def sum_by_fold(self, values: np.ndarray) -> np.ndarray:
        """Sum `values` of shape (repeat_count, row_count) to shape (repeat_count, fold_count)."""
        sums = np.bincount(self._flat_fold_indices, self._select_tested(values), prod(self.shape))
        return sums.reshape(self.shape)

    def sum_weighted_by_fold(self, values: np.ndarray) -> np.ndarray:
        """Like `sum_by_fold`, with each value multiplied by its row's sample weight."""
        return self.sum_by_fold(values if self.weights is None else values * self.weights)

    def _count_effective_units(self, unit_ids: np.ndarray, weights: np.ndarray) -> np.ndarray:
        is_tested = self.is_always_tested
        return count_effective_class_units(
            self.y[is_tested], unit_ids[is_tested], self.class_count, weights[is_tested]
        )

    def _compute_confusion_matrices(self, weights: np.ndarray | None) -> np.ndarray:
        y, y_pred = self._select_tested(self.y), self._select_tested(self.y_pred)
        matrices = compute_confusion_matrices(
            y, y_pred, self.class_count, self._flat_fold_indices, prod(self.shape), weights
        )
        return matrices.reshape(*self.shape, *matrices.shape[1:])

    @cached_property
    def _one_vs_rest_problems(self) -> list["LabeledPredictions"]:
        return [
            LabeledPredictions(
                (self.y == label).astype(np.int8),
                self.predictions.select_class(label),
                (self.y_pred == label).astype(np.int8),
                self.groups,
                self.time_blocks,
                self.weights,
            )
            for label in range(self.class_count)
        ]

    @cached_property
    def _is_in_mixed_group(self) -> np.ndarray:
        if self.groups is None:
            return np.zeros(len(self.y), bool)
        _, first_rows, group_ids = np.unique(self.groups, return_index=True, return_inverse=True)
        return np.bincount(group_ids, self.y != self.y[first_rows][group_ids])[group_ids] > 0

    def _compute_pooled_curves(self, scores: np.ndarray) -> FoldCurves:
        return FoldCurves.from_scores(
            self.y, scores, np.minimum(self.predictions.fold_indices, 0), 1, self.weights
        )

    @cached_property
    def _flat_fold_indices(self) -> np.ndarray:
        """Each tested row's fold, numbered consecutively through all repeats."""
        repeat_count, fold_count = self.shape
        return self._select_tested(
            self.predictions.fold_indices + fold_count * np.arange(repeat_count)[:, None]
        )

    def _select_tested(self, values: np.ndarray) -> np.ndarray:
        fold_indices = self.predictions.fold_indices
        return np.broadcast_to(values, fold_indices.shape)[fold_indices >= 0]
