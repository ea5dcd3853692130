"""Select and cross-fit the base models of the `auto` classifier."""

from typing import NamedTuple

import numpy as np

from skewbench.classify.auto.boosting import Boosting, cross_fit_boosting
from skewbench.classify.auto.column_types import infer_feature_indices
from skewbench.classify.auto.effects import EffectKernel, cross_fit_effect_kernel
from skewbench.classify.auto.forest import Forest, cross_fit_forest
from skewbench.classify.auto.ridge import (
    KernelRidge,
    LinearRidge,
    cross_fit_kernel_ridge,
    cross_fit_linear_ridge,
)
from skewbench.classify.auto.sample_weights import (
    compute_balanced_weights,
    compute_effective_sample_size,
)

_MAX_COLUMNS_FOR_EFFECT_KERNEL = 1000
_MIN_EFFECTIVE_SIZE_FOR_LINEAR = 100
_MAX_ROWS_FOR_FIVE_FOLDS = 10_000

BaseModel = LinearRidge | KernelRidge | EffectKernel | Forest | Boosting


class CrossFitResult(NamedTuple):
    name: str
    model: BaseModel
    out_of_fold_scores: np.ndarray
    """Shape (n_samples, n_candidates), with one candidate per hyperparameter value."""
    prior_weight: float = 1
    uses_linear_scaling: bool = False


class FitBudget(NamedTuple):
    fold_count: int
    min_landmark_count: int
    tree_fraction: float
    """Fraction of the default number of trees."""

    @classmethod
    def from_problem_size(cls, row_count: int, class_count: int) -> "FitBudget":
        # A class's score combines all its pairs, so each pair needs a smaller budget.
        if class_count > 2:
            return cls(3, 120, max(0.25, 1 / (class_count - 1)))
        return cls(3 if row_count > _MAX_ROWS_FOR_FIVE_FOLDS else 5, 250, 1)


class BaseModelSet:
    """The base models to fit, selected once so that fits to subsets of the rows use the same."""

    def __init__(self, X_scaled: np.ndarray, y: np.ndarray, budget: FitBudget) -> None:
        row_count, column_count = X_scaled.shape
        # With few columns and few minority rows, a linear model mostly wins by chance.
        self.has_linear_models = (
            5 * column_count >= row_count
            or compute_effective_sample_size(y) >= _MIN_EFFECTIVE_SIZE_FOR_LINEAR
        )
        self.has_boosting = column_count < row_count
        self.has_effect_kernel = (
            self.has_boosting and column_count <= _MAX_COLUMNS_FOR_EFFECT_KERNEL
        )
        self.feature_indices = (
            infer_feature_indices(X_scaled) if self.has_boosting else np.arange(column_count)
        )
        self.budget = budget

    def cross_fit(
        self,
        X_scaled: np.ndarray,
        X_asinh: np.ndarray,
        y: np.ndarray,
        fold_masks: list[np.ndarray],
        rng: np.random.Generator,
    ) -> list[CrossFitResult]:
        """Cross-fit each base model. Those that use `X_scaled` come first in the result."""
        landmarks = _sample_landmarks(y, self.budget.min_landmark_count, rng)
        local_kernel = cross_fit_kernel_ridge(
            X_scaled, y, fold_masks, landmarks, gamma_factor=1.5, balance_exponent=1
        )
        smooth_kernel = cross_fit_kernel_ridge(X_asinh, y, fold_masks, landmarks, gamma_factor=0.5)
        results = [
            CrossFitResult("local kernel", *local_kernel, uses_linear_scaling=True),
            CrossFitResult("smooth kernel", *smooth_kernel),
            CrossFitResult(
                "forest", *cross_fit_forest(X_asinh, y, fold_masks, self.budget.tree_fraction, rng)
            ),
        ]
        if self.has_linear_models:
            screened = cross_fit_linear_ridge(X_scaled, y, fold_masks, screen_features=True)
            results.append(CrossFitResult("screened linear", *screened, uses_linear_scaling=True))
            results.append(
                CrossFitResult(
                    "linear", *cross_fit_linear_ridge(X_asinh, y, fold_masks, screen_features=False)
                )
            )
        if self.has_effect_kernel:
            effects = cross_fit_effect_kernel(
                X_asinh, y, fold_masks, landmarks, self.feature_indices
            )
            results.append(CrossFitResult("effect kernel", *effects))
        if self.has_boosting:
            boosted = cross_fit_boosting(
                X_asinh, y, fold_masks, self.feature_indices, self.budget.tree_fraction, rng
            )
            results.append(CrossFitResult("boosting", *boosted, prior_weight=2))
        return sorted(results, key=lambda result: not result.uses_linear_scaling)


def _sample_landmarks(y: np.ndarray, min_count: int, rng: np.random.Generator) -> np.ndarray:
    """Sample the row indices of the kernel centers, class-balanced as far as sizes allow."""
    landmark_count = min(len(y), int(np.clip(len(y) // 10, min_count, 600)))
    return rng.choice(len(y), landmark_count, replace=False, p=compute_balanced_weights(y))
