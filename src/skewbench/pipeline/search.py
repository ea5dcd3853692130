"""Tune a method's hyperparameters, threshold and calibrator by inner cross-validation."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from skewbench.base import Fold
from skewbench.data.amounts import get_amounts
from skewbench.data.dataset import Dataset
from skewbench.data.sample_weights import select_weights
from skewbench.metrics.base import ConfusionMetric
from skewbench.metrics.registry import resolve_metric
from skewbench.metrics.specs import list_amount_columns
from skewbench.model_selection.inner_splits import make_inner_splits
from skewbench.model_selection.splits import Split
from skewbench.pipeline.calibration import (
    ScoreScale,
    SigmoidCalibrator,
    SoftmaxCalibrator,
    detect_score_scale,
    fit_calibrator,
)
from skewbench.pipeline.fold_encoder import FoldEncoder
from skewbench.pipeline.specs import (
    MethodSpec,
    StepSpec,
    Threshold,
    TuningResult,
    needs_rmsep_selection,
    with_hyperparameters,
)
from skewbench.pipeline.steps import apply_step, apply_steps, build_step
from skewbench.pipeline.thresholds import get_rule_probability, select_threshold
from skewbench.pipeline.tuning_score import compute_tuning_score
from skewbench.reduce.rmsep import compute_rmsep_curve, select_component_count
from skewbench.utils.errors import InputError
from skewbench.utils.seeds import SeedContext

CandidateParams = list[dict[str, Any]]

_MAX_CALIBRATION_REPEATS = 5
_MAX_CALIBRATION_ROWS = 25_000
"""Summed over repeats. With many rows the inner partition hardly matters, and fits are slow."""


class _InnerScores(NamedTuple):
    """One candidate's held-out scores, in the order of the inner test rows."""

    y: np.ndarray
    scores: np.ndarray
    scale: ScoreScale | None

    @classmethod
    def from_folds(cls, folds: list[Fold], y: np.ndarray) -> "_InnerScores":
        scores = np.concatenate([fold.scores for fold in folds])
        fold_probabilities = [
            fold.probabilities for fold in folds if fold.probabilities is not None
        ]
        probabilities = (
            np.concatenate(fold_probabilities) if len(fold_probabilities) == len(folds) else None
        )
        return cls(y, scores, detect_score_scale(scores, probabilities))


def tune_method(
    definition: MethodSpec, train: Dataset, scale: bool, seeds: SeedContext
) -> TuningResult:
    """Run a grid search within one training set. Ties go to the first candidate listed.

    Parameters
    ----------
    definition : MethodSpec
        The method's steps, hyperparameter grids, threshold rule and tuning metric.
    train : Dataset
        The training rows of one outer split.
    scale : bool
        Whether to standardize the features within each inner fold.
    seeds : SeedContext
        The seeds of the outer split.

    Returns
    -------
    TuningResult
        The best hyperparameters, their threshold and calibrator, and every candidate's score.
    """
    splits = make_inner_splits(train, definition["inner_folds"], seeds)
    fold_encoder = FoldEncoder(train, scale)
    folds = [fold_encoder.encode_split(split) for split in splits]
    test_labels = [train.y[split.test] for split in splits]
    test_indices = np.concatenate([split.test for split in splits])
    y, groups = train.y[test_indices], None if train.groups is None else train.groups[test_indices]
    fold_indices = np.repeat(
        np.arange(len(splits)), [len(fold_labels) for fold_labels in test_labels]
    )
    steps, threshold_rule = definition["steps"], definition["cutoff"]
    metric = definition.get("tune_by", "gmean")
    if isinstance(metric, str) and isinstance(resolve_metric(metric), ConfusionMetric):
        # A pooled value has less variance than a mean over inner folds with few minority rows.
        metric = metric.removesuffix("_fold_mean")
    resolved_metric, weights = resolve_metric(metric), select_weights(train.weights, test_indices)
    amount_columns = get_amounts(train, [name for _, name in list_amount_columns([metric])])
    amounts = {name: column[test_indices] for name, column in amount_columns.items()}
    is_plain_platt = definition.get("calibration") == "platt"

    search_results: list[dict[str, Any]] = []
    candidates: list[
        tuple[
            float, CandidateParams, Threshold, SigmoidCalibrator | SoftmaxCalibrator, _InnerScores
        ]
    ] = []
    for params, transformed_folds in _iter_candidates(steps, folds, test_labels):
        classifier = with_hyperparameters(steps[-1], params[-1])
        inner_scores = _InnerScores.from_folds(
            [apply_step(fold, classifier) for fold in transformed_folds], y
        )
        scores = inner_scores.scores
        calibrator = fit_calibrator(
            y, scores, None if is_plain_platt else inner_scores.scale, weights=weights
        )
        threshold: Any = select_threshold(
            threshold_rule, y, scores, calibrator, metric, weights, amounts
        )
        tuning_score = compute_tuning_score(
            metric,
            y,
            scores - threshold,
            fold_indices,
            calibrator.compute_probabilities(scores),
            groups,
            weights,
            amounts,
        )
        candidates.append((tuning_score, params, threshold, calibrator, inner_scores))
        search_results.append(
            {
                "settings": params,
                "cutoff": threshold,
                resolved_metric.name: resolved_metric.sign * tuning_score,
            }
        )

    if len(candidates) > 1:
        candidates = [candidate for candidate in candidates if not np.isnan(candidate[0])]
    if not candidates:
        raise InputError(
            f"{resolved_metric.name} is undefined for every candidate, so it cannot tune."
        )
    _, params, threshold, calibrator, inner_scores = max(
        candidates, key=lambda candidate: candidate[0]
    )
    if not is_plain_platt and (repeat_count := _count_calibration_repeats(train, seeds)) > 1:
        best_steps = [with_hyperparameters(*pair) for pair in zip(steps, params, strict=True)]
        repeats, row_indices = [inner_scores], [test_indices]
        for repeat_index in range(1, repeat_count):
            splits = make_inner_splits(train, definition["inner_folds"], seeds, repeat_index)
            repeats.append(_score_splits(best_steps, fold_encoder, splits))
            row_indices += [split.test for split in splits]
        all_y = np.concatenate([repeat.y for repeat in repeats])
        all_scores = np.concatenate([repeat.scores for repeat in repeats])
        all_weights = select_weights(train.weights, np.concatenate(row_indices))
        calibrator = fit_calibrator(
            all_y, all_scores, inner_scores.scale, repeat_count, all_weights
        )
        if get_rule_probability(threshold_rule) is not None:
            threshold = select_threshold(threshold_rule, y, inner_scores.scores, calibrator, metric)
    best_params = _flatten_params(steps, params)
    if threshold_rule != "default" and isinstance(calibrator, SigmoidCalibrator):
        best_params["cutoff"] = threshold
    return TuningResult(
        settings=params,
        cutoff=threshold,
        calibration=calibrator.shift_by_threshold(threshold),
        chosen=best_params,
        tried=search_results,
    )


