"""Monte Carlo samples of a method's metrics on new rows, from split-half replicates.

Half the difference between two disjoint halves is one sample of the full estimate's error,
following Nadeau and Bengio (2003). All methods use the same random weights, so their samples are
joint. For autocorrelated rows, a delete-one-block jackknife replaces the halves.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar
from zlib import crc32

import numpy as np

from skewbench.data.predictions import Predictions, get_scored_classes
from skewbench.evaluation.proportion_intervals import JEFFREYS_PRIOR
from skewbench.evaluation.ranking import ALPHA
from skewbench.metrics.base import ConfusionMetric, LossMetric, Metric, ThresholdFreeMetric
from skewbench.metrics.confusion_matrix import compute_nanmean, compute_ratio, compute_recalls
from skewbench.metrics.labeled_predictions import LabeledPredictions
from skewbench.metrics.ranking_metrics import AveragePrecision

SAMPLE_COUNT = 3999
"""Chosen so that `ALPHA * (SAMPLE_COUNT + 1)` is an integer; the 1 is the observed value."""

# Pseudo-count of correct and of incorrect rows, which keeps an area or a loss off its bounds.
_PSEUDO_COUNT = 0.25

# A half is cross-validated once, so part of a difference's variance there is due to the fold
# assignment, which repeats average out. That fraction was mostly 0.2 to 0.5 in the development
# simulations.
_FOLD_VARIANCE_FRACTION = 0.15

# Adjacent blocks still correlate, so the jackknife's variance is too low: by about a sixth for an
# AR(1) series whose blocks are three autocorrelation times long.
_BLOCK_VARIANCE_INFLATION = 1.2


@dataclass(frozen=True)
class MetricSamples:
    """`SAMPLE_COUNT` samples of one metric of one method."""

    score: float
    """The reported point estimate."""
    bias: float
    """`score` minus the center of the samples, caused by the composition of the folds."""
    values: np.ndarray

    def compute_interval(self, bounds: tuple[float, float]) -> tuple[float, float]:
        low, high = np.quantile(self.values, [ALPHA / 2, 1 - ALPHA / 2])
        low = min(low + min(self.bias, 0), self.score)
        high = max(high + max(self.bias, 0), self.score)
        return float(max(low, bounds[0])), float(min(high, bounds[1]))

    def subtract(self, other: "MetricSamples", repeat_count: int) -> "MetricSamples":
        """Return samples of the difference between two means over `repeat_count` repeats."""
        values = self.values - other.values
        center = values.mean()
        shrinkage = np.sqrt(1 - _FOLD_VARIANCE_FRACTION * (1 - 1 / repeat_count))
        shrunk_values = center + shrinkage * (values - center)
        return MetricSamples(self.score - other.score, self.bias - other.bias, shrunk_values)


@dataclass(frozen=True)
class CommonRandomNumbers:
    """The random numbers that all methods on a dataset share."""

    seed: int
    weights: np.ndarray
    """Shape (replicate_count, SAMPLE_COUNT). Weighted sums of errors follow Student's t."""
    recall_noise: np.ndarray
    """Standard normal, of shape (SAMPLE_COUNT, class_count)."""
    prevalence_noise: np.ndarray
    """Standard normal, with `SAMPLE_COUNT` rows and a column per class of `get_scored_classes`."""
    is_stratified: ClassVar[bool] = True
    """Whether all replicates have equal class proportions, which hides the prevalence's error."""

    @classmethod
    def from_seed(
        cls, seed: int, replicate_count: int, class_count: int = 2
    ) -> "CommonRandomNumbers":
        rng = np.random.default_rng(seed)
        weights = rng.normal(size=(replicate_count, SAMPLE_COUNT)) / np.sqrt(
            rng.chisquare(replicate_count, SAMPLE_COUNT)
        )
        recall_noise = rng.normal(size=(SAMPLE_COUNT, class_count))
        prevalence_noise = rng.normal(size=(SAMPLE_COUNT, len(get_scored_classes(class_count))))
        return cls(seed, weights, recall_noise, prevalence_noise)

    def draw_errors(self, replicate_values: np.ndarray) -> np.ndarray:
        """Sample an estimate's error from its values in all first, then all second halves."""
        return np.einsum(
            "h...,hd->d...", self.compute_replicate_errors(replicate_values), self.weights
        )

    def compute_replicate_errors(self, replicate_values: np.ndarray) -> np.ndarray:
        """Return errors whose mean square estimates the variance of the full estimate."""
        first_halves, second_halves = np.split(replicate_values, 2)
        return (first_halves - second_halves) / 2


