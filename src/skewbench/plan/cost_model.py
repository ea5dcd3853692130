"""Estimate the run time of every kind of job from the size of its data.

The coefficients were measured on one core of a fast processor, on fairly separable data. The
estimates determine block and batch sizes, cluster time requests and the initial ETA of a run. No
score depends on them.
"""

import math
from functools import cache
from typing import NamedTuple

from skewbench.evaluation.study_description import StudyDescription
from skewbench.pipeline.specs import StepSpec
from skewbench.plan.resources import DatasetShape
from skewbench.plan.stages import Stage

JOB_STARTUP_SECONDS = 0.03
FIT_IO_SECONDS = 0.005
ISOLATED_IMPORT_SECONDS = 0.5
"""For a fit that imports user code in a separate process. The actual time is unknown."""
KERNEL_COMPILE_SECONDS = 2.0


class TrainingSetSize(NamedTuple):
    class_counts: tuple[float, ...]
    column_count: int

    @property
    def row_count(self) -> float:
        return sum(self.class_counts)

    def scale_rows(self, fraction: float) -> "TrainingSetSize":
        return TrainingSetSize(
            tuple(count * fraction for count in self.class_counts), self.column_count
        )

    def balance_classes(self, rows_per_class: float) -> "TrainingSetSize":
        return self._replace(class_counts=(rows_per_class,) * len(self.class_counts))


class _CostCoefficients(NamedTuple):
    """Coefficients, in seconds, of a constant term and three terms that grow with the data."""

    constant: float
    linear: float = 0
    """Multiplies rows * columns."""
    pairwise: float = 0
    """Multiplies rows**2 * (columns + 20), as in a neighbor search or an SVM."""
    tree: float = 0
    """Multiplies rows * sqrt(columns), as in a random forest."""

    def estimate_seconds(self, size: TrainingSetSize) -> float:
        row_count, column_count = size.row_count, size.column_count
        seconds_per_row = self.linear * column_count + self.pairwise * row_count * (
            column_count + 20
        )
        return self.constant + row_count * (seconds_per_row + self.tree * math.sqrt(column_count))


_ENCODING_COST = _CostCoefficients(2e-4, linear=8e-9)
_DEFAULT_STEP_COST = _CostCoefficients(2e-4, linear=4e-9)
_SVM_COST = _CostCoefficients(4e-4, linear=8e-9, pairwise=6e-12)
_FULL_NEIGHBOR_SEARCH_COST = _CostCoefficients(3e-4, linear=8e-9, pairwise=2.5e-11)
_AUTO_COST = _CostCoefficients(0.04, tree=3.6e-5)
_THIRD_PARTY_COST = _CostCoefficients(2e-3, linear=5e-7)
_THIRD_PARTY_LINEAR_COST = _CostCoefficients(2e-3, linear=2e-8)
_THIRD_PARTY_ENSEMBLE_COST = _CostCoefficients(0.07, tree=5e-5)
_FULL_NEIGHBOR_SEARCH_STEPS = ("bam", "rbus", "rsu-rbo")
_BALANCING_UNDERSAMPLERS = ("rus", "RandomUnderSampler", "NearMiss", "ClusterCentroids")
_ASSUMED_COMPONENT_COUNT = 10
_FEATURE_IMPORTANCE_FIT_COUNT = 5
_STAGES_WITH_INNER_FOLDS = ("tune", "predict_outside", "model")


def estimate_reference_seconds(size: TrainingSetSize) -> float:
    """Estimate the time of a typical fit: an SVM on a training set balanced by oversampling."""
    return _SVM_COST.estimate_seconds(size.balance_classes(max(size.class_counts)))


def estimate_writer_seconds(job_kind: str, description: StudyDescription) -> float:
    """Estimate the time of a "summary", "cases", "figures" or "report" job of a study."""
    run_count = len(description["runs"])
    row_count = sum(dataset["rows"] for dataset in description["datasets"].values())
    return {
        "summary": run_count * 7e-4,
        "cases": row_count * len(description["methods"]) * 5e-6,
        "figures": 1.2 + run_count * 5e-4,
        "report": 0.3 + run_count * 7e-4,
    }[job_kind]


def estimate_scoring_seconds(shape: DatasetShape, repeat_count: int) -> float:
    """Estimate the time to score a dataset.

    `repeat_count` is the sum over all methods, including split-half replicates.
    """
    return repeat_count * shape.scores_per_row * (2e-3 + shape.row_count * 1e-6)


@cache
def estimate_split_seconds(stage: Stage, size: TrainingSetSize) -> float:
    """Estimate the time of `stage` on one split. `size` is measured before the first step."""
    definition = stage.task["definition"]
    inner_fold_count = (
        definition.get("inner_folds", 1) if stage.kind in _STAGES_WITH_INNER_FOLDS else 1
    )
    if inner_fold_count > 1:
        size = size.scale_rows(1 - 1 / inner_fold_count)
    seconds, candidate_count = _ENCODING_COST.estimate_seconds(size), 1
    for step in _list_upstream_steps(stage):
        size = _estimate_output_size(step, size)
    for step in definition["steps"]:
        if stage.kind in _STAGES_WITH_INNER_FOLDS:
            candidate_count *= math.prod(map(len, step["tune"].values()))
        seconds += candidate_count * _get_cost_coefficients(step).estimate_seconds(size)
        size = _estimate_output_size(step, size)
    return seconds * (
        _FEATURE_IMPORTANCE_FIT_COUNT if stage.kind == "variables" else inner_fold_count
    )


def is_memory_intensive(stage: Stage) -> bool:
    """Return whether `stage` runs third-party code or an inner cross-validation, as `auto` does."""
    definition = stage.task["definition"]
    has_inner_folds = stage.kind != "predict" and definition.get("inner_folds", 1) > 1
    return has_inner_folds or any(
        step["target"] or step["name"] == "auto" for step in definition["steps"]
    )


def _list_upstream_steps(stage: Stage) -> list[StepSpec]:
    if not stage.upstream_stages:
        return []
    return [
        *_list_upstream_steps(stage.upstream_stages[-1]),
        *stage.upstream_stages[-1].task["definition"]["steps"],
    ]


def _get_cost_coefficients(step: StepSpec) -> _CostCoefficients:
    if target := step["target"]:
        if ".ensemble." in target:
            return _THIRD_PARTY_ENSEMBLE_COST
        return _THIRD_PARTY_LINEAR_COST if ".linear_model." in target else _THIRD_PARTY_COST
    if step["name"] == "auto":
        return _AUTO_COST
    if step["kind"] == "classify":
        return _SVM_COST
    return (
        _FULL_NEIGHBOR_SEARCH_COST
        if step["name"] in _FULL_NEIGHBOR_SEARCH_STEPS
        else _DEFAULT_STEP_COST
    )


def _estimate_output_size(step: StepSpec, size: TrainingSetSize) -> TrainingSetSize:
    """Assume that a resampler oversamples to balance, unless it is a known undersampler."""
    name = step["target"] or step["name"]
    if step["kind"] == "reduce":
        return size._replace(column_count=min(size.column_count, _ASSUMED_COMPONENT_COUNT))
    if name.rpartition(".")[2] in _BALANCING_UNDERSAMPLERS:
        rows_per_class = min(size.class_counts)
    elif step["kind"] == "classify" or ".under_sampling." in name:
        return size
    else:
        rows_per_class = max(size.class_counts)
    return size.balance_classes(rows_per_class)
