"""Cross-validate `auto` and competing methods on a dataset suite."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from dataset_suites import SUITES
from imblearn.ensemble import BalancedRandomForestClassifier
from imblearn.metrics import geometric_mean_score
from imblearn.over_sampling import SMOTE
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from skewbench.classify.auto import Auto
from skewbench.data.dataset import Dataset
from skewbench.model_selection.splits import Split, make_repeated_kfold_splits
from skewbench.pipeline.fold_encoder import FoldEncoder


def predict_auto(data: Dataset, split: Split) -> np.ndarray:
    fold = FoldEncoder(data, scale=True).encode_split(split)
    return Auto().apply(fold, split.seeds.make_rng("classify", 0)).scores


def predict_catboost(data: Dataset, split: Split) -> np.ndarray:
    """Use CatBoost's defaults, native categorical and NaN handling, and a prevalence threshold."""
    from catboost import CatBoostClassifier

    categorical_indices, y = data.schema.categorical_indices, data.y[split.train]
    frame = pd.DataFrame(data.values)
    frame[categorical_indices] = frame[categorical_indices].fillna(-1).astype(int)
    model = CatBoostClassifier(thread_count=1, verbose=False, allow_writing_files=False)
    model.fit(frame.iloc[split.train], y, cat_features=categorical_indices)
    probabilities = model.predict_proba(frame.iloc[split.test], thread_count=1)
    return to_scores(probabilities / np.bincount(y))


def predict_with_estimator(
    model: Any, data: Dataset, split: Split, *, smote: bool = False
) -> np.ndarray:
    fold = FoldEncoder(data, scale=True).encode_split(split)
    X, y = fold.X, fold.y
    if smote:
        X, y = SMOTE(k_neighbors=min(5, fold.class_counts.min() - 1), random_state=0).fit_resample(
            X, y
        )
    model.fit(X, y)
    if hasattr(model, "predict_proba"):
        return to_scores(model.predict_proba(fold.X_test))
    return model.decision_function(fold.X_test)


def to_scores(probabilities: np.ndarray) -> np.ndarray:
    log_probabilities = np.log(probabilities / probabilities.sum(axis=1, keepdims=True) + 1e-300)
    return (
        log_probabilities[:, 1] - log_probabilities[:, 0]
        if log_probabilities.shape[1] == 2
        else log_probabilities
    )


BALANCED: dict[str, Any] = {"class_weight": "balanced", "random_state": 0}
METHODS: dict[str, Callable[[Dataset, Split], np.ndarray]] = {
    "auto": predict_auto,
    "catboost": predict_catboost,
    "svm": partial(predict_with_estimator, SVC(**BALANCED)),
    "smote-svm": partial(predict_with_estimator, SVC(), smote=True),
    "logistic": partial(predict_with_estimator, LogisticRegression(max_iter=1000, **BALANCED)),
    "forest": partial(predict_with_estimator, RandomForestClassifier(**BALANCED)),
    "boosting": partial(predict_with_estimator, HistGradientBoostingClassifier(**BALANCED)),
    "balanced-forest": partial(
        predict_with_estimator, BalancedRandomForestClassifier(random_state=0)
    ),
}


def cross_validate(
    method: str, data: Dataset, splits: list[Split], cache_path: Path
) -> dict[str, Any]:
    """Return the out-of-fold scores and the CPU seconds, from `cache_path` if it exists."""
    if not cache_path.exists():
        start = time.process_time()
        scores = np.concatenate([METHODS[method](data, split) for split in splits])
        seconds = time.process_time() - start
        cache_path.parent.mkdir(parents=True, exist_ok=True)
        order = np.argsort(np.concatenate([split.test for split in splits]))
        np.savez(cache_path, scores=scores[order], seconds=seconds)
    return dict(np.load(cache_path))


def compute_metrics(scores: np.ndarray, y: np.ndarray, splits: list[Split]) -> dict[str, float]:
    """Return percentages. G-mean is pooled over the folds; ranking metrics are fold means."""
    if scores.ndim == 2:
        return {"G-mean": 100 * geometric_mean_score(y, scores.argmax(axis=1))}
    folds = [(y[split.test], scores[split.test]) for split in splits]
    return {
        "G-mean": 100 * geometric_mean_score(y, (scores > 0).astype(int)),
        "AUC": 100 * np.mean([roc_auc_score(*fold) for fold in folds]),
        "average precision": 100 * np.mean([average_precision_score(*fold) for fold in folds]),
    }


def print_report(results: pd.DataFrame) -> None:
    """Print summary tables of `results`, which has a row for each dataset and method."""
    metrics = results.drop(columns="seconds")
    print(metrics.unstack(sort=False).round(1).to_string(), end="\n\n")
    summary = metrics.groupby("method", sort=False).mean()
    ranks = results["G-mean"].groupby("table").rank(ascending=False)
    summary["mean rank by G-mean"] = ranks.groupby("method").mean()
    summary["CPU seconds"] = results["seconds"].groupby("method").sum()
    print(summary.round(2).to_string())
    reference_method, *other_methods = summary.index
    for method in other_methods:
        differences = metrics.xs(reference_method, level="method") - metrics.xs(
            method, level="method"
        )
        print(f"\n{reference_method} minus {method}, over {len(differences)} tables")
        statistics = {"mean": differences.mean(), "standard error": differences.sem()}
        statistics |= {"ahead": (differences > 0).sum(), "behind": (differences < 0).sum()}
        print(pd.DataFrame(statistics).round(2).to_string())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument(
        "directory", type=Path, help="score cache; delete a method's subdirectory to refit it"
    )
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=["auto", "catboost"])
    parser.add_argument("--without", nargs="+", default=[], help="datasets to exclude")
    arguments = parser.parse_args()
    load_datasets, fold_count = SUITES[arguments.suite]
    results = {}
    for name, data in load_datasets():
        if name in arguments.without:
            continue
        splits = make_repeated_kfold_splits(
            data.y, None, fold_count, seed=0, repeat_numbers=range(1, 2)
        )
        for method in arguments.methods:
            cache_path = arguments.directory / method / arguments.suite / f"{name}.npz"
            run = cross_validate(method, data, splits, cache_path)
            seconds = float(run["seconds"])
            results[name, method] = compute_metrics(run["scores"], data.y, splits) | {
                "seconds": seconds
            }
    print_report(pd.DataFrame(results).T.rename_axis(["table", "method"]))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
