"""Detect target leakage: a single feature that predicts the label almost perfectly.

For a multiclass label, it suffices that the feature separates some classes from the rest.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from skewbench.data.dataset import Schema
from skewbench.io.findings import Finding
from skewbench.loading.checks.class_partitions import (
    find_category_partitions,
    find_threshold_partitions,
    normalize_partition,
    sample_screening_rows,
)
from skewbench.loading.checks.multiclass_labels import SMALL_CLASS_SIZE
from skewbench.loading.parsed_table import ParsedTable
from skewbench.utils.formatting import (
    format_column_names,
    format_option,
    format_truncated_list,
    quote_text,
)

_ALPHA = 1e-3
"""The family-wise error rate: the fraction of pure-noise tables that may get a finding."""
# Youden's J (sensitivity + specificity - 1). A rule selected from many needs a higher value.
_MIN_YOUDEN_BINARY = 0.9
_MIN_YOUDEN_MULTILEVEL = 0.95
_MIN_CLASS_ACCURACY = 0.8
"""Required in every class, or a rule could misclassify a small class entirely."""
_BROAD_SIGNAL_COLUMN_COUNT = 10
"""This many strong predictors, as among genes, indicate a real class difference."""
_MAX_LEVEL_COUNT = 30
_MAX_COLUMNS_FOR_LEVEL_RULES = 1000

_PERFECT_REASON = "the classes are told apart without error, so the label may be given away"
_NEAR_PERFECT_REASON = "almost a copy of the label, which it may give away"
_MISSINGNESS_REASON = "filled in for one class only, or nearly so, so the label may be given away"
_MULTICLASS_TEMPLATES = {
    _PERFECT_REASON: "{} can be told from the other classes without error",
    _NEAR_PERFECT_REASON: "{} can be told from the other classes almost without error",
    _MISSINGNESS_REASON: "{} can be told from the other classes by the missing cells",
}
_MAX_FINDINGS = 3

_LeaksByColumn = dict[int, tuple[str, np.ndarray]]
"""Maps a column index to the reason, and the class partition that the column separates."""


@dataclass(frozen=True)
class _Rule:
    """A binary classification rule on a single column."""

    reason: str
    predictions: np.ndarray
    """Mask of the rows that the rule predicts as positive."""
    is_applicable: np.ndarray
    log_rule_count: float
    """The log of the number of candidate rules that this one was selected from."""
    is_threshold: bool = False


def check_target_leakage(data: ParsedTable) -> Iterator[Finding]:
    values, groups, schema = data.values, data.groups, data.schema
    y, class_count = data.y.astype(int), len(schema.labels)
    is_independent = np.ones(len(y), bool)
    if groups is not None:
        is_independent = ~pd.DataFrame({"group": groups, "y": y}).duplicated().to_numpy()
    is_categorical = data.is_categorical
    threshold_partitions = {
        column_index: partitions
        for column_index, partitions in find_threshold_partitions(values, y, class_count).items()
        if not is_categorical[column_index]
    }
    column_counts_by_partition = Counter(
        partition.tobytes()
        for partitions in threshold_partitions.values()
        for partition in partitions
    )

    tested_rules = [
        (
            column_index,
            partition,
            rule,
            _is_significant(rule, partition, y, is_independent, values.shape[1]),
        )
        for column_index, partition, rule in _iter_accurate_rules(
            values, y, class_count, is_categorical, threshold_partitions
        )
        if _is_accurate_in_each_class(rule, y, partition[y])
    ]
    marker_count = len(
        {
            column_index
            for column_index, _, rule, is_significant in tested_rules
            if is_significant and rule.is_threshold
        }
    )
    leaks: _LeaksByColumn = {}
    separating_indices: set[int] = set()
    for column_index, partition, rule, is_significant in tested_rules:
        predictor_count = max(marker_count, column_counts_by_partition[partition.tobytes()])
        is_broad_signal = rule.is_threshold and predictor_count >= _BROAD_SIGNAL_COLUMN_COUNT
        if is_significant and not is_broad_signal:
            leaks.setdefault(column_index, (rule.reason, partition))
        elif rule.reason == _PERFECT_REASON and rule.log_rule_count < len(y) / 2 * math.log(2):
            # Skip a column with a level for nearly every row, which separates any labels.
            separating_indices.add(column_index)

    if indices := sorted(separating_indices - leaks.keys()):
        has_broad_signal = (
            max(marker_count, *column_counts_by_partition.values(), 0) >= _BROAD_SIGNAL_COLUMN_COUNT
        )
        explanation = (
            "many columns nearly do" if has_broad_signal else "may be luck in a table of this shape"
        )
        quantifier = "The" if class_count == 2 else "Some"
        names = [schema.columns[column_index] for column_index in indices]
        evidence = (
            f"{quantifier} classes are told apart without error by {format_column_names(names)}"
        )
        yield Finding(
            "separating-columns", "note", f"{evidence}, which {explanation}.", columns=names
        )

    keep_names = data.get_listed_names("keep")
    blocking_leaks: _LeaksByColumn = {}
    nonblocking_leaks: _LeaksByColumn = {}
    for column_index, (reason, partition) in sorted(leaks.items()):
        # Separating a few rows of a multiclass task does not invalidate the overall result.
        is_minor = class_count > 2 and np.bincount(partition[y]).min() < SMALL_CLASS_SIZE
        if is_minor or schema.columns[column_index] in keep_names:
            nonblocking_leaks[column_index] = (reason, partition)
        else:
            blocking_leaks[column_index] = (reason, partition)
    for evidence, names in _describe_leaks(blocking_leaks, schema):
        yield Finding("target-leakage", "stop", evidence, describe_leakage_remedy(names), names)
    for evidence, names in _describe_leaks(nonblocking_leaks, schema):
        remedy = (
            "It is under `keep`."
            if keep_names.issuperset(names)
            else f"See {format_option('drop')}."
        )
        yield Finding("target-leakage", "note", evidence, remedy, names)


def describe_leakage_remedy(names: list[str]) -> str:
    return (
        f"If it is recorded with or after the outcome, set {format_option('drop', names)}. If it "
        f"is known beforehand, set {format_option('keep', names)}."
    )


def _describe_leaks(leaks: _LeaksByColumn, schema: Schema) -> Iterator[tuple[str, list[str]]]:
    """Yield the evidence and the column names for each reason."""
    indices_by_reason: dict[str, list[int]] = {}
    for reason, template in _MULTICLASS_TEMPLATES.items():
        for column_index, (column_reason, partition) in leaks.items():
            if column_reason == reason:
                class_list = format_truncated_list(
                    [quote_text(schema.labels[label]) for label in np.flatnonzero(partition)]
                )
                multiclass_reason = f"{template.format(class_list)}, so the label may be given away"
                description = reason if len(partition) == 2 else multiclass_reason
                indices_by_reason.setdefault(description, []).append(column_index)
    if len(indices_by_reason) > _MAX_FINDINGS:
        indices_by_reason = {
            "each tells some classes from the others, and may give them away": list(leaks)
        }
    for reason, indices in indices_by_reason.items():
        names = [schema.columns[column_index] for column_index in indices]
        yield f"Suspected target leakage in {format_column_names(names)}: {reason}.", names


def _iter_accurate_rules(
    values: np.ndarray,
    y: np.ndarray,
    class_count: int,
    is_categorical: np.ndarray,
    threshold_partitions: dict[int, list[np.ndarray]],
) -> Iterator[tuple[int, np.ndarray, _Rule]]:
    """Yield (column_index, partition, rule) for each rule that is nearly always correct."""
    is_present = ~np.isnan(values)
    present_fractions = np.array(
        [is_present[y == label].mean(axis=0) for label in range(class_count)]
    )
    has_informative_missingness = np.ptp(present_fractions, axis=0) >= _MIN_YOUDEN_BINARY
    for column_index in np.flatnonzero(has_informative_missingness).tolist():
        partition = normalize_partition(present_fractions[:, column_index] > 0.5)
        presence_difference = (
            is_present[partition[y], column_index].mean()
            - is_present[~partition[y], column_index].mean()
        )
        if abs(presence_difference) >= _MIN_YOUDEN_BINARY:
            predictions = is_present[:, column_index] == (presence_difference > 0)
            missingness_rule = _Rule(
                _MISSINGNESS_REASON, predictions, np.ones_like(predictions), math.log(2)
            )
            yield column_index, partition, missingness_rule

    is_mostly_present = present_fractions.min(axis=0) >= 0.5
    is_discrete = is_categorical.copy()
    if values.shape[1] <= _MAX_COLUMNS_FOR_LEVEL_RULES:
        is_discrete |= [
            len(np.unique(column)) <= _MAX_LEVEL_COUNT for column in sample_screening_rows(values).T
        ]
    for column_index in filter(is_mostly_present.__getitem__, threshold_partitions):
        for partition in threshold_partitions[column_index]:
            if rule := _fit_threshold_rule(values[:, column_index], partition[y]):
                is_discrete[column_index] = False
                yield column_index, partition, rule
    for column_index in np.flatnonzero(is_mostly_present & is_discrete).tolist():
        for partition in find_category_partitions(values[:, column_index], y, class_count):
            if rule := _fit_level_rule(values[:, column_index], partition[y]):
                yield column_index, partition, rule


def _is_accurate_in_each_class(rule: _Rule, y: np.ndarray, is_positive: np.ndarray) -> bool:
    labels = y[rule.is_applicable]
    is_correct = (rule.predictions == is_positive)[rule.is_applicable]
    return bool(
        (np.bincount(labels, is_correct) >= _MIN_CLASS_ACCURACY * np.bincount(labels)).all()
    )


def _compute_frequency_differences(
    column: np.ndarray, is_positive: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the levels, and for each its frequency among positives minus that among negatives."""
    is_applicable = ~np.isnan(column)
    levels, codes = np.unique(column[is_applicable], return_inverse=True)
    positive_counts = np.bincount(codes, is_positive[is_applicable])
    negative_counts = np.bincount(codes, ~is_positive[is_applicable])
    return levels, positive_counts / positive_counts.sum() - negative_counts / negative_counts.sum()


