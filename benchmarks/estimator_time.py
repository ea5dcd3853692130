"""Time each resampler and reducer class against its nearest counterpart, on one thread."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from imblearn import over_sampling as over
from imblearn import under_sampling as under
from imblearn.combine import SMOTEENN
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

import skewbench

SHAPES = [(300, 6), (70, 5000), (4000, 30), (3000, 800), (60_000, 4), (30_000, 60)]
_BORDERLINE = partial(over.BorderlineSMOTE, m_neighbors=5)
_MAJORITY_ENN = partial(under.EditedNearestNeighbours, n_neighbors=5)
ESTIMATOR_PAIRS: dict[str, tuple[Any, Any]] = {
    "SMOTE / SMOTE": (skewbench.SMOTE(), over.SMOTE()),
    "BorderlineSMOTE1 / BorderlineSMOTE": (skewbench.BorderlineSMOTE1(), _BORDERLINE()),
    "BorderlineSMOTE2 / BorderlineSMOTE": (
        skewbench.BorderlineSMOTE2(),
        _BORDERLINE(kind="borderline-2"),
    ),
    "RBOS / BorderlineSMOTE": (skewbench.RBOS(), _BORDERLINE()),
    "SPY / BorderlineSMOTE": (skewbench.SPY(), _BORDERLINE()),
    "RBUS / EditedNearestNeighbours": (skewbench.RBUS(), _MAJORITY_ENN()),
    "RSURBO / EditedNearestNeighbours": (skewbench.RSURBO(), _MAJORITY_ENN()),
    "BAM / SMOTEENN": (skewbench.BAM(), SMOTEENN()),
    "ROS / RandomOverSampler": (skewbench.ROS(), over.RandomOverSampler()),
    "RUS / RandomUnderSampler": (skewbench.RUS(), under.RandomUnderSampler()),
    "PCA / PCA": (skewbench.PCA(), PCA(4)),
    "PLS / PLSRegression": (skewbench.PLS(), PLSRegression(4, scale=False)),
}


def measure_min_seconds(function: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < 2 or (sum(times) < 0.3 and len(times) < 50):
        start_time = time.process_time()
        function()
        times.append(time.process_time() - start_time)
    return min(times)


def run_estimator(estimator: Any, X: np.ndarray, y: np.ndarray) -> object:
    if hasattr(estimator, "fit_resample"):
        return estimator.fit_resample(X, y)
    return estimator.fit(X, y).transform(X)


def main() -> None:
    # Freeing a large block raises glibc's mmap threshold, so no estimator pays for page faults.
    np.ones(30_000_000 // 8)
    options = {"n_informative": 3, "n_redundant": 1, "weights": [0.85], "random_state": 7}
    datasets = [make_classification(*shape, flip_y=0.05, **options) for shape in SHAPES]
    print("| Ours / theirs |", " | ".join(f"{n:,} × {d:,}" for n, d in SHAPES), "|")
    print("|---|" + "--:|" * len(SHAPES))
    for name, pair in ESTIMATOR_PAIRS.items():
        times = [
            [measure_min_seconds(partial(run_estimator, estimator, X, y)) for estimator in pair]
            for X, y in datasets
        ]
        print(
            f"| {name} |",
            " | ".join(
                f"{reference_seconds / seconds:.1f}" for seconds, reference_seconds in times
            ),
            "|",
            flush=True,
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
