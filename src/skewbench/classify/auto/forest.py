"""A class-balanced forest of extremely randomized trees, stored as flat arrays."""

from dataclasses import dataclass

import numpy as np

from skewbench.native.loader import load_kernels
from skewbench.utils.errors import InputError

_KERNEL_MODULE = "skewbench.classify.auto.forest_kernels"
_TREES_PER_FOLD = 40
_MAX_IMBALANCE_RATIO = 3
_MAX_ROWS_PER_CLASS = 2000


class CorruptTreesError(InputError):
    def __init__(self) -> None:
        super().__init__("The model's tree arrays are corrupt. Fit and save it again.")


@dataclass(frozen=True, eq=False)
class Forest:
    """The concatenated nodes of all trees. See `forest_kernels` for the layout."""

    roots: np.ndarray
    column: np.ndarray
    value: np.ndarray
    step: np.ndarray

    def predict_scores(self, X: np.ndarray) -> np.ndarray:
        """Return the mean leaf value, in [-1, 1], with shape (n_samples, 1)."""
        self._validate_trees(X.shape[1])
        totals = np.zeros((len(X), 1))
        node_arrays = self.column, self.value, self.step
        load_kernels(_KERNEL_MODULE).accumulate_leaf_values(
            np.ascontiguousarray(X), *X.shape, self.roots, len(self.roots), *node_arrays, totals
        )
        return totals / len(self.roots)

    def _validate_trees(self, column_count: int) -> None:
        """Validate the arrays, which may come from a file: the kernel does no bounds checking."""
        node_count = self.value.size
        step_limits = np.maximum(np.arange(node_count)[::-1], 1)
        limits = (self.roots, node_count), (self.column, column_count), (self.step, step_limits)
        if not self.column.shape == self.step.shape == (node_count,) or not all(
            ((indices >= 0) & (indices < limit)).all() for indices, limit in limits
        ):
            raise CorruptTreesError


def cross_fit_forest(
    X: np.ndarray,
    y: np.ndarray,
    fold_masks: list[np.ndarray],
    tree_fraction: float,
    rng: np.random.Generator,
) -> tuple[Forest, np.ndarray]:
    """Return the trees of all folds as one forest, and the out-of-fold scores."""
    X_transposed = np.ascontiguousarray(X.T)
    out_of_fold_scores, forests = np.zeros((len(y), 1)), []
    for test_mask in fold_masks:
        class_indices = np.flatnonzero(y & ~test_mask), np.flatnonzero(~y & ~test_mask)
        forests.append(
            _fit_forest(X_transposed, *class_indices, round(_TREES_PER_FOLD * tree_fraction), rng)
        )
        out_of_fold_scores[test_mask] = forests[-1].predict_scores(X[test_mask])
    return _concatenate_forests(forests), out_of_fold_scores


def _fit_forest(
    X_transposed: np.ndarray,
    positives: np.ndarray,
    negatives: np.ndarray,
    tree_count: int,
    rng: np.random.Generator,
) -> Forest:
    column_count, row_count = X_transposed.shape
    max_per_class = min(
        _MAX_IMBALANCE_RATIO * min(len(positives), len(negatives)), _MAX_ROWS_PER_CLASS
    )
    positive_count = min(len(positives), max_per_class)
    sample_size = positive_count + min(len(negatives), max_per_class)
    data_args = (
        X_transposed,
        row_count,
        column_count,
        positives,
        len(positives),
        negatives,
        len(negatives),
    )
    hyperparameters = (
        positive_count,
        sample_size,
        tree_count,
        3 * max(2, round(column_count**0.5)),
        rng.integers(2**63, size=1),
    )
    scratch = (
        np.empty(sample_size, np.int64),
        np.empty(8 * sample_size, np.int64),
        np.empty(sample_size),
    )
    roots, value = np.empty(tree_count, np.int64), np.empty(2 * sample_size * tree_count)
    column, step = np.empty((2, len(value)), np.int64)
    node_count = load_kernels(_KERNEL_MODULE).build_forest(
        *data_args, *hyperparameters, *scratch, roots, column, value, step
    )
    return Forest(roots, column[:node_count], value[:node_count], step[:node_count])


def _concatenate_forests(forests: list[Forest]) -> Forest:
    starts = np.cumsum([0, *(len(forest.value) for forest in forests[:-1])])
    return Forest(
        np.concatenate(
            [forest.roots + start for forest, start in zip(forests, starts, strict=True)]
        ),
        np.concatenate([forest.column for forest in forests]),
        np.concatenate([forest.value for forest in forests]),
        np.concatenate([forest.step for forest in forests]),
    )
