"""`skewbench fit`: refit a method of a finished study on all rows, as it was scored."""

import argparse
import json
from contextlib import chdir
from pathlib import Path
from typing import Any

from skewbench.cli.run import DEFAULT_STUDY_NAME
from skewbench.io.findings import format_findings, raise_blocking_findings
from skewbench.migration.provenance import StoredRun, migrate_provenance, migrate_run
from skewbench.utils.errors import InputError, make_unknown_name_error
from skewbench.utils.file_names import build_model_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "directory", metavar="DIR", type=Path, help="the directory of a finished study"
    )
    parser.add_argument("--method", help="a method of the study (default: the recommended one)")
    parser.add_argument("--dataset", help="the dataset name; required if the study has several")
    parser.add_argument(
        "--study",
        default=DEFAULT_STUDY_NAME,
        help=f"the study name (default: {DEFAULT_STUDY_NAME})",
    )


def main(args: argparse.Namespace) -> None:
    from skewbench.evaluation.score_files.reader import read_recommended_method

    results_directory = args.directory / "results" / args.study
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
    if args.dataset is None and len(datasets) > 1:
        raise InputError(
            f"The study has several datasets. Set --dataset to one of: {', '.join(datasets)}."
        )
    if (dataset := args.dataset or datasets[0]) not in datasets:
        raise make_unknown_name_error("dataset", dataset, datasets)
    method = args.method or read_recommended_method(results_directory / "summary.csv", dataset)
    if method is None:
        method = _find_best_method(
            results_directory / "summary.csv", dataset, provenance["study"]["metric"]
        )
        print(f"The study recommends no method (see its report). The best score is {method}'s.")
    if method not in methods:
        raise make_unknown_name_error("method", method, methods)

    model_path = Path(build_model_path(args.study, dataset, method))
    output_path = (args.directory / model_path).absolute()
    # Paths are relative to Snakemake's working directory, which differs under a module `prefix`.
    with chdir(args.directory / provenance["working_directory"]):
        _fit_and_save(provenance, dataset, method, output_path)
    print(f"Fitted {method} on all rows of {dataset}: {args.directory / model_path}")


def _find_best_method(summary_path: Path, dataset: str, metric: str) -> str:
    from skewbench.metrics.registry import METRICS
    from skewbench.utils.safe_csv import read_safe_csv

    rows = [row for row in read_safe_csv(summary_path) if row["dataset"] == dataset and row[metric]]
    if not rows:
        raise InputError(f"No method has a score on {dataset}.")
    return max(rows, key=lambda row: METRICS[metric].sign * float(row[metric]))["method"]


def _fit_and_save(provenance: dict[str, Any], dataset: str, method: str, output_path: Path) -> None:
    from skewbench.config.datasets import DATASET_FILE_KEYS
    from skewbench.config.methods import resolve_method, to_method_entry
    from skewbench.config.portable_paths import from_portable_path
    from skewbench.jobs.file_tracking import compute_sha256
    from skewbench.jobs.outdated_models import get_outdated_marker_path
    from skewbench.loading.dataset_reader import read_dataset
    from skewbench.pipeline.model import FittedPipeline
    from skewbench.plan.datasets import DOWNLOAD_DIRECTORY, resolve_local_source
    from skewbench.plan.stages import find_step_dependencies, select_user_files
    from skewbench.utils.files import compute_file_digest

    study = provenance["study"]
    run = next(
        run
        for run in study["runs"]
        if (run["dataset"], run["method"], run["sweep"]) == (dataset, method, None)
    )
    dataset_entry = study["datasets"][dataset]
    source_config, method_entry, metric = migrate_run(
        StoredRun(dataset_entry["source"], to_method_entry(run["definition"]), study["metric"]),
        provenance["format"],
    )
    definition = resolve_method(method_entry, metric, {})
    source_config.pop("test", None)
    for key in source_config.keys() & DATASET_FILE_KEYS:
        source_config[key] = from_portable_path(source_config[key])
    source, checksums = resolve_local_source(
        source_config, output_path.parents[4] / DOWNLOAD_DIRECTORY
    )
    for step in definition["steps"]:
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
    FittedPipeline.fit(
        definition, data, study["scale"], study["seed"], origin, calibrate=calibrate
    ).save(output_path)
    get_outdated_marker_path(output_path).unlink(missing_ok=True)
    if data.findings:
        print(f"{format_findings(data.findings)}\n")
