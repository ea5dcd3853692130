"""Estimators of ROC AUC and average precision that small or grouped test folds do not bias."""

from dataclasses import dataclass

import numpy as np

from skewbench.metrics.base import RankingMetric
from skewbench.metrics.confusion_matrix import compute_nanmean, compute_ratio
from skewbench.metrics.curves import FoldCurves
from skewbench.metrics.labeled_predictions import LabeledPredictions


@dataclass(frozen=True, kw_only=True)
class RocAuc(RankingMetric):
    """ROC AUC without within-group pairs, since two new rows come from different groups."""

    def get_curves(self, problem: LabeledPredictions) -> FoldCurves:
        return problem.pooled_curves if _has_single_group_folds(problem) else problem.curves

    def score_binary_folds(self, problem: LabeledPredictions) -> np.ndarray:
        if not problem.has_mixed_groups or _has_single_group_folds(problem):
            return problem.curves.compute_roc_auc()
        return _compute_between_group_auc(problem)

    def score_binary_repeats(self, problem: LabeledPredictions) -> np.ndarray:
        if _has_single_group_folds(problem):
            return problem.pooled_curves.compute_roc_auc()[:, 0]
        return compute_nanmean(self.score_binary_folds(problem))


def _has_single_group_folds(problem: LabeledPredictions) -> bool:
    """Return whether folds average under two groups, so between-group pairs must span folds."""
    if problem.groups is None or not problem.has_mixed_groups:
        return False
    return (
        len(np.unique(problem.groups[problem.predictions.fold_indices[0] >= 0]))
        < 2 * problem.shape[1]
    )


def _compute_between_group_auc(problem: LabeledPredictions) -> np.ndarray:
    """Compute each fold's AUC from its Mann-Whitney statistic minus those of its groups."""
    assert problem.groups is not None
    fold_indices = problem.predictions.fold_indices
    group_ids = np.unique(problem.groups, return_inverse=True)[1]
    tested_group_ids = np.where(fold_indices >= 0, group_ids, -1)
    group_curves = FoldCurves.from_scores(
        problem.y,
        problem.predictions.scores,
        tested_group_ids,
        int(group_ids.max()) + 1,
        problem.weights,
    )
    group_sizes = np.bincount(group_ids)[group_ids]

    def subtract_groups(fold_totals: np.ndarray, group_totals: np.ndarray) -> np.ndarray:
        return fold_totals - problem.sum_by_fold(group_totals[:, group_ids] / group_sizes)

    curves = problem.curves, group_curves
    pair_counts = [curve.positive_counts * curve.negative_counts for curve in curves]
    concordant_counts = [
        np.nan_to_num(curve.compute_roc_auc()) * pair_count
        for curve, pair_count in zip(curves, pair_counts, strict=True)
    ]
    between_counts = subtract_groups(*pair_counts)
    # Rounding error must not give pairs to a fold that has none between groups.
    if problem.weights is None:
        between_counts = between_counts.round()
    else:
        between_counts[between_counts < 1e-9 * pair_counts[0]] = 0
    between_counts[~problem.curves.is_defined] = 0
    return np.clip(compute_ratio(subtract_groups(*concordant_counts), between_counts), 0, 1)


@dataclass(frozen=True, kw_only=True)
class AveragePrecision(RankingMetric):
    """The mean over positive rows of the leave-one-out precision at their scores."""

    def get_curves(self, problem: LabeledPredictions) -> FoldCurves:
        return problem.precision_curves

    def score_binary_folds(self, problem: LabeledPredictions) -> np.ndarray:
        """Return per-fold values. If folds are pooled, average over each fold's positive rows."""
        curves, scores = problem.precision_curves, problem.pooled_scores
        if scores is None:
            return curves.compute_average_precision()
        is_positive = (problem.y == 1) & (problem.predictions.fold_indices >= 0) & curves.is_defined
        repeat_indices, row_indices = np.nonzero(is_positive)
        order = np.lexsort((-scores[repeat_indices, row_indices], repeat_indices))
        precision = np.zeros(scores.shape)
        precision[repeat_indices[order], row_indices[order]] = curves.get_positive_precisions()
        means = compute_ratio(
            problem.sum_weighted_by_fold(precision), problem.sum_weighted_by_fold(is_positive)
        )
        return np.where(problem.curves.is_defined, means, np.nan)

    def compute_pooled(self, labeled_predictions: LabeledPredictions) -> np.ndarray:
        return self.compute_per_repeat(labeled_predictions)
