"""Detect distribution shift between new data and the training data.

A few outlying rows may be valid, so they are scored with a warning. A column is rejected only if
enough rows indicate that it is miscoded.
"""

from collections.abc import Collection

import numpy as np
from scipy.special import bdtrc

from skewbench.data.dataset import Schema
from skewbench.io.cells import format_canonical_number
from skewbench.io.findings import Finding, FindingAction
from skewbench.loading.checks.ignored_checks import add_ignore_hint, mark_ignored
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import (
    format_column_names,
    format_count,
    format_truncated_list,
    quote_text,
)

_CHECK_NAME = "distribution-shift"
_MIN_RECODED_FRACTION = 0.02
_MIN_ROW_COUNT = 3
_ALPHA = 1e-3
_OUTLIER_DISTANCE = 2
"""Distance beyond the training range, as a multiple of its width."""
_MIN_SCALE_RATIO = 1.5
_TAIL_PROBABILITY = 0.1
"""The probability of a magnitude beyond one end of the stored range: twice the trimmed 5%."""
_MAX_SHIFTED_COLUMN_FRACTION = 0.01
"""Among hundreds of columns, this fraction is expected to be flagged by chance."""
_MIN_MISSING_RATE = 0.02
_DEFAULT_MISSING_RATE = 0.5


def check_distribution_shift(
    values: np.ndarray,
    schema: Schema,
    ignored_checks: Collection[str] = (),
    *,
    raise_blocking: bool = True,
) -> tuple[list[str], list[Finding]]:
    """Return a warning for each row (empty if none), and the findings on columns.

    With `raise_blocking`, findings with action `stop` raise `InputError`, unless `ignored_checks`
    lists this check.
    """
    is_categorical = schema.is_categorical
    is_missing, is_unseen = np.isnan(values), is_categorical & (values == -1)
    is_outlier = np.zeros(values.shape, bool)
    is_new_level = _flag_new_levels(values, schema) & ~is_categorical
    findings = [
        *_check_empty_columns(is_missing, schema),
        *_check_unseen_categories(is_unseen, is_missing, schema),
    ]
    if schema.summary:
        is_outlier = _flag_outliers(values, schema) & ~is_categorical
        findings += _check_units(values, is_outlier, is_categorical, schema)
        findings += _check_levels(values, is_new_level, schema)
    if _CHECK_NAME in ignored_checks:
        findings = [
            mark_ignored(finding, f"`ignore_checks` covers {_CHECK_NAME}") for finding in findings
        ]
    if raise_blocking and (
        blocking := [finding for finding in findings if finding.action == "stop"]
    ):
        messages = [finding.message for finding in blocking[:-1]]
        raise InputError(" ".join([*messages, add_ignore_hint(blocking[-1]).message]))

    row_warnings: list[list[str]] = [[] for _ in values]
    for description, mask in (
        ("far outside the training data", is_outlier),
        ("unseen category", is_unseen),
        ("unseen value", is_new_level & ~is_outlier),
    ):
        for row in np.flatnonzero(mask.mean(axis=1) > _MAX_SHIFTED_COLUMN_FRACTION):
            names = [schema.columns[column_index] for column_index in np.flatnonzero(mask[row])]
            row_warnings[row].append(f"{description}: {format_truncated_list(names, 3)}")
    for row in np.flatnonzero(is_missing.all(axis=1)):
        row_warnings[row].append("no values")
    return ["; ".join(messages_of_row) for messages_of_row in row_warnings], findings


def _build_finding(
    action: FindingAction, evidence: str, remedy: str, mask: np.ndarray, schema: Schema
) -> Finding:
    names = [schema.columns[column_index] for column_index in np.flatnonzero(mask)]
    return Finding(_CHECK_NAME, action, evidence, remedy, names)


