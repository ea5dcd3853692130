"""Gradient-boosted oblivious trees with random thresholds, on columns and linear mixtures."""

from dataclasses import dataclass

import numpy as np

from skewbench.classify.auto.column_types import is_binary_column
from skewbench.classify.auto.forest import CorruptTreesError
from skewbench.classify.auto.sample_weights import compute_balanced_weights
from skewbench.native.loader import load_kernels

_KERNEL_MODULE = "skewbench.classify.auto.boosting_kernels"
_TREE_COUNT = 200
_LEARNING_RATE = 0.1
_DEPTH = 6
_CANDIDATES_PER_SPLIT = 12
_BALANCE_EXPONENT = 0.5
_SUBSAMPLE_FRACTION = 0.3
_MAX_SUBSAMPLE_SIZE = 8000
_COLUMNS_PER_MIXTURE = 3


@dataclass(frozen=True, eq=False)
class Boosting:
    """Boosted trees. `column`, `cut` and `value` have one row per tree; see `boosting_kernels`."""

    mixtures: np.ndarray
    """Shape (n_columns, n_mixtures). Linear combinations that allow oblique splits."""
    column: np.ndarray
    cut: np.ndarray
    value: np.ndarray
    stages: np.ndarray
    """The tree count of each candidate. Trees are ordered by boosting iteration."""

    def predict_scores(self, X: np.ndarray) -> np.ndarray:
        X_transposed = _augment_and_transpose(X, self.mixtures)
        self._validate_trees(len(X_transposed))
        leaf_indices, totals = np.empty(len(X), np.int64), np.zeros((len(self.stages), len(X)))
        stage_arrays = (
            np.split(array, self.stages[:-1]) for array in (self.column, self.cut, self.value)
        )
        for total, column, cut, value in zip(totals, *stage_arrays, strict=True):
            load_kernels(_KERNEL_MODULE).accumulate_leaf_values(
                X_transposed, len(X), *column.shape, column, cut, value, leaf_indices, total
            )
        return totals.cumsum(axis=0).T

    def _validate_trees(self, column_count: int) -> None:
        """Validate the arrays, which may come from a file: the kernel does no bounds checking."""
        if (
            self.column.ndim != 2
            or self.cut.shape != self.column.shape
            or self.value.shape != (len(self.column), 2 ** self.column.shape[1])
            or not ((self.column >= 0) & (self.column < column_count)).all()
        ):
            raise CorruptTreesError


