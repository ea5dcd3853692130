"""Built-in and third-party steps on three classes."""

import numpy as np
import pytest
from multiclass_data import make_multiclass_blobs
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from skewbench.base import Fold, FoldSource
from skewbench.config.methods import resolve_method
from skewbench.data.dataset import Schema
from skewbench.pipeline.registry import get_builtin_steps
from skewbench.pipeline.serialization import deserialize_component, serialize_component
from skewbench.pipeline.steps import apply_steps
from skewbench.third_party.adapters import ResamplerAdapter
from skewbench.utils.errors import InputError
from skewbench.utils.seeds import SeedContext

X, y = make_multiclass_blobs()
X_NEW, Y_NEW = make_multiclass_blobs(seed=1)
SOURCE = FoldSource(
    np.vstack([X, X_NEW]),
    np.arange(len(X)),
    len(X) + np.arange(len(X_NEW)),
    Schema([f"x{index}" for index in range(X.shape[1])], []),
)
FOLD = Fold(X, y, X_NEW, SeedContext(1, 1, 1), np.bincount(y), source=SOURCE)
FEW_TREES = {"n_estimators": 5}
FAST_PARAMS = {"forest": FEW_TREES, "balanced-forest": FEW_TREES, "boosting": {"max_iter": 10}}
FAST_PARAMS |= {
    "lightgbm": {"n_estimators": 20},
    "xgboost": FEW_TREES,
    "catboost": {"iterations": 10},
}
FAST_PARAMS["easy-ensemble"] = {"n_estimators": 2}


def run_steps(*steps):
    return apply_steps(FOLD, resolve_method({"steps": list(steps)}, "gmean", {})["steps"])


@pytest.mark.parametrize("name", sorted(get_builtin_steps()))
def test_builtin_step_predicts_all_classes_and_serializes(name):
    fold = run_steps({"name": name, **FAST_PARAMS.get(name, {})})
    assert np.bincount(fold.y).all() and fold.scores.shape == (len(X_NEW), 3)
    predicted = fold.scores.argmax(axis=1)
    assert all(np.mean(predicted[label == Y_NEW] == label) > 0.4 for label in range(3))

    arrays = {}
    *transformers, classifier = deserialize_component(
        serialize_component(fold.fitted_steps, arrays), arrays
    )
    X_transformed = X_NEW
    for transformer in transformers:
        X_transformed = transformer.transform(X_transformed)
    assert np.array_equal(classifier.decision_function(X_transformed), fold.scores)


@pytest.mark.parametrize(
    ("estimator_class", "params"),
    [
        (LogisticRegression, {"class_weight": {0: 1, 1: 2, 2: 9}}),
        (RandomForestClassifier, {"n_estimators": 4, "random_state": 0}),
        (SVC, {"gamma": 2}),
    ],
)
def test_third_party_classifier_keeps_predictions_and_row_ranking(estimator_class, params):
    config_params = {
        name: {str(key): value[key] for key in value} if isinstance(value, dict) else value
        for name, value in params.items()
    }
    fold = run_steps(
        {"name": f"{estimator_class.__module__}.{estimator_class.__name__}", **config_params}
    )
    reference = estimator_class(**params).fit(X, y)
    assert np.array_equal(fold.scores.argmax(axis=1), reference.predict(X_NEW))
    if hasattr(reference, "predict_proba"):
        assert np.array_equal(fold.probabilities, reference.predict_proba(X_NEW))
        assert np.array_equal(fold.scores.argsort(axis=0), fold.probabilities.argsort(axis=0))


def test_one_vs_one_scores_are_rejected():
    with pytest.raises(InputError, match="not one-vs-one"):
        run_steps({"name": "sklearn.svm.SVC", "decision_function_shape": "ovo"})


def test_third_party_pls_receives_one_hot_labels():
    name = "sklearn.cross_decomposition.PLSRegression"
    reference = run_steps({"reduce": {"name": name, "scale": False, "tol": 1e-20}}, "svm")
    assert np.allclose(reference.X, run_steps({"name": "pls", "components": 2}).X, atol=1e-6)


def test_smote_variants_sampler_is_rejected():
    sampler = ResamplerAdapter("smote_variants.ProWSyn", {})
    with pytest.raises(InputError, match="ProWSyn supports only binary data"):
        sampler.apply(FOLD, np.random.default_rng(0))


def test_function_classifier_returns_score_per_class(own):
    assert np.array_equal(
        run_steps(own("def mine(X, y): return lambda rows: rows[:, :3]")).scores, X_NEW[:, :3]
    )


def test_single_score_per_row_is_rejected(own):
    with pytest.raises(InputError, match="per row for each of the 3 classes"):
        run_steps(own("def mine(X, y): return lambda rows: rows[:, 0]"))


def test_class_removed_by_third_party_sampler_is_restored(own):
    fold = run_steps(own("def mine(X, y): return X[y != 1][5:], y[y != 1][5:]"), "svm")
    assert np.array_equal(fold.X[fold.y == 1], X[y == 1])
    assert (fold.diagnostics["removed"], fold.diagnostics["class_spared"]) == (5, 1)


def test_sampler_returning_unknown_class_is_rejected(own):
    with pytest.raises(InputError, match="a class from 0 to 2 per row"):
        run_steps(own("def mine(X, y): return X, y + 1"), "svm")
