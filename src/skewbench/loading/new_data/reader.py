"""Read new data for prediction or external validation."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from skewbench.data.dataset import Schema
from skewbench.io.findings import Finding
from skewbench.io.reader import wrap_read_errors
from skewbench.loading.amount_columns import read_new_columns
from skewbench.loading.new_data.column_matching import (
    encode_new_table,
    extract_row_ids,
    match_columns,
    read_new_table,
    wrap_new_data_errors,
)
from skewbench.loading.new_data.distribution_shift import check_distribution_shift
from skewbench.loading.new_data.frames import build_input_table
from skewbench.loading.new_data.labeled_table import build_labeled_table
from skewbench.loading.new_data.row_independence import (
    exclude_training_overlap,
    group_dependent_rows,
)
from skewbench.loading.new_data.subgroups import assign_subgroups
from skewbench.loading.weight_column import report_weights


@dataclass(frozen=True)
class UnlabeledData:
    values: np.ndarray
    """Encoded like `Dataset.values`. An unseen category is -1."""
    row_numbers: np.ndarray
    """Each row's 1-based number below the header, counting blank rows."""
    row_warnings: list[str]
    """For each row, why its prediction is unreliable; empty if there is no warning."""
    findings: list[Finding]
    ids: list[str] | None
    id_column: str | None
    """The name of the training file's ID column, if this file has it."""


@dataclass(frozen=True)
class ValidationData:
    values: np.ndarray
    y: np.ndarray
    """Indices into `Schema.labels`. Some classes may be absent."""
    groups: np.ndarray | None
    subgroup_names: list[str] | None
    subgroup_indices: np.ndarray | None
    """Each row's index in `subgroup_names`."""
    notes: list[str]
    findings: list[Finding]
    weights: np.ndarray | None = None
    amounts: dict[str, np.ndarray] = field(default_factory=dict)
    """The numbers in `other_columns`. NaN for text, or if the file lacks the column."""


def read_unlabeled_data(
    X: Any, schema: Schema, ignored_checks: Collection[str] = (), *, raise_blocking: bool = True
) -> UnlabeledData:
    """Read rows to predict on, encoded like the training data.

    Parameters
    ----------
    X : str, Path, DataFrame or array-like
        The rows, or their file. Its format may differ from that of the training file.
    schema : Schema
        The schema of the training data.
    ignored_checks : collection of str, default=()
        Checks whose blocking findings become notes instead of raising `InputError`.
    raise_blocking : bool, default=True
        If False, blocking findings are returned instead of raised.

    Returns
    -------
    UnlabeledData
        `values` has shape (row_count, len(schema.columns)).
    """
    is_file = isinstance(X, str | os.PathLike)
    path = Path(X if is_file else "X")
    with wrap_new_data_errors(path):
        if is_file:
            table, column_indices = read_new_table(path, schema)
        else:
            table = build_input_table(X, schema)
            column_indices = match_columns(table, schema)
        _, values = encode_new_table(table, column_indices, schema)
        ids, id_column = extract_row_ids(table, column_indices, schema)
    with wrap_read_errors(path):
        row_warnings, findings = check_distribution_shift(
            values, schema, ignored_checks, raise_blocking=raise_blocking
        )
    return UnlabeledData(values, table.row_numbers, row_warnings, findings, ids, id_column)


def read_validation_data(
    path: str | Path,
    schema: Schema,
    by: str | None = None,
    *,
    labels_path: Path | None = None,
    bin_count: int | None = None,
    ignored_checks: Collection[str] = (),
    other_columns: Collection[str] = (),
) -> ValidationData:
    """Read a labeled file for external validation, excluding rows that overlap with training.

    Parameters
    ----------
    path : str or Path
        The data file. Its format may differ from that of the training file.
    schema : Schema
        The schema of the training data.
    by : str, optional
        A column of the data file or the labels file whose values define subgroups.
    labels_path : Path, optional
        The labels file, if `path` has no label column.
    bin_count : int, optional
        The number of quantile bins of `by`. 0 disables binning; None uses quartiles if the column
        is continuous.
    ignored_checks : collection of str, default=()
        Checks that only add notes, instead of excluding rows or raising `InputError`.
    other_columns : collection of str, default=()
        Columns to return in `amounts`.

    Returns
    -------
    ValidationData
        `values` has shape (row_count, len(schema.columns)) and `y` has shape (row_count,).
    """
    path = Path(path)
    with wrap_new_data_errors(path):
        table, column_indices = read_new_table(path, schema)
    labeled = build_labeled_table(path, table, column_indices, schema, labels_path, ignored_checks)
    with wrap_read_errors(path):
        labeled = exclude_training_overlap(labeled, schema, ignored_checks)
    groups, group_findings = group_dependent_rows(labeled, schema)
    subgroup_names, subgroup_indices, binning_notes = None, None, list[str]()
    if by is not None:
        with wrap_read_errors(path):
            subgroup_names, subgroup_indices, binning_notes = assign_subgroups(
                labeled, by, schema.categories, bin_count
            )
    notes, findings = labeled.notes + binning_notes, labeled.findings + group_findings
    findings += report_weights(schema.source["layout"].get("weight"), labeled.weights)
    return ValidationData(
        labeled.values,
        labeled.y,
        groups,
        subgroup_names,
        subgroup_indices,
        notes,
        findings,
        labeled.weights,
        read_new_columns(labeled, other_columns, schema),
    )
