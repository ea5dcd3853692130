"""Match the columns of new data to the training features, and encode them in the same way."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from skewbench.data.dataset import Schema
from skewbench.io.cells import MISSING_MARKERS, normalize_name
from skewbench.io.detection_limits import replace_detection_limits
from skewbench.io.numeric_categories import restore_raw_categories
from skewbench.io.reader import read_sample_table, wrap_read_errors
from skewbench.io.table import ALL_COLUMNS, SourceConfig, Table
from skewbench.io.units import strip_units
from skewbench.loading.feature_encoding import encode_features
from skewbench.loading.id_column import get_id_column_name
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_column_names, quote_text


@contextmanager
def wrap_new_data_errors(path: Path) -> Iterator[None]:
    """Prefix errors with `path`, and add a hint to those that suggest changing an option."""
    with wrap_read_errors(path):
        try:
            yield
        except InputError as error:
            if "(--" not in str(error):
                raise
            hint = "Options are fixed when a model is trained, so change the file instead."
            raise InputError(f"{error} {hint}") from error


def read_new_table(path: Path, schema: Schema) -> tuple[Table, list[int]]:
    """Read `path`, and return the table and the column index of each training feature."""
    table = read_sample_table(path, _build_source_config(schema), schema.columns)
    return table, match_columns(table, schema)


def encode_new_table(
    table: Table, column_indices: list[int], schema: Schema
) -> tuple[Table, np.ndarray]:
    """Return the table with units stripped and missing codes masked, and the feature matrix."""
    if table.is_sparse:
        table = table.with_zero_column()
    table = _apply_training_options(table, column_indices, schema)
    return table, encode_features(table, column_indices, schema)


def find_training_column(table: Table, name: str | None, schema: Schema) -> int | None:
    """Return the index in `table` of the training file's column `name`, or None if absent."""
    if name is None:
        return None
    if table.header is None:
        return _match_columns_by_position(table, schema).get(name)
    return table.find_column(name)


def extract_row_ids(
    table: Table, column_indices: list[int], schema: Schema
) -> tuple[list[str], str] | tuple[None, None]:
    """Return the values and the name of the training file's ID column, if `table` has it."""
    layout = schema.source["layout"]
    column_index = find_training_column(table, layout["id"], schema)
    has_sample_names = table.location_kind == "sample" or layout["label_at"] is None
    if column_index is None and has_sample_names and 0 not in column_indices:
        column_index = 0
    if column_index is None:
        return None, None
    return table.get_raw_column(column_index), get_id_column_name(table, column_index)


def _build_source_config(schema: Schema) -> SourceConfig:
    """Build the read options. The format is detected again, as it may differ from training."""
    training_source = schema.source
    source: SourceConfig = {
        key: training_source[key]
        for key in ("encoding", "samples", "value_labels")
        if key in training_source
    }
    source |= {key: training_source["layout"][key] for key in ("header", "usual_decimal")}
    source["usual_separator"] = training_source.get("separator")
    source |= {key: name for key in ("id", "group") if (name := training_source["layout"][key])}
    source["text"] = list(schema.categories)
    source["known_words"] = get_na_like_categories(schema)
    return source


def get_na_like_categories(schema: Schema) -> set[str]:
    """Return the training categories that would otherwise parse as missing values."""
    return {
        category
        for categories in schema.categories.values()
        for category in categories
        if category in MISSING_MARKERS
    }


