"""Checks that group dependent rows, or exclude them, so that they cannot leak across splits."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from skewbench.io.findings import Finding
from skewbench.loading.checks.auto_fix import AutoFix
from skewbench.loading.checks.dependence.duplicates import find_duplicate_groups
from skewbench.loading.checks.dependence.interpolated_rows import find_interpolated_rows
from skewbench.loading.checks.dependence.jittered_rows import find_jittered_rows
from skewbench.loading.checks.dependence.near_duplicates import group_near_duplicates
from skewbench.loading.checks.dependence.neighbors import MAX_SEARCHED_ROWS
from skewbench.loading.checks.dependence.oversampling_traces import (
    find_appended_rows_start,
    find_invalid_one_hot,
)
from skewbench.loading.group_inference import GROUP_REMEDY
from skewbench.loading.groups import (
    count_groups,
    describe_group_shortage,
    is_grouping_disabled,
    merge_groups,
)
from skewbench.loading.parsed_table import ParsedTable
from skewbench.loading.row_hashing import compute_row_hashes
from skewbench.utils.formatting import (
    format_column_names,
    format_count,
    format_option,
    format_truncated_list,
    quote_text,
)

SYNTHETIC_ROWS_REASON = "made by oversampling"
SYNTHETIC_ROWS_REMEDY = "Use the data from before it was oversampled."


def check_group_column(data: ParsedTable) -> Iterator[Finding]:
    if not (group := data.roles.group):
        return
    name, is_inferred = quote_text(group.name), "group" not in data.source
    if is_inferred and (
        shortage := describe_group_shortage(data.y, data.schema.labels, data.sampling_units)
    ):
        evidence = f"Column {name} is named like a subject ID, but grouping by it {shortage}."
        yield Finding("groups", "stop", evidence, GROUP_REMEDY, [group.name])
        return
    evidence = (
        f"Rows with the same {name} stay on one side of every split: "
        f"{format_count(len(data.y), 'row')} in "
        f"{format_count(count_groups(data.sampling_units), 'group')}."
    )
    remedy = f"To change this, see {format_option('group')}." if is_inferred else ""
    yield Finding("groups", "fixed", evidence, remedy, [group.name])


def check_synthetic_rows(data: ParsedTable) -> Iterator[Finding | AutoFix]:
    interpolated = find_interpolated_rows(data.raw_numbers, data.y, data.sampling_units)
    if interpolated is None:
        if (mask := find_jittered_rows(data)) is not None:
            yield _exclude_synthetic_rows(data, mask, _describe_jittered_rows(data, mask))
        elif evidence := _describe_appended_rows(data) or _describe_invalid_one_hot(data):
            yield Finding("synthetic-rows", "stop", evidence, SYNTHETIC_ROWS_REMEDY)
        return
    class_list = format_truncated_list(
        [quote_text(data.schema.labels[label]) for label in np.unique(data.y[interpolated.mask])]
    )
    count_text = (
        format_count(int(interpolated.mask.sum()), "row") if interpolated.is_complete else "Rows"
    )
    row, start, end = map(data.describe_row, interpolated.example_indices)
    evidence = (
        f"{count_text} of class {class_list} lie on the line between two other rows, as SMOTE "
        f"makes them: {row}, for one, between {start} and {end}."
    )
    if not interpolated.is_complete:
        remedy = (
            f"They cannot be separated reliably from the original rows. {SYNTHETIC_ROWS_REMEDY} "
            f"If they are visits of one subject, set {format_option('group')} to the subject ID "
            "column."
        )
        yield Finding("synthetic-rows", "stop", evidence, remedy)
        return
    yield _exclude_synthetic_rows(data, interpolated.mask, evidence)


def _describe_jittered_rows(data: ParsedTable, mask: np.ndarray) -> str:
    return (
        f"{format_count(int(mask.sum()), 'row')}, such as "
        f"{data.describe_row(int(mask.argmax()))}, have more decimals than another class has, and "
        "nearly equal a row of their own class, as copies with added noise do."
    )


def _exclude_synthetic_rows(data: ParsedTable, mask: np.ndarray, evidence: str) -> AutoFix:
    def apply_fix() -> ParsedTable:
        roles = data.roles.exclude_rows(mask, SYNTHETIC_ROWS_REASON, data.source)
        return ParsedTable.from_roles(roles, data.source)

    remedy = (
        "They are left out, since they leak the original rows across splits. To keep them, set "
        f"{format_option('ignore_checks', ['synthetic-rows'])}."
    )
    return AutoFix(Finding("synthetic-rows", "fixed", evidence, remedy), apply_fix)


def _describe_appended_rows(data: ParsedTable) -> str | None:
    if (start := find_appended_rows_start(data.y)) is None:
        return None
    # Exact duplicates are left to `check_duplicates`, which groups them.
    if pd.Series(compute_row_hashes(data.values)).duplicated()[start:].all():
        return None
    return (
        f"The classes are imbalanced up to {data.describe_row(start - 1)}, and the "
        f"{format_count(len(data.y) - start, 'row')} after it come class by class and balance "
        "them exactly, as an oversampler appends its rows."
    )


def _describe_invalid_one_hot(data: ParsedTable) -> str | None:
    if (invalid := find_invalid_one_hot(data.raw_numbers, data.y)) is None:
        return None
    column_indices, label, row_count = invalid
    return (
        "The classes are balanced, and the one-hot "
        f"{format_column_names([data.numeric_names[index] for index in column_indices])} hold no "
        f"single category in {format_count(row_count, 'row')} of class "
        f"{quote_text(data.schema.labels[label])} and in none of another, as when SMOTE's rows "
        "are rounded."
    )


def check_duplicates(data: ParsedTable) -> Iterator[Finding | AutoFix]:
    if is_grouping_disabled(data.source):
        return
    if (duplicate_groups := find_duplicate_groups(data.values, data.y, data.groups)) is None:
        return
    groups = merge_groups(duplicate_groups, data.groups)
    duplicate_count = len(data.y) - count_groups(duplicate_groups)
    evidence = (
        f"{format_count(duplicate_count, 'row')} "
        f"{'repeats' if duplicate_count == 1 else 'repeat'} an earlier one, which chance does not "
        "explain."
    )
    if shortage := _describe_new_shortage(data, groups):
        remedy = (
            f"Grouping the duplicates {shortage}. Use the data from before it was duplicated or, "
            f"if all rows are independent, set {format_option('group', 'none')}."
        )
        yield Finding("duplicates", "stop", evidence, remedy)
        return
    remedy = (
        "Copies stay on one side of every split, which leaves "
        f"{format_count(count_groups(groups), 'group')}. They still count as rows, so remove any "
        "that were added to balance the classes."
    )
    yield AutoFix(
        Finding("duplicates", "fixed", evidence, remedy), lambda: data.with_groups(groups)
    )


def check_near_duplicates(data: ParsedTable) -> Iterator[Finding | AutoFix]:
    duplicates = group_near_duplicates(
        data.values, data.is_categorical, data.y, data.sampling_units
    )
    if duplicates is None:
        return
    first_row, second_row = map(data.describe_row, duplicates.example_indices)
    similarity = (
        "share most of their values, as stacked imputations or visits of one subject do"
        if duplicates.uses_shared_values
        else "have nearly the same features, as replicates or jittered copies do"
    )
    evidence = (
        f"Small sets of rows {similarity}: {first_row} and {second_row}, for example. The rows of "
        "a set agree in their label, and the next nearest rows do not."
    )
    shortage = _describe_new_shortage(data, duplicates.groups)
    if shortage or not duplicates.is_complete:
        obstacle = shortage or "does not remove the dependence"
        if len(data.y) > MAX_SEARCHED_ROWS:
            obstacle = f"is limited to {MAX_SEARCHED_ROWS:,} rows"
        remedy = (
            f"Grouping them {obstacle}. Add a subject ID column and set {format_option('group')} "
            "to it, or keep one row of each set."
        )
        yield Finding("near-duplicates", "stop", evidence, remedy)
        return
    remedy = (
        "Each set stays on one side of every split, which leaves "
        f"{format_count(count_groups(duplicates.groups), 'group')}. If the rows are independent, "
        f"set {format_option('ignore_checks', ['near-duplicates'])}."
    )
    finding = Finding("near-duplicates", "fixed", evidence, remedy)
    yield AutoFix(finding, lambda: data.with_groups(duplicates.groups))


def _describe_new_shortage(data: ParsedTable, groups: np.ndarray) -> str | None:
    """Call `describe_group_shortage`, unless `data.groups` (a few sites) were too few already."""
    labels = data.schema.labels
    if data.groups is not None and describe_group_shortage(data.y, labels, data.groups):
        return None
    return describe_group_shortage(data.y, labels, groups)
