"""The built-in metrics, and the resolution of a specification to a `Metric`."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from skewbench.metrics.base import ConfusionMetric, LossMetric, Metric, MetricSpec, RankingMetric
from skewbench.metrics.confusion_matrix import (
    BinaryCounts,
    compute_ratio,
    compute_recalls,
    has_every_class,
    to_one_vs_rest,
)
from skewbench.metrics.cost import ExpectedCost
from skewbench.metrics.curves import FoldCurves
from skewbench.metrics.function_metric import FunctionMetric
from skewbench.metrics.ranking_metrics import AveragePrecision, RocAuc
from skewbench.metrics.specs import get_function_target, to_mapping
from skewbench.metrics.top_ranked import PrecisionAtTop, RecallAtFpr
from skewbench.third_party.targets import split_target

ConfusionFunction = Callable[[np.ndarray], np.ndarray]


def _make_macro_average(binary_function: ConfusionFunction) -> ConfusionFunction:
    """Extend `binary_function` to multiclass matrices by one-vs-rest macro averaging.

    As in scikit-learn, a class that is never predicted has a precision of 0.
    """

    def compute_macro_average(confusion: np.ndarray) -> np.ndarray:
        if confusion.shape[-1] == 2:
            return binary_function(confusion)
        mean = np.nan_to_num(binary_function(to_one_vs_rest(confusion))).mean(axis=-1)
        return np.where(has_every_class(confusion), mean, np.nan)

    return compute_macro_average


def _compute_gmean(confusion: np.ndarray) -> np.ndarray:
    return compute_recalls(confusion).prod(axis=-1) ** (1 / confusion.shape[-1])


def _compute_accuracy(confusion: np.ndarray) -> np.ndarray:
    return compute_ratio(np.trace(confusion, axis1=-2, axis2=-1), confusion.sum(axis=(-2, -1)))


def _compute_f1(confusion: np.ndarray) -> np.ndarray:
    tp, fn, fp, _ = BinaryCounts.from_matrix(confusion)
    return np.where(has_every_class(confusion), compute_ratio(2 * tp, 2 * tp + fp + fn), np.nan)


def _compute_mcc(confusion: np.ndarray) -> np.ndarray:
    tp, fn, fp, tn = BinaryCounts.from_matrix(to_one_vs_rest(confusion))
    covariance = np.sum(tp * tn - fp * fn, axis=-1)
    true_variance = np.sum((tp + fn) * (tn + fp), axis=-1)
    predicted_variance = np.sum((tp + fp) * (tn + fn), axis=-1)
    # A constant prediction has zero correlation with the labels.
    mcc = np.nan_to_num(compute_ratio(covariance, np.sqrt(true_variance * predicted_variance)))
    return np.where(has_every_class(confusion), mcc, np.nan)


def _compute_predictive_values(confusion: np.ndarray) -> np.ndarray:
    """Return the precision of each class; NaN unless every class is among the true labels."""
    precisions = compute_recalls(confusion.swapaxes(-2, -1))
    return np.where(has_every_class(confusion)[..., None], precisions, np.nan)


def _compute_brier_losses(y: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    if probabilities.ndim == 2:
        return (probabilities - (y == 1)) ** 2
    y_one_hot = y[:, None] == np.arange(probabilities.shape[2])
    return np.sum((probabilities - y_one_hot) ** 2, axis=2)


def _compute_log_losses(y: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    if probabilities.ndim == 2:
        true_class_probabilities = np.where(y == 1, probabilities, 1 - probabilities)
    else:
        true_class_probabilities = probabilities[:, np.arange(len(y)), y]
    return -np.log(np.maximum(true_class_probabilities, np.finfo(np.float64).eps))


_GMEAN_CITATION = (
    "Kubat M, Matwin S (1997). Addressing the curse of imbalanced training sets: one-sided "
    "selection. International Conference on Machine Learning, 179–186."
)

_RECALLS_TEXT = "the classes' recalls, the shares of their rows that are found"

_METRIC_LIST = [
    ConfusionMetric(
        name="gmean",
        display_name="G-mean",
        description="the square root of sensitivity times specificity, which is high only when "
        "both classes are recognised",
        multiclass_overrides={
            "description": f"the geometric mean of {_RECALLS_TEXT}. It is high only when every "
            "class is recognised, and 0 if one never is"
        },
        citation=_GMEAN_CITATION,
        function=_compute_gmean,
    ),
    ConfusionMetric(
        name="gmean_fold_mean",
        display_name="fold-mean G-mean",
        description="the square root of sensitivity times specificity in each test fold, which "
        "runs low when a fold holds few positive rows",
        multiclass_overrides={
            "description": "the geometric mean of the classes' recalls in each test fold, which "
            "runs low when a fold holds few rows of a class"
        },
        citation=_GMEAN_CITATION,
        is_fold_mean=True,
        has_fold_size_bias=True,
        function=_compute_gmean,
    ),
    ConfusionMetric(
        name="sensitivity",
        display_name="sensitivity",
        description="the share of positive rows that are found",
        has_optimal_threshold=False,
        denominator_mask=lambda y, y_pred: y == 1,
        multiclass_overrides={
            "display_name": "macro sensitivity",
            "description": f"the mean of {_RECALLS_TEXT}",
            "denominator_mask": None,
        },
        function=_make_macro_average(lambda confusion: compute_recalls(confusion)[..., 1]),
    ),
    ConfusionMetric(
        name="specificity",
        display_name="specificity",
        description="the share of negative rows that are cleared",
        has_optimal_threshold=False,
        denominator_mask=lambda y, y_pred: y == 0,
        multiclass_overrides={
            "denominator_mask": None,
            "display_name": "macro specificity",
            "description": "the mean over classes of the share of other rows that are not taken "
            "for it",
        },
        function=_make_macro_average(lambda confusion: compute_recalls(confusion)[..., 0]),
    ),
    ConfusionMetric(
        name="balanced_accuracy",
        display_name="balanced accuracy",
        description="the mean of sensitivity and specificity",
        multiclass_overrides={"description": f"the mean of {_RECALLS_TEXT}"},
        function=lambda confusion: compute_recalls(confusion).mean(axis=-1),
    ),
    ConfusionMetric(
        name="accuracy",
        display_name="accuracy",
        description="the share of all rows that are predicted correctly",
        denominator_mask=lambda y, y_pred: np.ones(len(y), bool),
        function=_compute_accuracy,
    ),
    ConfusionMetric(
        name="f1",
        display_name="F1",
        description="the harmonic mean of sensitivity and the share of positive calls that are "
        "right",
        multiclass_overrides={
            "display_name": "macro F1",
            "description": "the mean over classes of the harmonic mean of recall and precision",
        },
        function=_make_macro_average(_compute_f1),
    ),
    ConfusionMetric(
        name="mcc",
        display_name="MCC",
        description="the correlation between the predicted and the true class",
        bounds=(-1, 1),
        function=_compute_mcc,
    ),
    ConfusionMetric(
        name="ppv",
        display_name="PPV",
        description="the positive predictive value: the share of positive calls that are right",
        has_optimal_threshold=False,
        denominator_mask=lambda y, y_pred: y_pred == 1,
        multiclass_overrides={
            "denominator_mask": None,
            "display_name": "macro PPV",
            "description": "the mean over classes of the precision: the share of calls that are "
            "right",
        },
        function=_make_macro_average(
            lambda confusion: _compute_predictive_values(confusion)[..., 1]
        ),
    ),
    ConfusionMetric(
        name="npv",
        display_name="NPV",
        description="the negative predictive value: the share of negative calls that are right",
        has_optimal_threshold=False,
        denominator_mask=lambda y, y_pred: y_pred == 0,
        multiclass_overrides={
            "denominator_mask": None,
            "display_name": "macro NPV",
            "description": "the mean over classes of the share of rows that are rightly called "
            "another",
        },
        function=_make_macro_average(
            lambda confusion: _compute_predictive_values(confusion)[..., 0]
        ),
    ),
    RocAuc(
        name="roc_auc",
        display_name="ROC AUC",
        description="the chance that a positive row scores above a negative one",
        multiclass_overrides={
            "display_name": "macro ROC AUC",
            "description": "the mean over classes of the chance that one of its rows scores higher "
            "for it than a row of another class",
        },
        depends_on_prevalence=False,
        function=FoldCurves.compute_roc_auc,
    ),
    AveragePrecision(
        name="average_precision",
        display_name="average precision",
        description="the share of positive calls that are right, averaged over all sensitivities",
        multiclass_overrides={
            "display_name": "macro average precision",
            "description": "the mean over classes of the precision, averaged over all recalls",
        },
        is_fold_mean=False,
        function=FoldCurves.compute_average_precision,
    ),
    RankingMetric(
        name="roc_auc_fold_mean",
        display_name="fold-mean ROC AUC",
        description="the chance that a positive row scores above a negative one of its test fold, "
        "which can run high when a fold holds few groups",
        multiclass_overrides={
            "display_name": "fold-mean macro ROC AUC",
            "description": "the mean over classes of the ROC AUC in each test fold, which can run "
            "high when a fold holds few groups",
        },
        has_group_bias=True,
        is_opt_in=True,
        depends_on_prevalence=False,
        function=FoldCurves.compute_roc_auc,
    ),
    RankingMetric(
        name="average_precision_fold_mean",
        display_name="fold-mean average precision",
        description="the share of positive calls that are right, averaged over all sensitivities "
        "in each test fold, which runs high when a fold holds few positive rows",
        multiclass_overrides={
            "display_name": "fold-mean macro average precision",
            "description": "the mean over classes of the precision, averaged over all recalls in "
            "each test fold, which runs high when a fold holds few rows of a class",
        },
        has_fold_size_bias=True,
        is_opt_in=True,
        function=FoldCurves.compute_average_precision,
    ),
    LossMetric(
        name="brier",
        display_name="Brier score",
        description="the mean squared error of the predicted risks",
        multiclass_overrides={
            "description": "the mean squared error of the predicted risks, summed over the classes",
            "bounds": (0, 2),
        },
        function=_compute_brier_losses,
    ),
    LossMetric(
        name="log_loss",
        display_name="log loss",
        description="the mean of minus the logarithm of the probability given to the true class, "
        "which punishes confident mistakes most",
        bounds=(0, np.inf),
        function=_compute_log_losses,
    ),
]

METRICS: dict[str, Metric] = {metric.name: metric for metric in _METRIC_LIST}
"""The metrics without parameters, which every study reports."""


class MetricFamily(NamedTuple):
    parameter_names: tuple[str, ...]
    build: Callable[[str, dict[str, Any]], Metric]


PARAMETRIZED_METRICS = {
    "cost": MetricFamily(("miss", "false_alarm"), ExpectedCost.from_spec),
    "recall_at_fpr": MetricFamily(("fpr",), RecallAtFpr.from_spec),
    "precision_at_top": MetricFamily(("fraction",), PrecisionAtTop.from_spec),
}

# The columns of the score files, and the keys of a tuning candidate.
_RESERVED_NAME_PATTERN = re.compile(
    "dataset|method|repeat|fold|fold_name|rows|tp|fn|fp|tn|undefined_folds|beats_chance|recommended"
    "|expected|observed_rate|mean_risk|calibration_(intercept|slope)|cutoff|cutoff_risk|settings"
    r"|subgroup|cost_\d.*"
)


def get_metric_name(spec: MetricSpec) -> str:
    """Return the column name of a metric. A function's name is prefixed if it is taken."""
    spec = to_mapping(spec)
    if (target := get_function_target(spec)) is None:
        return str(spec.get("column", spec["name"]))
    name = split_target(target)[1]
    stem = re.sub("_(sd|low|high)$", "", name)
    is_taken = stem in METRICS | PARAMETRIZED_METRICS or _RESERVED_NAME_PATTERN.fullmatch(stem)
    return f"custom_{name}" if is_taken else name


def resolve_metric(spec: MetricSpec) -> Metric:
    """Build the metric of a specification that `parse_metric_entry` accepts."""
    spec = to_mapping(spec)
    if get_function_target(spec):
        return FunctionMetric.from_spec(get_metric_name(spec), spec)
    if spec["name"] in PARAMETRIZED_METRICS:
        return PARAMETRIZED_METRICS[spec["name"]].build(get_metric_name(spec), spec)
    return METRICS[spec["name"]]


def get_metrics(class_count: int = 2, specs: Iterable[MetricSpec] = ()) -> dict[str, Metric]:
    """Return `METRICS` and the metrics of `specs` by name, adapted to `class_count` classes."""
    metrics = [*METRICS.values(), *map(resolve_metric, specs)]
    return {metric.name: metric.with_class_count(class_count) for metric in metrics}
