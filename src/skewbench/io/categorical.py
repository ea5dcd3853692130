"""Apply the categories that a file declares to a table, bypassing type inference."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from skewbench.io.cells import parse_number
from skewbench.io.table import MAX_RAW_COLUMNS, Table

FactorizedColumn = tuple[list[str], np.ndarray]
"""A column's unique values, and each row's index into them (-1 if missing)."""


def set_categorical_columns(table: Table, columns: Mapping[int, FactorizedColumn]) -> Table:
    """Set `columns` to their categories verbatim: `NA` is not missing, and `b` is not `B`."""
    if not columns:
        return table
    numbers, codes = table.numbers.copy(), table.string_codes.copy()
    code_by_string = {string: code for code, string in enumerate(table.strings)}
    raw_cells = dict(table.raw_cells)
    for column, (categories, indices) in columns.items():
        values = [parse_number(category, None) for category in categories]
        value_counts = Counter(values)
        parsed_cells = [
            (value, 0)
            if value is not None and value_counts[value] == 1 and abs(value) < 2**53
            else (np.nan, code_by_string.setdefault(category, len(code_by_string)))
            for category, value in zip(categories, values, strict=True)
        ]
        numbers[:, column], codes[:, column] = np.array([*parsed_cells, (np.nan, 0)])[indices].T
        if len(raw_cells) < MAX_RAW_COLUMNS and any(values):
            raw_cells[column] = np.array([*categories, ""], object)[indices]
    metadata = replace(
        table.metadata,
        categorical_columns=table.metadata.categorical_columns.union(columns),
        case_sensitive_columns=table.metadata.case_sensitive_columns.union(columns),
    )
    return replace(
        table,
        numbers=numbers,
        string_codes=codes,
        strings=list(code_by_string),
        metadata=metadata,
        raw_cells=raw_cells,
    )
