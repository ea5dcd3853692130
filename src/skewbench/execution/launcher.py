"""Build the shell command prefix and the environment in which jobs run."""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from skewbench.bundle import BUNDLE_ROOT, PACKAGE_DIRECTORY
from skewbench.config.schema import Config
from skewbench.plan.stages import is_trusted_target
from skewbench.third_party.presets import PRESETS
from skewbench.third_party.targets import split_target
from skewbench.utils.file_names import compute_short_hash

FORK_SERVER_ENV_VAR = "SKEWBENCH_FORKS"
"""Environment variable that passes the fork server's address to scripts/launch_job.py."""

_JOB_ENVIRONMENT = {
    "SCRIPTS": str(BUNDLE_ROOT / "scripts"),
    "PYTHONHASHSEED": "0",  # Makes methods that iterate over a set of strings reproducible.
    # Each fold frees and reallocates the same large arrays, so glibc should keep the pages.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
}
_SNAKEMAKE_THREAD_ENV_VARS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_OTHER_THREAD_ENV_VARS = (
    "LOKY_MAX_CPU_COUNT",
    "NUMBA_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "RAYON_NUM_THREADS",
)
_FORK_SERVER_COMMAND = [sys.executable, "-P", "-m", "skewbench.execution.fork_server"]
_LIBRARY_LINK_DIRECTORY = Path(".snakemake", "library", compute_short_hash(str(PACKAGE_DIRECTORY)))


def build_launcher(variables: Mapping[str, object], *, uses_conda: bool) -> str:
    """Return the prefix of a rule's shell command, to be followed by a script and its arguments.

    `shell.prefix` is not used, because it would also apply to the user's rules.
    """
    environment, python = {**_JOB_ENVIRONMENT, **variables}, shlex.quote(sys.executable)
    if uses_conda:
        environment |= {"PYTHONPATH": _LIBRARY_LINK_DIRECTORY.resolve(), "PYTHONNOUSERSITE": 1}
        # Use the full path: an active virtual environment can precede conda's on PATH.
        python = '"$CONDA_PREFIX/bin/python"'
    assignments = [f"{name}={shlex.quote(str(value))}" for name, value in environment.items()]
    assignments += [f"{name}=$OMP_NUM_THREADS" for name in _OTHER_THREAD_ENV_VARS]
    return " ".join(
        [
            *assignments,
            python,
            "-I",
            "-S",
            shlex.quote(str(BUNDLE_ROOT / "scripts" / "launch_job.py")),
        ]
    )


def link_library() -> None:
    """Create a directory that exposes skewbench to conda jobs, without its sibling packages."""
    _LIBRARY_LINK_DIRECTORY.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        (_LIBRARY_LINK_DIRECTORY / "skewbench").symlink_to(PACKAGE_DIRECTORY)


def list_preload_modules(config: Config) -> list[str]:
    """Return the trusted modules that define the steps in `config["methods"]`."""
    preset_targets = {preset.name: preset.import_path for preset in PRESETS}
    config_strings = re.findall(r'"([\w.:-]+)"', json.dumps(config["methods"]))
    targets = (preset_targets.get(string, string) for string in config_strings)
    return sorted({split_target(target)[0] for target in filter(is_trusted_target, targets)})


@contextmanager
def run_fork_server(preload_modules: list[str]) -> Iterator[str]:
    """Start the fork server and yield its address for `FORK_SERVER_ENV_VAR`. Linux only."""
    address = f"skewbench-{os.urandom(12).hex()}"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"\0{address}")
        listener.listen(socket.SOMAXCONN)
        server = subprocess.Popen(
            [*_FORK_SERVER_COMMAND, str(listener.fileno()), *preload_modules],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            env=os.environ
            | _JOB_ENVIRONMENT
            | dict.fromkeys(_SNAKEMAKE_THREAD_ENV_VARS + _OTHER_THREAD_ENV_VARS, "1"),
        )
    with server:
        try:
            yield address
        finally:
            server.kill()  # It may still be importing.
