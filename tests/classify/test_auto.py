from dataclasses import fields, is_dataclass

import numpy as np
import pytest

from skewbench.classify.auto import Auto
from skewbench.classify.auto import step as auto


def fit_auto(X, y, seed=0, groups=None):
    return Auto().fit_model(X, y, np.random.default_rng(seed), groups)


def compute_gmean(scores, y):
    return np.sqrt(np.mean(scores[y] > 0) * np.mean(scores[~y] <= 0))


def make_shifted_data(
    row_count, column_count, positive_count, seed=0, shift=1.5, shifted_column_count=3
):
    X = np.random.default_rng(seed).normal(size=(row_count, column_count))
    X[:positive_count, :shifted_column_count] += shift
    return X, np.arange(row_count) < positive_count


@pytest.mark.parametrize("positive_count", [40, 460])
def test_gmean_is_near_optimal_for_either_minority_class(positive_count):
    X, y = make_shifted_data(4000, 6, 2000, seed=1)
    optimal_gmean = compute_gmean(X[:, :3].mean(axis=1) - 0.75, y)
    assert (
        compute_gmean(fit_auto(*make_shifted_data(500, 6, positive_count)).decision_function(X), y)
        > optimal_gmean - 0.02
    )


def test_scores_are_log_odds_under_equal_class_priors():
    X, _ = make_shifted_data(1000, 3, 500, seed=1, shift=0.8)
    expected = 0.8 * (X - 0.4).sum(axis=1)
    assert (
        np.abs(
            fit_auto(*make_shifted_data(2000, 3, 300, shift=0.8)).decision_function(X) - expected
        ).mean()
        < 0.25
    )


@pytest.mark.parametrize(
    ("leading_model", "row_count", "column_count", "label_function"),
    [
        ("kernel", 500, 4, lambda X: (X**2).sum(axis=1) > 6),
        ("forest", 600, 25, lambda X: np.abs(X[:, 0]) > 1.4),
        ("screened linear", 90, 2000, lambda X: X[:, 0] + X[:, 1] > 0.7),
    ],
)
def test_leading_model_matches_data_structure(
    leading_model, row_count, column_count, label_function
):
    X_train, X_test = np.random.default_rng(0).normal(size=(2, row_count, column_count))
    model = fit_auto(X_train, label_function(X_train))
    assert model.choice["leading model"].endswith(leading_model)
    assert compute_gmean(model.decision_function(X_test), label_function(X_test)) > 0.8


@pytest.mark.parametrize(("row_count", "column_count"), [(60, 2000), (300, 10)])
def test_gmean_on_noise_is_at_chance_level(row_count, column_count):
    gmeans = []
    for seed in range(10):
        X, y = make_shifted_data(row_count, column_count, 20, seed, shift=0)
        X_new, y_new = make_shifted_data(200, column_count, 100, seed + 100, shift=0)
        gmeans.append(compute_gmean(fit_auto(X, y, seed).decision_function(X_new), y_new))
    assert np.mean(gmeans) == pytest.approx(0.5, abs=0.04)


def test_groups_prevent_overconfidence_from_duplicate_rows():
    X, y = make_shifted_data(40, 30, 12, shift=0)
    groups = np.repeat(np.arange(40), 6)
    X_new, _ = make_shifted_data(300, 30, 0, seed=1)
    assert np.abs(fit_auto(X[groups], y[groups]).decision_function(X_new)).mean() > 2
    assert (
        np.abs(fit_auto(X[groups], y[groups], groups=groups).decision_function(X_new)).mean() < 0.5
    )


def test_scores_are_invariant_to_offsets_units_and_constant_columns():
    X, y = make_shifted_data(150, 4, 30)
    X = X.round(1)
    X_new, _ = make_shifted_data(50, 4, 25, seed=1)

    def transform_features(features):
        return np.c_[features * [1, 1e-9, 1e9, 3] + [1e9, 0, 0, -7], np.full(len(features), 0.1)]

    assert fit_auto(transform_features(X), y).decision_function(
        transform_features(X_new)
    ) == pytest.approx(fit_auto(X, y).decision_function(X_new), abs=1e-3)


def test_fit_is_deterministic_per_seed_and_does_not_modify_input():
    X, y = make_shifted_data(100, 4, 20)
    X.flags.writeable = y.flags.writeable = False
    assert np.array_equal(fit_auto(X, y).decision_function(X), fit_auto(X, y).decision_function(X))
    assert not np.array_equal(
        fit_auto(X, y).decision_function(X), fit_auto(X, y, seed=1).decision_function(X)
    )


def test_score_is_independent_of_other_rows():
    model = fit_auto(*make_shifted_data(100, 4, 20))
    X, _ = make_shifted_data(5000, 4, 100, seed=1)
    assert model.decision_function(X[-1:]) == pytest.approx(
        model.decision_function(X)[-1:], abs=1e-9
    )
    assert model.decision_function(X[:0]).shape == (0,)


@pytest.mark.parametrize("positive_count", [1, 2, 3])
def test_fit_handles_very_few_minority_rows(positive_count):
    X, y = make_shifted_data(400, 3, 200, seed=1, shift=3)
    assert (
        compute_gmean(
            fit_auto(*make_shifted_data(50, 3, positive_count, shift=3)).decision_function(X), y
        )
        > 0.9
    )


def test_fallback_is_reported_when_one_group_contains_entire_class():
    X, y = make_shifted_data(50, 3, 5, shift=3)
    model = fit_auto(X, y, groups=np.arange(50) // 5)
    assert "too few rows" in model.choice["leading model"]
    assert compute_gmean(model.decision_function(X), y) > 0.9


@pytest.mark.parametrize("row_count", [2, 4, 30])
def test_identical_rows_score_zero(row_count):
    y = np.arange(row_count) % 2 == 0
    assert fit_auto(np.ones((row_count, 3)), y).decision_function(np.eye(3)) == pytest.approx(
        0, abs=1e-6
    )


def test_conflicting_duplicates_follow_class_balanced_vote():
    X = np.repeat([[0.0], [1.0]], [300, 100], axis=0)
    y = np.r_[np.arange(300) < 15, np.arange(100) < 35]
    low, high = fit_auto(X, y).decision_function(np.array([[0.0], [1.0]]))
    assert low < 0 < high


def test_subsampling_keeps_rows_labels_and_groups_aligned(monkeypatch):
    monkeypatch.setattr(auto, "_MAX_ROWS_PER_CLASS", 100)
    X, y = make_shifted_data(1000, 3, 50)
    model = fit_auto(X, y, groups=np.arange(1000) // 2)
    assert len(model.on_plain[0].landmarks) == 150
    assert compute_gmean(model.decision_function(X), y) > 0.85


def test_model_contains_only_arrays_and_scalars():
    def is_plain_data(value):
        if is_dataclass(value):
            return all(is_plain_data(getattr(value, field.name)) for field in fields(value))
        if isinstance(value, tuple | dict):
            return all(map(is_plain_data, value.values() if isinstance(value, dict) else value))
        return isinstance(value, str | float) or value.dtype.kind in "if"

    assert is_plain_data(fit_auto(*make_shifted_data(60, 3, 15)))
