"""Plan one study: the fits of every method on every dataset, and a scoring job per dataset."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from skewbench.config.methods import get_built_in_methods
from skewbench.config.metrics import parse_metric_entry
from skewbench.config.portable_paths import with_relative_targets
from skewbench.config.schema import Config
from skewbench.data.amounts import AmountSource
from skewbench.evaluation.study_description import RunEntry, SweepPoint
from skewbench.jobs.tasks import RunFiles, ScoreTask
from skewbench.metrics.base import MetricSpec
from skewbench.metrics.function_metric import complete_function_spec
from skewbench.metrics.registry import resolve_metric
from skewbench.metrics.specs import get_function_target, to_mapping
from skewbench.pipeline.specs import MethodSpec, may_take_dataframe, needs_tuning
from skewbench.pipeline.thresholds import check_threshold_rule
from skewbench.plan.cost_model import estimate_scoring_seconds
from skewbench.plan.datasets import PlannedDataset
from skewbench.plan.fit_job import FitJob
from skewbench.plan.method_resolver import MethodResolver
from skewbench.plan.metric_checks import check_metric, locate_amounts
from skewbench.plan.resources import JobResources, estimate_scoring_megabytes
from skewbench.plan.run_planner import MethodStages, RunPlanner
from skewbench.plan.stages import (
    StageBuilder,
    find_metric_dependencies,
    find_script_dependencies,
    get_amounts_key,
    select_user_files,
)
from skewbench.plan.study_description import (
    add_step_descriptions,
    build_dataset_description,
    build_study_description,
)
from skewbench.plan.study_plan import (
    FeatureRankingJob,
    PlannedArtifact,
    PlannedModel,
    ScoringJob,
    StudyPlan,
)
from skewbench.plan.validation_design import ValidationDesign
from skewbench.plan.weight_support import (
    check_method_supports_weights,
    check_study_supports_weights,
)
from skewbench.utils.code_hash import compute_code_hash
from skewbench.utils.errors import InputError
from skewbench.utils.file_names import build_model_path, compute_short_hash

RMSEP_REPEAT_COUNT = 5


@contextmanager
def prefix_input_errors(prefix: str) -> Iterator[None]:
    """Prepend "`prefix`: " to the message of any InputError raised in the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{prefix}: {error}") from None


