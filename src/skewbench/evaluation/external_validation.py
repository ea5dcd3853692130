"""External validation: score one fitted model on labeled rows that it was not trained on.

The model is fixed, so the only sampling error is that of the rows. Confidence intervals come from a
Bayesian bootstrap, which gives each row or group a random weight. Unlike the ordinary bootstrap, it
never drops a class.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtr

from skewbench.data.amounts import are_valid_amounts, make_invalid_amount_error
from skewbench.data.predictions import ExternalPredictions, Predictions
from skewbench.data.sample_weights import select_weights
from skewbench.evaluation.calibration_scores import (
    CalibrationScores,
    compute_calibration_scores,
    compute_loss_interval,
)
from skewbench.evaluation.proportion_intervals import JEFFREYS_PRIOR, extend_to_jeffreys_interval
from skewbench.evaluation.ranking import ALPHA, Estimate
from skewbench.evaluation.row_metric_intervals import compute_fixed_model_interval
from skewbench.evaluation.sampling_units import SamplingUnitKind, SamplingUnits
from skewbench.metrics.base import ConfusionMetric, LossMetric, MetricSpec, RankingMetric
from skewbench.metrics.confusion_matrix import compute_confusion_matrices, compute_ratio
from skewbench.metrics.curves import FoldCurves
from skewbench.metrics.function_metric import FunctionMetric
from skewbench.metrics.labeled_predictions import LabeledPredictions
from skewbench.metrics.registry import METRICS, get_metrics, resolve_metric
from skewbench.metrics.row_metric import RowMetric
from skewbench.metrics.specs import list_amount_columns
from skewbench.utils.errors import InputError

_CONFUSION_SAMPLE_COUNT = 20_000
_MAX_SAMPLE_COUNT, _MIN_SAMPLE_COUNT = 2000, 400
_MAX_WEIGHTS_PER_BATCH = 1_000_000

# Pseudo-count of correct and of incorrect units, so that an area of 0 or 1 has a nonzero variance.
_AREA_PSEUDO_COUNT = 0.25

MetricIntervals = dict[str, tuple[float, float]]


@dataclass(frozen=True)
class ValidationResult:
    confusion_matrix: np.ndarray
    estimates: dict[str, Estimate]
    roc_curve: np.ndarray
    """Sensitivity at the false positive rates `CURVE_GRID`."""
    calibration: CalibrationScores | None
    unit_kind: SamplingUnitKind
    """The sampling unit that the confidence intervals assume."""
    class_scores: list["ValidationResult"] = field(default_factory=list)
    """One-vs-rest results per class. Empty for a binary target, and by default for a row subset."""
    weighted_row_counts: list[int] | None = None
    """With sample weights, the `class_counts`. `confusion_matrix` then has sums of weights."""

    @property
    def is_weighted(self) -> bool:
        return self.weighted_row_counts is not None

    @property
    def class_counts(self) -> list[int]:
        return self.weighted_row_counts or self.class_totals.tolist()

    @property
    def class_totals(self) -> np.ndarray:
        """Like `class_counts`, but sums of weights if there are any."""
        return self.confusion_matrix.sum(axis=1)


def score_external_predictions(
    y: np.ndarray,
    groups: np.ndarray | None,
    predictions: ExternalPredictions,
    seed: int,
    weights: np.ndarray | None = None,
    metric_specs: Sequence[MetricSpec] = (),
    amounts: Mapping[str, np.ndarray] | None = None,
) -> ValidationResult:
    """Compute every metric, with confidence intervals, for one model's predictions.

    Parameters
    ----------
    y : ndarray of shape (row_count,)
        True class indices.
    groups : ndarray of shape (row_count,) or None
        Group IDs, which are the sampling units if there are enough of them.
    predictions : ExternalPredictions
    seed : int
        Seed of the bootstrap.
    weights : ndarray of shape (row_count,), optional
        Sample weights.
    metric_specs : sequence of MetricSpec, default=()
        Metrics to compute besides those of `METRICS`.
    amounts : mapping of str to ndarray of shape (row_count,), optional
        The columns that `metric_specs` name.

    Returns
    -------
    ValidationResult
    """
    labeled_predictions = _to_single_fold(y, predictions, weights, amounts or {})
    result = _score_single_fold(labeled_predictions, groups, seed, metric_specs)
    if labeled_predictions.class_count == 2:
        return result
    return replace(
        result,
        class_scores=[
            _score_single_fold(problem, groups, seed)
            for problem in labeled_predictions.binary_problems
        ],
    )


def check_external_metric(
    spec: MetricSpec,
    y: np.ndarray,
    amounts: Mapping[str, np.ndarray],
    class_names: list[str],
    file_name: str,
    *,
    is_weighted: bool,
) -> None:
    """Raise InputError if the metric cannot be computed on the rows of a validation file."""
    metric = resolve_metric(spec)
    if isinstance(metric, RowMetric):
        metric.check_class_counts(np.bincount(y, minlength=len(class_names)).tolist())
    if isinstance(metric, FunctionMetric):
        metric.check_behavior(len(class_names), is_weighted)
    for label, name in list_amount_columns([spec]):
        if not are_valid_amounts(amounts[name][y == label]):
            raise make_invalid_amount_error(name, label, class_names, file_name)


def _to_single_fold(
    y: np.ndarray,
    predictions: ExternalPredictions,
    weights: np.ndarray | None,
    amounts: Mapping[str, np.ndarray],
) -> LabeledPredictions:
    probabilities = (
        None
        if predictions.calibrated_probabilities is None
        else predictions.calibrated_probabilities[None]
    )
    thresholds = (
        None
        if predictions.probability_threshold is None
        else np.array([[predictions.probability_threshold]])
    )
    fold_indices = np.zeros((1, len(y)), int)
    return LabeledPredictions(
        y,
        Predictions(
            fold_indices,
            predictions.scores[None],
            calibrated_probabilities=probabilities,
            probability_thresholds=thresholds,
        ),
        weights=weights,
        amounts=amounts,
    )


def _score_single_fold(
    labeled_predictions: LabeledPredictions,
    groups: np.ndarray | None,
    seed: int,
    metric_specs: Sequence[MetricSpec] = (),
) -> ValidationResult:
    y, weights = labeled_predictions.y, labeled_predictions.weights
    probabilities = labeled_predictions.predictions.calibrated_probabilities
    units = SamplingUnits.from_labels(y, groups, labeled_predictions.class_count, weights)
    rng = np.random.default_rng(seed)
    intervals: MetricIntervals = {}
    if units.has_enough_units or units.kind != "groups":
        intervals |= _bootstrap_confusion_intervals(labeled_predictions, units, rng)
    if units.has_enough_units:
        intervals |= _bootstrap_ranking_intervals(labeled_predictions, units, rng)
    estimates = {}
    for name, metric in get_metrics(labeled_predictions.class_count, metric_specs).items():
        if isinstance(metric, RowMetric):
            estimates[name] = _estimate_row_metric(metric, labeled_predictions, units, seed)
            continue
        score = float(metric.compute_pooled(labeled_predictions)[0])
        interval = intervals.get(name, (np.nan, np.nan))
        low, high = extend_to_jeffreys_interval(metric, labeled_predictions, score, interval)
        if isinstance(metric, LossMetric) and probabilities is not None:
            low, high = compute_loss_interval(metric, y, probabilities, units, weights)
        # A NaN score propagates to both bounds.
        bounds = float(np.minimum(low, score)), float(np.maximum(high, score))
        estimates[name] = Estimate(score, np.nan, *bounds)
    thresholds = labeled_predictions.predictions.probability_thresholds
    return ValidationResult(
        confusion_matrix=labeled_predictions.confusion_matrices[0, 0],
        estimates=estimates,
        roc_curve=np.mean(
            [
                problem.curves.interpolate_roc()[0]
                for problem in labeled_predictions.binary_problems
            ],
            axis=0,
        ),
        calibration=None
        if probabilities is None
        else compute_calibration_scores(y, probabilities, thresholds, units, weights),
        unit_kind=units.kind,
        weighted_row_counts=None
        if weights is None
        else labeled_predictions.first_repeat_row_counts,
    )


def _estimate_row_metric(
    metric: RowMetric, labeled_predictions: LabeledPredictions, units: SamplingUnits, seed: int
) -> Estimate:
    try:
        metric.check_class_counts(labeled_predictions.first_repeat_row_counts)
    except InputError:
        return Estimate(np.nan, np.nan, np.nan, np.nan)
    score = float(metric.compute_pooled(labeled_predictions)[0])
    return Estimate(
        score, np.nan, *compute_fixed_model_interval(metric, labeled_predictions, units, seed)
    )


def score_row_subset(
    row_mask: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray | None,
    predictions: ExternalPredictions,
    seed: int,
    *,
    include_class_scores: bool = False,
    weights: np.ndarray | None = None,
    metric_specs: Sequence[MetricSpec] = (),
    amounts: Mapping[str, np.ndarray] | None = None,
) -> ValidationResult:
    """Apply `score_external_predictions` to the rows where `row_mask` is true."""
    probabilities = (
        None
        if predictions.calibrated_probabilities is None
        else predictions.calibrated_probabilities[row_mask]
    )
    subset = ExternalPredictions(
        predictions.scores[row_mask], probabilities, predictions.probability_threshold
    )
    subset_groups = None if groups is None else groups[row_mask]
    weights = select_weights(weights, row_mask)
    amounts = {name: column[row_mask] for name, column in (amounts or {}).items()}
    if include_class_scores:
        return score_external_predictions(
            y[row_mask], subset_groups, subset, seed, weights, metric_specs, amounts
        )
    return _score_single_fold(
        _to_single_fold(y[row_mask], subset, weights, amounts), subset_groups, seed, metric_specs
    )


def _bootstrap_confusion_intervals(
    labeled_predictions: LabeledPredictions, units: SamplingUnits, rng: np.random.Generator
) -> MetricIntervals:
    class_count = labeled_predictions.class_count
    unit_matrices, multiplicities = _count_unit_matrices(labeled_predictions, units)
    sample_count = (
        _CONFUSION_SAMPLE_COUNT
        if len(unit_matrices) <= 100 and class_count <= 10
        else _MAX_SAMPLE_COUNT
    )
    confusion_samples = np.tensordot(
        rng.gamma(multiplicities, size=(sample_count, len(unit_matrices))), unit_matrices, axes=1
    )
    rows_per_unit = labeled_predictions.class_row_counts / np.maximum(units.class_unit_counts, 1)
    if (weights := labeled_predictions.weights) is not None:
        # As in Fay and Feuer's gamma interval, an unseen row may have its class's largest weight.
        max_weights = np.zeros(class_count)
        np.maximum.at(max_weights, labeled_predictions.y, weights)
        rows_per_unit = rows_per_unit * max_weights
    # The other classes share one error pseudo-count, so a recall's interval is as if binary.
    pseudo_counts = JEFFREYS_PRIOR / np.where(np.eye(class_count), 1, class_count - 1)
    confusion_samples += (
        rng.gamma(pseudo_counts, size=(sample_count, class_count, class_count))
        * rows_per_unit[:, None]
    )
    tail_probability = _compute_adjusted_tail(units) if units.kind == "groups" else ALPHA / 2
    return {
        name: _compute_percentile_interval(metric.function(confusion_samples), tail_probability)
        for name, metric in METRICS.items()
        if isinstance(metric, ConfusionMetric)
    }


def _count_unit_matrices(
    labeled_predictions: LabeledPredictions, units: SamplingUnits
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct confusion matrices of single units, and the unit count of each.

    Units with equal matrices need only one draw, since a sum of gamma variates is gamma
    distributed. Weighted rows of one outcome share a gamma variate with their mean and variance.
    """
    y, weights = labeled_predictions.y, labeled_predictions.weights
    y_pred = labeled_predictions.y_pred[0]
    class_count = labeled_predictions.class_count
    if units.kind == "groups":
        matrices = compute_confusion_matrices(
            y, y_pred, class_count, units.unit_indices, units.unit_count, weights
        )
        return np.unique(matrices, axis=0, return_counts=True)
    # One matrix per row would need too much memory with many classes.
    outcome_codes = y.astype(int) * class_count + y_pred
    _, first_rows, multiplicities = np.unique(-outcome_codes, return_index=True, return_counts=True)
    matrices = compute_confusion_matrices(
        y[first_rows], y_pred[first_rows], class_count, np.arange(len(first_rows)), len(first_rows)
    )
    if weights is None:
        return matrices, multiplicities
    outcome_indices = np.unique(-outcome_codes, return_inverse=True)[1]
    sums, squares = (np.bincount(outcome_indices, weights**power) for power in (1, 2))
    return matrices * (squares / sums)[:, None, None], sums**2 / squares


