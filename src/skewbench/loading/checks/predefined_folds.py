"""Check that predefined folds do not leak, and that each can be trained and scored."""

from collections.abc import Iterator

import numpy as np

from skewbench.io.findings import Finding
from skewbench.loading.parsed_table import ParsedTable
from skewbench.utils.formatting import format_count, format_option, quote_text

_CHECK_NAME = "predefined-folds"


def check_predefined_folds(data: ParsedTable) -> Iterator[Finding]:
    """Must follow every check that groups or excludes rows."""
    if (folds := data.roles.folds) is None:
        return
    names = data.roles.fold_column_names
    for repeat_index, row_folds in enumerate(folds.T):
        columns = names[repeat_index : repeat_index + 1]
        origin = f"column {quote_text(columns[0])}" if columns else "KEEL's partition files"
        problem = _describe_split_groups(data, row_folds) or _describe_absent_class(data, row_folds)
        if problem:
            evidence, remedy = problem
            yield Finding(_CHECK_NAME, "stop", f"The folds of {origin} {evidence}", remedy, columns)
            return
    if untested_count := int((folds[:, 0] < 0).sum()):
        evidence = (
            f"The fold is -1 in {format_count(untested_count, 'row')}: such a row is in every "
            "training set, and is not scored."
        )
        yield Finding(_CHECK_NAME, "note", evidence, columns=names)


def _describe_split_groups(data: ParsedTable, row_folds: np.ndarray) -> tuple[str, str] | None:
    _, first_rows, units = np.unique(data.sampling_units, return_index=True, return_inverse=True)
    rows = np.flatnonzero(row_folds != row_folds[first_rows][units])
    if not len(rows):
        return None
    group = data.roles.group
    basis = f"the same {quote_text(group.name)}, or duplicates" if group else "duplicates"
    return (
        f"split {format_count(len(np.unique(units[rows])), 'group')} of related rows ({basis}), "
        f"such as {data.describe_row(first_rows[units[rows[0]]])} and "
        f"{data.describe_row(rows[0])}. A model would be tested on what it was trained on.",
        f"Give all rows of a group the same fold, or remove {format_option('fold')}. To use these "
        f"folds regardless, as for a published table, set {format_option('group', 'none')}.",
    )


def _describe_absent_class(data: ParsedTable, row_folds: np.ndarray) -> tuple[str, str] | None:
    for label, name in enumerate(data.schema.labels):
        class_folds = row_folds[data.y == label]
        if class_folds.min() == class_folds.max():
            evidence = (
                f"never test class {quote_text(name)}."
                if class_folds[0] < 0
                else f"put class {quote_text(name)} in one fold, so a training set lacks it."
            )
            return evidence, f"Change the folds, or see {format_option('exclude')}."
    return None