def _flag_new_levels(values: np.ndarray, schema: Schema) -> np.ndarray:
    """Flag unseen values in columns that had only a few levels in training, such as 0 and 1."""
    is_new = np.zeros(values.shape, bool)
    for column_index, levels in enumerate(schema.summary.get("levels", [])):
        if levels:
            is_known = np.isclose(values[:, column_index, None], levels, rtol=1e-6).any(axis=1)
            is_new[:, column_index] = ~is_known & ~np.isnan(values[:, column_index])
    return is_new


def _check_levels(values: np.ndarray, is_new: np.ndarray, schema: Schema) -> list[Finding]:
    new_level_counts = is_new.sum(axis=0)
    is_recoded = (new_level_counts >= _MIN_ROW_COUNT) & (
        new_level_counts >= _MIN_RECODED_FRACTION * len(values)
    )
    for column_index in np.flatnonzero(is_recoded).tolist():
        # An ordinal scale that still has all its levels may just have gained one.
        levels = schema.summary["levels"][column_index]
        is_recoded[column_index] = (
            len(levels) == 2 or not np.isin(levels, values[:, column_index]).all()
        )
    if not is_recoded.any():
        return []
    column_index = int(is_recoded.argmax())
    new_levels = np.unique(values[is_new[:, column_index], column_index]).tolist()
    training_levels = schema.summary["levels"][column_index]
    new_text = format_truncated_list([*map(format_canonical_number, new_levels)], 3)
    training_text = format_truncated_list([*map(format_canonical_number, training_levels)])
    evidence = (
        "The training data never had some values of "
        f"{_format_masked_columns(is_recoded, schema)}: "
        f"{quote_text(schema.columns[column_index])} holds {new_text} in "
        f"{format_count(int(new_level_counts[column_index]), 'row')} here, and only "
        f"{training_text} there."
    )
    action: FindingAction = "stop" if is_recoded.mean() > _MAX_SHIFTED_COLUMN_FRACTION else "note"
    return [_build_finding(action, evidence, "Code them as in training.", is_recoded, schema)]


def _format_masked_columns(mask: np.ndarray, schema: Schema) -> str:
    return format_column_names(
        [schema.columns[column_index] for column_index in np.flatnonzero(mask)]
    )


def _check_empty_columns(is_missing: np.ndarray, schema: Schema) -> list[Finding]:
    row_count, column_count = is_missing.shape
    is_empty = np.all(is_missing, axis=0)
    if is_empty.all():
        raise InputError("the file has no value in any column that the model uses.")
    missing_rates = np.maximum(
        schema.summary.get("missing", _DEFAULT_MISSING_RATE), _MIN_MISSING_RATE
    )
    is_unlikely = is_empty & (missing_rates**row_count * column_count < _ALPHA)
    if row_count >= _MIN_ROW_COUNT and is_unlikely.any():
        evidence = (
            f"The file has no value in {_format_masked_columns(is_unlikely, schema)}, unlike the "
            "training data."
        )
        remedy = "Fill in the values, or train a model that does not need them."
        return [_build_finding("stop", evidence, remedy, is_unlikely, schema)]
    if is_empty.any():
        evidence = (
            f"No value in {_format_masked_columns(is_empty, schema)}; the training data's usual "
            "one is used."
        )
        return [_build_finding("note", evidence, "", is_empty, schema)]
    return []


def _check_unseen_categories(
    is_unseen: np.ndarray, is_missing: np.ndarray, schema: Schema
) -> list[Finding]:
    is_all_unseen = (is_unseen | is_missing).all(axis=0) & (is_unseen.sum(axis=0) >= _MIN_ROW_COUNT)
    if not is_all_unseen.any():
        return []
    name = schema.columns[is_all_unseen.argmax()]
    category_list = format_truncated_list([quote_text(value) for value in schema.categories[name]])
    evidence = (
        "The model has seen none of the categories in "
        f"{_format_masked_columns(is_all_unseen, schema)}. For {quote_text(name)} it knows "
        f"{category_list}."
    )
    remedy = "Use those, or train a model that does not need them."
    return [_build_finding("stop", evidence, remedy, is_all_unseen, schema)]


