"""The sample weights of resampled rows."""

import numpy as np

from skewbench.base import Fold
from skewbench.data.sample_weights import normalize_by_class
from skewbench.resample.training_set import RowMapping


def compute_resampled_weights(fold: Fold, row_mapping: RowMapping) -> np.ndarray | None:
    """Give each row the weight of its source row, relative to the mean weight of its class.

    The resampler's row counts then set the class balance. Weights that differ between classes, as
    in a case-control sample, would otherwise undo it.
    """
    if fold.weights is None:
        return None
    source_weights = normalize_by_class(fold.weights, fold.y)
    source_indices = row_mapping.a.copy()
    is_extra = source_indices >= len(fold.y)
    for label in np.unique(row_mapping.y[is_extra]):
        from scipy.spatial import KDTree

        # The sampler does not tell the origin of these rows, so use the nearest row of the class.
        mask, class_rows = is_extra & (row_mapping.y == label), np.flatnonzero(fold.y == label)
        extra_rows = row_mapping.extra[source_indices[mask] - len(fold.y)]
        source_indices[mask] = class_rows[KDTree(fold.X[class_rows]).query(extra_rows)[1]]
    return normalize_by_class(source_weights[source_indices], row_mapping.y)
