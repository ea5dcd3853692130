"""Read new data with its labels and groups, for external validation."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from skewbench.data.dataset import Schema
from skewbench.data.sample_weights import select_weights
from skewbench.io.cells import make_match_key
from skewbench.io.findings import Finding
from skewbench.io.reader import wrap_read_errors
from skewbench.io.sample_matrix import align_label_table
from skewbench.io.table import ALL_COLUMNS, MissingCodes, Table
from skewbench.loading.column_roles import infer_group_column, read_labels_file
from skewbench.loading.groups import GroupColumn, is_grouping_disabled
from skewbench.loading.new_data.column_matching import (
    check_duplicate_columns,
    encode_new_table,
    extract_row_ids,
    find_training_column,
    get_na_like_categories,
    wrap_new_data_errors,
)
from skewbench.loading.new_data.distribution_shift import check_distribution_shift
from skewbench.loading.new_data.label_matching import (
    EXCLUDED_CLASS,
    encode_new_labels,
    list_training_labels,
)
from skewbench.loading.row_filtering import count_excluded_rows, filter_usable_rows
from skewbench.loading.row_flow import ExcludedRowCounts
from skewbench.loading.weight_column import ZERO_WEIGHT_REASON, read_weights
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_count, quote_text


@dataclass(frozen=True)
class LabeledTable:
    table: Table
    """The rows that have a label, with quantities converted to numbers."""
    label_table: Table
    """The same rows of the file that contains the label column."""
    values: np.ndarray
    y: np.ndarray
    training_group: GroupColumn | None
    """The training file's group column, if this file has it."""
    group: GroupColumn | None
    """The column that groups these rows: `training_group`, or else an inferred one."""
    ids: list[str] | None
    """Each row's value in the training file's ID column, if this file has it."""
    excluded_row_counts: ExcludedRowCounts
    notes: list[str]
    findings: list[Finding]
    weights: np.ndarray | None = None

    def select_rows(self, mask: np.ndarray) -> "LabeledTable":
        return replace(
            self,
            table=self.table.select_rows(mask),
            label_table=self.label_table.select_rows(mask),
            values=self.values[mask],
            y=self.y[mask],
            weights=select_weights(self.weights, mask),
            training_group=self.training_group and self.training_group.select_rows(mask),
            group=self.group and self.group.select_rows(mask),
            ids=self.ids and list(compress(self.ids, mask)),
        )


def find_label_column(table: Table, schema: Schema) -> int | None:
    name = schema.source["layout"]["label"]
    return None if name in schema.columns else find_training_column(table, name, schema)


def build_labeled_table(
    path: Path,
    table: Table,
    column_indices: list[int],
    schema: Schema,
    labels_path: Path | None,
    ignored_checks: Collection[str],
) -> LabeledTable:
    """Encode the labels, groups and features of `table`, dropping rows without a usable label.

    `table` and `column_indices` are the result of `read_new_table(path, schema)`.
    """
    with wrap_new_data_errors(labels_path or path):
        label_table, label_index = _resolve_label_table(table, schema, labels_path)
        check_duplicate_columns(
            label_table.header or [], [label_table.column_names[label_index]], schema
        )
        label_table = label_table.mask_missing_codes(_get_missing_codes(schema, exempt_labels=True))
        label_table, is_usable, excluded_row_counts = filter_usable_rows(
            label_table, label_index, {}, []
        )
        if not is_usable.any():
            raise InputError(
                f"the label column {quote_text(label_table.column_names[label_index])} is empty."
            )
        y, notes = encode_new_labels(label_table, label_index, schema)
        is_included = y != EXCLUDED_CLASS
        if not is_included.any():
            raise InputError("all rows have a label that `exclude` removed from the training data.")
        excluded_row_counts |= count_excluded_rows(
            ~is_included, schema.source["layout"]["excluded"]
        )
        label_table = label_table.select_rows(is_included).mask_missing_codes(
            _get_missing_codes(schema, exempt_labels=False)
        )
        table, y = table.select_rows(is_usable).select_rows(is_included), y[is_included]
        weights = _read_new_weights(label_table, schema)
        if weights is not None and not (is_positive := weights > 0).all():
            excluded_row_counts |= {ZERO_WEIGHT_REASON: int(np.sum(~is_positive))}
            table, label_table = (
                table.select_rows(is_positive),
                label_table.select_rows(is_positive),
            )
            y, weights = y[is_positive], weights[is_positive]
        group = training_group = _find_training_group(table, label_table, schema)
        # Within a single group, such as one hospital, subjects may still repeat.
        if not (group and group.has_multiple_groups):
            group = _infer_group(
                table if labels_path else label_table, label_table, label_index, schema
            )
    with wrap_new_data_errors(path):
        table, values = encode_new_table(table, column_indices, schema)
        ids, _ = extract_row_ids(table, column_indices, schema)
    with wrap_read_errors(path):
        row_warnings, shift_findings = check_distribution_shift(values, schema, ignored_checks)
    findings = table.findings + shift_findings + _summarize_row_warnings(row_warnings)
    return LabeledTable(
        table,
        label_table,
        values,
        y,
        training_group,
        group,
        ids,
        excluded_row_counts,
        table.notes + notes,
        findings,
        weights,
    )


