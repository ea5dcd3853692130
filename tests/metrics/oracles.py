"""Slow, literal implementations of estimators that no library provides."""

import numpy as np


def compute_leave_one_out_precisions(y, scores):
    """Compute, for each positive row, the precision of the other rows at its score."""
    positive_count, precisions = int(y.sum()), []
    for row_index in np.flatnonzero(y):
        other_y, other_scores = np.delete(y, row_index), np.delete(scores, row_index)
        if positive_count == 1:
            precisions.append(1 / np.sum(scores >= scores[row_index]))
            continue
        is_predicted_positive = other_scores >= min(scores[row_index], other_scores.max())
        weights = np.where(other_y == 1, positive_count / (positive_count - 1), 1)
        precisions.append(
            np.average(other_y[is_predicted_positive], weights=weights[is_predicted_positive])
        )
    return np.array(precisions)


def compute_leave_one_out_ap(y, scores):
    return compute_leave_one_out_precisions(y, scores).mean()
