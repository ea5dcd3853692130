"""Format the exit summary of a run: each study's summary, and the methods that failed."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from skewbench.jobs import failures
from skewbench.utils.errors import MethodFailure

if TYPE_CHECKING:
    from skewbench.plan.workflow_plan import WorkflowPlan

METHODS_FAILED_MESSAGE = "Some methods failed. The results cover those that finished."
RUN_ABORTED_MESSAGE = "skewbench could not finish."
RERUN_HINT = "Run again once it is fixed: finished jobs are kept."
_MAX_LISTED_FAILURES = 10
_SUMMARIZED_FILE_KEYS = ("predictions", "halves", "calibrations", "halves_calibrations", "outside")


def format_study_summary(study_directory: Path) -> str:
    """Return the summary text and report path of the finished study in `study_directory`."""
    summary = (study_directory / "answer.txt").read_text(encoding="utf-8").strip()
    return f"{summary}\n\nReport: {study_directory / 'report.html'}"


def find_failures(plan: "WorkflowPlan") -> dict[str, MethodFailure]:
    """Return the planned outputs' failures by path, omitting optional outputs of working methods.

    A method that works may still reject a smaller training set, as in a split-half replicate.
    """
    records = failures.load_failure_records(plan.prefix)
    failures_by_path = {path: record.failure for path, record in records.items() if record.failure}
    studies = plan.studies.values()
    artifacts = {path: artifact for study in studies for path, artifact in study.artifacts.items()}
    failed_artifacts = {path: artifacts[path] for path in failures_by_path if path in artifacts}
    failed_runs = {
        (artifact.dataset, artifact.method)
        for artifact in failed_artifacts.values()
        if not artifact.is_optional
    }
    failed_runs |= {
        (run["dataset"], run["method"])
        for study in studies
        for run in study.description["runs"]
        if failures_by_path.keys() & run["predictions"]
    }
    return {
        path: failures_by_path[path]
        for path, artifact in failed_artifacts.items()
        if not failures_by_path[path]["where"] or (artifact.dataset, artifact.method) in failed_runs
    }


def format_failure_summary(
    heading: str,
    plan: "WorkflowPlan",
    failures_by_path: dict[str, MethodFailure],
    summarized_studies: Iterable[str] = (),
) -> str:
    """List the failed methods under `heading`.

    Failures that the summaries of `summarized_studies` already show are omitted.
    """
    summarized_paths = {
        path
        for name in summarized_studies
        for path in plan.studies[name].list_run_files(*_SUMMARIZED_FILE_KEYS)
    }
    # A failure propagates unchanged to downstream stages, so its log identifies it.
    summarized_logs = {
        failures_by_path[path]["log"] for path in summarized_paths & failures_by_path.keys()
    }
    failures_by_path = {
        path: failure
        for path, failure in failures_by_path.items()
        if failure["log"] not in summarized_logs
    }
    causes: dict[tuple[str, str], str] = {}
    for study in plan.studies.values():
        for run in study.description["runs"]:
            for path in filter(failures_by_path.__contains__, run["predictions"] + run["halves"]):
                causes.setdefault(
                    (run["method"], run["dataset"]), _format_cause(failures_by_path[path])
                )
        for path, artifact in study.artifacts.items():
            if path in failures_by_path and artifact.method:
                causes.setdefault(
                    (artifact.method, artifact.dataset), _format_cause(failures_by_path[path])
                )
    lines = [
        f"  method '{name}' on '{dataset}': {cause}" for (name, dataset), cause in causes.items()
    ]
    if len(lines) > _MAX_LISTED_FAILURES:  # Keep the study summaries on the screen.
        lines[_MAX_LISTED_FAILURES:] = [
            f"  and {len(lines) - _MAX_LISTED_FAILURES:,} more; see logs/"
        ]
    return "\n".join([heading, *lines, RERUN_HINT])


def _format_cause(failure: MethodFailure) -> str:
    location = f"{failure['where']}: " if failure["where"] else ""
    return f"{location}{failure['why']}\n    (log: {failure['log']})"
