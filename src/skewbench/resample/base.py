"""Base class of the resampling steps, which change the training rows and never see test rows."""

from typing import ClassVar

import numpy as np

from skewbench.base import Fold, Step
from skewbench.resample.row_weights import compute_resampled_weights
from skewbench.resample.training_set import TrainingSet


class Resampler(Step):
    kind = "resample"
    supports_weights = True
    uses_distances: ClassVar[bool] = True

    def resample(self, data: TrainingSet, rng: np.random.Generator) -> TrainingSet:
        """Resample a training set.

        Parameters
        ----------
        data : TrainingSet
            The training rows. Not modified.
        rng : numpy.random.Generator

        Returns
        -------
        TrainingSet
            The resampled rows, expressed in terms of the same source rows as `data`.
        """
        raise NotImplementedError

    def apply(self, fold: Fold, rng: np.random.Generator) -> Fold:
        result = self.resample(TrainingSet.from_fold(fold), rng)
        weights = compute_resampled_weights(fold, result.row_mapping)
        return fold.with_resampled_rows(result.X, result.y, weights).with_diagnostics(
            result.compute_diagnostics()
        )
