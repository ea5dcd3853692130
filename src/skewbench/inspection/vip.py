"""Variable importance in projection (VIP): each feature's part in the variance PLS explains."""

import numpy as np

from skewbench.base import Fold
from skewbench.data.predictions import get_scored_classes
from skewbench.pipeline.specs import StepSpec
from skewbench.reduce.pls import Pls


def compute_vip_scores(step: StepSpec, reduced_fold: Fold) -> np.ndarray | None:
    """Return a VIP score per input column of `step`, or None if `step` is not PLS.

    `reduced_fold` is the output of `step`.
    """
    if step["kind"] != "reduce":
        return None
    reducer = reduced_fold.fitted_steps[-1]
    if step["name"] == Pls.name:
        # The directions are the orthonormal weights times a triangular matrix.
        weights = np.linalg.qr(reducer.directions)[0]
    elif hasattr(getattr(reducer, "estimator", None), "x_weights_"):
        weights = reducer.estimator.x_weights_
    else:
        return None
    components = reduced_fold.X - reduced_fold.X.mean(axis=0)
    sums_of_squares = (components**2).sum(axis=0)
    class_indicators = np.equal.outer(
        get_scored_classes(len(reduced_fold.class_counts)), reduced_fold.y
    )
    explained_variance = np.sum((class_indicators @ components) ** 2, axis=0)
    explained_variance /= np.where(sums_of_squares > 0, sums_of_squares, np.inf)
    if not explained_variance.any():
        return np.zeros(len(weights))
    return np.sqrt(len(weights) * (weights**2 @ explained_variance) / explained_variance.sum())


def aggregate_by_source_column(vip_scores: np.ndarray, source_columns: np.ndarray) -> np.ndarray:
    """Aggregate `vip_scores` per unique source column, in ascending order.

    The root mean square keeps 1 as the score of an average column.
    """
    _, column_indices = np.unique(source_columns, return_inverse=True)
    return np.sqrt(np.bincount(column_indices, vip_scores**2) / np.bincount(column_indices))
