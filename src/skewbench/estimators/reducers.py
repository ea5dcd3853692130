"""The built-in reducers as scikit-learn transformers.

>>> from skewbench import PLS
>>> X, y = [[0, 1], [1, 3], [5, 2], [6, 0]], ["no", "no", "yes", "yes"]
>>> PLS(components=1).fit_transform(X, y).shape
(4, 1)
"""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    OneToOneFeatureMixin,
    TransformerMixin,
)

from skewbench.estimators.base import StepEstimatorMixin, encode_classes, make_estimator_classes
from skewbench.model_selection.splits import make_inner_fold_masks
from skewbench.reduce.rmsep import compute_rmsep_curve, select_component_count


class StepTransformerMixin(
    StepEstimatorMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator
):
    """The scikit-learn transformer interface for a dimensionality reduction step.

    Attributes
    ----------
    projection_ : Projection or Selection
        The fitted transformation.
    n_components_ : int
        Number of output features.
    rmsep_ : ndarray of shape (11,)
        Cross-validated error with 0 to 10 components. Only set if `components="rmsep"`.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the transformer.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite training data.
        y : array-like of shape (n_samples,), default=None
            Class labels. Required, except by PCA with an integer `components`.

        Returns
        -------
        self
        """
        rng = self._check_params_and_make_rng()
        reducer: Any = self
        if self._needs_labels():
            X, y = self._validate_features_and_labels(X, y)
            y = encode_classes(y)[1]
        else:
            X = self._validate_features(X, reset=True, ensure_min_samples=2)
        if self._tunes_component_count():
            splits = (
                (X[~mask], y[~mask], X[mask], y[mask])
                for mask in make_inner_fold_masks(y, None, 5, rng)
            )
            self.rmsep_ = compute_rmsep_curve(reducer, splits, rng)
            reducer = replace(reducer, components=select_component_count(self.rmsep_))
        self.projection_ = reducer.fit_reducer(X, y, rng)
        self.n_components_ = self._n_features_out = self.projection_.transform(X[:1]).shape[1]
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Project X onto the fitted components, or select the fitted features.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_components_)
        """
        X = self._validate_features(X, reset=False)
        return self.projection_.transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output features.

        Parameters
        ----------
        input_features : array-like of str of shape (n_features,), default=None
            Input feature names. Must match `feature_names_in_` if that is set.

        Returns
        -------
        ndarray of str of shape (n_components_,)
            The selected input names for feature selection, otherwise names such as "pca0".
        """
        component_names = super().get_feature_names_out(input_features)
        if not hasattr(self.projection_, "columns"):
            return component_names
        return OneToOneFeatureMixin.get_feature_names_out(self, input_features)[
            self.projection_.columns
        ]

    def _needs_labels(self) -> bool:
        return self.uses_labels or self._tunes_component_count()

    def _tunes_component_count(self) -> bool:
        return getattr(self, "components", None) == "rmsep"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self._needs_labels()
        return tags


globals().update(make_estimator_classes("reduce", StepTransformerMixin))
