"""Manage one Snakemake invocation: plan each study when the DAG first needs it, then clean up.

Only the main process of a command that runs jobs modifies files.
"""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from snakemake.logging import logger

from skewbench.config.schema import Config
from skewbench.execution import exit_summary, outdated_outputs, workdir
from skewbench.execution.dataset_loader import DatasetLoader
from skewbench.execution.dispatcher import JobDispatcher
from skewbench.execution.log_handler import WorkflowLogHandler
from skewbench.execution.rerun_reasons import describe_pending_methods
from skewbench.execution.script_runner import freeze_new_objects
from skewbench.execution.snakemake_engine import SnakemakeEngine
from skewbench.jobs import failures
from skewbench.migration.workdir import migrate_data_paths, migrate_profiles, rewrite_data_paths
from skewbench.plan.datasets import SENTINEL_DIRECTORY
from skewbench.plan.study_outputs import StudyOutputs
from skewbench.plan.study_plan import StudyPlan
from skewbench.plan.workflow_plan import WorkflowPlan
from skewbench.utils.errors import InputError, make_unknown_name_error

EntryT = TypeVar("EntryT")


def open_session(workflow: Any, config: Config, checkpoints: Any) -> "WorkflowSession":
    """Validate the config and return the session of this workflow or module.

    No data file is read until the DAG requests a study.

    Parameters
    ----------
    workflow : snakemake.workflow.Workflow
        The Snakefile's `workflow` global.
    config : dict
        The Snakefile's `config` global. The default config file is merged into it in place.
    checkpoints : snakemake.checkpoints.Checkpoints
        The Snakefile's `checkpoints` global.

    Returns
    -------
    session : WorkflowSession
        The existing session with the same module prefix, or a new one.
    """
    try:
        engine = SnakemakeEngine(workflow)
        engine.load_default_config(config)
        handler = WorkflowLogHandler.attach(engine)
        # Each `use rule` statement reads a module's Snakefile again.
        for session in handler.sessions:
            if session.plan.prefix == engine.prefix:
                if session.config != config:
                    raise InputError(
                        "Two skewbench modules with different configs have the same `prefix`, "
                        f"'{engine.prefix}'. Set a different `prefix` for each module."
                    )
                return session
        handler.sessions.append(session := WorkflowSession(engine, config, checkpoints))
    except (InputError, OSError) as error:
        raise SystemExit(f"Error: {error}") from None
    return session


