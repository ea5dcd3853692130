"""Data classes for the artifacts and jobs of one study."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from skewbench.evaluation.study_description import StudyDescription
from skewbench.jobs.tasks import ScoreTask
from skewbench.plan.fit_job import FitJob
from skewbench.plan.resources import JobResources
from skewbench.plan.split_blocks import SplitBlock


class PlannedArtifact(NamedTuple):
    stage_kind: str
    dataset: str
    method: str | None = None
    is_optional: bool = False
    """Whether the method can be scored without this artifact."""


class ScoringJob(NamedTuple):
    """The task, inputs and resources of the job that scores one dataset."""

    task: ScoreTask
    user_code_files: list[Path]
    """The source files of the metric functions."""
    test_files: list[str]
    rmsep_files: list[str]
    resampling_count_files: list[str]
    resources: JobResources

    def list_run_files(self, *keys: str) -> list[str]:
        """List the paths of all runs under the `RunFiles` `keys`, such as "predictions"."""
        runs: list[dict] = list(map(dict, self.task["runs"]))
        return [path for run in runs for key in keys for path in run[key]]

    @property
    def fit_files(self) -> list[str]:
        keys = ("predictions", "halves", "calibrations", "halves_calibrations", "outside")
        return [*self.list_run_files(*keys), *self.rmsep_files, *self.resampling_count_files]


class FeatureRankingJob(NamedTuple):
    """The inputs of the job that ranks one dataset's features by importance."""

    profile_file: str
    files_by_method: dict[str, list[str]]
    """Each method's feature importance artifacts."""

    @property
    def fit_files(self) -> list[str]:
        return [path for paths in self.files_by_method.values() for path in paths]


class PlannedModel(NamedTuple):
    fit: FitJob
    origin: str


@dataclass
class StudyPlan:
    name: str
    is_default: bool
    description: StudyDescription
    artifacts: dict[str, PlannedArtifact] = field(default_factory=dict)
    """By path."""
    fits: dict[str, FitJob] = field(default_factory=dict)
    """By output path, in topological order."""
    blocks: set[tuple[str, SplitBlock]] = field(default_factory=set)
    """Pairs of `PlannedDataset.name` and a block of that dataset's splits."""
    scoring_jobs: dict[str, ScoringJob] = field(default_factory=dict)
    """By the hash in the output's file name."""
    feature_ranking_jobs: dict[str, FeatureRankingJob] = field(default_factory=dict)
    """By the hash in the output's file name."""
    models: dict[str, PlannedModel] = field(default_factory=dict)
    """By path."""
    dataset_files_by_stage: dict[str, list[str]] = field(default_factory=dict)
    """The paths of each stage kind that has one artifact per dataset, in dataset order."""
    unimportable_steps: set[str] = field(default_factory=set)

    def add_artifact(self, path: str, artifact: PlannedArtifact) -> str:
        self.artifacts[path] = artifact
        return path

    def add_dataset_artifact(self, path: str, stage_kind: str, dataset: str) -> None:
        self.dataset_files_by_stage.setdefault(stage_kind, []).append(
            self.add_artifact(path, PlannedArtifact(stage_kind, dataset))
        )

    def list_stage_files(self, *stage_kinds: str) -> list[str]:
        return [
            path for path, artifact in self.artifacts.items() if artifact.stage_kind in stage_kinds
        ]

    def list_run_files(self, *keys: str) -> list[str]:
        return [path for job in self.scoring_jobs.values() for path in job.list_run_files(*keys)]
