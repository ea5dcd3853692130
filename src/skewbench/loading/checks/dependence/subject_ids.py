"""Detect a subject ID column from its values, regardless of its name.

For a measurement, rows with equal values are about as similar as rows with adjacent values. For an
ID they are far more similar, in the label or in the features.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from skewbench.io.findings import Finding
from skewbench.loading.checks.auto_fix import AutoFix
from skewbench.loading.checks.dependence.near_duplicates import find_near_duplicates
from skewbench.loading.checks.dependence.neighbors import embed_rows, sample_columns
from skewbench.loading.checks.label_association import LabelAssociation, estimate_association
from skewbench.loading.groups import GroupColumn, count_groups, describe_group_shortage
from skewbench.loading.label_encoding import encode_column_levels
from skewbench.loading.parsed_table import ParsedTable, TableColumn
from skewbench.loading.row_hashing import compute_row_hashes
from skewbench.utils.formatting import format_count, format_option, quote_text

_MIN_LEVELS = 10
_MAX_LEVEL_FRACTION = 0.15
_MAX_MISSING_FRACTION = 0.1
_MIN_LOG_LIKELIHOOD_RATIO = 8
_MIN_CORRELATION = 0.1
"""The within-subject label correlation that suffices if the features are similar too."""
_MIN_FEATURE_SIMILARITY = 0.4
_MIN_CORRELATION_WITHOUT_SIMILARITY = 0.6
_MIN_EXCESS_CORRELATION = 0.4
_MAX_PAIRS = 2000


@dataclass(frozen=True)
class _Candidate:
    column: TableColumn
    group: GroupColumn
    association: LabelAssociation


def check_subject_id(data: ParsedTable) -> Iterator[Finding | AutoFix]:
    if data.roles.group:
        return
    if "id" in data.source and data.roles.id_column_index is not None:
        column = TableColumn(data.roles.table, data.roles.id_column_index, "annotation")
        group = GroupColumn.from_table(column.table, column.column_index)
        if count_groups(group.get_sampling_units()) < len(data.y):
            yield _build_fix(
                column, group, f"The `id` column {quote_text(column.name)} repeats.", data
            )
            return
    # Duplicate rows agree in every column, so they are not evidence for any one column.
    is_distinct = ~pd.Series(compute_row_hashes(data.values)).duplicated().to_numpy()
    candidates = []
    for column in data.iter_columns():
        for group in _iter_candidate_groups(column, data):
            rows = np.flatnonzero(is_distinct & (group.codes >= 0))
            association = estimate_association(group.codes[rows], data.y[rows])
            candidate = _Candidate(column, group, association)
            if _is_subject_id(candidate, rows, data):
                candidates.append(candidate)
    if not candidates:
        return
    best = max(candidates, key=lambda candidate: candidate.association.log_likelihood_ratio)
    if _is_repeated_measurement(best, data):
        return
    column, group = best.column, best.group
    stem_note = ", without the last part of each value," if group.uses_stem else ""
    evidence = (
        f"Column {quote_text(column.name)}{stem_note} behaves like a subject ID: it has "
        f"{format_count(int(group.codes.max()) + 1, 'value')} in "
        f"{format_count(len(data.y), 'row')}, and rows with the same value have correlated labels "
        f"(intraclass correlation {best.association.correlation:.2f})."
    )
    if not group.uses_stem:  # Candidates omit `raw_values`, which are slow to collect.
        group = GroupColumn.from_table(column.table, column.column_index)
    yield _build_fix(column, group, evidence, data)


def _iter_candidate_groups(column: TableColumn, data: ParsedTable) -> Iterator[GroupColumn]:
    """Yield the grouping by `column`, or by its stems (`P07` of `P07_rep2`), if it is plausible."""
    categories, numbers = data.schema.categories.get(column.name), column.numbers
    if column.role == "feature" and categories and len(categories) < _MIN_LEVELS:
        return
    if column.has_dates or (not column.has_text and np.any(numbers > np.floor(numbers))):
        return
    if column.has_text:
        codes = encode_column_levels(column.table, column.column_index)[1]
    else:  # In numeric order, so that neighboring codes are neighboring values.
        codes = pd.factorize(numbers, sort=True)[0]
    if _has_plausible_group_sizes(codes):
        yield GroupColumn(column.name, codes, [])
    elif column.has_text and codes.max() + 1 == np.sum(codes >= 0):
        stems = GroupColumn.from_table(column.table, column.column_index).to_stems()
        if _has_plausible_group_sizes(stems.codes):
            yield stems


def _has_plausible_group_sizes(codes: np.ndarray) -> bool:
    sizes = np.bincount(codes[codes >= 0])
    return bool(
        np.sum(sizes > 1) >= _MIN_LEVELS
        and sizes.max() <= _MAX_LEVEL_FRACTION * len(codes)
        and np.mean(codes < 0) <= _MAX_MISSING_FRACTION
    )


def _is_subject_id(candidate: _Candidate, rows: np.ndarray, data: ParsedTable) -> bool:
    correlation, log_likelihood_ratio = candidate.association
    if correlation < _MIN_CORRELATION or log_likelihood_ratio < _MIN_LOG_LIKELIHOOD_RATIO:
        return False
    equal_pairs, *control_pairs = _build_pairs(candidate.group.codes, rows)
    similarities = (
        _compute_similarity(equal_pairs, pairs, candidate, data) for pairs in control_pairs
    )
    if all(similarity >= _MIN_FEATURE_SIMILARITY for similarity in similarities):
        return True
    # Judged by the label alone, a few large categories could just be a strong predictor.
    level_count = len(rows) - len(equal_pairs)
    if correlation < _MIN_CORRELATION_WITHOUT_SIMILARITY or level_count**2 < len(rows):
        return False
    return candidate.column.has_text or all(
        estimate_association(np.arange(pairs.size) // 2, data.y[pairs.ravel()]).correlation
        <= correlation - _MIN_EXCESS_CORRELATION
        for pairs in control_pairs
    )


def _build_pairs(codes: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Return pairs of rows with equal codes, and two sets of pairs with neighboring codes.

    The first set covers all codes. The second starts from the rows of the equal pairs, since rows
    with a repeated value may differ from the rest.
    """
    rows = np.random.default_rng(0).permutation(rows)
    rows = rows[np.argsort(codes[rows], kind="stable")]
    sorted_codes = codes[rows]
    is_equal = sorted_codes[:-1] == sorted_codes[1:]
    repeat_positions, run_ends = np.flatnonzero(is_equal), np.flatnonzero(~is_equal)
    next_levels = np.searchsorted(sorted_codes, sorted_codes[repeat_positions], side="right") % len(
        rows
    )
    positions = (
        (repeat_positions, repeat_positions + 1),
        (run_ends, run_ends + 1),
        (repeat_positions, next_levels),
    )
    return [rows[np.column_stack(pair)] for pair in positions]


