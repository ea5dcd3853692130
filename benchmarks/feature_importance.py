"""Measure the power, false positive rate and runtime of feature importance on simulated data.

Usage:
    python benchmarks/feature_importance.py planted|noise|narrow|time [OPTIONS]
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from skewbench.config.methods import get_built_in_methods, resolve_method
from skewbench.data.dataset import Dataset, Schema
from skewbench.inspection.feature_ranking import rank_features
from skewbench.inspection.perturbation import IMPORTANCE_REPEAT_COUNT, measure_score_shifts
from skewbench.inspection.results import InspectionResult
from skewbench.model_selection.splits import Split, make_repeated_kfold_splits
from skewbench.pipeline.fold_encoder import FoldEncoder
from skewbench.pipeline.search import tune_method
from skewbench.pipeline.specs import MethodSpec, TuningResult, needs_tuning
from skewbench.pipeline.steps import apply_steps

FOLD_COUNT, STUDY_REPEAT_COUNT, INFORMATIVE_COUNT = 10, 20, 10
METHODS: dict[str, Any] = get_built_in_methods() | {
    "genes": {"steps": [{"name": "select", "keep": [20, 100]}, "smote", "pls", "svm"]},
    "trees": {"steps": [{"name": "forest", "n_estimators": 15, "class_weight": "balanced"}]},
    "select-20": {"steps": [{"name": "select", "keep": 20}, "smote", "pls", "svm"]},
}
DatasetFactory = Callable[[np.random.Generator], Dataset]


def to_dataset(X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Dataset:
    schema = Schema([str(index) for index in range(X.shape[1])], ["no", "yes"])
    return Dataset(X.astype(float), y.astype(np.int8), schema, groups)


def make_gene_dataset(rng: np.random.Generator, column_count: int, shift: float = 0) -> Dataset:
    X, y = rng.normal(size=(200, column_count)), np.arange(200) < 40
    X[y, :INFORMATIVE_COUNT] += shift
    return to_dataset(X, y)


def make_grouped_dataset(rng: np.random.Generator, column_count: int) -> Dataset:
    """Simulate 50 patients, each with four similar rows and one label."""
    groups = np.arange(200) // 4
    X = rng.normal(size=(50, column_count))[groups] + 0.5 * rng.normal(size=(200, column_count))
    return to_dataset(X, groups < 15, groups)


def make_heavy_tailed_dataset(rng: np.random.Generator, column_count: int) -> Dataset:
    """Simulate 12 positive rows of 200, with rare binary features and log-normal features."""
    flags = rng.random((200, column_count // 2)) < rng.uniform(0.02, 0.3, column_count // 2)
    return to_dataset(np.hstack([flags, rng.lognormal(0, 1.5, flags.shape)]), np.arange(200) < 12)


NOISE_SCENARIOS: list[tuple[str, DatasetFactory, str]] = [
    ("200 x 10", lambda rng: make_gene_dataset(rng, 10), "weighted"),
    ("200 x 10, groups", lambda rng: make_grouped_dataset(rng, 10), "weighted"),
    ("200 x 10, awkward", lambda rng: make_heavy_tailed_dataset(rng, 10), "logistic"),
    ("200 x 10, groups", lambda rng: make_grouped_dataset(rng, 10), "trees"),
    ("200 x 1,000", lambda rng: make_gene_dataset(rng, 1000), "weighted"),
    ("200 x 5,000", lambda rng: make_gene_dataset(rng, 5000), "select-20"),
    ("200 x 5,000, groups", lambda rng: make_grouped_dataset(rng, 5000), "select-20"),
    ("200 x 5,000, awkward", lambda rng: make_heavy_tailed_dataset(rng, 5000), "select-20"),
]


def make_definition(method: str) -> MethodSpec:
    return resolve_method(METHODS[method], "gmean", {})


def tune_if_needed(definition: MethodSpec, data: Dataset, split: Split) -> TuningResult | None:
    if not needs_tuning(definition):
        return None
    return tune_method(definition, data.select_rows(split.train), True, split.seeds)


def make_default_splits(data: Dataset) -> list[Split]:
    return make_repeated_kfold_splits(
        data.y, data.groups, FOLD_COUNT, 1, range(1, IMPORTANCE_REPEAT_COUNT + 1)
    )


def inspect_method(
    method: str, data: Dataset, splits: list[Split] | None = None
) -> InspectionResult:
    definition, fold_encoder = make_definition(method), FoldEncoder(data, True)
    records = []
    for split in splits or make_default_splits(data):
        tuning_result = tune_if_needed(definition, data, split)
        records.append(
            measure_score_shifts(
                data, split, fold_encoder.encode_split(split), definition["steps"], tuning_result
            )
        )
    return rank_features(data, data.schema, records)


def measure_power(seeds: range, name_filter: str) -> None:
    print("method, shift: informative in the top ten; true positives; false positives")
    for method in ("genes", "weighted", "logistic", "auto"):
        for shift in (1.5, 1.0):
            if name_filter not in f"{method} {shift}":
                continue
            top_hits, true_positives, false_positives = [], [], []
            for seed in seeds:
                result = inspect_method(
                    method, make_gene_dataset(np.random.default_rng(seed), 5000, shift)
                )
                is_informative = np.array(
                    [int(feature["name"]) < INFORMATIVE_COUNT for feature in result["variables"]]
                )
                is_significant = np.array(
                    [feature["stands_out"] for feature in result["variables"]]
                )
                top_hits.append(int(is_informative[:INFORMATIVE_COUNT].sum()))
                true_positives.append(int(is_significant[is_informative].sum()))
                false_positives.append(int(is_significant[~is_informative].sum()))
            print(f"{method}, {shift}: {top_hits}; {true_positives}; {false_positives}", flush=True)


def measure_false_positives(seeds: range, name_filter: str) -> None:
    for name, make_dataset, method in NOISE_SCENARIOS:
        if name_filter not in f"{name}, {method}":
            continue
        results = [
            inspect_method(method, make_dataset(np.random.default_rng(seed))) for seed in seeds
        ]
        false_positive_count = sum(
            any(feature["stands_out"] for feature in result["variables"]) for result in results
        )
        line = f"{name}, {method}: any false positive in {false_positive_count} of {len(results)}"
        if stabilities := [
            result["stability"] for result in results if result["stability"] is not None
        ]:
            line += f"; stability {np.mean(stabilities):.2f}"
        print(line, flush=True)


def measure_coverage(seeds: range, name_filter: str) -> None:
    """Measure coverage where column 0 is a main effect, 1 and 2 interact, and seven are noise.

    A confidence interval should cover the importance of the same fitted models on a large holdout
    set.
    """
    row_count, holdout_count = 400, 8000
    for method in ("weighted", "logistic"):
        if name_filter not in method:
            continue
        is_significant, is_covered = np.zeros((2, len(seeds), 10), bool)
        for index, seed in enumerate(seeds):
            rng = np.random.default_rng(seed)
            X = rng.normal(size=(row_count + holdout_count, 10))
            data = to_dataset(X, X[:, 0] + 2 * X[:, 1] * X[:, 2] + rng.logistic(size=len(X)) > 2.2)
            sample = data.select_rows(np.arange(row_count))
            splits = make_default_splits(sample)
            holdout_blocks = np.array_split(
                np.arange(row_count, row_count + holdout_count), len(splits)
            )
            holdout_splits = [
                replace(split, test=block)
                for split, block in zip(splits, holdout_blocks, strict=True)
            ]
            holdout_features = inspect_method(method, data, holdout_splits)["variables"]
            true_importances = {
                feature["name"]: feature["importance"] for feature in holdout_features
            }
            for feature in inspect_method(method, sample, splits)["variables"]:
                is_significant[index, int(feature["name"])] = feature["stands_out"]
                is_covered[index, int(feature["name"])] = (
                    feature["low"] <= true_importances[feature["name"]] <= feature["high"]
                )
        print(
            f"{method}, of {len(seeds)}: "
            f"the main effect is significant in {is_significant[:, 0].sum()}, "
            f"the interacting pair in {is_significant[:, 1:3].all(axis=1).sum()}, "
            f"a noise feature in {is_significant[:, 3:].any(axis=1).sum()}; "
            f"intervals cover {is_covered[:, :3].mean():.0%} for the three "
            f"and {is_covered[:, 3:].mean():.0%} for the others",
            flush=True,
        )


def measure_runtime(seeds: range, name_filter: str) -> None:
    """Extrapolate CPU seconds from two splits. Feature importance reuses the study's tuning."""
    data = make_gene_dataset(np.random.default_rng(seeds[0]), 50_000, 1.5)
    fold_encoder, splits = FoldEncoder(data, True), make_default_splits(data)[:2]
    for method in ("genes", "select-20", "smote-pls", "weighted", "logistic", "auto"):
        if name_filter not in method:
            continue
        definition = make_definition(method)
        steps = definition["steps"]
        # Warm up, so that imports and compilation are not timed.
        warmup_data = make_gene_dataset(np.random.default_rng(0), 20)
        apply_steps(FoldEncoder(warmup_data, True).encode_split(splits[0]), steps)
        study_seconds = importance_seconds = 0.0
        for split in splits:
            start_time = time.process_time()
            tuning_result = tune_if_needed(definition, data, split)
            apply_steps(fold_encoder.encode_split(split), steps, tuning_result)
            fit_end_time = time.process_time()
            measure_score_shifts(
                data, split, fold_encoder.encode_split(split), steps, tuning_result
            )
            study_seconds += (
                (fit_end_time - start_time) * STUDY_REPEAT_COUNT * FOLD_COUNT / len(splits)
            )
            importance_seconds += (
                (time.process_time() - fit_end_time)
                * IMPORTANCE_REPEAT_COUNT
                * FOLD_COUNT
                / len(splits)
            )
        print(
            f"{method}: study {study_seconds:.0f} s, importance {importance_seconds:.0f} s",
            flush=True,
        )


if __name__ == "__main__":
    benchmarks = {
        "planted": measure_power,
        "noise": measure_false_positives,
        "narrow": measure_coverage,
        "time": measure_runtime,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=benchmarks)
    parser.add_argument("--draws", type=int, default=3, help="datasets per case")
    parser.add_argument("--seed", type=int, default=1000, help="the seed of the first dataset")
    parser.add_argument("--only", default="", help="run only cases whose name contains this text")
    args = parser.parse_args()
    benchmarks[args.part](range(args.seed, args.seed + args.draws), args.only)
