"""Standardization that does not amplify the rounding error of constant columns."""

from dataclasses import dataclass

import numpy as np

_RELATIVE_TOLERANCE = 8 * np.finfo(np.float64).eps


@dataclass(frozen=True)
class Scaling:
    centre: np.ndarray
    factor: np.ndarray
    """Reciprocal of each column's sample standard deviation; 0 for a constant column."""

    @classmethod
    def fit(cls, X: np.ndarray, weights: np.ndarray | None = None) -> "Scaling":
        # Subtracting the first row avoids cancellation when a column has a large offset.
        shifted = X - X[0]
        mean = np.average(shifted, axis=0, weights=weights)
        shifted -= mean
        if weights is not None:
            shifted *= np.sqrt(weights / weights.mean())[:, None]
        std = np.sqrt(np.einsum("ij,ij->j", shifted, shifted) / max(len(X) - 1, 1))
        center = X[0] + mean
        is_varying = std > _RELATIVE_TOLERANCE * np.abs(center)
        return cls(center, np.divide(1, std, out=np.zeros_like(std), where=is_varying))

    def transform(self, X: np.ndarray) -> np.ndarray:
        scaled = X - self.centre
        scaled *= self.factor
        return scaled

    def inverse_transform(self, X: np.ndarray) -> np.ndarray:
        return self.centre + np.divide(X, self.factor, out=np.zeros_like(X), where=self.factor > 0)
