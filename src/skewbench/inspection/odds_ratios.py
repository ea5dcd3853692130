"""Estimate odds ratios by logistic regression on the input features, or explain their absence."""

import re
from typing import NamedTuple

import numpy as np

from skewbench.data.dataset import Dataset, Schema
from skewbench.inspection.logistic_regression import find_collinear_columns, fit_logistic_regression
from skewbench.inspection.results import OddsRatio
from skewbench.pipeline.specs import StepSpec

_LOGISTIC_TARGET_PATTERN = re.compile(r"sklearn\.linear_model[.:]LogisticRegression")
_Z_975 = 1.959963984540054
# An event is a row of the minority class.
_MIN_EVENTS_PER_COEFFICIENT = 5
_RECOMMENDED_EVENTS_PER_COEFFICIENT = 10
_MIN_GROUP_COUNT = 30
_MAX_LISTED_NAMES = 5


class _OddsRatiosUnavailableError(Exception):
    """The message completes the note "There are no odds ratios, because ..."."""


class _Term(NamedTuple):
    feature: str
    contrast: str
    values: np.ndarray


def estimate_odds_ratios(
    steps: list[StepSpec], data: Dataset, schema: Schema, row_indices: np.ndarray
) -> tuple[list[OddsRatio], list[str]]:
    """Estimate adjusted odds ratios with 95% Wald confidence intervals.

    Parameters
    ----------
    steps : list of StepSpec
        The method's steps. Both results are empty unless the last is a logistic regression.
    data : Dataset
        The whole dataset.
    schema : Schema
        The original feature, category and class names.
    row_indices : ndarray of shape (n_rows,)
        The rows to fit on.

    Returns
    -------
    odds_ratios : list of OddsRatio
        One per numeric feature and per non-reference level. Empty if they would be invalid.
    notes : list of str
        Sentences for the report on how they were estimated, or why there are none.
    """
    if not _LOGISTIC_TARGET_PATTERN.fullmatch(steps[-1]["target"] or ""):
        return [], []
    try:
        if len(schema.labels) > 2:
            raise _OddsRatiosUnavailableError(
                "they need a positive class. Name one with `positive`"
            )
        _check_steps_allow_inference(steps)
        return _fit_odds_ratios(data.select_rows(row_indices), schema)
    except _OddsRatiosUnavailableError as reason:
        return [], [f"There are no odds ratios, because {reason}."]


def _check_steps_allow_inference(steps: list[StepSpec]) -> None:
    *preprocessing_steps, classifier = steps
    if any(step["kind"] == "reduce" for step in preprocessing_steps):
        raise _OddsRatiosUnavailableError(
            "a step selects or transforms the columns first. Ratios would not be in your units, "
            "or would be too large for having been selected on the same rows"
        )
    if preprocessing_steps:
        raise _OddsRatiosUnavailableError(
            "resampled rows give wrong intervals. Logistic regression without resampling has them"
        )
    param_grid = {name: [value] for name, value in classifier["settings"].items()} | classifier[
        "tune"
    ]
    if "l1" in param_grid.get("penalty", []) or any(param_grid.get("l1_ratio", [])):
        raise _OddsRatiosUnavailableError(
            "the lasso selects columns on the same rows, which spoils intervals"
        )


def _fit_odds_ratios(data: Dataset, schema: Schema) -> tuple[list[OddsRatio], list[str]]:
    data, missing_value_notes = _drop_incomplete_rows(data)
    _check_event_count(data.y, int(np.count_nonzero(np.ptp(data.values, axis=0))))
    data, pure_level_notes = _drop_pure_levels(data, schema)
    terms = [
        term for index in range(len(schema.columns)) for term in _build_terms(data, schema, index)
    ]
    event_count = _check_event_count(data.y, len(terms))
    group_count = None if data.groups is None else len(np.unique(data.groups))
    if group_count is not None and group_count < max(_MIN_GROUP_COUNT, 2 * len(terms)):
        raise _OddsRatiosUnavailableError(
            f"{group_count} groups are too few for intervals that allow for them"
        )

    X = np.column_stack([term.values for term in terms])
    if len(collinear_indices := find_collinear_columns(X)):
        names = _format_names([terms[index].feature for index in collinear_indices])
        raise _OddsRatiosUnavailableError(f"some columns are determined by others: {names}")
    fit = fit_logistic_regression(X, data.y, data.groups)
    if fit is None:
        separating_features = [
            term.feature for term in terms if _is_separating_feature(term.values, data.y)
        ]
        feature_hint = f" (see {_format_names(separating_features)})" if separating_features else ""
        raise _OddsRatiosUnavailableError(
            f"columns{feature_hint} separate some or all cases perfectly, so a ratio would be "
            "infinite"
        )
    bounds = np.exp(
        fit.coefficients[:, None] + _Z_975 * fit.standard_errors[:, None] * [0, -1, 1]
    ).tolist()
    ratios = [
        OddsRatio(variable=term.feature, contrast=term.contrast, ratio=ratio, low=low, high=high)
        for term, (ratio, low, high) in zip(terms, bounds, strict=True)
    ]

    interval_description = "95% Wald intervals" + (
        " that allow for the groups" if group_count else ""
    )
    notes = [
        f"Odds ratios are for '{schema.labels[1]}', each adjusted for the other columns, with "
        f"{interval_description}. They come from one fit to {len(data.y):,} rows with no "
        "penalty and no class weights, so they are not the scored model's own coefficients.",
        *missing_value_notes,
        *pure_level_notes,
    ]
    if event_count < _RECOMMENDED_EVENTS_PER_COEFFICIENT * len(terms):
        notes.append(
            f"With {event_count} cases of the smaller class for {len(terms)} coefficients, "
            "odds ratios tend to lie too far from 1."
        )
    return ratios, notes


