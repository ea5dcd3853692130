"""Time `predict_proba` of a loaded model on a one-row DataFrame, input checks included.

Usage: python benchmarks/prediction_latency.py
"""

import time
import timeit
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer

from skewbench.api.model import load_model
from skewbench.config.methods import resolve_method
from skewbench.loading.dataset_reader import read_dataset
from skewbench.pipeline.model import FittedPipeline

NUMERIC_NAMES = [f"x{index}" for index in range(16)]
CATEGORICAL_NAMES = [f"c{index}" for index in range(4)]
CLASSIFIERS = {
    **{name: name for name in ("logistic", "svm", "auto", "forest", "lightgbm", "xgboost")},
    "catboost": {"name": "catboost", "iterations": 100},
    "spline pipeline": f"{__file__}:make_spline_pipeline",
}


def make_spline_pipeline() -> Any:
    columns = make_column_transformer(
        (SplineTransformer(), NUMERIC_NAMES), (OneHotEncoder(), CATEGORICAL_NAMES)
    )
    return make_pipeline(columns, LogisticRegression())


def make_frame(row_count: int = 1000) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(row_count, 16)), columns=NUMERIC_NAMES)
    for name in CATEGORICAL_NAMES:
        frame[name] = rng.choice(["north", "south", "east", "west"], row_count)
    return frame.assign(label=(frame["x0"] + rng.normal(size=row_count) > 1.8).astype(int))


def main() -> None:
    frame = make_frame()
    with TemporaryDirectory() as directory:
        frame.to_csv(path := Path(directory, "train.csv"), index=False)
        data = read_dataset({"path": str(path), "label": "label"})
        for name, classifier in CLASSIFIERS.items():
            definition = resolve_method({"classify": classifier, "inner_folds": 2}, "gmean", {})
            model_path = Path(directory, "saved.model")
            FittedPipeline.fit(definition, data, True, 1, calibrate=True).save(model_path)
            predict_row = partial(load_model(model_path).predict_proba, frame.iloc[[0]])
            wall, cpu = (
                1000 * np.median(timeit.repeat(predict_row, timer=timer, number=1, repeat=40))
                for timer in (time.perf_counter, time.process_time)
            )
            print(f"{name:<16} median {wall:5.1f} ms, CPU {cpu:5.1f} ms", flush=True)


if __name__ == "__main__":
    main()
