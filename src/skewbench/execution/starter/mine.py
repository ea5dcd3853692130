"""An example sampler. Edit it, and only the methods that use it run again."""

import numpy as np


class MySampler:
    def __init__(self, noise: float = 0.1, random_state: int | None = None) -> None:
        self.noise, self.random_state = noise, random_state

    def fit_resample(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Balance a training fold with jittered copies of each minority class."""
        rng = np.random.default_rng(self.random_state)
        class_counts = np.bincount(y)
        deficits = class_counts.max() - class_counts
        copies = np.vstack(
            [rng.choice(X[y == label], count) for label, count in enumerate(deficits)]
        )
        copies += rng.normal(scale=self.noise * X.std(axis=0), size=copies.shape)
        return np.vstack([X, copies]), np.append(y, np.repeat(range(len(class_counts)), deficits))
