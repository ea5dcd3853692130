"""The `ignore_checks` option, which downgrades reviewed findings to notes."""

from collections.abc import Collection
from dataclasses import replace

from skewbench.io.findings import Finding
from skewbench.utils.errors import make_unknown_name_error
from skewbench.utils.formatting import format_option

ALL_CHECKS = "all"
IGNORABLE_CHECKS = (
    "leading-zeros",
    "multiple-choice",
    "subject-id",
    "synthetic-rows",
    "near-duplicates",
    "time-order",
    "target-leakage",
    "library-size",
    "batch-confounding",
    "weight-column",
    "missing-code",
)
"""The checks of training data that `ignore_checks` accepts. `ALL_CHECKS` expands to these."""
IGNORABLE_NEW_DATA_CHECKS = ("training-overlap", "distribution-shift")


def is_check_ignored(ignored_checks: Collection[str], name: str) -> bool:
    return name in ignored_checks or (ALL_CHECKS in ignored_checks and name in IGNORABLE_CHECKS)


def mark_ignored(finding: Finding, reason: str) -> Finding:
    if finding.action == "note":
        return finding
    return replace(finding, action="note", remedy=f"Not acted on, as {reason}.")


def add_ignore_hint(finding: Finding) -> Finding:
    hint = f"To accept it after review, set {format_option('ignore_checks', [finding.name])}."
    return replace(finding, remedy=f"{finding.remedy} {hint}".strip())


def validate_ignore_checks(names: Collection[str]) -> None:
    valid_names = (*IGNORABLE_CHECKS, *IGNORABLE_NEW_DATA_CHECKS, ALL_CHECKS)
    for name in names:
        if name not in valid_names:
            raise make_unknown_name_error(
                "check", name, valid_names, format_option("ignore_checks")
            )
