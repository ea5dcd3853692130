"""Preserve categories such as `042` and `1,2`, whose text is lost when parsed as a number."""

import re
from collections.abc import Collection
from dataclasses import replace

from skewbench.io.cells import format_canonical_number, parse_number
from skewbench.io.table import Table

ZERO_PADDED_PATTERN = re.compile(r"0\d+")
_LOSSY_NUMBER = re.compile(r"0\d+|\d+,\d\d?")


def restore_raw_categories(table: Table, columns: Collection[int]) -> Table:
    """Store cells such as `042` and `1,2` in the categorical `columns` as strings."""
    columns = sorted(table.raw_cells.keys() & columns)
    if not columns:
        return table
    codes = table.string_codes.copy()
    code_by_string = {string: code for code, string in enumerate(table.strings)}
    for column in columns:
        for row, cell in enumerate(table.get_raw_column(column)):
            if _LOSSY_NUMBER.fullmatch(cell):
                codes[row, column] = code_by_string.setdefault(cell, len(code_by_string))
    return replace(table, string_codes=codes, strings=list(code_by_string))


def to_canonical_number_text(text: str) -> str | None:
    """Convert `042` to `42` and `1,2` to `1.2`, as a spreadsheet would. Other text gives None."""
    value = parse_number(text, ",") if _LOSSY_NUMBER.fullmatch(text) else None
    return None if value is None else format_canonical_number(value)
