"""Split a method into stages, each named by a hash of its steps, settings, inputs and code."""

import ast
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, cast

from skewbench.bundle import BUNDLE_ROOT, PACKAGE_DIRECTORY
from skewbench.config.portable_paths import to_relative_path
from skewbench.data.amounts import AmountSource
from skewbench.jobs.file_tracking import compute_sha256, load_recorded_checksums
from skewbench.jobs.tasks import FileTracking, FitTask
from skewbench.metrics.base import MetricSpec
from skewbench.metrics.specs import get_function_target, to_mapping
from skewbench.pipeline.specs import MethodSpec, StepSpec, may_take_dataframe, needs_tuning
from skewbench.plan.environments import COMPUTE_ENVIRONMENT, read_active_environment
from skewbench.third_party.targets import get_user_file, split_target
from skewbench.utils.code_hash import (
    CodeDependency,
    compute_code_hash,
    find_module_dependencies,
    find_transitive_imports,
    get_string_literals,
    list_string_constants,
)
from skewbench.utils.file_names import compute_short_hash, make_slug

_DIRECTORY_BY_STAGE_KIND = {
    "resample": "resampled",
    "reduce": "reduced",
    "tune": "choices",
    "predict": "predictions",
    "predict_outside": "outside",
}
_TUNING_STAGE_KINDS = ("tune", "model", "predict_outside")
# Importing or running these modules has no side effects on other jobs in the same process.
TRUSTED_MODULE_PREFIXES = ("sklearn.", "imblearn.", "skewbench.third_party.rusboost.")


@dataclass(frozen=True, eq=False)
class Stage:
    """One cacheable part of a method, independent of the dataset and the split."""

    name: str
    kind: str
    task: FitTask
    upstream_stages: tuple["Stage", ...]
    """The last preceding `reduce` stage, if any, and the `resample` stages after it."""
    tuning_stage: "Stage | None"
    user_code_files: list[Path]
    kernel_modules: list[str]
    environment_file: Path
    prefix: str

    @property
    def needs_isolation(self) -> bool:
        """Whether the stage runs untrusted code, which might modify the state of its process."""
        return self.task["tracking"] is not None

    @property
    def tracking_directories(self) -> list[str]:
        return tracking["directories"] if (tracking := self.task["tracking"]) else []

    def get_artifact_path(self, data_name: str, splits_name: str | None) -> str:
        name = f"{self.name}.{splits_name}" if splits_name else self.name
        directory = _DIRECTORY_BY_STAGE_KIND.get(self.kind, self.kind)
        return f"{self.prefix}results/stages/{directory}/{data_name}/{name}.npz"


