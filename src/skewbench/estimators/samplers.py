"""The built-in resamplers as imbalanced-learn samplers.

>>> from skewbench import SMOTE
>>> X, y = [[0], [1], [5], [6], [7], [8]], [1, 1, 0, 0, 0, 0]
>>> SMOTE(percent=100, random_state=0).fit_resample(X, y)[1]
[1, 1, 0, 0, 0, 0, 1, 1]
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from imblearn.base import BaseSampler
from imblearn.utils import check_target_type
from scipy import sparse

from skewbench.estimators.base import StepEstimatorMixin, encode_classes, make_estimator_classes
from skewbench.resample.smote_nc import SmoteNc
from skewbench.resample.training_set import TrainingSet


class StepSamplerMixin(StepEstimatorMixin, BaseSampler):
    """The imbalanced-learn sampler interface for a resampling step.

    Attributes
    ----------
    sampling_strategy_ : dict
        Net change in row count per class label.
    """

    # Stops imbalanced-learn's ensembles from setting `sampling_strategy` on this sampler.
    _sampling_type = "bypass"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = not self.uses_distances
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Run `fit_resample(X, y)` to set the fitted attributes, and return self."""
        self.fit_resample(X, y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Resample a training set.

        Parameters
        ----------
        X : {array-like, DataFrame, sparse matrix} of shape (n_samples, n_features)
            Numeric data. Must be finite if the sampler uses distances (all but ROS and RUS).
        y : array-like of shape (n_samples,) or (n_samples, n_classes)
            Class labels, or their one-hot encoding.

        Returns
        -------
        X_resampled : {array-like, DataFrame, sparse matrix} of shape (n_resampled, n_features)
            In the container type of X. Integer columns are converted to float.
        y_resampled : array-like of shape (n_resampled,) or (n_resampled, n_classes)
            In the container type and encoding of y.
        """
        if y is None:
            raise ValueError("A sampler requires y to be passed, but the target y is None.")
        labels, is_one_hot = np.asarray(y), False
        if labels.ndim != 1:
            labels, is_one_hot = check_target_type(labels, indicate_one_vs_all=True)
        X_validated = self._validate_features(
            X,
            reset=True,
            require_finite=self.uses_distances,
            accept_sparse="csr",
            dtype=(np.float64, np.float32),
        )
        if X_validated.shape[0] != len(labels):
            raise ValueError(f"X has {X_validated.shape[0]} rows, but y has {len(labels)}.")
        classes, y_encoded = encode_classes(labels)
        X_dense = np.asarray(
            X_validated.toarray() if sparse.issparse(X_validated) else X_validated, np.float64
        )
        X_resampled, y_resampled = self._fit_resample(X_dense, y_encoded)

        count_changes = np.bincount(y_resampled, minlength=len(classes)) - np.bincount(y_encoded)
        self.sampling_strategy_ = dict(zip(classes.tolist(), count_changes.tolist(), strict=True))
        X_resampled = X_resampled.astype(X_validated.dtype, copy=X_resampled is X_dense)
        resampled_labels = classes[y_resampled]
        if is_one_hot:
            resampled_labels = np.eye(np.shape(y)[1], dtype=np.asarray(y).dtype)[resampled_labels]
        return _restore_feature_container(X, X_resampled), _restore_label_container(
            y, resampled_labels
        )

    def _fit_resample(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rng = self._check_params_and_make_rng()
        result = self.resample(
            replace(
                TrainingSet.from_arrays(X, y), category_columns=self._resolve_category_columns()
            ),
            rng,
        )
        return result.X, result.y

    def _resolve_category_columns(self) -> tuple[np.ndarray, ...]:
        return ()


@dataclass(kw_only=True, eq=False, repr=False)
class SMOTENC(StepSamplerMixin, SmoteNc):
    """SMOTE for data with numeric and categorical features.

    Numeric features are interpolated. Each categorical feature takes the most frequent category
    among the base row's neighbors. In distances, a category mismatch counts as the median standard
    deviation of the class's numeric features.

    Parameters
    ----------
    percent : float or None, default=None
        Rows to add, as a percentage of each minority class. None uses the multiple of 100 that
        comes closest to balancing the classes.
    k : int, default=5
        Number of nearest neighbors within the class.
    category_columns : list or None, default=None
        One entry per categorical feature: its column of numeric codes, or a list of its one-hot
        columns. Columns are indices, or names if X is a DataFrame. None is plain SMOTE.
    random_state : int, numpy.random.Generator or None, default=None
        Random seed.
    """

    category_columns: Any = None

    def _resolve_category_columns(self) -> tuple[np.ndarray, ...]:
        column_indices = {index: index for index in range(self.n_features_in_)}
        column_indices |= {
            name: index for index, name in enumerate(getattr(self, "feature_names_in_", ()))
        }
        category_columns = () if self.category_columns is None else self.category_columns
        entries = [np.atleast_1d(entry).tolist() for entry in category_columns]
        columns = [column for entry in entries for column in entry]
        resolved_indices = {
            column_indices.get(column) for column in columns if not isinstance(column, bool)
        }
        if len(resolved_indices - {None}) < len(columns) or not all(entries):
            raise ValueError(
                f"'category_columns' must list columns of X, once each, not {category_columns}."
            )
        return tuple(np.array([column_indices[column] for column in entry]) for entry in entries)


def _restore_feature_container(original: Any, rows: np.ndarray) -> Any:
    if isinstance(original, pd.DataFrame):
        frame = pd.DataFrame(rows, columns=original.columns, copy=False)
        float_dtypes = {name: dtype for name, dtype in original.dtypes.items() if dtype.kind == "f"}
        changed_dtypes = {
            name: dtype for name, dtype in float_dtypes.items() if dtype != rows.dtype
        }
        return frame.astype(changed_dtypes) if changed_dtypes else frame
    if sparse.issparse(original):
        return type(original)(rows)
    return rows.tolist() if isinstance(original, list) else rows


def _restore_label_container(original: Any, labels: np.ndarray) -> Any:
    if isinstance(original, pd.DataFrame):
        return pd.DataFrame(labels, columns=original.columns).astype(original.dtypes)
    if isinstance(original, pd.Series):
        return pd.Series(labels, name=original.name, dtype=original.dtype)
    return labels.tolist() if isinstance(original, list) else labels


globals().update(make_estimator_classes("resample", StepSamplerMixin) | {"SMOTENC": SMOTENC})
