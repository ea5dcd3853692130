import numpy as np
import pytest
from method_helpers import (
    make_array_dataset,
    make_holdout_split,
    make_method_definition,
    run_method_in_memory,
)
from project import make_binary_blobs
from scipy.stats import pearsonr
from sklearn.feature_selection import SelectKBest

from skewbench import SelectColumns
from skewbench.pipeline.model import FittedPipeline
from skewbench.reduce.select import Select, compute_balanced_correlations
from skewbench.utils.errors import InputError

RNG = np.random.default_rng(0)


def make_imbalanced_data():
    """Return X, y (20 high-variance positives, 80 negatives) and indices that balance them."""
    rng, y = np.random.default_rng(1), np.arange(100) < 20
    X = rng.normal(size=(100, 300)) * np.where(y[:, None], rng.uniform(1, 4, 300), 1)
    return X, y, np.repeat(np.arange(100), np.where(y, 4, 1))


def test_correlation_matches_pearson_on_balanced_classes():
    X, y, balanced_indices = make_imbalanced_data()
    expected = pearsonr(X[balanced_indices], y[balanced_indices, None] * 1.0).statistic
    assert np.allclose(compute_balanced_correlations(X, y), expected)


def test_selection_matches_select_k_best_on_balanced_classes():
    X, y, balanced_indices = make_imbalanced_data()
    X_selected = SelectColumns(keep=15).fit(X, y).transform(X)
    assert np.array_equal(
        X_selected, SelectKBest(k=15).fit(X[balanced_indices], y[balanced_indices]).transform(X)
    )
    assert not np.array_equal(X_selected, SelectKBest(k=15).fit_transform(X, y))


def test_correlation_is_invariant_to_units_and_offsets():
    X, y, _ = make_imbalanced_data()
    X_rescaled = X * np.geomspace(1e-3, 1e9, 300) + 1e6
    assert np.allclose(
        compute_balanced_correlations(X_rescaled, y), compute_balanced_correlations(X, y), atol=1e-6
    )


def test_perfect_feature_ranks_first_and_constant_last():
    X, y, _ = make_imbalanced_data()
    X = np.column_stack([np.full(100, 0.1), X[:, :3], -0.3 * y])
    assert Select(keep=1).fit_reducer(X, y, RNG).columns.tolist() == [4]
    assert Select(keep=4).fit_reducer(X, y, RNG).columns.tolist() == [1, 2, 3, 4]
    assert np.array_equal(Select(keep=9).fit_reducer(X, y, RNG).transform(X), X)


def test_selection_ignores_test_rows():
    X, y = make_binary_blobs(120, 30, 200, shift=0)
    test_mask = np.arange(120) % 2 == 0
    X_leaky = np.where(test_mask[:, None] & (np.arange(200) < 20), 50.0 * y[:, None], X)
    method = {"steps": [{"name": "select", "keep": 5}]}
    clean_columns, leaky_columns = (
        run_method_in_memory(method, make_array_dataset(values, y), make_holdout_split(test_mask))[
            0
        ]
        .fitted_steps[1]
        .columns
        for values in (X, X_leaky)
    )
    assert np.array_equal(clean_columns, leaky_columns)


def test_keep_is_tuned_and_the_model_can_be_saved(tmp_path):
    X, y = make_binary_blobs(120, 30, 500, shift=0)
    X[y == 1, :3] += 2
    definition = make_method_definition({"steps": [{"name": "select", "keep": [500, 3]}]})
    model = FittedPipeline.fit(definition, make_array_dataset(X, y), True, 1, None)
    assert model.metadata["chosen"] == {"keep": 3}
    model.save(tmp_path / "model")
    loaded = FittedPipeline.load(tmp_path / "model")
    assert loaded.transforms[1].columns.tolist() == [0, 1, 2]
    assert np.array_equal(loaded.decision_function(X), model.decision_function(X))


def test_keep_rejects_non_integer():
    with pytest.raises(InputError, match="'keep' must be a positive integer"):
        make_method_definition({"steps": [{"name": "select", "keep": 0.5}]})
