import numpy as np
from method_helpers import make_holdout_split
from sklearn.preprocessing import scale

from skewbench.data.dataset import Dataset, Schema
from skewbench.pipeline.fold_encoder import FoldEncoder

NAN = np.nan


def encode_holdout_split(values, test_row_count, categories=None, should_scale=False):
    values = np.array(values, float)
    column_names = list("abcd"[: values.shape[1]])
    dataset = Dataset(
        values, np.arange(len(values)) % 2 == 0, Schema(column_names, ["n", "p"], categories or {})
    )
    return FoldEncoder(dataset, should_scale).encode_split(
        make_holdout_split(np.arange(len(values)) >= len(values) - test_row_count)
    )


def test_missing_values_are_imputed_with_training_median():
    fold = encode_holdout_split(
        [[1, 5], [2, 6], [9, 8], [NAN, 9], [1000, NAN], [NAN, 1000]], test_row_count=2
    )
    assert fold.X.tolist() == [[1, 5], [2, 6], [9, 8], [2, 9]]
    assert fold.X_test.tolist() == [[1000, 7], [2, 1000]]


def test_categories_are_encoded_from_training_rows():
    values = [[0, 7], [2, 7], [2, 7], [1, 7], [NAN, 7]]
    fold = encode_holdout_split(values, test_row_count=2, categories={"a": ["ant", "bee", "cat"]})
    assert fold.X.tolist() == [[7, 1, 0], [7, 0, 1], [7, 0, 1]]
    # An unseen category, then a missing one that is imputed with the most frequent.
    assert fold.X_test.tolist() == [[7, 0, 0], [7, 0, 1]]


def test_scaling_maps_constant_and_empty_columns_to_zero():
    fold = encode_holdout_split(
        [[0.1, NAN, 1], [0.1, NAN, 2], [0.1, NAN, 3], [5, 5, 4]],
        test_row_count=1,
        should_scale=True,
    )
    assert fold.X.tolist() == [[0, 0, -1], [0, 0, 0], [0, 0, 1]]
    assert fold.X_test.tolist() == [[0, 0, 2]]


def test_scaling_is_invariant_to_offset_and_unit():
    X = np.random.default_rng(0).integers(50, size=(40, 3)) * 1.0
    fold = encode_holdout_split(
        X * [1, 1e-9, 1e9] + [1e9, 0, 0], test_row_count=0, should_scale=True
    )
    assert np.allclose(fold.X, scale(X) * np.sqrt(39 / 40), atol=1e-7)
