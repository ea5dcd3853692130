"""Univariate feature selection by correlation with the class label."""

from dataclasses import dataclass

import numpy as np

from skewbench.base import Fold
from skewbench.data.sample_weights import normalize_weights, select_weights
from skewbench.data.unit_counts import count_classes
from skewbench.reduce.base import Reducer
from skewbench.utils.param_validation import POSITIVE_INTEGER, declare_param


@dataclass(frozen=True)
class Selection:
    columns: np.ndarray
    """Indices of the selected features, ascending."""

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X.take(self.columns, axis=1)


@dataclass(kw_only=True, eq=False, repr=False)
class Select(Reducer):
    """Select the features that correlate most strongly with the class label.

    Classes are weighted equally, so the variance of the largest class does not dominate. With equal
    class sizes, the ranking is that of Student's t or of the ANOVA F statistic.

    Parameters
    ----------
    keep : int, default=50
        Number of features to select. If X has fewer, all are selected.
    random_state : int, numpy.random.Generator or None, default=None
        Random seed. Estimator only: the workflow passes its own generator to the step.
    """

    name = "select"
    display_name = "selection of the columns most correlated with the class"
    estimator_name = "SelectColumns"
    supports_weights = True

    keep: int = declare_param(50, POSITIVE_INTEGER)

    def fit_reducer(
        self,
        X: np.ndarray,
        y: np.ndarray,
        rng: np.random.Generator,
        weights: np.ndarray | None = None,
    ) -> Selection:
        absolute_correlations = np.abs(compute_balanced_correlations(X, y, weights))
        return Selection(np.sort(np.argsort(-absolute_correlations, kind="stable")[: self.keep]))

    def apply(self, fold: Fold, rng: np.random.Generator) -> Fold:
        """Transform `fold` without component diagnostics, which do not apply to selection."""
        return fold.apply_transformer(self.fit_reducer(fold.X, fold.y, rng, fold.weights))


def compute_balanced_correlations(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Compute each feature's correlation with the label, with classes weighted equally.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
    y : ndarray of shape (n_samples,)
        Class indices.
    weights : ndarray of shape (n_samples,), optional
        Sample weights, which apply within each class.

    Returns
    -------
    ndarray of shape (n_features,)
        Pearson's r for two classes, otherwise the unsigned correlation ratio. 0 for a constant
        feature.
    """
    means, variances = [], []
    for label in range(count_classes(y)):
        class_rows = X[y == label]
        # Avoids cancellation with a large offset, and makes a constant exactly 0.
        class_rows -= X[0]
        row_weights = normalize_weights(select_weights(weights, y == label))
        mean = np.average(class_rows, axis=0, weights=row_weights)
        class_rows -= mean
        if row_weights is not None:
            class_rows *= np.sqrt(row_weights)[:, None]
        means.append(mean)
        variances.append(np.einsum("ij,ij->j", class_rows, class_rows) / len(class_rows))
    between_class_std = (means[1] - means[0]) / 2 if len(means) == 2 else np.std(means, axis=0)
    total_std = np.sqrt(between_class_std**2 + np.mean(variances, axis=0))
    return np.divide(
        between_class_std, total_std, out=np.zeros_like(total_std), where=total_std > 0
    )
