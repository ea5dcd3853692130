"""Encode feature columns as the numeric matrix of a dataset."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from skewbench.data.dataset import Schema
from skewbench.io.cells import is_numeric_text, normalize_name, parse_number
from skewbench.io.detection_limits import parse_detection_limit
from skewbench.io.numeric_categories import to_canonical_number_text
from skewbench.io.quantities import parse_quantity
from skewbench.io.table import Table
from skewbench.loading.feature_dates import convert_date_columns
from skewbench.loading.label_encoding import encode_column_levels
from skewbench.loading.row_transforms import transform_rows
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_option, quote_text

CategoricalColumns = dict[int, tuple[list[str], np.ndarray]]
"""Maps the index of a categorical column to its sorted levels and each row's level code."""

_GENOTYPE_PATTERN = re.compile(r"(?:([a-z])/?\1)+", re.IGNORECASE)
_COMPARISON_PREFIX_CHARS = "<>≤≥~= "


def normalize_category(text: str) -> str:
    """Normalize a category's spelling. Case is significant only in genotypes (AA, Aa, aa)."""
    return text if _GENOTYPE_PATTERN.fullmatch(text) else normalize_name(text)


def find_categorical_columns(
    table: Table, column_indices: Sequence[int], declared_indices: Collection[int]
) -> CategoricalColumns:
    """Find and encode the categorical columns.

    Raise `InputError` if a column outside `declared_indices` looks numeric but contains text.
    """
    has_text = ((table.string_codes > 0) & np.isnan(table.numbers)).any(axis=0)
    categorical_columns = {}
    for column_index in column_indices:
        if column_index in declared_indices or has_text[column_index]:
            categorical_columns[column_index] = encode_column_levels(
                table, column_index, normalize_category
            )
            if column_index not in declared_indices and _is_intended_numeric(
                table, column_index, categorical_columns[column_index][0]
            ):
                _check_numeric(table, [column_index])
    return categorical_columns


def encode_features(table: Table, column_indices: list[int], schema: Schema) -> np.ndarray:
    """Return shape (row_count, feature_count). An unseen category is -1, a missing value NaN."""
    date_names = {
        index: name
        for index, name in zip(column_indices, schema.columns, strict=True)
        if schema.dtypes.get(name) == "datetime"
    }
    known_orders = {index: schema.date_orders.get(name) for index, name in date_names.items()}
    table, _ = convert_date_columns(table, date_names, known_orders)
    is_numeric = np.array([name not in schema.categories for name in schema.columns])
    numeric_indices = np.array(column_indices)[is_numeric].tolist()
    _check_numeric(table, numeric_indices)
    values = table.numbers.take(column_indices, axis=1)
    if steps := schema.source.get("transform"):
        # `take` gives row-major order, in which a row's sums do not depend on the row count.
        numbers = table.numbers.take(numeric_indices, axis=1)
        values[:, is_numeric] = transform_rows(numbers, table, numeric_indices, steps)
    for feature_index in schema.categorical_indices:
        categories = schema.categories[schema.columns[feature_index]]
        texts, text_codes = table.factorize_column(column_indices[feature_index])
        category_codes = _match_categories(texts, categories)
        values[:, feature_index] = np.array([*category_codes, np.nan])[text_codes]
    return values


def _match_categories(texts: list[str], categories: list[str]) -> list[int]:
    """Return the index of each text in `categories`, or -1 if it is unknown or ambiguous."""
    code_by_category = {category: code for code, category in enumerate(categories)}
    if all(text in code_by_category for text in texts):
        return [code_by_category[text] for text in texts]
    code_by_key: dict[str, int] = {}
    for code, key in enumerate(map(_make_fuzzy_key, categories)):
        code_by_key[key] = -1 if key in code_by_key else code
    return [
        code_by_category.get(text, code_by_key.get(_make_fuzzy_key(text), -1)) for text in texts
    ]


def _make_fuzzy_key(text: str) -> str:
    return to_canonical_number_text(text) or normalize_category(text)


def _check_numeric(table: Table, column_indices: Sequence[int]) -> None:
    """Raise `InputError` at the first cell that is neither a finite number nor missing."""
    numbers = table.numbers[:, column_indices]
    is_invalid = np.isinf(numbers) | (
        (table.string_codes[:, column_indices] > 0) & np.isnan(numbers)
    )
    if not is_invalid.any():
        return
    row, position = np.unravel_index(is_invalid.argmax(), is_invalid.shape)
    column_index = column_indices[position]
    text = table.strings[table.string_codes[row, column_index]]
    if parse_detection_limit(text, table.decimal_mark):
        raise InputError(
            f"{table.describe_cell(row, column_index)}, which is a detection limit. To read such "
            f"a cell as its limit, set {format_option('detection_limit', 'limit')}; to read `<x` "
            f"as x / 2, set {format_option('detection_limit', 'half')}. If the column holds "
            f"categories, list it under {format_option('text')}."
        )
    if np.isnan(numbers[row, position]) and is_numeric_text(text):
        raise InputError(
            f"{table.describe_cell(row, column_index)}, whose decimal mark is ambiguous or "
            f"differs from the rest of the file. Correct it, or set {format_option('decimal')} to "
            "'.' or ','."
        )
    if parse_quantity(text):
        _reject_mixed_units(table, column_index, int(row))
    raise InputError(
        f"{table.describe_cell(row, column_index)}, where a finite number is expected. Correct "
        f"the cell, or list the value under {format_option('missing')}. If the column is not "
        f"numeric, list it under {format_option('text')} or {format_option('drop')}."
    )


def _reject_mixed_units(table: Table, column_index: int, reference_row: int) -> None:
    """If most cells have the unit of `reference_row`, raise at the first cell that does not."""
    texts, codes = table.factorize_column(column_index)
    units = [quantity.unit if (quantity := parse_quantity(text)) else None for text in texts]
    unit = units[codes[reference_row]]
    is_mismatched_text = [
        text_unit != unit and not (parse_number(text) == 0 or (not unit and is_numeric_text(text)))
        for text, text_unit in zip(texts, units, strict=True)
    ]
    is_mismatched = np.array([*is_mismatched_text, False])[codes]
    if 0 < is_mismatched.sum() <= (codes >= 0).sum() / 2:
        raise InputError(
            f"{table.describe_cell(int(is_mismatched.argmax()), column_index)}, but "
            f"{table.location_kind} {table.locations[reference_row]} holds "
            f"{quote_text(texts[codes[reference_row]])}. Write the whole column as numbers in one "
            f"unit, or list the value under {format_option('missing')} or the column under "
            f"{format_option('text')}."
        )


def _is_intended_numeric(table: Table, column_index: int, levels: list[str]) -> bool:
    if column_index in table.metadata.numeric_columns:
        return True
    is_number = ~np.isnan(table.numbers[:, column_index])
    if is_number.any() and is_number.sum() >= table.is_present[:, column_index].sum() / 2:
        return True
    if levels[0][0].isalpha():  # `levels` is sorted, so none starts with a digit or a sign.
        return False
    # Numbers in another locale's format, or many quantities with a unit, are not categories.
    number_count = sum(map(is_numeric_text, levels))
    stripped_levels = [level.lstrip(_COMPARISON_PREFIX_CHARS) for level in levels]
    quantity_count = sum(
        is_numeric_text(level) or parse_quantity(level) is not None for level in stripped_levels
    )
    return number_count > len(levels) / 2 or quantity_count > max(10, len(levels) / 2)
