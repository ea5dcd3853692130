"""Resolve the label, group, time, weight and ID columns, in the data file or in a labels file."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from skewbench.io.reader import read_table, wrap_read_errors
from skewbench.io.sample_matrix import align_label_table
from skewbench.io.table import ALL_COLUMNS, SourceConfig, Table
from skewbench.loading.checks.multiclass_labels import check_multiclass_labels
from skewbench.loading.fold_columns import read_folds, resolve_fold_columns
from skewbench.loading.group_inference import (
    GroupCandidate,
    iter_group_candidates,
    select_group_candidate,
)
from skewbench.loading.groups import GroupColumn, is_grouping_disabled
from skewbench.loading.label_encoding import LabelEncoding, build_label_encoding
from skewbench.loading.new_data.label_matching import get_value_labels
from skewbench.loading.row_filtering import (
    count_excluded_rows,
    filter_usable_rows,
    find_excluded_rows,
    resolve_label_column,
)
from skewbench.loading.row_flow import ExcludedRowCounts
from skewbench.loading.time_column import TimeColumn, parse_time_column
from skewbench.loading.weight_column import ZERO_WEIGHT_REASON, read_weights
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_option


@dataclass(frozen=True)
class ColumnRoles:
    """The usable rows of a table, and the columns that have a role other than feature."""

    table: Table
    """The usable rows of the data file, with the codes in `missing` masked."""
    label_table: Table
    """The same rows of the file that contains the label column. May be `table` itself."""
    label_column_index: int
    role_columns: set[int]
    """Indices of the label, group and time columns in `label_table`."""
    excluded_row_counts: ExcludedRowCounts
    reserved_columns: set[int]
    """Indices of the columns of `table` that have a role and are therefore not features."""
    inline_label_index: int | None
    """Index of the label column in `table`; None if the labels are in a labels file."""
    file_column_count: int
    fold_column_indices: list[int]
    """Indices of the `fold` columns in `label_table`."""
    label_encoding: LabelEncoding
    value_labels: dict[str, str]
    excluded_labels: list[str]
    """The labels that match `exclude`."""
    group: GroupColumn | None
    group_column_index: int | None
    """None if there is no group column, or if the labels are in a labels file."""
    id_column_index: int | None
    """Index of the `id` column, or of the column of sample names."""
    time_column: TimeColumn | None
    weight_column_index: int | None = None
    """Index of the `weight` column in `label_table`."""

    @property
    def weight_name(self) -> str | None:
        index = self.weight_column_index
        return None if index is None else self.label_table.column_names[index]

    @property
    def weights(self) -> np.ndarray | None:
        index = self.weight_column_index
        return None if index is None else read_weights(self.label_table, index)

    @property
    def label_name(self) -> str:
        return self.label_table.column_names[self.label_column_index]

    @property
    def fold_column_names(self) -> list[str]:
        return [self.label_table.column_names[index] for index in self.fold_column_indices]

    @property
    def folds(self) -> np.ndarray | None:
        """See `Dataset.folds`."""
        return read_folds(self.label_table, self.fold_column_indices)

    @property
    def notes(self) -> list[str]:
        return self.label_encoding.notes + (self.time_column.notes if self.time_column else [])

    def exclude_rows(
        self, is_excluded: np.ndarray, reason: str, source: SourceConfig
    ) -> "ColumnRoles":
        """Drop the masked rows and re-encode the labels, since the minority class may change."""
        if not is_excluded.any():
            return self
        label_table = self.label_table.select_rows(~is_excluded)
        with _wrap_label_file_errors(source):
            label_encoding = build_label_encoding(label_table, self.label_column_index, source)
            time_column = _read_time_column(label_table, source)
        return replace(
            self,
            table=self.table.select_rows(~is_excluded),
            label_table=label_table,
            excluded_row_counts=self.excluded_row_counts | {reason: int(is_excluded.sum())},
            label_encoding=label_encoding,
            group=self.group and self.group.select_rows(~is_excluded),
            time_column=time_column,
        )

    def with_group(
        self, table: Table, column_index: int, group: GroupColumn, source: SourceConfig
    ) -> "ColumnRoles":
        """Return a copy grouped by an inferred group column, at `column_index` in `table`."""
        roles = replace(self, group=group)
        is_in_label_file = self.inline_label_index is None and table is self.label_table
        if not is_in_label_file and column_index not in _resolve_keep_columns(self.table, source):
            roles = replace(roles, reserved_columns=self.reserved_columns | {column_index})
        if self.inline_label_index is not None:
            roles = replace(roles, group_column_index=column_index)
        if self.inline_label_index is not None or is_in_label_file:
            roles = replace(roles, role_columns=self.role_columns | {column_index})
        # A row with a missing group could belong to any group, so it could leak across a split.
        return roles.exclude_rows(group.codes < 0, "without a group", source)


def assign_column_roles(table: Table, source: SourceConfig) -> ColumnRoles:
    """Resolve the role columns of `table`, drop unusable rows and encode the labels."""
    has_labels_file = "labels" in source
    missing_codes = source.get("missing", [])
    file_column_count = table.column_count
    with wrap_read_errors(Path(source["path"])):
        id_index = _resolve_id_column(table, source)
    with _wrap_label_file_errors(source):
        label_table = table
        if has_labels_file:
            label_table = read_labels_file(
                Path(source["labels"]), source, source.get("label", "last")
            )
        label_index = resolve_label_column(label_table, source)
        required_columns = _resolve_required_columns(label_table, source)
        fold_indices = resolve_fold_columns(label_table, source)
        index_by_role = {**required_columns, "id": None if has_labels_file else id_index}
        for role, column_index in index_by_role.items():
            if column_index == label_index and role in source:
                raise InputError(
                    f"{format_option(role)} and {format_option('label')} name the same column."
                )
        weight_index = _resolve_weight_column(
            label_table, source, {"label": label_index, **index_by_role}
        )
        for name in missing_codes if isinstance(missing_codes, dict) else []:
            if name != ALL_COLUMNS and label_table.find_column(name) is None:
                table.resolve_column(name, "missing")
        if has_labels_file:
            label_table = align_label_table(table, label_table, label_index)
            table = table.with_findings(*label_table.findings)
        label_table, is_usable, excluded_row_counts = filter_usable_rows(
            label_table, label_index, required_columns, missing_codes
        )
        value_labels = get_value_labels(label_table, label_index)
        is_excluded, excluded_labels = find_excluded_rows(label_table, label_index, source)
        excluded_row_counts |= count_excluded_rows(is_excluded, excluded_labels)
        label_table = label_table.select_rows(~is_excluded)
        is_usable[np.flatnonzero(is_usable)[is_excluded]] = False
        table = (
            table.select_rows(is_usable).mask_missing_codes(missing_codes)
            if has_labels_file
            else label_table
        )

        role_columns = {label_index, *required_columns.values()}
        if weight_index is not None:
            role_columns.add(weight_index)
        reserved_columns = {0} if has_labels_file or table.location_kind == "sample" else set()
        role_columns.update(fold_indices)
        if id_index is not None:
            reserved_columns.add(id_index)
        if not has_labels_file:
            reserved_columns |= role_columns
        group_index = required_columns.get("group")
        inferred_group = (
            None if "group" in source else infer_group_column(table, label_table, label_index)
        )
        roles = ColumnRoles(
            table=table,
            label_table=label_table,
            label_column_index=label_index,
            role_columns=role_columns,
            excluded_row_counts=excluded_row_counts,
            reserved_columns=reserved_columns,
            inline_label_index=None if has_labels_file else label_index,
            file_column_count=file_column_count,
            fold_column_indices=fold_indices,
            label_encoding=build_label_encoding(label_table, label_index, source),
            value_labels=value_labels,
            excluded_labels=excluded_labels,
            group=None if group_index is None else GroupColumn.from_table(label_table, group_index),
            group_column_index=None if has_labels_file else group_index,
            id_column_index=id_index,
            weight_column_index=weight_index,
            time_column=_read_time_column(label_table, source),
        )
    if inferred_group:
        group_column = GroupColumn(
            inferred_group.name,
            inferred_group.codes,
            inferred_group.table.get_raw_column(inferred_group.column_index),
        )
        roles = roles.with_group(
            inferred_group.table, inferred_group.column_index, group_column, source
        )
    with _wrap_label_file_errors(source):
        weights = roles.weights
    if weights is not None:
        roles = roles.exclude_rows(weights == 0, ZERO_WEIGHT_REASON, source)
    with _wrap_label_file_errors(source):
        read_folds(roles.label_table, fold_indices)  # Raise here, with the file's name.
        findings = check_multiclass_labels(roles.label_table, label_index, roles.label_encoding)
    return replace(roles, table=roles.table.with_findings(*findings))


def _wrap_label_file_errors(source: SourceConfig) -> AbstractContextManager[None]:
    return wrap_read_errors(Path(source["labels" if "labels" in source else "path"]))


def _read_time_column(table: Table, source: SourceConfig) -> TimeColumn | None:
    if "time" not in source:
        return None
    return parse_time_column(table, table.resolve_column(source["time"], "time"))


def read_labels_file(path: Path, source: SourceConfig, label_reference: object) -> Table:
    read_options = {key: source[key] for key in ("encoding", "group") if key in source}
    return read_table(path, {"holds_labels": True} | read_options, [label_reference])


def infer_group_column(table: Table, label_table: Table, label_index: int) -> GroupCandidate | None:
    """Infer the group column from the column names, or return None.

    `label_table` is either `table` itself or the matching rows of the labels file.
    """
    if not len(table.locations):
        return None
    if label_table is table:
        has_sample_names = table.location_kind == "sample"
        return select_group_candidate(
            list(iter_group_candidates(table, [label_index], first_column_is_id=has_sample_names))
        )
    label_file_candidates = iter_group_candidates(
        label_table, [label_index], first_column_is_id=False
    )
    return select_group_candidate(
        [*label_file_candidates, *iter_group_candidates(table, [], first_column_is_id=True)]
    )


def _resolve_required_columns(label_table: Table, source: SourceConfig) -> dict[str, int]:
    """Map each of `group` and `time` that `source` sets to its column index."""
    roles = ["time"] if is_grouping_disabled(source) else ["group", "time"]
    return {
        role: label_table.resolve_column(source[role], role) for role in roles if role in source
    }


def _resolve_weight_column(
    label_table: Table, source: SourceConfig, index_by_role: dict[str, int | None]
) -> int | None:
    if "weight" not in source:
        return None
    weight_index = label_table.resolve_column(source["weight"], "weight")
    for role, column_index in index_by_role.items():
        if column_index == weight_index:
            raise InputError(
                f"{format_option('weight')} and {format_option(role)} name the same column."
            )
    return weight_index


def _resolve_id_column(table: Table, source: SourceConfig) -> int | None:
    if "labels" in source:
        if (
            "id" in source
            and str(source["id"]) != "1"
            and table.find_column(str(source["id"])) != 0
        ):
            raise InputError(
                f"with {format_option('labels')}, the sample names are the IDs. Remove "
                f"{format_option('id')}."
            )
        return 0
    if "id" in source:
        return table.resolve_column(source["id"], "id")
    return 0 if table.location_kind == "sample" else None


def _resolve_keep_columns(table: Table, source: SourceConfig) -> set[int]:
    return {table.resolve_column(reference, "keep") for reference in source.get("keep", [])}
