"""Random undersampling."""

from dataclasses import dataclass

import numpy as np

from skewbench.resample.base import Resampler
from skewbench.resample.sampling import UNDERSAMPLING_PERCENT, sample_without_replacement
from skewbench.resample.training_set import TrainingSet
from skewbench.utils.param_validation import declare_param, make_choice_constraint


@dataclass(kw_only=True, eq=False, repr=False)
class Rus(Resampler):
    """Random undersampling: remove random majority rows.

    Parameters
    ----------
    percent : float or None, default=None
        Percentage of each majority class to remove. None balances the classes.
    random_state : int, numpy.random.Generator or None, default=None
        Random seed. Estimator only: the workflow passes its own generator to the step.
    """

    name = "rus"
    display_name = "random undersampling"
    estimator_name = "RUS"
    uses_distances = False

    percent: float | None = declare_param(
        None, UNDERSAMPLING_PERCENT | make_choice_constraint(None)
    )

    def resample(self, data: TrainingSet, rng: np.random.Generator) -> TrainingSet:
        def select_rows_to_drop(majority_indices: np.ndarray) -> np.ndarray:
            balancing_percent = (
                100 * (len(majority_indices) - data.class_sizes.min()) / len(majority_indices)
            )
            return sample_without_replacement(
                majority_indices, balancing_percent if self.percent is None else self.percent, rng
            )

        return data.undersample(select_rows_to_drop)
