"""Read and write artifacts: NumPy .npz archives with a JSON header and no pickle."""

import errno
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from skewbench.migration.headers import migrate_header
from skewbench.utils.errors import InputError
from skewbench.utils.files import write_atomically

FORMAT_VERSION = 5

Header = dict[str, Any]
Arrays = dict[str, np.ndarray]


class CorruptFileError(InputError):
    def __init__(self, path: str | Path) -> None:
        super().__init__(f"{path} is corrupt, or was not written by skewbench.")
        self.path = Path(path)


def save(path: str | Path, header: Header, arrays: Arrays) -> None:
    """Write the JSON-serializable `header` and the named `arrays` to `path` atomically."""
    header_bytes = json.dumps(
        {"format": FORMAT_VERSION, "members": list(arrays), **header}
    ).encode()
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez(file, allow_pickle=False, header=np.frombuffer(header_bytes, np.uint8), **arrays)


def load(path: str | Path, *, header_only: bool = False) -> tuple[Header, Arrays]:
    """Read an artifact, verifying the CRC-32 of each member that is read.

    Parameters
    ----------
    path : str or Path
        The artifact file.
    header_only : bool, default=False
        If True, read no arrays.

    Returns
    -------
    header : dict
        The JSON header.
    arrays : dict of str to ndarray
        The arrays by name. Empty if `header_only` is True.

    Raises
    ------
    CorruptFileError
        If the file is corrupt or is not an artifact.
    InputError
        If the file's format version is above `FORMAT_VERSION`.
    """
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                header = json.loads(_read_array(archive, "header").tobytes())
                stored_format = header.pop("format")
                is_newer_format = stored_format > FORMAT_VERSION
                # `archive.namelist()` is not used, because no checksum covers it.
                names = [] if is_newer_format else header.pop("members")
                arrays = {name: _read_array(archive, name) for name in names if not header_only}
        except Exception as error:  # Corruption raises many different exception types.
            # An I/O or memory error does not mean that the file is corrupt.
            is_system_error = getattr(error, "errno", None) not in (None, errno.EINVAL)
            if is_system_error or isinstance(error, MemoryError):
                raise
            raise CorruptFileError(path) from error
    if is_newer_format:
        raise InputError(f"{path} was written by a newer skewbench. Upgrade to read it.")
    if stored_format < FORMAT_VERSION:
        header = migrate_header(header)
    return header, arrays


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(f"{name}.npy") as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        # zipfile verifies the CRC at end of file, which a corrupt shape may leave unread.
        if member.read(1):
            raise zipfile.BadZipFile(name)
    return array
