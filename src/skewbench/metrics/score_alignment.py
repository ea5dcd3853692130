"""Put the scores of a repeat's folds on one scale, so that their rows can be ranked together."""

import numpy as np

_HETEROGENEITY_ALPHA = 0.05


def align_fold_scores(
    scores: np.ndarray, fold_indices: np.ndarray, cluster_ids: np.ndarray | None
) -> np.ndarray:
    """Standardize each fold's `scores` in the repeats whose folds differ in location or scale.

    Pooling different scales, as tuning produces, distorts the ranking. Standardizing small folds
    adds noise, so equal scales are left unchanged.

    Parameters
    ----------
    scores, fold_indices : ndarray of shape (repeat_count, row_count)
        As in `Predictions`.
    cluster_ids : ndarray of shape (row_count,) or None
        Clusters of dependent rows, whose common offset is not a difference between models.

    Returns
    -------
    ndarray of shape (repeat_count, row_count)
    """
    aligned = scores.astype(np.float64)
    for repeat_scores, repeat_folds in zip(aligned, fold_indices, strict=True):
        is_tested = repeat_folds >= 0
        values, folds = repeat_scores[is_tested], repeat_folds[is_tested]
        clusters = None if cluster_ids is None else cluster_ids[is_tested]
        if _has_different_scales(values, folds, clusters):
            centered = values - _average_by_index(values, folds)[folds]
            fold_stds = np.sqrt(_average_by_index(centered**2, folds))
            repeat_scores[is_tested] = centered / np.where(fold_stds > 0, fold_stds, 1)[folds]
    return aligned


def _has_different_scales(
    scores: np.ndarray, folds: np.ndarray, cluster_ids: np.ndarray | None
) -> bool:
    # Vote fractions recur across folds: they share a scale, and standardizing would break ties.
    if 2 * len(np.unique(scores)) <= len(scores):
        return False
    samples = [scores, np.abs(scores - scores.mean())]
    if cluster_ids is not None:
        keys = cluster_ids.astype(np.int64) * (int(folds.max()) + 1) + folds
        _, first_rows, clusters = np.unique(keys, return_index=True, return_inverse=True)
        samples, folds = (
            [_average_by_index(values, clusters) for values in samples],
            folds[first_rows],
        )
    return any(_compute_anova_p_value(values, folds) < _HETEROGENEITY_ALPHA for values in samples)


def _compute_anova_p_value(values: np.ndarray, folds: np.ndarray) -> float:
    # Imported lazily: tuning imports this module, and needs no SciPy for most metrics.
    from scipy.special import fdtrc

    fold_count = np.count_nonzero(np.bincount(folds))
    between_df, within_df = fold_count - 1, len(values) - fold_count
    fitted = _average_by_index(values, folds)[folds]
    between_ss, within_ss = np.sum((fitted - values.mean()) ** 2), np.sum((values - fitted) ** 2)
    if not (between_df and within_df and within_ss):
        return 1.0
    return float(fdtrc(between_df, within_df, between_ss * within_df / (within_ss * between_df)))


def _average_by_index(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    return np.bincount(indices, values) / np.maximum(np.bincount(indices), 1)
