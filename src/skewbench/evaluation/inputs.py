"""The input of scoring: one dataset's labels and the predictions of all its methods."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from skewbench.data.predictions import ExternalPredictions, Predictions
from skewbench.evaluation.study_description import SweepPoint
from skewbench.metrics.base import MetricSpec
from skewbench.pipeline.specs import MethodSpec
from skewbench.utils.errors import MethodFailure


@dataclass(frozen=True)
class MethodRun:
    """The outputs of one method on one dataset."""

    method: str
    definition: MethodSpec
    sweep: SweepPoint | None
    predictions: Predictions | None
    """None if the method failed."""
    split_half_predictions: Predictions | None
    """None if the study has no split-half replicates, or the method failed on them."""
    failure: MethodFailure | None = None
    missing_outputs: Sequence[str] = ("intervals",)
    """The outputs lost to `failure`, if the method still has `predictions`."""
    external_predictions: ExternalPredictions | None = None
    """Predictions for the dataset's `test` file, from a model fitted on the full dataset."""


@dataclass(frozen=True)
class EvaluationInput:
    y: np.ndarray
    """Class indices. For a binary target, the positive class is 1."""
    groups: np.ndarray | None
    runs: list[MethodRun]
    """Sorted by method name, regardless of the order in the config."""
    metric_specs: Sequence[MetricSpec]
    """Metrics to compare methods by: the study's, then its paper's or its declared costs."""
    seed: int
    control_by_method: dict[str, str] | None = None
    """With a control: the reference method of each tested method."""
    should_compare_all_pairs: bool = True
    """Whether to compare all pairs, which the recommendation needs if there are intervals."""
    external_y: np.ndarray | None = None
    external_groups: np.ndarray | None = None
    """Like `external_y`, from the dataset's `test` file if it has one."""
    rmsep: dict[str, np.ndarray] = field(default_factory=dict)
    """For "pls" and "pca": cross-validated RMSEP per repeat, for 0, 1, ... components."""
    resampling_counts: dict[str, int] = field(default_factory=dict)
    """Row counts from applying the study's `census` method once to all rows.

    The keys are `border`, `added`, `removed`, and the resulting `minority` and `majority`.
    """
    time_blocks: np.ndarray | None = None
    """For autocorrelated time-ordered rows, the result of `assign_time_blocks`."""
    time: np.ndarray | None = None
    weights: np.ndarray | None = None
    external_weights: np.ndarray | None = None
    """The sample weights of the rows of `y` and of `external_y`."""
    amounts: dict[str, np.ndarray] = field(default_factory=dict)
    external_amounts: dict[str, np.ndarray] = field(default_factory=dict)
    """The columns that `metric_specs` name, for the rows of `y` and of `external_y`."""
