"""Refit a method of a finished study on all rows, as it was scored."""

import json
from contextlib import chdir
from pathlib import Path
from typing import Any, NamedTuple

from skewbench.config.datasets import DATASET_FILE_KEYS
from skewbench.config.methods import resolve_method, to_method_entry
from skewbench.config.portable_paths import from_portable_path
from skewbench.evaluation.score_files.reader import read_recommended_method
from skewbench.evaluation.study_description import get_main_metric
from skewbench.io.findings import raise_blocking_findings
from skewbench.jobs.file_tracking import compute_sha256
from skewbench.loading.dataset_reader import read_dataset
from skewbench.metrics.base import Metric
from skewbench.migration.provenance import StoredRun, migrate_provenance, migrate_run
from skewbench.pipeline.model import FittedPipeline, check_serializable
from skewbench.plan.datasets import DOWNLOAD_DIRECTORY, resolve_local_source
from skewbench.plan.stages import find_step_dependencies, list_code_steps, select_user_files
from skewbench.utils.errors import InputError, make_unknown_name_error
from skewbench.utils.files import compute_file_digest
from skewbench.utils.safe_csv import read_safe_csv


class Refit(NamedTuple):
    pipeline: FittedPipeline
    dataset: str
    method: str
    is_recommended: bool
    """False if no method was given or recommended, so the one with the best score was taken."""


def refit_method(
    directory: Path, study: str = "main", dataset: str | None = None, method: str | None = None
) -> Refit:
    """Fit `method`, by default the recommended one, on all rows of `dataset`."""
    directory = Path(directory)
    results_directory = directory / "results" / study
    if not (results_directory / "provenance.json").is_file():
        raise InputError(
            f"{results_directory} contains no finished study. Run it first, or select another "
            "with --study."
        )
    # Use the provenance, which matches the report. The config may have changed since the run.
    provenance = migrate_provenance(
        json.loads((results_directory / "provenance.json").read_bytes())
    )
    datasets, methods = list(provenance["study"]["datasets"]), provenance["study"]["methods"]
    if dataset is None and len(datasets) > 1:
        raise InputError(
            f"The study has several datasets. Set --dataset to one of: {', '.join(datasets)}."
        )
    if (dataset := dataset or datasets[0]) not in datasets:
        raise make_unknown_name_error("dataset", dataset, datasets)
    method = method or read_recommended_method(results_directory / "summary.csv", dataset)
    is_recommended = method is not None
    if method is None:
        method = _find_best_method(
            results_directory / "summary.csv", dataset, get_main_metric(provenance["study"])
        )
    if method not in methods:
        raise make_unknown_name_error("method", method, methods)

    absolute_directory = directory.absolute()
    # Paths are relative to Snakemake's working directory, which differs under a module `prefix`.
    with chdir(directory / provenance["working_directory"]):
        pipeline = _fit_method(provenance, dataset, method, absolute_directory)
    return Refit(pipeline, dataset, method, is_recommended)


def _find_best_method(summary_path: Path, dataset: str, metric: Metric) -> str:
    rows = [
        row for row in read_safe_csv(summary_path) if row["dataset"] == dataset and row[metric.name]
    ]
    if not rows:
        raise InputError(f"No method has a score on {dataset}.")
    return max(rows, key=lambda row: metric.sign * float(row[metric.name]))["method"]


def _fit_method(
    provenance: dict[str, Any], dataset: str, method: str, directory: Path
) -> FittedPipeline:

    study = provenance["study"]
    run = next(
        run
        for run in study["runs"]
        if (run["dataset"], run["method"], run["sweep"]) == (dataset, method, None)
    )
    dataset_entry, tune_by = study["datasets"][dataset], run["definition"].get("tune_by", "gmean")
    source_config, method_entry, metric = migrate_run(
        StoredRun(dataset_entry["source"], to_method_entry(run["definition"]), tune_by),
        provenance["format"],
    )
    definition = resolve_method(method_entry, metric, {})
    source_config.pop("test", None)
    for key in source_config.keys() & DATASET_FILE_KEYS:
        source_config[key] = from_portable_path(source_config[key])
    source, checksums = resolve_local_source(source_config, directory / DOWNLOAD_DIRECTORY)
    for step in list_code_steps(definition):
        checksums |= {
            str(user_file): compute_file_digest(user_file)
            for user_file in select_user_files(find_step_dependencies(step))
        }
    study_checksums = {*dataset_entry["checksums"].values()}
    study_checksums.update(provenance["code"]["methods"].values())
    changed_paths = [path for path, sha256 in checksums.items() if sha256 not in study_checksums]
    tracked_files = provenance["code"]["files"]
    changed_paths += [
        path for path, sha256 in tracked_files.items() if compute_sha256(path) != sha256
    ]
    if changed_paths:
        raise InputError(
            f"{changed_paths[0]} has changed since the study, so its scores would not describe "
            "this model. Run the study again first."
        )
    data = read_dataset(source)
    raise_blocking_findings({dataset: data.findings})
    shape = [dataset_entry["rows"], dataset_entry["features"]]
    if None not in shape and shape != list(data.values.shape):
        raise InputError(
            f"The study read {shape[0]:,} rows and {shape[1]:,} features, and this version reads "
            f"{len(data.y):,} and {len(data.schema.columns):,}. Run the study again first."
        )
    origin, calibrate = run["origin"], study["risks"]
    check_serializable(definition, data, study["scale"], study["seed"])
    return FittedPipeline.fit(
        definition, data, study["scale"], study["seed"], origin, calibrate=calibrate
    )
