"""Read Weka's ARFF format and its KEEL dialect."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from skewbench.io.categorical import set_categorical_columns
from skewbench.io.cells import MISSING_MARKERS, normalize_name, parse_number
from skewbench.io.findings import Finding
from skewbench.io.formats.arff_header import (
    ArffAttribute,
    NumberedLines,
    iter_content_lines,
    read_arff_header,
    split_fields,
    unquote_field,
)
from skewbench.io.formats.delimited import TextRecord, parse_records
from skewbench.io.table import Table
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_count, format_truncated_list, quote_text

_INSTANCE_WEIGHT = re.compile(r"(?:,\s*|\s+|(?<=\}))\{\s*([-+]?\d*\.?\d+(?:[eE][-+]?\d+)?)\s*\}$")


def read_arff(lines: Iterator[str], *, is_keel: bool = False) -> Table:
    content_lines = iter_content_lines(lines)
    attributes, metadata = read_arff_header(content_lines)
    if is_keel:
        metadata = replace(metadata, has_published_protocol=True)
    parser = _RowParser(attributes)
    names = [attribute.name for attribute in attributes]
    table = parse_records(parser.parse_lines(content_lines), names, len(names), ".")
    categorical_columns = {
        column: (list(encoder.index_by_category), table.numbers[:, column].astype(np.int64))
        for column, encoder in parser.encoders.items()
    }
    table = set_categorical_columns(replace(table, metadata=metadata), categorical_columns)
    if parser.weighted_row_count:
        weighted_rows = format_count(parser.weighted_row_count, "row")
        evidence = f"Ignored the weights of {weighted_rows}: every row counts once."
        return table.with_findings(Finding("instance-weights", "note", evidence))
    return table


class _CategoryEncoder:
    """Encode the values of a nominal or string attribute as category indices."""

    def __init__(self, attribute: ArffAttribute) -> None:
        self.name = attribute.name
        self.index_by_category = {
            category: index for index, category in enumerate(attribute.categories)
        }
        self.has_fixed_categories = bool(attribute.categories)
        self.code_cache = {"?": "-1", "<null>": "-1", "": "-1"}

    def encode_field(self, field: str, line_number: int) -> str:
        field = field.strip()
        if field not in self.code_cache:
            self.code_cache[field] = str(
                self._get_category_index(unquote_field(field), line_number)
            )
        return self.code_cache[field]

    def _get_category_index(self, value: str, line_number: int) -> int:
        if value in self.index_by_category or not self.has_fixed_categories:
            return self.index_by_category.setdefault(value, len(self.index_by_category))
        # KEEL's own files declare 1 and then write 1.0.
        matches = [
            index
            for category, index in self.index_by_category.items()
            if _is_same_category(category, value)
        ]
        if len(matches) == 1:
            return matches[0]
        if value in MISSING_MARKERS:
            return -1
        categories = format_truncated_list(list(map(quote_text, self.index_by_category)))
        raise InputError(
            f"line {line_number} holds {quote_text(value)} for attribute {quote_text(self.name)}, "
            f"which declares only {categories}. Correct or declare it."
        )


class _RowParser:
    def __init__(self, attributes: list[ArffAttribute]) -> None:
        self.encoders = {
            column: _CategoryEncoder(attribute)
            for column, attribute in enumerate(attributes)
            if attribute.kind in ("nominal", "string")
        }
        # A nominal value omitted from a sparse row defaults to the first declared category.
        self.sparse_defaults = [
            "-1" if attribute.kind == "string" else "0" for attribute in attributes
        ]
        self.weighted_row_count = 0

    def parse_lines(self, lines: NumberedLines) -> Iterator[TextRecord]:
        for row_number, (line_number, line) in enumerate(lines, 1):
            if line.endswith("}") and (weight := _INSTANCE_WEIGHT.search(line)):
                self.weighted_row_count += float(weight[1]) != 1
                line = line[: weight.start()]
            parse_row = self._parse_sparse_row if line.startswith("{") else self._parse_dense_row
            yield line_number, row_number, parse_row(line_number, line)

    def _parse_dense_row(self, line_number: int, line: str) -> list[str]:
        column_count = len(self.sparse_defaults)
        fields = split_fields(line, column_count)
        if len(fields) < column_count or any(map(str.strip, fields[column_count:])):
            raise InputError(
                f"line {line_number} has {format_count(len(fields), 'value')}, but the file "
                f"declares {column_count}. Quote any value that contains a comma, a space or %."
            )
        for column, encoder in self.encoders.items():
            fields[column] = encoder.encode_field(fields[column], line_number)
        return list(map(unquote_field, fields)) if "'" in line or '"' in line else fields

    def _parse_sparse_row(self, line_number: int, line: str) -> list[str]:
        fields = self.sparse_defaults.copy()
        for entry in filter(str.strip, split_fields(line[1:].removesuffix("}"))):
            index, *value = entry.split(maxsplit=1)
            if not (value and index.isdecimal() and int(index) < len(fields)):
                raise InputError(
                    f"line {line_number} is not a sparse row of the form {{index value, ...}}, "
                    f"with each index below {len(fields)}."
                )
            encoder = self.encoders.get(int(index))
            fields[int(index)] = (
                encoder.encode_field(value[0], line_number) if encoder else unquote_field(value[0])
            )
        return fields


def _is_same_category(category: str, value: str) -> bool:
    return normalize_name(category) == normalize_name(value) or (
        parse_number(value) is not None and parse_number(value) == parse_number(category)
    )