class StudyPlanner:
    """Build the `StudyPlan` of one study.

    Parameters
    ----------
    name : str
        The study's name.
    entry : dict
        The study's entry, from `resolve_study_entries`.
    config : dict
        The result of `expand_config`.
    stage_builder : StageBuilder
        Configured with the study's settings.
    resolver : MethodResolver
        Resolves the method entries. The caller closes it.
    """

    def __init__(
        self,
        name: str,
        entry: Config,
        config: Config,
        stage_builder: StageBuilder,
        resolver: MethodResolver,
    ) -> None:
        self.entry = entry
        self.config = config
        self.stage_builder = stage_builder
        self.resolver = resolver
        with prefix_input_errors(f"studies.{name}"):
            self._metric_spec = self._complete_metric_spec(entry["metric"])
            self._metric = resolve_metric(self._metric_spec)
            if self._metric.needs_calibration and not entry["risks"]:
                raise InputError(f"the metric {self._metric.name} needs `risks: true`.")
        self.study = StudyPlan(
            name,
            entry["default"],
            build_study_description(name, entry, config["seed"], self._metric_spec),
        )
        self._method_entries = get_built_in_methods() | config["methods"]
        self._definition_cache: dict[str, MethodSpec] = {}
        self._method_cache: dict[str, MethodStages] = {}

    def plan(self, get_dataset: Callable[[str], PlannedDataset]) -> StudyPlan:
        """Plan the study, calling `get_dataset` with the name of each of its datasets."""
        for dataset_name in self.entry["datasets"]:
            self._add_dataset(dataset_name, get_dataset)
        steps = (
            step for method in self._method_cache.values() for step in method.definition["steps"]
        )
        add_step_descriptions(
            self.study.description, steps, uses_conda=self.stage_builder.uses_conda
        )
        step_names = self.study.description["steps"]
        self.study.unimportable_steps = self.resolver.unimportable_steps.intersection(step_names)
        return self.study

    def _complete_metric_spec(self, spec: MetricSpec) -> MetricSpec:
        """Record a function's conventions in its specification, so that only jobs import it."""
        if target := get_function_target(spec):
            return self.resolver.call_metric_code(target, complete_function_spec, to_mapping(spec))
        return spec

    def _add_dataset(self, dataset_name: str, get_dataset: Callable[[str], PlannedDataset]) -> None:
        entry, study = self.entry, self.study
        # Errors in the methods are raised before the dataset is read.
        self._list_requested_runs(dataset_name, None)
        with prefix_input_errors(f"dataset '{dataset_name}'"):
            data = get_dataset(dataset_name)
            if is_weighted := "weight" in data.source:
                check_study_supports_weights(entry)
            requested_runs = self._list_requested_runs(dataset_name, data)
            for name, method, _ in requested_runs:
                with prefix_input_errors(f"method '{name}'"):
                    if is_weighted:
                        check_method_supports_weights(method.definition)
                    check_threshold_rule(
                        method.definition["cutoff"], len(data.profile.class_counts)
                    )
            metric_specs = [self._metric_spec]
            metric_specs += [
                method.definition.get("tune_by", "gmean") for _, method, _ in requested_runs
            ]
            for spec in {json.dumps(spec): spec for spec in metric_specs}.values():
                check_metric(spec, data, self.resolver)
            amounts = locate_amounts([self._metric_spec], data)
            needs_inner_cv = any(needs_tuning(method.definition) for _, method, _ in requested_runs)
            needs_inner_cv = needs_inner_cv or self._metric.needs_calibration
            design = ValidationDesign.from_profile(
                data.profile, entry, self.config["seed"], needs_inner_cv=needs_inner_cv
            )
        study.description["datasets"][dataset_name] = build_dataset_description(data, design)
        study.add_dataset_artifact(data.arrays_file, "parse", dataset_name)
        study.add_dataset_artifact(data.profile_file, "profile", dataset_name)
        study.add_artifact(data.columns_file, PlannedArtifact("profile", dataset_name))
        if data.test_file:
            study.add_artifact(data.test_file, PlannedArtifact("test", dataset_name))

        run_planner = RunPlanner(
            study, dataset_name, data, design, self.config.get("repeats_per_job")
        )
        schema = data.profile.schema
        schema_key = compute_short_hash(schema.labels, schema.columns, schema.categories)
        runs = []
        for name, method, sweep_point in requested_runs:
            runs.append(run_planner.add_run(name, method, sweep_point))
            origin = compute_short_hash(data.name, schema_key, method.model_stage.name)
            study.description["runs"].append(
                RunEntry(dataset=dataset_name, origin=origin, **runs[-1])
            )
            if not sweep_point:
                path = data.prefix + build_model_path(study.name, dataset_name, name)
                study.models[path] = PlannedModel(FitJob(method.model_stage, data, None), origin)
        self._add_scoring_job(run_planner, sorted(runs, key=lambda run: run["method"]), amounts)
        if entry["variables"]:
            methods = {name: method for name, method, sweep in requested_runs if not sweep}
            importance_files = {
                name: run_planner.add_importance_fits(name, methods[name])
                for name in sorted(methods)
            }
            ranking_job = FeatureRankingJob(data.profile_file, importance_files)
            key = compute_short_hash(
                ranking_job, compute_code_hash(find_script_dependencies("rank_variables"))
            )
            study.feature_ranking_jobs[key] = ranking_job
            path = f"{data.prefix}results/stages/rankings/{data.name}/{key}.npz"
            study.add_dataset_artifact(path, "rank_variables", dataset_name)

    def _list_requested_runs(
        self, dataset_name: str, data: PlannedDataset | None
    ) -> list[tuple[str, MethodStages, SweepPoint | None]]:
        """List the study's methods, and then its sweep points."""
        runs: list[tuple[str, Config, SweepPoint | None]]
        runs = [(name, {}, None) for name in self.entry["methods"]]
        runs += [
            (
                sweep["method"],
                {sweep["parameter"]: value},
                SweepPoint(name=sweep["name"], value=value),
            )
            for sweep in self.entry["sweeps"]
            for value in sweep["values"]
        ]
        return [
            (name, self._get_method_stages(name, dataset_name, overrides, data), sweep_point)
            for name, overrides, sweep_point in runs
        ]

    def _get_method_stages(
        self,
        method_name: str,
        dataset_name: str,
        sweep_overrides: Config,
        data: PlannedDataset | None = None,
    ) -> MethodStages:
        """Resolve a method with the dataset's `settings`. `sweep_overrides` takes precedence."""
        overrides = {
            setting["parameter"]: setting["values"][dataset_name]
            for setting in self.entry["settings"]
            if method_name in map(str, setting["methods"]) and dataset_name in setting["values"]
        }
        overrides |= sweep_overrides
        entry = self._method_entries[method_name]
        time_limit = entry.get("time_limit", self.entry.get("time_limit"))
        has_sample_weights = "weight" in self.config["datasets"].get(dataset_name, {})
        key = json.dumps([method_name, overrides, has_sample_weights])
        if key not in self._definition_cache:
            with prefix_input_errors(f"method '{method_name}'"):
                if "tune_by" in entry:
                    spec = parse_metric_entry(entry["tune_by"], "tune_by")
                    entry = entry | {"tune_by": self._complete_metric_spec(spec)}
                definition = self.resolver.resolve(
                    entry,
                    self._metric_spec,
                    overrides,
                    time_limit,
                    has_sample_weights=has_sample_weights,
                )
            self._definition_cache[key] = with_relative_targets(definition)
        definition = self._definition_cache[key]
        columns_key = data.columns_key if data and may_take_dataframe(definition) else None
        amounts = locate_amounts([definition.get("tune_by", "gmean")], data) if data else None
        stages_key = json.dumps([key, columns_key, amounts])
        if stages_key not in self._method_cache:
            stage_builder = replace(
                self.stage_builder, time_limit=time_limit, columns_key=columns_key, amounts=amounts
            )
            self._method_cache[stages_key] = MethodStages.from_definition(
                stage_builder, definition, entry.get("conda")
            )
        return self._method_cache[stages_key]

    def _add_scoring_job(
        self, run_planner: RunPlanner, runs: list[RunFiles], amounts: AmountSource | None
    ) -> None:
        description, data, splits = (
            self.study.description,
            run_planner.data,
            run_planner.design.splits,
        )
        metrics = [self._metric_spec, *self.entry["secondary_metrics"]]
        dependencies = find_script_dependencies("score_dataset") | find_metric_dependencies(metrics)
        if (paper := description["published"]) and paper["metric"] not in metrics:
            metrics.append(paper["metric"])
        control = description["control"]
        task = ScoreTask(
            runs=runs,
            metrics=metrics,
            amounts=amounts,
            risk_repeats=description["risk_repeats"],
            seed=splits.seed,
            against=control["against"] if control else None,
            all_pairs=description["intervals"] or not description["large"],
            autocorrelation=self.entry["autocorrelation"],
        )
        replicate_splits = run_planner.design.replicate_splits
        repeat_count = len(runs) * (
            splits.last_repeat + (replicate_splits.last_repeat if replicate_splits else 0)
        )
        job = ScoringJob(
            task=task,
            user_code_files=select_user_files(dependencies),
            test_files=[data.test_file] if data.test_file else [],
            rmsep_files=self._add_rmsep_fit(run_planner) if description["rmsep"] else [],
            resampling_count_files=self._add_resampling_count_fit(
                run_planner, description["census"]
            )
            if description["census"]
            else [],
            resources=JobResources(
                estimate_scoring_seconds(data.shape, repeat_count),
                estimate_scoring_megabytes(data.shape, repeat_count),
            ),
        )
        key = compute_short_hash(
            {**task, "amounts": get_amounts_key(amounts)},
            job.rmsep_files,
            job.resampling_count_files,
            compute_code_hash(dependencies),
        )
        self.study.scoring_jobs[key] = job
        path = f"{data.prefix}results/stages/scores/{data.name}/{key}.npz"
        self.study.add_dataset_artifact(path, "score_dataset", run_planner.dataset_name)

    def _add_rmsep_fit(self, run_planner: RunPlanner) -> list[str]:
        stage = self.stage_builder.build_standalone_stage(
            "rmsep", MethodSpec(steps=[], cutoff="default"), None
        )
        run_planner.add_block(block := run_planner.design.splits.truncate(RMSEP_REPEAT_COUNT))
        return [run_planner.add_fit(stage, block, None)]

    def _add_resampling_count_fit(self, run_planner: RunPlanner, method_name: str) -> list[str]:
        step = self._get_method_stages(method_name, run_planner.dataset_name, {}).definition[
            "steps"
        ][0]
        if step["kind"] != "resample" or step["tune"]:
            raise InputError(
                f"census: method '{method_name}' must start with a resampler that has no tuned "
                "hyperparameters."
            )
        step_definition = MethodSpec(steps=[step], cutoff="default")
        stage = self.stage_builder.build_standalone_stage(
            "census", step_definition, self._method_entries[method_name].get("conda")
        )
        return [run_planner.add_fit(stage, None, method_name)]
