"""Lock and clean the working directory. Only files that skewbench wrote are modified."""

import fcntl
import os
import re
import shutil
import socket
import sys
import time
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from skewbench import artifact
from skewbench.jobs import failures
from skewbench.plan.datasets import SENTINEL_DIRECTORY
from skewbench.plan.study_outputs import PLAN_DIRECTORY
from skewbench.plan.workflow_plan import WorkflowPlan
from skewbench.utils.errors import InputError
from skewbench.utils.files import write_text_atomically

_ARTIFACT_DIRECTORIES = ("results/stages", "data/folds")
_ARTIFACT_PATH_PATTERN = re.compile(r".*(-[0-9a-f]{10}/data|[-./][0-9a-f]{10}(\.folds)?)\.npz")
_PARTIAL_FILE_GLOB = ".partial-" + "[0-9a-z_]" * 8 + "*"


@contextmanager
def lock_workdir(prefix: str = "") -> Iterator[None]:
    """Hold an exclusive lock. Unlike Snakemake's, a crash releases it without `--unlock`."""
    Path(prefix, PLAN_DIRECTORY).mkdir(parents=True, exist_ok=True)
    with Path(prefix, PLAN_DIRECTORY, "lock").open("a+") as lock_file:
        try:
            fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock_file.seek(0)
            holder = lock_file.read() or "another process"
            raise InputError(
                f"The working directory is locked by another run: {holder}. "
                "Wait for that run to finish, or stop it."
            ) from None
        except OSError:  # Some cluster file systems lack locks. Artifacts are safe without one.
            pass
        user = os.environ.get("USER") or f"user {os.getuid()}"
        lock_file.truncate(0)
        lock_file.write(
            f"process {os.getpid()} of {user} on {socket.gethostname()}, since {time.ctime()}"
        )
        lock_file.flush()
        yield


@contextmanager
def mirror_downloads(directory: Path) -> Iterator[Path]:
    """Yield a temporary directory of symlinks to the downloads, for a read-only command."""
    with TemporaryDirectory() as temporary_directory:
        for file in directory.glob("*"):
            Path(temporary_directory, file.name).symlink_to(file.resolve())
        yield Path(temporary_directory)


def remove_partial_files(prefix: str, studies: Iterable[str]) -> None:
    for directory in (*_ARTIFACT_DIRECTORIES, *(f"results/{study}" for study in studies)):
        for partial_path in list(Path(prefix, directory).glob(f"**/{_PARTIAL_FILE_GLOB}")):
            if partial_path.is_dir():
                shutil.rmtree(partial_path)
            partial_path.unlink(missing_ok=True)


def remove_corrupt_artifacts(paths: Iterable[str]) -> list[str]:
    """Delete the truncated archives among `paths`, and return their paths.

    A ZIP file's index is at its end. Other corruption is detected when the file is read.
    """
    corrupt_paths = []
    for path in paths:
        if (
            Path(path).is_file()
            and not zipfile.is_zipfile(path)
            and not failures.find_first_failure([path])
        ):
            print(f"{path} is corrupt. It will be rebuilt as needed.", file=sys.stderr)
            Path(path).unlink()
            corrupt_paths.append(path)
    return corrupt_paths


def remove_sentinels(prefix: str) -> None:
    """Delete the sentinels. They are valid for one run: the files they cover may be deleted."""
    for suffix in ("done", "json", "parsed", "checked"):
        for file in Path(prefix, SENTINEL_DIRECTORY).glob(f"*/*.{suffix}"):
            file.unlink()
            with suppress(OSError):  # Fails unless the directory is empty.
                file.parent.rmdir()


def find_unused_artifacts(plan: WorkflowPlan) -> list[Path]:
    """Return the artifacts whose hyperparameters, data or code no study uses any more."""
    planned_files, unused_files = set(map(Path, plan.artifact_paths)), []
    directories = (Path(plan.prefix, directory) for directory in _ARTIFACT_DIRECTORIES)
    for file in sorted(file for directory in directories for file in directory.glob("**/*.npz")):
        if file not in planned_files and _ARTIFACT_PATH_PATTERN.fullmatch(str(file)):
            with suppress(InputError):
                artifact.load(file, header_only=True)
                unused_files.append(file)
    return unused_files


def prune_artifacts(files: list[Path], log_path: str) -> None:
    megabytes = sum(file.stat().st_size for file in files) / 1e6
    for file in files:
        file.unlink()
        with suppress(OSError):  # Fails unless the directory is empty.
            file.parent.rmdir()
    write_text_atomically(log_path, "".join(f"{file}\n" for file in files))
    print(
        f"Deleted {len(files)} artifacts, {megabytes:.0f} MB, listed in {log_path}.",
        file=sys.stderr,
    )
