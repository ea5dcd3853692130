"""Plan the fit jobs and artifacts that run a study's methods on one dataset."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from skewbench.evaluation.study_description import SweepPoint, get_main_metric
from skewbench.inspection.perturbation import IMPORTANCE_REPEAT_COUNT
from skewbench.jobs.tasks import RunFiles
from skewbench.pipeline.specs import MethodSpec
from skewbench.plan.cost_model import estimate_reference_seconds, estimate_split_seconds
from skewbench.plan.datasets import PlannedDataset
from skewbench.plan.fit_job import FitJob
from skewbench.plan.split_blocks import SplitBlock, partition_repeats
from skewbench.plan.stages import Stage, StageBuilder
from skewbench.plan.study_description import MAX_CALIBRATION_REPEAT_COUNT
from skewbench.plan.study_plan import PlannedArtifact, StudyPlan
from skewbench.plan.validation_design import ValidationDesign


class MethodStages(NamedTuple):
    """Every stage that a study may run for one method."""

    definition: MethodSpec
    prediction_stages: list[Stage]
    """The stages that produce its out-of-fold predictions, in order."""
    inner_cv_stage: Stage
    """The inner cross-validation. Calibration needs it even if the method tunes nothing."""
    importance_stage: Stage
    external_validation_stage: Stage
    model_stage: Stage

    @classmethod
    def from_definition(
        cls, stage_builder: StageBuilder, definition: MethodSpec, environment: str | None
    ) -> "MethodStages":
        stages = stage_builder.build_prediction_stages(definition, environment)
        return cls(
            definition=definition,
            prediction_stages=stages,
            inner_cv_stage=stage_builder.build_standalone_stage("tune", definition, environment),
            importance_stage=stage_builder.build_standalone_stage(
                "variables", definition, environment, stages[-1].tuning_stage
            ),
            external_validation_stage=stage_builder.build_standalone_stage(
                "predict_outside", definition, environment
            ),
            model_stage=stage_builder.build_standalone_stage("model", definition, environment),
        )


@dataclass(frozen=True)
class RunPlanner:
    """Register one dataset's fit jobs and their artifacts in `study`."""

    study: StudyPlan
    dataset_name: str
    data: PlannedDataset
    design: ValidationDesign
    block_size: int | None

    def add_run(self, method_name: str, method: MethodStages, sweep: SweepPoint | None) -> RunFiles:
        """Register the fits that scoring needs for one method or sweep point."""
        description = self.study.description
        splits, replicate_splits = self.design.splits, self.design.replicate_splits
        metric_needs_calibration = get_main_metric(description).needs_calibration
        is_calibrated = description["risks"] and self.design.supports_inner_cv
        files = RunFiles(
            method=method_name,
            definition=method.definition,
            sweep=sweep,
            predictions=self.add_stage_fits(method_name, method.prediction_stages, splits),
            halves=self.add_stage_fits(
                method_name, method.prediction_stages, replicate_splits, is_optional=True
            )
            if replicate_splits
            else [],
            calibrations=[],
            halves_calibrations=[],
            outside=[],
        )
        if is_calibrated and (metric_needs_calibration or not sweep):
            repeat_count = description["risk_repeats"]
            files["calibrations"] = self._add_calibration_fits(
                method_name, method, splits, repeat_count
            )
        if is_calibrated and metric_needs_calibration and replicate_splits:
            files["halves_calibrations"] = self.add_stage_fits(
                method_name, [method.inner_cv_stage], replicate_splits, is_optional=True
            )
        if self.data.test_file and not sweep:
            files["outside"] = [self.add_fit(method.external_validation_stage, None, method_name)]
        return files

    def add_importance_fits(self, method_name: str, method: MethodStages) -> list[str]:
        stages = [
            stage
            for stage in (method.importance_stage.tuning_stage, method.importance_stage)
            if stage
        ]
        return self.add_stage_fits(
            method_name,
            stages,
            self.design.splits.truncate(IMPORTANCE_REPEAT_COUNT),
            is_optional=True,
        )

    def add_stage_fits(
        self,
        method_name: str,
        stages: list[Stage],
        splits: SplitBlock,
        *,
        is_optional: bool = False,
    ) -> list[str]:
        """Register each stage on each block of `splits`, and return the last stage's paths."""
        size = splits.get_training_size(self.data.size)
        split_seconds = estimate_reference_seconds(size)
        # Stored preprocessing stages use the same blocks in all methods, so they can be shared.
        if not stages[-1].upstream_stages:
            method_seconds = max(split_seconds, estimate_split_seconds(stages[0], size))
            # Slow methods get longer jobs, since each job pays for its imports and its folds file.
            split_seconds = math.sqrt(split_seconds * method_seconds)
        blocks = partition_repeats(splits, self.data.shape, split_seconds, self.block_size)
        for block in blocks:
            self.add_block(block)
        for stage in stages:
            artifact = PlannedArtifact(stage.kind, self.dataset_name, method_name, is_optional)
            fits_by_path = {
                fit.path: fit for fit in (FitJob(stage, self.data, block) for block in blocks)
            }
            self.study.fits |= fits_by_path
            paths = [self.study.add_artifact(path, artifact) for path in fits_by_path]
        return paths

    def add_block(self, block: SplitBlock) -> None:
        self.study.blocks.add((self.data.name, block))
        self.study.add_artifact(
            f"{self.data.directory}/{block.name}.npz", PlannedArtifact("folds", self.dataset_name)
        )

    def add_fit(self, stage: Stage, block: SplitBlock | None, method_name: str | None) -> str:
        fit = FitJob(stage, self.data, block)
        self.study.fits[fit.path] = fit
        return self.study.add_artifact(
            fit.path, PlannedArtifact(stage.kind, self.dataset_name, method_name)
        )

    def _add_calibration_fits(
        self, method_name: str, method: MethodStages, splits: SplitBlock, repeat_count: int
    ) -> list[str]:
        # A tuned method already runs the inner cross-validation on every split.
        if method.prediction_stages[0] is method.inner_cv_stage:
            return self.add_stage_fits(method_name, [method.inner_cv_stage], splits)
        # Every metric needs the first repeats. As separate blocks, they are reused on rescoring.
        blocks = [splits.truncate(min(repeat_count, MAX_CALIBRATION_REPEAT_COUNT))]
        if (first_repeat := blocks[0].last_repeat + 1) <= min(repeat_count, splits.last_repeat):
            blocks.append(replace(splits, first_repeat=first_repeat).truncate(repeat_count))
        return [
            path
            for block in blocks
            for path in self.add_stage_fits(
                method_name, [method.inner_cv_stage], block, is_optional=True
            )
        ]
