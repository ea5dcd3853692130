"""Both paper studies with imbalanced-learn, scikit-learn and joblib, as a speed baseline.

It shares folds and resampled sets between methods as the workflow does, and skips scikit-learn's
input checks. It stores no artifact, runs no test and draws no figure. It imports nothing of
skewbench, so it can run in an environment of its own.
"""

import argparse
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from imblearn.over_sampling import SMOTE, BorderlineSMOTE
from joblib import Parallel, delayed
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

RAW_DATA_DIRECTORY = Path(__file__).resolve().parents[1] / "data" / "raw"
NO_HEADER = {"header": None}
# File, read_csv's options, the label column, the positive class, and columns to drop.
DATASET_FILES: dict[str, tuple[str, dict[str, Any], Any, Any, list[Any]]] = {
    "coil2000": ("ticdata2000.txt", {**NO_HEADER, "sep": "\t"}, 85, 1, []),
    "yeast": ("yeast.data", {**NO_HEADER, "sep": r"\s+"}, 9, "ME2", [0]),
    "leukemia": ("leukemia-3571.csv.gz", {}, "type", "AML", []),
    "colon-cancer": ("colon.csv.gz", {}, "tissue", "normal", []),
    "pima": ("pima.dat", {**NO_HEADER, "comment": "@"}, 8, "positive", []),
    "blood": ("transfusion.csv", {}, "Class", 1, []),
    "breast-p": ("wpbc.csv", {"na_values": "?"}, "status", "R", ["time"]),
    "breast-p-paper": ("wpbc.csv", {}, "status", "R", ["pnodes"]),
    "ionosphere": ("ionosphere.data", NO_HEADER, 34, "b", []),
    "haberman": ("haberman.data", NO_HEADER, 3, 2, []),
    "glass": ("glass.data", NO_HEADER, 10, 7, [0]),
}
SMOTE_PLS_DATASETS = ("breast-p", "breast-p-paper", "coil2000", "leukemia", "colon-cancer", "yeast")
BAM_RATIOS = {"blood": 4, "haberman": 3, "pima": 5, "yeast": 5, "ionosphere": 3, "glass": 1}

ArrayPair = tuple[np.ndarray, np.ndarray]


def load_dataset(name: str) -> ArrayPair:
    file, options, label, positive, dropped_columns = DATASET_FILES[name]
    frame = pd.read_csv(RAW_DATA_DIRECTORY / file, **options)
    X = np.ascontiguousarray(frame.drop(columns=[label, *dropped_columns]), float)
    if name == "colon-cancer":
        X = StandardScaler().fit_transform(np.log10(X).T).T.copy()
    return X, (frame[label] == positive).to_numpy(int)


