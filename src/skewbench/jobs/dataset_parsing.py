"""Parse a dataset into its directory in data/folds/, whose name has the hash of the arrays."""

import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from skewbench.data.amounts import STORED_ARRAY_NAMES, stack_amounts
from skewbench.data.dataset import Dataset
from skewbench.jobs.named_datasets import save_columns
from skewbench.jobs.tasks import ParseTask
from skewbench.loading.dataset_profile import DatasetProfile
from skewbench.loading.profiling import read_dataset_with_profile
from skewbench.utils.errors import InputError
from skewbench.utils.file_names import compute_short_hash


class ParsedDataset(NamedTuple):
    directory: Path
    data: Dataset
    test: Dataset | None
    profile: DatasetProfile


def parse_dataset(task: ParseTask) -> ParsedDataset:
    data, test, profile = read_dataset_with_profile(task["source"])
    key = compute_short_hash(data.hash_arrays(), task["software"])
    return ParsedDataset(Path(f"{task['directory_stem']}-{key}"), data, test, profile)


def parse_and_save_dataset(task: ParseTask) -> None:
    directory, data, test, profile = parse_dataset(task)
    for path, change_time in task["change_times"].items():
        if Path(path).stat().st_ctime_ns != change_time:
            raise InputError(f"{path} was changed during the run. Run again.")
    # Rewriting identical arrays would make Snakemake rerun the jobs that read them.
    if not zipfile.is_zipfile(directory / "data.npz"):
        data.strip_metadata().save(directory / "data.npz")
    save_columns(directory, data.schema)
    if test:
        test.strip_metadata().save(directory / f"test.{task['parse_key']}.npz")
    assert data.row_metadata
    row_arrays = {"ordinals": data.row_metadata.row_numbers}
    if data.row_metadata.row_ids:
        row_arrays["ids"] = np.array(data.row_metadata.row_ids)
    if names := profile.amounts and profile.amounts["stored_columns"]:
        for array_name, dataset in zip(STORED_ARRAY_NAMES, (data, test), strict=True):
            if dataset:
                row_arrays[array_name] = stack_amounts(dataset, names)
    profile.save(directory / f"profile.{task['parse_key']}.npz", row_arrays)
