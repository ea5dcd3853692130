"""Transpose matrices with one column per sample, and align labels from a second file."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from skewbench.io.cells import make_match_key, normalize_name
from skewbench.io.findings import Finding
from skewbench.io.table import Table
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import (
    format_column_names,
    format_count,
    format_truncated_list,
    quote_text,
)


def transpose_table(table: Table) -> Table:
    """Transpose to one row per sample, with the sample names in the first column."""
    if table.header is None:
        raise InputError("with samples in columns, the first row must name the samples.")
    values, indices = table.factorize_column(0)
    feature_names = [values[index] if index >= 0 else "" for index in indices.tolist()]
    is_sample = np.any(table.is_present, axis=0)
    is_sample[0] = False
    # Text columns are gene annotations, unless no column is numeric.
    has_numbers = ~np.isnan(table.numbers).all(axis=0) & (
        (table.string_codes > 0).sum(axis=0) <= len(table.string_codes) / 2
    )
    is_annotation = is_sample & ~has_numbers & has_numbers[1:].any()
    sample_columns = np.flatnonzero(is_sample & ~is_annotation)
    sample_names = [table.header[index] for index in sample_columns]

    name_codes = np.arange(len(sample_columns), dtype=np.int32) + len(table.strings)
    findings = list(table.findings)
    if annotation_names := [table.column_names[index] for index in np.flatnonzero(is_annotation)]:
        evidence = f"Left out {format_column_names(annotation_names)}: text, not samples."
        findings.append(Finding("excluded-columns", "fixed", evidence, columns=annotation_names))
    return Table(
        header=[table.header[0], *feature_names],
        numbers=np.column_stack(
            [np.full(len(sample_columns), np.nan), table.numbers[:, sample_columns].T]
        ),
        string_codes=np.column_stack([name_codes, table.string_codes[:, sample_columns].T]),
        strings=[*table.strings, *sample_names],
        locations=np.array([quote_text(name) for name in sample_names]),
        row_numbers=sample_columns - np.cumsum(is_annotation)[sample_columns],
        location_kind="sample",
        decimal_mark=table.decimal_mark,
        notes=table.notes,
        findings=findings,
    )


def align_label_table(table: Table, labels: Table, label_column: int) -> Table:
    """Reorder `labels` to follow the names in the first column of `table`."""
    sample_keys = _get_match_keys(table, 0)
    expected_keys = set(sample_keys) - {""}
    keys_by_column = {
        column: _get_match_keys(labels, column)
        for column in range(labels.column_count)
        if column != label_column
    }
    label_keys = max(
        keys_by_column.values(), key=lambda keys: len(expected_keys.intersection(keys)), default=[]
    )
    unmatched_keys = expected_keys.difference(label_keys)
    unmatched_names = [
        name for name in table.factorize_column(0)[0] if make_match_key(name) in unmatched_keys
    ]
    for column in keys_by_column if unmatched_names else []:
        _reject_near_matches(
            unmatched_names,
            [
                name
                for name in labels.factorize_column(column)[0]
                if make_match_key(name) not in expected_keys
            ],
        )
    if not expected_keys.intersection(label_keys):
        examples = format_truncated_list(
            [quote_text(name) for name in table.factorize_column(0)[0]], 3
        )
        raise InputError(
            f"no column contains the sample names ({examples}). Add one: labels are matched to "
            "samples by name, never by order."
        )
    if table.header and table.header[0] and normalize_name(table.header[0]) in label_keys:
        raise InputError(
            f"the labels file lists {quote_text(table.header[0])} as a sample, but the data's "
            "first column must contain row names. Add a first column that names each row."
        )
    for name, row_count in Counter(label_keys).items():
        if row_count > 1 and name in expected_keys:
            raise InputError(f"sample {quote_text(name)} has {row_count} rows. Keep one.")

    row_by_key = {name: row for row, name in enumerate(label_keys) if name}
    rows = np.array([row_by_key.get(name, -1) for name in sample_keys])
    is_matched = (rows >= 0)[:, None]
    findings = []
    if unused_count := len(row_by_key.keys() - expected_keys):
        evidence = (
            f"The labels file has {format_count(unused_count, 'sample')} that the data lacks."
        )
        findings.append(Finding("unmatched-samples", "note", evidence))
    return replace(
        labels,
        numbers=np.where(is_matched, labels.numbers[rows], np.nan),
        string_codes=labels.string_codes[rows] * is_matched,
        locations=labels.locations[rows],
        row_numbers=labels.row_numbers[rows],
        raw_cells={column: cells[rows] for column, cells in labels.raw_cells.items()},
        notes=[],
        findings=findings,
    )


def _reject_near_matches(sample_names: list[str], label_names: list[str]) -> None:
    """Raise if names differ as after R's `make.names`: `PT-01` to `PT.01`, or `01` to `X01`."""

    def make_loose_key(name: str) -> str:
        return re.sub(r"^x(?=\d)|[\W_]+", ".", normalize_name(name)).strip(".")

    label_name_by_key = {make_loose_key(name): name for name in label_names}
    matches = [
        (name, label_name_by_key[key])
        for name in sample_names
        if (key := make_loose_key(name)) in label_name_by_key
    ]
    if matches:
        data_name, label_name = map(quote_text, matches[0])
        raise InputError(
            f"the labels file has sample {label_name} where the data has {data_name} "
            f"({format_count(len(matches), 'such name')} in all). Use identical names "
            "in both files. R changes names like this unless it reads with `check.names = FALSE`."
        )


def _get_match_keys(table: Table, column: int) -> list[str]:
    values, indices = table.factorize_column(column)
    keys = [make_match_key(text) for text in values]
    return [keys[index] if index >= 0 else "" for index in indices.tolist()]
