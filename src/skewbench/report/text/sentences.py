"""Sentences on classification, calibration, external validation and feature importance.

The study summary and `skewbench validate` share them.
"""

from collections.abc import Callable
from math import isnan

from skewbench.evaluation.calibration_scores import CalibrationScores
from skewbench.evaluation.dataset_scores import MethodResult
from skewbench.evaluation.external_validation import ValidationResult
from skewbench.evaluation.ranking import Estimate
from skewbench.inspection.results import FeatureImportance, InspectionResult
from skewbench.metrics.base import MetricSpec
from skewbench.metrics.registry import get_metric_name, get_metrics
from skewbench.metrics.specs import to_pooled_spec
from skewbench.report.formatting import (
    format_estimate,
    format_list,
    format_loss,
    format_number,
    format_probability,
    format_range,
)
from skewbench.report.text import multiclass
from skewbench.utils.formatting import format_count, quote_text

FEW_GROUPS_WARNING = (
    "The groups are too few to show how groups vary, so the intervals hold for new rows of these "
    "same groups only."
)


def describe_classification(
    result: MethodResult | ValidationResult, class_names: list[str]
) -> list[str]:
    """Describe the recalls, and the predictive values or multiclass metrics."""
    if result.class_scores:
        return [
            describe_recalls(result, class_names),
            *multiclass.describe_multiclass_metrics(result),
        ]
    sentences = [describe_recalls(result, class_names)]
    if result.calibration:
        sentences += _describe_threshold(result.calibration, class_names)
    return sentences + _describe_predictive_values(result.estimates, class_names)


def describe_recalls(result: MethodResult | ValidationResult, class_names: list[str]) -> str:
    if result.class_scores:
        return multiclass.describe_class_recalls(result, class_names)
    estimates = result.estimates
    negative, positive = map(quote_text, class_names)
    clauses = [
        f"{verb} {format_estimate(name, estimates[name])} of the {class_name} rows, its {name}"
        for name, verb, class_name in (
            ("sensitivity", "finds", positive),
            ("specificity", "clears", negative),
        )
        if not isnan(estimates[name].score)
    ]
    return f"It {', and '.join(clauses)}."


def _describe_predictive_values(
    estimates: dict[str, Estimate], class_names: list[str]
) -> list[str]:
    clauses = [
        f"{format_estimate(name, estimates[name])} of its {quote_text(label)} calls "
        f"({name.upper()})"
        for name, label in (("ppv", class_names[1]), ("npv", class_names[0]))
        if not isnan(estimates[name].score)
    ]
    return [f"It is right in {' and '.join(clauses)}."] if clauses else []


def _describe_threshold(calibration: CalibrationScores, class_names: list[str]) -> list[str]:
    if isnan(calibration.probability_threshold):
        return []
    return [
        f"It calls a row {quote_text(class_names[1])} above a risk of about "
        f"{format_probability(calibration.probability_threshold)}."
    ]


def describe_calibration(result: MethodResult | ValidationResult, class_names: list[str]) -> str:
    assert result.calibration
    calibration, slope, clauses = result.calibration, result.calibration.slope, []
    if result.class_scores:
        class_fractions = result.class_totals / result.class_totals.sum()
        baseline_brier = 1 - class_fractions @ class_fractions
        class_calibrations = zip(
            class_names, [scores.calibration for scores in result.class_scores], strict=True
        )
        intercepts = {
            quote_text(name): class_calibration.intercept
            for name, class_calibration in class_calibrations
            if class_calibration
        }
    else:
        prevalence, mean_probability = calibration.observed_rate, calibration.mean_probability
        clauses.append(
            f"they average {format_probability(mean_probability)} against an observed "
            f"{format_probability(prevalence)}"
        )
        baseline_brier, intercepts = prevalence * (1 - prevalence), {"": calibration.intercept}
    if not isnan(slope.score):
        interval_text = (
            "" if isnan(slope.low) else f"{format_range(slope.low, slope.high, '.2f')}; "
        )
        clauses.append(
            f"the calibration slope is {format_number(slope.score, '.2f')} ({interval_text}1 is "
            "ideal)"
        )
    if baseline_brier > 0:
        baseline_phrase = "the same risks for all" if result.class_scores else "one risk for all"
        clauses.append(
            f"the Brier score is {format_loss(result.estimates['brier'].score)}, where "
            f"{baseline_phrase} would give {format_loss(baseline_brier)}"
        )
    details = f": {'; '.join(clauses)}" if clauses else ""
    return f"Its risks {_describe_calibration_bias(intercepts, slope)}{details}."


