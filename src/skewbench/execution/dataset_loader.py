"""Load the datasets of the requested studies, waiting at checkpoints for those not yet parsed.

The checkpoint `await_data` waits for user rules that generate data files. `check_data` then waits
for the `parse` job of each dataset that is not yet stored.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from skewbench.config.portable_paths import to_relative_path
from skewbench.execution.snakemake_engine import SnakemakeEngine
from skewbench.io.findings import raise_blocking_findings
from skewbench.plan.datasets import (
    DOWNLOAD_DIRECTORY,
    SENTINEL_DIRECTORY,
    LocatedDataset,
    PlannedDataset,
    list_declared_files,
    locate_dataset,
)
from skewbench.plan.study_outputs import PLAN_DIRECTORY
from skewbench.plan.study_planner import prefix_input_errors
from skewbench.plan.workflow_plan import WorkflowPlan
from skewbench.utils.errors import InputError
from skewbench.utils.file_names import compute_short_hash


class DatasetLoader:
    def __init__(self, engine: SnakemakeEngine, plan: WorkflowPlan, checkpoints: Any) -> None:
        self._engine, self._plan, self._checkpoints = engine, plan, checkpoints
        self.download_directory = plan.prefix / DOWNLOAD_DIRECTORY
        self.datasets: dict[str, PlannedDataset] = {}
        """Maps a dataset name to the loaded dataset."""
        self.parse_sentinels: dict[str, str] = {}
        """In a dry run, maps each missing file to the output of the `parse` job that writes it."""
        self.check_data_inputs: dict[str, list[str]] = {}
        """Maps the `key` wildcard of each `check_data` job to its inputs."""
        self._located_datasets: dict[str, LocatedDataset] = {}

    def list_generated_files(self, study: str) -> list[str]:
        """Return the data files of `study` that are outputs of a rule."""
        names = self._plan.study_entries[study]["datasets"]
        paths = [path for name in names for path in list_declared_files(name, self._plan.config)]
        path_variants = (
            variant
            for path in paths
            for variant in (to_relative_path(path), str(Path(path).absolute()))
        )
        # Snakemake would parse braces as wildcards.
        literal_paths = (
            path for path in dict.fromkeys(path_variants) if not {"{", "}"} & set(path)
        )
        generated_paths = {
            Path(path).absolute(): path for path in literal_paths if self._engine.has_producer(path)
        }
        return list(generated_paths.values())

    def get_ready_file(self, study: str) -> str:
        """Return the output path of the `await_data` checkpoint."""
        return f"{self._plan.prefix}{PLAN_DIRECTORY}/{study}.ready"

    def wait_for_generated_files(self, study: str) -> None:
        """Raise `IncompleteCheckpointException` until all generated data files exist."""
        paths = [self.get_ready_file(study), *self.list_generated_files(study)]
        if not all(Path(path).exists() for path in paths):
            self._engine.force_rerun(paths[:1])
        self._checkpoints.await_data.get(study=study)

    def load_in_jobs(self, studies: Iterable[str]) -> None:
        """Parse in `parse` jobs. Raise `IncompleteCheckpointException` until all have finished."""
        names, errors = self._list_unloaded_datasets(studies), list[str]()
        for name in names:
            with _collect_error(name, errors):
                located_dataset = self._locate_dataset(name)
                if not self._engine.is_forced("parse") and (data := located_dataset.load()):
                    self.datasets[name] = data
        _raise_errors(errors)
        if not (names := self._list_unloaded_datasets(studies)):
            return
        sentinels = sorted({self._located_datasets[name].sentinel for name in names})
        self.check_data_inputs[key := compute_short_hash(sentinels)] = sentinels
        self._engine.force_rerun(
            [f"{self._plan.prefix}{SENTINEL_DIRECTORY}/check_data/{key}.checked"]
        )
        self._checkpoints.check_data.get(key=key)
        for name in names:
            with _collect_error(name, errors):
                located_dataset = self._located_datasets[name]
                error_message = Path(located_dataset.sentinel).read_text(encoding="utf-8")
                if error_message or not (data := located_dataset.load()):
                    raise InputError(
                        error_message or "its files in data/folds/ were deleted. Run again."
                    )
                self.datasets[name] = data
        _raise_errors(errors)

    def load_in_process(self, studies: Iterable[str]) -> None:
        """Parse in this process, for a command that runs no jobs or needs the full DAG up front."""
        errors: list[str] = []
        for name in self._list_unloaded_datasets(studies):
            with _collect_error(name, errors):
                located_dataset = self._locate_dataset(name)
                if not (data := located_dataset.load()) and self._engine.runs_jobs:
                    from skewbench.jobs.dataset_parsing import parse_and_save_dataset

                    parse_and_save_dataset(located_dataset.task)
                    data = located_dataset.load()
                if not data:
                    data = located_dataset.parse_in_memory()
                    missing_paths = (path for path in data.files if not Path(path).is_file())
                    self.parse_sentinels |= dict.fromkeys(missing_paths, located_dataset.sentinel)
                self.datasets[name] = data
        _raise_errors(errors)

    def check_findings(self, studies: Iterable[str]) -> None:
        names = (name for study in studies for name in self._plan.study_entries[study]["datasets"])
        raise_blocking_findings({name: self.datasets[name].profile.findings for name in names})

    def get_located_dataset(self, parse_key: str, stem: str) -> LocatedDataset:
        suffix = f"/{stem}.{parse_key}.parsed"
        return next(
            dataset
            for dataset in self._located_datasets.values()
            if dataset.sentinel.endswith(suffix)
        )

    def _list_unloaded_datasets(self, studies: Iterable[str]) -> list[str]:
        names = (name for study in studies for name in self._plan.study_entries[study]["datasets"])
        return [name for name in dict.fromkeys(names) if name not in self.datasets]

    def _locate_dataset(self, name: str) -> LocatedDataset:
        if name not in self._located_datasets:
            plan = self._plan
            self._located_datasets[name] = locate_dataset(
                name,
                plan.config,
                self.download_directory,
                uses_conda=plan.uses_conda,
                prefix=plan.prefix,
            )
        return self._located_datasets[name]


@contextmanager
def _collect_error(dataset: str, errors: list[str]) -> Iterator[None]:
    try:
        with prefix_input_errors(f"dataset '{dataset}'"):
            yield
    except InputError as error:
        errors.append(str(error))


def _raise_errors(errors: list[str]) -> None:
    if len(errors) > 1:
        raise InputError("\n- ".join([f"{len(errors)} datasets cannot be read.", *errors]))
    if errors:
        raise InputError(errors[0])
