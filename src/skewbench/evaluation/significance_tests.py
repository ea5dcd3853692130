"""Significance tests that papers commonly report. No per-dataset verdict depends on them.

They use scipy.special, since importing scipy.stats would take longer than scoring a dataset.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

SCORE_TOLERANCE = 1e-12
"""Scores that differ by less count as equal, since summation order can cause that difference."""


class CorrectedTTestResult(NamedTuple):
    mean_difference: float
    p_value: float
    fold_count: int


def compute_welch_p_value(a: np.ndarray, b: np.ndarray) -> float:
    """Apply the papers' two-sided Welch test to repeat scores; NaN if either has fewer than two."""
    a, b = a[~np.isnan(a)], b[~np.isnan(b)]
    if min(len(a), len(b)) < 2:
        return np.nan
    difference = abs(a.mean() - b.mean())
    if max(np.ptp(a), np.ptp(b)) < SCORE_TOLERANCE:
        return float(difference < SCORE_TOLERANCE)
    variance_a, variance_b = a.var(ddof=1) / len(a), b.var(ddof=1) / len(b)
    df = (variance_a + variance_b) ** 2 / (
        variance_a**2 / (len(a) - 1) + variance_b**2 / (len(b) - 1)
    )
    return float(2 * stdtr(df, -difference / np.sqrt(variance_a + variance_b)))


def compute_corrected_t_test(differences: np.ndarray) -> CorrectedTTestResult:
    """Apply the corrected resampled t-test of Bouckaert and Frank (2004).

    Training sets overlap, so the variance of the mean is not s^2 / n but s^2 (1 / n + test rows /
    training rows).

    Parameters
    ----------
    differences : ndarray of shape (repeat_count, fold_count)
        Paired differences between two methods' fold scores. NaN entries are ignored.

    Returns
    -------
    CorrectedTTestResult
    """
    values = differences[~np.isnan(differences)]
    value_count, fold_count = len(values), differences.shape[1]
    mean = float(values.mean()) if value_count else np.nan
    if abs(mean) < SCORE_TOLERANCE:
        mean = 0.0
    if value_count < 2 or fold_count < 2:
        return CorrectedTTestResult(mean, np.nan, value_count)
    if np.ptp(values) < SCORE_TOLERANCE:
        # The t statistic is undefined at zero variance. Use the sign test, so that two folds that
        # happen to agree do not give p = 0.
        return CorrectedTTestResult(mean, 2.0 ** (1 - value_count) if mean else 1.0, value_count)
    standard_error = np.sqrt(values.var(ddof=1) * (1 / value_count + 1 / (fold_count - 1)))
    return CorrectedTTestResult(
        mean, float(2 * stdtr(value_count - 1, -abs(mean) / standard_error)), value_count
    )


def apply_holm_correction(p_values: list[float]) -> list[float]:
    """Apply Holm's step-down adjustment. A NaN does not count as a test, and stays NaN."""
    adjusted = np.array(p_values, dtype=np.float64)
    order = np.argsort(adjusted)[: np.sum(~np.isnan(adjusted))]
    adjusted[order] = np.minimum(
        1, np.maximum.accumulate(adjusted[order] * np.arange(len(order), 0, -1))
    )
    return adjusted.tolist()