def _describe_calibration_bias(intercepts: dict[str, Estimate], slope: Estimate) -> str:
    """Describe the significant biases. `intercepts` is keyed by class name, or "" if binary."""
    classes_by_bias = {
        "too high": [name for name, intercept in intercepts.items() if intercept.high < 0],
        "too low": [name for name, intercept in intercepts.items() if intercept.low > 0],
    }
    phrases = [
        f"{bias} for {format_list(names, max_items=6)}" if any(names) else bias
        for bias, names in classes_by_bias.items()
        if names
    ]
    if slope.high < 1:
        phrases.append("too extreme")
    if slope.low > 1:
        phrases.append("too cautious")
    if phrases:
        return f"are {format_list(phrases)}"
    if isnan(slope.low) or all(isnan(intercept.low) for intercept in intercepts.values()):
        return "are not tested for bias"
    return "show no clear bias"


def describe_external_validation(
    validation: ValidationResult,
    class_names: list[str],
    opening: str,
    metric_spec: MetricSpec = "roc_auc",
) -> list[str]:
    """Describe `validation` in sentences. `opening` starts the first one, as in "On later.csv"."""
    class_counts, estimates = validation.class_counts, validation.estimates
    metric_name = get_metric_name(to_pooled_spec(metric_spec))
    size_text = format_count(sum(class_counts), "row")
    if validation.class_scores:
        absent_classes = [
            quote_text(name)
            for name, row_count in zip(class_names, class_counts, strict=True)
            if not row_count
        ]
        metric_names = {metric_name, "gmean", "roc_auc"} - {"brier"}
    else:
        absent_classes = [] if all(class_counts) else ["one class"]
        size_text += f", {class_counts[1]:,} of them {quote_text(class_names[1])}"
        metric_names = {metric_name, "roc_auc"}
        metric_names -= {"sensitivity", "specificity", "brier"}  # Later sentences report these.
    if absent_classes:
        verb = "is" if len(absent_classes) == 1 else "are"
        undefined_scores = "means over classes" if validation.class_scores else "most scores"
        main_clause = (
            f"{format_list(absent_classes, max_items=6)} {verb} absent, so {undefined_scores} are "
            "undefined"
        )
    else:
        main_clause = " and ".join(
            f"its {metric.display_name} is {format_estimate(metric.spec, estimates[name])}"
            for name, metric in get_metrics(len(class_counts), [metric_spec]).items()
            if name in metric_names and not isnan(estimates[name].score)
        )
    sentences = [
        f"{opening} ({size_text}), {main_clause}.",
        describe_recalls(validation, class_names),
    ]
    if validation.calibration:
        sentences.append(describe_calibration(validation, class_names))
    if validation.unit_kind == "rows of few groups":
        sentences.append(FEW_GROUPS_WARNING)
    return sentences


def describe_auc_range(subgroups: dict[str, ValidationResult]) -> list[str]:
    """Describe the range of ROC AUC across periods, groups or other subgroups."""
    aucs = {
        name: result.estimates["roc_auc"]
        for name, result in subgroups.items()
        if all(result.class_counts)
    }
    if len(aucs) < 2:
        return []
    lowest, *_, highest = sorted(aucs, key=lambda name: aucs[name].score)
    extremes = (
        f"{format_estimate('roc_auc', aucs[name])} in {quote_text(name)}"
        for name in (lowest, highest)
    )
    return [f"The ROC AUC runs from {' to '.join(extremes)}; that gap is not tested."]


def format_feature_name(feature: FeatureImportance, format_name: Callable[[str], str]) -> str:
    """Format the name of `feature` and, if multiclass, the classes for which it is significant."""
    name, class_names = format_name(feature["name"]), feature.get("significant_classes")
    return (
        f"{name} (for {format_list(map(format_name, class_names), max_items=4)})"
        if class_names
        else name
    )


def describe_feature_importance(method: str, inspection: InspectionResult) -> str:
    names = [
        format_feature_name(feature, quote_text)
        for feature in inspection["variables"]
        if feature["stands_out"]
    ]
    if not inspection["variables"]:
        return " ".join([f"For {method}, no variable could be measured.", *inspection["notes"]])
    if not names:
        return (
            f"For {method}, no variable stands out among {inspection['columns']:,}: none is shown "
            "to matter by itself, as happens with noise, with few rows, or where columns can stand "
            "in for each other."
        )
    verb = "stands" if len(names) == 1 else "stand"
    return (
        f"For {method}, {len(names):,} of {format_count(inspection['columns'], 'variable')} {verb} "
        f"out: {format_list(names, max_items=6)}."
    )
