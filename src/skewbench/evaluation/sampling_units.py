"""Independent sampling units (rows or groups), and cluster-robust standard errors.

These treat the predictions as fixed. They are used where no split-half replicates are available to
capture the variance of training.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from skewbench.data.sample_weights import count_effective_class_units
from skewbench.data.unit_counts import count_units_per_class
from skewbench.evaluation.ranking import ALPHA
from skewbench.model_selection.split_half import MIN_CLASS_UNIT_COUNT

_MIN_VARIANCE_UNIT_COUNT = 3

SamplingUnitKind = Literal["rows", "groups", "rows of few groups"]
"""With too few groups to estimate between-group variance, intervals are conditional on them."""


@dataclass(frozen=True)
class SamplingUnits:
    kind: SamplingUnitKind
    unit_indices: np.ndarray
    """Each row's unit index. The indices are consecutive from 0."""
    class_unit_counts: np.ndarray
    """Number of units that contain each class."""
    class_effective_counts: np.ndarray
    """Like `class_unit_counts`, but Kish's effective sample sizes if there are weights."""
    variance_unit_count: float
    """How many units the rarest class's variance estimate rests on: Satterthwaite's count."""
    width_factor: float = 1.0
    """Multiplier of every interval's width, for error that fixed predictions do not show."""

    @classmethod
    def from_labels(
        cls,
        y: np.ndarray,
        groups: np.ndarray | None,
        class_count: int = 2,
        weights: np.ndarray | None = None,
    ) -> "SamplingUnits":
        kind: SamplingUnitKind = "rows"
        unit_indices = np.arange(len(y))
        if groups is not None:
            group_ids, group_indices = np.unique(groups, return_inverse=True)
            if len(group_ids) >= MIN_CLASS_UNIT_COUNT:
                kind, unit_indices = "groups", group_indices
            elif len(group_ids) < len(y):
                kind = "rows of few groups"
        counts = effective_counts = np.array(count_units_per_class(y, unit_indices, class_count))
        variance_unit_count = counts.min()
        if weights is not None:
            effective_counts, variance_counts = (
                count_effective_class_units(y, unit_indices, class_count, weights**power)
                for power in (1, 2)
            )
            variance_unit_count = max(variance_counts.min(), _MIN_VARIANCE_UNIT_COUNT)
        return cls(kind, unit_indices, counts, effective_counts, variance_unit_count)

    @property
    def unit_count(self) -> int:
        return int(self.unit_indices.max()) + 1

    @property
    def has_enough_units(self) -> bool:
        """Whether the variance within each class can be estimated."""
        return bool(self.class_effective_counts.min().round() >= MIN_CLASS_UNIT_COUNT)

    @property
    def critical_value(self) -> float:
        """Student's t quantile, with degrees of freedom from the rarest class.

        That class contributes most of the error.
        """
        if not self.has_enough_units:
            return np.nan
        return self.width_factor * float(stdtrit(self.variance_unit_count - 1, 1 - ALPHA / 2))

    def compute_standard_error(self, influence: np.ndarray) -> float:
        """Compute the sandwich estimate from `influence`, each row's contribution to the error."""
        if not self.has_enough_units:
            return np.nan
        unit_sums = np.bincount(self.unit_indices, influence)
        return float(np.sqrt(unit_sums @ unit_sums * self.unit_count / (self.unit_count - 1)))
