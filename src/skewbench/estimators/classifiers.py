"""The built-in classifiers as scikit-learn estimators.

>>> from skewbench import KernelSVM
>>> X, y = [[0], [1], [5], [6]], ["no", "no", "yes", "yes"]
>>> KernelSVM(C=1.0, gamma=0.1, scale=False).fit(X, y).predict([[7]]).tolist()
['yes']
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight

from skewbench.classify.svm.step import Svm, validate_sample_weights
from skewbench.data.predictions import to_predicted_classes
from skewbench.estimators.base import StepEstimatorMixin, encode_classes, make_estimator_classes
from skewbench.migration.pickles import migrate_classifier_state


@dataclass(kw_only=True, eq=False, repr=False)
class StepClassifierMixin(StepEstimatorMixin, ClassifierMixin, BaseEstimator):
    """The scikit-learn classifier interface for a classification step.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Sorted class labels.
    models_ : list of FittedClassifier
        The single fitted model, for any number of classes.
    """

    random_state: Any = 0

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the classifier.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite training data.
        y : array-like of shape (n_samples,)
            Labels of at least two classes.

        Returns
        -------
        self
        """
        X, y = self._validate_features_and_labels(X, y)
        self.classes_, y_encoded = encode_classes(y)
        self.models_: list[Any] = [
            self.fit_model(X, y_encoded, self._check_params_and_make_rng(), None)
        ]
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Compute decision scores.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            For two classes, a score above 0 predicts `classes_[1]`. Otherwise the class with the
            highest score is predicted.
        """
        X = self._validate_features(X, reset=False)
        return self.models_[0].decision_function(X)

    def predict(self, X: Any) -> np.ndarray:
        """Predict class labels.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from `classes_`.
        """
        scores = self.decision_function(X)
        return self.classes_[to_predicted_classes(scores)]

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrate_classifier_state(state))


@dataclass(kw_only=True, eq=False, repr=False)
class KernelSVM(StepClassifierMixin, Svm):
    """Support vector classifier with the defaults of kernlab's `ksvm`.

    `KernelSVM(C=1.0, gamma=0.1, scale=False)` solves the same problem as scikit-learn's `SVC(C=1.0,
    gamma=0.1)`. Multiclass data is classified by one-vs-one voting.

    Parameters
    ----------
    C : float, default=1.0
        Penalty on margin violations.
    gamma : float or None, default=None
        Coefficient of the RBF kernel exp(-gamma * |a - b|^2). None estimates it from the squared
        distances between random pairs of rows.
    gamma_factor : float, default=1.0
        Multiplier of `gamma`, whether specified or estimated.
    kernel : {"rbf", "linear"}, default="rbf"
    class_weight : dict, "balanced" or None, default=None
        Multiplier of `C` per class label. "balanced" is inversely proportional to class size.
    scale : bool, default=True
        Whether to standardize the features.
    tol : float, default=1e-3
        Tolerance on the violation of the optimality (KKT) conditions.
    cache_mb : float, default=400
        Size of the kernel cache in megabytes.
    max_iter : int, default=200_000_000
        Maximum number of SMO iterations per class pair. Reaching it raises `NotConvergedError`.
    random_state : int, numpy.random.Generator or None, default=0
        Random seed for estimating `gamma`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Sorted class labels.
    models_ : list of SvmModel or SvmVote
        The single fitted model.
    n_iter_ : ndarray of shape (n_classes * (n_classes - 1) // 2,)
        Number of SMO iterations per class pair.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the SVM.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite training data.
        y : array-like of shape (n_samples,)
            Labels of at least two classes.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative multiplier of `C` per row, in addition to `class_weight`.

        Returns
        -------
        self
        """
        X, y = self._validate_features_and_labels(X, y)
        self.classes_, y_encoded = encode_classes(y)
        # Unlike the step's, the estimator's `class_weight` is keyed by the labels in y.
        weights = compute_class_weight(self.class_weight, classes=self.classes_, y=y)[y_encoded]
        if sample_weight is not None:
            weights = weights * validate_sample_weights(sample_weight, len(y_encoded))
        unweighted_svm = replace(self, class_weight=None)
        self.models_ = [
            unweighted_svm.learn(
                X, y_encoded, unweighted_svm._check_params_and_make_rng(), weights=weights
            )
        ]
        self.n_iter_ = np.atleast_1d(self.models_[0].iterations)
        return self


globals().update(make_estimator_classes("classify", StepClassifierMixin) | {"KernelSVM": KernelSVM})
