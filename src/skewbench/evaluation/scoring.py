"""Compute every metric, confidence interval and verdict that a study reports for one dataset."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from skewbench.data.predictions import ExternalPredictions, Predictions
from skewbench.data.sample_weights import select_weights
from skewbench.evaluation.calibration_scores import (
    CalibrationScores,
    choose_bin_count,
    compute_calibration_scores,
    compute_row_mean,
    to_binary_events,
)
from skewbench.evaluation.chance_level import is_consistent_with_noise
from skewbench.evaluation.dataset_scores import (
    ClassScores,
    DatasetScores,
    DiagnosticSummary,
    FailedRun,
    MethodResult,
    UncalibratedScores,
)
from skewbench.evaluation.external_validation import (
    ValidationResult,
    score_external_predictions,
    score_row_subset,
)
from skewbench.evaluation.inputs import EvaluationInput, MethodRun
from skewbench.evaluation.method_scores import MethodScores, compute_method_scores
from skewbench.evaluation.pairwise_comparison import compare_methods
from skewbench.evaluation.recommendation import recommend_method
from skewbench.evaluation.sampling_units import SamplingUnits
from skewbench.evaluation.split_half_intervals import (
    make_jackknife_replicates,
    make_split_half_replicates,
)
from skewbench.evaluation.time_blocks import partition_by_time
from skewbench.metrics.base import LossMetric, Metric, RankingMetric
from skewbench.metrics.curves import compute_calibration_curve, compute_mean_and_sd
from skewbench.metrics.labeled_predictions import LabeledPredictions
from skewbench.metrics.registry import METRICS, resolve_metric

# Each test row also trains the other folds' models, which correlates the errors. Without this
# factor, intervals of losses and slopes had 91% to 93% coverage in the development simulations.
_CROSS_VALIDATION_WIDTH_FACTOR = 1.2

_BLOCKS_PER_PERIOD = 8
"""Number of blocks of autocorrelated rows that a single period's bootstrap resamples."""


def score_dataset(evaluation_input: EvaluationInput) -> DatasetScores:
    """Score, rank and compare all methods on one dataset.

    Parameters
    ----------
    evaluation_input : EvaluationInput
        The labels and each method's predictions.

    Returns
    -------
    DatasetScores
    """
    method_results: dict[str, MethodResult] = {}
    method_scores: dict[str, MethodScores] = {}
    sweep_scores: dict[str, dict[str, MethodScores]] = defaultdict(dict)
    sweep_seconds: dict[str, float] = defaultdict(float)
    effective_counts: list[float] = []
    constant_scores: list[float] = []
    requested_metrics = [resolve_metric(spec) for spec in evaluation_input.metric_specs]
    for run in sorted(evaluation_input.runs, key=lambda run: run.method):
        if run.predictions is None:
            continue
        labeled_predictions = LabeledPredictions(
            evaluation_input.y,
            run.predictions,
            None,
            evaluation_input.groups,
            evaluation_input.time_blocks,
            evaluation_input.weights,
            evaluation_input.amounts,
        )
        replicates = _make_replicates(labeled_predictions, run)
        if run.sweep:
            value = str(run.sweep["value"])
            sweep_seconds[run.sweep["name"]] += run.predictions.runtime_seconds
            sweep_scores[run.sweep["name"]][value] = _score_method(
                evaluation_input, value, labeled_predictions, replicates
            )
        else:
            effective_counts = labeled_predictions.class_effective_counts.tolist()
            constant_scores = constant_scores or _score_constant_predictions(
                requested_metrics[0], labeled_predictions
            )
            method_scores[run.method] = _score_method(
                evaluation_input, run.method, labeled_predictions, replicates
            )
            method_results[run.method] = _build_method_result(
                evaluation_input, run, labeled_predictions, replicates, method_scores[run.method]
            )

    # ROC AUC distinguishes a strategy that improves the ranking from one that shifts the threshold.
    metrics = {metric.name: metric for metric in (*requested_metrics, METRICS["roc_auc"])}
    compared_pairs: dict[str, str] | None = (
        None if evaluation_input.should_compare_all_pairs else {}
    )
    rankings = {
        name: compare_methods(method_scores, metric, compared_pairs)
        for name, metric in metrics.items()
    }
    aucs = [result.estimates["roc_auc"].score for result in method_results.values()]
    if method_results and is_consistent_with_noise(aucs, effective_counts):
        for name, metric in metrics.items():
            rankings[name] = replace(rankings[name], is_noise=metric.response == "y_score")
    primary_metric = requested_metrics[0]
    control_ranking = (
        compare_methods(method_scores, primary_metric, evaluation_input.control_by_method)
        if evaluation_input.control_by_method
        else None
    )
    definitions = {method: result.definition for method, result in method_results.items()}
    return DatasetScores(
        method_results=method_results,
        rankings=rankings,
        control_ranking=control_ranking,
        recommendation=recommend_method(
            rankings[primary_metric.name], method_scores, definitions, control_ranking
        ),
        sweep_rankings={
            name: {
                metric.name: compare_methods(point_scores, metric) for metric in requested_metrics
            }
            for name, point_scores in sweep_scores.items()
        },
        failures=[
            _build_failed_run(run)
            for run in evaluation_input.runs
            if run.failure or run.predictions is None
        ],
        rmsep=evaluation_input.rmsep,
        resampling_counts=evaluation_input.resampling_counts,
        sweep_seconds=dict(sweep_seconds),
        time_block_count=_count_time_blocks(evaluation_input),
        constant_scores=constant_scores,
    )


