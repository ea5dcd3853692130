"""Detect the start, header and description rows of a table in a sheet or text file."""

from collections.abc import Collection
from statistics import median, mode

from skewbench.io.cells import (
    MISSING_MARKERS,
    is_numeric_text,
    is_string_value,
    normalize_name,
    parse_number,
)
from skewbench.io.table import SourceConfig
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_count, format_option, quote_text

TextRows = list[list[str]]

_MAX_INSPECTED_COLUMNS = 200
_MAX_DESCRIPTION_ROWS = 3
_HEADER_HINT = "Set `header: true` (--header) or `header: false` (--no-header)"


def find_table_start(
    rows: TextRows, source: SourceConfig, expected_names: Collection[str]
) -> tuple[int, bool]:
    """Return the index of the table's first row, and whether that row is a header.

    `rows` must be cleaned and not blank. `expected_names` are normalized column names that the
    header should contain.
    """
    header_option = source.get("header", True if "labels" in source else None)
    full_row_indices = [0] if "skip" in source else _find_full_rows(rows)
    if (
        header_option is not False
        and (header_index := _find_row_with_expected_name(rows, full_row_indices, expected_names))
        is not None
    ):
        return header_index, True
    if header_option or (
        header_option is None and _starts_with_header(rows[full_row_indices[0] :])
    ):
        return full_row_indices[0], True
    # Without a header to mark the start, a mostly empty row may be data.
    for index, row in enumerate(rows[: full_row_indices[0]]):
        if is_numeric_text(row[0]) or (len(row) == len(rows[full_row_indices[0]]) and any(row[1:])):
            return index, False
    return full_row_indices[0], False


def describe_skipped_lines(rows: TextRows) -> list[str]:
    if not rows:
        return []
    first_cell = next(cell for cell in rows[0] if cell)
    return [
        f"Skipped {format_count(len(rows), 'line')} above the table, from {quote_text(first_cell)}."
    ]


def find_description_rows(body: TextRows, source: SourceConfig) -> TextRows:
    """Return the leading rows of `body` that hold question texts, units or column types."""
    if source.get("samples") == "columns":  # A row of strings is then a label or a covariate.
        return []
    # `missing` is a list, or a mapping from column names to lists.
    missing_option = source.get("missing", [])
    code_lists = missing_option.values() if isinstance(missing_option, dict) else [missing_option]
    missing_markers = MISSING_MARKERS | {
        normalize_name(str(code)) for codes in code_lists for code in codes
    }
    for row_count in range(min(_MAX_DESCRIPTION_ROWS, len(body) - 1), 0, -1):
        if all(
            _is_description_row(row, body[row_count:], missing_markers) for row in body[:row_count]
        ):
            return body[:row_count]
    return []


def describe_skipped_descriptions(rows: TextRows) -> list[str]:
    if not rows:
        return []
    first_cell = next(cell for cell in rows[0] if cell)
    return [
        f"Skipped {format_count(len(rows), 'row')} of column descriptions below the header, "
        f"from {quote_text(first_cell)}."
    ]


def _is_description_row(
    row: list[str], data_rows: TextRows, missing_markers: Collection[str]
) -> bool:
    """Return whether `row` has text where data cannot, and almost no cell that fits its column."""
    if not "".join(row).strip("-–—"):  # A horizontal rule, or a units row without units.
        return True
    numeric_mismatches, category_mismatches, data_cell_count = set(), set(), 0
    for index, cell in enumerate(row[:_MAX_INSPECTED_COLUMNS]):
        if cell in missing_markers or normalize_name(cell) in missing_markers:
            continue
        if is_numeric_text(cell):
            data_cell_count += 1
            continue
        column = [data_row[index] for data_row in data_rows if index < len(data_row)]
        values = [normalize_name(value) for value in column if value not in missing_markers]
        if normalize_name(cell) in values:
            data_cell_count += 1
        elif not values or not any(map(str.isalpha, cell)):
            continue
        elif all(map(is_numeric_text, values)):
            numeric_mismatches.add(cell)
        elif len(set(values)) <= len(values) / 4:
            category_mismatches.add(cell)
    if data_cell_count:  # A column that was added later, such as an index, fills every row.
        return len(numeric_mismatches) >= 3 * data_cell_count
    # A single mismatch is a typo or a rare category, so the row is kept as data.
    return len(numeric_mismatches | category_mismatches) >= (2 if numeric_mismatches else 4)


