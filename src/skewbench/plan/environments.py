"""Read the conda environment files and the package versions that jobs run with."""

import platform
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from skewbench.bundle import BUNDLE_ROOT
from skewbench.config.schema import read_yaml
from skewbench.utils.code_hash import get_package_version

COMPUTE_ENVIRONMENT, REPORT_ENVIRONMENT = (
    BUNDLE_ROOT / "envs" / f"{name}.yaml" for name in ("compute", "report")
)

_REPORTED_PACKAGES = (
    "skewbench",
    "snakemake",
    "numpy",
    "numba",
    "llvmlite",
    "scipy",
    "pandas",
    "pyarrow",
    "python-calamine",
    "scikit-learn",
    "imbalanced-learn",
    "matplotlib",
    "seaborn",
)


def read_pinned_versions(environment_file: Path) -> dict[str, str]:
    """Return the pinned version of each package, by its name on PyPI."""
    specs = (
        str(spec).partition("=")
        for entry in read_yaml(environment_file)["dependencies"]
        for spec in (entry["pip"] if isinstance(entry, dict) else [entry])
    )
    return {re.sub("-(base|core)$", "", name): version.lstrip("=") for name, _, version in specs}


def collect_package_versions(extra_packages: Iterable[str], *, uses_conda: bool) -> dict[str, str]:
    """Return the installed versions, overridden by the pinned ones if `uses_conda`."""
    installed_versions = {
        name: get_package_version(name) for name in (*_REPORTED_PACKAGES, *extra_packages)
    }
    pinned_versions = (
        read_pinned_versions(REPORT_ENVIRONMENT) | read_pinned_versions(COMPUTE_ENVIRONMENT)
        if uses_conda
        else {}
    )
    return {"python": platform.python_version()} | installed_versions | pinned_versions


def read_active_environment(environment_file: Path, *, uses_conda: bool) -> Any:
    """Return the content of `environment_file` for use in artifact keys, or None without conda.

    Conda builds differ from PyPI builds of the same version, so they must not share artifacts.
    """
    return read_yaml(environment_file) if uses_conda else None
