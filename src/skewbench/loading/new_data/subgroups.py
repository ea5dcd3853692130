"""Split labeled rows into subgroups by the values of one column, for `validate --by`."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from skewbench.io.cells import format_canonical_number, parse_number
from skewbench.io.id_column_names import infer_id_kind
from skewbench.io.table import Table
from skewbench.loading.label_encoding import encode_column_levels
from skewbench.loading.new_data.labeled_table import LabeledTable
from skewbench.utils.errors import InputError, make_unknown_name_error
from skewbench.utils.formatting import format_count, quote_text

_MISSING_SUBGROUP_NAME = "(missing)"
_MAX_UNBINNED_VALUES = 12
_DEFAULT_BIN_COUNT = 4


class SubgroupAssignment(NamedTuple):
    names: list[str]
    indices: np.ndarray
    """For each row, its index in `names`."""
    notes: list[str]


def assign_subgroups(
    labeled: LabeledTable, by: str, categorical_names: Collection[str], bin_count: int | None
) -> SubgroupAssignment:
    """Assign each row to a subgroup by the column `by`.

    `bin_count=0` gives one subgroup per value; None bins a continuous column into quartiles.
    """
    table, column_index = _find_column(labeled, by)
    name, values = table.column_names[column_index], table.numbers[:, column_index]
    is_numeric = not np.isnan(values[table.is_present[:, column_index]]).any()
    distinct_count = len(np.unique(values[~np.isnan(values)]))
    if bin_count is None:
        is_categorical = (
            name in categorical_names
            or column_index in table.metadata.categorical_columns
            or infer_id_kind(name) is not None
            or (labeled.group is not None and labeled.group.name == name)
        )
        is_continuous = is_numeric and not is_categorical and distinct_count > _MAX_UNBINNED_VALUES
        bin_count = _DEFAULT_BIN_COUNT if is_continuous else 0
    elif bin_count < 0 or (bin_count and not (is_numeric and distinct_count)):
        raise InputError(
            f"--bins {bin_count} needs a numeric column and a count of 0 or more; --by is "
            f"{quote_text(name)}."
        )
    notes = []
    if bin_count:
        names, indices = _bin_by_quantiles(values, bin_count)
        notes.append(
            f"Column {quote_text(name)} has {format_count(distinct_count, 'distinct number')}, so "
            f"it was cut at its quantiles into {format_count(len(names), 'bin')}. --bins N sets "
            "their number, and --bins 0 scores each value."
        )
    else:
        names, indices = _encode_sorted_levels(table, column_index)
    if (indices < 0).any():
        names, indices = (
            [*names, _MISSING_SUBGROUP_NAME],
            np.where(indices < 0, len(names), indices),
        )
    return SubgroupAssignment(names, indices, notes)


def _find_column(labeled: LabeledTable, by: str) -> tuple[Table, int]:
    for table in (labeled.label_table, labeled.table):
        if (column_index := table.find_column(by)) is not None:
            return table, column_index
    if by.isdecimal() or by == "last":
        return labeled.label_table, labeled.label_table.resolve_column(by, "by")
    raise make_unknown_name_error(
        "column", by, labeled.label_table.column_names[: labeled.label_table.column_count], "--by"
    )


def _encode_sorted_levels(table: Table, column_index: int) -> tuple[list[str], np.ndarray]:
    """Return the levels, numbers first in ascending order, and each row's index (-1 if missing)."""
    names, indices = encode_column_levels(table, column_index)
    order = np.argsort(np.array([parse_number(name) for name in names], float), kind="stable")
    return [names[index] for index in order], np.append(np.argsort(order), -1)[indices]


def _bin_by_quantiles(values: np.ndarray, bin_count: int) -> tuple[list[str], np.ndarray]:
    """Return the bin names (value ranges) and each row's bin index (-1 if missing).

    Equal values always share a bin.
    """
    is_present = ~np.isnan(values)
    present_values = values[is_present]
    upper_edges = np.quantile(
        present_values, np.arange(1, bin_count) / bin_count, method="inverted_cdf"
    )
    indices = np.full(len(values), -1)
    bin_codes = np.searchsorted(upper_edges, present_values)
    indices[is_present] = np.unique(bin_codes, return_inverse=True)[1]
    bins = (values[indices == index] for index in range(indices.max() + 1))
    ranges = (
        dict.fromkeys(map(format_canonical_number, (bin_values.min(), bin_values.max())))
        for bin_values in bins
    )
    return [" to ".join(bounds) for bounds in ranges], indices
