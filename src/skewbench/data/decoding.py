"""Map encoded training rows, which may have been resampled, back to the dataset's columns."""

from dataclasses import replace

import numpy as np

from skewbench.base import Fold
from skewbench.data.dataset import Schema
from skewbench.data.encoding import FeatureEncoder


def decode_fold(fold: Fold) -> Fold:
    """Return `fold` with its rows as in `Dataset.values`, and without its encoder.

    A row that a resampler retained or copied gets its original values, missing ones included.
    """
    assert fold.source, "A reducer has replaced the dataset's columns."
    source = fold.source
    train_values = source.values[source.train_indices]
    encoder = fold.fitted_steps[0] if fold.fitted_steps else None
    X_train = encoder.transform(train_values) if encoder else train_values
    row_indices = _match_rows(fold.X, X_train)
    values, is_synthetic = train_values[row_indices], row_indices < 0
    if is_synthetic.any():
        X_synthetic = fold.X[is_synthetic]
        decoded = _decode_rows(X_synthetic, encoder, X_train, train_values) if encoder else None
        values[is_synthetic] = _round_integer_columns(
            X_synthetic if decoded is None else decoded, source.schema
        )
    X_test = source.values[source.test_indices]
    return replace(fold, X=values, X_test=X_test, fitted_steps=(), one_hot_columns=())


def _match_rows(X: np.ndarray, X_train: np.ndarray) -> np.ndarray:
    """Return the index in `X_train` of each row of `X`, or -1 for a synthetic row."""
    # Oversamplers append their rows. Position tells an imputed row from one with the median.
    prefix_length = len(X_train) if np.array_equal(X[: len(X_train)], X_train) else 0
    index_by_row = (
        {row.tobytes(): index for index, row in enumerate(X_train + 0.0)}  # -0.0 + 0.0 is 0.0.
        if prefix_length < len(X)
        else {}
    )
    matches = [index_by_row.get(row.tobytes(), -1) for row in X[prefix_length:] + 0.0]
    return np.concatenate([np.arange(prefix_length), np.array(matches, np.int64)])


def _decode_rows(
    X: np.ndarray, encoder: FeatureEncoder, X_train: np.ndarray, train_values: np.ndarray
) -> np.ndarray:
    """Invert `encoder`. A row between categories, or partly missing, takes the nearest state."""
    unscaled, missing_indicators = np.hsplit(X, [X.shape[1] - len(encoder.flagged)])
    if encoder.scaling:
        unscaled = encoder.scaling.inverse_transform(unscaled)
    values = np.full((len(X), len(encoder.fill)), np.nan)
    numeric_indices = np.delete(np.arange(len(encoder.fill)), encoder.text_columns)
    values[:, numeric_indices] = unscaled[:, : len(numeric_indices)]
    for one_hot_indices in encoder.one_hot_indices:
        columns, codes = encoder.indicators[one_hot_indices - len(numeric_indices)].T
        column, one_hot = columns[0], unscaled[:, one_hot_indices]
        values[:, column] = codes[one_hot.argmax(axis=1)]
        # The levels beyond MAX_CATEGORY_COUNT are all encoded as zeros.
        is_rare = 1 - one_hot.sum(axis=1) > one_hot.max(axis=1)
        is_donor = ~np.isin(train_values[:, column], codes) & ~np.isnan(train_values[:, column])
        if is_rare.any() and is_donor.any():
            from sklearn.metrics import pairwise_distances_argmin

            nearest_indices = pairwise_distances_argmin(X[is_rare], X_train[is_donor])
            values[is_rare, column] = train_values[is_donor, column][nearest_indices]
    values[:, encoder.flagged] = np.where(
        missing_indicators > 0.5, np.nan, values[:, encoder.flagged]
    )
    return values


def _round_integer_columns(values: np.ndarray, schema: Schema) -> np.ndarray:
    is_integer = [schema.dtypes.get(name) in ("int64", "bool") for name in schema.columns]
    return np.where(is_integer, values.round(), values)
