"""Resolve a dataset's name to its source files and to its content-addressed parsed artifacts."""

import os
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from skewbench.artifact import FORMAT_VERSION, CorruptFileError
from skewbench.bundle import BUNDLE_ROOT
from skewbench.config.datasets import DATASET_FILE_KEYS
from skewbench.config.schema import Config, load_bundled_yaml
from skewbench.io.fetch import fetch_source
from skewbench.io.keel_partitions import list_partition_files
from skewbench.io.locations import LOCATION_KEYS
from skewbench.jobs.named_datasets import get_columns_path
from skewbench.jobs.tasks import ParseTask
from skewbench.loading.dataset_profile import DatasetProfile
from skewbench.plan.cost_model import TrainingSetSize
from skewbench.plan.environments import COMPUTE_ENVIRONMENT, read_active_environment
from skewbench.plan.resources import DatasetShape
from skewbench.plan.stages import find_script_dependencies
from skewbench.utils.code_hash import compute_code_hash
from skewbench.utils.errors import make_unknown_name_error
from skewbench.utils.file_names import compute_short_hash, make_slug
from skewbench.utils.files import compute_file_digest, get_initial_ctime, verify_file_digest

DOWNLOAD_DIRECTORY = Path("data/downloads")
SENTINEL_DIRECTORY = "results/stages/batches"
"""The directory of the sentinel files, which are valid for one run only."""


@dataclass(frozen=True)
class LocatedDataset:
    """A dataset whose source files are available locally. It may not have been parsed yet."""

    source: Config
    """The config entry, with local paths."""
    declared_entry: Config
    checksums: dict[str, str]
    credit: str | None
    prefix: str
    task: ParseTask

    @property
    def parse_key(self) -> str:
        """A hash of the source files, the read options and the parser's code."""
        return self.task["parse_key"]

    @property
    def sentinel(self) -> str:
        """The output file of the dataset's `parse` job."""
        stem = Path(self.task["directory_stem"]).name
        return f"{self.prefix}{SENTINEL_DIRECTORY}/parse/{stem}.{self.parse_key}.parsed"

    def load(self) -> "PlannedDataset | None":
        """Load the stored profile, or return None if any parsed artifact is missing or corrupt."""
        stem = Path(self.task["directory_stem"])
        for file in stem.parent.glob(f"{stem.name}-{'?' * 10}/profile.{self.parse_key}.npz"):
            with suppress(CorruptFileError):
                dataset = self._to_planned_dataset(file.parent, DatasetProfile.load(file))
                if all(map(zipfile.is_zipfile, dataset.files)):
                    return dataset
        return None

    def parse_in_memory(self) -> "PlannedDataset":
        from skewbench.jobs.dataset_parsing import parse_dataset

        parse_result = parse_dataset(self.task)
        return self._to_planned_dataset(parse_result.directory, parse_result.profile)

    def _to_planned_dataset(self, directory: Path, profile: DatasetProfile) -> "PlannedDataset":
        return PlannedDataset(**vars(self), name=directory.name, profile=profile)


@dataclass(frozen=True)
class PlannedDataset(LocatedDataset):
    """A parsed dataset, with its profile and the paths of its artifacts."""

    name: str
    """The name of its directory in data/folds/, which includes a hash of the parsed arrays."""
    profile: DatasetProfile

    @cached_property
    def shape(self) -> DatasetShape:
        profile = self.profile
        return DatasetShape(
            profile.row_count, profile.encoded_column_count, len(profile.class_counts)
        )

    @cached_property
    def size(self) -> TrainingSetSize:
        """The size of the training set of a fit on all rows."""
        return TrainingSetSize(tuple(self.profile.class_counts), self.shape.column_count)

    @property
    def directory(self) -> str:
        return f"{self.prefix}data/folds/{self.name}"

    @property
    def arrays_file(self) -> str:
        return f"{self.directory}/data.npz"

    @property
    def profile_file(self) -> str:
        return f"{self.directory}/profile.{self.parse_key}.npz"

    @cached_property
    def columns_key(self) -> str:
        return self.profile.schema.hash_columns()

    @property
    def columns_file(self) -> str:
        return get_columns_path(self.directory, self.columns_key)

    @property
    def test_file(self) -> str | None:
        return f"{self.directory}/test.{self.parse_key}.npz" if self.profile.test else None

    @property
    def files(self) -> list[str]:
        return [
            self.arrays_file,
            self.profile_file,
            self.columns_file,
            *filter(None, [self.test_file]),
        ]


