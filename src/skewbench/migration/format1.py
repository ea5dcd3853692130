"""Read stored format 1, which version 0.1 wrote."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from skewbench.utils.seeds import SeedContext

_PLAN_DIRECTORY = Path("results/stages/plans")


def migrate_training_set_header(job: dict[str, Any]) -> dict[str, Any]:
    """Return the current header for a resampled or reduced artifact whose header has `job`."""
    return {"inputs": {"data": [job["data"]], "earlier": job["earlier"]}, "scale": job["scale"]}


def iter_splits(
    job: dict[str, Any], folds_header: dict[str, Any], folds_arrays: dict[str, np.ndarray]
) -> Iterator[tuple[np.ndarray, np.ndarray, SeedContext]]:
    """Yield the training rows, test rows and seeds of each split that `job` covered."""
    first_repeat, last_repeat = job["repeats"]
    for repeat in range(first_repeat, last_repeat + 1):
        for fold in range(folds_header["folds"]):
            test_mask = folds_arrays["fold_of"][repeat - 1] == fold
            seeds = SeedContext(folds_header["seed"], repeat, fold + 1)
            yield np.flatnonzero(~test_mask), np.flatnonzero(test_mask), seeds


def is_format1_study(study: str, study_directory: Path) -> bool:
    """Return whether `study_directory` was last written in format 1."""
    try:
        return json.loads((study_directory / "provenance.json").read_bytes())["format"] == 1
    except (OSError, ValueError, LookupError, TypeError):
        return (_PLAN_DIRECTORY / f"{study}.written").is_file()


def load_output_checksums(study: str) -> list[dict[str, int]]:
    """Return the CRC-32 of each file that the jobs of `study` wrote, as one dict per job."""
    manifests = (json.loads(file.read_bytes()) for file in _PLAN_DIRECTORY.glob(f"{study}.*.seal"))
    return [checksums for manifest in manifests for checksums in manifest.values()]
