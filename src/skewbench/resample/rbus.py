"""Random border undersampling."""

from dataclasses import dataclass

import numpy as np

from skewbench.resample.base import Resampler
from skewbench.resample.neighborhood import compute_smaller_class_fraction, is_border
from skewbench.resample.sampling import UNDERSAMPLING_PERCENT, sample_without_replacement
from skewbench.resample.training_set import TrainingSet
from skewbench.utils.param_validation import POSITIVE_INTEGER, declare_param


@dataclass(kw_only=True, eq=False, repr=False)
class Rbus(Resampler):
    """Random border undersampling: remove random majority border rows.

    A border row has at least half, but not all, of its `k` neighbors in smaller classes.

    Parameters
    ----------
    percent : float, default=50
        Percentage of each majority class's border rows to remove.
    k : int, default=5
        Number of nearest neighbors for finding border rows.
    random_state : int, numpy.random.Generator or None, default=None
        Random seed. Estimator only: the workflow passes its own generator to the step.
    """

    name = "rbus"
    display_name = "random border undersampling"
    citation = (
        "Nguyen MP, Tran TAT, Nguyen TH, Dang XT (2015). Random border under-sampling: a new "
        "method reduces random elements on the boundary in imbalanced data. Fundamental and "
        "Applied IT Research (FAIR), 612–619. In Vietnamese."
    )
    estimator_name = "RBUS"

    percent: float = declare_param(50, UNDERSAMPLING_PERCENT)
    k: int = declare_param(5, POSITIVE_INTEGER)

    def resample(self, data: TrainingSet, rng: np.random.Generator) -> TrainingSet:
        def select_rows_to_drop(majority_indices: np.ndarray) -> np.ndarray:
            fractions = compute_smaller_class_fraction(data, majority_indices, self.k)
            border_indices = majority_indices[is_border(fractions)]
            return sample_without_replacement(border_indices, self.percent, rng)

        return data.undersample(select_rows_to_drop)