def _fit_threshold_rule(column: np.ndarray, is_positive: np.ndarray) -> _Rule | None:
    levels, frequency_differences = _compute_frequency_differences(column, is_positive)
    cumulative_differences = np.cumsum(frequency_differences)
    best_index = np.abs(cumulative_differences).argmax()
    is_threshold = len(levels) > 2
    min_youden = _MIN_YOUDEN_MULTILEVEL if is_threshold else _MIN_YOUDEN_BINARY
    if abs(cumulative_differences[best_index]) < min_youden - 1e-9:
        return None
    predictions = (column <= levels[best_index]) == (cumulative_differences[best_index] > 0)
    return _build_rule(
        column, is_positive, predictions, math.log(2 * (len(levels) - 1)), is_threshold
    )


def _fit_level_rule(column: np.ndarray, is_positive: np.ndarray) -> _Rule | None:
    levels, frequency_differences = _compute_frequency_differences(column, is_positive)
    min_youden = _MIN_YOUDEN_MULTILEVEL if len(levels) > 2 else _MIN_YOUDEN_BINARY
    if frequency_differences[frequency_differences > 0].sum() < min_youden - 1e-9:
        return None
    predictions = np.isin(column, levels[frequency_differences > 0])
    return _build_rule(column, is_positive, predictions, len(levels) * math.log(2), False)


