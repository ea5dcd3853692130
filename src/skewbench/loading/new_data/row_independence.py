"""Prepare labeled new data for scoring: exclude training overlap and group dependent rows."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from skewbench.data.dataset import Dataset, Schema
from skewbench.io.findings import Finding
from skewbench.loading.checks.dependence.duplicates import find_duplicate_groups
from skewbench.loading.checks.dependence.near_duplicates import group_near_duplicates
from skewbench.loading.checks.ignored_checks import add_ignore_hint, is_check_ignored, mark_ignored
from skewbench.loading.groups import count_groups, is_grouping_disabled, merge_groups
from skewbench.loading.new_data.labeled_table import LabeledTable
from skewbench.loading.new_data.training_overlap import OVERLAP_CHECKS, TrainingOverlap
from skewbench.loading.row_flow import ExcludedRowCounts, report_excluded_rows
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_count, quote_text


def exclude_training_overlap(
    labeled: LabeledTable,
    schema: Schema,
    ignored_checks: Collection[str],
    training: Dataset | None = None,
) -> LabeledTable:
    """Drop the rows that `OVERLAP_CHECKS` flag.

    Raise `InputError` on a finding with action `stop`, or if no row remains.
    """
    findings: list[Finding] = []
    excluded_row_counts: ExcludedRowCounts = {}
    for check in OVERLAP_CHECKS:
        is_included = np.ones(len(labeled.y), bool)
        for result in check(labeled, schema, training):
            is_ignored = is_check_ignored(ignored_checks, result.name)
            if isinstance(result, Finding):
                if is_ignored:
                    result = mark_ignored(result, f"`ignore_checks` covers {result.name}")
                if result.action == "stop":
                    raise InputError(add_ignore_hint(result).message)
                findings.append(result)
            elif (row_count := int(np.sum(result.mask & is_included))) and is_ignored:
                evidence = f"Scored {format_count(row_count, 'row')} {result.reason}."
                findings.append(Finding(result.name, "note", evidence))
            elif row_count:
                is_included &= ~result.mask
                excluded_row_counts[result.reason] = (
                    excluded_row_counts.get(result.reason, 0) + row_count
                )
                if not is_included.any():
                    raise InputError(_describe_empty_result(result, excluded_row_counts))
        labeled = labeled.select_rows(is_included)
    excluded_row_counts = labeled.excluded_row_counts | excluded_row_counts
    findings = [*report_excluded_rows(excluded_row_counts), *findings, *labeled.findings]
    return replace(labeled, excluded_row_counts=excluded_row_counts, findings=findings)


def _describe_empty_result(overlap: TrainingOverlap, excluded_row_counts: ExcludedRowCounts) -> str:
    count_list = " and ".join(
        f"{format_count(row_count, 'row')} {reason}"
        for reason, row_count in excluded_row_counts.items()
    )
    evidence = f"the file contains only training rows or training subjects: {count_list}."
    finding = Finding(overlap.name, "stop", evidence, "Use a file of other subjects.")
    return add_ignore_hint(finding).message


def group_dependent_rows(
    labeled: LabeledTable, schema: Schema
) -> tuple[np.ndarray | None, list[Finding]]:
    """Group rows by subject, duplicates and near duplicates. Return the groups and findings.

    New data is never split, so a row without a subject ID is kept as its own group.
    """
    if is_grouping_disabled(schema.source):
        return None, []
    groups, findings, row_count = None, [], len(labeled.y)
    if labeled.group and labeled.group.has_multiple_groups:
        groups = labeled.group.get_sampling_units()
        evidence = (
            f"Rows with the same {quote_text(labeled.group.name)} form a group: "
            f"{format_count(row_count, 'row')} in {format_count(count_groups(groups), 'group')}."
        )
        findings.append(Finding("groups", "fixed", evidence, columns=[labeled.group.name]))
    if (duplicate_groups := find_duplicate_groups(labeled.values, labeled.y, groups)) is not None:
        groups = merge_groups(duplicate_groups, groups)
        duplicate_count = row_count - count_groups(duplicate_groups)
        evidence = (
            f"It has {format_count(duplicate_count, 'row')} equal to an earlier one, beyond chance."
        )
        findings.append(Finding("duplicates", "fixed", evidence, "Copies form one group."))
    if not is_check_ignored(schema.source.get("ignore_checks", []), "near-duplicates"):
        is_categorical = schema.is_categorical
        sampling_units = np.arange(row_count) if groups is None else groups
        if near_duplicates := group_near_duplicates(
            labeled.values, is_categorical, labeled.y, sampling_units
        ):
            groups = near_duplicates.groups
            evidence = f"Its near duplicates form {format_count(count_groups(groups), 'group')}."
            findings.append(Finding("near-duplicates", "fixed", evidence))
    return groups, findings
