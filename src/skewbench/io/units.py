"""Convert columns whose cells all have the same unit to numbers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skewbench.io.cells import infer_decimal_mark, parse_number
from skewbench.io.quantities import Quantity, parse_quantity
from skewbench.io.table import Table
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_option


def strip_units(table: Table, columns: Sequence[int]) -> tuple[Table, dict[int, str]]:
    """Convert those of `columns` that have a single unit to numbers.

    Return the new table and each converted column's unit, which is empty if the column has only
    accounting signs.
    """
    has_strings = np.any(table.string_codes, axis=0)
    quantity_cache: dict[int, Quantity | None] = {}
    parsed_columns = {}
    for column in columns:
        if has_strings[column] and (
            parsed := _parse_quantity_column(table, column, quantity_cache)
        ):
            parsed_columns[column] = parsed
    if not parsed_columns:
        return table, {}
    numbers, codes = table.numbers.copy(), table.string_codes.copy()
    for column, (values, _) in parsed_columns.items():
        numbers[:, column], codes[:, column] = values, 0
    units = {column: unit for column, (_, unit) in parsed_columns.items()}
    return replace(table, numbers=numbers, string_codes=codes), units


def _parse_quantity_column(
    table: Table, column: int, quantity_cache: dict[int, Quantity | None]
) -> tuple[np.ndarray, str] | None:
    """Return the column's numbers and unit, or None. `quantity_cache` is keyed by string code."""

    def get_quantity(code: int) -> Quantity | None:
        if code not in quantity_cache:
            quantity_cache[code] = parse_quantity(table.strings[code])
        return quantity_cache[code]

    codes, numbers = table.string_codes[:, column], table.numbers[:, column]
    if not get_quantity(int(codes.max())):  # One cell rules out most text columns.
        return None
    string_rows = np.flatnonzero((codes > 0) & np.isnan(numbers))
    unique_codes, indices = np.unique(codes[string_rows], return_inverse=True)
    quantities = [quantity for code in unique_codes.tolist() if (quantity := get_quantity(code))]
    units = {quantity.unit for quantity in quantities}
    if len(quantities) < len(unique_codes) or len(units) != 1:
        return None
    unit = units.pop()
    if unit and np.nan_to_num(numbers).any():  # Only zero is the same in every unit.
        return None
    decimal = table.decimal_mark or infer_decimal_mark(
        quantity.number_text for quantity in quantities
    )
    values = np.array(
        [parse_number(quantity.number_text, decimal) for quantity in quantities], float
    )[indices]
    if np.isnan(values).any():
        cell = table.describe_cell(string_rows[np.isnan(values).argmax()], column)
        raise InputError(
            f"{cell}, whose decimal mark is ambiguous or differs from the file's. Correct it, "
            f"or set {format_option('decimal')} to '.' or ','."
        )
    numbers = numbers.copy()
    numbers[string_rows] = values
    return numbers, unit
