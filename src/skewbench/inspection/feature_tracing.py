"""Trace the input features through a fitted method, up to the first step that mixes them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skewbench.base import FittedTransformer, Fold
from skewbench.classify.base import predict_and_validate
from skewbench.reduce.select import Selection

_PROBE_ROW_COUNT = 16


@dataclass(frozen=True)
class TracedFeatures:
    """A split's original rows, after the last step that keeps each input feature separate."""

    X_train: np.ndarray
    X_test: np.ndarray
    source_columns: np.ndarray
    """For each column of `X_train`, the index of the input feature that it derives from."""
    remaining_steps: tuple[Any, ...]
    """The fitted steps that have not been applied yet. The last is the classifier."""
    has_selection: bool = False
    """Whether an applied step is a feature selector."""

    def compute_scores(self, X: np.ndarray) -> np.ndarray:
        *transformers, classifier = self.remaining_steps
        for transformer in transformers:
            X = transformer.transform(X)
        return predict_and_validate(classifier, X)[0]

    @property
    def has_untraced_selection(self) -> bool:
        return any(
            _get_selected_columns(transformer) is not None
            for transformer in self.remaining_steps[:-1]
        )


def trace_encoding(encoded_fold: Fold) -> TracedFeatures:
    """Trace features through the encoder of `encoded_fold`, if it has one."""
    source_columns = (
        encoded_fold.fitted_steps[0].source_column_indices
        if encoded_fold.fitted_steps
        else np.arange(encoded_fold.X.shape[1])
    )
    return TracedFeatures(encoded_fold.X, encoded_fold.X_test, source_columns, ())


def trace_features(
    encoded_fold: Fold, fitted_fold: Fold, rng: np.random.Generator
) -> TracedFeatures:
    """Trace features through the steps that turned `encoded_fold` into `fitted_fold`."""
    traced = replace(
        trace_encoding(encoded_fold),
        remaining_steps=fitted_fold.fitted_steps[len(encoded_fold.fitted_steps) :],
    )
    for transformer in traced.remaining_steps[:-1]:
        if (selected_columns := _get_selected_columns(transformer)) is not None:
            traced = replace(
                traced, source_columns=traced.source_columns[selected_columns], has_selection=True
            )
        elif not _is_columnwise(transformer, traced.X_train, rng):
            break
        X_train = transformer.transform(traced.X_train)
        X_test = transformer.transform(traced.X_test)
        traced = replace(
            traced, X_train=X_train, X_test=X_test, remaining_steps=traced.remaining_steps[1:]
        )
    return traced


def _get_selected_columns(transformer: FittedTransformer) -> np.ndarray | None:
    """Return the columns that a built-in or scikit-learn selector keeps; None for other steps."""
    if isinstance(transformer, Selection):
        return transformer.columns
    estimator: Any = getattr(transformer, "estimator", None)
    return np.flatnonzero(estimator.get_support()) if hasattr(estimator, "get_support") else None


def _is_columnwise(transformer: FittedTransformer, X: np.ndarray, rng: np.random.Generator) -> bool:
    """Test whether `transformer` maps each column independently, as a logarithm does.

    Third-party code does not declare this. If it holds, splicing two rows commutes with the
    transform.
    """
    if X.shape[1] == 1:  # With one column, even PLS would pass the test.
        return False
    first_rows = X[rng.integers(len(X), size=_PROBE_ROW_COUNT)]
    second_rows = X[rng.integers(len(X), size=_PROBE_ROW_COUNT)]
    first_transformed = transformer.transform(first_rows)
    if first_transformed.shape != first_rows.shape:
        return False
    first_mask = rng.random(first_rows.shape) < 0.5
    spliced_before = transformer.transform(np.where(first_mask, first_rows, second_rows))
    spliced_after = np.where(first_mask, first_transformed, transformer.transform(second_rows))
    return np.array_equal(spliced_before, spliced_after) and not np.array_equal(
        first_rows, second_rows
    )
