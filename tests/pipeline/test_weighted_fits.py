"""Sample weights in the encoder, the built-in steps and the final model."""

from dataclasses import replace

import numpy as np
import pytest
from method_helpers import (
    compute_out_of_fold_scores,
    make_array_dataset,
    make_holdout_split,
    make_method_definition,
    run_method_in_memory,
    run_stage_scripts,
)
from project import make_binary_blobs
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skewbench.model_selection.splits import make_train_only_split
from skewbench.pipeline.fold_encoder import FoldEncoder
from skewbench.pipeline.model import FittedPipeline
from skewbench.plan.weight_support import check_method_supports_weights
from skewbench.reduce.pca import Pca
from skewbench.reduce.pls import Pls
from skewbench.reduce.select import compute_balanced_correlations
from skewbench.resample.row_weights import compute_resampled_weights
from skewbench.resample.training_set import RowMapping
from skewbench.utils.errors import InputError

METHODS = {name: name for name in ("original", "weighted", "rus", "bam", "smote-pls", "smote-pca")}
METHODS["select"] = {"steps": [{"name": "select", "keep": 2}, "adasyn", "svm"]}


def make_weighted_dataset():
    X, y = make_binary_blobs()
    weights = np.random.default_rng(0).lognormal(size=len(y)) * np.where(y, 1, 5)
    return replace(make_array_dataset(X, y), weights=weights)


def encode_all_rows(data, scale=False):
    return FoldEncoder(data, scale).encode_split(make_train_only_split(len(data.y), 1))


def test_encoder_imputes_and_scales_with_weights():
    X = np.array([[1, 0], [2, 0], [3, 0], [9, 1], [9, 1], [np.nan, np.nan]])
    weights = np.array([1.0, 1, 1, 9, 9, 1])
    data = make_array_dataset(X, np.arange(6) % 2, categories={"x1": ["a", "b"]})
    data = replace(data, weights=weights)
    imputed = encode_all_rows(data).X
    assert imputed[-1].tolist() == [9, 0, 1]
    expected = StandardScaler().fit_transform(imputed, sample_weight=weights) * np.sqrt(5 / 6)
    np.testing.assert_allclose(encode_all_rows(data, scale=True).X, expected)


def test_svm_matches_scikit_learn():
    data, test_mask = make_weighted_dataset(), np.arange(120) < 30
    method = {"classify": {"name": "svm", "gamma": 0.3, "scale": False, "tol": 1e-6}}
    fold, _ = run_method_in_memory(method, data, make_holdout_split(test_mask), scale=False)
    weights = data.weights[~test_mask]
    model = SVC(gamma=0.3, tol=1e-6).fit(fold.X, fold.y, sample_weight=weights / weights.mean())
    np.testing.assert_allclose(fold.scores, model.decision_function(fold.X_test), atol=1e-3)


@pytest.mark.parametrize("column_count", [5, 200])
@pytest.mark.parametrize("class_count", [2, 3])
def test_reducers_treat_integer_weights_as_repeated_rows(column_count, class_count):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, column_count)) + 50, np.arange(30) % class_count
    counts = rng.integers(1, 5, size=30)
    repeated = np.repeat(X, counts, axis=0), np.repeat(y, counts)
    for reducer in (Pca(components=3), Pls(components=3)):
        np.testing.assert_allclose(
            reducer.fit_reducer(X, y, rng, counts / counts.mean()).transform(X),
            reducer.fit_reducer(*repeated, rng).transform(X),
            atol=1e-7,
        )
    np.testing.assert_allclose(
        compute_balanced_correlations(X, y, counts.astype(float)),
        compute_balanced_correlations(*repeated),
    )


def test_resampled_rows_take_source_weights_relative_to_class():
    data = make_array_dataset(np.array([[0.0], [1], [2], [10], [20]]), np.array([0, 0, 0, 1, 1]))
    fold = encode_all_rows(replace(data, weights=np.array([100.0, 200, 300, 1, 3])))
    # Row 1 is dropped, row 3 is copied, and the extra row is nearest to row 4.
    row_mapping = RowMapping(
        np.array([0, 2, 3, 4, 3, 5]), np.array([0, 0, 1, 1, 1, 1]), extra=np.array([[18.0]])
    )
    assert compute_resampled_weights(fold, row_mapping) == pytest.approx([0.5, 1.5] * 3)


@pytest.mark.parametrize("name", METHODS)
def test_equal_weights_give_unweighted_scores(name):
    data = make_weighted_dataset()
    weighted, equal, unweighted = (
        compute_out_of_fold_scores(METHODS[name], replace(data, weights=weights))
        for weights in (data.weights, np.full(120, 8.0), None)
    )
    np.testing.assert_allclose(equal, unweighted, atol=1e-5)
    assert np.abs(weighted - unweighted).max() > 0.05


@pytest.mark.parametrize("name", METHODS)
def test_stored_stages_give_scores_of_in_memory_fit(name):
    data, split = make_weighted_dataset(), make_holdout_split(np.arange(120) < 30)
    np.testing.assert_allclose(
        run_stage_scripts(METHODS[name], data, [split])[0].scores[0, :30],
        run_method_in_memory(METHODS[name], data, split)[0].scores,
        atol=1e-5,
    )


@pytest.mark.parametrize(
    "classifier",
    [
        {"name": "logistic", "class_weight": "balanced"},
        {"name": "boosting", "class_weight": "balanced", "max_iter": 5},
        {"name": "tree", "class_weight": "balanced", "max_depth": 2},
        {"name": "balanced-forest", "n_estimators": 3, "max_depth": 2},
    ],
    ids=lambda classifier: classifier["name"],
)
def test_balanced_classifier_ignores_weight_ratio_between_classes(classifier):
    data, split = make_weighted_dataset(), make_holdout_split(np.arange(120) < 30)
    first, second = (
        run_method_in_memory({"classify": classifier}, replace(data, weights=weights), split, False)
        for weights in (data.weights, data.weights * np.where(data.y, 1, 64))
    )
    np.testing.assert_allclose(first[0].scores, second[0].scores, atol=1e-6)


def test_final_model_has_weighted_prevalence():
    data = make_weighted_dataset()
    model = FittedPipeline.fit(make_method_definition("smote"), data, True, 1, calibrate=True)
    prevalence = np.average(data.y, weights=data.weights)
    assert model.prevalence == pytest.approx(prevalence)
    probabilities = model.predict(data.values).calibrated_probabilities
    assert prevalence < data.y.mean() / 2
    assert np.average(probabilities, weights=data.weights) == pytest.approx(prevalence, rel=0.4)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("auto", "step 'auto' cannot take sample weights"),
        ({"reduce": {"name": "pls", "components": "rmsep"}}, "'pls' .* `components: rmsep`"),
    ],
)
def test_step_without_weight_support_is_refused(method, message):
    with pytest.raises(InputError, match=message):
        check_method_supports_weights(make_method_definition(method))
