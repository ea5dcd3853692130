"""Make the paths in shareable result files independent of the installation directory."""

import os
from pathlib import Path

from skewbench.bundle import BUNDLE_ROOT
from skewbench.pipeline.specs import MethodSpec
from skewbench.third_party.targets import get_user_file, split_target

_BUNDLED_PREFIX = "bundled:"
_BUNDLED_DATA_DIRECTORY = BUNDLE_ROOT / "data" / "raw"


def to_relative_path(path: str | Path) -> str:
    """Return `path` relative to Snakemake's working directory."""
    file = Path(path)
    if not file.is_absolute():
        return str(path)
    if file.is_relative_to(Path.cwd()):
        return str(file.relative_to(Path.cwd()))
    # Resolve symlinks first: ".." after a symlink refers to the parent of its target.
    return os.path.relpath(file.parent.resolve() / file.name)


def to_portable_path(path: str) -> str:
    """Return a data file's relative path, or "bundled:NAME". `from_portable_path` inverts it."""
    file = Path(path).absolute()
    if file.is_relative_to(_BUNDLED_DATA_DIRECTORY) and Path.cwd() != BUNDLE_ROOT:
        return f"{_BUNDLED_PREFIX}{file.relative_to(_BUNDLED_DATA_DIRECTORY)}"
    return to_relative_path(path)


def from_portable_path(portable_path: str) -> str:
    if portable_path.startswith(_BUNDLED_PREFIX):
        return str(_BUNDLED_DATA_DIRECTORY / portable_path.removeprefix(_BUNDLED_PREFIX))
    return portable_path


def with_relative_targets(definition: MethodSpec) -> MethodSpec:
    """Return a copy of `definition` whose file.py:Name targets have relative paths."""
    steps = []
    for step in definition["steps"]:
        if (file := get_user_file(step["name"])) and file.is_absolute():
            target = f"{to_relative_path(file)}:{split_target(step['name'])[1]}"
            steps.append(step | {"name": target, "target": target})
        else:
            steps.append(step)
    return definition | {"steps": steps}