def _compute_similarity(
    equal_pairs: np.ndarray, neighbor_pairs: np.ndarray, candidate: _Candidate, data: ParsedTable
) -> float:
    """Return the median intraclass correlation of the other features."""
    is_other_feature = np.array([name != candidate.column.name for name in data.schema.columns])
    values, is_categorical = sample_columns(
        data.values[:, is_other_feature], data.is_categorical[is_other_feature]
    )
    similarities = []
    for column, is_categorical_column in zip(values.T, is_categorical, strict=True):
        points = embed_rows(column[:, None], is_categorical_column[None])
        within_variance, between_variance = (
            np.mean(np.diff(points[pairs[:: 1 + len(pairs) // _MAX_PAIRS]], axis=1) ** 2)
            for pairs in (equal_pairs, neighbor_pairs)
        )
        if between_variance > 0:
            similarities.append(1 - within_variance / between_variance)
    return float(np.median(similarities)) if similarities else 0.0


def _is_repeated_measurement(candidate: _Candidate, data: ParsedTable) -> bool:
    """Return whether near duplicates explain the labels better than the candidate does.

    Near duplicates share most values of every feature, which makes any feature resemble an ID.
    """
    if candidate.column.role != "feature":
        return False
    duplicates = find_near_duplicates(data.values, data.is_categorical, data.y, data.sampling_units)
    if duplicates is None:
        return False
    column_log_ratio, duplicate_log_ratio = (
        estimate_association(groups, data.y).log_likelihood_ratio
        for groups in (candidate.group.get_sampling_units(), duplicates.groups)
    )
    return duplicate_log_ratio > column_log_ratio


def _build_fix(
    column: TableColumn, group: GroupColumn, evidence: str, data: ParsedTable
) -> Finding | AutoFix:
    codes = group.codes
    has_group = codes >= 0
    if shortage := describe_group_shortage(data.y[has_group], data.schema.labels, codes[has_group]):
        remedy = f"Grouping by it {shortage}. Set {format_option('group')} to another column."
        return Finding("subject-id", "stop", evidence, remedy, [column.name])
    remedy = (
        "Such rows stay on one side of every split, and the column is no feature unless it is "
        f"under {format_option('keep')}. To change this, see {format_option('group')}."
    )

    def apply_fix() -> ParsedTable:
        roles = data.roles.with_group(column.table, column.column_index, group, data.source)
        return ParsedTable.from_roles(roles, data.source)

    return AutoFix(Finding("subject-id", "fixed", evidence, remedy, [column.name]), apply_fix)
