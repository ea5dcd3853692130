"""Read Stata, SPSS and SAS files, with their missing value codes and value labels."""

import io
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyreadstat
from pyreadstat._readstat_parser import PyreadstatError, ReadstatError

from skewbench.io import limits
from skewbench.io.cells import clean_text, format_canonical_number, parse_number
from skewbench.io.column_metadata import ColumnMetadata
from skewbench.io.findings import Finding
from skewbench.io.formats.stat_package_dates import DURATION_UNIT, find_time_unit, format_times
from skewbench.io.table import SourceConfig, Table, build_table
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_option, format_truncated_list, quote_text

ValueLabels = Mapping[str, str]
"""Maps each code, in the text form of `Table.factorize_column`, to its label."""

_READ_ERRORS = (ReadstatError, PyreadstatError)
_PROGRAM_NAMES = {"stata": "Stata", "spss": "SPSS", "sas": "SAS"}


def read_stat_package(file: IO[bytes], program: str, source: SourceConfig) -> Table:
    content = file.read(limits.MAX_BYTES + 1)
    limits.check_byte_count(len(content))
    read = _choose_reader(content, program, source.get("encoding"))
    try:
        _, metadata = read(io.BytesIO(content), metadataonly=True)
        limits.check_table_shape(metadata.number_rows or 1, metadata.number_columns)
        # pyreadstat converts only some date formats, and fails on a year past 9999.
        frame, metadata = read(io.BytesIO(content), disable_datetime_conversion=True)
    except _READ_ERRORS as error:
        raise InputError(
            f"the file cannot be read in {_PROGRAM_NAMES[program]} format ({error}). Save it "
            f"again or, if this is a decoding error, set {format_option('encoding')}."
        ) from error
    if frame.empty:
        raise InputError("the file contains no rows of data.")
    header = [clean_text(name) for name in frame.columns]
    table = build_table(frame, header, np.arange(len(frame)) + 1, source.get("decimal"))
    label_sets = source.get("value_labels", {}) | _normalize_label_sets(metadata.value_labels)
    labels_by_column = {
        index: label_sets[metadata.variable_to_label[name]]
        for index, name in enumerate(frame.columns)
        if metadata.variable_to_label.get(name) in label_sets
    }
    date_columns = []
    for index, name in enumerate(frame.columns):
        unit = find_time_unit(program, metadata.original_variable_types.get(name))
        if unit and not table.string_codes[:, index].any():
            # As with value labels, the cell keeps its number: `keep` makes a date numeric.
            texts = format_times(table.numbers[:, index], program, unit)
            labels_by_column[index] = {
                format_canonical_number(value): text for value, text in texts.items()
            }
            if unit != DURATION_UNIT:
                date_columns.append(index)
    return _apply_value_labels(table, labels_by_column, date_columns)


def _choose_reader(content: bytes, program: str, encoding: str | None) -> Callable[..., Any]:
    if program == "spss" and not content.startswith(b"$FL"):
        return pyreadstat.read_por  # A portable file carries its own character table.
    if program == "sas" and content.startswith(b"HEADER"):
        return partial(pyreadstat.read_xport, encoding=encoding)
    readers: dict[str, Callable[..., Any]] = {
        "stata": pyreadstat.read_dta,
        "spss": pyreadstat.read_sav,
        "sas": pyreadstat.read_sas7bdat,
    }
    return partial(readers[program], encoding=encoding)


def read_sas_catalog(path: Path) -> dict[str, ValueLabels]:
    """Read the value label sets of a SAS catalog (.sas7bcat), by name."""
    try:
        return _normalize_label_sets(pyreadstat.read_sas7bcat(path)[1].value_labels)
    except _READ_ERRORS as error:
        raise InputError(
            f"{path}: the file cannot be read as a SAS catalog ({error}). Save it again, or move "
            "it elsewhere to read the data without value labels."
        ) from error


def _normalize_label_sets(label_sets: Mapping[str, Mapping[Any, str]]) -> dict[str, ValueLabels]:
    return {
        name: {
            _normalize_code(code): clean_text(label)
            for code, label in labels.items()
            if clean_text(label)
        }
        for name, labels in label_sets.items()
    }


def _normalize_code(code: object) -> str:
    text = clean_text(str(code))
    return text if (value := parse_number(text)) is None else format_canonical_number(value)


def _apply_value_labels(
    table: Table, labels_by_column: Mapping[int, ValueLabels], date_columns: list[int]
) -> Table:
    """Add value labels. A labeled cell keeps its number, so options and models can use either."""
    codes = table.string_codes.copy()
    code_by_string = {string: code for code, string in enumerate(table.strings)}
    categorical_columns, partially_labeled = set(), []
    for column, label_by_value in labels_by_column.items():
        values, indices = table.factorize_column(column)
        label_codes = [
            code_by_string.setdefault(label_by_value[value], len(code_by_string))
            if value in label_by_value
            else 0
            for value in values
        ]
        row_codes = np.array([*label_codes, 0])[indices]
        codes[:, column] = np.where(row_codes > 0, row_codes, codes[:, column])
        if column in date_columns:
            continue
        if all(label_codes):
            categorical_columns.add(column)
        elif any(label_codes) and not table.string_codes[:, column].any():
            label_list = format_truncated_list(
                [
                    f"{value} = {label_by_value[value]}"
                    for value in values
                    if value in label_by_value
                ]
            )
            partially_labeled.append(f"{quote_text(table.column_names[column])} ({label_list})")
    metadata = ColumnMetadata(
        categorical_columns=frozenset(categorical_columns),
        non_feature_columns=dict.fromkeys(date_columns, "a date"),
    )
    table = replace(table, string_codes=codes, strings=list(code_by_string), metadata=metadata)
    if partially_labeled:
        evidence = (
            f"Only some values have labels in {format_truncated_list(partially_labeled)}, "
            "so features hold the numbers."
        )
        remedy = f"If one stands for no value, see {format_option('missing')}."
        return table.with_findings(Finding("value-labels", "note", evidence, remedy))
    return table