def _score_constant_predictions(metric: Metric, labeled: LabeledPredictions) -> list[float]:
    if metric.response != "y_pred":
        return []
    predictions = Predictions(labeled.predictions.fold_indices[:1], labeled.predictions.scores[:1])
    constant_predictions = (
        replace(
            labeled, predictions=predictions, y_pred_override=np.full((1, len(labeled.y)), label)
        )
        for label in range(labeled.class_count)
    )
    return [float(metric.compute_pooled(constant)[0]) for constant in constant_predictions]


def _count_time_blocks(evaluation_input: EvaluationInput) -> int:
    if evaluation_input.time_blocks is None or not any(
        run.split_half_predictions for run in evaluation_input.runs
    ):
        return 0
    return int(evaluation_input.time_blocks.max()) + 1


def _make_replicates(
    labeled_predictions: LabeledPredictions, run: MethodRun
) -> LabeledPredictions | None:
    if run.split_half_predictions is None:
        return None
    if labeled_predictions.time_blocks is None:
        return replace(
            labeled_predictions, predictions=make_split_half_replicates(run.split_half_predictions)
        )
    # Random halves of autocorrelated rows are dependent, so they would underestimate the variance.
    return replace(
        labeled_predictions,
        predictions=make_jackknife_replicates(
            labeled_predictions.predictions, labeled_predictions.time_blocks
        ),
    )


def _build_failed_run(run: MethodRun) -> FailedRun:
    failure = run.failure or {"where": "", "why": "It left no predictions.", "log": ""}
    missing_outputs = [] if run.predictions is None else list(run.missing_outputs)
    return FailedRun(run.method, run.sweep, missing_outputs, **failure)


def _make_sampling_units(
    evaluation_input: EvaluationInput,
    labeled_predictions: LabeledPredictions,
    replicates: LabeledPredictions | None,
) -> SamplingUnits | None:
    """Return the units for calibration intervals; None without calibration or replicates."""
    if labeled_predictions.predictions.calibrated_probabilities is None or replicates is None:
        return None
    is_tested = labeled_predictions.is_always_tested
    cluster_ids = (
        evaluation_input.groups
        if evaluation_input.time_blocks is None
        else evaluation_input.time_blocks
    )
    groups = None if cluster_ids is None else cluster_ids[is_tested]
    units = SamplingUnits.from_labels(
        labeled_predictions.y[is_tested],
        groups,
        labeled_predictions.class_count,
        select_weights(labeled_predictions.weights, is_tested),
    )
    return replace(units, width_factor=_CROSS_VALIDATION_WIDTH_FACTOR)


