"""Explain which methods a run will compute and why, by comparing with the previous plan."""

from collections import defaultdict
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import Any

from skewbench import artifact
from skewbench.evaluation.study_description import RunEntry
from skewbench.plan.fit_job import FitJob
from skewbench.plan.study_outputs import StudyOutputs
from skewbench.plan.workflow_plan import WorkflowPlan
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_count

_MAX_LISTED_DATASETS = 3


def describe_pending_methods(
    plan: WorkflowPlan, pending_paths: Container[str], failed_paths: Container[str]
) -> str:
    """List each study's pending methods with the reason for each.

    `pending_paths` are the outputs of the fits that will run, and `failed_paths` the retried ones.
    """
    lines = []
    for name, study in plan.studies.items():
        previous_provenance = _load_previous_provenance(plan.study_outputs[name])
        comparison = previous_provenance and _PlanComparison(
            previous_provenance, plan.study_outputs[name].task["provenance"]
        )
        fits_by_run: dict[tuple[str, str | None], list[FitJob]] = defaultdict(list)
        for path in filter(pending_paths.__contains__, study.fits):
            fits_by_run[study.artifacts[path].dataset, study.artifacts[path].method].append(
                plan.fits[path]
            )
        reasons_by_method: dict[str, dict[str, dict[str, None]]] = defaultdict(
            lambda: defaultdict(dict)
        )
        for run in study.description["runs"]:
            # Methods with identical steps share files, and `artifacts` lists only one method.
            run_fits = [plan.fits[path] for path in _list_run_files(run) if path in pending_paths]
            run_fits = run_fits or (
                [] if run["sweep"] else fits_by_run[run["dataset"], run["method"]]
            )
            if any(fit.path in failed_paths for fit in run_fits):
                reason = "it failed in the last run"
            elif run_fits:
                reason = (
                    comparison.explain_rerun(run, run_fits) if comparison else "not computed yet"
                )
            else:
                continue
            reasons_by_method[run["method"]][reason][run["dataset"]] = None
        lines.append(f"Study '{name}': {format_count(len(reasons_by_method), 'method')} to compute")
        for method, datasets_by_reason in reasons_by_method.items():
            for reason, dataset_names in datasets_by_reason.items():
                should_list_names = len(dataset_names) <= _MAX_LISTED_DATASETS
                datasets_text = (
                    ", ".join(dataset_names)
                    if should_list_names
                    else format_count(len(dataset_names), "dataset")
                )
                lines.append(f"  {method} on {datasets_text}: {reason}")
    return "\n".join(lines)


class _PlanComparison:
    def __init__(self, previous: dict[str, Any], current: dict[str, Any]) -> None:
        self.previous, self.current = previous, current
        self.previous_runs = {_get_run_key(run): run for run in previous["study"]["runs"]}

    def explain_rerun(self, run: RunEntry, fits: list[FitJob]) -> str:
        previous_study, current_study = self.previous["study"], self.current["study"]
        if run["dataset"] not in previous_study["datasets"]:
            return "new dataset"
        if (previous_run := self.previous_runs.get(_get_run_key(run))) is None:
            return "new sweep value" if run["sweep"] else "new method"
        if self.previous["format"] != self.current["format"]:
            return "skewbench was upgraded"
        if self.previous["conda"] != self.current["conda"]:
            return "the conda environment changed"
        previous_file, current_file = (
            Path(entry["predictions"][0]) for entry in (previous_run, run)
        )
        if previous_file.parent.name != current_file.parent.name:
            return "the data changed"
        if previous_run["definition"] != run["definition"]:
            return "its settings changed"
        previous_options, current_options = (
            study | study["datasets"][run["dataset"]] for study in (previous_study, current_study)
        )
        if changed_keys := [
            key
            for key in ("seed", "scale", "folds")
            if previous_options[key] != current_options[key]
        ]:
            return f"`{changed_keys[0]}` changed"
        if previous_file.name.split(".")[1] != current_file.name.split(".")[1]:
            return self._explain_code_change(fits)
        keys = ("repeats", "intervals", "risks", "variables", "metric", "outside", "census")
        if changed_keys := [key for key in keys if previous_options[key] != current_options[key]]:
            return f"`{changed_keys[0].replace('outside', 'test')}` changed"
        if all(Path(fit.path).is_file() for fit in fits):
            return "Snakemake reruns its rules"
        if all(path in _list_run_files(previous_run) for path in _list_run_files(run)):
            return "its files are missing"
        return self._explain_code_change(fits)

    def _explain_code_change(self, fits: list[FitJob]) -> str:
        previous_checksums, current_checksums = (
            provenance["code"]["methods"] for provenance in (self.previous, self.current)
        )
        stages = {stage for fit in fits for stage in (fit.stage, *fit.stage.upstream_stages)}
        user_code_files = {file for stage in stages for file in stage.user_code_files}
        for path, checksum in current_checksums.items():
            if previous_checksums.get(path) != checksum and Path(path).resolve() in user_code_files:
                return f"{path} changed"
        if self.previous["code"]["fingerprint"] != self.current["code"]["fingerprint"]:
            return "skewbench's code changed"
        trackings = filter(None, (stage.task["tracking"] for stage in stages))
        tracked_paths = sorted({path for tracking in trackings for path in tracking["checksums"]})
        if (
            tracked_paths
            and self.previous["study"]["versions"] == self.current["study"]["versions"]
        ):
            return f"a file that it reads changed ({', '.join(tracked_paths)})"
        return "a package version changed"


def _load_previous_provenance(outputs: StudyOutputs) -> dict[str, Any] | None:
    for file in Path(outputs.description_path).parent.glob(f"{outputs.study_name}.{'?' * 10}.npz"):
        with suppress(InputError, KeyError):
            return artifact.load(file)[0]["provenance"]
    return None


def _get_run_key(run: RunEntry) -> tuple[str, str, str]:
    return run["dataset"], run["method"], str(run["sweep"])


def _list_run_files(run: RunEntry) -> list[str]:
    calibrations = [*run["calibrations"], *run["halves_calibrations"]]
    return [*run["predictions"], *run["halves"], *calibrations, *run["outside"]]
