"""Measure the CPU seconds of one `auto` fit on Gaussian features."""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from skewbench.classify.auto import Auto

SHAPES = [  # Rows, columns and classes.
    (200, 10, 2),
    (1000, 20, 2),
    (20_000, 30, 2),
    (100_000, 100, 2),
    (60, 60_000, 2),
    (4000, 4000, 2),
    (300, 4, 5),
    (1000, 20, 3),
    (1000, 20, 10),
]


def measure_fit_seconds(row_count: int, column_count: int, class_count: int) -> float:
    """Time a fit on data whose first class is four times as large as each other class."""
    rng = np.random.default_rng(0)
    y = np.maximum(np.arange(row_count) % (class_count + 3) - 3, 0)
    X = rng.normal(size=(row_count, column_count))
    X[:, :4] += rng.normal(size=(class_count, 4))[y]
    start = time.process_time()
    Auto().fit_model(X, y, rng)
    return time.process_time() - start


if __name__ == "__main__":
    with threadpool_limits(1):
        measure_fit_seconds(*SHAPES[0])  # Loads the kernels.
        for row_count, column_count, class_count in SHAPES:
            cpu_seconds = measure_fit_seconds(row_count, column_count, class_count)
            shape = f"{row_count:,} × {column_count:,}"
            print(f"{shape}, {class_count} classes: {cpu_seconds:.2f}", flush=True)
