"""Build a `StudyDescription` from a study's config entry and its dataset profiles."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from skewbench.artifact import FORMAT_VERSION
from skewbench.config.datasets import DATASET_FILE_KEYS
from skewbench.config.portable_paths import to_portable_path
from skewbench.config.schema import Config, load_bundled_yaml
from skewbench.evaluation.study_description import (
    DatasetEntry,
    ExternalTestEntry,
    StepEntry,
    StudyDescription,
)
from skewbench.metrics.base import MetricSpec
from skewbench.metrics.registry import resolve_metric
from skewbench.pipeline.registry import get_builtin_steps
from skewbench.pipeline.specs import StepSpec
from skewbench.plan.datasets import DOWNLOAD_DIRECTORY, PlannedDataset
from skewbench.plan.environments import collect_package_versions
from skewbench.plan.validation_design import (
    DEFAULT_FOLD_COUNT,
    DEFAULT_REPEAT_COUNT,
    ValidationDesign,
)
from skewbench.third_party.targets import format_target

MAX_CALIBRATION_REPEAT_COUNT = 2
"""Calibration costs one fit per inner fold, and more repeats barely change its metrics."""

_MAX_FULL_REPORT_DATASET_COUNT = 15
_MAX_FULL_REPORT_RUN_COUNT = 200


def is_large_study(dataset_count: int, method_count: int) -> bool:
    """Return whether the report would be too long with every dataset's figures and tables."""
    has_many_runs = dataset_count > 1 and dataset_count * method_count > _MAX_FULL_REPORT_RUN_COUNT
    return dataset_count > _MAX_FULL_REPORT_DATASET_COUNT or has_many_runs


def build_study_description(
    name: str, entry: Config, seed: int, metric_spec: MetricSpec
) -> StudyDescription:
    """Build a description whose `datasets`, `runs`, `steps` and `versions` are filled in later."""
    metric = resolve_metric(metric_spec)
    repeat_count = entry["repeats"] or DEFAULT_REPEAT_COUNT
    return StudyDescription(
        format=FORMAT_VERSION,
        name=name,
        title=entry["title"],
        seed=seed,
        repeats=repeat_count,
        folds=entry["folds"] or DEFAULT_FOLD_COUNT,
        scale=entry["scale"],
        metric=metric.name,
        metric_specs=[
            spec for spec in (metric_spec, *entry["secondary_metrics"]) if isinstance(spec, dict)
        ],
        intervals=entry["intervals"],
        risks=entry["risks"],
        risk_repeats=repeat_count
        if metric.needs_calibration
        else min(repeat_count, MAX_CALIBRATION_REPEAT_COUNT),
        variables=entry["variables"],
        methods=entry["methods"],
        grid=entry["grid"],
        control=entry["control"],
        large=not entry["paper"] and is_large_study(len(entry["datasets"]), len(entry["methods"])),
        settings=entry["settings"],
        sweeps=entry["sweeps"],
        rmsep=entry["rmsep"],
        census=entry["census"],
        bam_steps=entry["bam_steps"],
        paper=entry["paper"],
        published=entry["paper"] and load_bundled_yaml(f"config/published/{entry['paper']}.yaml"),
        datasets={},
        runs=[],
        steps={},
        versions={},
    )


def build_dataset_description(data: PlannedDataset, design: ValidationDesign) -> DatasetEntry:
    profile, source = data.profile, dict(data.declared_entry)
    for key in source.keys() & DATASET_FILE_KEYS:
        source[key] = to_portable_path(source[key])
    portable_paths = {file: to_portable_path(file) for file in data.checksums}
    if "path" not in source:  # A dry run downloads to a temporary directory.
        portable_paths[data.source["path"]] = str(
            data.prefix / DOWNLOAD_DIRECTORY / Path(data.source["path"]).name
        )
    return DatasetEntry(
        source=source,
        sha256=data.checksums[data.source["path"]],
        checksums={portable_paths[file]: sha256 for file, sha256 in data.checksums.items()},
        credit=data.credit,
        rows=profile.row_count,
        features=len(profile.schema.columns),
        has_missing_values=profile.has_missing_values,
        has_missing_indicators=profile.has_missing_indicators,
        has_categories=bool(profile.schema.categories),
        class_names=profile.schema.labels,
        class_counts=profile.class_counts,
        groups=profile.groups,
        notes=profile.notes,
        findings=[asdict(finding) for finding in profile.findings],
        folds=design.splits.fold_count,
        planned_folds=design.requested_fold_count,
        halving=design.split_half_design,
        design=design.kind,
        repeats=design.splits.last_repeat,
        fold_names=design.fold_names,
        flow=profile.flow,
        characteristics=profile.characteristics,
        outside=ExternalTestEntry(file=source["test"], **profile.test) if profile.test else None,
    )


def add_step_descriptions(
    description: StudyDescription, steps: Iterable[StepSpec], *, uses_conda: bool
) -> None:
    """Fill in `description["steps"]` and `description["versions"]`."""
    packages = set()
    for step in steps:
        builtin_step = get_builtin_steps().get(step["name"])
        description["steps"][step["name"]] = StepEntry(
            wording=builtin_step.display_name if builtin_step else format_target(step["name"]),
            citation=builtin_step.citation if builtin_step else None,
        )
        if step["target"] and ".py:" not in step["target"]:
            packages.add(step["target"].partition(".")[0])
    description["versions"] = collect_package_versions(
        sorted(packages - {"sklearn", "imblearn"}), uses_conda=uses_conda
    )
