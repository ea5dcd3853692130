"""Types of the JSON tasks that the planner passes to the scripts on stdin."""

from typing import Any, NotRequired, TypedDict

from skewbench.data.amounts import AmountSource
from skewbench.metrics.base import MetricSpec
from skewbench.pipeline.specs import MethodSpec


class ParseTask(TypedDict):
    source: dict[str, Any]
    """The dataset's config entry, with local paths."""
    change_times: dict[str, int]
    """Maps each path to its `st_ctime_ns` when the file was hashed."""
    parse_key: str
    software: list[Any]
    directory_stem: str
    """Path of the dataset's directory in data/folds/, without the hash of the arrays."""


class SplitTask(TypedDict):
    split_function: str
    """The function that generates the splits, as "module:function"."""
    fold_count: int
    seed: int
    first_repeat: int
    last_repeat: int
    """Inclusive. Repeats are those of cross-validation, or split-half replicates."""


class FileTracking(TypedDict):
    """Parameters of `file_tracking.track_file_reads`."""

    directories: list[str]
    """Directories of checksum records, one for each step that runs user code."""
    checksums: dict[str, str | None]
    """Checksums of the files that were already recorded when the job was planned."""
    named_files: list[str]
    """Existing files whose paths appear in the steps' code or hyperparameters."""
    written_directory: str
    """Records the files that any method writes, such as logs, to exclude from `named_files`."""


class FitTask(TypedDict):
    definition: MethodSpec
    """The steps that this job runs. Upstream steps are loaded from their artifacts."""
    scale: bool
    seed: int
    time_limit: float | None
    """Timeout per split, in seconds."""
    preload: list[str]
    """Modules and kernels that the job needs and that contain no user code."""
    tracking: FileTracking | None
    """None if the steps run only skewbench, scikit-learn and imbalanced-learn code."""
    columns_key: NotRequired[str]
    """`Schema.hash_columns` of the dataset. Present only if a step may take a DataFrame."""
    amounts: AmountSource | None
    """The columns that the definition's `tune_by` names."""


class FinalFitTask(FitTask):
    """Task of a fit on all rows."""

    calibrate: bool


class SaveModelTask(FinalFitTask):
    origin: str


class BatchCommand(TypedDict):
    """One script invocation in a batch."""

    script: str
    arguments: dict[str, list[str]]
    stage_key: str
    is_isolated: bool
    """Whether it runs code that must not share a process."""
    stores_failure: bool
    """Whether a crash is recorded as the command's result instead of failing the job."""


class BatchTask(TypedDict):
    commands: list[BatchCommand]
    tasks: dict[str, FitTask]
    """By `BatchCommand.stage_key`."""
    preload: list[str]


class RunFiles(TypedDict):
    method: str
    definition: MethodSpec
    sweep: Any
    """A `study_description.SweepPoint`, or None."""
    predictions: list[str]
    halves: list[str]
    calibrations: list[str]
    halves_calibrations: list[str]
    outside: list[str]


class ScoreTask(TypedDict):
    runs: list[RunFiles]
    metrics: list[MetricSpec]
    amounts: AmountSource | None
    risk_repeats: int
    seed: int
    against: dict[str, str] | None
    all_pairs: bool
    """See `EvaluationInput.should_compare_all_pairs`."""
    autocorrelation: bool
    """Whether confidence intervals account for autocorrelation in time-ordered data."""


class DescribeTask(TypedDict):
    provenance: dict[str, Any]
    """Its "study" entry is the `StudyDescription`."""
    unimportable_steps: list[str]
    """Names of the steps whose import crashed. Only their own jobs may import them again."""
    tracking_directories: dict[str, list[str]]
    """Maps a run's `origin` to its `FileTracking.directories`."""
