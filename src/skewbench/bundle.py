"""Paths of the bundled workflow, scripts, environments and data."""

import os
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).resolve().parent
# The bundle is inside the package in a wheel, and at the repository root in a checkout.
BUNDLE_ROOT = (
    PACKAGE_DIRECTORY / "bundle"
    if (PACKAGE_DIRECTORY / "bundle").is_dir()
    else PACKAGE_DIRECTORY.parents[1]
)
SNAKEFILE = BUNDLE_ROOT / "workflow" / "Snakefile"
_SOURCE_SUFFIXES = (".py", ".html", ".css")


def list_source_files() -> list[str]:
    """List the source files of the package and the scripts, in a wheel or a checkout.

    Every job calls this, so it returns strings, which are much faster to build than `Path`s.
    """
    files = []
    for root in (PACKAGE_DIRECTORY, BUNDLE_ROOT / "scripts"):
        for directory, subdirectories, file_names in os.walk(root):
            subdirectories[:] = set(subdirectories) - {"bundle", "__pycache__"}
            files += [
                f"{directory}/{name}" for name in file_names if name.endswith(_SOURCE_SUFFIXES)
            ]
    return files
