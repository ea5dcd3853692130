"""Describe per-class recall and the summary metrics of a multiclass result."""

import numpy as np

from skewbench.evaluation.dataset_scores import MethodResult
from skewbench.evaluation.external_validation import ValidationResult
from skewbench.metrics.confusion_matrix import compute_recalls
from skewbench.metrics.registry import get_metrics
from skewbench.report.formatting import capitalize_first, format_estimate, format_list
from skewbench.report.study_results import sum_confusion_matrices
from skewbench.utils.formatting import quote_text

_MAX_LISTED_RECALLS = 6
_MAX_LISTED_CLASSES = 20


def describe_class_recalls(result: MethodResult | ValidationResult, class_names: list[str]) -> str:
    confusion = sum_confusion_matrices(result)
    names = [quote_text(name) for name in class_names]
    # A test file may lack classes.
    recalls = {
        label: recall
        for label, recall in enumerate(compute_recalls(confusion))
        if not np.isnan(recall)
    }
    labels_by_recall = sorted(recalls, key=recalls.__getitem__)
    estimates = {label: result.class_scores[label].estimates["sensitivity"] for label in recalls}
    recall_phrases = {
        label: f"{format_estimate('sensitivity', estimate)} of the {names[label]} rows"
        for label, estimate in estimates.items()
    }
    if len(recall_phrases) <= _MAX_LISTED_RECALLS:
        sentences = [f"It finds {format_list(recall_phrases.values())}."]
    else:
        sentences = [
            f"It finds from {recall_phrases[labels_by_recall[0]]} to "
            f"{recall_phrases[labels_by_recall[-1]]}."
        ]

    errors = confusion * (1 - np.eye(len(names)))
    confusion_phrases = [
        f"{name} (most often for {names[row.argmax()]})"
        for name, row in zip(names, errors, strict=True)
    ]
    if zero_recall_phrases := [
        confusion_phrases[label] for label in labels_by_recall if recalls[label] == 0
    ]:
        sentences.append(
            "It mistakes every row of "
            f"{format_list(zero_recall_phrases, max_items=_MAX_LISTED_CLASSES)}."
        )
    if low_recall_phrases := [
        confusion_phrases[label] for label in labels_by_recall if 0 < recalls[label] < 0.5
    ]:
        sentences.append(
            "It mistakes most rows of "
            f"{format_list(low_recall_phrases, max_items=_MAX_LISTED_CLASSES)}."
        )
    if (
        not (zero_recall_phrases or low_recall_phrases)
        and recalls[worst_label := labels_by_recall[0]] < 1
    ):
        sentences.append(
            f"No class is mostly missed. The hardest is {names[worst_label]}, whose missed rows "
            f"are most often called {names[errors[worst_label].argmax()]}."
        )
    return " ".join(sentences)


def describe_multiclass_metrics(result: MethodResult | ValidationResult) -> list[str]:
    metrics = get_metrics(len(result.class_scores))
    clauses = [
        f"its {metrics[name].display_name} is {format_estimate(name, result.estimates[name])}"
        for name in ("balanced_accuracy", "f1", "accuracy")
        if not np.isnan(result.estimates[name].score)
    ]
    return [f"{capitalize_first(format_list(clauses))}."]
