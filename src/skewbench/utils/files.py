"""File system helpers: atomic writes, checksums, change times and the cache directory."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from skewbench.utils.errors import InputError


@contextmanager
def write_atomically(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path, and rename it to `path` if the block raises no exception."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    # The suffix stays last, because some writers choose the format from it.
    temporary_path = path.with_name(f".partial-{os.urandom(4).hex()}{path.suffix}")
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_text_atomically(path: str | Path, text: str) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", newline="\n")


def compute_file_digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def verify_file_digest(
    path: Path, expected: str, display_name: str = "this", algorithm: str = "sha256"
) -> None:
    actual = compute_file_digest(path, algorithm)
    if actual != expected.lower():
        raise InputError(
            f"{display_name} is not the expected file: its {algorithm} is {actual}, "
            f"not {expected}. Restore the original or, if the change is intended, update the "
            "checksum."
        )


@cache
def get_initial_ctime(path: Path) -> int:
    """Return the ctime of `path` as of the first call. Call this before hashing the file.

    Unlike the mtime, the ctime cannot be set back by an editor or an undo.
    """
    return path.stat().st_ctime_ns


def get_user_cache_directory() -> Path | None:
    """Return the user's cache directory, or None if there is no home directory."""
    # Not platformdirs: jobs call this in users' own conda environments, which do not list it.
    try:
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    except RuntimeError:
        return None