class JackknifeRandomNumbers(CommonRandomNumbers):
    """Random numbers for the replicates of `make_jackknife_replicates`."""

    is_stratified = False

    @classmethod
    def from_blocks(cls, seed: int, block_count: int, class_count: int) -> CommonRandomNumbers:
        common = CommonRandomNumbers.from_seed(seed, block_count - 1, class_count)
        # Orthonormal contrasts of the blocks, since their mean takes one degree of freedom.
        contrasts = np.linalg.qr((np.eye(block_count) - 1 / block_count)[:, 1:])[0]
        weights = (
            contrasts @ common.weights * np.sqrt((1 - 1 / block_count) * _BLOCK_VARIANCE_INFLATION)
        )
        return cls(seed, weights, common.recall_noise, common.prevalence_noise)

    def compute_replicate_errors(self, replicate_values: np.ndarray) -> np.ndarray:
        return (replicate_values - replicate_values.mean(axis=0)) * np.sqrt(
            len(replicate_values) - 1
        )


@dataclass(frozen=True)
class MetricSampler:
    """Sampler of one method's metrics. Adding or removing other methods changes no sample."""

    method: str
    labeled_predictions: LabeledPredictions
    replicates: LabeledPredictions
    """Predictions from `make_split_half_replicates` or `make_jackknife_replicates`."""
    random_numbers: CommonRandomNumbers
    is_grouped: bool

    def sample(self, metric: Metric) -> MetricSamples | None:
        """Sample `metric`. Return None if it is undefined on the full data or in a replicate."""
        score = center = float(compute_nanmean(metric.compute_per_repeat(self.labeled_predictions)))
        if np.isnan(score) or not self.labeled_predictions.class_row_counts.all():
            return None
        if metric.has_fold_bias(self.is_grouped):
            center = float(compute_nanmean(metric.compute_pooled(self.labeled_predictions)))
        if isinstance(metric, ConfusionMetric):
            values = metric.function(self._confusion_samples)
        else:
            assert isinstance(metric, ThresholdFreeMetric)
            values = self._sample_threshold_free_metric(center, metric)
        if not np.isfinite(values).all():
            return None
        return MetricSamples(score, score - center, values)

    @cached_property
    def _confusion_samples(self) -> np.ndarray:
        """Sampled confusion matrices, of shape (SAMPLE_COUNT, class_count, class_count).

        Errors are sampled on each class's recall, since roots and ratios are unstable near 0.
        """
        row_counts = self.labeled_predictions.class_effective_counts
        observed_recalls = compute_nanmean(
            compute_recalls(self.labeled_predictions.confusion_matrices.sum(axis=1)), axis=0
        )
        replicate_recalls = compute_recalls(self.replicates.confusion_matrices.sum(axis=1))
        # Models fitted on half the rows may all miss a class, which underestimates the variance.
        binomial_variance = observed_recalls * (1 - observed_recalls) / row_counts
        variance_deficit = np.maximum(
            binomial_variance
            - np.mean(self.random_numbers.compute_replicate_errors(replicate_recalls) ** 2, axis=0),
            0,
        )
        recall_samples = (
            observed_recalls
            + self.random_numbers.draw_errors(replicate_recalls)
            + np.sqrt(variance_deficit) * self.random_numbers.recall_noise
        )
        class_sizes = self.labeled_predictions.class_weight_sums * np.exp(
            self._draw_log_size_errors()
        )
        correct_counts = class_sizes * self._add_pseudo_counts(
            np.clip(recall_samples, 0, 1), self._effective_unit_counts, JEFFREYS_PRIOR
        )
        error_counts = (class_sizes - correct_counts)[..., None] * self._sample_error_fractions()
        return np.where(
            np.eye(len(row_counts), dtype=bool), correct_counts[..., None], error_counts
        )

    @cached_property
    def _effective_unit_counts(self) -> np.ndarray:
        """Each class's effective sample size, after the design effect of autocorrelated labels."""
        if self.random_numbers.is_stratified:
            return self.labeled_predictions.class_unit_counts
        counts = self.replicates.row_count_matrices.sum(axis=(1, 3))
        row_counts = self.labeled_predictions.class_row_counts
        errors = self.random_numbers.compute_replicate_errors(
            counts / counts.sum(axis=1, keepdims=True)
        )
        fractions = row_counts / row_counts.sum()
        design_effects = (
            np.mean(errors**2, axis=0) * row_counts.sum() / (fractions * (1 - fractions))
        )
        return np.minimum(
            self.labeled_predictions.class_unit_counts,
            self.labeled_predictions.class_effective_counts / np.maximum(design_effects, 1),
        )

    def _draw_log_size_errors(self) -> np.ndarray:
        if self.random_numbers.is_stratified:
            return self.random_numbers.prevalence_noise @ self._log_size_standard_errors
        full = self.labeled_predictions
        pseudo_counts = JEFFREYS_PRIOR * full.class_weight_sums / full.class_effective_counts
        counts = self.replicates.confusion_matrices.sum(axis=(1, 3)) + pseudo_counts
        return self.random_numbers.draw_errors(np.log(counts / counts.sum(axis=1, keepdims=True)))

    def _sample_error_fractions(self) -> np.ndarray:
        """Sample the fractions in which each class's errors go to the other classes.

        The result broadcasts to shape (SAMPLE_COUNT, class_count, class_count).
        """
        row_counts = self.labeled_predictions.class_effective_counts[:, None]
        off_diagonal = 1 - np.eye(len(row_counts))
        if len(row_counts) == 2:
            return off_diagonal
        observed_fractions = _normalize_confusion_matrices(self.labeled_predictions)
        replicate_fractions = _normalize_confusion_matrices(self.replicates)
        fraction_samples = np.maximum(
            compute_nanmean(observed_fractions, axis=0)
            + self.random_numbers.draw_errors(replicate_fractions),
            0,
        )
        pseudo_count = _PSEUDO_COUNT / (len(row_counts) - 1)
        weights = off_diagonal * (fraction_samples * row_counts + pseudo_count)
        return weights / weights.sum(axis=-1, keepdims=True)

    def _sample_threshold_free_metric(
        self, center: float, metric: ThresholdFreeMetric
    ) -> np.ndarray:
        compute_metric = (
            metric.compute_pooled
            if metric.has_fold_bias(self.is_grouped)
            else metric.compute_per_repeat
        )
        replicate_values = compute_metric(self.replicates)
        centers = np.full(SAMPLE_COUNT, center)
        if self.random_numbers.is_stratified:
            slopes = [
                (
                    metric.compute_prevalence_shift(self.labeled_predictions, class_weights)
                    - metric.compute_prevalence_shift(self.labeled_predictions, 1 / class_weights)
                )
                / 2
                for class_weights in np.exp(self._log_size_standard_errors)
            ]
            centers = np.clip(
                centers + self.random_numbers.prevalence_noise @ slopes, *metric.bounds
            )
        low, span = metric.bounds[0], metric.bounds[1] - metric.bounds[0]
        if np.isinf(span):
            return np.clip(
                centers + self.random_numbers.draw_errors(replicate_values), *metric.bounds
            )
        # Errors shrink toward both bounds, and the arcsine transform stabilizes their variance.
        angles = _apply_arcsine_transform((centers - low) / span) + self.random_numbers.draw_errors(
            _apply_arcsine_transform((replicate_values - low) / span)
        )
        fractions = np.sin(np.clip(angles, 0, np.pi / 2)) ** 2
        unit_counts = self._effective_unit_counts
        # A row of the smallest class mostly affects only that class's term of a macro average.
        effective_count = (
            unit_counts.sum()
            if isinstance(metric, LossMetric)
            else unit_counts.min() * len(unit_counts) / 2
        )
        # Average precision is a mean of proportions, and equally skewed near its bounds.
        pseudo_count = JEFFREYS_PRIOR if isinstance(metric, AveragePrecision) else _PSEUDO_COUNT
        return low + span * self._add_pseudo_counts(fractions, effective_count, pseudo_count)

    @property
    def _log_size_standard_errors(self) -> np.ndarray:
        """Standard errors of the log class sizes, with a row per class of `get_scored_classes`.

        Stratified halves hide them. For a binary target, the positive class carries the error of
        both.
        """
        variances = 1 / self.labeled_predictions.class_effective_counts
        return np.sqrt([[0, variances.sum()]] if len(variances) == 2 else np.diag(variances))

    def _add_pseudo_counts(
        self, fractions: np.ndarray, unit_counts: np.ndarray, pseudo_count: float
    ) -> np.ndarray:
        rng = np.random.default_rng([self.random_numbers.seed, crc32(self.method.encode()), 1])
        pseudo_successes, pseudo_failures = rng.gamma(pseudo_count, size=(2, *fractions.shape))
        # With a gamma weight on the observed rows too, a fraction of 0 or 1 is exactly beta
        # distributed.
        observed_weights = rng.gamma(unit_counts, size=fractions.shape)
        return (fractions * observed_weights + pseudo_successes) / (
            observed_weights + pseudo_successes + pseudo_failures
        )


