"""SPY, which relabels majority rows near the minority class."""

from dataclasses import dataclass

import numpy as np

from skewbench.resample.base import Resampler
from skewbench.resample.neighborhood import find_row_neighbors, is_safe
from skewbench.resample.training_set import TrainingSet
from skewbench.utils.param_validation import POSITIVE_INTEGER, declare_param


@dataclass(kw_only=True, eq=False, repr=False)
class Spy(Resampler):
    """SPY: assign the label of each safe minority row to its neighbors in larger classes.

    A safe row has fewer than half of its `k` neighbors in other classes.

    Parameters
    ----------
    k : int, default=5
        Number of nearest neighbors.
    random_state : int, numpy.random.Generator or None, default=None
        Estimator only. Has no effect, as the method is deterministic.
    """

    name = "spy"
    display_name = "SPY"
    citation = (
        "Dang XT, Tran DH, Hirose O, Satou K (2015). SPY: a novel resampling method for improving"
        " classification performance in imbalanced data. Seventh International Conference on "
        "Knowledge and Systems Engineering, 280–285."
    )
    estimator_name = "SPY"

    k: int = declare_param(5, POSITIVE_INTEGER)

    def resample(self, data: TrainingSet, rng: np.random.Generator) -> TrainingSet:
        # Sort by class size, so that the smallest class gets a row that neighbors multiple classes.
        minority_indices = data.minority_indices[
            np.argsort(data.get_class_size_ranks(data.minority_indices), kind="stable")
        ]
        neighbor_indices = find_row_neighbors(data, minority_indices, self.k)
        safe_mask = is_safe(
            (data.y[neighbor_indices] != data.y[minority_indices, None]).mean(axis=1)
        )
        relabel_mask = safe_mask[:, None] & (
            data.get_class_size_ranks(neighbor_indices)
            > data.get_class_size_ranks(minority_indices)[:, None]
        )
        spy_indices, first_positions = np.unique(neighbor_indices[relabel_mask], return_index=True)
        label_source_indices = minority_indices[np.nonzero(relabel_mask)[0][first_positions]]
        return data.assign_labels(spy_indices, data.y[label_source_indices])
