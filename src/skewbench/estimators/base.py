"""Input validation and class creation for the scikit-learn estimators that wrap steps."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from skewbench.base import StepKind
from skewbench.pipeline.registry import get_step_classes
from skewbench.utils.param_validation import validate_params


@dataclass(kw_only=True, eq=False, repr=False)
class StepEstimatorMixin:
    random_state: Any = None

    def _check_params_and_make_rng(self) -> np.random.Generator:
        """Validate the hyperparameters and return a generator seeded from `random_state`."""
        validate_params(self)
        # As in scikit-learn, None draws from NumPy's global state.
        seed = np.random.randint(2**31) if self.random_state is None else self.random_state
        return np.random.default_rng(seed)

    def _validate_features(
        self, X: Any, *, reset: bool, require_finite: bool = True, **check_params: Any
    ) -> Any:
        """Run scikit-learn's `validate_data` on X, unless it would return X unchanged.

        Always calling it slows a grid search on 569 rows by 9% for arrays, and 3% for DataFrames.
        """
        if _is_valid_float_matrix(X, require_finite) and not hasattr(self, "feature_names_in_"):
            if reset:
                self.n_features_in_ = X.shape[1]
            if X.shape[1] == getattr(self, "n_features_in_", None):
                return X
        if not reset:
            check_is_fitted(self)
        check_params = {"dtype": np.float64, "ensure_all_finite": require_finite, **check_params}
        return validate_data(self, X, reset=reset, **check_params)

    def _validate_features_and_labels(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        if (
            type(y) is np.ndarray
            and y.dtype.kind in "biuU"
            and _is_valid_float_matrix(X)
            and y.shape == X.shape[:1]
        ):
            return self._validate_features(X, reset=True), y
        if np.asarray(y).shape[1:] > (1,):
            raise ValueError("Multilabel and multioutput targets are not supported.")
        return validate_data(self, X, y, dtype=np.float64)


def make_estimator_classes(kind: StepKind, mixin: type) -> dict[str, type]:
    """Create a subclass of (`mixin`, step) in the mixin's module for each built-in step of `kind`.

    The result maps each step's `estimator_name` to its class, which has the step's docstring.
    """
    estimator_classes: dict[str, type] = {}
    for step in get_step_classes().values():
        if step.kind == kind and step.estimator_name:
            namespace = {"__doc__": step.__doc__, "__module__": mixin.__module__}
            estimator_class = type(step.estimator_name, (mixin, step), namespace)
            estimator_classes[step.estimator_name] = dataclass(kw_only=True, eq=False, repr=False)(
                estimator_class
            )
    return estimator_classes


def _is_valid_float_matrix(X: Any, require_finite: bool = True) -> bool:
    is_float_matrix = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size > 0
    return (
        is_float_matrix
        and len(X) > 1
        and (not require_finite or math.isfinite(np.vdot(flat := X.ravel("K"), flat)))
    )


def encode_classes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted class labels, and each row's index into them."""
    if y.dtype.kind not in "biuU":
        check_classification_targets(y)
    classes = np.unique(y)
    if len(classes) < 2:
        raise ValueError(f"y must contain at least two classes, got {len(classes)} class.")
    return classes, np.searchsorted(classes, y)
