"""One trial of interval_coverage.py: draw a dataset, run the methods, and score holdout rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from interval_scenarios import Sample, Scenario
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from skewbench import artifact
from skewbench.classify.svm import Svm
from skewbench.config.methods import get_built_in_methods, resolve_method
from skewbench.data.dataset import Dataset, Schema
from skewbench.data.predictions import Predictions
from skewbench.data.unit_counts import count_units_per_class, get_second_largest
from skewbench.evaluation.time_blocks import assign_time_blocks
from skewbench.execution.study_directory import DEFAULT_METHODS as DEFAULT_RUN_METHODS
from skewbench.model_selection.split_half import (
    MIN_CLASS_UNIT_COUNT,
    make_split_half_splits,
    plan_split_half_design,
)
from skewbench.model_selection.splits import Split, make_repeated_kfold_splits
from skewbench.model_selection.time_split_half import make_time_split_half_splits
from skewbench.model_selection.time_splits import PERIOD_COUNT, make_time_splits
from skewbench.pipeline.fold_encoder import FoldEncoder
from skewbench.pipeline.model import FittedPipeline
from skewbench.pipeline.search import tune_method
from skewbench.pipeline.specs import MethodSpec, needs_tuning
from skewbench.pipeline.steps import apply_steps
from skewbench.resample.smote import Smote
from skewbench.resample.training_set import TrainingSet
from skewbench.utils.errors import InputError

FOLD_COUNT = 10
HOLDOUT_BLOCK_SIZES = (1200, 300)
"""Holdout rows on which each fold's model is scored: of the first class, and of each other."""

SCORE_METRICS = ["roc_auc", "average_precision", "brier", "log_loss"]

DecisionFunction = Callable[[np.ndarray], np.ndarray]
FitFunction = Callable[[np.ndarray, np.ndarray, np.random.Generator], DecisionFunction]


class Method(NamedTuple):
    definition: MethodSpec
    fit: Callable[[Dataset, Split], DecisionFunction]