def _build_rule(
    column: np.ndarray,
    is_positive: np.ndarray,
    predictions: np.ndarray,
    log_rule_count: float,
    is_threshold: bool,
) -> _Rule:
    is_applicable = ~np.isnan(column)
    if (predictions == is_positive).all(where=is_applicable):
        # Only one threshold rule and its complement can be error-free.
        log_rule_count = math.log(2) if is_threshold else log_rule_count
        return _Rule(_PERFECT_REASON, predictions, is_applicable, log_rule_count, is_threshold)
    return _Rule(_NEAR_PERFECT_REASON, predictions, is_applicable, log_rule_count, is_threshold)


def _is_significant(
    rule: _Rule, partition: np.ndarray, y: np.ndarray, is_independent: np.ndarray, column_count: int
) -> bool:
    # Bonferroni correction, with `_ALPHA` divided equally among the partition sizes.
    comparison_count = math.comb(len(partition), int(partition.sum())) * (len(partition) - 1) / 2
    log_p_value = rule.log_rule_count + _compute_log_p_value(rule, partition[y], is_independent)
    return log_p_value + math.log(column_count * comparison_count) < math.log(_ALPHA)


def _compute_log_p_value(rule: _Rule, is_positive: np.ndarray, is_independent: np.ndarray) -> float:
    """Approximate the log p-value of Fisher's exact test by its dominant term."""
    is_counted = rule.is_applicable & is_independent
    predictions, is_positive = rule.predictions[is_counted], is_positive[is_counted]
    return (
        _compute_log_binomial(int(is_positive.sum()), int((predictions & is_positive).sum()))
        + _compute_log_binomial(int((~is_positive).sum()), int((predictions & ~is_positive).sum()))
        - _compute_log_binomial(len(predictions), int(predictions.sum()))
    )


def _compute_log_binomial(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
