"""Describe failed runs, and how failures are ranked."""

import re
from math import isfinite
from pathlib import Path

from skewbench.evaluation.dataset_scores import FailedRun
from skewbench.metrics.base import Metric
from skewbench.report.formatting import format_list, format_number, get_display_scale
from skewbench.report.study_results import StudyResults

_DIRECTORY_PATTERN = re.compile(r"""(?<![^\s'"(\[=])/(?:[^\s/'"]+/)+""")


def list_failure_messages(results: StudyResults) -> list[str]:
    return [
        describe_failed_run(dataset, failed_run)
        for dataset, scores in results.dataset_scores.items()
        for failed_run in scores.failures
    ]


def describe_failure_ranking(metric: Metric) -> str:
    worst_score = metric.bounds[0] if metric.higher_is_better else metric.bounds[1]
    mean_clause = "leaves the mean undefined"
    if isfinite(worst_score):
        mean_clause = (
            f"counts as {format_number(get_display_scale(metric) * worst_score, 'g')} in the mean"
        )
    return (
        "A failure or an undefined score ranks last on its dataset, is the largest loss against "
        f"any score, and {mean_clause}."
    )


def _strip_directories(text: str) -> str:
    """Remove directories from absolute paths in `text`, since the report may be shared."""
    return _DIRECTORY_PATTERN.sub("", text.replace(f"{Path.cwd()}/", ""))


def describe_failed_run(dataset: str, failed_run: FailedRun) -> str:
    subject = failed_run.method
    if failed_run.sweep:
        subject += f" (sweep {failed_run.sweep['name']}, at {failed_run.sweep['value']})"
    location = f", in {failed_run.where}" if failed_run.where else ""
    reason = _strip_directories(failed_run.why.strip())
    if not reason.endswith((".", "?", "!")):
        reason += "."
    sentences = [f"{subject} failed on {dataset}{location}: {reason}"]
    if failed_run.missing_outputs:
        untested_clause = " but is untested" if "intervals" in failed_run.missing_outputs else ""
        missing_outputs = format_list(failed_run.missing_outputs)
        sentences.append(
            f"Only its {missing_outputs} are lost: it keeps its scores{untested_clause}."
        )
    if failed_run.log:
        sentences.append(f"See {_strip_directories(failed_run.log)}")
    return " ".join(sentences)
