"""Shared code of PCA and PLS: a linear projection of centered features."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skewbench.base import Fold
from skewbench.reduce.base import Reducer
from skewbench.utils.param_validation import POSITIVE_INTEGER, declare_param, make_choice_constraint

# A direction with less than this fraction of the total variance is rounding error.
MIN_VARIANCE_FRACTION = 1e-12


@dataclass(frozen=True)
class Projection:
    centre: np.ndarray
    directions: np.ndarray
    """Shape (n_features, n_components)."""

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X @ self.directions - self.centre @ self.directions


class CenteredMatrix(NamedTuple):
    """X minus its column means, without a copy: matrix products are corrected for the mean."""

    X: np.ndarray
    mean: np.ndarray
    total_sum_of_squares: float
    """The sum of squares about the mean."""
    root_weights: np.ndarray | None = None
    """Square roots of the sample weights. If set, `X` is centered, then multiplied by them."""

    @classmethod
    def from_weighted_rows(cls, centered_X: np.ndarray, weights: np.ndarray) -> "CenteredMatrix":
        root_weights = np.sqrt(weights)
        X = centered_X * root_weights[:, None]
        return cls(X, np.zeros(X.shape[1]), float(np.vdot(X, X)), root_weights)

    def compute_covariance(self, targets: np.ndarray) -> np.ndarray:
        """Return the sums of products of the centered columns with `targets`."""
        return self.multiply_transposed(
            targets if self.root_weights is None else (targets.T * self.root_weights).T
        )

    @classmethod
    def from_array(cls, X: np.ndarray) -> "CenteredMatrix":
        mean, flat_values = np.ones(len(X)) @ X / len(X), X.ravel(order="K")
        return cls(X, mean, flat_values @ flat_values - len(X) * (mean @ mean))

    def multiply(self, direction: np.ndarray) -> np.ndarray:
        return self.X @ direction - self.mean @ direction

    def multiply_transposed(self, weights: np.ndarray) -> np.ndarray:
        """Return (X - mean).T @ weights."""
        if self.root_weights is not None:
            return self.X.T @ weights
        return self.X.T @ (weights - weights.mean(axis=0))


@dataclass(kw_only=True, eq=False, repr=False)
class LinearReducer(Reducer):
    supports_weights = True

    components: int | str = declare_param(4, POSITIVE_INTEGER | make_choice_constraint("rmsep"))

    def get_requested_component_count(self) -> int:
        return int(self.components)

    def compute_directions(
        self, data: CenteredMatrix, y: np.ndarray, component_count: int
    ) -> np.ndarray:
        """Return at most `component_count` directions, as columns, with uncorrelated scores."""
        raise NotImplementedError

    def fit_reducer_on_fold(self, fold: Fold, rng: np.random.Generator) -> Projection:
        return self.fit_reducer(fold.X, fold.y, rng, fold.weights)

    def fit_reducer(
        self,
        X: np.ndarray,
        y: np.ndarray,
        rng: np.random.Generator,
        weights: np.ndarray | None = None,
    ) -> Projection:
        origin, data = 0, CenteredMatrix.from_array(X)
        if weights is not None:
            origin = X[0] + np.average(X - X[0], axis=0, weights=weights)
            data = CenteredMatrix.from_weighted_rows(X - origin, weights)
        # Shift X first if implicit centering would lose too much precision to cancellation.
        elif data.total_sum_of_squares < 0.01 * len(X) * (data.mean @ data.mean):
            origin, data = X[0], CenteredMatrix.from_array(X - X[0])
        component_count = min(int(self.components), len(X) - 1, X.shape[1])
        directions = (
            self.compute_directions(data, y, component_count)
            if data.total_sum_of_squares > 0
            else np.empty(0)
        )
        return Projection(
            origin + data.mean, directions if directions.size else np.zeros((X.shape[1], 1))
        )


def binarize_labels(y: np.ndarray, class_count: int) -> np.ndarray:
    """Return regression targets: `y` itself for two classes, otherwise its one-hot encoding."""
    return y if class_count == 2 else y[:, None] == np.arange(class_count)


def compute_flip_signs(vectors: np.ndarray) -> np.ndarray:
    """Return the sign of each column's largest absolute entry, as in scikit-learn's `svd_flip`."""
    return np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])])
