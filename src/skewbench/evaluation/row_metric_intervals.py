"""Monte Carlo samples of a `RowMetric`, which use only its values on sets of rows."""

from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np

from skewbench.data.predictions import Predictions
from skewbench.evaluation.proportion_intervals import JEFFREYS_PRIOR
from skewbench.evaluation.sampling_units import SamplingUnits
from skewbench.evaluation.split_half_intervals import (
    SAMPLE_COUNT,
    CommonRandomNumbers,
    MetricSampler,
    MetricSamples,
)
from skewbench.metrics.base import Metric
from skewbench.metrics.confusion_matrix import compute_nanmean
from skewbench.metrics.labeled_predictions import LabeledPredictions
from skewbench.metrics.row_metric import RowMetric

_MAX_FIXED_REPLICATE_COUNT = 40


@dataclass(frozen=True)
class RowMetricSampler(MetricSampler):
    """A `MetricSampler` that also samples a `RowMetric`."""

    is_refitted: bool = True
    """Whether the replicates' predictions come from other models than the full data's."""

    def sample(self, metric: Metric) -> MetricSamples | None:
        if not isinstance(metric, RowMetric):
            return super().sample(metric)
        full, random_numbers = self.labeled_predictions, self.random_numbers
        score = float(compute_nanmean(metric.compute_per_repeat(full)))
        if np.isnan(score) or not full.class_row_counts.all():
            return None
        slopes, pseudo_unit_effects = metric.estimate_sensitivities(full)
        replicate_values = _stabilize_variance(metric, metric.compute_per_repeat(self.replicates))
        centers, errors = np.full(SAMPLE_COUNT, score), random_numbers.draw_errors(replicate_values)
        if random_numbers.is_stratified:
            # Stratified halves hide the error of the class sizes, which is that of whole units.
            variances = 1 / full.class_unit_counts
            standard_errors = np.sqrt(
                variances.sum(keepdims=True) if len(slopes) == 1 else variances
            )
            centers += random_numbers.prevalence_noise @ (slopes * standard_errors)
            errors += self._draw_variance_deficit(metric, replicate_values)
        rng = np.random.default_rng([random_numbers.seed, crc32(self.method.encode()), 2])
        pseudo_counts = rng.gamma(JEFFREYS_PRIOR, size=(SAMPLE_COUNT, len(pseudo_unit_effects)))
        values = _restore_scale(metric, _stabilize_variance(metric, centers) + errors)
        values += pseudo_counts @ np.nan_to_num(pseudo_unit_effects)
        if not np.isfinite(values).all():
            return None
        return MetricSamples(score, 0.0, np.clip(values, *metric.bounds))

    def _draw_variance_deficit(self, metric: RowMetric, replicate_values: np.ndarray) -> np.ndarray:
        """Draw the variance that the full data's predictions have beyond that of the replicates.

        Models fitted on half the rows may all miss a class, which underestimates the variance.
        """
        if not self.is_refitted:
            return np.zeros(SAMPLE_COUNT)
        is_tested = self.replicates.predictions.fold_indices >= 0
        fixed_values = metric.compute_per_repeat(
            _select_subsets(self.labeled_predictions, is_tested)
        )
        fixed_variance, variance = (
            compute_nanmean(self.random_numbers.compute_replicate_errors(values) ** 2)
            for values in (_stabilize_variance(metric, fixed_values), replicate_values)
        )
        deficit = np.fmax(fixed_variance - variance, 0)
        return np.asarray(np.sqrt(deficit) * self.random_numbers.recall_noise[:, 0])


def compute_fixed_model_interval(
    metric: RowMetric, labeled_predictions: LabeledPredictions, units: SamplingUnits, seed: int
) -> tuple[float, float]:
    """Compute a confidence interval for one model's predictions, from random halves of `units`."""
    if not units.has_enough_units:
        return np.nan, np.nan
    # The replicate count is also the degrees of freedom, which few units must limit.
    replicate_count = int(min(units.class_unit_counts.min() - 1, _MAX_FIXED_REPLICATE_COUNT))
    y, rng = labeled_predictions.y, np.random.default_rng([seed, 2])
    # A unit's stratum is the rarest class in it.
    strata = np.full(units.unit_count, np.inf)
    np.minimum.at(strata, units.unit_indices, np.argsort(np.argsort(units.class_unit_counts))[y])
    is_in_first_half = np.zeros((replicate_count, units.unit_count), bool)
    for mask in is_in_first_half:
        order = np.lexsort((rng.random(units.unit_count), strata))
        mask[order[rng.integers(2) :: 2]] = True
    is_tested = np.vstack([is_in_first_half, ~is_in_first_half])[:, units.unit_indices]
    if units.kind == "groups":
        labeled_predictions = replace(labeled_predictions, groups=units.unit_indices)
    samples = RowMetricSampler(
        "",
        labeled_predictions,
        _select_subsets(labeled_predictions, is_tested),
        CommonRandomNumbers.from_seed(seed, replicate_count, labeled_predictions.class_count),
        is_grouped=units.kind == "groups",
        is_refitted=False,
    ).sample(metric)
    return samples.compute_interval(metric.bounds) if samples else (np.nan, np.nan)


def _select_subsets(full: LabeledPredictions, is_tested: np.ndarray) -> LabeledPredictions:
    """Return one repeat for each mask in `is_tested`, with the first repeat's predictions."""

    def repeat_first(values: np.ndarray) -> np.ndarray:
        return np.broadcast_to(values[0], (len(is_tested), *values.shape[1:]))

    predictions = Predictions(
        np.where(is_tested, full.predictions.fold_indices[0], -1),
        repeat_first(full.predictions.scores),
        None if full.probabilities is None else repeat_first(full.probabilities),
    )
    return replace(full, predictions=predictions)


def _stabilize_variance(metric: Metric, values: np.ndarray) -> np.ndarray:
    """Apply the arcsine transform to a proportion, or the square root to a nonnegative mean."""
    if metric.bounds[0] != 0:
        return values
    roots = np.sqrt(np.clip(values, *metric.bounds))
    return np.arcsin(roots) if metric.bounds[1] == 1 else roots


def _restore_scale(metric: Metric, values: np.ndarray) -> np.ndarray:
    if metric.bounds[0] != 0:
        return values
    roots = np.sin(np.clip(values, 0, np.pi / 2)) if metric.bounds[1] == 1 else values
    return np.asarray(np.maximum(roots, 0) ** 2)
