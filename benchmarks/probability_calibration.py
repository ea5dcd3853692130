"""Fit models on two thirds of each bundled dataset, and check their calibration on the rest."""

import argparse

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import logit
from sklearn.model_selection import StratifiedShuffleSplit

from skewbench.config.methods import get_built_in_methods, resolve_method
from skewbench.loading.dataset_reader import read_dataset
from skewbench.pipeline.model import FittedPipeline
from skewbench.plan.datasets import DOWNLOAD_DIRECTORY, plan_dataset

DATASETS = ["blood", "haberman", "pima", "yeast", "ionosphere", "glass", "breast-p", "coil2000"]
DATASETS += ["colon-cancer", "leukemia"]
METHODS = ["smote", "bam", "weighted", "auto"]


def measure_calibration(
    dataset: str, method: str, split_count: int, calibration: str
) -> dict[str, float]:
    """Compute calibration statistics, pooled over the held-out rows of all splits."""
    data = read_dataset(
        plan_dataset(dataset, {"datasets": {}}, DOWNLOAD_DIRECTORY, uses_conda=False).source
    )
    entry = get_built_in_methods()[method] | {
        "cutoff": {"sensitivity": 0.9},
        "calibration": calibration,
    }
    definition = resolve_method(entry, "gmean", {})
    labels, probabilities, scores = [], [], []
    splitter = StratifiedShuffleSplit(split_count, test_size=1 / 3, random_state=1)
    for seed, (train, test) in enumerate(splitter.split(data.values, data.y)):
        model = FittedPipeline.fit(
            definition, data.select_rows(np.sort(train)), True, seed, calibrate=True
        )
        predictions = model.predict(data.values[test])
        labels.append(data.y[test])
        probabilities.append(predictions.calibrated_probabilities)
        scores.append(predictions.scores)
    y, pooled_probabilities, pooled_scores = map(np.concatenate, (labels, probabilities, scores))
    calibration_model = sm.GLM(
        y, sm.add_constant(logit(pooled_probabilities.clip(1e-9, 1 - 1e-9))), sm.families.Binomial()
    )
    return {
        "mean risk / rate": pooled_probabilities.mean() / y.mean(),
        "slope": calibration_model.fit().params[1],
        "sensitivity": np.mean(pooled_scores[y == 1] > 0),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--calibration", choices=["auto", "platt"], default="auto")
    args = parser.parse_args()
    rows = [
        {
            "dataset": dataset,
            "method": method,
            **measure_calibration(dataset, method, args.splits, args.calibration),
        }
        for dataset in DATASETS
        for method in METHODS
    ]
    table = pd.DataFrame(rows).set_index(["method", "dataset"]).sort_index()
    print(table.round(2).to_string())
    summary = table.groupby("method").agg(["median", "mean", "min", "max"])
    print(summary.round(3).to_string())


if __name__ == "__main__":
    main()
