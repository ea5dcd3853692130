"""Borderline-SMOTE1."""

from dataclasses import dataclass

import numpy as np

from skewbench.resample.base import Resampler
from skewbench.resample.neighborhood import find_border_rows
from skewbench.resample.sampling import OVERSAMPLING_PERCENT, generate_smote_rows
from skewbench.resample.training_set import SyntheticRows, TrainingSet
from skewbench.utils.param_validation import POSITIVE_INTEGER, declare_param


@dataclass(kw_only=True, eq=False, repr=False)
class BorderlineSmote1(Resampler):
    """Borderline-SMOTE1: interpolate from minority border rows to neighbors in the same class.

    A border row has at least half, but not all, of its `k` neighbors in other classes.

    Parameters
    ----------
    percent : float or None, default=None
        Rows to add, as a percentage of each minority class's border rows. None uses the multiple of
        100 that comes closest to balancing the classes.
    k : int, default=5
        Number of nearest neighbors for finding border rows and for interpolation.
    random_state : int, numpy.random.Generator or None, default=None
        Random seed. Estimator only: the workflow passes its own generator to the step.
    """

    name = "borderline-smote1"
    display_name = "Borderline-SMOTE1"
    citation = (
        "Han H, Wang WY, Mao BH (2005). Borderline-SMOTE: a new over-sampling method in "
        "imbalanced data sets learning. International Conference on Intelligent Computing, "
        "878–887."
    )
    estimator_name = "BorderlineSMOTE1"

    percent: float | None = declare_param(None, OVERSAMPLING_PERCENT)
    k: int = declare_param(5, POSITIVE_INTEGER)

    def resample(self, data: TrainingSet, rng: np.random.Generator) -> TrainingSet:
        return data.oversample(
            lambda minority_indices: self.generate_rows(data, minority_indices, rng)
        )

    def generate_rows(
        self, data: TrainingSet, minority_indices: np.ndarray, rng: np.random.Generator
    ) -> SyntheticRows:
        border_indices = find_border_rows(data, minority_indices, self.k)
        return generate_smote_rows(
            data,
            border_indices,
            candidate_indices=minority_indices,
            percent=self.percent,
            k=self.k,
            rng=rng,
        )
