"""Wrap every access to Snakemake's `workflow` object. The developer guide lists each one.

No Snakemake method is patched. The docstrings say why the public API is not sufficient.
"""

import sys
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from snakemake.io import IOFile
from snakemake.settings.types import DeploymentMethod, RerunTrigger
from snakemake.utils import update_config

from skewbench.bundle import SNAKEFILE
from skewbench.config.schema import Config, read_yaml
from skewbench.execution.workload import PendingJob
from skewbench.utils.errors import InputError

_FIT_RULE_BY_STAGE_KIND = {
    "resample": "resample",
    "reduce": "reduce",
    "tune": "tune",
    "predict": "predict",
    "variables": "measure_variables",
    "predict_outside": "predict_outside",
    "rmsep": "rmsep",
    "census": "census",
}
"""Maps a stage kind to the name of its per-fit rule."""
_STAGE_DIRECTORIES = ("results/stages/", "data/folds/")


class SnakemakeEngine:
    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        # No public API tells a Snakefile whether it is a module, or with which prefixes.
        self._modifier = workflow.modifier
        self._executed_dag: Any = None
        self.has_started = False
        """True once a run or dry run has started. Stays false for `--summary` or `--dag`."""

    @property
    def is_module(self) -> bool:
        return not self._modifier.is_main_snakefile()

    @cached_property
    def prefix(self) -> str:
        """A module's `prefix` directory, with its trailing slash."""
        modify_path = self._modifier.modify_path
        prefix = str(modify_path("results/")).removesuffix("results/")
        if any(modify_path(path) != prefix + path for path in ("results/", "data/folds/", "logs/")):
            raise InputError(
                "The skewbench module does not support `replace_prefix` or a default storage "
                "provider. Use `prefix` instead."
            )
        return prefix

    def load_default_config(self, config: Config) -> None:
        """Merge config/config.yaml into `config`, unless another config file was given.

        A `configfile:` directive would merge `--configfile` into the default config, and so run the
        default config's studies too.
        """
        if not self._modifier.skip_configfile and not self._workflow.overwrite_configfiles:
            default_config = read_yaml(Path("config/config.yaml"))
            update_config(config, default_config if isinstance(default_config, dict) else {})
            update_config(config, self._workflow.config_settings.overwrite_config)

    # Command-line options. A Snakefile has no public API for them.

    @property
    def is_main_process(self) -> bool:
        return self._workflow.is_main_process

    @property
    def is_executing(self) -> bool:
        """Whether the current DAG is the executed one. `--report-after-run` builds a second."""
        if self.has_started and self._executed_dag is None:
            self._executed_dag = self._workflow.dag
        return self.has_started and self._executed_dag is self._workflow.dag

    @property
    def is_dry_run(self) -> bool:
        return self._workflow.output_settings.dryrun or self._workflow.dryrun

    @property
    def runs_jobs(self) -> bool:
        is_simulated = self.is_dry_run or self._workflow.touch
        return self.is_main_process and self.is_executing and not is_simulated

    @property
    def is_verbose(self) -> bool:
        return self._workflow.output_settings.verbose

    @property
    def uses_conda(self) -> bool:
        return DeploymentMethod.CONDA in self._workflow.deployment_settings.deployment_method

    @property
    def is_cluster(self) -> bool:
        if self.is_dry_run:  # A dry run replaces the profile's executor.
            return self._workflow.resource_settings.nodes is not None
        return not self._workflow.local_exec

    @property
    def parallel_job_count(self) -> int:
        settings = self._workflow.resource_settings
        if self.is_cluster:
            return settings.nodes
        return min(settings.cores or 1, settings.nodes or sys.maxsize)

    @property
    def max_retries(self) -> int:
        return self._workflow.execution_settings.retries

    @property
    def attempt(self) -> int:
        """The attempt number of the current cluster job."""
        return self._workflow.execution_settings.attempt

    @property
    def selects_stage_jobs(self) -> bool:
        """Whether the command selects individual jobs, so the DAG must hold all from the start."""
        dag_settings = self._workflow.dag_settings
        paths = map(str, (*dag_settings.targets, *dag_settings.forcerun))
        targets_stage_file = any(name in path for path in paths for name in _STAGE_DIRECTORIES)
        return bool(
            targets_stage_file
            or dag_settings.until
            or dag_settings.omit_from
            or dag_settings.allowed_rules
            or dag_settings.batch
        )

    def is_forced(self, rule: str) -> bool:
        dag_settings = self._workflow.dag_settings
        return dag_settings.forceall or self._get_rule_name(rule) in dag_settings.forcerun

    @property
    def forced_stage_kinds(self) -> set[str]:
        are_all_forced = self.is_forced("folds")
        return {
            kind
            for kind, rule in _FIT_RULE_BY_STAGE_KIND.items()
            if are_all_forced or self.is_forced(rule)
        }

    @property
    def resource_overrides(self) -> dict[str, dict[str, Any]]:
        """`--set-resources` and `--set-threads` of the fit rules, by stage kind and resource."""
        settings, overrides = self._workflow.resource_settings, {}
        for kind, rule in _FIT_RULE_BY_STAGE_KIND.items():
            name = self._get_rule_name(rule)
            resources = dict(settings.overwrite_resources.get(name, {}))
            if name in settings.overwrite_threads:
                resources["_cores"] = settings.overwrite_threads[name]
            if resources:
                overrides[kind] = resources
        return overrides

    @property
    def runtime_overrides(self) -> dict[str, int]:
        """The `runtime` overrides in minutes, by stage kind; 0 for an expression."""
        overrides = self.resource_overrides.items()
        return {
            kind: _get_integer_value(resources["runtime"])
            for kind, resources in overrides
            if "runtime" in resources
        }

    # The rules and the DAG.

    def is_skewbench_rule(self, name: str) -> bool:
        rules = (rule for rule in self._workflow.rules if rule.name == name)
        return any(map(_is_bundled_rule, rules))

    def has_producer(self, path: str, *, include_skewbench_rules: bool = True) -> bool:
        """Return whether a rule produces `path`. Input functions have no public API for this."""
        rules = (
            rule
            for rule in self._workflow.rules
            if include_skewbench_rules or not _is_bundled_rule(rule)
        )
        return any(rule.is_producer(path) for rule in rules)

    def force_rerun(self, paths: Iterable[str]) -> None:
        """Force the jobs that produce `paths` to rerun, if they are in the DAG.

        `--forcerun` would also make them targets, and no rerun trigger checks an output's content.
        """
        self._workflow.dag.forcefiles.update(paths)

    def clear_metadata(self, paths: Iterable[str]) -> None:
        """Emulate `--cleanup-metadata`. A rule cannot opt out of the `input` rerun trigger."""
        for path in paths:
            self._workflow.persistence.cleanup_metadata(IOFile(path))

    def list_outputs(self) -> set[str]:
        """Return the outputs of all jobs in the executed DAG. Log events omit skipped jobs."""
        jobs = self._executed_dag.jobs if self._executed_dag is not None else ()
        return {str(path) for job in jobs for path in job.output}

    def list_pending_jobs(self, *, include_finished: bool = False) -> list[PendingJob]:
        """Return the skewbench jobs that need to run, except target-only jobs."""
        if self._executed_dag is None:
            return []
        log_directory = f"{self.prefix}logs/"
        return [
            PendingJob(str(job.log[0]), str(job.output[0]), dict(job.wildcards_dict))
            for job in self._executed_dag.needrun_jobs(exclude_finished=not include_finished)
            if _is_bundled_rule(job.rule)
            and job.log
            and job.output
            and job.log[0].startswith(log_directory)
        ]

    # Settings that a profile cannot make.

    def copy_overrides_to_batches(self) -> None:
        """Give `fit_batch` the largest resource overrides of the fit rules that it replaces."""
        name, settings = self._get_rule_name("fit_batch"), self._workflow.resource_settings
        batch_override_keys = {*settings.overwrite_resources.get(name, {})}
        batch_override_keys |= {"_cores"} if name in settings.overwrite_threads else set()
        fit_overrides = [
            override
            for resources in self.resource_overrides.values()
            for override in resources.items()
        ]
        for rule in (rule for rule in self._workflow.rules if rule.name == name):
            for key, value in sorted(
                fit_overrides, key=lambda override: _get_integer_value(override[1])
            ):
                # The rule already uses the maximum of a constant `runtime` and its estimate.
                if key not in batch_override_keys and not (
                    key == "runtime" and _get_integer_value(value)
                ):
                    rule.resources[key] = value

    def remove_rate_limit(self) -> None:
        """Disable the limit meant for cluster schedulers. Locally it starts a thread per pass."""
        self._workflow.scheduling_settings.max_jobs_per_timespan = None

    def reset_options(self, options: set[str]) -> None:
        """Reset the `options` that Snakemake already read from an earlier release's profile."""
        cli_options = {argument.partition("=")[0].lstrip("-") for argument in sys.argv}
        options = options - cli_options
        if "rerun-triggers" in options:
            self._workflow.dag_settings.rerun_triggers = RerunTrigger.all()
        if "ignore-incomplete" in options and "ii" not in cli_options:
            self._workflow.execution_settings.ignore_incomplete = False
            self._workflow.dag_settings.force_incomplete = True
        if "keep-incomplete" in options:
            self._workflow.execution_settings.keep_incomplete = False

    def _get_rule_name(self, rule: str) -> str:
        return self._modifier.modify_rulename(rule)


def _is_bundled_rule(rule: Any) -> bool:
    return _is_bundled_snakefile(str(rule.snakefile))


@cache
def _is_bundled_snakefile(path: str) -> bool:
    file = Path(path).resolve()
    return file == SNAKEFILE or file.parent == SNAKEFILE.with_name("rules")


def _get_integer_value(resource: Any) -> int:
    """Return the resource's integer value, or 0 for a string or an expression."""
    if hasattr(resource, "is_evaluable"):
        resource = None if resource.is_evaluable() else resource.value
    return resource if isinstance(resource, int) else 0