def _flag_outliers(values: np.ndarray, schema: Schema) -> np.ndarray:
    training_min = np.array(schema.summary["lowest"])
    training_max = np.array(schema.summary["highest"])
    width = training_max - training_min
    is_outlier = (values < training_min - _OUTLIER_DISTANCE * width) | (
        values > training_max + _OUTLIER_DISTANCE * width
    )
    # A positive quantity cannot be many widths below its range, so compare ratios there.
    ratio = np.divide(
        training_min, training_max, out=np.zeros_like(training_min), where=training_min > 0
    )
    is_outlier |= (values > 0) & (values < training_min * ratio**_OUTLIER_DISTANCE)
    # A feature that was constant in training does not affect the model.
    return is_outlier & (width > 0)


def _check_units(
    values: np.ndarray, is_outlier: np.ndarray, is_categorical: np.ndarray, schema: Schema
) -> list[Finding]:
    outlier_counts = is_outlier.sum(axis=0)
    is_rescaled = (outlier_counts >= _MIN_ROW_COUNT) & (
        outlier_counts >= 0.9 * (~np.isnan(values)).sum(axis=0)
    )
    is_rescaled |= _flag_rescaled_columns(values, schema) & ~is_categorical
    if not is_rescaled.any():
        return []
    column_index = int(is_rescaled.argmax())
    training_min = schema.summary["lowest"][column_index]
    training_max = schema.summary["highest"][column_index]
    evidence = (
        f"The values in {_format_masked_columns(is_rescaled, schema)} are unlike the training "
        f"data's: {quote_text(schema.columns[column_index])} runs from "
        f"{np.nanmin(values[:, column_index]):.6g} to {np.nanmax(values[:, column_index]):.6g} "
        f"here, and from about {training_min:.6g} to {training_max:.6g} "
        f"there{' (both after `transform`)' if schema.source.get('transform') else ''}."
    )
    if is_rescaled.mean() > _MAX_SHIFTED_COLUMN_FRACTION:
        remedy = "Convert them to the training data's units."
        return [_build_finding("stop", evidence, remedy, is_rescaled, schema)]
    return [_build_finding("note", evidence, "Check the units.", is_rescaled, schema)]


def _flag_rescaled_columns(values: np.ndarray, schema: Schema) -> np.ndarray:
    """Flag columns whose magnitudes are mostly beyond one end of the typical training range.

    The median magnitude must also be beyond that end by a factor of `_MIN_SCALE_RATIO`.
    """
    low_magnitudes = np.array(schema.summary["small"])
    high_magnitudes = np.array(schema.summary["large"])
    magnitudes = np.sort(np.where(values == 0, np.nan, np.abs(values)), axis=0)
    nonzero_counts = (~np.isnan(magnitudes)).sum(axis=0)
    # A repeated value, as in the visits of one patient, counts as one observation.
    distinct_counts = (magnitudes[1:] > magnitudes[:-1]).sum(axis=0) + 1
    medians = magnitudes[(nonzero_counts - 1) // 2, np.arange(values.shape[1])]
    is_rescaled = np.zeros(values.shape[1], bool)
    for is_out_of_range, is_median_shifted in (
        (magnitudes < low_magnitudes, medians < low_magnitudes / _MIN_SCALE_RATIO),
        (magnitudes > high_magnitudes, medians > high_magnitudes * _MIN_SCALE_RATIO),
    ):
        fractions = is_out_of_range.sum(axis=0) / np.maximum(nonzero_counts, 1)
        adjusted_p_values = (
            bdtrc(np.round(fractions * distinct_counts) - 1, distinct_counts, _TAIL_PROBABILITY)
            * values.shape[1]
        )
        is_rescaled |= is_median_shifted & (fractions >= 0.75) & (adjusted_p_values < _ALPHA)
    is_nonconstant = np.array(schema.summary["lowest"]) < np.array(schema.summary["highest"])
    return is_rescaled & is_nonconstant & (high_magnitudes > 0)
