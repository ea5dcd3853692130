"""Infer binary columns and one-hot groups from the values of X."""

import numpy as np


def is_binary_column(X: np.ndarray) -> np.ndarray:
    return (np.equal(X, X.min(axis=0)) | np.equal(X, X.max(axis=0))).all(axis=0)


def infer_feature_indices(X: np.ndarray) -> np.ndarray:
    """Return each column's feature index, shared by adjacent mutually exclusive binary columns."""
    is_active, is_binary = np.equal(X, X.max(axis=0)).T, is_binary_column(X)
    starts_feature = np.ones(len(is_binary), bool)
    covered_rows = is_active[0]
    for column in np.flatnonzero(is_binary):
        if column and is_binary[column - 1] and not (covered_rows & is_active[column]).any():
            starts_feature[column], covered_rows = False, covered_rows | is_active[column]
        else:
            covered_rows = is_active[column]
    return starts_feature.cumsum() - 1
