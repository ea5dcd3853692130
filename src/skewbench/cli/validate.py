"""`skewbench validate`: evaluate a saved model on new labeled data."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from skewbench.cli.options import IGNORE_CHECKS_OPTION, TRUST_OPTION, parse_metric_option
from skewbench.utils.errors import InputError

_SEED = 1
_MANIFEST_NAME = "validation"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", type=Path, help="a file from `skewbench fit`")
    parser.add_argument(
        "file", metavar="FILE", type=Path, help="new labeled rows; columns are matched by name"
    )
    parser.add_argument(
        "--out", metavar="DIR", type=Path, required=True, help="the output directory"
    )
    parser.add_argument("--by", metavar="COL", help="also score the subgroups of this column")
    parser.add_argument(
        "--bins",
        metavar="N",
        type=int,
        help="cut --by into N quantile bins; 0 for none (default: 4 for a continuous column)",
    )
    parser.add_argument(
        "--labels",
        metavar="FILE",
        type=Path,
        help="a second file with each sample's name and label",
    )
    parser.add_argument(
        "--metric",
        type=parse_metric_option,
        help="a further metric, as for `run` (default: the built-in one that set the threshold)",
    )
    parser.add_argument("--ignore-checks", default=[], **IGNORE_CHECKS_OPTION)
    parser.add_argument("--trust", default=[], **TRUST_OPTION)
    parser.epilog = (
        "Writes validation.html, validation.csv, a table and figures, and prints a summary. "
        "The model is not changed."
    )


def main(args: argparse.Namespace) -> None:
    from skewbench.config.metrics import find_model_metric, parse_metric_entry
    from skewbench.evaluation.external_validation import (
        check_external_metric,
        score_external_predictions,
        score_row_subset,
    )
    from skewbench.jobs.outdated_models import get_outdated_marker_path
    from skewbench.loading.checks.ignored_checks import validate_ignore_checks
    from skewbench.loading.new_data.reader import read_validation_data
    from skewbench.metrics.specs import list_amount_columns
    from skewbench.pipeline.model import FittedPipeline
    from skewbench.report.terminal import format_text_summary
    from skewbench.report.validation_report import (
        VALIDATION_FILE_PREFIX,
        ValidationReportData,
        summarize_validation,
        write_validation_report,
    )

    validate_ignore_checks(args.ignore_checks)
    model = FittedPipeline.load(args.model, args.trust)
    ignored_checks = [*model.schema.source.get("ignore_checks", []), *args.ignore_checks]
    metric_spec = (
        parse_metric_entry(args.metric, "--metric")
        if args.metric
        else find_model_metric(model.metadata["definition"])
    )
    validation_data = read_validation_data(
        args.file,
        model.schema,
        args.by,
        labels_path=args.labels,
        bin_count=args.bins,
        ignored_checks=ignored_checks,
        other_columns=[name for _, name in list_amount_columns([metric_spec])],
    )
    predictions = model.predict(validation_data.values)
    warnings = [finding.message for finding in validation_data.findings] + validation_data.notes
    warnings += [f"Training data: {finding.message}" for finding in model.findings]
    amounts = validation_data.amounts
    try:
        check_external_metric(
            metric_spec,
            validation_data.y,
            amounts,
            model.schema.labels,
            args.file.name,
            is_weighted=validation_data.weights is not None,
        )
    except InputError as error:
        if args.metric:
            raise
        warnings.append(f"The model's own metric is omitted: {error}")
        metric_spec = "roc_auc"
    outdated_marker = get_outdated_marker_path(args.model)
    if outdated_marker.is_file():
        warnings.insert(0, outdated_marker.read_text(encoding="utf-8").strip())
    subgroup_scores = {}
    if validation_data.subgroup_names is not None and validation_data.subgroup_indices is not None:
        for index, name in enumerate(validation_data.subgroup_names):
            if (mask := validation_data.subgroup_indices == index).any():
                subgroup_scores[name] = score_row_subset(
                    mask,
                    validation_data.y,
                    validation_data.groups,
                    predictions,
                    _SEED,
                    include_class_scores=True,
                    weights=validation_data.weights,
                    metric_specs=[metric_spec],
                    amounts=amounts,
                )
    report_data = ValidationReportData(
        model_name=args.model.name,
        file_name=args.file.name,
        class_names=model.schema.labels,
        overall=score_external_predictions(
            validation_data.y,
            validation_data.groups,
            predictions,
            _SEED,
            validation_data.weights,
            [metric_spec],
            amounts,
        ),
        subgroup_column=args.by,
        subgroups=subgroup_scores,
        warnings=warnings,
        metric_specs=[metric_spec],
    )
    args.out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=args.out) as staging_directory:
        write_validation_report(report_data, Path(staging_directory))
        _publish_files(Path(staging_directory), args.out)
    print(format_text_summary(summarize_validation(report_data)))
    print(f"\nReport: {args.out / VALIDATION_FILE_PREFIX}.html")


def _publish_files(staging_directory: Path, output_directory: Path) -> None:
    """Move the staged files into place, replacing only those of an earlier validation."""
    from skewbench.jobs.manifests import compute_crc32, load_manifest_checksums, write_manifest

    replaceable_names = {
        name
        for manifest in load_manifest_checksums(output_directory)
        if f"{_MANIFEST_NAME}.csv" in manifest
        for name, checksum in manifest.items()
        if (output_directory / name).is_file()
        and compute_crc32(output_directory / name) == checksum
    }
    files = [file for file in staging_directory.glob("**/*") if file.is_file()]
    checksums = {
        file.relative_to(staging_directory).as_posix(): compute_crc32(file)
        for file in sorted(files)
    }
    for name in checksums:
        if name not in replaceable_names and (
            (output_directory / name).exists() or (output_directory / name).is_symlink()
        ):
            raise InputError(
                f"{output_directory / name} was not written by `skewbench validate`, or has been "
                "edited since. Move it, or choose another --out."
            )
    for name in checksums:
        (output_directory / name).parent.mkdir(exist_ok=True)
    for name in replaceable_names - checksums.keys():
        (output_directory / name).unlink()
    for name in checksums:
        (staging_directory / name).replace(output_directory / name)
    write_manifest(output_directory, _MANIFEST_NAME, checksums)
