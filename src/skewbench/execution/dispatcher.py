"""Dispatch planned fits as jobs: build the launcher, pack batches and report the ETA."""

import json
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, TypedDict

from skewbench.execution import eta_reporting, launcher, workdir
from skewbench.execution.batch_runner import USE_FORKS_ENV_VAR, WILL_RETRY_ENV_VAR
from skewbench.execution.batching import JOBS_PER_CORE, Batch, BatchPacker, PackingOptions
from skewbench.execution.eta_estimator import EtaEstimator
from skewbench.execution.snakemake_engine import SnakemakeEngine
from skewbench.execution.workload import estimate_workload
from skewbench.jobs import progress
from skewbench.jobs.job import PLAN_TIME_ENV_VAR
from skewbench.plan.datasets import SENTINEL_DIRECTORY
from skewbench.plan.fit_job import FitJob
from skewbench.plan.stages import Stage
from skewbench.plan.workflow_plan import WorkflowPlan
from skewbench.utils.files import write_text_atomically


class BatchSummary(TypedDict):
    """Parameters of a `fit_batch` job. A cluster job reads them from a file, without planning."""

    environment: str
    fit_count: int
    seconds: float
    megabytes: float
    min_runtime: int


class SubmissionContext(TypedDict):
    """State that the main process passes to the Snakemake processes of its cluster jobs."""

    studies: list[str]
    retries: int