def cross_fit_boosting(
    X: np.ndarray,
    y: np.ndarray,
    fold_masks: list[np.ndarray],
    feature_indices: np.ndarray,
    tree_fraction: float,
    rng: np.random.Generator,
) -> tuple[Boosting, np.ndarray]:
    """Return the average of the per-fold models, and the out-of-fold scores.

    A `tree_fraction` below 1 uses fewer trees with a higher learning rate.
    """
    mixtures = _sample_mixtures(X, rng)
    tree_count = round(_TREE_COUNT * tree_fraction * np.clip(np.sqrt(len(y) / 2500), 1, 3))
    stages = np.array([tree_count // 10, tree_count // 3, tree_count])
    probabilities = _compute_column_probabilities(X, feature_indices, mixtures.shape[1])
    candidate_columns = rng.choice(
        len(probabilities), tree_count * _DEPTH * _CANDIDATES_PER_SPLIT, p=probabilities
    )
    out_of_fold_scores, fold_trees = np.zeros((len(y), len(stages))), []
    for test_mask in fold_masks:
        X_transposed = _augment_and_transpose(X[~test_mask], mixtures)
        fold_trees.append(
            _fit_trees(
                X_transposed,
                y[~test_mask],
                rng.permutation(candidate_columns),
                _LEARNING_RATE / tree_fraction**0.75,
                rng,
            )
        )
        out_of_fold_scores[test_mask] = Boosting(mixtures, *fold_trees[-1], stages).predict_scores(
            X[test_mask]
        )
    column, cut, value = (
        np.stack(arrays, axis=1).reshape(tree_count * len(fold_masks), -1)
        for arrays in zip(*fold_trees, strict=True)
    )
    return Boosting(
        mixtures, column, cut, value / len(fold_masks), stages * len(fold_masks)
    ), out_of_fold_scores


def _fit_trees(
    X_transposed: np.ndarray,
    y: np.ndarray,
    candidate_columns: np.ndarray,
    learning_rate: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    row_count, tree_count = len(y), len(candidate_columns) // (_DEPTH * _CANDIDATES_PER_SPLIT)
    sample_weights = row_count * compute_balanced_weights(y, _BALANCE_EXPONENT)
    log_odds = np.full(row_count, np.log(sample_weights[y].sum() / sample_weights[~y].sum()))
    data_args = X_transposed, row_count, y.astype(float), sample_weights, log_odds
    hyperparameters = (
        candidate_columns,
        tree_count,
        _DEPTH,
        _CANDIDATES_PER_SPLIT,
        min(_SUBSAMPLE_FRACTION * row_count, _MAX_SUBSAMPLE_SIZE),
        learning_rate,
    )
    rng_state = rng.integers(2**63, size=1)
    scratch = (
        *np.empty((2, row_count), np.int64),
        *np.empty((2, 2 * row_count)),
        np.empty(2 << _DEPTH),
    )
    column, cut = np.empty((tree_count, _DEPTH), np.int64), np.empty((tree_count, _DEPTH))
    value = np.empty((tree_count, 1 << _DEPTH))
    load_kernels(_KERNEL_MODULE).fit_boosted_trees(
        *data_args, *hyperparameters, rng_state, *scratch, column, cut, value
    )
    return column, cut, value


def _sample_mixtures(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the principal axes, or sums and differences, of random numeric column triples."""
    numeric_columns = np.flatnonzero(~is_binary_column(X))
    if len(numeric_columns) < 2:
        return np.zeros((X.shape[1], 0))
    subset_size = min(_COLUMNS_PER_MIXTURE, len(numeric_columns))
    subset_count = int(np.clip(len(numeric_columns), 12, 40))
    mixtures = np.zeros((X.shape[1], subset_count, subset_size))
    for index in range(subset_count):
        subset = rng.choice(numeric_columns, subset_size, replace=False)
        if index % 2:
            columns = X.take(subset, axis=1)
            axes = np.linalg.eigh(columns.T @ columns).eigenvectors
            # An eigenvector's sign depends on the LAPACK implementation.
            mixtures[subset, index] = axes * np.where(axes[0] < 0, -1, 1)
        else:
            signs = rng.choice([-1, 1], subset_size)
            mixtures[subset, index] = np.eye(subset_size) + signs * np.roll(
                np.eye(subset_size), 1, axis=0
            )
    return mixtures.reshape(X.shape[1], -1)


def _compute_column_probabilities(
    X: np.ndarray, feature_indices: np.ndarray, mixture_count: int
) -> np.ndarray:
    """Return the probability of trying a split on each column, followed by each mixture.

    A categorical feature's columns are weighted by the square root of category size, and its total
    weight is the square root of its column count. All mixtures together have the same weight as all
    numeric columns.
    """
    column_weights = np.sqrt(np.equal(X, X.max(axis=0)).sum(axis=0))
    feature_scales = np.bincount(feature_indices) ** 0.5 / np.bincount(
        feature_indices, column_weights
    )
    numeric_count = np.count_nonzero(~is_binary_column(X))
    probabilities = np.r_[
        column_weights * feature_scales[feature_indices],
        np.full(mixture_count, numeric_count / max(mixture_count, 1)),
    ]
    return probabilities / probabilities.sum()


def _augment_and_transpose(X: np.ndarray, mixtures: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.vstack([X.T, mixtures.T @ X.T]))
