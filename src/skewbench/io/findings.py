"""Findings of the data checks, which every command and report displays."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from skewbench.utils.errors import InputError

FindingAction = Literal["fixed", "stop", "note"]
"""`fixed`: corrected automatically. `stop`: blocks the run. `note`: only reported."""

_SECTION_TITLES = {
    "stop": "Must be settled before a run",
    "fixed": "Corrected",
    "note": "To review",
}


@dataclass(frozen=True)
class Finding:
    name: str
    """The check's name, as `ignore_checks` lists it."""
    action: FindingAction
    evidence: str
    """What the check detected, in complete sentences."""
    remedy: str = ""
    """The options that resolve or override it, in complete sentences."""
    columns: list[str] = field(default_factory=list)

    @property
    def message(self) -> str:
        return f"{self.evidence} {self.remedy}".strip()


def format_findings(findings: Iterable[Finding]) -> str:
    """Format `findings` for the terminal, with one section per action."""
    findings, sections = list(findings), []
    for action, title in _SECTION_TITLES.items():
        if lines := [
            f"- [{finding.name}] {finding.message}"
            for finding in findings
            if finding.action == action
        ]:
            sections.append("\n".join([title, *lines]))
    return "\n\n".join(sections)


def load_findings(records: Iterable[Mapping[str, Any]]) -> list[Finding]:
    """Rebuild findings from the output of `dataclasses.asdict`."""
    return [Finding(**record) for record in records]


def raise_blocking_findings(findings_by_dataset: Mapping[str, Iterable[Finding]]) -> None:
    """Raise one `InputError` that lists the findings with action `stop` of all datasets."""
    lines = [
        f"- dataset '{dataset}' [{finding.name}]: {finding.message}"
        for dataset, findings in findings_by_dataset.items()
        for finding in findings
        if finding.action == "stop"
    ]
    if lines:
        raise InputError("\n".join(["The data checks stopped the run before any fit.", *lines]))
