"""Confusion matrices: arrays whose last two axes are the true class and the predicted class."""

from typing import NamedTuple

import numpy as np


class BinaryCounts(NamedTuple):
    """The four entries of binary confusion matrices."""

    tp: np.ndarray
    fn: np.ndarray
    fp: np.ndarray
    tn: np.ndarray

    @classmethod
    def from_matrix(cls, confusion: np.ndarray) -> "BinaryCounts":
        negative, positive = confusion[..., 0, :], confusion[..., 1, :]
        return cls(positive[..., 1], positive[..., 0], negative[..., 1], negative[..., 0])

    def to_matrix(self) -> np.ndarray:
        entries = np.stack([self.tn, self.fp, self.fn, self.tp], axis=-1)
        return entries.reshape(*entries.shape[:-1], 2, 2)


def compute_confusion_matrices(
    y: np.ndarray,
    y_pred: np.ndarray,
    class_count: int,
    subset_indices: np.ndarray,
    subset_count: int,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Compute a confusion matrix for each subset of rows.

    Parameters
    ----------
    y, y_pred : ndarray of shape (row_count,)
        True and predicted class indices.
    class_count : int
    subset_indices : ndarray of shape (row_count,)
        The subset of each row, such as its fold.
    subset_count : int
    weights : ndarray of shape (row_count,), optional
        Sample weights, which are summed in place of the row counts.

    Returns
    -------
    ndarray of shape (subset_count, class_count, class_count)
    """
    flat_indices = (subset_indices.astype(np.intp) * class_count + y) * class_count + y_pred
    return np.bincount(flat_indices, weights, minlength=subset_count * class_count**2).reshape(
        subset_count, class_count, class_count
    )


def to_one_vs_rest(confusion: np.ndarray) -> np.ndarray:
    """Return each class's one-vs-rest matrix, in an array of shape (..., class_count, 2, 2)."""
    tp = np.diagonal(confusion, axis1=-2, axis2=-1)
    true_counts, predicted_counts = confusion.sum(axis=-1), confusion.sum(axis=-2)
    rest_counts = true_counts.sum(axis=-1, keepdims=True) - true_counts
    # Counts may be fractional, and rounding error must not make them negative.
    tn = np.maximum(rest_counts - (predicted_counts - tp), 0)
    return BinaryCounts(tp=tp, fn=true_counts - tp, fp=predicted_counts - tp, tn=tn).to_matrix()


def compute_recalls(confusion: np.ndarray) -> np.ndarray:
    """Return the recall of each class, along the last axis."""
    return compute_ratio(np.diagonal(confusion, axis1=-2, axis2=-1), confusion.sum(axis=-1))


def has_every_class(confusion: np.ndarray) -> np.ndarray:
    return np.all(confusion.sum(axis=-1) > 0, axis=-1)


def compute_ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide elementwise, with NaN where `denominator` is 0."""
    return np.divide(
        numerator, denominator, out=np.full(np.shape(numerator), np.nan), where=denominator != 0
    )


def compute_nanmean(values: np.ndarray, axis: int = -1) -> np.ndarray:
    """Compute `np.nanmean` without its warning for all-NaN slices."""
    return compute_ratio(np.nansum(values, axis=axis), np.sum(~np.isnan(values), axis=axis))
