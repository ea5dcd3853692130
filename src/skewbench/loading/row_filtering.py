"""Select the usable rows: those with a label and, where configured, a group and a time."""

from collections.abc import Mapping

import numpy as np

from skewbench.io.cells import normalize_name
from skewbench.io.findings import Finding
from skewbench.io.table import MissingCodes, SourceConfig, Table
from skewbench.loading.label_encoding import encode_column_levels, resolve_label_option
from skewbench.loading.row_flow import ExcludedRowCounts
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import (
    format_count,
    format_option,
    format_truncated_list,
    quote_text,
)

_SUMMARY_ROW_NAMES = {"total", "totals", "grand total", "sum", "mean", "average"}


def resolve_label_column(table: Table, source: SourceConfig) -> int:
    if "label" in source:
        return table.resolve_column(source["label"], "label")
    if table.metadata.label_column is None:
        names = format_truncated_list(
            [quote_text(name) for name in table.column_names[: table.column_count]], 12
        )
        raise InputError(
            f"the label column is not set. Set {format_option('label')} to a column name, a "
            f"column number or `last`. The columns are {names}."
        )
    return table.metadata.label_column


def filter_usable_rows(
    table: Table, label_index: int, required_columns: Mapping[str, int], missing_codes: MissingCodes
) -> tuple[Table, np.ndarray, ExcludedRowCounts]:
    """Return the table of usable rows, their mask in `table`, and the excluded row counts.

    `required_columns` maps a role, such as "group", to a column whose value must not be missing.
    """
    masked_table = table.mask_missing_codes(missing_codes)
    if missing_codes and len(encode_column_levels(masked_table, label_index)[0]) < 2:
        # A missing code such as 0 may apply to the features and still be a valid label.
        masked_table = table.mask_missing_codes(missing_codes, exempt_column=label_index)
    elif masked_zero_count := int(
        ((table.numbers[:, label_index] == 0) & ~masked_table.is_present[:, label_index]).sum()
    ):
        evidence = (
            f"{format_option('missing')} also takes the label 0 from "
            f"{format_count(masked_zero_count, 'row')}."
        )
        remedy = f"If 0 is a class, give {format_option('missing')} by column."
        masked_table = masked_table.with_findings(Finding("labels", "note", evidence, remedy))
    mask_by_reason = {
        "with totals": _flag_summary_rows(masked_table),
        "without a label": ~masked_table.is_present[:, label_index],
    }
    for role, column_index in required_columns.items():
        # Such a row could belong to any subject or period, so it could leak across a split.
        if not masked_table.is_present[:, column_index].any():
            raise InputError(
                f"the {role} column {quote_text(table.column_names[column_index])} is empty."
            )
        mask_by_reason[f"without a {role}"] = ~masked_table.is_present[:, column_index]

    is_usable, excluded_row_counts = np.ones(len(table.locations), bool), {}
    for reason, applies in mask_by_reason.items():
        if row_count := int((applies & is_usable).sum()):
            excluded_row_counts[reason] = row_count
        is_usable &= ~applies
    return masked_table.select_rows(is_usable), is_usable, excluded_row_counts


def find_excluded_rows(
    table: Table, label_index: int, source: SourceConfig
) -> tuple[np.ndarray, list[str]]:
    """Return a mask of the rows whose label is listed in `exclude`, and those labels."""
    if not source.get("exclude"):
        return np.zeros(len(table.locations), bool), []
    levels, codes = encode_column_levels(table, label_index)
    excluded_codes = resolve_label_option(
        table, label_index, levels, codes, "exclude", source["exclude"]
    )
    if len(levels) - len(excluded_codes) < 2:
        raise InputError(f"{format_option('exclude')} leaves fewer than two classes.")
    if "positive" in source:
        positive_codes = resolve_label_option(
            table, label_index, levels, codes, "positive", source["positive"]
        )
        if conflicting_labels := [
            quote_text(levels[code]) for code in excluded_codes if code in positive_codes
        ]:
            raise InputError(
                f"{format_option('positive')} and {format_option('exclude')} both list "
                f"{format_truncated_list(conflicting_labels)}."
            )
    return np.isin(codes, excluded_codes), [levels[code] for code in excluded_codes]


def count_excluded_rows(is_excluded: np.ndarray, excluded_labels: list[str]) -> ExcludedRowCounts:
    if not is_excluded.any():
        return {}
    label_list = format_truncated_list([quote_text(name) for name in excluded_labels])
    return {f"labelled {label_list}": int(is_excluded.sum())}


def _flag_summary_rows(table: Table) -> np.ndarray:
    """Flag trailing rows that start with a word such as "Total" that is unique in its column."""
    is_summary = np.zeros(len(table.locations), bool)
    for row in reversed(range(len(is_summary))):
        column_index = table.is_present[row].argmax()
        code = table.string_codes[row, column_index]
        is_unique = (table.string_codes[:, column_index] == code).sum() == 1
        if not (
            is_unique and normalize_name(table.strings[code]).rstrip(":") in _SUMMARY_ROW_NAMES
        ):
            break
        is_summary[row] = True
    return is_summary
