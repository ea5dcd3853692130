"""A user-defined sampler, for third_party_time.py."""

import numpy as np


class Jitter:
    """Balance the classes with noisy copies of minority rows."""

    def fit_resample(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        minority_indices = np.flatnonzero(y == 1)
        copied_indices = np.random.choice(minority_indices, len(y) - 2 * len(minority_indices))
        noise = (
            np.random.normal(size=X[copied_indices].shape) * X[minority_indices].std(axis=0) / 10
        )
        return np.vstack([X, X[copied_indices] + noise]), np.concatenate([y, y[copied_indices]])
