"""Expand each study's method grid and dataset glob patterns into named entries."""

import glob
import os
from collections import Counter
from fnmatch import fnmatchcase
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from skewbench.config.datasets import list_dataset_names
from skewbench.config.methods import get_built_in_methods, list_step_names
from skewbench.config.portable_paths import to_relative_path
from skewbench.config.schema import Config
from skewbench.evaluation.study_description import MethodGrid
from skewbench.io.locations import LOCATION_KEYS
from skewbench.pipeline.registry import get_builtin_steps
from skewbench.third_party.targets import split_target
from skewbench.utils.errors import InputError, make_unknown_name_error

MAX_GRID_METHOD_COUNT = 10_000
_STEP_AXES = ("resample", "reduce", "classify")
_STRATEGY_GRID_AXES = ("methods", "classify", "reduce", "strategy")
"""The axes of a grid with `strategy`, in the order in which they form a method's name."""


def expand_config(config: Config) -> Config:
    """Declare every grid method and every matched data file under its own name.

    Parameters
    ----------
    config : dict
        The result of `validate_config`. It is not modified.

    Returns
    -------
    dict
        A copy in which each study's `datasets` and `methods` are lists of names.
    """
    config = config | {key: dict(config[key]) for key in ("datasets", "methods", "studies")}
    for study_name, entry in config["studies"].items():
        datasets = [
            dataset_name
            for reference in entry["datasets"]
            for dataset_name in _declare_datasets(str(reference), config)
        ]
        grid_methods = _expand_grid(entry["grid"], config["methods"]) if "grid" in entry else {}
        for method, (method_entry, _) in grid_methods.items():
            if method_entry is None:
                continue
            if config["methods"].setdefault(method, method_entry) != method_entry:
                raise InputError(
                    f"studies.{study_name}: `grid` generates the method '{method}', which is "
                    "already defined with other steps or settings. Rename one of them."
                )
        methods = [*entry.get("methods", []), *grid_methods]
        if not methods:
            raise InputError(f"studies.{study_name}: `methods` or `grid` is required.")
        config["studies"][study_name] = entry | {"datasets": datasets, "methods": methods}
    return config


def _declare_datasets(reference: str, config: Config) -> list[str]:
    """Add an entry to `config["datasets"]` for each matching file, and return the dataset names.

    `reference` is a dataset name, a path or a glob pattern.
    """
    entry = config["datasets"].get(reference, {})
    is_name = reference in list_dataset_names(config) and not (
        glob.has_magic(reference) or Path(reference).suffix
    )
    if entry.keys() & LOCATION_KEYS or is_name:
        return [reference]
    pattern = str(Path(reference).expanduser())
    files = sorted(filter(Path.is_file, map(Path, glob.glob(pattern, recursive=True))))  # noqa: PTH207
    if not files and glob.has_magic(reference):
        raise InputError(
            f"No file matches '{reference}'. Paths are relative to Snakemake's working directory."
        )
    if not files and ("/" in reference or _merge_pattern_entries(Path(pattern), config)):
        files = [Path(pattern)]  # A rule may generate the file.
    stem_counts, names = Counter(file.stem for file in files), []
    existing_names = set(list_dataset_names(config))
    for file in files:
        source = _merge_pattern_entries(file, config) | entry | {"path": str(file)}
        is_available = (
            file.stem not in existing_names or config["datasets"].get(file.stem) == source
        )
        names.append(
            file.stem if is_available and stem_counts[file.stem] == 1 else to_relative_path(file)
        )
        config["datasets"][names[-1]] = source
    return names or [reference]


def _merge_pattern_entries(file: Path, config: Config) -> Config:
    """Merge, in order, the `datasets` entries whose key is a path or pattern matching `file`."""
    merged_entry: Config = {}
    for key, entry in config["datasets"].items():
        is_pattern = not entry.keys() & LOCATION_KEYS
        if is_pattern and _match_pattern(_split_path(file), _split_path(Path(key))):
            merged_entry |= entry
    return merged_entry


def _split_path(path: Path) -> tuple[str, ...]:
    return Path(os.path.relpath(os.path.expanduser(path))).parts  # noqa: PTH111


def _match_pattern(parts: tuple[str, ...], pattern: tuple[str, ...]) -> bool:
    """Match path components as `glob` does, without requiring the file to exist."""
    if not parts or not pattern:
        return parts == pattern
    if parts[0] == "..":
        return pattern[0] == ".." and _match_pattern(parts[1:], pattern[1:])
    if pattern[0] == "**":
        suffixes = (parts[index:] for index in range(len(parts) + 1))
        return any(_match_pattern(suffix, pattern[1:]) for suffix in suffixes)
    return fnmatchcase(parts[0], pattern[0]) and _match_pattern(parts[1:], pattern[1:])


