"""Track the files that a user-defined method reads, such as a `params.json`.

These files are known only after the method has run, so its job records each with its initial
checksum. From then on, any checksum that differs from the recorded one is hashed into the
artifacts' names.
"""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from skewbench.bundle import BUNDLE_ROOT, PACKAGE_DIRECTORY
from skewbench.jobs.tasks import FileTracking
from skewbench.utils.errors import InputError
from skewbench.utils.file_names import compute_short_hash
from skewbench.utils.files import compute_file_digest, write_text_atomically

Checksums = dict[str, str | None]
"""SHA-256 by path, relative to the working directory. None if the file does not exist."""

_SYSTEM_DIRECTORIES = ("/dev", "/etc", "/lib", "/proc", "/run", "/sys", "/usr", "/System")
_INSTALL_DIRECTORY_NAMES = {"site-packages", "dist-packages", ".snakemake"}
_ARTIFACT_DIRECTORIES = ("/results/stages/", "/data/folds/")


def load_recorded_checksums(directories: Iterable[str]) -> Checksums:
    record_files = (
        file for directory in directories for file in sorted(Path(directory).glob("[!.]*.json"))
    )
    return dict(json.loads(file.read_bytes()) for file in record_files)


def compute_current_checksums(directories: Iterable[str]) -> Checksums:
    return {path: compute_sha256(path) for path in load_recorded_checksums(directories)}


def extend_origin(origin: str, directories: Iterable[str]) -> str:
    """Hash the tracked files into a model's `origin`, which must stay valid without the records."""
    checksums = compute_current_checksums(directories)
    return compute_short_hash(origin, checksums) if checksums else origin


def compute_sha256(path: str) -> str | None:
    change_time = _get_change_time(path)
    return None if change_time is None else _hash_file(Path(path).absolute(), change_time)


@contextmanager
def track_file_reads(tracking: FileTracking | None, source_files: list[str]) -> Iterator[None]:
    """Record the files that the block reads, except `source_files`, which are hashed by syntax.

    An audit hook cannot be removed, so the process must not run another method afterward.
    """
    if tracking is None:
        yield
        return
    # Native code and subprocesses raise no audit event, so also track paths in the method's code.
    named_checksums = {
        _normalize_path(path): compute_sha256(path) for path in tracking["named_files"]
    }
    sys.addaudithook(auditor := _OpenAuditor())
    try:
        yield
    finally:
        auditor.is_active = False
        for path in auditor.written_paths:
            if _is_user_file(path, 0):
                _record_checksum(tracking["written_directory"], os.path.relpath(path), None)
    ignored_paths = auditor.written_paths | set(map(_normalize_path, source_files))
    open_change_times = {
        path: change_time
        for path, change_time in auditor.read_change_times.items()
        if _is_user_file(path, change_time)
    }
    checksums = named_checksums | {
        path: compute_sha256(path) for path in open_change_times.keys() - ignored_paths
    }
    for path in sorted(checksums.keys() - ignored_paths):
        relative_path = os.path.relpath(path)
        recorded_checksums = {
            _record_checksum(directory, relative_path, checksums[path])
            for directory in tracking["directories"]
        }
        expected_checksums = (
            {tracking["checksums"][relative_path]}
            if relative_path in tracking["checksums"]
            else recorded_checksums
        )
        has_changed = expected_checksums != {checksums[path]} or (
            open_change_times.get(path) != _get_change_time(path)
        )
        if path in open_change_times and has_changed:
            raise InputError(f"{relative_path} was changed during the run. Run again.")


class _OpenAuditor:
    """Audit hook that collects the paths that are opened for reading or writing."""

    def __init__(self) -> None:
        self.is_active = True
        self.read_change_times: dict[str, int | None] = {}
        """Maps each path to its `st_ctime_ns` when it was first opened."""
        self.written_paths: set[str] = set()

    def __call__(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("open", "os.rename") or not self.is_active:
            return
        with suppress(TypeError, ValueError, OSError):  # The argument may be a file descriptor.
            if event == "os.rename":
                self.written_paths.add(_normalize_path(arguments[1]))
            elif arguments[2] & (os.O_WRONLY | os.O_CREAT | os.O_TRUNC):
                self.written_paths.add(_normalize_path(arguments[0]))
            else:
                path = _normalize_path(arguments[0])
                path = source_from_cache(path) if path.endswith(".pyc") else path
                self.read_change_times.setdefault(path, _get_change_time(path))


def _is_user_file(path: str, change_time: int | None) -> bool:
    file, working_directory = Path(path), Path.cwd()
    if file.is_dir() or _INSTALL_DIRECTORY_NAMES & set(file.parts):
        return False
    if any(directory in path for directory in _ARTIFACT_DIRECTORIES):
        return False
    for directory in _list_software_directories():
        if file.is_relative_to(directory) and not working_directory.is_relative_to(directory):
            return False
    # Libraries probe for many missing files, and delete their temporary files.
    return file.is_file() or (change_time is None and file.is_relative_to(working_directory))


@cache
def _list_software_directories() -> list[Path]:
    directories = [sys.prefix, sys.base_prefix, *_SYSTEM_DIRECTORIES]
    directories += filter(None, [os.environ.get("XDG_CACHE_HOME")])
    with suppress(RuntimeError):  # The user has no home directory.
        directories.append(str(Path.home() / ".cache"))
    return [
        PACKAGE_DIRECTORY,
        BUNDLE_ROOT / "scripts",
        *(Path(directory).resolve() for directory in directories),
    ]


def _record_checksum(directory: str, path: str, checksum: str | None) -> str | None:
    """Return the recorded checksum, which is `checksum` unless an earlier job recorded one."""
    file = Path(directory, f"{compute_short_hash(path)}.json")
    if not file.is_file():
        write_text_atomically(file, json.dumps([path, checksum]))
    return json.loads(file.read_bytes())[1]


def _normalize_path(path: Any) -> str:
    """Resolve only the parent directory: the file may be a symlink that is later retargeted."""
    file = Path(os.fsdecode(path))
    return str(file.parent.resolve() / file.name)


def _get_change_time(path: str) -> int | None:
    file = Path(path)
    return file.stat().st_ctime_ns if file.is_file() else None


@cache
def _hash_file(file: Path, change_time: int) -> str:
    return compute_file_digest(file)
