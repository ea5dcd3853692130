"""An asinh scaler that compresses the heavy tails of standardized columns."""

from dataclasses import dataclass

import numpy as np

from skewbench.classify.auto.column_types import is_binary_column
from skewbench.data.scaling import Scaling

_NORMAL_IQR = 1.35
_BINARY_COLUMN_RANGE = 1.5


@dataclass(frozen=True, eq=False)
class Squash:
    """An asinh transform, linear near the median and logarithmic in the tails, then scaling.

    Binary columns are scaled to a fixed range: if standardized, a rare category would dominate.
    """

    median: np.ndarray
    spread: np.ndarray
    scaling: Scaling

    @classmethod
    def from_features(cls, X: np.ndarray) -> "Squash":
        q25, median, q75 = np.quantile(X, [0.25, 0.5, 0.75], axis=0)
        # If the interquartile range is zero, the unit remains the standard deviation.
        spread = np.where(q75 - q25 > 1e-9, (q75 - q25) / _NORMAL_IQR, 1)
        X_asinh = np.arcsinh((X - median) / spread)
        scaling = Scaling.fit(X_asinh)
        is_binary = is_binary_column(X) & (scaling.factor > 0)
        scaling.factor[is_binary] = _BINARY_COLUMN_RANGE / np.ptp(X_asinh[:, is_binary], axis=0)
        return cls(median, spread, scaling)

    def transform(self, X: np.ndarray) -> np.ndarray:
        return self.scaling.transform(np.arcsinh((X - self.median) / self.spread))