def _read_new_weights(label_table: Table, schema: Schema) -> np.ndarray | None:
    if (name := schema.source["layout"].get("weight")) is None:
        return None
    if (column_index := find_training_column(label_table, name, schema)) is None:
        raise InputError(
            f"the file lacks the weight column {quote_text(name)}. Add it, with 1 in every row if "
            "the rows need no weighting."
        )
    return read_weights(label_table, column_index)


def _resolve_label_table(
    table: Table, schema: Schema, labels_path: Path | None
) -> tuple[Table, int]:
    name = schema.source["layout"]["label"]
    if labels_path:
        label_table = read_labels_file(labels_path, schema.source, name)
        if (label_index := label_table.find_column(name)) is None:
            raise InputError(f"the file lacks the label column {quote_text(name)}.")
        return align_label_table(table, label_table, label_index), label_index
    if (label_index := find_label_column(table, schema)) is None:
        had_labels_file = schema.source["layout"]["label_at"] is None
        axis_name = "row" if table.location_kind == "sample" else "column"
        labels_hint = ", or pass a labels file with --labels" if had_labels_file else ""
        raise InputError(
            f"the file lacks the label {axis_name} {quote_text(name)}. Add it{labels_hint}."
        )
    return table, label_index


def _get_missing_codes(schema: Schema, *, exempt_labels: bool) -> MissingCodes:
    """Return the missing codes by column.

    `exempt_labels` omits the training labels: 0 may be a missing code for features and also a
    class.
    """
    missing = schema.source.get("missing", [])
    codes_by_column = missing if isinstance(missing, dict) else {ALL_COLUMNS: missing}
    global_codes = [
        *map(str, codes_by_column.get(ALL_COLUMNS, [])),
        *get_na_like_categories(schema),
    ]
    exempt_keys = set(map(make_match_key, list_training_labels(schema))) if exempt_labels else set()
    return codes_by_column | {
        ALL_COLUMNS: [code for code in global_codes if make_match_key(code) not in exempt_keys]
    }


def _find_training_group(table: Table, label_table: Table, schema: Schema) -> GroupColumn | None:
    source = schema.source
    if is_grouping_disabled(source):
        return None
    name = source["layout"]["group"]
    for candidate_table in (label_table, table):
        column_index = find_training_column(candidate_table, name, schema)
        if column_index is not None and candidate_table.is_present[:, column_index].any():
            group = GroupColumn.from_table(candidate_table, column_index)
            return group.to_stems() if schema.fingerprints.get("group_uses_stem") else group
    return None


def _infer_group(
    table: Table, label_table: Table, label_index: int, schema: Schema
) -> GroupColumn | None:
    if is_grouping_disabled(schema.source):
        return None
    candidate = infer_group_column(table, label_table, label_index)
    return GroupColumn.from_table(candidate.table, candidate.column_index) if candidate else None


def _summarize_row_warnings(row_warnings: list[str]) -> list[Finding]:
    if not (messages := list(filter(None, row_warnings))):
        return []
    evidence = (
        f"Scored {format_count(len(messages), 'row')} unlike the training data (the first: "
        f"{messages[0]})."
    )
    return [Finding("distribution-shift", "note", evidence, "`skewbench predict` marks each.")]
