"""All metrics of one method on one dataset, with Monte Carlo samples if it has replicates."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from skewbench.data.sample_weights import select_weights
from skewbench.evaluation.calibration_scores import compute_loss_interval
from skewbench.evaluation.proportion_intervals import extend_to_jeffreys_interval
from skewbench.evaluation.ranking import Estimate
from skewbench.evaluation.row_metric_intervals import RowMetricSampler
from skewbench.evaluation.sampling_units import SamplingUnits
from skewbench.evaluation.split_half_intervals import (
    CommonRandomNumbers,
    JackknifeRandomNumbers,
    MetricSamples,
)
from skewbench.metrics.base import LossMetric, Metric, MetricSpec
from skewbench.metrics.confusion_matrix import compute_nanmean
from skewbench.metrics.labeled_predictions import LabeledPredictions
from skewbench.metrics.registry import get_metrics


@dataclass(frozen=True)
class MethodScores:
    """The scores of one method. Each mapping is keyed by metric name."""

    fold_scores: dict[str, np.ndarray]
    repeat_scores: dict[str, np.ndarray]
    estimates: dict[str, Estimate]
    samples: dict[str, MetricSamples]
    class_count: int = 2


def compute_method_scores(
    method: str,
    labeled_predictions: LabeledPredictions,
    replicates: LabeledPredictions | None,
    seed: int,
    units: SamplingUnits | None = None,
    metric_specs: Iterable[MetricSpec] = (),
) -> MethodScores:
    """Compute every metric per fold and per repeat, and its estimate with a confidence interval.

    Parameters
    ----------
    method : str
        The method's name, which seeds part of the sampling.
    labeled_predictions : LabeledPredictions
    replicates : LabeledPredictions or None
        As in `MetricSampler`. If None, the confidence intervals are NaN.
    seed : int
    units : SamplingUnits or None, default=None
        Used for the intervals of losses if `replicates` has no calibrated probabilities.
    metric_specs : iterable of MetricSpec, default=()
        Metrics to compute besides those of `METRICS`.

    Returns
    -------
    MethodScores
    """
    metrics = get_metrics(labeled_predictions.class_count, metric_specs)
    samples_by_metric = (
        {}
        if replicates is None
        else _sample_metrics(method, labeled_predictions, replicates, seed, metrics.values())
    )
    intervals = {
        name: extend_to_jeffreys_interval(
            metrics[name],
            labeled_predictions,
            samples.score,
            samples.compute_interval(metrics[name].bounds),
        )
        for name, samples in samples_by_metric.items()
    }
    if (
        samples_by_metric
        and units is not None
        and (probabilities := labeled_predictions.predictions.calibrated_probabilities) is not None
    ):
        y, probabilities = (
            labeled_predictions.y[labeled_predictions.is_always_tested],
            probabilities[:, labeled_predictions.is_always_tested],
        )
        weights = select_weights(labeled_predictions.weights, labeled_predictions.is_always_tested)
        for name, metric in metrics.items():
            if isinstance(metric, LossMetric) and name not in samples_by_metric:
                intervals[name] = compute_loss_interval(metric, y, probabilities, units, weights)
    repeat_scores = {
        name: metric.compute_per_repeat(labeled_predictions) for name, metric in metrics.items()
    }
    estimates = {}
    for name, values in repeat_scores.items():
        low, high = intervals.get(name, (np.nan, np.nan))
        estimates[name] = Estimate(float(compute_nanmean(values)), _compute_sd(values), low, high)
    fold_scores = {
        name: metric.compute_per_fold(labeled_predictions) for name, metric in metrics.items()
    }
    return MethodScores(
        fold_scores, repeat_scores, estimates, samples_by_metric, labeled_predictions.class_count
    )


def _sample_metrics(
    method: str,
    labeled_predictions: LabeledPredictions,
    replicates: LabeledPredictions,
    seed: int,
    metrics: Iterable[Metric],
) -> dict[str, MetricSamples]:
    if labeled_predictions.time_blocks is None:
        random_numbers = CommonRandomNumbers.from_seed(
            seed, replicates.shape[0] // 2, labeled_predictions.class_count
        )
    else:
        random_numbers = JackknifeRandomNumbers.from_blocks(
            seed, replicates.shape[0], labeled_predictions.class_count
        )
    sampler = RowMetricSampler(
        method,
        labeled_predictions,
        replicates,
        random_numbers,
        labeled_predictions.groups is not None,
    )
    # Errors of uncalibrated probabilities do not estimate those of calibrated ones.
    has_same_calibration = (labeled_predictions.predictions.calibrated_probabilities is None) == (
        replicates.predictions.calibrated_probabilities is None
    )
    metrics = [metric for metric in metrics if has_same_calibration or not metric.needs_calibration]
    samples_by_metric = {
        metric.name: samples for metric in metrics if (samples := sampler.sample(metric))
    }
    # Every verdict requires the test against chance, which uses ROC AUC.
    return samples_by_metric if "roc_auc" in samples_by_metric else {}


def _compute_sd(values: np.ndarray) -> float:
    values = values[~np.isnan(values)]
    # Subtracting an element makes the result exactly 0 for a constant series.
    return float(np.std(values - values[0], ddof=1)) if len(values) > 1 else np.nan