def list_declared_files(name: str, config: Config) -> list[str]:
    """List the paths in a dataset's entry, including those that a rule has yet to generate."""
    entry = config["datasets"].get(name, {})
    return [
        os.path.normpath(Path(entry[key]).expanduser()) for key in DATASET_FILE_KEYS if key in entry
    ]


def plan_dataset(
    name: str, config: Config, download_directory: Path, *, uses_conda: bool
) -> PlannedDataset:
    """Locate a dataset and load its stored profile, or else parse it in memory."""
    dataset = locate_dataset(name, config, download_directory, uses_conda=uses_conda)
    return dataset.load() or dataset.parse_in_memory()


def locate_dataset(
    name: str, config: Config, download_directory: Path, *, uses_conda: bool, prefix: str = ""
) -> LocatedDataset:
    """Download a dataset's files if necessary, and compute their checksums.

    Parameters
    ----------
    name : str
        The name of a bundled dataset, or a key of `config["datasets"]`.
    config : dict
        The result of `expand_config`.
    download_directory : Path
        The directory to download to.
    uses_conda : bool
        Whether jobs run in conda environments, which are then part of the parse key.
    prefix : str, default=""
        The Snakemake module's `prefix` directory, with a trailing slash.

    Returns
    -------
    LocatedDataset
    """
    entry = _merge_bundled_entry(name, config["datasets"].get(name, {}))
    credit = entry.pop("credit", None)
    source, checksums = resolve_local_source(entry, download_directory, prefix)
    read_options = {key: source[key] for key in source if key not in DATASET_FILE_KEYS}
    suffixes = [Path(file).suffixes for file in checksums]
    software = [FORMAT_VERSION, read_active_environment(COMPUTE_ENVIRONMENT, uses_conda=uses_conda)]
    parser_hash = compute_code_hash(find_script_dependencies("parse"))
    stem = make_slug(Path(source["path"]).name.partition(".")[0])
    task = ParseTask(
        source=source,
        change_times={path: get_initial_ctime(Path(path)) for path in checksums},
        parse_key=compute_short_hash(
            list(checksums.values()), suffixes, read_options, parser_hash, software
        ),
        software=software,
        directory_stem=f"{prefix}data/folds/{stem}",
    )
    return LocatedDataset(source, entry, checksums, credit, prefix, task)


def resolve_local_source(
    entry: Config, download_directory: Path, prefix: str = ""
) -> tuple[Config, dict[str, str]]:
    """Return `entry` with local paths, downloading if necessary, and each file's SHA-256."""
    source = fetch_source(entry, download_directory)
    previous_download = prefix / DOWNLOAD_DIRECTORY / Path(source["path"]).name
    if previous_download.is_file() and "path" not in entry:
        source["path"] = previous_download
    checksums = {}
    for key in filter(source.__contains__, DATASET_FILE_KEYS):
        file = Path(source[key]).expanduser()
        if not file.is_file():
            raise make_unknown_name_error("file", file, file.parent.glob("[!.]*.*"))
        get_initial_ctime(file)
        source[key] = str(file)
        checksums[source[key]] = compute_file_digest(file)
    for file in list_partition_files(source):
        get_initial_ctime(file)
        checksums[str(file)] = compute_file_digest(file)
    if (sha256 := source.pop("sha256", None)) and sha256.lower() != checksums[source["path"]]:
        verify_file_digest(Path(source["path"]), sha256, source["path"])
    return source, checksums


def _merge_bundled_entry(name: str, user_entry: Config) -> Config:
    """Merge `user_entry` into the bundled entry `name`, unless it refers to different data."""
    bundled_entry = dict(load_bundled_yaml("config/datasets.yaml").get(name, {}))
    if not user_entry.keys() & LOCATION_KEYS:
        if "path" in bundled_entry:
            path = BUNDLE_ROOT / bundled_entry["path"]
            bundled_entry["path"] = str(
                path.relative_to(Path.cwd()) if Path.cwd() in path.parents else path
            )
        return bundled_entry | user_entry
    if "label" in user_entry or not bundled_entry:
        return dict(user_entry)
    if "sha256" not in bundled_entry:  # The file is not shipped, so a copy cannot be verified.
        return {"label": bundled_entry["label"], "credit": bundled_entry["credit"]} | user_entry
    file = Path(user_entry.get("path", "")).expanduser()
    sha256 = compute_file_digest(file) if file.is_file() else user_entry.get("sha256", "").lower()
    if sha256 != bundled_entry["sha256"]:
        return dict(user_entry)
    return {key: bundled_entry[key] for key in bundled_entry if key != "path"} | user_entry
