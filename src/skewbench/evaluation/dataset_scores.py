"""The scoring results of one dataset: all that score files, figures and the report read of it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from skewbench import artifact
from skewbench.evaluation.calibration_scores import CalibrationScores
from skewbench.evaluation.external_validation import ValidationResult
from skewbench.evaluation.ranking import Estimate, Ranking
from skewbench.evaluation.study_description import SweepPoint
from skewbench.metrics.confusion_matrix import has_every_class
from skewbench.pipeline.specs import MethodSpec
from skewbench.utils.record_codec import RecordCodec, get_import_path


class DiagnosticSummary(NamedTuple):
    """One entry of `Predictions.diagnostics`, aggregated over the training folds."""

    mean: float
    nonzero_count: int
    fold_count: int


class UncalibratedScores(NamedTuple):
    """Scores of uncalibrated probabilities, on the calibrated repeats if there are any."""

    mean_probability: float
    brier: float
    calibration_curve: np.ndarray


class Recommendation(NamedTuple):
    method: str
    best_method: str
    """The best-scoring method among those eligible for recommendation."""
    expected_score: float
    """The primary metric on new rows, corrected for selection bias. NaN without intervals."""


class FailedRun(NamedTuple):
    method: str
    sweep: SweepPoint | None
    missing_outputs: list[str]
    """Such as "intervals". Empty if the method has no results at all."""
    where: str
    why: str
    log: str


class ClassScores(NamedTuple):
    """One-vs-rest scores of one class of a multiclass target. Fields are as in `MethodResult`."""

    class_counts: list[int]
    estimates: dict[str, Estimate]
    calibration: CalibrationScores | None


@dataclass(frozen=True)
class MethodResult:
    """The results of one method on one dataset."""

    definition: MethodSpec
    estimates: dict[str, Estimate]
    confusion_matrices: np.ndarray
    """Counts or summed weights, of shape (repeat_count, fold_count, class_count, class_count)."""
    fold_scores: np.ndarray
    """Structured array of shape (repeat_count, fold_count), with one field per metric."""
    roc_curve: np.ndarray
    precision_recall_curve: np.ndarray
    """Like `roc_curve`: the mean and standard deviation over repeats, at `CURVE_GRID`.

    For a multiclass target, the one-vs-rest curves are averaged.
    """
    calibration: CalibrationScores | None
    uncalibrated: UncalibratedScores | None
    fold_validations: list[ValidationResult]
    """Results of the individual folds, if a fold may be a period or a group."""
    external_validation: ValidationResult | None
    diagnostics: dict[str, DiagnosticSummary]
    best_param_counts: dict[str, dict[str, int]]
    """For each hyperparameter, the number of folds in which tuning selected each value."""
    runtime_seconds: float
    class_scores: list[ClassScores] = field(default_factory=list)
    """Empty for a binary target."""
    weighted_row_counts: list[int] | None = None
    """With sample weights, the `class_counts`, which `confusion_matrices` then do not give."""

    @property
    def is_weighted(self) -> bool:
        return self.weighted_row_counts is not None

    @property
    def class_counts(self) -> list[int]:
        """Number of rows of each class that a repeat tests."""
        return self.weighted_row_counts or self.class_totals.tolist()

    @property
    def class_totals(self) -> np.ndarray:
        """Like `class_counts`, but sums of weights if there are any."""
        return self.confusion_matrices[0].sum(axis=(0, 2))

    @property
    def undefined_fold_count(self) -> int:
        """Number of test folds that lack a class."""
        return int(np.sum(~has_every_class(self.confusion_matrices)))


@dataclass(frozen=True)
class DatasetScores:
    """The results of all methods on one dataset."""

    method_results: dict[str, MethodResult]
    """Results of the study's methods that finished, sorted by name."""
    rankings: dict[str, Ranking]
    """One ranking per requested metric, and one by ROC AUC."""
    control_ranking: Ranking | None
    """Ranking by the study's metric, adjusted only for the comparisons with the control."""
    recommendation: Recommendation | None
    """Based on the study's metric. None if no method is eligible."""
    sweep_rankings: dict[str, dict[str, Ranking]]
    """Keyed by sweep and metric. The methods of these rankings are the swept values as strings."""
    failures: list[FailedRun]
    rmsep: dict[str, np.ndarray]
    resampling_counts: dict[str, int]
    sweep_seconds: dict[str, float] = field(default_factory=dict)
    """Total job time of each sweep's fits."""
    time_block_count: int = 0
    """Number of jackknife blocks behind the confidence intervals; 0 for split-half intervals."""
    constant_scores: list[float] = field(default_factory=list)
    """The study's metric if every row is predicted as each class. Empty if it has no threshold."""

    def save(self, path: str | Path) -> None:
        arrays: artifact.Arrays = {}
        artifact.save(path, {"scores": _CODEC.encode(self, arrays)}, arrays)

    @classmethod
    def load(cls, path: str | Path) -> "DatasetScores":
        header, arrays = artifact.load(path)
        return _CODEC.decode(header["scores"], arrays)


_RECORD_TYPES = {
    record_type.__name__: get_import_path(record_type)
    for record_type in (
        DatasetScores,
        MethodResult,
        ClassScores,
        CalibrationScores,
        UncalibratedScores,
        ValidationResult,
        Ranking,
        Estimate,
        DiagnosticSummary,
        Recommendation,
        FailedRun,
    )
}
_CODEC = RecordCodec(_RECORD_TYPES)
