"""Run the data checks on a training table. To add a check, list it in `DATA_CHECKS`."""

from collections.abc import Callable, Iterable

import numpy as np

from skewbench.io.findings import Finding
from skewbench.loading.checks import misread_columns
from skewbench.loading.checks.auto_fix import AutoFix
from skewbench.loading.checks.batch_effects import check_batch_confounding
from skewbench.loading.checks.dependence import dependent_rows
from skewbench.loading.checks.dependence.subject_ids import check_subject_id
from skewbench.loading.checks.follow_up_time import check_follow_up_time
from skewbench.loading.checks.ignored_checks import (
    IGNORABLE_CHECKS,
    add_ignore_hint,
    is_check_ignored,
    mark_ignored,
)
from skewbench.loading.checks.library_size import check_library_size
from skewbench.loading.checks.missing_values import check_missing_codes, check_mostly_missing
from skewbench.loading.checks.predefined_folds import check_predefined_folds
from skewbench.loading.checks.sampling_weights import check_weight_columns
from skewbench.loading.checks.target_leakage import check_target_leakage
from skewbench.loading.checks.time_order import check_time_order
from skewbench.loading.groups import is_grouping_disabled
from skewbench.loading.parsed_table import ParsedTable

DataCheck = Callable[[ParsedTable], Iterable[Finding | AutoFix]]

DATA_CHECKS: list[DataCheck] = [
    misread_columns.check_leading_zeros,
    misread_columns.check_multiple_choice,
    dependent_rows.check_group_column,
    check_subject_id,
    dependent_rows.check_synthetic_rows,
    dependent_rows.check_duplicates,
    dependent_rows.check_near_duplicates,
    check_time_order,
    check_target_leakage,
    check_follow_up_time,
    check_library_size,
    check_batch_confounding,
    check_weight_columns,
    check_missing_codes,
    check_mostly_missing,
    check_predefined_folds,
]
"""In execution order: each check receives the table with all earlier fixes applied."""

_GROUPING_CHECKS = ("subject-id", "near-duplicates")


def run_data_checks(data: ParsedTable) -> tuple[ParsedTable, list[Finding]]:
    """Run `DATA_CHECKS` and apply their fixes, except those of ignored checks.

    Parameters
    ----------
    data : ParsedTable
        The training table.

    Returns
    -------
    data : ParsedTable
        The table with the fixes applied. It may have fewer rows, or other features and groups.
    findings : list of Finding
        In the order of the checks. Findings of ignored checks have action `note`.
    """
    findings = []
    for check in DATA_CHECKS:
        with np.errstate(over="ignore", invalid="ignore"):  # Squares of values near 1e308.
            results = list(check(data))
        for result in results:
            finding = result.finding if isinstance(result, AutoFix) else result
            if reason := _get_ignore_reason(finding.name, data):
                finding = mark_ignored(finding, reason)
            elif isinstance(result, AutoFix):
                data = result.apply()
            if finding.action == "stop" and finding.name in IGNORABLE_CHECKS:
                finding = add_ignore_hint(finding)
            findings.append(finding)
    return data, findings


def _get_ignore_reason(check_name: str, data: ParsedTable) -> str | None:
    ignored_checks = data.source.get("ignore_checks", [])
    if check_name not in IGNORABLE_CHECKS:
        return None
    if is_check_ignored(ignored_checks, check_name):
        return f"`ignore_checks` covers {check_name}"
    if data.roles.table.metadata.has_published_protocol:
        return "a KEEL file defines its task"
    if check_name in _GROUPING_CHECKS and is_grouping_disabled(data.source):
        return "`group` is none"
    return None
