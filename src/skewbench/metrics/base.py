"""Base classes for metrics of predicted classes, of score rankings and of probabilities."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from skewbench.data.predictions import get_scored_classes
from skewbench.metrics.confusion_matrix import compute_nanmean, compute_ratio
from skewbench.metrics.curves import FoldCurves
from skewbench.metrics.labeled_predictions import LabeledPredictions

MetricSpec = str | dict[str, Any]
"""A metric's name, or a mapping with its `name` and its parameters."""

Response = Literal["y_pred", "y_score", "y_proba"]
"""Predicted classes, decision scores or probabilities, by scikit-learn's parameter names."""


@dataclass(frozen=True, kw_only=True)
class Metric(ABC):
    """A performance metric: its metadata, and its computation from `LabeledPredictions`."""

    name: str
    """Identifier in the config and in CSV headers."""
    display_name: str
    """Name in the report's prose."""
    description: str
    """Definition for the report, which completes the sentence "It is ..."."""
    response: Response
    """The predictions that the metric is computed from."""
    citation: str | None = None
    higher_is_better: bool = True
    bounds: tuple[float, float] = (0, 1)
    is_percentage: bool = True
    """Whether the report shows the value multiplied by 100."""
    is_fold_mean: bool = False
    """Whether a repeat's value is the mean over its folds rather than pooled over their rows."""
    has_fold_size_bias: bool = False
    """Whether small folds bias the fold mean."""
    has_group_bias: bool = False
    """Whether folds with few groups bias the fold mean."""
    is_opt_in: bool = False
    """Whether the report shows it only as the study's metric, because a better estimator exists."""
    has_optimal_threshold: bool = False
    """Whether it determines a threshold, other than that of a constant prediction."""
    needs_calibration: bool = False
    """Whether ranking or tuning by this metric needs calibrated probabilities for every split."""
    multiclass_overrides: dict[str, Any] = field(default_factory=dict, compare=False)
    """Field values that replace those above for a multiclass target."""

    def with_class_count(self, class_count: int) -> Self:
        return self if class_count == 2 else replace(self, **self.multiclass_overrides)

    @property
    def spec(self) -> MetricSpec:
        """The value that `resolve_metric` maps to this metric."""
        return self.name

    @property
    def sign(self) -> int:
        """1 or -1, such that a higher `sign * value` is better."""
        return 1 if self.higher_is_better else -1

    def has_fold_bias(self, is_grouped: bool) -> bool:
        """Return whether the fold mean is biased, so that its interval must cover the pooled value.

        A fold with few groups mostly compares rows within a group, which can be easier.
        """
        return self.has_fold_size_bias or (self.has_group_bias and is_grouped)

    @abstractmethod
    def compute_per_fold(self, labeled_predictions: LabeledPredictions) -> np.ndarray:
        """Return values of shape (repeat_count, fold_count), NaN where undefined."""

    @abstractmethod
    def compute_pooled(self, labeled_predictions: LabeledPredictions) -> np.ndarray:
        """Return values of shape (repeat_count,), each computed on all rows of a repeat."""

    def compute_per_repeat(self, labeled_predictions: LabeledPredictions) -> np.ndarray:
        """Return the reported values, of shape (repeat_count,): fold means or pooled values."""
        return (
            compute_nanmean(self.compute_per_fold(labeled_predictions))
            if self.is_fold_mean
            else self.compute_pooled(labeled_predictions)
        )


@dataclass(frozen=True, kw_only=True)
class ConfusionMetric(Metric):
    """A metric of the predicted classes, computed from confusion matrices."""

    function: Callable[[np.ndarray], np.ndarray]
    """Maps confusion matrices of shape (..., class_count, class_count) to values.

    Counts may be fractional. Whether a value is NaN depends only on the labels, so all methods lose
    the same folds. Predictive values are the exception: they also need a prediction of their class.
    """
    response: Response = "y_pred"
    has_optimal_threshold: bool = True
    denominator_mask: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    """For a proportion: maps (y, y_pred) to a mask of the rows in its denominator."""

    def compute_per_fold(self, labeled_predictions: LabeledPredictions) -> np.ndarray:
        return self.function(labeled_predictions.confusion_matrices.astype(np.float64))

    def compute_pooled(self, labeled_predictions: LabeledPredictions) -> np.ndarray:
        return self.function(labeled_predictions.confusion_matrices.sum(axis=1, dtype=np.float64))