class WorkflowSession:
    """The state that the rules' input functions share during one Snakemake invocation."""

    def __init__(self, engine: SnakemakeEngine, config: Config, checkpoints: Any) -> None:
        self.engine, self.config, self._checkpoints = engine, config, checkpoints
        if not engine.is_module:
            migrate_data_paths(config)
        self.plan = WorkflowPlan.from_config(
            config, uses_conda=engine.uses_conda, prefix=engine.prefix
        )
        self._cleanup = ExitStack()
        self.loader = DatasetLoader(engine, self.plan, checkpoints)
        self.dispatcher = JobDispatcher(engine, self.plan, self._cleanup)
        self._requested_studies: dict[str, None] = {}
        self._prepared_studies: list[str] = []
        self._is_locked = self._is_initialized = self._is_running = self._is_aborted = False
        self._deferred_error = ""

    @property
    def output_directories(self) -> list[str]:
        return [
            f"{self.plan.prefix}results/{name}/" for name in ("stages", *self.plan.study_entries)
        ]

    def get_study(self, name: str) -> StudyPlan:
        """Return a study's plan. For input functions: may raise `IncompleteCheckpointException`."""
        if name not in self._prepared_studies:
            self._requested_studies[name] = None
            with self._handle_input_errors():
                self._initialize_workdir()
                self._plan_studies(name)
        return self.plan.studies[name]

    def get_study_outputs(self, name: str) -> StudyOutputs:
        self.get_study(name)
        return self.plan.study_outputs[name]

    def get_plan_entry(self, entries: Mapping[str, EntryT], key: str) -> EntryT:
        """Return `entries[key]`, planning further studies until the key is present.

        A key can be missing in a cluster job, or when a stage artifact is the target.
        """
        if key in entries:
            return entries[key]
        with self._handle_input_errors():
            self._initialize_workdir()
            for name in self.dispatcher.list_candidate_studies():
                with suppress(InputError):  # The study may be unrelated to `key`.
                    self._add_study_in_process(name)
                if key in entries:
                    if self.engine.runs_jobs:
                        self.loader.check_findings([name])
                    return entries[key]
            error = make_unknown_name_error("target", key, entries)
            raise InputError(f"{error} If files changed since the run began, run again.")

    def list_unused_artifacts(self) -> list[Path]:
        with self._handle_input_errors():
            self._initialize_workdir()
            for name in self.plan.study_entries:
                self._add_study_in_process(name)
        return workdir.find_unused_artifacts(self.plan)

    def handle_start(self) -> None:
        engine = self.engine
        engine.has_started = True
        if not engine.is_main_process or engine.is_module:
            return
        with self._handle_input_errors():
            if not engine.is_dry_run:
                self._acquire_lock()  # The default profile disables Snakemake's lock for all rules.
                rewrite_data_paths()
            engine.reset_options(migrate_profiles(write=not engine.is_dry_run))

    def handle_scheduling(self, *, is_running: bool) -> None:
        self._is_running |= is_running
        if self._prepared_studies and self.engine.runs_jobs:
            self.dispatcher.start_eta_reporting(logger.info)

    def handle_end(self, *, is_complete: bool) -> str:
        """Print each study's summary. Return an error message, or an empty string."""
        try:
            with self._cleanup:
                self.dispatcher.stop_eta_reporting()
                if self._deferred_error or self._is_aborted:
                    return self._deferred_error
                if not (
                    self.engine.has_started and self.engine.is_main_process and self._is_initialized
                ):
                    return ""
                if not self.engine.is_dry_run:
                    return self._finalize_run(is_complete=is_complete)
                if is_complete:
                    self._finalize_dry_run()
        except (InputError, OSError) as error:
            return f"Error: {error}"
        return ""

    def _initialize_workdir(self) -> None:
        """Clean up after the previous run. Never called if a parent workflow needs no study."""
        if self._is_initialized or not self.engine.is_main_process:
            return
        self._is_initialized, prefix = True, self.plan.prefix
        if self.engine.is_executing and not self.engine.is_dry_run:
            self._acquire_lock()
        else:
            self.loader.download_directory = self._cleanup.enter_context(
                workdir.mirror_downloads(self.loader.download_directory)
            )
        retried_paths = self.dispatcher.retried_paths = failures.list_retryable_outputs(prefix)
        if self.engine.runs_jobs:
            self.dispatcher.start()
            workdir.remove_partial_files(prefix, self.plan.study_entries)
            for path in retried_paths:
                failures.remove_output(path)
            if self.plan.uses_conda:
                # Conda adds the user's channels, and newer versions treat `nodefaults` as one.
                os.environ.setdefault("CONDA_CHANNEL_PRIORITY", "strict")
        self.engine.force_rerun(retried_paths)

    def _acquire_lock(self) -> None:
        if not self._is_locked:
            self._cleanup.enter_context(workdir.lock_workdir(self.plan.prefix))
            self._is_locked = True

    def _plan_studies(self, name: str) -> None:
        if self._deferred_error:
            raise InputError(self._deferred_error)
        if self.engine.runs_jobs and not self.engine.selects_stage_jobs:
            # Snakemake's first pass stops at this checkpoint for every requested study. The second
            # pass therefore knows all of them, and checks all their data before any fit starts.
            studies = [
                study for study in self._requested_studies if study not in self._prepared_studies
            ]
            for study in (name, *studies):
                self.loader.wait_for_generated_files(study)
            self.loader.load_in_jobs(studies)
        else:
            studies = [name]
            if self.engine.is_main_process and self.loader.list_generated_files(name):
                self.loader.wait_for_generated_files(name)
            self.loader.load_in_process(studies)
        if self.engine.runs_jobs:
            self.loader.check_findings(studies)
        self._add_studies(studies)
        for study in studies:
            if self.engine.is_main_process:
                self._prepare_study(study)
            self._prepared_studies.append(study)

    def _add_study_in_process(self, name: str) -> None:
        self.loader.load_in_process([name])
        self._add_studies([name])

    def _add_studies(self, names: list[str]) -> None:
        unplanned_names = [name for name in names if name not in self.plan.studies]
        with freeze_new_objects():
            self.plan.add_studies(unplanned_names, self.loader.datasets.__getitem__)
        self.dispatcher.record_studies()

    def _prepare_study(self, name: str) -> None:
        """Force the outdated jobs that Snakemake's rerun triggers would consider up to date."""
        study, outputs = self.plan.studies[name], self.plan.study_outputs[name]
        if self.engine.runs_jobs:
            artifacts = [*study.artifacts, outputs.description_path]
            self.engine.force_rerun(workdir.remove_corrupt_artifacts(artifacts))
        outdated_writers = outdated_outputs.find_outdated_writers(
            outputs, self.dispatcher.retried_paths
        )
        self.engine.force_rerun(writer.declared_output for writer in outdated_writers)
        if self.engine.runs_jobs:
            outdated_outputs.protect_user_files(outputs, outdated_writers)
            self._clear_batch_input_metadata(name)
            if self.dispatcher.packing_options:
                self._cleanup.callback(self._clear_batch_input_metadata, name)

    def _clear_batch_input_metadata(self, name: str) -> None:
        """Clear the recorded inputs of jobs that depend on batches.

        Batches differ between runs although their results do not, which would trigger a rerun.
        """
        paths = self.plan.studies[name].list_stage_files("score_dataset", "rank_variables")
        paths += [
            writer.declared_output
            for writer in self.plan.study_outputs[name].select_writers("cases")
        ]
        self.engine.clear_metadata(paths)

    def _finalize_dry_run(self) -> None:
        self.loader.check_findings(self._prepared_studies)
        pending_paths = {fit.path for fit in self.dispatcher.list_pending_fits()}
        lines = [describe_pending_methods(self.plan, pending_paths, self.dispatcher.retried_paths)]
        lines += [
            f"Study '{name}' waits for rules that make its data. Its methods are planned then."
            for name in self._requested_studies
            if name not in self._prepared_studies
        ]
        lines.append(self.dispatcher.describe_expected_time())
        print("\n".join(["", *filter(None, lines)]), flush=True)

    def _finalize_run(self, *, is_complete: bool) -> str:
        dag_outputs = self.engine.list_outputs()
        failures_by_path = exit_summary.find_failures(self.plan)
        if not is_complete:
            if self.engine.list_pending_jobs():
                print(
                    exit_summary.format_failure_summary(
                        exit_summary.RUN_ABORTED_MESSAGE, self.plan, failures_by_path
                    ),
                    file=sys.stderr,
                )
            return ""
        summarized_studies = []
        for name in self._prepared_studies:
            outputs = self.plan.study_outputs[name]
            outdated_outputs.remove_outdated_files(self.plan.studies[name], outputs)
            (report_writer,) = outputs.select_writers("report")
            report_path = report_writer.declared_output
            if report_path in dag_outputs and Path(report_path).is_file():
                summarized_studies.append(name)
        for name in filter(summarized_studies.__contains__, self.plan.study_entries):
            directory = Path(self.plan.study_outputs[name].directory)
            print(f"\n{exit_summary.format_study_summary(directory)}", flush=True)
        if not failures_by_path:
            return ""
        return "\n" + exit_summary.format_failure_summary(
            exit_summary.METHODS_FAILED_MESSAGE, self.plan, failures_by_path, summarized_studies
        )

    @contextmanager
    def _handle_input_errors(self) -> Iterator[None]:
        """Exit on an input error, or defer it to the end of the run if jobs are running."""
        try:
            yield
        except (InputError, OSError) as error:
            if not self._is_running:
                self._is_aborted = True
                raise SystemExit(f"Error: {error}") from None
            # An exception would cancel the running jobs of other rules. A failed job does not.
            self._deferred_error = self._deferred_error or f"Error: {error}"
            self.engine.force_rerun([f"{self.plan.prefix}{SENTINEL_DIRECTORY}/check_data/rejected"])
            self._checkpoints.reject_data.get()
            raise  # With `--touch`, that checkpoint does not fail.