@dataclass(frozen=True)
class StageBuilder:
    """Build stages with one study's settings, and deduplicate them by name in `stages`."""

    stages: dict[str, Stage]
    scale: bool
    seed: int
    uses_conda: bool
    is_calibrated: bool = False
    time_limit: float | None = None
    prefix: str = ""
    columns_key: str | None = None
    """`Schema.hash_columns` of the dataset, for the stages whose steps may take a DataFrame."""
    amounts: AmountSource | None = None
    """The columns that the method's `tune_by` names."""

    def build_prediction_stages(
        self, definition: MethodSpec, environment: str | None
    ) -> list[Stage]:
        """Return a method's stages in execution order, ending with `predict`."""
        steps = definition["steps"]
        # A tuned method's hyperparameters differ between splits, so no step's output is stored.
        if needs_tuning(definition):
            tuning_stage = self.build_standalone_stage("tune", definition, environment)
            return [
                tuning_stage,
                self.build_standalone_stage("predict", definition, environment, tuning_stage),
            ]
        stages: list[Stage] = []
        upstream_stages: tuple[Stage, ...] = ()
        for step_count, step in enumerate(steps, 1):
            kind = "predict" if step["kind"] == "classify" else step["kind"]
            step_definition = MethodSpec(steps=[step], cutoff="default")
            stages.append(
                self._register_stage(
                    kind, step_definition, steps[:step_count], environment, upstream_stages
                )
            )
            upstream_stages = (
                (*upstream_stages, stages[-1]) if kind == "resample" else (stages[-1],)
            )
        return stages

    def build_standalone_stage(
        self,
        kind: str,
        definition: MethodSpec,
        environment: str | None,
        tuning_stage: Stage | None = None,
    ) -> Stage:
        """Return a stage that runs all steps of `definition`, starting from the parsed data."""
        return self._register_stage(
            kind, definition, definition["steps"], environment, (), tuning_stage
        )

    def _register_stage(
        self,
        kind: str,
        definition: MethodSpec,
        cumulative_steps: list[StepSpec],
        environment: str | None,
        upstream_stages: tuple[Stage, ...] = (),
        tuning_stage: Stage | None = None,
    ) -> Stage:
        """Build a stage and add it to `self.stages`, or return the existing one of that name.

        `cumulative_steps` includes the upstream steps, and is used only for the label.
        """
        steps = definition["steps"]
        targets = [step["target"] for step in steps if step["target"]]
        # The other stages get the metric's effect from their tuning stage.
        code_steps = list_code_steps(definition) if kind in _TUNING_STAGE_KINDS else steps
        dependencies = find_script_dependencies(kind).union(
            *map(find_step_dependencies, code_steps)
        )
        # Built-in steps ignore a method's own conda environment, so that methods can share them.
        environment_file = (
            Path(environment).resolve() if environment and targets else COMPUTE_ENVIRONMENT
        )
        input_names = [stage.name for stage in (*upstream_stages, tuning_stage) if stage]
        software = read_active_environment(environment_file, uses_conda=self.uses_conda)
        # In cross-validation, calibration is a separate stage, so enabling `risks` refits nothing.
        calibration = (
            {"calibrate": self.is_calibrated} if kind in ("model", "predict_outside") else {}
        )
        key = compute_short_hash(
            definition,
            self.scale,
            self.seed,
            calibration,
            input_names,
            _compute_cached_code_hash(dependencies),
            software,
        )
        tracking, edited_files = _plan_file_tracking(code_steps, self.prefix)
        key = compute_short_hash(key, edited_files) if edited_files else key
        columns_key = self.columns_key if may_take_dataframe(definition) else None
        key = compute_short_hash(key, columns_key) if columns_key else key
        if self.amounts:
            key = compute_short_hash(key, get_amounts_key(self.amounts))
        label = ("scaled+" if self.scale else "") + (_format_stage_label(cumulative_steps) or kind)

        kernel_modules = _find_kernel_modules(
            frozenset().union(*(find_module_dependencies(_get_step_module(step)) for step in steps))
        )
        preload_modules = [*map(_get_step_module, steps), *kernel_modules]
        preload_modules += [
            module
            for step in code_steps
            if step["target"]
            for module in _list_trusted_modules(step["target"])
        ]
        task = FitTask(
            definition=definition,
            scale=self.scale,
            seed=self.seed,
            time_limit=self.time_limit,
            preload=preload_modules,
            tracking=tracking,
            amounts=self.amounts,
        )
        if columns_key:
            task["columns_key"] = columns_key
        new_stage = Stage(
            name=f"{label}.{key}",
            kind=kind,
            task=cast(FitTask, task | calibration),
            upstream_stages=upstream_stages,
            tuning_stage=tuning_stage,
            user_code_files=select_user_files(dependencies),
            kernel_modules=kernel_modules,
            environment_file=environment_file,
            prefix=self.prefix,
        )
        shared_stage = self.stages.setdefault(new_stage.name, new_stage)
        # A stage shared by several methods gets the longest of their time limits.
        time_limits = (shared_stage.task["time_limit"], self.time_limit)
        shared_stage.task["time_limit"] = (
            max(filter(None, time_limits)) if all(time_limits) else None
        )
        return shared_stage


def get_amounts_key(amounts: AmountSource | None) -> object:
    """Return what identifies the amounts. The profile's path also changes with the parser."""
    return amounts and {**amounts, "profile_file": None}


def list_code_steps(definition: MethodSpec) -> list[StepSpec]:
    """Return the steps, and the `tune_by` function in the form of a step."""
    return [*definition["steps"], *_to_function_steps([definition.get("tune_by", "gmean")])]


def find_metric_dependencies(specs: list[MetricSpec]) -> frozenset[CodeDependency]:
    return frozenset().union(*map(find_step_dependencies, _to_function_steps(specs)))


def _to_function_steps(specs: list[MetricSpec]) -> list[StepSpec]:
    """Describe each metric function as a step, so that its code is hashed and isolated like one."""
    code = "skewbench.metrics.function_metric:FunctionMetric"
    return [
        cast(StepSpec, {"code": code, "target": target, "settings": to_mapping(spec), "tune": {}})
        for spec in specs
        if (target := get_function_target(spec))
    ]


def find_script_dependencies(script_name: str) -> frozenset[CodeDependency]:
    return find_transitive_imports(BUNDLE_ROOT / "scripts" / f"{script_name}.py")


def find_step_dependencies(step: StepSpec) -> frozenset[CodeDependency]:
    dependencies = find_module_dependencies(_get_step_module(step))
    if (target := step["target"]) is None:
        return dependencies
    file = get_user_file(target)
    return dependencies | (
        find_transitive_imports(file.resolve())
        if file
        else find_module_dependencies(split_target(target)[0])
    )