class JobDispatcher:
    def __init__(self, engine: SnakemakeEngine, plan: WorkflowPlan, cleanup: ExitStack) -> None:
        self._engine, self._plan, self._cleanup = engine, plan, cleanup
        self.batch_packer = BatchPacker(plan.fits)
        self.retried_paths: set[str] = set()
        """Outputs that failed in the previous run, and the outputs derived from them."""
        self._environment_variables: dict[str, object] = {}
        self._progress_file: IO[bytes] | None = None
        self._eta_reporter, self._eta_study_count = ExitStack(), 0
        self._context_file = Path(f"{plan.prefix}{SENTINEL_DIRECTORY}/run/record.json")
        # Not on macOS, where forking after the math libraries have loaded is unsafe.
        self._uses_forks = sys.platform == "linux" and plan.config["fork_jobs"]

    def start(self) -> None:
        """Set up job execution. Call once, and only in a command that runs jobs."""
        workdir.remove_sentinels(self._plan.prefix)
        self._cleanup.callback(workdir.remove_sentinels, self._plan.prefix)
        if self._plan.uses_conda:
            launcher.link_library()
        elif self._uses_forks:  # The server imports on another core while the DAG is built.
            server = launcher.run_fork_server(launcher.list_preload_modules(self._plan.config))
            self._environment_variables[launcher.FORK_SERVER_ENV_VAR] = self._cleanup.enter_context(
                server
            )
        if not self._engine.is_cluster:
            self._engine.remove_rate_limit()
            with suppress(OSError):  # If the disk is full, the jobs report it.
                file = NamedTemporaryFile(prefix="skewbench-progress-")  # noqa: SIM115
                self._progress_file = self._cleanup.enter_context(file)
                self._environment_variables[progress.PROGRESS_FILE_ENV_VAR] = file.name

    def build_launcher(self) -> str:
        context = self._submission_context
        variables = self._environment_variables | {
            PLAN_TIME_ENV_VAR: self._plan.last_source_change,
            USE_FORKS_ENV_VAR: int(self._uses_forks),
            WILL_RETRY_ENV_VAR: int(
                context is not None and self._engine.attempt <= context["retries"]
            ),
        }
        return launcher.build_launcher(variables, uses_conda=self._plan.uses_conda)

    def record_studies(self) -> None:
        if self._engine.runs_jobs and self._engine.is_cluster:
            context = SubmissionContext(
                studies=list(self._plan.studies), retries=self._engine.max_retries
            )
            write_text_atomically(self._context_file, json.dumps(context))

    def list_candidate_studies(self) -> list[str]:
        """List the studies that may be planned to resolve a wildcard.

        A cluster job considers only the studies of the current run: others may need the network.
        """
        if context := self._submission_context:
            return context["studies"]
        return list(dict.fromkeys([*self._plan.default_studies, *self._plan.study_entries]))

    def request_fits(self, paths: Iterable[str]) -> list[str]:
        """Pack the fits that `paths` need, and return the inputs for a job that reads them."""
        if not self._engine.is_main_process:
            return []
        paths = list(paths)
        if self._engine.is_executing and self.packing_options:
            for batch in self.batch_packer.pack(paths, self.packing_options, self._is_outdated):
                if any(self._is_forced(fit.stage) for fit in batch.fits):
                    self._engine.force_rerun([batch.sentinel])
                if self._engine.runs_jobs:
                    specification = {
                        "planned_at": self._plan.last_source_change,
                        "task": batch.task,
                    }
                    text = json.dumps(specification | {"summary": self._summarize_batch(batch)})
                    write_text_atomically(get_specification_file(batch.sentinel), text)
            return self.batch_packer.get_inputs(paths)
        return paths

    def get_batch_summary(self, sentinel: str) -> BatchSummary:
        if batch := self.batch_packer.batches_by_sentinel.get(sentinel):
            return self._summarize_batch(batch)
        return json.loads(Path(get_specification_file(sentinel)).read_bytes())["summary"]

    def list_pending_fits(self) -> list[FitJob]:
        fits = []
        for job in self._engine.list_pending_jobs(include_finished=self._engine.is_dry_run):
            if batch := self.batch_packer.batches_by_sentinel.get(job.output_path):
                fits += batch.fits
            elif job.output_path in self._plan.fits:
                fits.append(self._plan.fits[job.output_path])
        return fits

    def describe_expected_time(self) -> str:
        eta_estimator = self._build_eta_estimator()
        if not eta_estimator:
            return ""
        return eta_reporting.format_expected_time(eta_estimator, is_cluster=self._engine.is_cluster)

    def start_eta_reporting(self, log_message: Callable[[str], None]) -> None:
        """Start reporting, or restart it if another study has been planned since the last call."""
        if self._eta_study_count == len(self._plan.studies):
            return
        self._eta_study_count = len(self._plan.studies)
        self.stop_eta_reporting()
        if eta_estimator := self._build_eta_estimator():
            log_message(
                eta_reporting.format_expected_time(
                    eta_estimator, is_cluster=self._engine.is_cluster
                )
            )
            if file := self._progress_file:
                self._eta_reporter.enter_context(
                    eta_reporting.report_eta_periodically(eta_estimator, file, log_message)
                )

    def stop_eta_reporting(self) -> None:
        self._eta_reporter.close()

    def _build_eta_estimator(self) -> EtaEstimator | None:
        if not (jobs := self._engine.list_pending_jobs(include_finished=self._engine.is_dry_run)):
            return None
        # The number of cores that a cluster will allocate, and when, is unknown.
        core_count = 1 if self._engine.is_cluster else self._engine.parallel_job_count
        return EtaEstimator(
            estimate_workload(self._plan, self.list_pending_fits(), jobs), core_count
        )

    @cached_property
    def _submission_context(self) -> SubmissionContext | None:
        if self._engine.is_main_process or not self._context_file.is_file():
            return None
        return json.loads(self._context_file.read_bytes())

    @cached_property
    def packing_options(self) -> PackingOptions | None:
        """None if batching is disabled, so that every fit runs in its per-fit rule."""
        engine = self._engine
        if engine.selects_stage_jobs:
            return None
        if engine.is_cluster:
            return PackingOptions(
                engine.parallel_job_count, True, frozenset(self._runtime_overrides)
            )
        if self._forced_stage_kinds or engine.resource_overrides:
            return None
        return PackingOptions(engine.parallel_job_count * JOBS_PER_CORE)

    @cached_property
    def _forced_stage_kinds(self) -> set[str]:
        return self._engine.forced_stage_kinds

    @cached_property
    def _runtime_overrides(self) -> dict[str, int]:
        return self._engine.runtime_overrides

    def _is_forced(self, stage: Stage) -> bool:
        input_stages = filter(None, (*stage.upstream_stages, stage.tuning_stage))
        return stage.kind in self._forced_stage_kinds or any(map(self._is_forced, input_stages))

    def _is_outdated(self, fit: FitJob) -> bool:
        return fit.path in self.retried_paths or self._is_forced(fit.stage)

    def _summarize_batch(self, batch: Batch) -> BatchSummary:
        overrides = self._runtime_overrides
        stage_kinds = {fit.stage.kind for fit in batch.fits} if overrides else set()
        return BatchSummary(
            environment=str(batch.fits[0].stage.environment_file),
            fit_count=len(batch.fits),
            seconds=batch.resources.seconds,
            megabytes=batch.resources.megabytes,
            min_runtime=max((overrides.get(kind, 0) for kind in stage_kinds), default=0),
        )


def get_specification_file(sentinel: str) -> str:
    return f"{sentinel.removesuffix('.done')}.json"
