from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pytest
from scipy.special import log_softmax

from skewbench.classify.auto import Auto
from skewbench.classify.auto.pairs import Pairs
from skewbench.pipeline.serialization import deserialize_component, serialize_component

CENTERS = np.array([[0, 0, 0], [2, 0, 0], [0, 2, 0], [2, 2, 2]])


def make_blobs(class_sizes, seed=0, separation=1):
    y = np.repeat(np.arange(len(class_sizes)), class_sizes)
    return np.random.default_rng(seed).normal(size=(len(y), 3)) + separation * CENTERS[y], y


def fit_auto(X, y, **fit_params):
    return Auto().fit_model(X, y, np.random.default_rng(0), **fit_params)


def compute_recalls(scores, y):
    return np.bincount(y, scores.argmax(axis=1) == y) / np.bincount(y)


def test_pairwise_coupling_recovers_consistent_probabilities():
    @dataclass
    class ExactPairModel:
        first_class: int
        second_class: int

        def decision_function(self, X):
            return X[:, self.second_class] - X[:, self.first_class]

    logits = np.random.default_rng(0).normal(size=(20, 4)) * np.geomspace(0.1, 900, 20)[:, None]
    pairs = Pairs(4, tuple(ExactPairModel(*pair) for pair in combinations(range(4), 2)))
    assert pairs.decision_function(logits) == pytest.approx(log_softmax(logits, axis=1))


def test_scores_are_log_probabilities_under_equal_class_priors():
    X, y = make_blobs([500] * 4, seed=1)
    expected = log_softmax(-((X[:, None] - CENTERS) ** 2).sum(axis=2) / 2, axis=1)
    scores = fit_auto(*make_blobs([600, 60, 200, 40])).decision_function(X)
    assert np.exp(scores).sum(axis=1) == pytest.approx(1)
    assert np.abs(np.exp(scores) - np.exp(expected)).mean() < 0.05
    assert compute_recalls(scores, y).mean() > compute_recalls(expected, y).mean() - 0.03


def test_single_row_class_is_recalled_without_dominating():
    X, y = make_blobs([100] * 4, seed=1, separation=3)
    recalls = compute_recalls(
        fit_auto(*make_blobs([60, 1, 20, 1], separation=3)).decision_function(X), y
    )
    assert (recalls > [0.9, 0.5, 0.9, 0.5]).all()


def test_groups_are_passed_to_every_pair():
    X, y = np.random.default_rng(0).normal(size=(45, 30)), np.arange(45) % 3
    groups = np.repeat(np.arange(45), 6)
    X_new = np.random.default_rng(1).normal(size=(200, 30))
    assert np.exp(fit_auto(X[groups], y[groups]).decision_function(X_new)).max(axis=1).mean() > 0.55
    assert (
        np.exp(fit_auto(X[groups], y[groups], groups=groups).decision_function(X_new))
        .max(axis=1)
        .mean()
        < 0.5
    )


def test_model_fitted_with_time_survives_serialization():
    X, y = make_blobs([40, 20, 20])
    model, arrays = fit_auto(X, y, time=np.random.default_rng(0).permutation(80)), {}
    loaded = deserialize_component(serialize_component(model, arrays), arrays)
    assert np.array_equal(loaded.decision_function(X), model.decision_function(X))
    assert list(loaded.get_best_params()) == ["leading model"]
    assert loaded.decision_function(X[:0]).shape == (0, 3)
