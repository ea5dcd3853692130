"""Kernel ridge regression on each feature's estimated effect on the label.

An additive model first fits a piecewise linear function per numeric feature and a value per
category. The kernel uses distances between these effects, so an uninformative feature contributes
little and a categorical feature needs one dimension.
"""

from dataclasses import dataclass

import numpy as np

from skewbench.classify.auto.column_types import is_binary_column
from skewbench.classify.auto.ridge import (
    KERNEL_PENALTIES,
    KernelRidge,
    center_and_weight,
    fit_kernel_ridge,
)
from skewbench.classify.auto.sample_weights import (
    compute_balanced_weights,
    compute_effective_sample_size,
)

_MAX_RAMPS_PER_COLUMN = 6
_MAX_RAMP_COUNT = 400
_BALANCE_EXPONENT = 0.5
_GAMMA_FACTOR = 0.3


@dataclass(frozen=True, eq=False)
class Ramps:
    """Piecewise linear basis: X, plus 0-to-1 ramps between quantiles of non-binary columns."""

    columns: np.ndarray
    starts: np.ndarray
    widths: np.ndarray
    """`columns`, `starts` and `widths` have one entry per ramp."""
    shrink: np.ndarray
    """Scale of each column's linear term, lower for a column that also has ramps."""

    @classmethod
    def from_features(cls, X: np.ndarray) -> "Ramps":
        is_binary = is_binary_column(X)
        numeric_columns = np.flatnonzero(~is_binary)
        ramps_per_column = min(
            _MAX_RAMPS_PER_COLUMN, _MAX_RAMP_COUNT // max(len(numeric_columns), 1)
        )
        knots = np.quantile(X, np.linspace(0, 1, ramps_per_column + 1), axis=0)[:, numeric_columns]
        columns, widths = np.tile(numeric_columns, ramps_per_column), np.diff(knots, axis=0).ravel()
        # Tied values give tied knots. The ramp is then a step just above the knot.
        starts, widths = knots[:-1].ravel() + 1e-9, np.maximum(widths, 1e-6)
        return cls(columns, starts, widths, np.where(is_binary, 1, 0.5))

    def transform(self, X: np.ndarray) -> np.ndarray:
        ramps = (X.take(self.columns, axis=1) - self.starts) / self.widths
        return np.hstack([X * self.shrink, ramps.clip(0, 1)])


@dataclass(frozen=True, eq=False)
class EffectKernel:
    ramps: Ramps
    effects: np.ndarray
    """Shape (n_basis_functions, n_features). Maps the basis to each feature's effect."""
    stretch: np.ndarray
    """Scale of each input column. The kernel also uses these, as the effects miss interactions."""
    kernel: KernelRidge

    def predict_scores(self, X: np.ndarray) -> np.ndarray:
        return self.kernel.predict_scores(
            np.hstack([X * self.stretch, self.ramps.transform(X) @ self.effects])
        )


def cross_fit_effect_kernel(
    X: np.ndarray,
    y: np.ndarray,
    fold_masks: list[np.ndarray],
    landmarks: np.ndarray,
    feature_indices: np.ndarray,
) -> tuple[EffectKernel, np.ndarray]:
    """Return a model fitted to all rows, and the out-of-fold scores."""
    ramps = Ramps.from_features(X)
    basis = ramps.transform(X)
    feature_membership = np.r_[feature_indices, feature_indices[ramps.columns]][
        :, None
    ] == np.arange(feature_indices[-1] + 1)

    def fit_subset(train_mask: np.ndarray) -> tuple[EffectKernel, np.ndarray]:
        effects = (
            feature_membership * _fit_additive_model(basis[train_mask], y[train_mask])[:, None]
        )
        feature_effects = basis @ effects
        weights = compute_balanced_weights(y[train_mask], _BALANCE_EXPONENT)
        effect_variances = (
            weights @ (feature_effects[train_mask] - weights @ feature_effects[train_mask]) ** 2
            + 1e-18
        )
        column_scales = (effect_variances[feature_indices] / effect_variances.mean() + 0.05) ** 0.25
        # The columns and the effects each contribute half of the squared distance.
        column_scales /= np.sqrt(column_scales**2 @ X[train_mask].var(axis=0) + 1e-18)
        effect_scale = np.sqrt(effect_variances.sum())
        features = np.hstack([X * column_scales, feature_effects / effect_scale])
        centers = features[landmarks[train_mask[landmarks]]]
        kernel = fit_kernel_ridge(features[train_mask], y[train_mask], centers, _GAMMA_FACTOR)
        return EffectKernel(ramps, effects / effect_scale, column_scales, kernel), features

    out_of_fold_scores = np.zeros((len(y), len(KERNEL_PENALTIES)))
    for test_mask in fold_masks:
        model, features = fit_subset(~test_mask)
        out_of_fold_scores[test_mask] = model.kernel.predict_scores(features[test_mask])
    return fit_subset(np.ones_like(y))[0], out_of_fold_scores


def _fit_additive_model(basis: np.ndarray, y: np.ndarray) -> np.ndarray:
    X_weighted, target, _ = center_and_weight(basis, y, _BALANCE_EXPONENT)
    gram = X_weighted.T @ X_weighted
    penalty = (np.trace(gram) + 1e-12) / compute_effective_sample_size(y)
    return np.linalg.solve(gram + penalty * np.eye(len(gram)), target @ X_weighted)
