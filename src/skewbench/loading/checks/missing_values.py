"""Detect undeclared missing-value codes, and columns that are mostly missing."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from skewbench.data.encoding import MIN_MISSING_FOR_INDICATOR
from skewbench.io.cells import format_canonical_number
from skewbench.io.findings import Finding
from skewbench.loading.parsed_table import ParsedTable
from skewbench.utils.formatting import (
    format_count,
    format_option,
    format_truncated_list,
    quote_text,
)

_MISSING_CODE_PATTERN = re.compile(r"-?(?:9*[789]|7{2,}|8{2,})(?:\.9+)?|-1")
_MIN_ROW_COUNT = 3
_MIN_LEVELS = 10
_MIN_DISTANCE, _MIN_DISTANCE_ANY_VALUE = 1, 5
"""Distance of a code from the column's other values, as a multiple of their range."""
_MAX_CODE_COUNT = 4
_WIDE_TABLE_COLUMN_COUNT, _MIN_COLUMN_FRACTION = 200, 0.01
"""In a table this wide, a few columns have an outlier by chance."""
_MAX_COLUMNS_NAMED = 20


def check_missing_codes(data: ParsedTable) -> Iterator[Finding]:
    numbers, codes_by_column = data.raw_numbers, {}
    for index in _find_candidate_columns(numbers).tolist():
        if codes := _find_codes(numbers[:, index]):
            codes_by_column[data.numeric_names[index]] = codes
    if numbers.shape[1] > _WIDE_TABLE_COLUMN_COUNT:
        column_counts = Counter(code for codes in codes_by_column.values() for code in codes)
        min_column_count = _MIN_COLUMN_FRACTION * numbers.shape[1]
        codes_by_column = {
            name: codes
            for name, codes in codes_by_column.items()
            if any(column_counts[code] >= min_column_count or "999" in code for code in codes)
        }
    if not codes_by_column:
        return
    occurrences = [
        f"{code} in {format_count(row_count, 'row')} of {quote_text(name)}"
        for name, codes in codes_by_column.items()
        for code, row_count in codes.items()
    ]
    evidence = (
        "Some values are outliers that look like missing-value codes: "
        f"{format_truncated_list(occurrences)}."
    )
    option_value: object = {name: list(codes) for name, codes in codes_by_column.items()}
    if len(codes_by_column) > _MAX_COLUMNS_NAMED:
        option_value = sorted({code for codes in codes_by_column.values() for code in codes})
    remedy = f"If they denote missing values, set {format_option('missing', option_value)}."
    yield Finding("missing-code", "stop", evidence, remedy, list(codes_by_column))


def _find_candidate_columns(numbers: np.ndarray) -> np.ndarray:
    """Return the indices of columns whose minimum or maximum may be a missing code.

    Such a value matches `_MISSING_CODE_PATTERN`, or is the only one in its half of the range.
    """
    min_values, max_values = np.fmin.reduce(numbers, axis=0), np.fmax.reduce(numbers, axis=0)
    midpoints, is_candidate = min_values / 2 + max_values / 2, np.zeros(numbers.shape[1], bool)
    for extremes, is_in_half in (
        (min_values, numbers < midpoints),
        (max_values, numbers > midpoints),
    ):
        counts = np.sum(numbers == extremes, axis=0)
        is_candidate |= (counts == is_in_half.sum(axis=0)) & (counts >= _MIN_ROW_COUNT)
        levels = np.unique(extremes[extremes == extremes.round(2)]).tolist()
        if numbers.shape[1] > _WIDE_TABLE_COLUMN_COUNT:
            # Thousands of genes have a maximum of 9 or 99 reads.
            levels = [level for level in levels if not 0 < level < 100]
        code_levels = [
            level
            for level in levels
            if _MISSING_CODE_PATTERN.fullmatch(format_canonical_number(level))
        ]
        is_candidate |= np.isin(extremes, code_levels)
    return np.flatnonzero(is_candidate)


def _find_codes(column: np.ndarray) -> dict[str, int]:
    """Map each suspected missing code in `column` to its row count."""
    levels, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    codes: dict[str, int] = {}
    if len(levels) < 3:
        return codes
    # Scan each end twice, since a code at one end inflates the range seen from the other.
    for order in (np.arange(len(levels)), np.arange(len(levels))[::-1]) * 2:
        if codes:
            order = order[[format_canonical_number(levels[index]) not in codes for index in order]]
        for code_count in range(min(_MAX_CODE_COUNT, len(order) - 2), 0, -1):
            extreme_indices, other_indices = order[:code_count], order[code_count:]
            if _is_missing_code_set(
                levels[extreme_indices], int(counts[extreme_indices].sum()), levels[other_indices]
            ):
                codes |= {
                    format_canonical_number(levels[index]): int(counts[index])
                    for index in extreme_indices
                }
                break
    return codes


def _is_missing_code_set(extremes: np.ndarray, row_count: int, other_levels: np.ndarray) -> bool:
    """Return whether `extremes`, which occur in `row_count` rows, look like missing codes.

    `extremes` followed by `other_levels` are the column's distinct values, in ascending or
    descending order.
    """
    distance = abs(other_levels[0] - extremes[-1]) / abs(other_levels[-1] - other_levels[0])
    texts = [format_canonical_number(value) for value in extremes.tolist()]
    is_continuous = len(other_levels) >= _MIN_LEVELS
    # 7 and 8 are missing codes only together with 9.
    if not all(map(_MISSING_CODE_PATTERN.fullmatch, texts)) or texts[0] in ("7", "8"):
        is_repeated = len(extremes) == 1 and row_count >= 2 * _MIN_ROW_COUNT
        return is_repeated and is_continuous and distance >= _MIN_DISTANCE_ANY_VALUE
    # -1 may be a level of (-1, 0, 1). A single 9 may be a count, but a single 999 is unlikely to.
    if distance >= _MIN_DISTANCE and texts != ["-1"]:
        return row_count >= _MIN_ROW_COUNT or (
            distance >= _MIN_DISTANCE_ANY_VALUE and len(texts[-1]) >= 3
        )
    is_only_negative = extremes.max() < 0 <= other_levels.min()
    return bool(is_only_negative and is_continuous and row_count >= _MIN_ROW_COUNT)


def check_mostly_missing(data: ParsedTable) -> Iterator[Finding]:
    missing_counts = np.isnan(data.values).sum(axis=0)
    indices = np.flatnonzero(
        (missing_counts > len(data.y) / 2) & (missing_counts >= MIN_MISSING_FOR_INDICATOR)
    )
    if not len(indices):
        return
    names = [data.schema.columns[index] for index in indices]
    fractions = [
        f"{quote_text(name)} ({missing_counts[index] / len(data.y):.0%})"
        for name, index in zip(names, indices, strict=True)
    ]
    handling = "imputed"
    if data.source.get("missing_indicators", True):
        handling += ", and marked by a missing indicator"
    evidence = (
        f"Most values are missing in {format_truncated_list(fractions)}. They are {handling}."
    )
    remedy = "If a blank means 0 or 'no', write that in the file."
    yield Finding("mostly-missing", "note", evidence, remedy, names)