def _find_full_rows(rows: TextRows) -> list[int]:
    """Return the indices of rows shaped like the table's, unlike titles and export metadata."""
    cell_counts = [sum(map(bool, row)) for row in rows]
    midpoint = len(rows) // 2
    column_count, median_cell_count = (
        mode(map(len, rows[midpoint:])),
        median(cell_counts[midpoint:]),
    )
    return [
        index
        for index, row in enumerate(rows)
        if abs(len(row) - column_count) <= 1
        and (cell_counts[index] > median_cell_count / 2 or cell_counts[index] > 2)
    ] or [0]


def _find_row_with_expected_name(
    rows: TextRows, full_row_indices: list[int], expected_names: Collection[str]
) -> int | None:
    """Return the index of the row that has an expected name as a header cell, not as a value."""

    def has_expected_name(index: int) -> bool:
        return any(normalize_name(cell) in expected_names for cell in rows[index])

    index = next(filter(has_expected_name, full_row_indices[:30]), None)
    if index is None:
        return None
    if (
        index + 1 in full_row_indices
        and has_expected_name(index + 1)
        and len(set(rows[index + 1])) > len(set(rows[index]))
    ):
        # A row of column group titles, with blanks and repeats, may precede the header.
        return index if any(map(is_numeric_text, rows[index + 1])) else index + 1
    rows_below = rows[index + 1 :]
    column = next(
        column for column, cell in enumerate(rows[index]) if normalize_name(cell) in expected_names
    )
    is_repeated = any(row[column : column + 1] == [rows[index][column]] for row in rows_below)
    has_numbers = any(map(is_numeric_text, rows[index]))
    if index == full_row_indices[0]:
        return None if is_repeated and has_numbers else index
    return None if is_repeated or has_numbers else index


def _starts_with_header(rows: TextRows) -> bool:
    first_row = rows[0]
    if len(rows) == 1:
        return not any(map(is_numeric_text, first_row))
    if _is_range_index(first_row) and not any(map(_is_range_index, rows[1:])):
        if len(first_row) > 5:
            return True
        raise InputError(
            f"the first row is 0, 1, 2, ..., so it could be a header or data. {_HEADER_HINT}."
        )
    rows_below = [row for row in rows[1:] if len(row) >= len(first_row)]
    numeric_column_heads, is_repeated = [], False
    for column, head in enumerate(first_row[:_MAX_INSPECTED_COLUMNS]):
        cells = [row[column] for row in rows_below if row[column] not in MISSING_MARKERS]
        if sum(map(is_numeric_text, cells)) <= len(cells) / 2:
            is_repeated |= head in cells
        elif head not in MISSING_MARKERS:
            numeric_column_heads.append(head)
    strings = list(filter(is_string_value, numeric_column_heads))
    if not numeric_column_heads:
        return not is_repeated
    if len(strings) in (0, len(numeric_column_heads)):
        return bool(strings)
    if len(strings) > len(numeric_column_heads) / 2:
        return True
    raise InputError(
        f"the first row mixes numbers with text such as {quote_text(strings[0])}, so it could be "
        f"a header or data. {_HEADER_HINT}. If that text marks a missing value, add it to "
        f"{format_option('missing')}."
    )


def _is_range_index(row: list[str]) -> bool:
    """Return whether `row` is 0, 1, 2, ..., the default column names of a data frame."""
    numbers = [value for cell in row if (value := parse_number(cell)) is not None]
    return len(numbers) >= 3 and numbers == list(range(len(numbers)))
