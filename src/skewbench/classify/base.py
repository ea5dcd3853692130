"""Base classes of the classification steps and their fitted models."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from skewbench.base import Fold, Step
from skewbench.utils.errors import InputError


class FittedClassifier:
    """A fitted classifier. Built-in ones are dataclasses of arrays, scalars and nested models."""

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Compute decision scores. A row's score does not depend on the other rows of X.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)

        Returns
        -------
        float64 ndarray of shape (n_samples,) or (n_samples, n_classes)
            For two classes, a score above 0 predicts the positive class. Otherwise the highest
            score predicts the class, and each column ranks the rows for its class.
        """
        raise NotImplementedError

    def predict_scores_and_proba(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Return decision scores, and probabilities of the same shape or None."""
        return self.decision_function(X), None

    def get_diagnostics(self) -> dict[str, int]:
        return {}

    def get_best_params(self) -> dict[str, Any]:
        return {}


class Classifier(Step):
    kind = "classify"
    handles_imbalance: ClassVar[bool] = False
    """If True, no resampler may precede this step."""

    def fit_model(
        self, X: np.ndarray, y: np.ndarray, rng: np.random.Generator, groups: np.ndarray | None
    ) -> FittedClassifier:
        """Fit a model without modifying X or y.

        Parameters
        ----------
        X : float64 ndarray of shape (n_samples, n_features)
            Finite training data.
        y : ndarray of shape (n_samples,)
            Class indices. Every class is present.
        rng : numpy.random.Generator
        groups : ndarray of shape (n_samples,) or None
            Group of each row, for inner cross-validation.

        Returns
        -------
        FittedClassifier
        """
        raise NotImplementedError

    def fit_model_on_fold(self, fold: Fold, rng: np.random.Generator) -> FittedClassifier:
        return self.fit_model(fold.X, fold.y, rng, fold.groups)

    def apply(self, fold: Fold, rng: np.random.Generator) -> Fold:
        model = self.fit_model_on_fold(fold, rng)
        fold = replace(
            fold, fitted_steps=(*fold.fitted_steps, model), best_params=model.get_best_params()
        )
        if len(fold.X_test):
            scores, probabilities = predict_and_validate(model, fold.X_test)
            fold = replace(fold, scores=scores, probabilities=probabilities)
        return fold.with_diagnostics(model.get_diagnostics())


def ensure_argmax(scores: np.ndarray, predicted_classes: np.ndarray) -> np.ndarray:
    """Return a copy of multiclass `scores` whose argmax per row is `predicted_classes`.

    Where it differs, the predicted class's score is raised to just above the row's maximum.
    """
    mismatched_rows = np.flatnonzero(scores.argmax(axis=1) != predicted_classes)
    adjusted, max_scores = scores.copy(), scores[mismatched_rows].max(axis=1)
    adjusted[mismatched_rows, predicted_classes[mismatched_rows]] = max_scores + 1e-6 * (
        1 + np.abs(max_scores)
    )
    return adjusted


def predict_and_validate(
    model: FittedClassifier, X: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None]:
    scores, probabilities = model.predict_scores_and_proba(X)
    if len(scores) != len(X) or not np.isfinite(scores).all():
        raise InputError(
            f"The classifier must return finite scores for each of the {len(X)} rows, but returned "
            f"scores for {len(scores)} rows, with {np.sum(~np.isfinite(scores))} NaN or infinite."
        )
    return scores, probabilities
