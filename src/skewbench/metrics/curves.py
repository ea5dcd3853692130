"""ROC and precision-recall curves, one per fold, vectorized over all folds.

scikit-learn's functions take one fold per call, which adds up to seconds per dataset.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from skewbench.data.sample_weights import compute_quantiles, select_weights
from skewbench.metrics.confusion_matrix import compute_ratio

CURVE_GRID = np.arange(101) / 100


@dataclass(frozen=True)
class FoldCurves:
    """The concatenated curves of all folds that contain both classes.

    Each fold has one point per distinct score, in descending order of score.
    """

    is_defined: np.ndarray
    """Mask of shape (repeat_count, fold_count): whether the fold contains both classes."""
    flat_fold_indices: np.ndarray
    """Each point's fold, as an index into `is_defined.ravel()`."""
    recall: np.ndarray
    false_positive_rate: np.ndarray
    precision: np.ndarray
    positive_counts: np.ndarray
    negative_counts: np.ndarray
    """Like `positive_counts`, of shape (repeat_count, fold_count). Both are sums of weights."""
    positive_point_indices: np.ndarray = field(default_factory=lambda: np.zeros(0, np.intp))
    """The point of each positive row, in ascending order."""
    positive_weights: np.ndarray | None = None
    """The sample weights of the rows of `positive_point_indices`."""

    @classmethod
    def from_scores(
        cls,
        y: np.ndarray,
        scores: np.ndarray,
        fold_indices: np.ndarray,
        fold_count: int,
        weights: np.ndarray | None = None,
    ) -> "FoldCurves":
        """Compute the curve of every fold.

        Parameters
        ----------
        y : ndarray of shape (row_count,)
            Binary labels.
        scores, fold_indices : ndarray of shape (repeat_count, row_count)
            As in `Predictions`.
        fold_count : int
            Number of folds per repeat.
        weights : ndarray of shape (row_count,), optional
            Sample weights.

        Returns
        -------
        FoldCurves
        """
        repeat_count = len(scores)
        order = np.argsort(-scores, axis=1)
        # Small integers make the stable sort a radix sort.
        sorted_folds = np.take_along_axis(
            fold_indices.astype(np.min_scalar_type(-fold_count)), order, axis=1
        )
        order = np.take_along_axis(order, np.argsort(sorted_folds, axis=1, kind="stable"), axis=1)
        sorted_folds = np.take_along_axis(fold_indices, order, axis=1)
        is_tested = sorted_folds >= 0
        flat_folds = (sorted_folds + fold_count * np.arange(repeat_count)[:, None])[is_tested]
        is_positive = y[order[is_tested]] == 1
        sorted_scores = np.take_along_axis(scores, order, axis=1)[is_tested]

        row_counts = np.bincount(flat_folds, minlength=repeat_count * fold_count)
        positive_counts = np.bincount(flat_folds[is_positive], minlength=repeat_count * fold_count)
        is_defined = (positive_counts > 0) & (positive_counts < row_counts)
        is_last_of_tie = np.append(
            (sorted_scores[1:] != sorted_scores[:-1]) | (flat_folds[1:] != flat_folds[:-1]), True
        )
        point_indices = np.flatnonzero(is_last_of_tie & is_defined[flat_folds])
        flat_folds = flat_folds[point_indices]
        fold_ends = np.cumsum(row_counts)

        def accumulate_by_fold(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            # Totals come from the same cumulative sum, so that every curve ends at exactly 1.
            sums = np.concatenate([[0], np.cumsum(values)])
            starts = sums[fold_ends - row_counts]
            return sums[point_indices + 1] - starts[flat_folds], sums[fold_ends] - starts

        sorted_weights = None if weights is None else weights[order[is_tested]]
        (true_positives, positive_totals), (false_positives, negative_totals) = (
            accumulate_by_fold(mask if sorted_weights is None else mask * sorted_weights)
            for mask in (is_positive, ~is_positive)
        )
        positive_rows = np.flatnonzero(is_positive & np.repeat(is_defined, row_counts))
        return cls(
            is_defined.reshape(repeat_count, fold_count),
            flat_folds,
            recall=true_positives / positive_totals[flat_folds],
            false_positive_rate=false_positives / negative_totals[flat_folds],
            precision=true_positives / (true_positives + false_positives),
            positive_counts=positive_totals.reshape(repeat_count, fold_count),
            negative_counts=negative_totals.reshape(repeat_count, fold_count),
            positive_point_indices=point_indices.searchsorted(positive_rows),
            positive_weights=select_weights(sorted_weights, positive_rows),
        )

    def with_leave_one_out_precision(self) -> "FoldCurves":
        """Estimate the precision at each positive row's score from the other rows.

        A positive row always reaches a threshold set at its own score. Counting it inflates the
        precision, most of all where positive rows are few.
        """
        if self.positive_weights is not None:
            return replace(self, precision=self._compute_weighted_precision(self.positive_weights))
        positive_count = self.positive_counts.take(self.flat_fold_indices)
        true_positives = np.rint(self.recall * positive_count)
        false_positives = np.rint(
            self.false_positive_rate * self.negative_counts.take(self.flat_fold_indices)
        )
        # Upweight the other positive rows to their full count, which preserves the prevalence.
        weight = positive_count / np.maximum(positive_count - 1, 1)
        other_positives = np.maximum(true_positives - 1, 0) * weight
        precision = compute_ratio(other_positives, other_positives + false_positives)
        # No other row reaches the top row's score, so it takes the next threshold.
        top_points = np.flatnonzero(np.isnan(precision))
        precision[top_points] = precision[top_points + 1]
        return replace(self, precision=np.where(positive_count > 1, precision, self.precision))

    def get_positive_precisions(self) -> np.ndarray:
        """Return the precision at each positive row, ordered by fold and by descending score."""
        return self.precision[self.positive_point_indices]

    def with_positive_weight(self, weight: float) -> "FoldCurves":
        """Return the curves for a sample weight of `weight` on each positive row."""
        weighted_precision = weight * self.precision
        return replace(
            self, precision=weighted_precision / (weighted_precision + (1 - self.precision))
        )

    def compute_roc_auc(self) -> np.ndarray:
        width = self.false_positive_rate - self._get_previous(self.false_positive_rate)
        return self._sum_by_fold(width * (self.recall + self._get_previous(self.recall)) / 2)

    def compute_average_precision(self) -> np.ndarray:
        return self._sum_by_fold((self.recall - self._get_previous(self.recall)) * self.precision)

    def interpolate_roc(self) -> np.ndarray:
        """Return each repeat's fold-mean recall at the false positive rates `CURVE_GRID`."""
        point_indices = self._search_by_fold(self.false_positive_rate, CURVE_GRID[:-1], "right")
        left_rate = self._get_previous(self.false_positive_rate)[point_indices]
        left_recall = self._get_previous(self.recall)[point_indices]
        fraction = (CURVE_GRID[:-1] - left_rate) / (
            self.false_positive_rate[point_indices] - left_rate
        )
        recall = left_recall + fraction * (self.recall[point_indices] - left_recall)
        return self._average_by_repeat(np.pad(recall, ((0, 0), (0, 1)), constant_values=1))

    def interpolate_precision_recall(self) -> np.ndarray:
        """Return each repeat's fold-mean precision where recall first reaches `CURVE_GRID`."""
        point_indices = self._search_by_fold(self.recall, np.maximum(CURVE_GRID, 1e-6), "left")
        return self._average_by_repeat(self.precision[point_indices])

    def _compute_weighted_precision(self, weights: np.ndarray) -> np.ndarray:
        """Return each point's leave-one-out precision, averaged over its positive rows."""
        points = self.positive_point_indices
        folds = self.flat_fold_indices[points]
        has_other_positives = np.bincount(folds)[folds] > 1
        is_only_top_row = (
            (np.diff(folds, prepend=-1) != 0)
            & (np.bincount(points)[points] == 1)
            & (self.false_positive_rate[points] == 0)
        )
        thresholds = points + is_only_top_row
        totals = self.positive_counts.take(folds)
        other_recall = compute_ratio(self.recall[thresholds] * totals - weights, totals - weights)
        true_positives = np.clip(other_recall, 0, 1) * totals
        false_positives = self.false_positive_rate[thresholds] * self.negative_counts.take(folds)
        row_precisions = np.where(
            has_other_positives,
            compute_ratio(true_positives, true_positives + false_positives),
            self.precision[points],
        )
        point_weights = np.bincount(points, weights, len(self.precision))
        sums = np.bincount(points, weights * row_precisions, len(self.precision))
        return np.where(point_weights > 0, compute_ratio(sums, point_weights), self.precision)

    def _search_by_fold(
        self, sorted_values: np.ndarray, levels: np.ndarray, side: str
    ) -> np.ndarray:
        """Apply `searchsorted` within each defined fold; return one row of indices per fold.

        `sorted_values` lie in [0, 1], so an offset of 2 per fold keeps the folds' ranges disjoint.
        """
        offset_levels = 2 * np.flatnonzero(self.is_defined)[:, None] + levels
        return (2 * self.flat_fold_indices + sorted_values).searchsorted(offset_levels, side)  # type: ignore[call-overload]

    def _get_previous(self, values: np.ndarray) -> np.ndarray:
        """Return the value at each point's predecessor on its curve, or 0 for a first point."""
        return np.where(np.diff(self.flat_fold_indices, prepend=-1) == 0, np.roll(values, 1), 0.0)

    def _sum_by_fold(self, values: np.ndarray) -> np.ndarray:
        sums = np.bincount(self.flat_fold_indices, values, self.is_defined.size).reshape(
            self.is_defined.shape
        )
        return np.where(self.is_defined, sums, np.nan)

    def _average_by_repeat(self, curves: np.ndarray) -> np.ndarray:
        fold_curves = np.zeros((*self.is_defined.shape, len(CURVE_GRID)))
        fold_curves[self.is_defined] = curves
        return compute_ratio(fold_curves.sum(axis=1), self.is_defined.sum(axis=1, keepdims=True))


def compute_mean_and_sd(curves: np.ndarray) -> np.ndarray:
    """Stack the mean and standard deviation over the rows of `curves`, ignoring all-NaN rows."""
    curves = curves[~np.isnan(curves).all(axis=1)]
    mean_and_sd = np.full((2, curves.shape[1]), np.nan)
    if len(curves):
        mean_and_sd[0] = curves.mean(axis=0)
    if len(curves) > 1:
        mean_and_sd[1] = curves.std(axis=0, ddof=1)
    return mean_and_sd


def compute_calibration_curve(
    y: np.ndarray, probabilities: np.ndarray, bin_count: int = 10, weights: np.ndarray | None = None
) -> np.ndarray:
    """Compute a calibration curve with quantile bins.

    Parameters
    ----------
    y : ndarray of shape (row_count,)
        Binary labels.
    probabilities : ndarray of shape (repeat_count, row_count)
        NaN entries are ignored.
    bin_count : int, default=10
    weights : ndarray of shape (row_count,), optional
        Sample weights. The bins then have equal total weight.

    Returns
    -------
    ndarray of shape (2, nonempty_bin_count)
        The mean predicted probability and the fraction of positives in each bin.
    """
    is_valid = ~np.isnan(probabilities)
    valid_probabilities = probabilities[is_valid]
    if weights is not None:
        weights = np.broadcast_to(weights, probabilities.shape)[is_valid]
    bin_edges = compute_quantiles(valid_probabilities, np.linspace(0, 1, bin_count + 1), weights)
    bin_indices = np.searchsorted(bin_edges[1:-1], valid_probabilities)
    bin_sizes = np.bincount(bin_indices, weights)
    is_positive = np.broadcast_to(y == 1, probabilities.shape)[is_valid]
    sums = np.array(
        [
            np.bincount(bin_indices, values if weights is None else values * weights)
            for values in (valid_probabilities, is_positive)
        ]
    )
    return sums[:, bin_sizes > 0] / bin_sizes[bin_sizes > 0]