def fit_svm(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> DecisionFunction:
    return Svm().fit_model(X, y, rng).decision_function


def fit_weighted_svm(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> DecisionFunction:
    return Svm(class_weight="balanced").fit_model(X, y, rng).decision_function


def fit_smote_svm(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> DecisionFunction:
    resampled = Smote().resample(TrainingSet.from_arrays(X, y), rng)
    return fit_svm(resampled.X, resampled.y, rng)


def fit_logistic(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> DecisionFunction:
    if y.max() > 1:
        return LogisticRegression(solver="newton-cholesky", tol=0.01).fit(X, y).predict_log_proba
    model = LogisticRegression(solver="liblinear", random_state=0).fit(X, y)
    return lambda X_test: X_test @ model.coef_[0] + model.intercept_[0]


def fit_tree(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> DecisionFunction:
    model = DecisionTreeClassifier(max_depth=4, random_state=int(rng.integers(2**31)))
    sample_weight = len(y) / np.bincount(y)[y]
    model.fit(X.astype(np.float32), y, sample_weight=sample_weight, check_input=False)

    def decision_function(X_test: np.ndarray) -> np.ndarray:
        probabilities = model.predict_proba(X_test.astype(np.float32), check_input=False)
        return probabilities if y.max() > 1 else probabilities[:, 1] - 0.5

    return decision_function


def wrap_fit_function(fit_function: FitFunction, definition: MethodSpec) -> Method:
    """Make a method that fits on plain arrays, which is several times faster than the pipeline."""

    def fit(data: Dataset, split: Split) -> DecisionFunction:
        return fit_function(
            data.values[split.train], data.y[split.train], split.seeds.make_rng("classify")
        )

    return Method(definition, fit)


def wrap_definition(definition: MethodSpec) -> Method:
    """Make a method that fits as a study's jobs do."""

    def fit(data: Dataset, split: Split) -> DecisionFunction:
        tuning_result = None
        if needs_tuning(definition):
            tuning_result = tune_method(
                definition, data.select_rows(split.train), True, split.seeds
            )
        train_only_split = replace(split, test=split.test[:0])
        fold = apply_steps(
            FoldEncoder(data, True).encode_split(train_only_split),
            definition["steps"],
            tuning_result,
        )
        threshold = tuning_result["cutoff"] if tuning_result else 0.0
        return FittedPipeline(
            data.schema, fold.fitted_steps[:-1], fold.fitted_steps[-1], threshold, {}
        ).decision_function

    return Method(definition, fit)


def _make_definition(entry: dict[str, Any]) -> MethodSpec:
    return resolve_method(entry, "gmean", {})


_BUILT_IN_METHODS = get_built_in_methods()
_TUNED_METHOD = {"classify": {"name": "svm", "class_weight": "balanced", "C": [0.1, 1, 10]}}

FAST_METHODS = {
    name: wrap_fit_function(fit_function, _make_definition(entry))
    for name, fit_function, entry in (
        ("logistic", fit_logistic, _BUILT_IN_METHODS["unweighted-logistic"]),
        ("smote", fit_smote_svm, _BUILT_IN_METHODS["smote"]),
        ("svm", fit_svm, _BUILT_IN_METHODS["original"]),
        (
            "tree",
            fit_tree,
            {"classify": {"name": "tree", "class_weight": "balanced", "max_depth": 4}},
        ),
        ("weighted", fit_weighted_svm, _BUILT_IN_METHODS["weighted"]),
    )
}
DEFAULT_METHODS = {
    name: wrap_definition(_make_definition(entry))
    for name, entry in (
        {name: _BUILT_IN_METHODS[name] for name in DEFAULT_RUN_METHODS} | {"tuned": _TUNED_METHOD}
    ).items()
}
"""The default methods of `skewbench run`, including `auto`, and an SVM with a tuned C."""

WEIGHTED_METHODS = {
    name: DEFAULT_METHODS[name] for name in ("original", "rus", "smote", "weighted")
}
"""Fast methods that take sample weights."""


@dataclass(frozen=True)
class Trial:
    y: np.ndarray
    groups: np.ndarray | None
    time_blocks: np.ndarray | None
    class_priors: list[float]
    predictions: dict[str, Predictions]
    split_half_predictions: dict[str, Predictions]
    holdout_metrics: dict[str, np.ndarray]
    """By method, repeats x folds x values: `SCORE_METRICS`, then the flattened row-normalized
    confusion matrix."""
    weights: np.ndarray | None = None

    def save(self, path: Path) -> None:
        row_arrays = {"y": self.y, "groups": self.groups, "time_blocks": self.time_blocks}
        row_arrays["weights"] = self.weights
        arrays = {name: values for name, values in row_arrays.items() if values is not None}
        for method in self.holdout_metrics:
            arrays[f"{method}.fresh"] = self.holdout_metrics[method]
            for design, predictions in (
                ("main", self.predictions),
                ("halves", self.split_half_predictions),
            ):
                arrays[f"{design}.fold_of"] = predictions[method].fold_indices
                arrays[f"{method}.{design}"] = predictions[method].scores
        artifact.save(
            path, {"shares": self.class_priors, "methods": list(self.holdout_metrics)}, arrays
        )

    @classmethod
    def load(cls, path: Path) -> "Trial":
        header, arrays = artifact.load(path)
        methods = header["methods"]
        predictions, split_half_predictions = (
            {
                method: Predictions(arrays[f"{design}.fold_of"], arrays[f"{method}.{design}"])
                for method in methods
            }
            for design in ("main", "halves")
        )
        holdout_metrics = {method: arrays[f"{method}.fresh"] for method in methods}
        groups, time_blocks = arrays.get("groups"), arrays.get("time_blocks")
        return cls(
            arrays["y"],
            groups,
            time_blocks,
            header["shares"],
            predictions,
            split_half_predictions,
            holdout_metrics,
            arrays.get("weights"),
        )


def run_trial(
    scenario: Scenario,
    methods: dict[str, Method],
    shuffle: bool,
    repeat_count: int,
    rng: np.random.Generator,
) -> Trial:
    design = None
    while design is None:  # Redraw datasets for which skewbench reports no confidence interval.
        sample = scenario.draw(rng)
        if shuffle and sample.weights is not None:
            # A weight can depend on the label, so permute the two together.
            order = rng.permutation(len(sample.y))
            sample = sample._replace(y=sample.y[order], weights=sample.weights[order])
        elif shuffle:
            sample = sample._replace(y=_shuffle_labels(sample, rng))
        design = make_splits(sample, repeat_count, rng)
    (splits, fold_count), (split_half_splits, split_half_fold_count) = design
    sample = _standardize_sample(sample)
    class_names = [str(label) for label in range(len(sample.class_priors))]
    schema = Schema([f"x{index}" for index in range(sample.X.shape[1])], class_names, {})
    data = Dataset(
        sample.X, sample.y, schema, sample.groups, time=sample.time, weights=sample.weights
    )
    time_blocks = None
    if sample.time is not None:
        time_blocks = assign_time_blocks(sample.X, sample.y, sample.groups, sample.time)
    if time_blocks is not None:  # Scoring then ignores split-half replicates, so one suffices.
        split_half_splits = split_half_splits[:split_half_fold_count]
    predictions, split_half_predictions, holdout_metrics = {}, {}, {}
    for name, method in methods.items():
        predictions[name], models = cross_validate(method, data, splits, fold_count)
        try:
            split_half_predictions[name], _ = cross_validate(
                method, data, split_half_splits, split_half_fold_count
            )
        except InputError:  # In time order, a half can be too small to tune on.
            del predictions[name]
            continue
        fold_metrics = (
            [] if shuffle else [_score_holdout_rows(model, sample, rng) for model in models]
        )
        value_count = 0 if shuffle else len(SCORE_METRICS) + len(class_names) ** 2
        holdout_metrics[name] = np.reshape(
            fold_metrics, (len(splits) // fold_count, fold_count, value_count)
        )
    class_priors = sample.class_priors.tolist()
    return Trial(
        sample.y,
        sample.groups,
        time_blocks,
        class_priors,
        predictions,
        split_half_predictions,
        holdout_metrics,
        sample.weights,
    )


def make_splits(
    sample: Sample, repeat_count: int, rng: np.random.Generator
) -> tuple[tuple[list[Split], int], tuple[list[Split], int]] | None:
    """Return the main and the split-half splits, each with its number of splits per repeat."""
    y, groups, time = sample.y, sample.groups, sample.time
    unit_counts = count_units_per_class(y, groups, len(sample.class_priors))
    split_half_design = plan_split_half_design(len(y), unit_counts)
    if split_half_design is None:
        return None
    seed, replicate_indices = int(rng.integers(2**31)), range(split_half_design["count"])
    if time is None:
        fold_count = min(FOLD_COUNT, get_second_largest(unit_counts))
        splits = make_repeated_kfold_splits(y, groups, fold_count, seed, range(1, repeat_count + 1))
        split_half_splits = make_split_half_splits(
            y, groups, split_half_design["folds"], seed, replicate_indices
        )
        return (splits, fold_count), (split_half_splits, 2 * split_half_design["folds"])
    if min(half.sum() for half in np.array_split(y, 2)) < MIN_CLASS_UNIT_COUNT:
        return None
    splits = make_time_splits(y, groups, PERIOD_COUNT, seed, range(1), time)
    split_half_splits = make_time_split_half_splits(
        y, groups, len(splits), seed, replicate_indices, time
    )
    return (splits, len(splits)), (split_half_splits, 2 * len(splits))


def _shuffle_labels(sample: Sample, rng: np.random.Generator) -> np.ndarray:
    """Permute labels, by group if each group has one label. Rotate those of a time series."""
    if sample.time is not None:
        return np.roll(sample.y, len(sample.y) // 2)
    if sample.groups is None:
        return rng.permutation(sample.y)
    group_labels = sample.y[np.unique(sample.groups, return_index=True)[1]]
    if np.array_equal(group_labels[sample.groups], sample.y):
        return rng.permutation(group_labels)[sample.groups]
    return rng.permutation(sample.y)


def _standardize_sample(sample: Sample) -> Sample:
    """Standardize by the first class's holdout rows, which is done once and causes no leakage."""
    mean, std = sample.holdout_by_class[0].mean(axis=0), sample.holdout_by_class[0].std(axis=0)
    std[std == 0] = 1
    holdout_by_class = [(X_holdout - mean) / std for X_holdout in sample.holdout_by_class]
    return sample._replace(X=(sample.X - mean) / std, holdout_by_class=holdout_by_class)


def cross_validate(
    method: Method, data: Dataset, splits: list[Split], fold_count: int
) -> tuple[Predictions, list[DecisionFunction]]:
    shape = len(splits) // fold_count, len(data.y)
    class_shape = (len(data.schema.labels),) if len(data.schema.labels) > 2 else ()
    fold_indices, models = np.full(shape, -1, np.int8), []
    scores = np.full(shape + class_shape, np.nan, np.float32)
    for split_index, split in enumerate(splits):
        repeat, fold = divmod(split_index, fold_count)
        models.append(method.fit(data, split))
        fold_indices[repeat, split.test] = fold
        scores[repeat, split.test] = models[-1](data.values[split.test])
    return Predictions(fold_indices, scores), models


def _score_holdout_rows(
    decision_function: DecisionFunction, sample: Sample, rng: np.random.Generator
) -> list[float]:
    """Compute the holdout metrics independently of the code under test."""
    scores, class_count = [], len(sample.class_priors)
    for label, X_holdout in enumerate(sample.holdout_by_class):
        block_size = HOLDOUT_BLOCK_SIZES[label > 0]
        start = rng.integers(max(len(X_holdout) - block_size, 0) + 1)
        scores.append(decision_function(X_holdout[start : start + block_size]))
    if class_count == 2:
        predictions = [class_scores > 0 for class_scores in scores]
        ranking_metrics = [_compute_ranking_metrics(scores, 1, sample.class_priors)]
    else:
        predictions = [class_scores.argmax(axis=1) for class_scores in scores]
        ranking_metrics = [
            _compute_ranking_metrics(
                [class_scores[:, label] for class_scores in scores], label, sample.class_priors
            )
            for label in range(class_count)
        ]
    confusion_rates = [
        np.mean(y_pred == label) for y_pred in predictions for label in range(class_count)
    ]
    losses = [_compute_losses(class_scores, label) for label, class_scores in enumerate(scores)]
    return [*np.mean(ranking_metrics, axis=0), *(sample.class_priors @ losses), *confusion_rates]


def _compute_losses(scores: np.ndarray, label: int) -> tuple[float, float]:
    """Return the Brier score and log loss on one class's rows, with `scores` read as logits."""
    if scores.ndim == 1:
        true_probability = expit(scores if label else -scores)
        squared_errors = (1 - true_probability) ** 2
    else:
        probabilities = softmax(scores, axis=1)
        true_probability = probabilities[:, label]
        squared_errors = np.sum((probabilities - np.eye(scores.shape[1])[label]) ** 2, axis=1)
    log_losses = -np.log(np.maximum(true_probability, np.finfo(float).eps))
    return squared_errors.mean(), log_losses.mean()


def _compute_ranking_metrics(
    scores: list[np.ndarray], label: int, class_priors: np.ndarray
) -> tuple[float, float]:
    """Return the AUC and average precision of `label`, given its scores on each class's rows."""
    sorted_scores = [np.sort(class_scores) for class_scores in scores]
    below, not_above = (
        np.array(
            [
                class_scores.searchsorted(sorted_scores[label], side) / len(class_scores)
                for class_scores in sorted_scores
            ]
        )
        for side in ("left", "right")
    )
    negative_priors = np.where(np.arange(len(class_priors)) == label, 0, class_priors)
    auc = np.average(below + not_above, axis=0, weights=negative_priors).mean() / 2
    precision = class_priors[label] * (1 - below[label]) / (class_priors @ (1 - below))
    return auc, precision.mean()
