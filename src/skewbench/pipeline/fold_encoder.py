"""Encode one split of a dataset as a `Fold`."""

from dataclasses import replace

import numpy as np

from skewbench.base import Fold, FoldSource
from skewbench.data.dataset import Dataset
from skewbench.data.encoding import FeatureEncoder
from skewbench.data.sample_weights import normalize_weights
from skewbench.model_selection.splits import Split


class FoldEncoder:
    """Builds a `Fold` from a split, with the encoder fitted on the training rows only.

    Parameters
    ----------
    data : Dataset
        The dataset that the splits index.
    scale : bool
        Whether to standardize the features.
    impute_all_columns : bool
        Whether to fit imputation also for columns that have no missing values in `data`.
    """

    def __init__(self, data: Dataset, scale: bool, *, impute_all_columns: bool = False) -> None:
        self.data, self.scale = data, scale
        self.impute_mask = np.isnan(data.values).any(axis=0) | impute_all_columns
        self.is_identity = not (scale or self.impute_mask.any() or data.schema.categories)

    def encode_split(self, split: Split) -> Fold:
        train, X_test = self.data.select_rows(split.train), self.data.values[split.test]
        class_counts = np.bincount(train.y)
        fold = Fold(
            train.values, train.y, X_test, split.seeds, class_counts, train.groups, train.time
        )
        fold = replace(fold, weights=normalize_weights(train.weights))
        if not self.is_identity:
            encoder = FeatureEncoder.fit(
                train, scale=self.scale, extra_impute_mask=self.impute_mask
            )
            fold = replace(fold.apply_transformer(encoder), one_hot_columns=encoder.one_hot_indices)
        source = FoldSource(self.data.values, split.train, split.test, self.data.schema)
        return replace(fold, source=source)
