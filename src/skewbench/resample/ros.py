"""Random oversampling."""

from dataclasses import dataclass

import numpy as np

from skewbench.resample.base import Resampler
from skewbench.resample.sampling import OVERSAMPLING_PERCENT, sample_duplicates
from skewbench.resample.training_set import TrainingSet
from skewbench.utils.param_validation import declare_param


@dataclass(kw_only=True, eq=False, repr=False)
class Ros(Resampler):
    """Random oversampling: duplicate random minority rows.

    Parameters
    ----------
    percent : float or None, default=None
        Rows to add, as a percentage of each minority class. None balances the classes.
    random_state : int, numpy.random.Generator or None, default=None
        Random seed. Estimator only: the workflow passes its own generator to the step.
    """

    name = "ros"
    display_name = "random oversampling"
    estimator_name = "ROS"
    uses_distances = False

    percent: float | None = declare_param(None, OVERSAMPLING_PERCENT)

    def resample(self, data: TrainingSet, rng: np.random.Generator) -> TrainingSet:
        return data.oversample(
            lambda minority_indices: sample_duplicates(data, minority_indices, self.percent, rng)
        )
