"""Detect outdated files in results/STUDY/ by checksum, never by modification time.

Only files that skewbench wrote are replaced or deleted.
"""

import json
import sys
import zipfile
from collections import defaultdict
from collections.abc import Set
from contextlib import suppress
from itertools import count
from pathlib import Path

from skewbench.jobs.file_tracking import extend_origin
from skewbench.jobs.manifests import (
    compute_crc32,
    compute_input_key,
    load_manifest_checksums,
    load_manifests,
)
from skewbench.jobs.outdated_models import mark_outdated_models
from skewbench.migration import format1
from skewbench.plan.study_outputs import PLAN_DIRECTORY, StudyOutputs, WriterJob
from skewbench.plan.study_plan import PlannedModel, StudyPlan
from skewbench.utils.errors import InputError
from skewbench.utils.files import write_text_atomically

ChecksumHistory = dict[str, set[int]]
"""Maps a path relative to results/STUDY/ to the checksums of all versions that skewbench wrote."""


def find_outdated_writers(
    outputs: StudyOutputs, retried_paths: Set[str] = frozenset()
) -> list[WriterJob]:
    """Return the writers whose files are missing, modified, or built from other inputs."""
    directory, outdated_writers = Path(outputs.directory), []
    manifests = load_manifests(directory)
    for name, writer in outputs.writers.items():
        is_current = False
        with suppress(KeyError, FileNotFoundError, zipfile.BadZipFile):
            input_key, checksums = manifests[name]
            is_current = input_key == compute_input_key(
                outputs.description_path, writer.input_artifacts
            ) and all(
                compute_crc32(file) == checksums[str(file.relative_to(directory))]
                for file in map(Path, writer.files)
            )
        if not is_current or not retried_paths.isdisjoint(writer.input_artifacts):
            outdated_writers.append(writer)
    return outdated_writers


def compute_model_origin(model: PlannedModel) -> str:
    return extend_origin(model.origin, model.fit.stage.tracking_directories)


def protect_user_files(outputs: StudyOutputs, outdated_writers: list[WriterJob]) -> None:
    """Raise for files that skewbench did not write, and back up files that the user modified.

    Call this before `outdated_writers` run, because they overwrite their files unconditionally.
    """
    history = _update_history(directory := Path(outputs.directory))
    files = [
        Path(path) for writer in outdated_writers for path in writer.files if Path(path).is_file()
    ]
    known_checksums = {file: history.get(str(file.relative_to(directory)), set()) for file in files}
    user_files = [file for file in files if not known_checksums[file]]
    if user_files and not format1.is_format1_study(outputs.study_name, directory):
        raise InputError(
            f"{user_files[0]} was not written by skewbench, and the study "
            f"'{outputs.study_name}' would overwrite it. Move the file, or use another working "
            "directory or study name."
        )
    for file in files:
        if compute_crc32(file) not in known_checksums[file]:  # The user may have edited it.
            suffixes = (".altered" if number == 1 else f".altered{number}" for number in count(1))
            candidates = (file.with_stem(file.stem + suffix) for suffix in suffixes)
            backup_file = file.replace(next(path for path in candidates if not path.exists()))
            print(
                f"{file} was altered, and will be rebuilt. It is now {backup_file}.",
                file=sys.stderr,
            )


def remove_outdated_files(study: StudyPlan, outputs: StudyOutputs) -> None:
    """After a run, move the files that it did not rebuild to results/STUDY.outdated/."""
    history = _update_history(directory := Path(outputs.directory))
    destination, has_moved_files = Path(f"{outputs.directory}.outdated"), False
    outdated_paths = {path for writer in find_outdated_writers(outputs) for path in writer.files}
    current_files = set(map(Path, set(outputs.files) - outdated_paths))
    for name, checksums in history.items():
        file = directory / name
        if file in current_files or not file.is_file() or compute_crc32(file) not in checksums:
            continue
        if file in map(Path, outdated_paths):
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            file.replace(destination / name)
            has_moved_files = True
        else:  # The study no longer has this output.
            file.unlink()
    if has_moved_files:
        print(
            f"Outdated files that this run did not rebuild were moved to {destination}/. "
            f"The target '{outputs.study_name}' rebuilds them.",
            file=sys.stderr,
        )
    mark_outdated_models(directory, set(map(compute_model_origin, study.models.values())))


def load_checksum_history(directory: Path) -> ChecksumHistory:
    """Load the history. It is stored outside results/STUDY/, so it also covers restored files."""
    history: ChecksumHistory = defaultdict(set)
    with suppress(FileNotFoundError, ValueError):
        for name, past_checksums in json.loads(_get_history_file(directory).read_bytes()).items():
            history[name].update(past_checksums)
    for checksums in (
        *load_manifest_checksums(directory),
        *format1.load_output_checksums(directory.name),
    ):
        for name, checksum in checksums.items():
            # A manifest may come from a copied directory: reject paths that escape it.
            if not Path(name).is_absolute() and ".." not in Path(name).parts:
                history[name].add(checksum)
    return history


def _update_history(directory: Path) -> ChecksumHistory:
    history, file = load_checksum_history(directory), _get_history_file(directory)
    text = json.dumps({name: sorted(history[name]) for name in sorted(history)})
    if not file.is_file() or file.read_text(encoding="utf-8", errors="replace") != text:
        write_text_atomically(file, text)
    return history


def _get_history_file(directory: Path) -> Path:
    return directory.parents[1] / PLAN_DIRECTORY / f"{directory.name}.history.json"
