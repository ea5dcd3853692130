"""The `auto` classifier: a blend of class-balanced models, weighted by inner cross-validation."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from skewbench.base import Fold
from skewbench.classify.auto.base_models import BaseModel, BaseModelSet, FitBudget
from skewbench.classify.auto.blending import fit_blend_weights
from skewbench.classify.auto.pairs import Pairs
from skewbench.classify.auto.ridge import cross_fit_linear_ridge
from skewbench.classify.auto.squash import Squash
from skewbench.classify.base import Classifier, FittedClassifier
from skewbench.data.scaling import Scaling
from skewbench.data.unit_counts import count_classes
from skewbench.model_selection.splits import get_max_fold_count, make_inner_fold_masks
from skewbench.model_selection.time_splits import SplitMasks, make_expanding_window_masks

_MAX_ROWS_PER_CLASS = 25_000
_PREDICT_BATCH_SIZE = 4096
_FALLBACK_LOG_ODDS = 3


@dataclass(frozen=True, eq=False)
class AutoModel(FittedClassifier):
    columns: np.ndarray
    """Indices of the columns that were not constant in the training data."""
    scaling: Scaling
    squash: Squash
    on_plain: tuple[BaseModel, ...]
    on_squashed: tuple[BaseModel, ...]
    slopes: np.ndarray
    """One coefficient per score column of the models in `on_plain`, then `on_squashed`."""
    intercept: float
    choice: dict[str, str | float]

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Return the log odds of the positive class under equal class priors."""
        log_odds = np.empty(len(X))
        for start in range(0, len(X), _PREDICT_BATCH_SIZE):
            batch = slice(start, start + _PREDICT_BATCH_SIZE)
            X_scaled = self.scaling.transform(X[batch].take(self.columns, axis=1))
            X_asinh = self.squash.transform(X_scaled)
            scores = [model.predict_scores(X_scaled) for model in self.on_plain]
            scores += [model.predict_scores(X_asinh) for model in self.on_squashed]
            log_odds[batch] = np.hstack(scores) @ self.slopes + self.intercept
        return log_odds

    def get_best_params(self) -> dict[str, Any]:
        return dict(self.choice)


@dataclass(kw_only=True, eq=False, repr=False)
class Auto(Classifier):
    """Blend class-balanced linear, kernel and tree models by inner cross-validation.

    It has no hyperparameters and needs no resampling. Decision scores assume equal class priors:
    they are log odds for two classes, and otherwise log probabilities from one-vs-one models.

    Parameters
    ----------
    random_state : int, numpy.random.Generator or None, default=0
        Random seed. Estimator only: the workflow passes its own generator to the step.
    """

    name = "auto"
    display_name = "skewbench's auto method, which is tuned within each training fold"
    estimator_name = "AutoClassifier"
    handles_imbalance = True

    def fit_model_on_fold(self, fold: Fold, rng: np.random.Generator) -> FittedClassifier:
        return self.fit_model(fold.X, fold.y, rng, fold.groups, fold.time)

    def fit_model(
        self,
        X: np.ndarray,
        y: np.ndarray,
        rng: np.random.Generator,
        groups: np.ndarray | None = None,
        time: np.ndarray | None = None,
    ) -> FittedClassifier:
        class_count = count_classes(y)
        budget = FitBudget.from_problem_size(len(y), class_count)
        if class_count == 2:
            return _fit_binary(X, y == 1, rng, groups, time, budget)
        models = []
        for first_class, second_class in combinations(range(class_count), 2):
            rows = np.flatnonzero((y == first_class) | (y == second_class))
            pair_data = X[rows], y[rows] == second_class
            models.append(
                _fit_binary(
                    *pair_data,
                    rng,
                    _select_optional_rows(groups, rows),
                    _select_optional_rows(time, rows),
                    budget,
                )
            )
        return Pairs(class_count, tuple(models))


