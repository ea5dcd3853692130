"""The support vector classifier, with the defaults of kernlab's `ksvm`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from skewbench.base import Fold
from skewbench.classify.base import Classifier
from skewbench.classify.svm.models import SvmModel, SvmVote
from skewbench.classify.svm.solver import DualSolver, find_first_duplicates
from skewbench.data.scaling import Scaling
from skewbench.data.unit_counts import count_classes
from skewbench.utils.errors import InputError
from skewbench.utils.param_validation import (
    BOOLEAN,
    POSITIVE_INTEGER,
    POSITIVE_NUMBER,
    Constraint,
    declare_param,
    make_choice_constraint,
    make_range_constraint,
    validate_params,
)

_CLASS_WEIGHT_MAPPING = Constraint(
    "a mapping from zero-based class indices to positive weights",
    lambda value: (
        isinstance(value, Mapping)
        and all(
            _parse_class_index(key) >= 0 and POSITIVE_NUMBER.is_satisfied_by(value[key])
            for key in value
        )
    ),
)


class _BinarySolution(NamedTuple):
    """The solution for one pair of classes. The field names match those of `SvmModel`."""

    support: np.ndarray
    dual: np.ndarray
    intercept: float
    iterations: int
    precise: bool


@dataclass(kw_only=True, eq=False, repr=False)
class Svm(Classifier):
    """Support vector classifier, with one-vs-one voting for multiclass data.

    The parameters are those of `skewbench.KernelSVM`, without `random_state`. A `class_weight`
    mapping is keyed by class index. See docs/reference/svm.md.
    """

    name = "svm"
    display_name = "a support vector machine"
    citation = (
        "Cortes C, Vapnik V (1995). Support-vector networks. Machine Learning 20(3), 273–297."
    )
    estimator_name = "KernelSVM"
    supports_weights = True

    C: float = declare_param(1.0, POSITIVE_NUMBER)
    gamma: float | None = declare_param(None, POSITIVE_NUMBER | make_choice_constraint(None))
    gamma_factor: float = declare_param(1.0, POSITIVE_NUMBER)
    kernel: str = declare_param("rbf", make_choice_constraint("rbf", "linear"))
    class_weight: str | Mapping[Any, float] | None = declare_param(
        None, make_choice_constraint(None, "balanced") | _CLASS_WEIGHT_MAPPING
    )
    scale: bool = declare_param(True, BOOLEAN)
    tol: float = declare_param(1e-3, make_range_constraint(1e-12, 1))
    cache_mb: float = declare_param(400, POSITIVE_NUMBER)
    max_iter: int = declare_param(200_000_000, POSITIVE_INTEGER)

    def fit_model(
        self,
        X: np.ndarray,
        y: np.ndarray,
        rng: np.random.Generator,
        groups: np.ndarray | None = None,
    ) -> SvmModel | SvmVote:
        return self.learn(X, y, rng)

    def fit_model_on_fold(self, fold: Fold, rng: np.random.Generator) -> SvmModel | SvmVote:
        return self.learn(fold.X, fold.y, rng, fold.weights)

    def learn(
        self,
        X: np.ndarray,
        y: np.ndarray,
        rng: np.random.Generator,
        weights: np.ndarray | None = None,
    ) -> SvmModel | SvmVote:
        """Fit the SVM.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite training data.
        y : array-like of shape (n_samples,)
            Zero-based class indices, or booleans.
        rng : numpy.random.Generator
            Used to estimate gamma.
        weights : array-like of shape (n_samples,), default=None
            Multiplier of `C` per row. Rows of weight zero are excluded, also from scaling and from
            the estimate of gamma.

        Returns
        -------
        SvmModel or SvmVote
            `SvmVote` if there are more than two classes.
        """
        validate_params(self)
        X, y = np.ascontiguousarray(X, np.float64), np.asarray(y, np.int64)
        if X.ndim != 2 or y.shape != X.shape[:1]:
            raise InputError(
                f"The SVM needs a 2D X and one label per row, got X of shape {X.shape} "
                f"and y of shape {y.shape}."
            )
        class_count = count_classes(y)
        if weights is None:
            retained_indices, weights = np.arange(len(y)), np.ones(len(y))
        else:
            weights = validate_sample_weights(weights, len(y))
            retained_indices = np.flatnonzero(weights)
            X, y, weights = X[retained_indices], y[retained_indices], weights[retained_indices]
        costs = weights * self._compute_row_costs(y, weights, class_count)
        # Duplicate rows of a class are merged into one row with the sum of their bounds.
        bounds = np.bincount(find_first_duplicates(X, y), costs)
        rows = np.flatnonzero(bounds)

        scaling = Scaling.fit(X) if self.scale else Scaling(X.mean(axis=0), np.ones(X.shape[1]))
        is_linear, gamma = self.kernel == "linear", 0.0
        if not np.isfinite(scaling.centre).all():
            raise InputError("The SVM needs finite values in X. Impute or remove NaN and infinity.")
        if not is_linear:
            gamma = float(self.gamma or _estimate_gamma(X, scaling.factor, rng)) * self.gamma_factor
            if not 0 < gamma < math.inf:
                raise InputError(
                    f"The SVM's gamma must be positive and finite, got {gamma}. Set 'scale: true'."
                )
            scaling = Scaling(scaling.centre, scaling.factor * math.sqrt(gamma / math.log(2)))
        points = scaling.transform(X)

        if class_count == 2:
            solution = self._solve_binary(
                points, rows, np.where(y[rows], bounds[rows], -bounds[rows])
            )
            support = solution.support
            vectors = points if len(support) == len(points) else points.take(support, axis=0)
            return SvmModel(
                centre=scaling.centre,
                factor=scaling.factor,
                vectors=vectors,
                gamma=gamma,
                **solution._replace(support=retained_indices[support])._asdict(),
            )

        solutions = []
        rows_by_class = [rows[y[rows] == label] for label in range(class_count)]
        for first_rows, second_rows in combinations(rows_by_class, 2):
            pair_rows = np.concatenate([first_rows, second_rows])
            signed_bounds = np.concatenate([-bounds[first_rows], bounds[second_rows]])
            solution = self._solve_binary(
                points.take(pair_rows, axis=0), np.arange(len(pair_rows)), signed_bounds
            )
            solutions.append(solution._replace(support=pair_rows[solution.support]))
        supports, duals, intercepts, iterations, precise = zip(*solutions, strict=True)
        support, members = np.unique(np.concatenate(supports), return_inverse=True)
        return SvmVote(
            centre=scaling.centre,
            factor=scaling.factor,
            support=retained_indices[support],
            vectors=points.take(support, axis=0),
            gamma=gamma,
            starts=np.cumsum([0, *map(len, duals)]),
            members=members,
            dual=np.concatenate(duals),
            intercept=np.array(intercepts),
            iterations=np.array(iterations),
            precise=np.array(precise),
        )

    def _solve_binary(
        self, points: np.ndarray, rows: np.ndarray, signed_bounds: np.ndarray
    ) -> _BinarySolution:
        solver = DualSolver(points, self.kernel == "linear", self.cache_mb, self.max_iter)
        dual, intercept = solver.solve(rows, signed_bounds, self.tol)
        nonzero = np.flatnonzero(dual)
        support, dual = rows[nonzero], dual[nonzero]
        if solver.is_linear:  # Convert from half squared distances back to dot products.
            vectors = points.take(support, axis=0)
            intercept -= float(np.einsum("i,ij,ij->", dual, vectors, vectors)) / 2
        return _BinarySolution(
            support, dual, intercept, solver.iteration_count, solver.uses_float64
        )

    def _compute_row_costs(
        self, y: np.ndarray, weights: np.ndarray, class_count: int
    ) -> np.ndarray:
        class_totals = np.bincount(y, weights, minlength=class_count)
        if np.count_nonzero(class_totals) < 2:
            raise InputError(
                "The SVM needs two classes with positive weight, but y has at most one class."
            )
        if not class_totals.all():
            raise InputError(
                "The SVM needs a row with positive weight in every class, but classes "
                f"{np.flatnonzero(class_totals == 0).tolist()} have none."
            )
        costs = np.full(class_count, self.C, float)
        if self.class_weight == "balanced":
            costs *= class_totals.mean() / class_totals
        elif isinstance(self.class_weight, Mapping):
            for key, weight in self.class_weight.items():
                if (label := _parse_class_index(key)) >= class_count:
                    raise InputError(
                        f"'class_weight' names class {label}, but the classes are numbered from "
                        f"0 to {class_count - 1}."
                    )
                costs[label] *= weight
        return costs.take(y)


def _parse_class_index(key: Any) -> int:
    """Parse a `class_weight` key, which JSON may have made a string. Return -1 if invalid."""
    text = {"false": "0", "true": "1"}.get(str(key).lower(), str(key)).removesuffix(".0")
    return int(text) if text.isdecimal() else -1


def validate_sample_weights(weights: np.ndarray, row_count: int) -> np.ndarray:
    weights = np.asarray(weights, np.float64)
    if weights.shape != (row_count,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(
            f"The SVM needs {row_count} finite, non-negative sample weights, one per row."
        )
    return weights


def _estimate_gamma(X: np.ndarray, factor: np.ndarray, rng: np.random.Generator) -> float:
    """Return the mean of 1/q10 and 1/q90 of squared distances of random row pairs, as kernlab."""
    first_indices, second_indices = rng.integers(len(X), size=(2, len(X) // 2))
    differences = X.take(first_indices, axis=0)
    differences -= X.take(second_indices, axis=0)
    if not differences.any():  # Every sampled pair consists of duplicates.
        differences = X - X[0]
    differences *= factor
    squared_distances = np.einsum("ij,ij->i", differences, differences)
    # Drop distances that are zero up to rounding error.
    squared_distances = np.sort(
        squared_distances[squared_distances > 1e-24 * squared_distances.max()]
    )
    if not len(squared_distances):
        return 1.0
    last_index = len(squared_distances) - 1
    q10, q90 = np.interp(
        [0.1 * last_index, 0.9 * last_index], np.arange(last_index + 1), squared_distances
    ).tolist()
    return (1 / q10 + 1 / q90) / 2
