"""Record a method's failure in place of its result, so that the report can still be written.

The job writes an empty output, and a record in results/stages/failures/. The next run retries each
failure that is not permanent, and recomputes every file derived from it.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from skewbench.utils.errors import MethodFailure
from skewbench.utils.file_names import compute_short_hash
from skewbench.utils.files import write_text_atomically

_STAGES_DIRECTORY = "results/stages/"


class FailureRecord(NamedTuple):
    failure: MethodFailure | None
    """None if the output is valid, but derives from a failure that will be retried."""
    is_permanent: bool = False


def store_failure(output: str, failure: MethodFailure, *, is_permanent: bool = False) -> None:
    _write_record(output, FailureRecord(failure, is_permanent))
    write_text_atomically(output, "")


def mark_provisional(output: str, job_json: str) -> None:
    """Mark `output` as provisional if the text `job_json` contains a retryable output's path."""
    retryable_paths = list_retryable_outputs(get_module_prefix(output))
    if any(_get_stage_path(path) in job_json for path in retryable_paths if path != output):
        _write_record(output, FailureRecord(None))
    else:
        _get_record_file(output).unlink(missing_ok=True)


def find_failure_record(outputs: Iterable[str]) -> FailureRecord | None:
    """Return the record of the first of `outputs` that failed."""
    for file in filter(Path.is_file, map(_get_record_file, outputs)):
        if (record := FailureRecord(*json.loads(file.read_bytes())[1:])).failure:
            return record
    return None


def find_first_failure(outputs: Iterable[str]) -> MethodFailure | None:
    record = find_failure_record(outputs)
    return record.failure if record else None


def load_failure_records(prefix: str) -> dict[str, FailureRecord]:
    """Map each output path under `prefix` to its record."""
    files = sorted(Path(f"{prefix}{_STAGES_DIRECTORY}failures").glob(f"{'[0-9a-f]' * 10}.json"))
    records = (json.loads(file.read_bytes()) for file in files)
    return {prefix + path: FailureRecord(*fields) for path, *fields in records}


def list_retryable_outputs(prefix: str) -> set[str]:
    return {
        path for path, record in load_failure_records(prefix).items() if not record.is_permanent
    }


def remove_output(output: str) -> None:
    Path(output).unlink(missing_ok=True)
    _get_record_file(output).unlink(missing_ok=True)


def get_module_prefix(stage_file: str) -> str:
    """Return the module's `prefix` directory, with its trailing slash; empty without one."""
    return stage_file.rpartition(_STAGES_DIRECTORY)[0]


def _write_record(output: str, record: FailureRecord) -> None:
    write_text_atomically(_get_record_file(output), json.dumps([_get_stage_path(output), *record]))


def _get_stage_path(output: str) -> str:
    return output.removeprefix(get_module_prefix(output))


def _get_record_file(output: str) -> Path:
    key = compute_short_hash(_get_stage_path(output))
    return Path(f"{get_module_prefix(output)}{_STAGES_DIRECTORY}failures/{key}.json")
