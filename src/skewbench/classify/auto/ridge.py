"""Class-weighted ridge regression on the label, for multiple penalties at once.

Each `cross_fit_*` function fits one model per inner fold, on the rows outside the fold. It returns
the average of these models, and out-of-fold scores of shape (n_samples, n_penalties).
"""

from dataclasses import dataclass

import numpy as np

from skewbench.classify.auto.sample_weights import (
    compute_balanced_weights,
    compute_effective_sample_size,
)

LINEAR_PENALTIES = np.array([0.03, 0.15, 0.75, 4, 20])
"""In units of total feature variance per effective sample, so they apply to any dataset."""
KERNEL_PENALTIES = np.array([0.03, 0.2, 1.5, 10])

_KERNEL_BALANCE_EXPONENT = 0.4
_MAX_SYSTEM_SIZE = 1000
_JITTER = 1e-5


@dataclass(frozen=True, eq=False)
class LinearRidge:
    slopes: np.ndarray
    intercepts: np.ndarray

    def predict_scores(self, X: np.ndarray) -> np.ndarray:
        return X @ self.slopes + self.intercepts


@dataclass(frozen=True, eq=False)
class KernelRidge:
    landmarks: np.ndarray
    gamma: float
    ridge: LinearRidge

    def predict_scores(self, X: np.ndarray) -> np.ndarray:
        return self.ridge.predict_scores(
            _apply_rbf(_compute_squared_distances(X, self.landmarks), self.gamma)
        )


def cross_fit_linear_ridge(
    X: np.ndarray, y: np.ndarray, fold_masks: list[np.ndarray], *, screen_features: bool
) -> tuple[LinearRidge, np.ndarray]:
    """Cross-fit linear ridge regression.

    `screen_features` scales each column by its squared t statistic, which suppresses weak ones.
    """
    fold_models = []
    for test_mask in fold_masks:
        X_weighted, target, mean = center_and_weight(
            X[~test_mask], y[~test_mask], balance_exponent=1
        )
        variance = np.einsum("ij,ij->j", X_weighted, X_weighted) + 1e-12
        r_squared = (target @ X_weighted) ** 2 / variance
        selected: slice | np.ndarray = slice(None)
        if min(X_weighted.shape) > _MAX_SYSTEM_SIZE:
            selected = np.argsort(-r_squared, kind="stable")[:_MAX_SYSTEM_SIZE]
        column_scales = (
            r_squared / (1.001 - r_squared) + 1e-12 if screen_features else np.ones(len(mean))
        )
        column_scales = column_scales[selected] / np.sqrt(
            column_scales[selected] ** 2 @ variance[selected]
        )
        X_weighted = X_weighted[:, selected] * column_scales
        penalty = np.eye(min(X_weighted.shape)) / compute_effective_sample_size(y[~test_mask])
        if X_weighted.shape[1] > len(X_weighted):
            coefficients = X_weighted.T @ _solve_ridge(
                X_weighted @ X_weighted.T, penalty, target, LINEAR_PENALTIES
            )
        else:
            coefficients = _solve_ridge(
                X_weighted.T @ X_weighted, penalty, target @ X_weighted, LINEAR_PENALTIES
            )
        slopes = np.zeros((len(mean), len(LINEAR_PENALTIES)))
        slopes[selected] = column_scales[:, None] * coefficients
        fold_models.append(LinearRidge(slopes, -mean @ slopes))
    return _average_fold_models(fold_models, X, fold_masks)


def cross_fit_kernel_ridge(
    X: np.ndarray,
    y: np.ndarray,
    fold_masks: list[np.ndarray],
    landmarks: np.ndarray,
    gamma_factor: float,
    balance_exponent: float = _KERNEL_BALANCE_EXPONENT,
) -> tuple[KernelRidge, np.ndarray]:
    """Cross-fit ridge regression on RBF features centered on X[landmarks].

    Gamma is `gamma_factor` divided by the mean squared distance between the landmarks.
    """
    gamma, rbf_features, center_kernel = _compute_rbf_features(X, X[landmarks], gamma_factor)
    fold_models = []
    for test_mask in fold_masks:
        # Exclude held-out landmarks: new rows are never landmarks, so their scores would be biased.
        selected = np.flatnonzero(~test_mask[landmarks])
        fold_kernel = center_kernel[selected].take(selected, axis=1)
        model = _fit_rbf_ridge(
            rbf_features[~test_mask].take(selected, axis=1),
            y[~test_mask],
            fold_kernel,
            balance_exponent,
        )
        slopes = np.zeros((len(landmarks), len(KERNEL_PENALTIES)))
        slopes[selected] = model.slopes
        fold_models.append(LinearRidge(slopes, model.intercepts))
    ridge, out_of_fold_scores = _average_fold_models(fold_models, rbf_features, fold_masks)
    return KernelRidge(X[landmarks], gamma, ridge), out_of_fold_scores


