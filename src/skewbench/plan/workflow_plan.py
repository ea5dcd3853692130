"""The plan of all studies in a config, in which the Snakemake rules look up their wildcards."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from skewbench.bundle import list_source_files
from skewbench.config.expansion import expand_config
from skewbench.config.schema import Config, validate_config
from skewbench.config.studies import resolve_study_entries
from skewbench.plan.datasets import DOWNLOAD_DIRECTORY, PlannedDataset, plan_dataset
from skewbench.plan.fit_job import FitJob
from skewbench.plan.method_resolver import MethodResolver
from skewbench.plan.split_blocks import SplitBlock
from skewbench.plan.stages import Stage, StageBuilder
from skewbench.plan.study_outputs import StudyOutputs
from skewbench.plan.study_plan import FeatureRankingJob, PlannedModel, ScoringJob, StudyPlan
from skewbench.plan.study_planner import StudyPlanner
from skewbench.utils.files import get_initial_ctime


@dataclass
class WorkflowPlan:
    """The stages, jobs and output files of the planned studies.

    It starts empty, because a study can be planned only after its datasets are parsed.
    """

    config: Config
    study_entries: dict[str, Config]
    """The entries of all studies, including those that are not planned."""
    uses_conda: bool
    prefix: str
    """The Snakemake module's `prefix` directory, with a trailing slash. Prepended to every path."""
    studies: dict[str, StudyPlan] = field(default_factory=dict)
    study_outputs: dict[str, StudyOutputs] = field(default_factory=dict)
    data: dict[str, PlannedDataset] = field(default_factory=dict)
    blocks: dict[str, SplitBlock] = field(default_factory=dict)
    stages: dict[str, Stage] = field(default_factory=dict)
    fits: dict[str, FitJob] = field(default_factory=dict)
    scoring_jobs: dict[str, ScoringJob] = field(default_factory=dict)
    feature_ranking_jobs: dict[str, FeatureRankingJob] = field(default_factory=dict)
    models: dict[str, PlannedModel] = field(default_factory=dict)
    critical_path_seconds: dict[str, float] = field(default_factory=dict)
    """By fit path, the estimated time of the fit plus its longest chain of dependent fits."""
    last_source_change: int = 0
    """The latest ctime, in ns, of any hashed source file. A job fails if one has changed since."""

    @classmethod
    def from_config(
        cls, config: Any, *, uses_conda: bool = False, prefix: str = ""
    ) -> "WorkflowPlan":
        """Validate and expand a config, without reading any dataset.

        Parameters
        ----------
        config : object
            The parsed YAML.
        uses_conda : bool, default=False
            Whether jobs run in conda environments, which are then part of every artifact key.
        prefix : str, default=""
            The Snakemake module's `prefix` directory, with a trailing slash.

        Returns
        -------
        WorkflowPlan
            A plan without studies. `add_studies` adds them.
        """
        config = expand_config(validate_config(config))
        plan = cls(config, resolve_study_entries(config), uses_conda, prefix)
        plan.last_source_change = max(get_initial_ctime(Path(file)) for file in list_source_files())
        return plan

    @classmethod
    def build_all_studies(cls, config: Any, *, uses_conda: bool = False) -> "WorkflowPlan":
        """Plan every study in `config`. Datasets without stored artifacts are parsed in memory."""
        plan = cls.from_config(config, uses_conda=uses_conda)

        @cache
        def get_dataset(name: str) -> PlannedDataset:
            return plan_dataset(name, plan.config, DOWNLOAD_DIRECTORY, uses_conda=uses_conda)

        plan.add_studies(plan.study_entries, get_dataset)
        return plan

    def add_studies(
        self, names: Iterable[str], get_dataset: Callable[[str], PlannedDataset]
    ) -> None:
        """Plan the studies in `names`. `get_dataset` maps a dataset name to the parsed dataset."""
        with MethodResolver() as resolver:
            for name in names:
                entry, seed = self.study_entries[name], self.config["seed"]
                stage_builder = StageBuilder(
                    self.stages,
                    entry["scale"],
                    seed,
                    self.uses_conda,
                    entry["risks"],
                    None,
                    self.prefix,
                )
                planner = StudyPlanner(name, entry, self.config, stage_builder, resolver)
                self._add_study(planner.plan(get_dataset))
                self.data |= {data.name: data for data in map(get_dataset, entry["datasets"])}
        user_files = {file for stage in self.stages.values() for file in stage.user_code_files}
        user_files.update(*(job.user_code_files for job in self.scoring_jobs.values()))
        self.last_source_change = max(
            [self.last_source_change, *map(get_initial_ctime, user_files)]
        )
        downstream_seconds: dict[str | None, float] = {}
        for path, fit in reversed(self.fits.items()):
            self.critical_path_seconds[path] = fit.estimated_seconds + downstream_seconds.get(
                path, 0
            )
            downstream_seconds[fit.parent_path] = max(
                downstream_seconds.get(fit.parent_path, 0), self.critical_path_seconds[path]
            )

    @property
    def default_studies(self) -> list[str]:
        return [name for name, entry in self.study_entries.items() if entry["default"]]

    @property
    def artifact_paths(self) -> set[str]:
        description_paths = {outputs.description_path for outputs in self.study_outputs.values()}
        return description_paths.union(*(study.artifacts for study in self.studies.values()))

    def _add_study(self, study: StudyPlan) -> None:
        self.studies[study.name] = study
        self.study_outputs[study.name] = StudyOutputs.from_study_plan(
            study, uses_conda=self.uses_conda, prefix=self.prefix
        )
        self.fits |= study.fits
        self.scoring_jobs |= study.scoring_jobs
        self.feature_ranking_jobs |= study.feature_ranking_jobs
        self.models |= study.models
        self.blocks |= {block.name: block for _, block in study.blocks}
