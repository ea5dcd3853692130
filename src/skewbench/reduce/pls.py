"""Partial least squares on the binary label, or on one-hot labels for multiclass data (PLS2)."""

import numpy as np

from skewbench.data.unit_counts import count_classes
from skewbench.reduce.projection import (
    MIN_VARIANCE_FRACTION,
    CenteredMatrix,
    LinearReducer,
    binarize_labels,
    compute_flip_signs,
)


class Pls(LinearReducer):
    """Partial least squares: project onto successive directions of highest covariance with y.

    The scores equal those of NIPALS, but are computed without deflating X. See Dayal and MacGregor
    (1997), Journal of Chemometrics 11, 73-85.

    Parameters
    ----------
    components : int or "rmsep", default=4
        Number of components, capped at the rank of X. "rmsep" selects the smallest number, up to
        10, whose cross-validated error in predicting y is within 1% of the minimum.
    random_state : int, numpy.random.Generator or None, default=None
        Random seed. Estimator only: the workflow passes its own generator to the step.
    """

    name = "pls"
    display_name = "partial least squares"
    citation = (
        "Wold S, Sjöström M, Eriksson L (2001). PLS-regression: a basic tool of chemometrics. "
        "Chemometrics and Intelligent Laboratory Systems 58(2), 109–130."
    )
    estimator_name = "PLS"

    def compute_directions(
        self, data: CenteredMatrix, y: np.ndarray, component_count: int
    ) -> np.ndarray:
        rotations, loadings = np.zeros((2, component_count, len(data.mean)))
        min_variance = MIN_VARIANCE_FRACTION * data.total_sum_of_squares
        covariance = data.compute_covariance(binarize_labels(y, count_classes(y)))
        min_covariance_norm = MIN_VARIANCE_FRACTION * np.linalg.norm(covariance)
        for index in range(component_count):
            dominant = _compute_dominant_covariance(covariance)
            if (norm := np.linalg.norm(dominant)) <= min_covariance_norm:
                return rotations[:index].T
            weight = dominant / norm * compute_flip_signs(dominant[:, None])
            rotation = weight - (loadings @ weight) @ rotations
            score = data.multiply(rotation)
            if (variance := score @ score) <= min_variance * (rotation @ rotation):
                return rotations[:index].T
            rotations[index], loadings[index] = rotation, data.multiply_transposed(score) / variance
            covariance = covariance - np.multiply.outer(loadings[index], rotation @ covariance)
        return rotations.T


def _compute_dominant_covariance(covariance: np.ndarray) -> np.ndarray:
    """Return the features' covariance with the combination of classes that maximizes its norm."""
    if covariance.ndim == 1:
        return covariance
    return covariance @ np.linalg.eigh(covariance.T @ covariance)[1][:, -1]