class Fold:
    def __init__(self, train: ArrayPair, test: ArrayPair, seed: int, intelex: bool) -> None:
        (self.X, self.y), (self.X_test, self.y_test) = train, test
        if np.isnan(self.X).any() or np.isnan(self.X_test).any():
            median = np.nanmedian(self.X, axis=0)
            self.X, self.X_test = (np.where(np.isnan(X), median, X) for X in (self.X, self.X_test))
        self.seed, self.rng, self.intelex = seed, np.random.default_rng(seed), intelex
        self.minority, self.majority = np.flatnonzero(self.y), np.flatnonzero(self.y == 0)
        self.get_other_class_counts = cache(
            lambda label: self.count_other_class_neighbors(self.X, self.y, label, 5)
        )

    def find_neighbors(self, X: np.ndarray, queries: np.ndarray, k: int) -> np.ndarray:
        search_class = NearestNeighbors
        if self.intelex and len(X) * len(queries) > 10**7:
            from sklearnex import neighbors

            search_class = neighbors.NearestNeighbors
        search = search_class(n_neighbors=min(k + 1, len(X))).fit(X)
        return search.kneighbors(queries, None, False)[:, 1:]

    def count_other_class_neighbors(
        self, X: np.ndarray, y: np.ndarray, label: int, k: int
    ) -> np.ndarray:
        return (y[self.find_neighbors(X, X[y == label], k)] != label).sum(axis=1)

    def find_borderline_rows(self, label: int) -> np.ndarray:
        other_class_counts = self.get_other_class_counts(label)
        is_borderline = (other_class_counts >= 2.5) & (other_class_counts < 5)
        return np.flatnonzero(self.y == label)[is_borderline]

    def build_training_set(self, X_new: np.ndarray, deleted_indices: Any = ()) -> ArrayPair:
        keep_mask = np.ones(len(self.y), bool)
        keep_mask[list(deleted_indices)] = False
        X = np.vstack([self.X[keep_mask], X_new])
        return X, np.append(self.y[keep_mask], np.ones(len(X_new), int))

    def sample_borderline_rows(self, count: int) -> np.ndarray:
        row_indices = self.find_borderline_rows(1)
        return self.X[self.rng.choice(row_indices, count if len(row_indices) else 0)]

    def sample_half(self, row_indices: np.ndarray) -> np.ndarray:
        return self.rng.choice(row_indices, (len(row_indices) + 1) // 2, replace=False)

    def resample_smote(self) -> ArrayPair:
        count = len(self.minority) * round(len(self.majority) / len(self.minority))
        sampler = SMOTE(sampling_strategy={1: count}, random_state=self.seed)
        return sampler.fit_resample(self.X, self.y)

    def resample_rsu_rbo(self) -> ArrayPair:
        deleted_indices = self.sample_half(self.majority[self.get_other_class_counts(0) < 2.5])
        deficit = max(len(self.majority) - len(deleted_indices) - len(self.minority), 0)
        return self.build_training_set(self.sample_borderline_rows(deficit), deleted_indices)

    def resample_borderline(self, kind: str, ratio: int) -> ArrayPair:
        sampling_strategy = {1: len(self.minority) + ratio * len(self.find_borderline_rows(1))}
        sampler = BorderlineSMOTE(
            sampling_strategy=sampling_strategy, m_neighbors=5, kind=kind, random_state=self.seed
        )
        return sampler.fit_resample(self.X, self.y)

    def resample_bam(self, ratio: int) -> ArrayPair:
        X_base = X_new = self.X[self.find_borderline_rows(1)]
        if len(X_base) > 1:
            neighbor_indices = self.find_neighbors(X_base, X_base, 5)
            base_indices = np.repeat(np.arange(len(X_base)), ratio)
            end_indices = neighbor_indices[
                base_indices, self.rng.integers(neighbor_indices.shape[1], size=len(base_indices))
            ]
            X_new = X_base[base_indices] + self.rng.random((len(base_indices), 1)) * (
                X_base[end_indices] - X_base[base_indices]
            )
        X_new = X_new[: len(X_new) * (len(X_base) > 1)]
        other_class_counts = self.count_other_class_neighbors(*self.build_training_set(X_new), 0, 7)
        return self.build_training_set(X_new, self.majority[other_class_counts >= 3.5])

    def compute_confusion_counts(self, training_set: ArrayPair, reducer: Any = None) -> np.ndarray:
        """Fit the papers' SVM, and return tn, fp, fn and tp on the test rows."""
        (X, y), X_test = training_set, self.X_test
        if reducer:
            X, X_test = reducer.fit(X, y).transform(X), reducer.transform(X_test)
        scaler = StandardScaler().fit(X)
        X, X_test = scaler.transform(X), scaler.transform(X_test)
        first, second = self.rng.integers(len(X), size=(2, len(X) // 2))
        squared_distances = ((X[first] - X[second]) ** 2).sum(axis=1)
        gamma = np.mean(1 / np.quantile(squared_distances[squared_distances > 0], [0.1, 0.9]))
        if self.intelex and len(X) > 3000:  # It is slower than libsvm on small sets.
            from sklearnex.svm import SVC as FastSVC

            svm, X, X_test = FastSVC(gamma=gamma), X.astype("f"), X_test.astype("f")
        elif X.shape[1] > 50 and len(X) < 12_000:  # BLAS is faster than libsvm's dot products.
            svm = SVC(kernel="precomputed", cache_size=1000)
            X, X_test = rbf_kernel(X, gamma=gamma), rbf_kernel(X_test, X, gamma=gamma)
        else:
            svm = SVC(gamma=gamma, cache_size=1000)
        return np.bincount(2 * self.y_test + svm.fit(X, y).predict(X_test).astype(int), minlength=4)


def run_paper_methods(name: str, fold: Fold) -> dict[str, np.ndarray]:
    original, pca, pls = (fold.X, fold.y), PCA(4), PLSRegression(4, scale=False)
    runs: dict[str, tuple[Any, ...]] = {"original": (original,)}
    if name in SMOTE_PLS_DATASETS:
        smote = fold.resample_smote()
        runs |= {"smote": (smote,), "smote-pca": (smote, pca), "smote-pls": (smote, pls)}
        runs |= {
            "pca": (original, pca),
            "pls": (original, pls),
            "rsu-rbo": (fold.resample_rsu_rbo(),),
        }
    if ratio := BAM_RATIOS.get(name):
        runs |= {
            "bam" if n == ratio else f"bam-{n}00": (fold.resample_bam(n),) for n in range(1, 6)
        }
        runs |= {
            f"borderline-smote{n}": (fold.resample_borderline(f"borderline-{n}", ratio),)
            for n in (1, 2)
        }
        runs["rbus"] = (
            fold.build_training_set(fold.X[:0], fold.sample_half(fold.find_borderline_rows(0))),
        )
        runs["rbos"] = (
            fold.build_training_set(
                fold.sample_borderline_rows(ratio * len(fold.find_borderline_rows(1)))
            ),
        )
    return {method: fold.compute_confusion_counts(*run) for method, run in runs.items()}


def run_single_method(method: str, fold: Fold) -> dict[str, np.ndarray]:
    if method == "bam":
        ratio = round((len(fold.majority) - len(fold.minority)) / len(fold.find_borderline_rows(1)))
        return {method: fold.compute_confusion_counts(fold.resample_bam(ratio))}
    return {
        method: fold.compute_confusion_counts(fold.resample_smote(), PLSRegression(4, scale=False))
    }


def run_fold(
    name: str, data: ArrayPair, repeat: int, fold: int, split: ArrayPair, args: argparse.Namespace
) -> list[tuple[Any, ...]]:
    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    train, test = ((data[0][row_indices], data[1][row_indices]) for row_indices in split)
    fold_data = Fold(train, test, 10 * repeat + fold, args.intelex)
    counts_by_method = (
        run_single_method(args.method, fold_data)
        if args.file
        else run_paper_methods(name, fold_data)
    )
    return [(name, method, repeat, *counts) for method, counts in counts_by_method.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", help="CSV of pooled G-means")
    parser.add_argument("--intelex", action="store_true")
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--file", help="instead of the studies, run --method on this CSV")
    parser.add_argument("--method", choices=["smote-pls", "bam"])
    args = parser.parse_args()
    if args.file:
        table = pd.read_csv(args.file).to_numpy(float)
        datasets = {"large": (np.ascontiguousarray(table[:, :-1]), table[:, -1].astype(int))}
    else:
        datasets = {name: load_dataset(name) for name in DATASET_FILES}
    fold_results = Parallel(n_jobs=-1)(
        delayed(run_fold)(name, data, repeat, fold, split, args)
        for name, data in datasets.items()
        for repeat in range(args.repeats)
        for fold, split in enumerate(
            StratifiedKFold(10, shuffle=True, random_state=repeat).split(*data)
        )
    )
    columns = ["dataset", "method", "repeat", "tn", "fp", "fn", "tp"]
    pooled = pd.DataFrame([row for rows in fold_results for row in rows], columns=columns)
    pooled = pooled.groupby(columns[:3]).sum().eval("gmean = sqrt(tp / (tp + fn) * tn / (tn + fp))")
    pooled.groupby(columns[:2]).gmean.agg(gmean="mean", gmean_sd="std").to_csv(args.out)


if __name__ == "__main__":
    main()