@cache
def select_user_files(dependencies: frozenset[CodeDependency]) -> list[Path]:
    """Return the source files among `dependencies` that are not part of skewbench."""
    files = (file for file in dependencies if isinstance(file, Path))
    return sorted(
        file
        for file in files
        if PACKAGE_DIRECTORY not in file.parents and file.parent != BUNDLE_ROOT / "scripts"
    )


@cache
def get_kernel_sentinel(module: str, prefix: str) -> str:
    code_hash = compute_code_hash(find_module_dependencies(module))
    return f"{prefix}results/stages/kernels/{module}.{code_hash}.done"


def is_trusted_target(target: str) -> bool:
    return target.startswith(TRUSTED_MODULE_PREFIXES) and not get_user_file(target)


def _plan_file_tracking(
    steps: list[StepSpec], prefix: str
) -> tuple[FileTracking | None, list[Any]]:
    """Plan the tracking of the files that untrusted steps read.

    Return the tracking options (None if all steps are trusted), and [path, current checksum] for
    each tracked file that differs from its recorded checksum.
    """
    written_directory = f"{prefix}results/stages/tracked/written"
    tracking = FileTracking(
        directories=[], checksums={}, named_files=[], written_directory=written_directory
    )
    edited_files = []
    for step in steps:
        dependencies = find_step_dependencies(step)
        if not select_user_files(dependencies) and (
            not step["target"] or is_trusted_target(step["target"])
        ):
            continue
        key = compute_short_hash(
            step["target"], step["settings"], step["tune"], _compute_cached_code_hash(dependencies)
        )
        tracking["directories"].append(directory := f"{prefix}results/stages/tracked/{key}")
        written_files = load_recorded_checksums([written_directory])
        referenced_files = _find_referenced_files(step, select_user_files(dependencies))
        tracking["named_files"] += [path for path in referenced_files if path not in written_files]
        for path, recorded_checksum in load_recorded_checksums([directory]).items():
            current_checksum = tracking["checksums"][path] = compute_sha256(path)
            if current_checksum != recorded_checksum:
                edited_files.append([path, current_checksum])
    return tracking if tracking["directories"] else None, edited_files


def _find_referenced_files(step: StepSpec, source_files: list[Path]) -> list[str]:
    """Return the existing files named by strings in the step's settings or in `source_files`."""
    settings = ast.parse(repr([step["settings"], step["tune"]]))
    paths = {*list_string_constants(settings)}
    for file in source_files:
        for literal in get_string_literals(file):
            paths |= {literal, f"{file.parent}/{literal}"}
    # Unlike Path.is_file, os.path.isfile does not raise if a string is too long to be a path.
    return sorted(map(to_relative_path, filter(os.path.isfile, paths)))


_compute_cached_code_hash = cache(compute_code_hash)


def _list_trusted_modules(target: str) -> list[str]:
    """Return the module of a trusted `target`, or the trusted packages that a user file imports."""
    if file := get_user_file(target):
        imports = find_transitive_imports(file.resolve())
        return [
            package for prefix in TRUSTED_MODULE_PREFIXES if (package := prefix[:-1]) in imports
        ]
    return [split_target(target)[0]] if target.startswith(TRUSTED_MODULE_PREFIXES) else []


def _get_step_module(step: StepSpec) -> str:
    return step["code"].partition(":")[0]


@cache
def _find_kernel_modules(dependencies: frozenset[CodeDependency]) -> list[str]:
    """Return the kernel modules in `dependencies`, except those compiled as part of an importer."""
    files = [
        file for file in dependencies if isinstance(file, Path) and file.stem.endswith("_kernels")
    ]
    root_files = [
        file
        for file in files
        if not any(file in find_transitive_imports(importer) - {importer} for importer in files)
    ]
    return sorted(
        ".".join(file.relative_to(PACKAGE_DIRECTORY.parent).with_suffix("").parts)
        for file in root_files
    )


def _format_stage_label(steps: list[StepSpec]) -> str:
    """Join the step names and their non-default settings into part of a file name."""
    labels = []
    for step in steps:
        step_class = resolve_name(step["code"])
        tokens = [split_target(step["name"])[1]]
        for name, value in sorted(step["settings"].items()):
            if value != getattr(step_class, name, None):
                tokens.append(f"{name}{value}")
        tokens += [f"tuned {name}" for name in step["tune"]]
        labels.append(make_slug(" ".join(tokens)))
    return "+".join(labels)[:120]
