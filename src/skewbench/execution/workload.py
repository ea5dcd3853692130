"""Assign each pending job its phase, and its estimated run time from `plan.cost_model`."""

from collections.abc import Iterable
from typing import NamedTuple

from skewbench.execution.eta_estimator import WorkEstimate
from skewbench.plan.cost_model import (
    JOB_STARTUP_SECONDS,
    KERNEL_COMPILE_SECONDS,
    estimate_writer_seconds,
)
from skewbench.plan.fit_job import FitJob
from skewbench.plan.workflow_plan import WorkflowPlan
from skewbench.utils.files import get_user_cache_directory

_PREPARE_PHASE, _FIT_PHASE, _SCORE_PHASE, _SUMMARY_PHASE, _REPORT_PHASE = range(5)
_PHASE_BY_JOB_KIND = {
    "rank_variables": _SCORE_PHASE,
    "summary": _SUMMARY_PHASE,
    "cases": _SUMMARY_PHASE,
    "figures": _SUMMARY_PHASE,
    "report": _REPORT_PHASE,
}


class PendingJob(NamedTuple):
    log_path: str
    output_path: str
    wildcards: dict[str, str]


def estimate_workload(
    plan: WorkflowPlan, fits: Iterable[FitJob], jobs: Iterable[PendingJob]
) -> dict[str, WorkEstimate]:
    """Map each job's log path to its estimate. `fits` are those of `jobs`, batched or not."""
    estimates = {
        fit.log_path: WorkEstimate(fit.estimated_seconds, fit.stage.name, _FIT_PHASE)
        for fit in fits
    }
    for job in jobs:
        job_kind = job.log_path.removeprefix(plan.prefix).split("/")[1]
        if job_kind != "fit_batch":
            estimate = estimates.get(job.log_path) or _estimate_job(plan, job_kind, job)
            estimates[job.log_path] = estimate._replace(
                seconds=estimate.seconds + JOB_STARTUP_SECONDS
            )
    return estimates


def _estimate_job(plan: WorkflowPlan, job_kind: str, job: PendingJob) -> WorkEstimate:
    if job_kind == "kernels":
        return WorkEstimate(
            0 if _is_kernel_cached(job.wildcards["module"]) else KERNEL_COMPILE_SECONDS,
            job_kind,
            _PREPARE_PHASE,
        )
    if job_kind == "score_dataset":
        return WorkEstimate(
            plan.scoring_jobs[job.wildcards["key"]].resources.seconds, job_kind, _SCORE_PHASE
        )
    if job.output_path in plan.models:
        return WorkEstimate(
            plan.models[job.output_path].fit.estimated_seconds, job_kind, _FIT_PHASE
        )
    phase = _PHASE_BY_JOB_KIND.get(job_kind, _PREPARE_PHASE)
    study = plan.studies.get(job.log_path.rpartition("/")[2].partition(".")[0])
    if study and phase >= _SUMMARY_PHASE:
        return WorkEstimate(estimate_writer_seconds(job_kind, study.description), job_kind, phase)
    return WorkEstimate(0, job_kind, phase)


def _is_kernel_cached(module: str) -> bool:
    """Return whether any version of `module` is cached, which is enough for an estimate."""
    cache_directory = get_user_cache_directory()
    return bool(
        cache_directory and any(cache_directory.glob(f"skewbench/{module.rpartition('.')[2]}-*"))
    )
