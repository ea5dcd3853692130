"""Borderline-SMOTE2."""

import numpy as np

from skewbench.resample.borderline_smote1 import BorderlineSmote1
from skewbench.resample.neighbors import find_nearest_neighbors
from skewbench.resample.training_set import SyntheticRows, TrainingSet


class BorderlineSmote2(BorderlineSmote1):
    """Borderline-SMOTE2: Borderline-SMOTE1, plus one row per base row toward another class.

    The additional row is less than halfway from the base row to its nearest row of any other class.

    Parameters
    ----------
    percent : float or None, default=None
        Rows to add within the class, as a percentage of each minority class's border rows. None
        uses the multiple of 100 that comes closest to balancing the classes.
    k : int, default=5
        Number of nearest neighbors for finding border rows and for interpolation.
    random_state : int, numpy.random.Generator or None, default=None
        Random seed. Estimator only: the workflow passes its own generator to the step.
    """

    name = "borderline-smote2"
    display_name = "Borderline-SMOTE2"
    estimator_name = "BorderlineSMOTE2"

    def generate_rows(
        self, data: TrainingSet, minority_indices: np.ndarray, rng: np.random.Generator
    ) -> SyntheticRows:
        within_class_rows = super().generate_rows(data, minority_indices, rng)
        base_indices = np.flatnonzero(np.bincount(within_class_rows.base_indices))
        other_class_indices = np.flatnonzero(data.y != data.y[minority_indices[0]])
        neighbor_indices = other_class_indices[
            find_nearest_neighbors(data.X[base_indices], data.X[other_class_indices], 1)[:, 0]
        ]
        return within_class_rows.concatenate(
            SyntheticRows(
                base_indices, neighbor_indices, rng.random(len(base_indices), np.float32) / 2
            )
        )