def _count_calibration_repeats(train: Dataset, seeds: SeedContext) -> int:
    """Return how often to repeat the inner cross-validation for calibration.

    A study averages over the inner partitions of its folds, so only a final fit needs repeats.
    """
    is_final_fit = seeds.repeat == 0
    if not is_final_fit or train.time is not None:
        return 1
    return min(_MAX_CALIBRATION_ROWS // len(train.y), _MAX_CALIBRATION_REPEATS)


def _score_splits(
    steps: list[StepSpec], fold_encoder: FoldEncoder, splits: list[Split]
) -> _InnerScores:
    folds = [apply_steps(fold_encoder.encode_split(split), steps) for split in splits]
    y = np.concatenate([fold_encoder.data.y[split.test] for split in splits])
    return _InnerScores.from_folds(folds, y)


def _iter_candidates(
    steps: list[StepSpec], folds: list[Fold], test_labels: list[np.ndarray]
) -> Iterator[tuple[CandidateParams, list[Fold]]]:
    """Yield each candidate's hyperparameters, and the folds after all steps but the classifier.

    Steps that candidates have in common run once.
    """
    step, *remaining_steps = steps
    for values in product(*step["tune"].values()):
        params = dict(zip(step["tune"], values, strict=True))
        if not remaining_steps:
            yield [params], folds
            continue
        if needs_rmsep_selection(with_hyperparameters(step, params)):
            validation_sets = [
                (f.X, f.y, f.X_test, y) for f, y in zip(folds, test_labels, strict=True)
            ]
            curve = compute_rmsep_curve(
                build_step(step), validation_sets, folds[0].seeds.make_rng("reduce")
            )
            params["components"] = select_component_count(curve)
        next_folds = [apply_step(fold, with_hyperparameters(step, params)) for fold in folds]
        for remaining_params, transformed_folds in _iter_candidates(
            remaining_steps, next_folds, test_labels
        ):
            yield [params, *remaining_params], transformed_folds


def _flatten_params(steps: list[StepSpec], params: CandidateParams) -> dict[str, Any]:
    """Merge the steps' hyperparameters. A name that two steps share is prefixed with its step."""
    names = [name for step_params in params for name in step_params]
    flat_params = {}
    for index, (step, step_params) in enumerate(zip(steps, params, strict=True)):
        for name, value in step_params.items():
            is_ambiguous = names.count(name) > 1
            flat_params[f"{step['name']}#{index + 1}.{name}" if is_ambiguous else name] = value
    return flat_params
