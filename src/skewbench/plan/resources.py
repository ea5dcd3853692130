"""Compute the memory and run time that a job requests. `cost_model` estimates the seconds."""

import math
from dataclasses import dataclass

_BASE_MEGABYTES = 1000
"""Covers an idle job and the two Snakemake processes that wrap a Slurm job, at 300 MB each."""
_BASE_MINUTES = 5
"""Covers startup from a slow shared file system, and kernel compilation."""
_RUNTIME_SAFETY_FACTOR = 4
"""Allows for a slower node or slower convergence. Each retry multiplies by it again."""


@dataclass(frozen=True)
class DatasetShape:
    row_count: int
    column_count: int
    class_count: int = 2

    @property
    def scores_per_row(self) -> int:
        return 1 if self.class_count == 2 else self.class_count

    @property
    def cell_count(self) -> int:
        return self.row_count * self.column_count


@dataclass(frozen=True)
class JobResources:
    seconds: float = 10
    megabytes: float = 0
    """Memory for the job's data, in addition to `_BASE_MEGABYTES`."""

    def get_memory_mb(self, attempt: int) -> int:
        return math.ceil((_BASE_MEGABYTES + self.megabytes) / 100) * 100 * 2 ** (attempt - 1)

    def get_runtime_minutes(self, attempt: int) -> int:
        minutes = _BASE_MINUTES + round(_RUNTIME_SAFETY_FACTOR * self.seconds / 60)
        return minutes * _RUNTIME_SAFETY_FACTOR ** (attempt - 1)


def estimate_fit_megabytes(
    shape: DatasetShape, split_count: int, *, is_memory_intensive: bool
) -> float:
    copy_count = 16 + (split_count * 2 if is_memory_intensive else 0)
    result_bytes = split_count * shape.row_count * 200 * shape.scores_per_row
    return (shape.cell_count * 8 * copy_count + result_bytes) / 1e6


def estimate_scoring_megabytes(shape: DatasetShape, repeat_count: int) -> float:
    return (
        shape.row_count * shape.scores_per_row * repeat_count * 60 + shape.cell_count * 16
    ) / 1e6
