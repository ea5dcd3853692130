"""Read a GEO series matrix: series and sample metadata, then one column per sample."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from skewbench.io.cells import clean_text
from skewbench.io.column_metadata import ColumnMetadata
from skewbench.io.formats.delimited import TextRecord, iter_records, parse_records
from skewbench.io.sample_matrix import transpose_table
from skewbench.io.table import Table, build_table
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_count, format_option, quote_text

_CHARACTERISTICS_PREFIX = "!Sample_characteristics_"
_DESCRIPTION_PREFIXES = ("!Sample_title", "!Sample_source_name_", "!Sample_description")
_ACCESSION_KEY = "!Sample_geo_accession"
_ENTRY_START = re.compile(r'"?![A-Za-z]+_')

SampleLines = list[list[str]]


def read_geo(lines: Iterator[str]) -> Table:
    """Return one row per sample: its accession, its characteristics and its probe values."""
    lines = (line.rstrip(" \n") for line in lines)
    sample_lines, table_begin_line = _read_sample_metadata(lines)
    records = _take_until_table_end(
        iter_records(lines, "\t", first_line_number=table_begin_line + 1)
    )
    header = [clean_text(cell) for cell in next(records, (0, 0, [""]))[2]]
    rows = list(records)
    if not rows:
        raise InputError(
            "this series matrix describes the samples but holds no values, as is usual for "
            "sequencing. Use the series' count table as the dataset, with this file as "
            f"{format_option('labels')}."
        )
    probes = transpose_table(parse_records(rows, header, len(header), "."))
    accessions, indices = probes.factorize_column(0)
    characteristics = _build_characteristics_table(
        sample_lines, [accessions[index] for index in indices]
    )
    first_probe_column = len(characteristics.column_names)
    return replace(
        probes,
        header=[*characteristics.column_names, *(probes.header or [])[1:]],
        numbers=np.hstack([characteristics.numbers, probes.numbers[:, 1:]]),
        string_codes=np.hstack(
            [
                np.where(
                    characteristics.string_codes > 0,
                    characteristics.string_codes + len(probes.strings),
                    0,
                ),
                probes.string_codes[:, 1:],
            ]
        ),
        strings=[*probes.strings, *characteristics.strings],
        metadata=ColumnMetadata(
            non_feature_columns=dict.fromkeys(
                range(first_probe_column), "a description of the sample"
            )
        ),
    )


def read_geo_characteristics(lines: Iterator[str]) -> Table:
    """Return only the sample characteristics, as labels for a matrix in another file."""
    sample_lines, _ = _read_sample_metadata(lines)
    return _build_characteristics_table(sample_lines, _get_accessions(sample_lines))


def _read_sample_metadata(lines: Iterator[str]) -> tuple[SampleLines, int]:
    """Return the sample metadata lines, and the line number of `!series_matrix_table_begin`."""
    entries: list[str] = []
    for line_number, line in enumerate(lines, 1):
        if line.lstrip('"').startswith("!series_matrix_table_begin"):
            sample_entries = (
                entry
                for entry in entries
                if entry.lstrip('"').startswith(
                    (_CHARACTERISTICS_PREFIX, _ACCESSION_KEY, *_DESCRIPTION_PREFIXES)
                )
            )
            return [
                [clean_text(cell) for cell in next(csv.reader([entry], delimiter="\t"))]
                for entry in sample_entries
            ], line_number
        if _ENTRY_START.match(line) or not entries:
            entries.append(line.rstrip("\n"))
        elif line.strip():  # A cell held a carriage return, which GEO does not escape.
            entries[-1] += " " + line.rstrip("\n")
    raise InputError("the file has no line !series_matrix_table_begin. Download it again.")


def _take_until_table_end(records: Iterator[TextRecord]) -> Iterator[TextRecord]:
    for record in records:
        if record[2][0].startswith("!series_matrix_table_end"):
            return
        yield record
    raise InputError("the file ends before !series_matrix_table_end. Download it again.")


def _get_accessions(sample_lines: SampleLines) -> list[str]:
    for name, *cells in sample_lines:
        if name == _ACCESSION_KEY:
            return [cell for cell in cells if cell]
    raise InputError(
        f"the file has no line {_ACCESSION_KEY}, so characteristics cannot be matched to samples."
    )


def _build_characteristics_table(sample_lines: SampleLines, samples: list[str]) -> Table:
    accessions = _get_accessions(sample_lines)
    if unknown_samples := sorted(set(samples) - set(accessions)):
        raise InputError(
            f"sample {quote_text(unknown_samples[0])} is not in the line {_ACCESSION_KEY}."
        )
    characteristics: dict[str, dict[str, str]] = {
        "geo_accession": {name: name for name in accessions}
    }
    # Characteristics come first, since a message that lists the columns shows only a few.
    for name, *cells in sorted(
        sample_lines, key=lambda line: not line[0].startswith(_CHARACTERISTICS_PREFIX)
    ):
        if len(cells) < len(accessions) or any(cells[len(accessions) :]):
            raise InputError(
                f"a line {name} has {format_count(len(cells), 'value')} for "
                f"{format_count(len(accessions), 'sample')}. Download it again."
            )
        for sample, cell in zip(accessions, cells, strict=False):
            key, value = _parse_characteristic(name, cell)
            if value and name != _ACCESSION_KEY:
                value_by_sample = characteristics.setdefault(key, {})
                previous_value = value_by_sample.get(sample, value)
                value_by_sample[sample] = (
                    value if previous_value == value else f"{previous_value}; {value}"
                )
    frame = pd.DataFrame(characteristics, index=samples, dtype=object)
    table = build_table(
        frame, list(characteristics), np.array([quote_text(name) for name in samples]), "."
    )
    return replace(table, location_kind="sample")


def _parse_characteristic(line_name: str, cell: str) -> tuple[str, str]:
    """Return (key, value). The key comes from the cell, since one line can mix keys.

    If a sample lacks a characteristic, its later characteristics move up one line.
    """
    key, colon, value = cell.partition(":")
    if not (line_name.startswith(_CHARACTERISTICS_PREFIX) and colon):
        return line_name.removeprefix("!Sample_"), cell
    channel = line_name.removeprefix(_CHARACTERISTICS_PREFIX)
    return key.strip() if channel == "ch1" else f"{key.strip()} ({channel})", value.strip()
