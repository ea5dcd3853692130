"""Random safe undersampling with random border oversampling."""

from dataclasses import dataclass

import numpy as np

from skewbench.resample.base import Resampler
from skewbench.resample.neighborhood import compute_other_class_fraction, is_border, is_safe
from skewbench.resample.sampling import (
    OVERSAMPLING_PERCENT,
    UNDERSAMPLING_PERCENT,
    sample_duplicates,
    sample_without_replacement,
)
from skewbench.resample.training_set import TrainingSet
from skewbench.utils.param_validation import POSITIVE_INTEGER, declare_param


@dataclass(kw_only=True, eq=False, repr=False)
class RsuRbo(Resampler):
    """Remove random safe majority rows, then duplicate random minority border rows.

    A safe row has fewer than half of its `k` neighbors in other classes. A border row has at least
    half, but not all. The SMOTE-PLS paper uses this method as a baseline, named "RSO-RBO", but is
    not its source.

    Parameters
    ----------
    percent : float or None, default=None
        Rows to add, as a percentage of each minority class's border rows. None balances the
        classes.
    remove_percent : float, default=50
        Percentage of each majority class's safe rows to remove.
    k : int, default=5
        Number of nearest neighbors for finding safe and border rows.
    random_state : int, numpy.random.Generator or None, default=None
        Random seed. Estimator only: the workflow passes its own generator to the step.
    """

    name = "rsu-rbo"
    display_name = "random safe undersampling with random border oversampling"
    estimator_name = "RSURBO"

    percent: float | None = declare_param(None, OVERSAMPLING_PERCENT)
    remove_percent: float = declare_param(50, UNDERSAMPLING_PERCENT)
    k: int = declare_param(5, POSITIVE_INTEGER)

    def resample(self, data: TrainingSet, rng: np.random.Generator) -> TrainingSet:
        other_class_fractions = compute_other_class_fraction(data, np.arange(len(data.y)), self.k)

        def select_rows_to_drop(majority_indices: np.ndarray) -> np.ndarray:
            return sample_without_replacement(
                majority_indices[is_safe(other_class_fractions[majority_indices])],
                self.remove_percent,
                rng,
            )

        undersampled = data.undersample(select_rows_to_drop)
        class_borders = data.split_by_class(
            data.minority_indices[is_border(other_class_fractions[data.minority_indices])]
        )
        return undersampled.append_rows(
            *(
                sample_duplicates(undersampled, indices, self.percent, rng)
                for indices in class_borders
            )
        )
