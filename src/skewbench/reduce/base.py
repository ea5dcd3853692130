"""Base class of the dimensionality reduction steps."""

from typing import ClassVar

import numpy as np

from skewbench.base import FittedTransformer, Fold, Step


class Reducer(Step):
    kind = "reduce"
    uses_labels: ClassVar[bool] = True

    def fit_reducer(
        self, X: np.ndarray, y: np.ndarray, rng: np.random.Generator
    ) -> FittedTransformer:
        """Fit a transformer to the training rows.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)
        y : ndarray of shape (n_samples,)
            Class indices. Ignored unless `uses_labels` is True.
        rng : numpy.random.Generator

        Returns
        -------
        FittedTransformer
            Its `transform` maps rows to shape (n_samples, n_components).
        """
        raise NotImplementedError

    def fit_reducer_on_fold(self, fold: Fold, rng: np.random.Generator) -> FittedTransformer:
        return self.fit_reducer(fold.X, fold.y, rng)

    def get_requested_component_count(self) -> int:
        """Return the component count below which a fold is reported as `components_capped`."""
        return 0

    def apply(self, fold: Fold, rng: np.random.Generator) -> Fold:
        reduced_fold = fold.apply_transformer(self.fit_reducer_on_fold(fold, rng))
        component_count = int(np.count_nonzero(reduced_fold.X.any(axis=0)))
        is_capped = component_count < self.get_requested_component_count()
        return reduced_fold.with_diagnostics(
            {"components": component_count, "components_capped": int(is_capped)}
        )