def _score_method(
    evaluation_input: EvaluationInput,
    method: str,
    labeled_predictions: LabeledPredictions,
    replicates: LabeledPredictions | None,
) -> MethodScores:
    return compute_method_scores(
        method,
        labeled_predictions,
        replicates,
        evaluation_input.seed,
        _make_sampling_units(evaluation_input, labeled_predictions, replicates),
        evaluation_input.metric_specs,
    )


def _score_calibration(
    evaluation_input: EvaluationInput,
    labeled_predictions: LabeledPredictions,
    replicates: LabeledPredictions | None,
) -> CalibrationScores | None:
    predictions, is_tested = labeled_predictions.predictions, labeled_predictions.is_always_tested
    if predictions.calibrated_probabilities is None:
        return None
    units = _make_sampling_units(evaluation_input, labeled_predictions, replicates)
    return compute_calibration_scores(
        labeled_predictions.y[is_tested],
        predictions.calibrated_probabilities[:, is_tested],
        predictions.probability_thresholds,
        units,
        select_weights(labeled_predictions.weights, is_tested),
    )


def _score_classes(
    evaluation_input: EvaluationInput,
    method: str,
    labeled_predictions: LabeledPredictions,
    replicates: LabeledPredictions | None,
) -> list[ClassScores]:
    if labeled_predictions.class_count == 2:
        return []
    class_scores, evaluation_input = [], replace(evaluation_input, metric_specs=())
    for label, problem in enumerate(labeled_predictions.binary_problems):
        class_replicates = replicates.binary_problems[label] if replicates else None
        estimates = _score_method(evaluation_input, method, problem, class_replicates).estimates
        counts = problem.first_repeat_row_counts
        class_scores.append(
            ClassScores(
                counts, estimates, _score_calibration(evaluation_input, problem, class_replicates)
            )
        )
    return class_scores


def _build_method_result(
    evaluation_input: EvaluationInput,
    run: MethodRun,
    labeled_predictions: LabeledPredictions,
    replicates: LabeledPredictions | None,
    method_scores: MethodScores,
) -> MethodResult:
    predictions, roc_auc = labeled_predictions.predictions, METRICS["roc_auc"]
    assert isinstance(roc_auc, RankingMetric)
    roc_curves = [
        roc_auc.get_curves(problem).interpolate_roc()
        for problem in labeled_predictions.binary_problems
    ]
    precision_recall_curves = [
        problem.precision_curves.interpolate_precision_recall()
        for problem in labeled_predictions.binary_problems
    ]
    external_validation = None
    if run.external_predictions is not None and evaluation_input.external_y is not None:
        external_validation = score_external_predictions(
            evaluation_input.external_y,
            evaluation_input.external_groups,
            run.external_predictions,
            evaluation_input.seed,
            evaluation_input.external_weights,
            evaluation_input.metric_specs,
            evaluation_input.external_amounts,
        )
    return MethodResult(
        definition=run.definition,
        estimates=method_scores.estimates,
        confusion_matrices=labeled_predictions.confusion_matrices,
        fold_scores=_to_structured_array(method_scores.fold_scores),
        roc_curve=compute_mean_and_sd(np.mean(roc_curves, axis=0)),
        precision_recall_curve=compute_mean_and_sd(np.mean(precision_recall_curves, axis=0)),
        calibration=_score_calibration(evaluation_input, labeled_predictions, replicates),
        uncalibrated=_score_uncalibrated(labeled_predictions),
        fold_validations=_score_individual_folds(evaluation_input, labeled_predictions),
        external_validation=external_validation,
        diagnostics={
            name: DiagnosticSummary(
                float(counts.mean()), int(np.count_nonzero(counts)), counts.size
            )
            for name, counts in predictions.diagnostics.items()
        },
        best_param_counts=_count_best_params(predictions.best_params),
        runtime_seconds=float(predictions.runtime_seconds),
        class_scores=_score_classes(evaluation_input, run.method, labeled_predictions, replicates),
        weighted_row_counts=None
        if labeled_predictions.weights is None
        else labeled_predictions.first_repeat_row_counts,
    )


