"""Fitted support vector machines: binary, and one-vs-one for multiclass data."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from skewbench.classify.base import FittedClassifier, ensure_argmax
from skewbench.classify.svm.solver import compute_distance_sums
from skewbench.data.scaling import Scaling
from skewbench.utils.errors import InputError


@dataclass(frozen=True, eq=False)
class SvmModel(FittedClassifier):
    """A fitted binary SVM."""

    centre: np.ndarray
    factor: np.ndarray
    """The kernel is applied to (row - centre) * factor. For RBF, `factor` includes gamma."""
    support: np.ndarray
    """Indices of the support vectors in the training data. Duplicates map to the first row."""
    vectors: np.ndarray
    """The support vectors after scaling, of shape (n_support, n_features)."""
    dual: np.ndarray
    """Their dual coefficients, positive for the positive class."""
    intercept: float
    gamma: float
    """The effective gamma, including `gamma_factor`. 0 for the linear kernel."""
    iterations: int
    precise: bool
    """Whether kernel values must be computed in float64."""

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self.decide(X)

    def decide(self, X: np.ndarray) -> np.ndarray:
        """Compute decision scores.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
            A score above 0 predicts the positive class.
        """
        points, vector_indices = _validate_and_scale(self, X), np.arange(len(self.vectors))
        _check_vector_indices(self, vector_indices)
        return self.intercept + _compute_kernel_sums(
            self, vector_indices, self.dual, points, self.precise
        )


@dataclass(frozen=True, eq=False)
class SvmVote(FittedClassifier):
    """One-vs-one SVMs, for the class pairs (0, 1), (0, 2), ..., (1, 2), ...

    The first five fields are shared by all pairs, and are as in `SvmModel`.
    """

    centre: np.ndarray
    factor: np.ndarray
    support: np.ndarray
    vectors: np.ndarray
    gamma: float
    starts: np.ndarray
    """Pair p owns the slice starts[p]:starts[p + 1] of `members` and `dual`."""
    members: np.ndarray
    """Indices into `vectors`."""
    dual: np.ndarray
    """Dual coefficients, positive for the pair's second class."""
    intercept: np.ndarray
    iterations: np.ndarray
    precise: np.ndarray
    """`intercept`, `iterations` and `precise` have one value per pair."""

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self.decide(X)

    def decide(self, X: np.ndarray) -> np.ndarray:
        """Compute each class's minimum margin against the other classes.

        The class with the most votes is raised to the highest score if necessary; a class that wins
        all its pairs already has it. As in kernlab, a margin of exactly 0 casts no vote, and ties
        go to the lowest class index.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        points, class_count = _validate_and_scale(self, X), math.isqrt(2 * len(self.intercept)) + 1
        _check_vector_indices(self, self.members)
        min_margins = np.full((class_count, len(X)), np.inf)
        votes = np.zeros((class_count, len(X)), np.int64)
        pairs = zip(*np.triu_indices(class_count, 1), pairwise(self.starts), strict=True)
        for pair_index, (first_class, second_class, (start, stop)) in enumerate(pairs):
            members, dual = self.members[start:stop], self.dual[start:stop]
            margin = self.intercept[pair_index] + _compute_kernel_sums(
                self, members, dual, points, self.precise[pair_index]
            )
            for label, signed_margin in ((first_class, -margin), (second_class, margin)):
                np.minimum(min_margins[label], signed_margin, out=min_margins[label])
                votes[label] += signed_margin > 0
        return ensure_argmax(min_margins.T, votes.argmax(axis=0))


def _validate_and_scale(model: SvmModel | SvmVote, X: np.ndarray) -> np.ndarray:
    X = np.ascontiguousarray(X, np.float64)
    if X.shape[1:] != model.centre.shape:
        raise InputError(f"X has shape {X.shape}, but the SVM expects {len(model.centre)} columns.")
    return Scaling(model.centre, model.factor).transform(X)


def _check_vector_indices(model: SvmModel | SvmVote, vector_indices: np.ndarray) -> None:
    """Validate the indices, as the compiled code does no bounds checking."""
    if (
        len(vector_indices) != len(model.dual)
        or ((vector_indices < 0) | (vector_indices >= len(model.vectors))).any()
    ):
        raise InputError(
            "The SVM model is corrupt: its dual coefficients do not match its support vectors. "
            "Fit and save it again."
        )


def _compute_kernel_sums(
    model: SvmModel | SvmVote,
    vector_indices: np.ndarray,
    dual: np.ndarray,
    points: np.ndarray,
    use_float64: bool,
) -> np.ndarray:
    """Return sum_i dual[i] * K(vectors[vector_indices[i]], point) for each of `points`."""
    vectors = np.ascontiguousarray(model.vectors)
    if not model.gamma:
        return np.einsum("ij,j->i", points, np.einsum("i,ij->j", dual, vectors[vector_indices]))
    targets = np.arange(len(points))
    return -compute_distance_sums(
        vectors, vector_indices, dual, points, targets, linear=False, precise=bool(use_float64)
    )