def fit_kernel_ridge(
    X: np.ndarray, y: np.ndarray, centers: np.ndarray, gamma_factor: float
) -> KernelRidge:
    gamma, rbf_features, center_kernel = _compute_rbf_features(X, centers, gamma_factor)
    return KernelRidge(
        centers, gamma, _fit_rbf_ridge(rbf_features, y, center_kernel, _KERNEL_BALANCE_EXPONENT)
    )


def center_and_weight(
    X: np.ndarray, y: np.ndarray, balance_exponent: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Reduce weighted least squares to an unweighted problem with no intercept.

    Return X (modified in place), the transformed target, and the weighted mean of X.
    """
    weights = compute_balanced_weights(y, balance_exponent)
    mean, sqrt_weights, positive_fraction = weights @ X, np.sqrt(weights), weights @ y
    X -= mean
    X *= sqrt_weights[:, None]
    return (
        X,
        sqrt_weights
        * (y - positive_fraction)
        / np.sqrt(positive_fraction * (1 - positive_fraction)),
        mean,
    )


def _compute_rbf_features(
    X: np.ndarray, centers: np.ndarray, gamma_factor: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return gamma, and the kernel matrices K(X, centers) and K(centers, centers)."""
    center_distances = _compute_squared_distances(centers, centers)
    gamma = gamma_factor / max(float(center_distances.sum()) / max(center_distances.size, 1), 1e-12)
    return (
        gamma,
        _apply_rbf(_compute_squared_distances(X, centers), gamma),
        _apply_rbf(center_distances, gamma),
    )


def _apply_rbf(distances: np.ndarray, gamma: float) -> np.ndarray:
    distances *= -gamma
    return np.exp(distances, out=distances)


def _fit_rbf_ridge(
    rbf_features: np.ndarray, y: np.ndarray, center_kernel: np.ndarray, balance_exponent: float
) -> LinearRidge:
    X_weighted, target, mean = center_and_weight(rbf_features, y, balance_exponent)
    center_kernel = center_kernel + _JITTER * np.eye(len(center_kernel))
    variance = max(1 - center_kernel.sum() / max(center_kernel.size, 1), _JITTER)
    penalty = center_kernel * (variance / compute_effective_sample_size(y))
    slopes = _solve_ridge(X_weighted.T @ X_weighted, penalty, target @ X_weighted, KERNEL_PENALTIES)
    return LinearRidge(slopes, -mean @ slopes)


def _solve_ridge(
    gram: np.ndarray, penalty: np.ndarray, target: np.ndarray, alphas: np.ndarray
) -> np.ndarray:
    return np.stack([np.linalg.solve(gram + alpha * penalty, target) for alpha in alphas], axis=1)


def _average_fold_models(
    fold_models: list[LinearRidge], features: np.ndarray, fold_masks: list[np.ndarray]
) -> tuple[LinearRidge, np.ndarray]:
    out_of_fold_scores = np.zeros((len(features), len(fold_models[0].intercepts)))
    for model, test_mask in zip(fold_models, fold_masks, strict=True):
        out_of_fold_scores[test_mask] = model.predict_scores(features[test_mask])
    slopes = np.mean([model.slopes for model in fold_models], axis=0)
    return LinearRidge(
        slopes, np.mean([model.intercepts for model in fold_models], axis=0)
    ), out_of_fold_scores


def _compute_squared_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    distances = A @ B.T
    distances *= -2
    distances += np.einsum("ij,ij->i", A, A)[:, None]
    distances += np.einsum("ij,ij->i", B, B)
    return np.maximum(distances, 0, out=distances)