def _check_event_count(y: np.ndarray, coefficient_count: int) -> int:
    event_count = int(np.bincount(y, minlength=2).min())
    if not event_count or not coefficient_count:
        raise _OddsRatiosUnavailableError(
            "no column is left whose values are seen with both classes"
        )
    if event_count < _MIN_EVENTS_PER_COEFFICIENT * coefficient_count:
        raise _OddsRatiosUnavailableError(
            f"{event_count:,} cases of the smaller class are too few for {coefficient_count:,} "
            f"coefficients or more: each needs {_MIN_EVENTS_PER_COEFFICIENT}"
        )
    return event_count


def _is_separating_feature(values: np.ndarray, y: np.ndarray) -> bool:
    positive, negative = values[y == 1], values[y == 0]
    return bool(positive.min() >= negative.max() or negative.min() >= positive.max())


def _drop_incomplete_rows(data: Dataset) -> tuple[Dataset, list[str]]:
    """Keep complete cases, since imputed values would make the confidence intervals too narrow."""
    complete_indices = np.flatnonzero(~np.isnan(data.values).any(axis=1))
    dropped_count = len(data.y) - len(complete_indices)
    if dropped_count > len(complete_indices):
        raise _OddsRatiosUnavailableError("most rows have a missing value")
    if not dropped_count:
        return data, []
    return data.select_rows(complete_indices), [
        f"Rows with a missing value are left out of that fit: {dropped_count:,}."
    ]


def _drop_pure_levels(data: Dataset, schema: Schema) -> tuple[Dataset, list[str]]:
    """Drop the rows of levels that occur with one class only.

    Such a level has an infinite odds ratio, and its rows do not inform the other coefficients.
    """
    row_count = len(data.y)
    names: list[str] = []
    while pure_level := _find_pure_level(data, schema):
        column, level = pure_level
        names.append(f"{schema.columns[column]} = {_format_level(schema, column, level)}")
        data = data.select_rows(np.flatnonzero(data.values[:, column] != level))
    if not names:
        return data, []
    return data, [
        f"Only one class is seen with {_format_names(names)}, so there is no finite odds ratio for "
        f"that. Such rows are left out of the fit: {row_count - len(data.y):,}."
    ]


def _find_pure_level(data: Dataset, schema: Schema) -> tuple[int, float] | None:
    for column, name in enumerate(schema.columns):
        levels, level_indices = np.unique(data.values[:, column], return_inverse=True)
        if name in schema.categories or len(levels) == 2:
            positive_fractions = np.bincount(level_indices, data.y) / np.bincount(level_indices)
            if len(pure_levels := levels[(positive_fractions == 0) | (positive_fractions == 1)]):
                return column, float(pure_levels[0])
    return None


def _build_terms(data: Dataset, schema: Schema, column: int) -> list[_Term]:
    name, values = schema.columns[column], data.values[:, column]
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) < 2:
        return []
    if name in schema.categories:
        reference = levels[counts.argmax()]
    elif len(levels) == 2:
        reference = levels[0]
    else:
        unit = _choose_contrast_unit(values)
        contrast = "per unit" if unit == 1 else f"per {unit:,.12g} units"
        return [_Term(name, contrast, values / unit)]
    reference_name = _format_level(schema, column, reference)
    return [
        _Term(
            name,
            f"{_format_level(schema, column, level)} against {reference_name}",
            values == level,
        )
        for level in levels[levels != reference]
    ]


def _choose_contrast_unit(values: np.ndarray) -> float:
    """Return 1, or a power of ten if the odds ratio per unit would print as 1.00 or as millions."""
    std = values.std()
    if np.ptp(values) >= 1 and std < 100:
        return 1.0
    return float(10 ** np.floor(np.log10(std)))


def _format_level(schema: Schema, column: int, level: float) -> str:
    names = schema.categories.get(schema.columns[column])
    return f"{level:.12g}" if names is None else names[int(level)]


def _format_names(names: list[str]) -> str:
    unique_names = list(dict.fromkeys(names))
    omitted_count = len(unique_names) - _MAX_LISTED_NAMES
    return ", ".join(unique_names[:_MAX_LISTED_NAMES]) + (
        f" and {omitted_count} more" if omitted_count > 0 else ""
    )
