"""Random border oversampling."""

from dataclasses import dataclass

import numpy as np

from skewbench.resample.base import Resampler
from skewbench.resample.neighborhood import find_border_rows
from skewbench.resample.sampling import OVERSAMPLING_PERCENT, sample_duplicates
from skewbench.resample.training_set import SyntheticRows, TrainingSet
from skewbench.utils.param_validation import POSITIVE_INTEGER, declare_param


@dataclass(kw_only=True, eq=False, repr=False)
class Rbos(Resampler):
    """Random border oversampling: duplicate random minority border rows.

    A border row has at least half, but not all, of its `k` neighbors in other classes.

    Parameters
    ----------
    percent : float or None, default=None
        Rows to add, as a percentage of each minority class's border rows. None balances the
        classes.
    k : int, default=5
        Number of nearest neighbors for finding border rows.
    random_state : int, numpy.random.Generator or None, default=None
        Random seed. Estimator only: the workflow passes its own generator to the step.
    """

    name = "rbos"
    display_name = "random border oversampling"
    citation = (
        "Bui DH, Vu VT, Dang XT (2017). Random border over-sampling: new border algorithm adds "
        "random samples on the boundary in imbalanced data. Journal of Science and Technology on "
        "Information and Communications 01(CS.01), 45–49. In Vietnamese."
    )
    estimator_name = "RBOS"

    percent: float | None = declare_param(None, OVERSAMPLING_PERCENT)
    k: int = declare_param(5, POSITIVE_INTEGER)

    def resample(self, data: TrainingSet, rng: np.random.Generator) -> TrainingSet:
        def generate_rows(minority_indices: np.ndarray) -> SyntheticRows:
            return sample_duplicates(
                data, find_border_rows(data, minority_indices, self.k), self.percent, rng
            )

        return data.oversample(generate_rows)
