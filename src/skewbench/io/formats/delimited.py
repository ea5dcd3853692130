"""Read delimited text: CSV, TSV and whitespace-separated columns."""

import csv
import io
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from skewbench.io import limits
from skewbench.io.cells import (
    DECIMAL_MARK_SWAP,
    MISSING_MARKERS,
    clean_text,
    infer_decimal_mark,
    normalize_name,
    parse_number,
)
from skewbench.io.header import (
    TextRows,
    describe_skipped_descriptions,
    describe_skipped_lines,
    find_description_rows,
    find_table_start,
)
from skewbench.io.id_column_names import infer_id_kind
from skewbench.io.quantities import remove_unit
from skewbench.io.table import (
    MAX_RAW_COLUMNS,
    SourceConfig,
    Table,
    build_table,
    get_missing_markers,
)
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_count, format_option, quote_text

TextRecord = tuple[int, int, list[str]]
"""The line on which a row starts, the row's number, and its fields. A row may span lines."""

_SEPARATOR_ALIASES = {"tab": "\t", "whitespace": " "}
_UNIT_SEPARATOR = "\x1f"
_COMMENT_PREFIXES = ("#", "!", "```")
_ZERO_PADDED_FIELD = re.compile(rf"{_UNIT_SEPARATOR}0\d")
_MAX_INSPECTED_COLUMNS = 200
_COMMON_MISSING_MARKERS = {
    "",
    "?",
    ".",
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "NaN",
    "nan",
    "NULL",
    "null",
    "<null>",
}


def read_delimited(
    lines: Iterator[str], source: SourceConfig, expected_names: Collection[str]
) -> Table:
    skip_count = source.get("skip", 0)
    lines = islice(lines, skip_count, None)
    leading_lines = read_leading_lines(lines)
    separator = source.get("separator") or _detect_separator(
        leading_lines, source.get("usual_separator")
    )
    separator = _SEPARATOR_ALIASES.get(separator, separator)
    records = iter_records(chain(leading_lines, lines), separator, first_line_number=skip_count + 1)
    leading_records = list(_take_until_line(records, skip_count + len(leading_lines)))
    if not leading_records:
        raise InputError("the file contains no rows.")
    limits.check_table_shape(1, max(len(fields) for _, _, fields in leading_records))

    rows = [[clean_text(cell) for cell in fields] for _, _, fields in leading_records]
    start_index, has_header = find_table_start(rows, source, expected_names)
    body = rows[start_index + has_header :]
    header = _align_header(rows[start_index], body, separator) if has_header else None
    descriptions = find_description_rows(body, source) if has_header else []
    body = body[len(descriptions) :]
    decimal = resolve_decimal_mark(body, source, separator)
    column_count = len(header or rows[start_index])
    body_index = start_index + has_header
    data_records = chain(leading_records[body_index + len(descriptions) :], records)
    raw_columns = _find_raw_columns(header, column_count, source)
    table = parse_records(
        data_records, header, column_count, decimal, get_missing_markers(source), raw_columns
    )
    row_offset = leading_records[body_index - 1][1] if body_index else 0
    notes = describe_skipped_lines(rows[:start_index]) + describe_skipped_descriptions(descriptions)
    return replace(table, row_numbers=table.row_numbers - row_offset).with_notes(*notes)


def _find_raw_columns(
    header: list[str] | None, column_count: int, source: SourceConfig
) -> list[int]:
    """Return the columns that are configured as IDs or categories, or are named like IDs."""
    configured_names = {
        normalize_name(str(source[key])) for key in ("id", "group") if key in source
    }
    configured_names |= {normalize_name(str(name)) for name in source.get("text", [])}
    columns = [
        column
        for column, name in enumerate(header or [])
        if configured_names and normalize_name(name) in configured_names
    ]
    for column in range(min(column_count, _MAX_INSPECTED_COLUMNS)):
        if str(column + 1) in configured_names or (header and infer_id_kind(header[column])):
            columns.append(column)
    return columns[:MAX_RAW_COLUMNS]


