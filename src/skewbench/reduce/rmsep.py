"""Root mean squared error of prediction (RMSEP) as a function of the component count."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from skewbench.reduce.projection import LinearReducer, binarize_labels

MAX_COMPONENT_COUNT = 10
RMSEP_TOLERANCE = 0.01

TrainTestArrays = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""(X_train, y_train, X_test, y_test)."""


def compute_rmsep_curve(
    reducer: LinearReducer, splits: Iterable[TrainTestArrays], rng: np.random.Generator
) -> np.ndarray:
    """Compute the cross-validated RMSEP of the label for each component count.

    Each class is weighted by its fraction of the training rows, so a fit on resampled rows is
    evaluated at the resampled class balance. For multiclass data, the squared errors of the one-hot
    columns are averaged.

    Parameters
    ----------
    reducer : LinearReducer
        Its `components` is ignored.
    splits : iterable of (X_train, y_train, X_test, y_test)
    rng : numpy.random.Generator

    Returns
    -------
    ndarray of shape (MAX_COMPONENT_COUNT + 1,)
        The RMSEP with 0, 1, 2, ... components. Constant beyond the rank of X.
    """
    full_reducer = replace(reducer, components=MAX_COMPONENT_COUNT)
    class_errors, test_counts, train_fractions = [], [], []
    for X, y, X_test, y_test in splits:
        projection, class_sizes = full_reducer.fit_reducer(X, y, rng), np.bincount(y)
        scores, test_scores = projection.transform(X), projection.transform(X_test)
        targets, test_targets = (
            np.atleast_2d(binarize_labels(labels, len(class_sizes)).T) for labels in (y, y_test)
        )
        squared_errors = [
            _compute_squared_errors(scores, target, test_scores, test_target)
            for target, test_target in zip(targets, test_targets, strict=True)
        ]
        class_masks = y_test == np.arange(len(class_sizes))[:, None]
        class_errors.append(class_masks @ np.mean(squared_errors, axis=0))
        test_counts.append(class_masks.sum(axis=1))
        other_fractions = class_sizes[1:] / len(y)
        train_fractions.append([1 - other_fractions.sum(), *other_fractions])
    total_counts, class_weights = np.sum(test_counts, axis=0), np.mean(train_fractions, axis=0)
    if not total_counts.all():  # A class that is in no test set has no error estimate.
        class_weights = class_weights * (total_counts > 0) / class_weights[total_counts > 0].sum()
    return np.sqrt(
        class_weights @ (np.sum(class_errors, axis=0) / np.maximum(total_counts, 1)[:, None])
    )


def _compute_squared_errors(
    scores: np.ndarray, target: np.ndarray, test_scores: np.ndarray, test_target: np.ndarray
) -> np.ndarray:
    """Return squared errors of shape (n_test_samples, MAX_COMPONENT_COUNT + 1)."""
    slopes = (target - target.mean()) @ scores / np.maximum((scores**2).sum(axis=0), 1e-300)
    contributions = np.zeros((len(test_target), MAX_COMPONENT_COUNT + 1))
    contributions[:, 1 : len(slopes) + 1] = test_scores * slopes
    return (target.mean() + contributions.cumsum(axis=1) - test_target[:, None]) ** 2


def select_component_count(curve: np.ndarray) -> int:
    """Return the smallest count >= 1 whose error is within `RMSEP_TOLERANCE` of the minimum."""
    return 1 + int(np.argmax(curve[1:] <= curve[1:].min() * (1 + RMSEP_TOLERANCE)))
