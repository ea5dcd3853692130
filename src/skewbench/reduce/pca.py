"""Principal component analysis."""

import numpy as np

from skewbench.reduce.projection import (
    MIN_VARIANCE_FRACTION,
    CenteredMatrix,
    LinearReducer,
    compute_flip_signs,
)

_MAX_DENSE_SOLVER_SIZE = 200
_MAX_GRAM_MATRIX_SIZE = 2500


class Pca(LinearReducer):
    """Principal component analysis: project onto the directions of highest variance.

    Parameters
    ----------
    components : int or "rmsep", default=4
        Number of components, capped at the rank of X. "rmsep" selects the smallest number, up to
        10, whose cross-validated error in predicting y is within 1% of the minimum.
    random_state : int, numpy.random.Generator or None, default=None
        Random seed. Estimator only: the workflow passes its own generator to the step.
    """

    name = "pca"
    display_name = "principal component analysis"
    estimator_name = "PCA"
    uses_labels = False

    def compute_directions(
        self, data: CenteredMatrix, y: np.ndarray, component_count: int
    ) -> np.ndarray:
        is_wide = len(data.mean) > len(data.X)
        variances, eigenvectors = _compute_top_eigenpairs(data, is_wide, component_count)
        is_nonzero = variances > MIN_VARIANCE_FRACTION * data.total_sum_of_squares
        eigenvectors = eigenvectors[:, is_nonzero]
        if is_wide:
            eigenvectors = data.multiply_transposed(eigenvectors / np.sqrt(variances[is_nonzero]))
        return eigenvectors * compute_flip_signs(eigenvectors)


def _compute_top_eigenpairs(
    data: CenteredMatrix, is_wide: bool, component_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the top eigenvalues and eigenvectors of the Gram matrix, in descending order."""
    size = min(data.X.shape)
    if size <= max(_MAX_DENSE_SOLVER_SIZE, 10 * component_count):
        eigenvalues, eigenvectors = np.linalg.eigh(_compute_gram_matrix(data, is_wide))
    else:
        from scipy.sparse.linalg import LinearOperator, eigsh

        def multiply_by_gram(vector: np.ndarray) -> np.ndarray:
            if is_wide:
                return data.multiply(data.multiply_transposed(vector))
            return data.multiply_transposed(data.multiply(vector))

        gram = (
            _compute_gram_matrix(data, is_wide)
            if size <= _MAX_GRAM_MATRIX_SIZE
            else LinearOperator((size, size), multiply_by_gram, dtype=float)
        )
        eigenvalues, eigenvectors = eigsh(gram, component_count, tol=1e-10, rng=0)
    return eigenvalues[::-1][:component_count], eigenvectors[:, ::-1][:, :component_count]


def _compute_gram_matrix(data: CenteredMatrix, is_wide: bool) -> np.ndarray:
    """Return X X^T if `is_wide`, otherwise X^T X, for the centered X."""
    if not is_wide:
        return data.X.T @ data.X - np.outer(len(data.X) * data.mean, data.mean)
    gram = data.X @ data.X.T
    if data.root_weights is None:
        gram -= gram.mean(axis=0)
        gram -= gram.mean(axis=1, keepdims=True)
    return gram
