"""Imputation, one-hot encoding and standardization, fitted on training rows only."""

from dataclasses import dataclass, field, replace

import numpy as np

from skewbench.data.dataset import Dataset
from skewbench.data.sample_weights import compute_quantiles, select_weights
from skewbench.data.scaling import Scaling

MAX_CATEGORY_COUNT = 100
MIN_MISSING_FOR_INDICATOR = 5
"""With fewer missing values in the training rows, an indicator only memorizes those rows."""


def find_indicator_columns(train: Dataset) -> np.ndarray:
    """Return the indices of the columns that get a missing indicator."""
    counts = np.isnan(train.values).sum(axis=0)
    return np.flatnonzero((counts >= MIN_MISSING_FOR_INDICATOR) & train.missing_indicators)


@dataclass(frozen=True)
class FeatureEncoder:
    """Transformer from `Dataset.values` to a numeric matrix without missing values.

    The output has the numeric columns, then the one-hot columns, then the missing indicators.
    """

    fill: np.ndarray
    """Imputation value of each column: the median, or the most frequent category."""
    indicators: np.ndarray
    """The (column index, category index) pair of each one-hot column."""
    text_columns: np.ndarray
    """Indices of the categorical features."""
    scaling: Scaling | None = None
    flagged: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    """Indices of the columns that get a missing indicator."""

    @classmethod
    def fit(cls, train: Dataset, *, scale: bool, extra_impute_mask: np.ndarray) -> "FeatureEncoder":
        """Fit an encoder on a training set.

        Parameters
        ----------
        train : Dataset
            The training rows. Their weights, if any, apply to medians, modes and scaling.
        scale : bool
            Whether to standardize the numeric and one-hot columns.
        extra_impute_mask : ndarray of shape (column_count,)
            Columns that may have missing values at transform time. Medians are expensive, so they
            are computed only for these and for the columns with missing values in `train`.

        Returns
        -------
        FeatureEncoder
        """
        values, categorical_indices = train.values, train.schema.categorical_indices
        is_missing = np.isnan(values)
        fill = np.zeros(values.shape[1])
        needs_median = (extra_impute_mask | is_missing.any(axis=0)) & ~is_missing.all(axis=0)
        if train.weights is not None:
            for column in np.flatnonzero(needs_median).tolist():
                is_observed = ~is_missing[:, column]
                fill[column] = compute_quantiles(
                    values[is_observed, column], 0.5, train.weights[is_observed]
                )
        elif needs_median.any():
            fill[needs_median] = np.nanmedian(values[:, needs_median], axis=0)
        one_hot_pairs = []
        for column in categorical_indices:
            is_observed = ~is_missing[:, column]
            categories, indices = np.unique(values[is_observed, column], return_inverse=True)
            counts = np.bincount(indices, select_weights(train.weights, is_observed))
            top_categories = categories[np.argsort(-counts, kind="stable")[:MAX_CATEGORY_COUNT]]
            fill[column] = top_categories[0] if len(top_categories) else -1
            one_hot_pairs += [(column, category) for category in np.sort(top_categories)]
        indicators = np.array(one_hot_pairs, np.int64).reshape(-1, 2)
        encoder = cls(fill, indicators, np.array(categorical_indices, np.int64))
        if scale:
            encoder = replace(
                encoder, scaling=Scaling.fit(encoder.transform(values), train.weights)
            )
        return replace(encoder, flagged=find_indicator_columns(train))

    @property
    def one_hot_indices(self) -> tuple[np.ndarray, ...]:
        """For each categorical feature, the indices of its one-hot output columns."""
        numeric_count = len(self.fill) - len(self.text_columns)
        source_indices = self.indicators[:, 0]
        if not len(source_indices):
            return ()
        starts = np.flatnonzero(np.diff(source_indices)) + 1
        return tuple(np.split(numeric_count + np.arange(len(source_indices)), starts))

    @property
    def source_column_indices(self) -> np.ndarray:
        """For each output column, the index of its input column."""
        numeric_indices = np.delete(np.arange(len(self.fill)), self.text_columns)
        return np.concatenate([numeric_indices, self.indicators[:, 0], self.flagged])

    def transform(self, values: np.ndarray) -> np.ndarray:
        """Encode `values` of shape (row_count, column_count)."""
        is_missing = np.isnan(values)
        X = np.where(is_missing, self.fill, values) if is_missing.any() else values
        if len(self.text_columns):
            one_hot = X[:, self.indicators[:, 0]] == self.indicators[:, 1]
            X = np.hstack([np.delete(X, self.text_columns, axis=1), one_hot])
        X = self.scaling.transform(X) if self.scaling else X
        return np.hstack([X, is_missing[:, self.flagged]]) if len(self.flagged) else X
