"""Containers for a method's test predictions, and conversions of decision scores."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Predictions:
    """Out-of-fold predictions of one method on one dataset.

    Arrays have shape (repeat_count, row_count) unless documented otherwise. For split-half
    predictions, a repeat is one partition of the rows into halves. For a multiclass target, scores
    and probabilities have an additional last axis for the class.
    """

    fold_indices: np.ndarray
    """Zero-based index of each row's test fold; -1 if the row is in no test fold."""
    scores: np.ndarray
    """Decision scores, comparable only within a fold. NaN for a row that was not tested."""
    probabilities: np.ndarray | None = None
    """The classifier's uncalibrated probabilities, if it has any."""
    diagnostics: dict[str, np.ndarray] = field(default_factory=dict)
    """Counts of shape (repeat_count, fold_count), present where they apply.

    Resamplers: `added`, `removed`, `relabelled`, `unchanged` (1 if no row was modified),
    `few_neighbours` (1 if fewer than k neighbors were available), `class_spared` (1 if removal was
    skipped because it would have emptied a class), `fractional_categories` (synthetic rows
    interpolated between categories).

    Reducers: `components`, `components_capped` (1 if fewer were possible than requested).

    Third-party classifiers: `not_converged`.
    """
    best_params: list[dict[str, Any]] = field(default_factory=list)
    """For each split, the hyperparameter values tuned on its training set."""
    runtime_seconds: float = 0.0
    """Total job time of the method's stages, including those shared with other methods."""
    calibrated_probabilities: np.ndarray | None = None
    """Probabilities calibrated within each training set.

    Only the first few repeats are present, unless the study's metric needs calibration.
    """
    probability_thresholds: np.ndarray | None = None
    """Decision thresholds on the calibrated probability scale, if there are any.

    The shape is (len(calibrated_probabilities), fold_count). Rows above it are predicted positive.
    """

    @property
    def class_count(self) -> int:
        return infer_class_count(self.scores[0])

    def select_class(self, label: int) -> "Predictions":
        """Return the one-vs-rest predictions for class `label` of a multiclass target."""
        calibrated = self.calibrated_probabilities
        return Predictions(
            self.fold_indices,
            self.scores[..., label],
            None if self.probabilities is None else self.probabilities[..., label],
            calibrated_probabilities=None if calibrated is None else calibrated[..., label],
        )


@dataclass(frozen=True)
class ExternalPredictions:
    """One model's predictions on unseen rows, shaped as a single repeat of `Predictions`."""

    scores: np.ndarray
    calibrated_probabilities: np.ndarray | None
    probability_threshold: float | None


def infer_class_count(scores: np.ndarray) -> int:
    """Infer the class count from `scores` of shape (row_count,) or (row_count, class_count)."""
    return 2 if scores.ndim == 1 else scores.shape[1]


def to_predicted_classes(scores: np.ndarray) -> np.ndarray:
    """Convert decision scores to class indices. No other code applies this decision rule."""
    if infer_class_count(scores) == 2:
        return (scores > 0).astype(np.int8)
    return scores.argmax(axis=1)


def get_scored_classes(class_count: int) -> range:
    """Return the classes with a one-vs-rest score: only the positive class of a binary target."""
    return range(1, 2) if class_count == 2 else range(class_count)


def to_score_matrix(scores: np.ndarray) -> np.ndarray:
    """Return `scores` with one column per class of `get_scored_classes`."""
    return scores[:, None] if scores.ndim == 1 else scores


def select_reported_values(values: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Select each row's value for the positive class, or for the predicted class if multiclass."""
    if infer_class_count(scores) == 2:
        return values
    return values[np.arange(len(values)), to_predicted_classes(scores)]


def build_per_class_columns(
    class_names: list[str], scores: np.ndarray, probabilities: np.ndarray
) -> dict[str, np.ndarray]:
    """Map output column names to each class's scores and probabilities; empty if binary."""
    if len(class_names) == 2:
        return {}
    return {
        f"{prefix}_{name}": values[:, label]
        for prefix, values in (("score", scores), ("risk", probabilities))
        for label, name in enumerate(class_names)
    }
