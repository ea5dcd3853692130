"""Create a study directory, and write generated configs without overwriting the user's."""

import os
from pathlib import Path
from typing import Any, Literal

from skewbench.bundle import BUNDLE_ROOT
from skewbench.utils.errors import InputError
from skewbench.utils.files import write_text_atomically

STARTER_DIRECTORY = Path(__file__).with_name("starter")
CONFIG_PATH = "config/config.yaml"
OVERRIDE_CONFIG_PATH = "config/.last-run.yaml"
"""Holds the generated config if the file at `CONFIG_PATH` is the user's."""

DEFAULT_STUDY_NAME = "main"
DEFAULT_METHODS = (
    "original",
    "weighted",
    "threshold",
    "logistic",
    "unweighted-logistic",
    "rus",
    "smote",
    "borderline-smote1",
    "bam",
    "smote-pls",
    "auto",
)
DEFAULT_WEIGHTED_METHODS = tuple(name for name in DEFAULT_METHODS if name != "auto")
"""The default methods for a dataset with `weight`."""
OMITTED_METHODS_NOTE = "The default method auto is left out, since it cannot take sample weights."

ConfigWriter = Literal["run", "compare"]
_WRITER_NAMES = {"run": "`skewbench run`", "compare": "`skewbench.compare`"}
_CONFIG_HEADER = """\
# {writer} rewrites this file from its options, but never once you have edited it.
# README.md in this folder explains every key.
"""
# Snakemake's search order. A generated `Snakefile` would shadow the later entries.
_SNAKEFILE_SEARCH_PATHS = ("Snakefile", "snakefile", "workflow/Snakefile", "workflow/snakefile")
_SNAKEFILE_TEMPLATE = """from skewbench.bundle import SNAKEFILE


include: str(SNAKEFILE), overwrite_default_target=True
"""


def create_study_directory(directory: Path) -> None:
    """Copy the starter files and profiles that `directory` lacks, and add a Snakefile."""
    snakefile = directory / "Snakefile"
    existing_snakefile = next(
        filter(
            Path.exists, (directory / relative_path for relative_path in _SNAKEFILE_SEARCH_PATHS)
        ),
        None,
    )
    if existing_snakefile and b"overwrite_default_target" not in existing_snakefile.read_bytes():
        raise InputError(
            f"{existing_snakefile} belongs to another workflow. Choose another directory."
        )
    sources_by_destination = {
        CONFIG_PATH: STARTER_DIRECTORY / "config.yaml",
        "config/README.md": BUNDLE_ROOT / "docs" / "reference" / "configuration.md",
        "methods/mine.py": STARTER_DIRECTORY / "mine.py",
    }
    for file in (BUNDLE_ROOT / "workflow" / "profiles").glob("*/*"):
        # Snakemake looks for the default profile in profiles/default alone.
        profile_root = "profiles" if file.parent.name == "default" else "workflow/profiles"
        sources_by_destination[f"{profile_root}/{file.parent.name}/{file.name}"] = file
    for relative_path, source in sources_by_destination.items():
        if not (directory / relative_path).exists():
            write_text_atomically(directory / relative_path, source.read_text(encoding="utf-8"))
            (directory / relative_path).chmod(source.stat().st_mode | 0o200)
    if not snakefile.exists():
        write_text_atomically(snakefile, _SNAKEFILE_TEMPLATE)
    (directory / "data" / "raw").mkdir(parents=True, exist_ok=True)


def is_config_edited(directory: Path, *writers: ConfigWriter) -> bool:
    """Return whether a config exists that is neither the starter nor as `writers` last wrote it."""
    config_path = directory / CONFIG_PATH
    if not config_path.exists():
        return False
    files = [STARTER_DIRECTORY / "config.yaml"]
    files += [_get_config_copy_path(directory, writer) for writer in writers]
    return config_path.read_bytes() not in [file.read_bytes() for file in files if file.exists()]


def write_config(
    directory: Path, config: dict[str, Any], writer: ConfigWriter, *, is_override: bool
) -> None:
    """Write `config` to `CONFIG_PATH`, or to `OVERRIDE_CONFIG_PATH` if `is_override`."""
    import yaml

    text = yaml.safe_dump(config, sort_keys=False, allow_unicode=True, default_flow_style=None)
    if is_override:
        write_text_atomically(directory / OVERRIDE_CONFIG_PATH, text)
        return
    for path in (directory / CONFIG_PATH, _get_config_copy_path(directory, writer)):
        write_text_atomically(path, _CONFIG_HEADER.format(writer=_WRITER_NAMES[writer]) + text)


def to_study_path(path: str | Path, directory: Path) -> str:
    """Return `path` relative to `directory`, so that a copy of the project reads its own files."""
    path = Path(path).expanduser()
    return os.path.relpath(path.parent.resolve() / path.name, directory.resolve())


def derive_dataset_name(location: str, *, has_label: bool) -> str:
    """Name a dataset after its file or URL."""
    from skewbench.config.schema import load_bundled_yaml

    file_name = Path(location.partition("?")[0]).name
    dataset_name = file_name.partition(".")[0] or file_name
    if dataset_name in load_bundled_yaml("config/datasets.yaml") and not has_label:
        return file_name  # Do not inherit the bundled dataset's label and classes.
    return dataset_name


def _get_config_copy_path(directory: Path, writer: ConfigWriter) -> Path:
    """Return the path of the copy with which the user's edits are detected."""
    return directory / "config" / f".written-by-{writer}.yaml"
