"""Logistic regression by maximum likelihood, with standard errors."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from skewbench.data.scaling import Scaling

_RANK_TOLERANCE = 1e-6
# On separable data the solver continues until some log odds are far beyond this.
_SEPARATION_LOG_ODDS = 10


class LogisticFit(NamedTuple):
    coefficients: np.ndarray
    standard_errors: np.ndarray


def find_collinear_columns(X: np.ndarray) -> np.ndarray:
    """Return the indices of the columns that are affine combinations of the others."""
    X = X.astype(float)
    _, singular_values, right_vectors = np.linalg.svd(
        Scaling.fit(X).transform(X), full_matrices=False
    )
    null_space = right_vectors[singular_values <= _RANK_TOLERANCE * singular_values[0]]
    return np.flatnonzero((np.abs(null_space) > 1e-3).any(axis=0))


def fit_logistic_regression(
    X: np.ndarray, y: np.ndarray, groups: np.ndarray | None
) -> LogisticFit | None:
    """Fit an unpenalized model, or return None if the likelihood has no maximum.

    With `groups`, the standard errors are cluster-robust.
    """
    from sklearn.linear_model import LogisticRegression

    X = X.astype(float)
    scaling = Scaling.fit(X)
    design = np.column_stack([np.ones(len(X)), scaling.transform(X)])
    model = LogisticRegression(C=np.inf, fit_intercept=False, solver="newton-cholesky", tol=1e-12)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The result is checked below.
        coefficients = model.fit(design, y).coef_[0]
    log_odds = design @ coefficients
    if np.abs(log_odds).max() > _SEPARATION_LOG_ODDS and _is_separable(design, y):
        return None

    probabilities = expit(log_odds)
    covariance = np.linalg.inv(design.T @ (design * (probabilities * (1 - probabilities))[:, None]))
    gradients = design * (y - probabilities)[:, None]
    newton_step = covariance @ gradients.sum(axis=0)
    if not (np.abs(newton_step) < 1e-3 * np.sqrt(np.diag(covariance))).all():
        return None
    if groups is not None:
        covariance = covariance @ _compute_cluster_score_covariance(gradients, groups) @ covariance
    standard_errors = np.sqrt(np.diag(covariance))
    return LogisticFit(coefficients[1:] * scaling.factor, standard_errors[1:] * scaling.factor)


def _is_separable(design: np.ndarray, y: np.ndarray) -> bool:
    """Test for complete or quasi-complete separation, by linear programming."""
    from scipy.optimize import linprog

    signed_design = design * np.where(y == 1, 1, -1)[:, None]
    solution = linprog(
        -signed_design.sum(axis=0), A_ub=-signed_design, b_ub=np.zeros(len(y)), bounds=(-1, 1)
    )
    return not solution.success or solution.fun < -1e-6


def _compute_cluster_score_covariance(gradients: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Compute the middle factor of the sandwich estimator, with the small-sample correction."""
    row_count, parameter_count = gradients.shape
    unique_groups, group_indices = np.unique(groups, return_inverse=True)
    group_sums = np.zeros((len(unique_groups), parameter_count))
    np.add.at(group_sums, group_indices, gradients)
    return (
        group_sums.T
        @ group_sums
        * len(unique_groups)
        / (len(unique_groups) - 1)
        * (row_count - 1)
        / (row_count - parameter_count)
    )