def _apply_training_options(table: Table, column_indices: list[int], schema: Schema) -> Table:
    for category in get_na_like_categories(schema):
        is_missing = np.array([text == category for text in table.strings])[table.string_codes]
        for name, column_index in zip(schema.columns, column_indices, strict=True):
            is_missing[:, column_index] &= category not in schema.categories.get(name, [])
        table = replace(table, string_codes=table.string_codes * ~is_missing)

    missing_codes = schema.source.get("missing", [])
    training_units = schema.source["layout"]["units"]
    name_by_index = dict(zip(column_indices, schema.columns, strict=True))
    numeric_indices = [
        column_index
        for column_index in column_indices
        if name_by_index[column_index] not in schema.categories
    ]
    if isinstance(missing_codes, dict):  # Without a header, a column's number may have changed.
        new_name_by_name = {
            name: table.column_names[column_index] for column_index, name in name_by_index.items()
        } | {ALL_COLUMNS: ALL_COLUMNS}
        missing_codes = {
            new_name_by_name[name]: codes
            for name, codes in missing_codes.items()
            if name in new_name_by_name
        }
    if detection_limit_rule := schema.source.get("detection_limit"):
        table = replace_detection_limits(table, numeric_indices, detection_limit_rule)
    table = restore_raw_categories(table, set(column_indices).difference(numeric_indices))
    table, units = strip_units(table.mask_missing_codes(missing_codes), numeric_indices)
    for column_index, unit in units.items():
        if unit and unit != training_units.get(name_by_index[column_index]):
            expected_unit = (
                quote_text(training_units[name_by_index[column_index]])
                if training_units.get(name_by_index[column_index])
                else "plain numbers"
            )
            raise InputError(
                f"column {quote_text(table.column_names[column_index])} is in {quote_text(unit)}, "
                f"and the model was trained on {expected_unit}. Convert it to match the training "
                "data."
            )
    return table.mask_missing_codes(missing_codes) if units else table


def match_columns(table: Table, schema: Schema) -> list[int]:
    """Return the index in `table` of each training feature."""
    if table.is_sparse and all(name.isdecimal() for name in schema.columns):
        return [
            -1 if (column_index := table.find_column(name)) is None else column_index
            for name in schema.columns
        ]
    if table.header is None:
        index_by_name = _match_columns_by_position(table, schema)
        return [index_by_name[name] for name in schema.columns]
    column_indices = [table.find_column(name) for name in schema.columns]
    check_duplicate_columns(table.header, schema.columns, schema)
    if missing_names := [
        name
        for name, column_index in zip(schema.columns, column_indices, strict=True)
        if column_index is None
    ]:
        raise InputError(
            f"the input lacks {format_column_names(missing_names)}, which the model was trained on."
        )
    return [column_index for column_index in column_indices if column_index is not None]


def check_duplicate_columns(header: list[str], names: list[str], schema: Schema) -> None:
    """Raise if a name repeats more often than in training, where order identified the columns."""
    header_counts = Counter(map(normalize_name, header))
    training_counts = Counter(map(normalize_name, names))
    allowed_counts = schema.source["layout"]["repeated"]
    duplicated_names = []
    for name, key in zip(names, map(normalize_name, names), strict=True):
        count = header_counts[key]
        if (
            count > allowed_counts.get(key, max(1, training_counts[key]))
            and f"{key} ({count})" not in training_counts
        ):
            duplicated_names.append(name)
    if duplicated_names:
        raise InputError(
            f"the file has more than one of {format_column_names(duplicated_names)}. Remove the "
            "duplicates."
        )


def _match_columns_by_position(table: Table, schema: Schema) -> dict[str, int]:
    """Map training column names (1-based column numbers) to indices in a headerless `table`."""
    layout = schema.source["layout"]
    all_names = [str(column_index + 1) for column_index in range(layout["width"])]
    names_without_label = [
        name for column_index, name in enumerate(all_names) if column_index != layout["label_at"]
    ]
    names_by_width = {
        len(names): names for names in (schema.columns, names_without_label, all_names)
    }
    # Empty trailing columns are either missing values or due to a trailing separator.
    mappings = [
        {name: column_index for column_index, name in enumerate(names_by_width[width])}
        for width in range(table.column_count, len(table.column_names) + 1)
        if width in names_by_width
    ]
    if len({tuple(mapping[name] for name in schema.columns) for mapping in mappings}) != 1:
        raise InputError(
            f"the file has {table.column_count} non-empty columns and no header. The model needs "
            f"the {layout['width']} columns of its training file, in order, with or without the "
            "label."
        )
    return mappings[0]