def _select_optional_rows(values: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    return None if values is None else values[rows]


def _fit_binary(
    X: np.ndarray,
    y: np.ndarray,
    rng: np.random.Generator,
    groups: np.ndarray | None,
    time: np.ndarray | None,
    budget: FitBudget,
) -> AutoModel:
    if np.bincount(y).max() > _MAX_ROWS_PER_CLASS:
        class_samples = [
            rng.permutation(np.flatnonzero(class_mask))[:_MAX_ROWS_PER_CLASS]
            for class_mask in (y, ~y)
        ]
        rows = np.concatenate(class_samples)
        X = X[rows]
        y = y[rows]
        groups = _select_optional_rows(groups, rows)
        time = _select_optional_rows(time, rows)
    full_scaling = Scaling.fit(X)
    columns = (
        np.flatnonzero(full_scaling.factor) if full_scaling.factor.any() else np.zeros(1, np.int64)
    )
    scaling = Scaling(full_scaling.centre[columns], full_scaling.factor[columns])
    X_scaled = scaling.transform(X.take(columns, axis=1))
    asinh_scaler = Squash.from_features(X_scaled)
    X_asinh = asinh_scaler.transform(X_scaled)

    if get_max_fold_count(y, groups) < 2:
        # Cross-validation is impossible, so fall back to the most strongly regularized model.
        linear, _ = cross_fit_linear_ridge(X_asinh, y, [np.zeros_like(y)], screen_features=False)
        # Rescale heuristically, so that its log odds are comparable with those of other pairs.
        mean_positive_score = linear.predict_scores(X_asinh[y])[:, -1].mean()
        coefficients = np.zeros(len(linear.intercepts))
        coefficients[-1] = (
            _FALLBACK_LOG_ODDS / mean_positive_score if mean_positive_score > 1e-9 else 0
        )
        best_params: dict[str, str | float] = {"leading model": "linear (too few rows to choose)"}
        return AutoModel(
            columns, scaling, asinh_scaler, (), (linear,), coefficients, 0.0, best_params
        )

    base_models = BaseModelSet(X_scaled, y, budget)
    results = base_models.cross_fit(
        X_scaled, X_asinh, y, make_inner_fold_masks(y, groups, budget.fold_count, rng), rng
    )
    validation_data = [result.out_of_fold_scores for result in results], y
    if time is not None:
        time_splits = make_expanding_window_masks(y, groups, time, budget.fold_count)
        validation_data = (
            _predict_time_splits(base_models, X_scaled, X_asinh, y, time_splits, rng)
            or validation_data
        )
    coefficients, intercept, model_weights = fit_blend_weights(
        *validation_data, np.array([result.prior_weight for result in results])
    )
    return AutoModel(
        columns,
        scaling,
        asinh_scaler,
        tuple(result.model for result in results if result.uses_linear_scaling),
        tuple(result.model for result in results if not result.uses_linear_scaling),
        coefficients,
        intercept,
        {"leading model": results[model_weights.argmax()].name},
    )


def _predict_time_splits(
    base_models: BaseModelSet,
    X_scaled: np.ndarray,
    X_asinh: np.ndarray,
    y: np.ndarray,
    time_splits: list[SplitMasks],
    rng: np.random.Generator,
) -> tuple[list[np.ndarray], np.ndarray] | None:
    """Return each base model's scores on the test rows of `time_splits`, and their labels.

    Each split is scored by models fitted to earlier rows. Return None if a class has no test row.
    """
    labels = np.concatenate([y[:0], *(y[test_mask] for _, test_mask in time_splits)])
    if len(np.unique(labels)) < 2:
        return None
    scores = []
    for train_mask, test_mask in time_splits:
        split_mask = train_mask | test_mask
        results = base_models.cross_fit(
            X_scaled[split_mask], X_asinh[split_mask], y[split_mask], [test_mask[split_mask]], rng
        )
        scores.append([result.out_of_fold_scores[test_mask[split_mask]] for result in results])
    return [np.vstack(model_scores) for model_scores in zip(*scores, strict=True)], labels