def _score_uncalibrated(labeled_predictions: LabeledPredictions) -> UncalibratedScores | None:
    uncalibrated = labeled_predictions.predictions.probabilities
    calibrated = labeled_predictions.predictions.calibrated_probabilities
    if uncalibrated is None:
        return None
    repeat_count = len(uncalibrated if calibrated is None else calibrated)
    y = labeled_predictions.y[labeled_predictions.is_always_tested]
    uncalibrated = uncalibrated[:repeat_count, labeled_predictions.is_always_tested].astype(
        np.float64
    )
    brier = METRICS["brier"]
    assert isinstance(brier, LossMetric)
    weights = select_weights(labeled_predictions.weights, labeled_predictions.is_always_tested)
    loss = compute_row_mean(brier.function(y, uncalibrated), weights)
    y, uncalibrated, weights = to_binary_events(y, uncalibrated, weights)
    mean_probability = compute_row_mean(uncalibrated, weights)
    curve = compute_calibration_curve(y, uncalibrated, choose_bin_count(y), weights)
    return UncalibratedScores(
        mean_probability if labeled_predictions.class_count == 2 else np.nan, loss, curve
    )


def _score_individual_folds(
    evaluation_input: EvaluationInput, labeled_predictions: LabeledPredictions
) -> list[ValidationResult]:
    """Score each fold as an external test set, since its model was not trained on it."""
    repeat_count, fold_count = labeled_predictions.shape
    predictions = labeled_predictions.predictions
    # Time splits leave rows untested, and leave-one-group-out has groups. Both have one repeat.
    if repeat_count > 1 or (
        labeled_predictions.is_always_tested.all() and evaluation_input.groups is None
    ):
        return []
    calibrated = (
        None
        if predictions.calibrated_probabilities is None
        else predictions.calibrated_probabilities[0]
    )
    fold_predictions = ExternalPredictions(predictions.scores[0], calibrated, None)
    fold_indices = predictions.fold_indices[0]
    cluster_ids = evaluation_input.groups
    if (
        cluster_ids is None
        and evaluation_input.time_blocks is not None
        and evaluation_input.time is not None
    ):
        cluster_ids = np.zeros(len(fold_indices), int)
        for fold in range(fold_count):
            is_in_period = fold_indices == fold
            cluster_ids[is_in_period] = partition_by_time(
                evaluation_input.time[is_in_period], _BLOCKS_PER_PERIOD
            )
    return [
        score_row_subset(
            fold_indices == fold,
            evaluation_input.y,
            cluster_ids,
            fold_predictions,
            evaluation_input.seed,
            weights=evaluation_input.weights,
            metric_specs=evaluation_input.metric_specs,
            amounts=evaluation_input.amounts,
        )
        for fold in range(fold_count)
    ]


def _to_structured_array(arrays: dict[str, np.ndarray]) -> np.ndarray:
    return np.stack(list(arrays.values()), axis=-1).view([(name, float) for name in arrays])[..., 0]


def _count_best_params(best_params: list[dict[str, Any]]) -> dict[str, dict[str, int]]:
    counters: dict[str, Counter[str]] = defaultdict(Counter)
    for split_params in best_params:
        for parameter, value in split_params.items():
            counters[parameter][f"{value:.4g}" if isinstance(value, float) else str(value)] += 1
    return {parameter: dict(counter.most_common()) for parameter, counter in counters.items()}
