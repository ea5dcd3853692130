"""Sample weights that compensate for class imbalance."""

import numpy as np


def compute_balanced_weights(y: np.ndarray, balance_exponent: float = 1) -> np.ndarray:
    """Return sample weights proportional to class_size ** -balance_exponent, summing to 1.

    An exponent of 1 weights classes equally, and 0 weights rows equally. Intermediate values rank
    rows better than either, and blending corrects the decision threshold.
    """
    positive_count = float(np.count_nonzero(y))
    weights = np.where(
        y, positive_count**-balance_exponent, (len(y) - positive_count) ** -balance_exponent
    )
    return weights / weights.sum()


def compute_effective_sample_size(y: np.ndarray) -> float:
    """Return the size of a balanced sample that is as informative as `y`."""
    return 4 * np.count_nonzero(y) * np.count_nonzero(~y) / len(y)
