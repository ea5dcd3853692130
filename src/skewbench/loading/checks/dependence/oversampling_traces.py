"""Detect oversampling in integer data, where rounding hides the interpolation."""

from collections.abc import Iterator

import numpy as np

_MIN_RUN_COUNT, _RUN_ALPHA = 6, 1e-9
_MIN_CLASS_ROWS = 30
_MIN_BALANCE = 0.9
_MIN_INVALID_FRACTION = 0.1


def find_appended_rows_start(y: np.ndarray) -> int | None:
    """Return the first row of the trailing single-class runs that balance the classes exactly."""
    class_counts = np.bincount(y)
    run_starts = np.flatnonzero(np.diff(y, prepend=-1))
    run_lengths = np.diff(run_starts, append=len(y))
    if np.ptp(class_counts):
        return None
    start = None
    for run_index in range(-1, -len(class_counts), -1):
        # Test the run's length against the class frequency in the preceding rows.
        frequency = np.mean(y[: run_starts[run_index]] == y[run_starts[run_index]])
        if not frequency or run_lengths[run_index] * np.log(frequency) > np.log(_RUN_ALPHA):
            break
        start = int(run_starts[run_index])
    if start is None:
        return None
    earlier_runs = run_lengths[run_starts < start]
    # A file of several balanced cohorts, each sorted by class, has long runs throughout.
    is_mixed = len(earlier_runs) >= _MIN_RUN_COUNT and earlier_runs.max() < len(y) - start
    return start if is_mixed or len(earlier_runs) == len(class_counts) else None


def find_invalid_one_hot(values: np.ndarray, y: np.ndarray) -> tuple[list[int], int, int] | None:
    """Find one-hot columns that are valid in one class but not in another of similar size.

    Return the column indices, the invalid class and its number of rows that do not sum to 1.
    """
    class_counts = np.bincount(y)
    if class_counts.min() < max(_MIN_CLASS_ROWS, _MIN_BALANCE * class_counts.max()):
        return None
    binary_indices = np.flatnonzero(np.all((values == 0) | (values == 1), axis=0))
    for label in range(len(class_counts)):
        for columns in _iter_one_hot_runs(values[np.ix_(y == label, binary_indices)]):
            is_invalid = values[:, binary_indices[columns]].sum(axis=1) != 1
            invalid_counts = np.bincount(y[is_invalid], minlength=len(class_counts))
            if np.max(invalid_counts / class_counts) >= _MIN_INVALID_FRACTION:
                worst_label = int(invalid_counts.argmax())
                return (
                    binary_indices[columns].tolist(),
                    worst_label,
                    int(invalid_counts[worst_label]),
                )
    return None


def _iter_one_hot_runs(binary_values: np.ndarray) -> Iterator[slice]:
    """Yield the runs of two or more adjacent columns that sum to 1 in every row."""
    start, row_sums = 0, np.zeros(len(binary_values))
    for index, column in enumerate(binary_values.T):
        row_sums += column
        while row_sums.max() > 1:
            row_sums -= binary_values[:, start]
            start += 1
        if row_sums.min() == 1 and column.any() and not column.all():
            # Levels that this class lacks may follow, and belong to the run.
            end = index + 1
            while end < binary_values.shape[1] and not binary_values[:, end].any():
                end += 1
            yield slice(start, end)
