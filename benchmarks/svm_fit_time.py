"""Time KernelSVM against scikit-learn's SVC and, if it is installed, scikit-learn-intelex.

    python benchmarks/svm_fit_time.py            # the whole grid
    python benchmarks/svm_fit_time.py 1000x30    # chosen shapes

Each solver fits the same standardized rows on one thread and scores a ninth as many test rows, as
in a ten-fold study. Times are the minimum CPU time of several runs. intelex gets float32, on which
it is faster.
"""

import argparse
import time
from importlib.util import find_spec
from typing import Any

import avx2
import numpy as np
from sklearn.datasets import make_classification
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from skewbench import KernelSVM

GRID_SHAPES = [
    f"{row_count}x{column_count}"
    for row_count in (200, 1000, 5000, 20_000)
    for column_count in (3, 30, 120, 500)
]
GRID_SHAPES += ["7000x120", "60x7000"]
HELD_OUT_SHAPES = ["1500x60", "2500x250", "3000x10", "12000x50"]
"""Shapes that were first timed when the solver was finished."""
SEED = 4021


def make_dataset(row_count: int, column_count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    X, y = make_classification(
        row_count + row_count // 9,
        column_count,
        n_informative=min(column_count, 12),
        n_redundant=column_count // 4 if column_count > 12 else 0,
        weights=[0.75],
        flip_y=0.05,
        random_state=SEED + row_count + column_count,
    )
    X = np.ascontiguousarray(scale(X))
    return X[:row_count], y[:row_count], X[row_count:]


def time_solver(
    svm: Any, X: np.ndarray, y: np.ndarray, X_test: np.ndarray
) -> tuple[float, np.ndarray]:
    start = time.process_time()
    scores = svm.fit(X, y).decision_function(X_test)
    return time.process_time() - start, scores


def compare_solvers(solvers: list[tuple[Any, ...]]) -> tuple[list[float], list[np.ndarray]]:
    """Return each solver's minimum time and its scores. Runs interleave to share any CPU load."""
    first_times, scores = zip(*(time_solver(*solver) for solver in solvers), strict=True)
    times = [[seconds] for seconds in first_times]
    for _ in range(6):
        for solver, solver_times in zip(solvers, times, strict=True):
            # Repeat fast solvers, since the first run after a switch has cold CPU caches.
            for _ in range(5 if min(solver_times) < 0.03 else 1):
                if sum(solver_times) < (8 if len(solver_times) < 3 else 1):
                    solver_times.append(time_solver(*solver)[0])
    return [min(solver_times) for solver_times in times], list(scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "shapes", nargs="*", default=GRID_SHAPES + HELD_OUT_SHAPES, help="ROWSxCOLUMNS"
    )
    parser.add_argument("-C", type=float, default=1.0)
    parser.add_argument("--avx2", action="store_true", help=avx2.OPTION_HELP)
    arguments = parser.parse_args()
    if arguments.avx2:
        avx2.limit_to_avx2()
    references: dict[str, tuple[Any, type]] = {"SVC": (SVC, np.float64)}
    if find_spec("sklearnex"):
        import daal4py
        from sklearnex.svm import SVC as IntelSVC

        daal4py.daalinit(1)
        references["intelex"] = (IntelSVC, np.float32)

    time_solver(KernelSVM(), *make_dataset(200, 3))  # Compile.
    names = [f"{name}, ms" for name in ("KernelSVM", *references)]
    header = [
        "rows x columns",
        *names,
        "fastest reference / KernelSVM",
        "largest score difference to SVC",
    ]
    print("|", " | ".join(header), "|\n|---|" + "---:|" * (len(header) - 1))
    for shape in arguments.shapes:
        row_count, column_count = map(int, shape.split("x"))
        X, y, X_test = make_dataset(row_count, column_count)
        params = {"C": arguments.C, "gamma": 1 / column_count}
        solvers = [(KernelSVM(scale=False, **params), X, y, X_test)]
        for reference_class, dtype in references.values():
            solvers.append((reference_class(**params), X.astype(dtype), y, X_test.astype(dtype)))
        (kernel_svm_seconds, *reference_times), (scores, *reference_scores) = compare_solvers(
            solvers
        )
        cells = [f"{1000 * seconds:,.2f}" for seconds in (kernel_svm_seconds, *reference_times)]
        cells += [
            f"{min(reference_times) / kernel_svm_seconds:.1f}",
            f"{np.abs(scores - reference_scores[0]).max():.4f}",
        ]
        print(f"| {row_count:,} x {column_count:,} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
