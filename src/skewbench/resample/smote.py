"""SMOTE, the synthetic minority oversampling technique."""

from dataclasses import dataclass

import numpy as np

from skewbench.resample.base import Resampler
from skewbench.resample.sampling import OVERSAMPLING_PERCENT, generate_smote_rows
from skewbench.resample.training_set import SyntheticRows, TrainingSet
from skewbench.utils.param_validation import POSITIVE_INTEGER, declare_param


@dataclass(kw_only=True, eq=False, repr=False)
class Smote(Resampler):
    """SMOTE: interpolate between minority rows and their nearest neighbors in the same class.

    Parameters
    ----------
    percent : float or None, default=None
        Rows to add, as a percentage of each minority class: 200 adds two per row. None uses the
        multiple of 100 that comes closest to balancing the classes.
    k : int, default=5
        Number of nearest neighbors within the class.
    random_state : int, numpy.random.Generator or None, default=None
        Random seed. Estimator only: the workflow passes its own generator to the step.
    """

    name = "smote"
    display_name = "SMOTE"
    citation = (
        "Chawla NV, Bowyer KW, Hall LO, Kegelmeyer WP (2002). SMOTE: synthetic minority "
        "over-sampling technique. Journal of Artificial Intelligence Research 16, 321–357."
    )
    estimator_name = "SMOTE"

    percent: float | None = declare_param(None, OVERSAMPLING_PERCENT)
    k: int = declare_param(5, POSITIVE_INTEGER)

    def resample(self, data: TrainingSet, rng: np.random.Generator) -> TrainingSet:
        def generate_rows(minority_indices: np.ndarray) -> SyntheticRows:
            return generate_smote_rows(
                data,
                minority_indices,
                candidate_indices=minority_indices,
                percent=self.percent,
                k=self.k,
                rng=rng,
            )

        return data.oversample(generate_rows)
