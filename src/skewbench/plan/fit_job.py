"""A job that runs one stage of one method on one dataset and writes one artifact."""

from dataclasses import dataclass
from functools import cached_property

from skewbench.jobs.tasks import BatchCommand
from skewbench.plan.cost_model import FIT_IO_SECONDS, estimate_split_seconds, is_memory_intensive
from skewbench.plan.datasets import PlannedDataset
from skewbench.plan.resources import JobResources, estimate_fit_megabytes
from skewbench.plan.split_blocks import SplitBlock
from skewbench.plan.stages import Stage


@dataclass(frozen=True)
class FitJob:
    stage: Stage
    data: PlannedDataset
    block: SplitBlock | None
    """None for a fit on all rows."""

    @cached_property
    def path(self) -> str:
        return self._get_artifact_path(self.stage)

    @property
    def parent_path(self) -> str | None:
        """The artifact of the preceding stage. Any other stage input is an ancestor of it."""
        parent_stage = (
            self.stage.upstream_stages[-1]
            if self.stage.upstream_stages
            else self.stage.tuning_stage
        )
        return self._get_artifact_path(parent_stage) if parent_stage else None

    @property
    def upstream_paths(self) -> list[str]:
        return [self._get_artifact_path(stage) for stage in self.stage.upstream_stages]

    @property
    def tuning_paths(self) -> list[str]:
        return [self._get_artifact_path(self.stage.tuning_stage)] if self.stage.tuning_stage else []

    @cached_property
    def stage_inputs(self) -> list[str]:
        return [*self.upstream_paths, *self.tuning_paths]

    @property
    def data_inputs(self) -> dict[str, list[str]]:
        """The input files in data/folds/, by script argument."""
        inputs = {"data": [self.data.arrays_file]}
        if self.block:
            inputs["splits"] = [f"{self.data.directory}/{self.block.name}.npz"]
        if self.stage.kind == "predict_outside" and self.data.test_file:
            inputs["test"] = [self.data.test_file]
        return inputs

    @cached_property
    def estimated_seconds(self) -> float:
        size, split_count = self.data.size, 1
        if self.block:
            size, split_count = self.block.get_training_size(size), self.block.split_count
        return FIT_IO_SECONDS + split_count * estimate_split_seconds(self.stage, size)

    @property
    def resources(self) -> JobResources:
        shape, split_count = self.data.shape, 1
        if self.block:
            shape, split_count = self.block.get_partition_shape(shape), self.block.split_count
        megabytes = estimate_fit_megabytes(
            shape, split_count, is_memory_intensive=is_memory_intensive(self.stage)
        )
        return JobResources(self.estimated_seconds, megabytes)

    @property
    def log_path(self) -> str:
        name = self.path.rpartition("/")[2].removesuffix(".npz")
        return f"{self.data.prefix}logs/{self.stage.kind}/{self.data.name}/{name}.log"

    @property
    def command(self) -> BatchCommand:
        """The command for a batch, equivalent to that of the stage's Snakemake rule."""
        stage = self.stage
        arguments = self.data_inputs | {
            "earlier": self.upstream_paths,
            "choices": self.tuning_paths,
            "watch": [str(file) for file in stage.user_code_files],
            "output": [self.path],
            "log": [self.log_path],
        }
        return BatchCommand(
            script=f"{stage.kind}.py",
            arguments=arguments,
            stage_key=stage.name,
            is_isolated=stage.needs_isolation,
            stores_failure=stage.kind != "rmsep",
        )

    def _get_artifact_path(self, stage: Stage) -> str:
        test_key = self.data.parse_key if stage.kind == "predict_outside" else None
        return stage.get_artifact_path(self.data.name, self.block.name if self.block else test_key)