def read_leading_lines(lines: Iterator[str]) -> list[str]:
    """Read enough lines to detect the layout, and fewer if the lines are long."""
    leading_lines, character_count, max_line_count = [], 0, 200
    for line in lines:
        leading_lines.append(line)
        character_count += len(line)
        if character_count > 50_000:  # Table rows must still outnumber any title lines.
            max_line_count = min(max_line_count, 3 * len(leading_lines) + 3)
        if len(leading_lines) >= max_line_count:
            break
    return leading_lines


def iter_records(
    lines: Iterable[str], separator: str, first_line_number: int = 1, **dialect: Any
) -> Iterator[TextRecord]:
    """Yield the rows that are not blank."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    dialect = {"strict": True, **dialect}
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, **dialect)
    line_number = first_line_number
    try:
        for row_number, fields in enumerate(reader, 1):
            if any(map(str.strip, fields)):
                yield line_number, row_number, fields
            line_number = first_line_number + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"the row that starts on line {line_number} cannot be split into fields ({error}). "
            "Check it for an unmatched quotation mark."
        ) from error


def parse_records(
    records: Iterable[TextRecord],
    header: list[str] | None,
    column_count: int,
    decimal: str | None,
    missing_markers: frozenset[str] = MISSING_MARKERS,
    raw_columns: Collection[int] = (),
) -> Table:
    """Parse `records` into a table, keeping the raw text of `raw_columns`.

    Field counts are validated here, because pandas' C engine silently pads short rows and shifts
    long ones. Its Python engine is three times slower, and PyArrow cannot split on runs of spaces.
    """
    buffer, line_numbers, row_numbers = io.BytesIO(), [], []
    raw_fields: dict[int, list[str]] = {column: [] for column in raw_columns}
    zero_padded_fields: dict[int, dict[int, str]] = defaultdict(dict)
    max_row_count = min(limits.MAX_ROWS, limits.MAX_CELLS // column_count)
    for line_number, row_number, fields in records:
        if len(fields) != column_count:
            if len(fields) == 1 and fields[0].startswith(_COMMENT_PREFIXES):
                continue
            if len(fields) < column_count or any(map(str.strip, fields[column_count:])):
                raise InputError(
                    f"line {line_number} has {format_count(len(fields), 'field')}, but the table "
                    f"has {column_count}. Complete or delete the line, quote any value that "
                    f"contains the separator, or set {format_option('separator')} or "
                    f"{format_option('skip')}."
                )
            del fields[column_count:]
        line_numbers.append(line_number)
        row_numbers.append(row_number)
        for column, cells in raw_fields.items():
            cells.append(fields[column])
        if len(line_numbers) > max_row_count:
            limits.check_table_shape(len(line_numbers), column_count)
        text = _UNIT_SEPARATOR.join(fields)
        if text.count(_UNIT_SEPARATOR) >= column_count:
            text = _UNIT_SEPARATOR.join(map(clean_text, fields))
        if _ZERO_PADDED_FIELD.search(_UNIT_SEPARATOR + text):
            for column, cell in enumerate(fields):
                if cell[:1] == "0" and cell[1:].rstrip().isdecimal():
                    zero_padded_fields[column][len(line_numbers) - 1] = cell
        buffer.write(text.replace("\n", " ").replace("\0", "").encode() + b"\n")
    if not line_numbers:
        raise InputError("the file contains no rows of data.")
    if decimal == ",":
        # Even with decimal=",", pandas' round-trip parser would read 1.234 as a fraction.
        buffer = io.BytesIO(buffer.getvalue().translate(bytes.maketrans(b",.", b".,")))
    buffer.seek(0)
    # pandas rebuilds `na_values` for each column, so rare markers are left to `build_table`.
    na_values = missing_markers & _COMMON_MISSING_MARKERS
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame = pd.read_csv(
            buffer,
            sep=_UNIT_SEPARATOR,
            header=None,
            quoting=csv.QUOTE_NONE,
            na_values=na_values,
            keep_default_na=False,
            skip_blank_lines=False,
            float_precision="round_trip",
            low_memory=column_count < 500,  # A chunk of a wide file would have few rows.
        )
    buffer.close()
    translation = DECIMAL_MARK_SWAP if decimal == "," else None
    table = build_table(
        frame, header, np.array(line_numbers), decimal, translation, missing_markers
    )
    raw_cells = {column: np.array(cells, object) for column, cells in raw_fields.items()}
    for column in zero_padded_fields.keys() - raw_cells.keys():
        raw_cells[column] = np.full(len(line_numbers), None)
        raw_cells[column][list(zero_padded_fields[column])] = list(
            zero_padded_fields[column].values()
        )
    return replace(table, row_numbers=np.array(row_numbers), raw_cells=table.raw_cells | raw_cells)


def resolve_decimal_mark(rows: TextRows, source: SourceConfig, separator: str = "") -> str | None:
    """Return the configured or inferred decimal mark, or None if it is unknown."""
    cells = [remove_unit(cell) for row in rows for cell in row[:2000]]
    default_mark = source.get("usual_decimal") if separator != "," else None
    decimal = source.get("decimal") or infer_decimal_mark(cells) or default_mark
    # Locales that separate fields by semicolons may use "." as the thousands separator. In a
    # comma-separated file, an apparent decimal comma may be a list, as in "1,2".
    if (decimal, separator) in ((None, ";"), (",", ",")) and "decimal" not in source:
        for cell in cells:
            if "." in cell and parse_number(cell, ",") is not None:
                raise InputError(
                    f"the '.' in {quote_text(cell)} could be a decimal mark or a thousands "
                    f"separator. Set {format_option('decimal')} to the decimal mark, '.' or ','."
                )
    return decimal


def _take_until_line(records: Iterator[TextRecord], last_line: int) -> Iterator[TextRecord]:
    for record in records:
        yield record
        if record[0] >= last_line:
            return


def _detect_separator(lines: list[str], default_separator: str | None) -> str:
    """Return the separator that splits the most lines into the same number of fields."""
    if lines and (match := re.fullmatch(r'"?sep=(.)"?\n', lines[0])):
        return match[1]

    def score_separator(separator: str) -> float:
        try:
            field_counts = [
                len(fields) for _, _, fields in iter_records(lines, separator, strict=False)
            ]
        except InputError:
            return 0
        frequencies = Counter(field_count for field_count in field_counts if field_count > 1)
        # R leaves the column of row names out of the header.
        has_short_header = (
            bool(field_counts) and field_counts[0] + 1 == field_counts[-1] and field_counts[0] > 1
        )
        return (max(frequencies.values(), default=0) + has_short_header) / max(1, len(field_counts))

    candidates = [
        *(
            [_SEPARATOR_ALIASES.get(default_separator, default_separator)]
            if default_separator
            else []
        ),
        *"\t;|,",
    ]
    scores = {separator: score_separator(separator) for separator in candidates}
    best_separator = max(scores, key=scores.__getitem__)
    # Spaces also occur inside values and titles, so they count only if nothing else fits.
    if scores[best_separator] <= 0.5 < score_separator(" "):
        return " "
    return best_separator if scores[best_separator] else ","


def _align_header(header: list[str], body: TextRows, separator: str) -> list[str]:
    """Adjust a header that is one field longer or shorter than every row."""
    body = [row for row in body if len(row) > 1]
    field_counts = {len(row) for row in body}
    if len(header) - 1 in field_counts and not header[-1] and len(field_counts) == 1:
        return header[:-1]
    if field_counts == {len(header) - 1} and header[0] == "#":  # As NumPy writes it.
        return header[1:]
    if field_counts == {len(header) + 1} and any(row[-1] for row in body):
        row_names = [row[0] for row in body]
        # In a comma-separated file, the extra field may instead come from a decimal comma.
        if separator != "," and len(set(row_names)) == len(row_names):
            return ["", *header]
    return header
