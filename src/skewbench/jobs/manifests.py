"""Record which files in results/STUDY/ skewbench wrote, and from which inputs."""

import json
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from skewbench.utils.file_names import compute_short_hash
from skewbench.utils.files import write_text_atomically

MANIFEST_DIRECTORY = ".written"


class OutputManifest(NamedTuple):
    input_key: str | None
    """From `compute_input_key`. None in stored formats before 4."""
    checksums: dict[str, int]
    """CRC-32 by path, relative to the study directory."""


def compute_crc32(file: Path) -> int:
    return zlib.crc32(file.read_bytes())


def compute_input_key(description_path: str, artifact_paths: Iterable[str]) -> str:
    """Hash a job's inputs. Artifacts are hashed by content, since a retry keeps their names."""
    checksums = []
    for path in artifact_paths:
        with zipfile.ZipFile(path) as archive:
            checksums.append([member.CRC for member in archive.infolist()])
    return compute_short_hash(Path(description_path).name, checksums)


def write_manifest(
    directory: Path, job_name: str, checksums: dict[str, int], input_key: str | None = None
) -> None:
    write_text_atomically(
        directory / MANIFEST_DIRECTORY / f"{job_name}.json", json.dumps([input_key, checksums])
    )


def load_manifests(directory: Path) -> dict[str, OutputManifest]:
    """Map each job's name to its manifest."""
    manifests = {}
    for file in directory.glob(f"{MANIFEST_DIRECTORY}/[!.]*.json"):
        with suppress(ValueError, TypeError):  # Ignore a corrupt manifest.
            content = json.loads(file.read_bytes())
            fields = [None, content] if isinstance(content, dict) else content
            manifests[file.stem] = OutputManifest(*fields)
    return manifests


def load_manifest_checksums(directory: Path) -> list[dict[str, int]]:
    """Return the `checksums` of each manifest in `directory`."""
    return [manifest.checksums for manifest in load_manifests(directory).values()]