def _bootstrap_ranking_intervals(
    labeled_predictions: LabeledPredictions, units: SamplingUnits, rng: np.random.Generator
) -> MetricIntervals:
    metrics = [metric for metric in METRICS.values() if isinstance(metric, RankingMetric)]
    batch_size = min(
        max(_MAX_WEIGHTS_PER_BATCH // len(labeled_predictions.y), 1), _MAX_SAMPLE_COUNT
    )
    batches = []
    for _ in range(0, _MIN_SAMPLE_COUNT, batch_size):
        weights = rng.standard_exponential((batch_size, units.unit_count))[:, units.unit_indices]
        if labeled_predictions.weights is not None:
            weights *= labeled_predictions.weights
        problem_areas = []
        for problem in labeled_predictions.binary_problems:
            curves = _compute_weighted_curves(problem.y, problem.predictions.scores[0], weights)
            if problem.weights is not None:
                curves = _add_unsampled_false_positives(curves, problem, rng.spawn(1)[0])
            problem_areas.append([metric.function(curves)[:, 0] for metric in metrics])
        batches.append(np.mean(problem_areas, axis=0))
    areas = np.hstack(batches)
    effective_count = units.class_effective_counts.min() * labeled_predictions.class_count / 2
    pseudo_successes, pseudo_failures = rng.gamma(_AREA_PSEUDO_COUNT, size=(2, *areas.shape))
    areas = (areas * effective_count + pseudo_successes) / (
        effective_count + pseudo_successes + pseudo_failures
    )
    tail_probability = _compute_adjusted_tail(units)
    intervals = {}
    for metric, samples in zip(metrics, areas, strict=True):
        # The bootstrap samples the plug-in area, so extend the interval toward the bias correction.
        plug_in = np.mean(
            [metric.function(problem.curves) for problem in labeled_predictions.binary_problems]
        )
        correction = float(metric.compute_pooled(labeled_predictions)[0] - plug_in)
        low, high = _compute_percentile_interval(samples, tail_probability)
        intervals[metric.name] = max(low + min(correction, 0), 0), min(high + max(correction, 0), 1)
    return intervals


def _compute_weighted_curves(y: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> FoldCurves:
    """Compute one curve per row of `weights`, each stored as a repeat with a single fold."""
    order = np.argsort(-scores)
    is_last_of_tie = np.append(np.diff(scores[order]) != 0, True)
    weights = weights[:, order]
    predicted_positives = weights.cumsum(axis=1)[:, is_last_of_tie]
    true_positives = (weights * y[order]).cumsum(axis=1)[:, is_last_of_tie]
    false_positives = predicted_positives - true_positives
    return FoldCurves(
        is_defined=np.ones((len(weights), 1), bool),
        flat_fold_indices=np.repeat(np.arange(len(weights)), predicted_positives.shape[1]),
        recall=(true_positives / true_positives[:, -1:]).ravel(),
        false_positive_rate=(false_positives / false_positives[:, -1:]).ravel(),
        precision=(true_positives / predicted_positives).ravel(),
        positive_counts=true_positives[:, -1:],
        negative_counts=false_positives[:, -1:],
    )


def _add_unsampled_false_positives(
    curves: FoldCurves, problem: LabeledPredictions, rng: np.random.Generator
) -> FoldCurves:
    """Add Jeffreys' pseudo-count of false positives to the precision of each bootstrap curve.

    If negative rows weigh more than positive ones, the top scores often include none by chance,
    and reweighting the sampled rows cannot show what one would change.
    """
    negative_weight, positive_weight = problem.class_weight_sums / problem.class_effective_counts
    pseudo_counts = rng.gamma(JEFFREYS_PRIOR, size=curves.is_defined.size)
    false_positives = max(negative_weight - positive_weight, 0) * pseudo_counts
    true_positives = curves.recall * curves.positive_counts.take(curves.flat_fold_indices)
    total = true_positives + curves.precision * false_positives[curves.flat_fold_indices]
    precision = np.nan_to_num(compute_ratio(curves.precision * true_positives, total))
    return replace(curves, precision=precision)


def _compute_adjusted_tail(units: SamplingUnits) -> float:
    """Return a tail probability that widens the percentile interval for small unit counts.

    The bootstrap underestimates the variance of few units, and treats that variance as known.
    """
    min_unit_count = units.variance_unit_count
    return float(ndtr(-units.critical_value * np.sqrt((min_unit_count + 1) / (min_unit_count - 1))))


def _compute_percentile_interval(
    samples: np.ndarray, tail_probability: float
) -> tuple[float, float]:
    low, high = np.quantile(samples, [tail_probability, 1 - tail_probability]).tolist()
    return low, high
