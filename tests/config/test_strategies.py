"""Imbalance strategies, and the weights that third-party estimators get."""

from dataclasses import replace

import numpy as np
import pytest
from method_helpers import (
    make_array_dataset,
    make_holdout_split,
    make_method_definition,
    run_method_in_memory,
)
from project import REPOSITORY_ROOT, make_binary_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import compute_sample_weight

from skewbench.config.expansion import expand_config
from skewbench.config.methods import resolve_method
from skewbench.evaluation.imbalance_strategies import (
    find_baseline_method,
    list_imbalance_strategies,
)
from skewbench.utils.errors import InputError

STEPS_FILE = f"{REPOSITORY_ROOT}/tests/frame_steps.py"
X, Y = make_binary_blobs()
SPLIT = make_holdout_split(np.arange(120) < 30)
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, 120)


def expand_grid(grid, methods=None):
    studies = {"main": {"datasets": ["haberman"], "grid": grid}}
    config = expand_config({"datasets": {}, "methods": methods or {}, "studies": studies})
    return {name: config["methods"].get(name) for name in config["studies"]["main"]["methods"]}


def test_grid_crosses_classifiers_with_strategies():
    strategies = {
        "none": [],
        "class-weight": ["class weights"],
        "smote": ["resampling"],
        "threshold": ["a tuned cut-off"],
    }
    entries = expand_grid({"strategy": list(strategies), "classify": ["logistic", "naive-bayes"]})
    definitions = {name: make_method_definition(entry) for name, entry in entries.items()}
    assert len(definitions) == 8
    for classifier in ("logistic", "naive-bayes"):
        for strategy, expected in strategies.items():
            name = f"{classifier}+{strategy}"
            assert list_imbalance_strategies(definitions[name]) == expected
            expected_baseline = f"{classifier}+none" if expected else None
            assert find_baseline_method(name, definitions) == expected_baseline


def test_grid_crosses_named_methods_and_includes_auto_once():
    grid = {"methods": ["mine", "forest", "auto"], "strategy": {"none": "none", "under": "rus"}}
    entries = expand_grid(grid, {"mine": {"steps": ["pca", "knn"]}})
    assert list(entries) == ["mine+none", "mine+under", "forest+none", "forest+under", "auto"]
    steps = make_method_definition(entries["mine+under"])["steps"]
    assert [step["name"] for step in steps] == ["rus", "pca", "knn"]
    assert not list_imbalance_strategies(make_method_definition(entries["forest+none"]))


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"strategy": ["none"], "resample": ["smote"]}, "List the samplers in `strategy`"),
        ({"methods": ["svm"]}, "needs `grid.strategy`"),
        ({"methods": ["svn"], "strategy": ["none"]}, "svn"),
    ],
)
def test_invalid_grid_is_rejected(grid, message):
    with pytest.raises(InputError, match=message):
        expand_grid(grid)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"classify": "knn", "strategy": "class-weight"}, "knn cannot take the strategy"),
        ({"classify": "auto", "strategy": "class-weight"}, "auto selects its own"),
        ({"strategy": "class_weight"}, "class-weight"),
        ({"resample": "smote", "strategy": "none"}, "it resamples with smote"),
        ({"cutoff": {"risk": 0.1}, "strategy": "threshold"}, "already has `cutoff"),
        (
            {"classify": f"{STEPS_FILE}:make_weighted_pipeline", "strategy": "none"},
            "already has class weights",
        ),
    ],
)
def test_impossible_strategy_is_rejected(entry, message):
    with pytest.raises(InputError, match=message):
        make_method_definition(entry)


def test_class_weight_falls_back_to_balanced_sample_weights():
    method = {"classify": "naive-bayes", "strategy": "class-weight"}
    fold, _ = run_method_in_memory(method, make_array_dataset(X, Y), SPLIT, scale=False)
    expected = GaussianNB().fit(X[30:], Y[30:], compute_sample_weight("balanced", Y[30:]))
    assert np.allclose(fold.probabilities, expected.predict_proba(X[:30])[:, 1])


def test_sample_weights_reach_each_pipeline_step():
    method = {"classify": f"{STEPS_FILE}:make_scaled_pipeline", "strategy": "class-weight"}
    data = replace(make_array_dataset(X, Y), weights=WEIGHTS)
    fold, _ = run_method_in_memory(method, data, SPLIT, scale=False)
    weights = WEIGHTS[30:] / WEIGHTS[30:].mean()
    expected = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced")).fit(
        X[30:],
        Y[30:],
        standardscaler__sample_weight=weights,
        logisticregression__sample_weight=weights,
    )
    assert np.allclose(fold.scores, expected.decision_function(X[:30]), atol=1e-10)


def test_function_gets_sample_weights():
    method = {"classify": f"{STEPS_FILE}:return_sample_weights"}
    data = replace(make_array_dataset(X, Y), weights=WEIGHTS)
    fold, _ = run_method_in_memory(method, data, SPLIT)
    assert np.allclose(fold.scores, np.average(Y[30:], weights=WEIGHTS[30:]))
    fold, _ = run_method_in_memory(method | {"strategy": "class-weight"}, data, SPLIT)
    assert np.allclose(fold.scores, 0.5)


@pytest.mark.parametrize(
    ("entry", "class_name"),
    [
        ({"steps": ["knn"]}, "KNeighborsClassifier"),
        ({"reduce": "sklearn.decomposition.PCA", "classify": "logistic"}, "PCA"),
    ],
)
def test_step_without_sample_weight_is_rejected_when_planned_and_fitted(entry, class_name):
    message = f"sample weights: {class_name}.fit has no `sample_weight`"
    with pytest.raises(InputError, match=message):
        resolve_method(entry, "gmean", {}, has_sample_weights=True)
    with pytest.raises(InputError, match=message):
        run_method_in_memory(entry, replace(make_array_dataset(X, Y), weights=WEIGHTS), SPLIT)
