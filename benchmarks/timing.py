"""Create study directories, and time commands in them."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from skewbench.bundle import BUNDLE_ROOT
from skewbench.execution.study_directory import CONFIG_PATH, create_study_directory

SNAKEMAKE_COMMAND = [str(Path(sys.executable).with_name("snakemake")), "--cores", "all"]
REFERENCE_SCRIPT = str(Path(__file__).with_name("reference_script.py"))


def create_study(directory: Path) -> None:
    create_study_directory(directory)
    shutil.copy(BUNDLE_ROOT / CONFIG_PATH, directory / CONFIG_PATH)


def time_command(
    command: list[Any], directory: Path, **environment_variables: str
) -> tuple[float, float]:
    """Return the wall seconds of `command`, and the peak memory of its largest process in MB.

    Compiled kernels are cached in `directory`, so the first run there compiles them.
    """
    env = {**os.environ, **environment_variables, "XDG_CACHE_HOME": str(directory / "cache")}
    start_time = time.perf_counter()
    with (directory / "output.txt").open("w") as output:
        process = subprocess.Popen(command, cwd=directory, env=env, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed:\n{(directory / 'output.txt').read_text()[-2000:]}")
    return time.perf_counter() - start_time, usage.ru_maxrss / 1024


def get_reference_commands(intelex_python: str | None, skip_plain: bool) -> dict[str, list[str]]:
    commands = {} if skip_plain else {"scikit-learn": [sys.executable, REFERENCE_SCRIPT]}
    if intelex_python:
        commands["with intelex"] = [
            str(Path(intelex_python).absolute()),
            REFERENCE_SCRIPT,
            "--intelex",
        ]
    return commands
