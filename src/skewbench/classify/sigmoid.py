"""Univariate logistic regression, which maps decision scores to log odds."""

import numpy as np


def compute_sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def fit_sigmoids(
    scores: np.ndarray, target: np.ndarray, weights: np.ndarray, iteration_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a weighted logistic regression to each column of `scores` by damped Newton steps.

    Unlike `utils.newton`, it fits all columns at once and has no line search. That solver's result
    differs by up to 1e-8, which would change the scores of `auto`.

    Parameters
    ----------
    scores : ndarray of shape (n_samples, n_columns)
        Standardized decision scores.
    target : ndarray of shape (n_samples, 1)
        Target probabilities.
    weights : ndarray of shape (n_samples,)
    iteration_count : int

    Returns
    -------
    slope, offset : ndarray of shape (n_columns,)
    """
    slope, offset = np.zeros((2, scores.shape[1]))
    for _ in range(iteration_count):
        probabilities = compute_sigmoid(slope * scores + offset)
        residuals, hessian_weights = target - probabilities, probabilities * (1 - probabilities)
        total_weight = weights @ hessian_weights + 1e-9
        mean = weights @ (hessian_weights * scores) / total_weight
        centered = scores - mean
        slope_step = (
            weights @ (residuals * centered) / (weights @ (hessian_weights * centered**2) + 1e-9)
        )
        offset_step = weights @ residuals / total_weight - slope_step * mean
        damping = np.maximum(np.hypot(slope_step, offset_step) / 2, 1)
        slope += slope_step / damping
        offset += offset_step / damping
    return slope, offset