class _GridMethod(NamedTuple):
    entry: Config | None
    """None for an existing method, which the grid includes as it is."""
    axis_values: dict[str, str] | None
    """The name of its value on each axis. None if it is not crossed with the strategies."""


def get_grid_values(grid: Config, declared_methods: Config) -> MethodGrid:
    """Map each method of `grid` to the name of its value on each axis."""
    return {
        name: method.axis_values
        for name, method in _expand_grid(grid, declared_methods).items()
        if method.axis_values
    }


def list_axis_values(grid: Config, axis: str) -> list[tuple[str, Any]]:
    """Return the (name, value) pairs of an axis, which is a list or a mapping from names."""
    if isinstance(values := grid[axis], dict):
        return [(str(name), value) for name, value in values.items()]
    if axis == "methods":
        return [(str(name), str(name)) for name in values]
    return [(format_step_name(step), step) for step in values]


def _expand_grid(grid: Config, declared_methods: Config) -> dict[str, _GridMethod]:
    """Return a method, by name, for each combination of the values in `grid`."""
    _check_grid_axes(grid)
    axes = [
        axis for axis in (_STRATEGY_GRID_AXES if "strategy" in grid else _STEP_AXES) if axis in grid
    ]
    methods = {}
    for combination in product(*(list_axis_values(grid, axis) for axis in axes)):
        names = {axis: name for axis, (name, _) in zip(axes, combination, strict=True)}
        values = {axis: value for axis, (_, value) in zip(axes, combination, strict=True)}
        entry = {axis: values[axis] for axis in _STEP_AXES if values.get(axis, "none") != "none"}
        if "methods" in grid:
            entry = _get_base_method(values["methods"], declared_methods)
        if "strategy" in grid and _selects_own_strategy(entry):
            name = "+".join(name for axis, name in names.items() if axis != "strategy")
            methods[name] = _GridMethod(None if "methods" in grid else entry, None)
            continue
        if (name := "+".join(names.values())) in methods:
            raise InputError(
                f"`grid` generates two methods named '{name}'. Rename one of its steps."
            )
        strategy = {"strategy": values["strategy"]} if "strategy" in grid else {}
        methods[name] = _GridMethod(entry | strategy, names)
        if len(methods) > MAX_GRID_METHOD_COUNT:
            raise InputError(f"`grid` may generate at most {MAX_GRID_METHOD_COUNT:,} methods.")
    return methods


def _check_grid_axes(grid: Config) -> None:
    if "none" in grid.get("classify", []):
        raise InputError("`grid.classify` cannot contain 'none': every method needs a classifier.")
    if "strategy" in grid and "resample" in grid:
        raise InputError("`grid` has `strategy` and `resample`. List the samplers in `strategy`.")
    if "methods" in grid and grid.keys() != {"methods", "strategy"}:
        raise InputError("`grid.methods` needs `grid.strategy`, and no other axis.")


def get_base_methods(declared_methods: Config) -> dict[str, Config]:
    """Return the entry of each name that `grid.methods` accepts."""
    # The built-in methods `logistic`, `forest` and `boosting` add class weights to their step.
    bare_steps = {step: {"steps": [step]} for step in get_builtin_steps()}
    return get_built_in_methods() | bare_steps | declared_methods


def _get_base_method(name: str, declared_methods: Config) -> Config:
    """Return the entry that the strategies are added to."""
    methods = get_base_methods(declared_methods)
    if name not in methods:
        raise make_unknown_name_error("method", name, methods, "`grid.methods`")
    if "strategy" in methods[name]:
        raise InputError(f"`grid.methods` lists '{name}', which already has a `strategy`.")
    return methods[name]


def _selects_own_strategy(entry: Config) -> bool:
    steps = (get_builtin_steps().get(name) for name in list_step_names(entry))
    return any(getattr(step, "handles_imbalance", False) for step in steps)


def format_step_name(step: str | Config) -> str:
    """Format a step without its module and with its settings, such as "smote(k=3)"."""
    if isinstance(step, str):
        return split_target(step)[1]
    settings = ", ".join(f"{key}={value}" for key, value in step.items() if key != "name")
    return format_step_name(step["name"]) + (f"({settings})" if settings else "")
