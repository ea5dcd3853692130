"""Partition a dataset's cross-validation repeats into blocks, one per job.

The block size depends on the data and the method, never on the repeat count or the core count, so
increasing `repeats` only adds blocks.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

from skewbench.jobs.tasks import SplitTask
from skewbench.plan.cost_model import TrainingSetSize
from skewbench.plan.resources import DatasetShape
from skewbench.plan.stages import find_script_dependencies
from skewbench.utils.code_hash import compute_code_hash, find_module_dependencies
from skewbench.utils.file_names import compute_short_hash

_TARGET_JOB_SECONDS = 3.5
_MAX_JOB_CELL_COUNT = 150_000_000


class SplitScheme(NamedTuple):
    label: str
    function_path: str
    partition_count: int
    """The number of disjoint row subsets that each repeat cross-validates separately."""
    block_sizes: tuple[int, ...]
    """The candidate numbers of repeats per block, in descending order."""


REPEATED_KFOLD = SplitScheme(
    "repeats", "skewbench.model_selection.splits:make_repeated_kfold_splits", 1, (10, 5, 2, 1)
)
LEAVE_ONE_GROUP_OUT = SplitScheme(
    "groups", "skewbench.model_selection.splits:make_leave_one_group_out_splits", 1, (1,)
)
TIME_SERIES = SplitScheme(
    "periods", "skewbench.model_selection.time_splits:make_time_splits", 1, (1,)
)
SPLIT_HALF = SplitScheme(
    "halves", "skewbench.model_selection.split_half:make_split_half_splits", 2, (16, 8, 4, 2, 1)
)
TIME_SERIES_SPLIT_HALF = SPLIT_HALF._replace(
    function_path="skewbench.model_selection.time_split_half:make_time_split_half_splits"
)
PREDEFINED = REPEATED_KFOLD._replace(
    function_path="skewbench.model_selection.predefined_splits:make_predefined_splits"
)
PREDEFINED_SPLIT_HALF = SPLIT_HALF._replace(
    function_path="skewbench.model_selection.predefined_splits:make_predefined_split_half_splits"
)


@dataclass(frozen=True)
class SplitBlock:
    """The splits of repeats `first_repeat` to `last_repeat`, inclusive and numbered from 1."""

    scheme: SplitScheme
    fold_count: int
    seed: int
    first_repeat: int
    last_repeat: int

    @property
    def task(self) -> SplitTask:
        return SplitTask(
            split_function=self.scheme.function_path,
            fold_count=self.fold_count,
            seed=self.seed,
            first_repeat=self.first_repeat,
            last_repeat=self.last_repeat,
        )

    @cached_property
    def name(self) -> str:
        key = _compute_split_key(self.scheme.function_path, self.fold_count, self.seed)
        return f"{self.scheme.label}{self.first_repeat}-{self.last_repeat}.{key}"

    @property
    def splits_per_repeat(self) -> int:
        return self.fold_count * self.scheme.partition_count

    @property
    def split_count(self) -> int:
        return (self.last_repeat - self.first_repeat + 1) * self.splits_per_repeat

    def truncate(self, last_repeat: int) -> "SplitBlock":
        return replace(self, last_repeat=min(self.last_repeat, last_repeat))

    def get_training_size(self, dataset_size: TrainingSetSize) -> TrainingSetSize:
        training_fraction = 1 - 1 / max(self.fold_count, 2)
        return dataset_size.scale_rows(training_fraction / self.scheme.partition_count)

    def get_partition_shape(self, shape: DatasetShape) -> DatasetShape:
        return replace(shape, row_count=shape.row_count // self.scheme.partition_count)


def partition_repeats(
    splits: SplitBlock, shape: DatasetShape, split_seconds: float, block_size: int | None
) -> list[SplitBlock]:
    """Partition `splits` into blocks of `block_size` repeats.

    If `block_size` is None, use the largest of the scheme's sizes that fits a job's time and memory
    budgets. `split_seconds` is the estimated time of one split.
    """
    cell_count = splits.get_partition_shape(shape).cell_count
    max_split_count = min(_TARGET_JOB_SECONDS / split_seconds, _MAX_JOB_CELL_COUNT / cell_count)
    max_size = max(max_split_count / splits.splits_per_repeat, 1)
    block_size = block_size or next(size for size in splits.scheme.block_sizes if size <= max_size)
    return [
        replace(splits, first_repeat=first_repeat).truncate(first_repeat + block_size - 1)
        for first_repeat in range(splits.first_repeat, splits.last_repeat + 1, block_size)
    ]


@cache
def _compute_split_key(function_path: str, fold_count: int, seed: int) -> str:
    dependencies = find_script_dependencies("folds") | find_module_dependencies(
        function_path.partition(":")[0]
    )
    return compute_short_hash(function_path, fold_count, seed, compute_code_hash(dependencies))
