"""SMOTE-NC, for data with numeric and categorical features."""

from dataclasses import replace

import numpy as np

from skewbench.resample.categorical import decode_category_codes
from skewbench.resample.neighbors import find_nearest_neighbors
from skewbench.resample.sampling import interpolate_to_neighbors
from skewbench.resample.smote import Smote
from skewbench.resample.training_set import RowMapping, SyntheticRows, TrainingSet


class SmoteNc(Smote):
    """SMOTE on numeric features, with categories from a vote of the base row's neighbors.

    In distances, a category mismatch counts as the median standard deviation of the class's numeric
    features. The parameters are those of `Smote`. The categorical features come from
    `TrainingSet.category_columns`.
    """

    name = "smote-nc"
    display_name = "SMOTE-NC"
    estimator_name = "SMOTENC"

    def resample(self, data: TrainingSet, rng: np.random.Generator) -> TrainingSet:
        if not data.category_columns:
            return super().resample(data, rng)
        X_numeric = np.delete(data.X, np.concatenate(data.category_columns), axis=1)
        category_codes = np.array(
            [decode_category_codes(data.X[:, columns]) for columns in data.category_columns]
        )
        donor_indices = np.zeros_like(category_codes)

        def generate_rows(minority_indices: np.ndarray) -> SyntheticRows:
            points = _embed_rows(X_numeric[minority_indices], category_codes[:, minority_indices])
            neighbor_indices = minority_indices[
                find_nearest_neighbors(
                    points, points, self.k, self_indices=np.arange(len(minority_indices))
                )
            ]
            if neighbor_indices.size:
                donor_indices[:, minority_indices] = [
                    _find_mode_neighbors(codes, neighbor_indices) for codes in category_codes
                ]
            return interpolate_to_neighbors(
                data, minority_indices, neighbor_indices, percent=self.percent, k=self.k, rng=rng
            )

        oversampled = data.oversample(generate_rows)
        X_synthetic = oversampled.X[len(data.y) :].copy()
        base_indices = oversampled.row_mapping.a[len(data.y) :]
        for columns, feature_donors in zip(data.category_columns, donor_indices, strict=True):
            X_synthetic[:, columns] = data.X[np.ix_(feature_donors[base_indices], columns)]
        row_mapping = RowMapping(
            np.arange(len(oversampled.y), dtype=np.int32), oversampled.y, extra=X_synthetic
        )
        return replace(oversampled, row_mapping=row_mapping)


def _embed_rows(X_numeric: np.ndarray, category_codes: np.ndarray) -> np.ndarray:
    """Embed rows so that their Euclidean distances are those of the SMOTE-NC paper."""
    stds = (X_numeric - X_numeric[0]).std(axis=0)
    penalty = np.median(stds) if stds.any() else 1.0
    # A category mismatch changes two one-hot columns, hence the sqrt(2).
    one_hot_blocks = [
        (codes[:, None] == np.unique(codes)) * (penalty / np.sqrt(2)) for codes in category_codes
    ]
    return np.hstack([X_numeric, *one_hot_blocks])


def _find_mode_neighbors(codes: np.ndarray, neighbor_indices: np.ndarray) -> np.ndarray:
    """Return, per row of `neighbor_indices`, the nearest neighbor with the modal category."""
    neighbor_codes = codes[neighbor_indices]
    votes = np.array(
        [
            (neighbor_codes == neighbor_codes[:, [index]]).sum(axis=1)
            for index in range(neighbor_indices.shape[1])
        ]
    )
    return neighbor_indices[np.arange(len(neighbor_indices)), votes.argmax(axis=0)]