def make_split_half_replicates(predictions: Predictions) -> Predictions:
    """Turn each half into a repeat in which the other half's rows are untested.

    All first halves come before all second halves.
    """
    fold_count = int(predictions.fold_indices.max()) // 2 + 1
    half_indices, fold_indices = np.divmod(predictions.fold_indices, fold_count)
    probabilities, calibrated = predictions.probabilities, predictions.calibrated_probabilities
    return replace(
        predictions,
        fold_indices=np.vstack(
            [np.where(half_indices == half, fold_indices, -1) for half in (0, 1)]
        ),
        scores=np.concatenate([predictions.scores] * 2),
        probabilities=None if probabilities is None else np.concatenate([probabilities] * 2),
        calibrated_probabilities=None if calibrated is None else np.concatenate([calibrated] * 2),
    )


def make_jackknife_replicates(predictions: Predictions, time_blocks: np.ndarray) -> Predictions:
    """Make jackknife replicates of a single repeat, each with one of `time_blocks` untested.

    Nothing is refitted, since no model was trained on rows of its test period or a later one.
    """
    is_deleted = time_blocks == np.arange(time_blocks.max() + 1)[:, None]

    def repeat_per_block(values: np.ndarray) -> np.ndarray:
        return np.repeat(values, len(is_deleted), axis=0)

    probabilities, calibrated = predictions.probabilities, predictions.calibrated_probabilities
    return Predictions(
        fold_indices=np.where(is_deleted, -1, predictions.fold_indices),
        scores=repeat_per_block(predictions.scores),
        probabilities=None if probabilities is None else repeat_per_block(probabilities),
        calibrated_probabilities=None if calibrated is None else repeat_per_block(calibrated),
    )


def _normalize_confusion_matrices(labeled_predictions: LabeledPredictions) -> np.ndarray:
    """Return each repeat's confusion matrix, normalized so that its rows sum to 1."""
    confusion = labeled_predictions.confusion_matrices.sum(axis=1)
    return compute_ratio(confusion, confusion.sum(axis=-1, keepdims=True))


def _apply_arcsine_transform(fractions: np.ndarray) -> np.ndarray:
    return np.arcsin(np.sqrt(np.clip(fractions, 0, 1)))
