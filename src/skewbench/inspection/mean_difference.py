"""The difference between two class means, with cluster-robust standard errors and t-tests."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit


class StandardError(NamedTuple):
    value: float
    degrees_of_freedom: int


class TwoClassSample:
    """Held-out rows of two classes. Repeats of a row, or the rows of a group, form one unit."""

    def __init__(self, y: np.ndarray, units: np.ndarray) -> None:
        self.y = y.astype(np.int64)
        self.weights = 1 / np.bincount(self.y)[self.y]
        """Row weights that sum to 1 in each class."""
        self.signs = 2 * self.y - 1
        # A cell is the rows of one unit and one class.
        unit_indices = np.unique(units, return_inverse=True)[1]
        cells, self._cell_indices = np.unique(2 * unit_indices + self.y, return_inverse=True)
        self._cell_unit, self._cell_class = np.divmod(cells, 2)
        self._cell_weights = np.bincount(self._cell_indices, self.weights)
        self._class_unit_counts = np.bincount(self._cell_class, minlength=2)
        self.min_class_unit_count = int(self._class_unit_counts.min())
        """The number of units in the class that has fewer."""

    def compute_mean_difference(self, values: np.ndarray) -> float:
        return float((self.signs * self.weights) @ values)

    def compute_standard_errors(self, values: np.ndarray) -> list[StandardError]:
        """Return Welch's and Student's standard errors of the mean difference of `values`.

        Welch's is too small when a small class happens to be constant, and Student's when that
        class has the larger variance. A difference must therefore be significant under both.
        """
        class_means = np.bincount(self.y, self.weights * values)
        cell_sums = np.bincount(self._cell_indices, self.weights * (values - class_means[self.y]))
        unit_counts = self._class_unit_counts[self._cell_class]
        signed_sums = (
            (2 * self._cell_class - 1) * cell_sums * np.sqrt(unit_counts / (unit_counts - 1))
        )
        welch_variance = np.sum(np.bincount(self._cell_unit, signed_sums) ** 2)
        cell_variance = np.sum((cell_sums / self._cell_weights) ** 2) / (len(cell_sums) - 2)
        pooled_variance = cell_variance * np.sum(self._cell_weights**2)
        return [
            StandardError(np.sqrt(welch_variance), self.min_class_unit_count - 1),
            StandardError(np.sqrt(pooled_variance), len(cell_sums) - 2),
        ]


def compute_margin_of_error(errors: list[StandardError]) -> float:
    """Return the largest half-width of a 95% confidence interval among `errors`."""
    return float(max(error.value * stdtrit(error.degrees_of_freedom, 0.975) for error in errors))


def compute_one_sided_p_value(difference: float, errors: list[StandardError]) -> float:
    """Return the largest p-value, among `errors`, of the t-test for `difference` > 0."""
    if difference <= 0:
        return 1.0
    p_values = [
        stdtr(error.degrees_of_freedom, -difference / error.value)
        for error in errors
        if error.value > 0
    ]
    return float(max(p_values, default=0.0))
