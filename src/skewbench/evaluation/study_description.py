"""The resolved description of a study, which the summaries read and provenance.json stores."""

from typing import Any, Literal, NotRequired, TypedDict

from skewbench.data.row_metadata import FeatureSummary, RowFlowStep
from skewbench.loading.dataset_profile import ExternalDataProfile
from skewbench.metrics.base import Metric, MetricSpec
from skewbench.metrics.registry import get_metrics
from skewbench.model_selection.split_half import SplitHalfDesign
from skewbench.pipeline.specs import MethodSpec


class ExternalTestEntry(ExternalDataProfile):
    """A dataset's `test` file."""

    file: str


class DatasetEntry(TypedDict):
    source: dict[str, Any]
    """The config entry. Paths here and in `checksums` are in the format of `to_portable_path`."""
    sha256: str
    checksums: dict[str, str]
    credit: str | None
    rows: int
    features: int
    has_missing_values: NotRequired[bool]
    has_missing_indicators: NotRequired[bool]
    has_categories: NotRequired[bool]
    class_names: list[str]
    class_counts: list[int]
    """Row counts by class index. For a binary target, the positive class is 1."""
    groups: int | None
    notes: list[str]
    findings: list[dict[str, Any]]
    """The fields of each `Finding` of the data checks."""
    folds: int
    planned_folds: int
    """The study's `folds`, or the default for this row count. A small class can reduce `folds`."""
    halving: SplitHalfDesign | None
    """None with `intervals: false`, or if there are too few rows."""
    design: Literal["repeats", "time", "groups", "predefined"]
    """Repeated k-fold, expanding-window time splits, leave-one-group-out, or the `fold` option."""
    repeats: int
    """The study's `repeats`, or the default for this row count; 1 for "time" and "groups"."""
    fold_names: list[str] | None
    """For the designs "time" and "groups", each fold's period or group."""
    flow: list[RowFlowStep]
    characteristics: list[FeatureSummary]
    outside: ExternalTestEntry | None


class SweepEntry(TypedDict):
    name: str
    method: str
    parameter: str
    values: list[Any]


class SweepPoint(TypedDict):
    name: str
    value: Any


class RunEntry(TypedDict):
    """One method on one dataset."""

    dataset: str
    method: str
    definition: MethodSpec
    sweep: SweepPoint | None
    origin: str
    """Hash of the run's data, settings and code. A saved model records the same hash."""
    predictions: list[str]
    halves: list[str]
    calibrations: list[str]
    halves_calibrations: list[str]
    """Like the three lists above: artifact paths, in order of repeats."""
    outside: list[str]
    """The artifact with predictions for the dataset's `test` file, if it has one."""


class StepEntry(TypedDict):
    wording: str
    """Display name, such as "random undersampling"."""
    citation: str | None
    defaults: NotRequired[dict[str, Any]]
    """Default hyperparameters of the step's implementation, which the planner does not import."""


class ControlEntry(TypedDict):
    name: str
    """A method, or a value of `axis`."""
    axis: str | None
    against: dict[str, str]
    """The reference method of each tested method."""


MethodGrid = dict[str, dict[str, str]]
"""For each method that a grid generates, its value on each axis."""


class StudyDescription(TypedDict):
    format: int
    name: str
    title: str | None
    seed: int
    repeats: int
    folds: int
    """The configured or default value. Each dataset's entry has its effective value."""
    scale: bool
    metric: str
    """The main metric's column name."""
    metric_specs: NotRequired[list[MetricSpec]]
    """The specifications of the reported metrics that are not in `METRICS`."""
    intervals: bool
    risks: bool
    risk_repeats: int
    """Number of repeats with calibrated probabilities."""
    variables: bool
    methods: list[str]
    grid: MethodGrid
    control: ControlEntry | None
    large: bool
    """Whether the report omits per-dataset details and leaves them to files."""
    settings: list[dict[str, Any]]
    sweeps: list[SweepEntry]
    rmsep: bool
    census: str | None
    bam_steps: bool
    paper: str | None
    published: dict[str, Any] | None
    datasets: dict[str, DatasetEntry]
    runs: list[RunEntry]
    steps: dict[str, StepEntry]
    """Keyed by the step names used in method definitions."""
    versions: dict[str, str]


def list_multiclass_datasets(description: StudyDescription) -> list[str]:
    """List the datasets with more than two classes."""
    entries = description["datasets"]
    return [name for name, entry in entries.items() if len(entry["class_names"]) > 2]


def get_min_class_count(description: StudyDescription) -> int:
    """Return the smallest class count of any dataset, which selects the metrics' descriptions."""
    return min(len(entry["class_names"]) for entry in description["datasets"].values())


def get_study_metrics(description: StudyDescription, class_count: int = 2) -> dict[str, Metric]:
    """Return the metrics that the study reports, by name."""
    return get_metrics(class_count, description.get("metric_specs", ()))


def get_main_metric(description: StudyDescription, class_count: int = 2) -> Metric:
    return get_study_metrics(description, class_count)[description["metric"]]