@dataclass(frozen=True, kw_only=True)
class ThresholdFreeMetric(Metric):
    """A metric that does not depend on the decision threshold."""

    @abstractmethod
    def compute_prevalence_shift(
        self, labeled_predictions: LabeledPredictions, class_weights: np.ndarray
    ) -> float:
        """Return the change in the metric if the rows were weighted by `class_weights`."""


@dataclass(frozen=True, kw_only=True)
class RankingMetric(ThresholdFreeMetric):
    """A metric of how the scores rank rows, averaged over `LabeledPredictions.binary_problems`."""

    function: Callable[[FoldCurves], np.ndarray]
    response: Response = "y_score"
    is_fold_mean: bool = True
    depends_on_prevalence: bool = True

    def get_curves(self, problem: LabeledPredictions) -> FoldCurves:
        return problem.curves

    def score_binary_folds(self, problem: LabeledPredictions) -> np.ndarray:
        return self.function(problem.curves)

    def score_binary_repeats(self, problem: LabeledPredictions) -> np.ndarray:
        return compute_nanmean(self.function(self.get_curves(problem)))

    def compute_per_fold(self, labeled_predictions: LabeledPredictions) -> np.ndarray:
        return np.mean(
            [self.score_binary_folds(problem) for problem in labeled_predictions.binary_problems],
            axis=0,
        )

    def compute_per_repeat(self, labeled_predictions: LabeledPredictions) -> np.ndarray:
        """Average over folds first, so that a fold without a rare class counts for the others."""
        return np.mean(
            [self.score_binary_repeats(problem) for problem in labeled_predictions.binary_problems],
            axis=0,
        )

    def compute_pooled(self, labeled_predictions: LabeledPredictions) -> np.ndarray:
        return np.mean(
            [
                self.function(problem.pooled_curves)[:, 0]
                for problem in labeled_predictions.binary_problems
            ],
            axis=0,
        )

    def compute_prevalence_shift(
        self, labeled_predictions: LabeledPredictions, class_weights: np.ndarray
    ) -> float:
        if not self.depends_on_prevalence:
            return 0.0
        shifts = []
        for label, problem in zip(
            get_scored_classes(labeled_predictions.class_count),
            labeled_predictions.binary_problems,
            strict=True,
        ):
            is_other_class = np.arange(labeled_predictions.class_count) != label
            positive_weight = class_weights[label] / np.average(
                class_weights[is_other_class],
                weights=labeled_predictions.class_weight_sums[is_other_class],
            )
            curves = problem.pooled_curves if self.has_fold_size_bias else self.get_curves(problem)
            fold_shifts = self.function(
                curves.with_positive_weight(positive_weight)
            ) - self.function(curves)
            shifts.append(compute_nanmean(fold_shifts.ravel()))
        return float(np.mean(shifts))


@dataclass(frozen=True, kw_only=True)
class LossMetric(ThresholdFreeMetric):
    """The mean of a per-row loss of `LabeledPredictions.probabilities`; NaN if they are None."""

    function: Callable[[np.ndarray, np.ndarray], np.ndarray]
    """Maps (y, probabilities) to losses of shape (repeat_count, row_count)."""
    response: Response = "y_proba"
    higher_is_better: bool = False
    is_percentage: bool = False
    needs_calibration: bool = True

    def compute_per_fold(self, labeled_predictions: LabeledPredictions) -> np.ndarray:
        return compute_ratio(
            self._sum_losses_by_fold(labeled_predictions),
            labeled_predictions.confusion_matrices.sum(axis=(2, 3)),
        )

    def compute_pooled(self, labeled_predictions: LabeledPredictions) -> np.ndarray:
        return compute_ratio(
            self._sum_losses_by_fold(labeled_predictions).sum(axis=1),
            labeled_predictions.confusion_matrices.sum(axis=(1, 2, 3)),
        )

    def compute_prevalence_shift(
        self, labeled_predictions: LabeledPredictions, class_weights: np.ndarray
    ) -> float:
        sample_weight = class_weights.take(labeled_predictions.y)
        weighted_loss = (
            self._sum_losses_by_fold(labeled_predictions, sample_weight).sum()
            / labeled_predictions.sum_weighted_by_fold(sample_weight).sum()
        )
        return float(weighted_loss - self.compute_pooled(labeled_predictions).mean())

    def _sum_losses_by_fold(
        self, labeled_predictions: LabeledPredictions, sample_weight: np.ndarray | float = 1
    ) -> np.ndarray:
        probabilities = labeled_predictions.probabilities
        if probabilities is None:
            return np.full(labeled_predictions.shape, np.nan)
        losses = self.function(labeled_predictions.y, probabilities.astype(np.float64))
        return labeled_predictions.sum_weighted_by_fold(sample_weight * losses)
