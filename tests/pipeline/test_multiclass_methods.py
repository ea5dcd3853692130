"""Complete methods on multiclass data: calibration, thresholds, leakage and serialization."""

import numpy as np
import pytest
from method_helpers import (
    BUILT_IN_METHODS,
    TUNED_METHOD,
    compute_out_of_fold_scores,
    make_array_dataset,
    make_holdout_split,
    make_method_definition,
    run_method_in_memory,
    run_stage_scripts,
)
from multiclass_data import make_multiclass_blobs
from project import REPOSITORY_ROOT, make_class_clusters
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.metrics import balanced_accuracy_score, recall_score

from skewbench.pipeline.calibration import SoftmaxCalibrator
from skewbench.pipeline.model import FittedPipeline
from skewbench.utils.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SELECTION_METHOD = {"steps": [{"name": "select", "keep": [1, 3]}, "smote", "pls"]}
RMSEP_METHOD = {"resample": "smote", "reduce": {"name": "pls", "components": "rmsep"}}
METHODS = {
    name: BUILT_IN_METHODS[name] for name in ("bam", "threshold", "logistic", "adasyn", "auto")
}
METHODS |= {"tuned": TUNED_METHOD, "select": SELECTION_METHOD, "rmsep": RMSEP_METHOD}


@pytest.mark.parametrize("shift", [0.5, 2, 50])
def test_softmax_calibrator_maximizes_likelihood_of_smoothed_labels(shift):
    scores, y = make_class_clusters((60, 25, 10, 3), shift=shift)
    class_counts = np.bincount(y)[y, None]
    target = np.where(
        np.eye(4)[y], (class_counts + 1) / (class_counts + 2), 1 / (3 * (class_counts + 2))
    )

    def compute_log_probabilities(parameters):
        return log_softmax(parameters[0] * scores + parameters[1:], axis=1)

    optimum = minimize(
        lambda parameters: -np.sum(target * compute_log_probabilities(parameters)), np.zeros(5)
    ).x
    assert np.allclose(
        SoftmaxCalibrator.fit(y, scores).compute_probabilities(scores),
        np.exp(compute_log_probabilities(optimum)),
        atol=1e-4,
    )


def test_inverted_scores_give_class_priors():
    scores, y = make_class_clusters((600, 300, 100), 3, shift=-1)
    assert np.allclose(
        SoftmaxCalibrator.fit(y, scores).compute_probabilities(scores), [0.6, 0.3, 0.1], atol=0.005
    )


@pytest.mark.parametrize("name", ["smote", "rus", "threshold", "logistic"])
def test_mean_probabilities_match_class_priors_for_each_imbalance_strategy(name):
    X, y = make_class_clusters((400, 150, 50))
    new_X, new_y = make_class_clusters((2000, 750, 250), seed=1)
    model = FittedPipeline.fit(
        make_method_definition(name), make_array_dataset(X, y), True, 1, calibrate=True
    )
    probabilities = model.predict(new_X).calibrated_probabilities
    assert np.allclose(probabilities.sum(axis=1), 1)
    assert np.allclose(probabilities.mean(axis=0), np.bincount(new_y) / 3000, atol=0.025)
    is_confident = probabilities > 0.7
    assert np.eye(3)[new_y][is_confident].mean() == pytest.approx(
        probabilities[is_confident].mean(), abs=0.04
    )


def test_tuned_threshold_raises_minority_recall_of_svm():
    X, y = make_class_clusters((300, 30, 30), shift=1.0)
    baseline_recalls, tuned_recalls = (
        recall_score(
            y,
            compute_out_of_fold_scores(name, make_array_dataset(X, y)).argmax(axis=1),
            average=None,
        )
        for name in ("original", "threshold")
    )
    assert baseline_recalls.min() < 0.1 and tuned_recalls.min() > 0.3


@pytest.mark.parametrize("rule", [{"sensitivity": 0.9}, {"costs": {"miss": 9, "false_alarm": 1}}])
def test_binary_threshold_rule_is_rejected_by_name(rule):
    with pytest.raises(InputError, match=f"by {next(iter(rule))} needs a positive class"):
        run_method_in_memory({"cutoff": rule}, make_array_dataset(*make_class_clusters()))


def test_tuning_handles_class_with_one_training_row():
    _, tuning_result = run_method_in_memory(
        {**TUNED_METHOD, "cutoff": "tuned"}, make_array_dataset(*make_class_clusters((40, 20, 1)))
    )
    assert len(tuning_result["cutoff"]) == 3 and np.isfinite(tuning_result["cutoff"]).all()
    assert len({candidate["gmean"] for candidate in tuning_result["tried"]}) > 1


@pytest.mark.parametrize("name", METHODS)
def test_fit_is_independent_of_test_rows(name):
    X, y = make_class_clusters()
    X[::7, 0] = np.nan
    test_mask, changed_mask = np.arange(120) < 30, np.arange(120) < 20
    changed_data = make_array_dataset(
        np.where(changed_mask[:, None], [1e6, np.nan, -50, 3], X), (y + test_mask) % 3
    )
    first, second = (
        run_stage_scripts(METHODS[name], data, [make_holdout_split(test_mask)], calibrate=True)[0]
        for data in (make_array_dataset(X, y), changed_data)
    )
    assert not np.array_equal(first.scores[0, :20], second.scores[0, :20])
    assert np.array_equal(first.scores[0, 20:30], second.scores[0, 20:30])
    assert np.array_equal(
        first.calibrated_probabilities[0, 20:30], second.calibrated_probabilities[0, 20:30]
    )


@pytest.mark.parametrize("name", ["threshold", "select", "tuned"])
def test_balanced_accuracy_is_at_chance_on_noise(name):
    accuracies = []
    for seed in range(4):
        X, y = make_class_clusters((30, 20, 12), 1000, shift=0, seed=seed)
        predictions = compute_out_of_fold_scores(METHODS[name], make_array_dataset(X, y)).argmax(
            axis=1
        )
        accuracies.append(balanced_accuracy_score(y, predictions))
    assert abs(np.mean(accuracies) - 1 / 3) < 0.1


@pytest.mark.parametrize("name", ["threshold", "smote-pls", "logistic", "auto"])
def test_loaded_model_gives_same_predictions(name, tmp_path):
    X, y = make_class_clusters()
    model = FittedPipeline.fit(
        make_method_definition(name), make_array_dataset(X, y), True, 1, calibrate=True
    )
    model.save(tmp_path / "model")
    loaded = FittedPipeline.load(tmp_path / "model")
    assert np.array_equal(loaded.predict(X).scores, model.predict(X).scores)
    assert np.array_equal(
        loaded.predict(X).calibrated_probabilities, model.predict(X).calibrated_probabilities
    )
    with pytest.raises(InputError, match="--prevalence needs a positive class"):
        loaded.adjust_to_prevalence(0.1)


OVERSAMPLE_CLASS_1_SOURCE = (
    "def mine(X, y):\n    return np.vstack([X, X[y == 1]]), np.append(y, y[y == 1])\n"
)


@pytest.mark.parametrize(
    "source",
    [
        OVERSAMPLE_CLASS_1_SOURCE,
        "def mine(X, y):\n    kept = (y != 0) | (np.arange(len(y)) % 2 == 0)\n"
        "    return X[kept], y[kept]",
        "def mine(X, y, rng):\n    count = (y == 0).sum() - (y == 1).sum()\n"
        "    return np.vstack([X, rng.choice(X[y == 1], count)]), np.append(y, [1] * count)",
    ],
)
def test_binary_only_sampler_is_rejected(source, own):
    with pytest.raises(InputError, match="only the classes numbered 0 and 1"):
        run_method_in_memory(
            {"resample": own(source)}, make_array_dataset(*make_multiclass_blobs([70, 30, 20]))
        )


def test_multiclass_attribute_allows_single_class_sampler(own):
    method = {"resample": own(OVERSAMPLE_CLASS_1_SOURCE + "mine.multiclass = True")}
    fold = run_method_in_memory(method, make_array_dataset(*make_multiclass_blobs([70, 30, 20])))[0]
    assert np.bincount(fold.y).tolist() == [70, 60, 20]


@pytest.mark.parametrize("counts", [[70, 30, 20], [20, 30, 70], [70, 30, 70]])
def test_multiclass_sampler_runs_for_any_class_size_order(counts):
    sampler_target = f"{REPOSITORY_ROOT}/src/skewbench/execution/starter/mine.py:MySampler"
    fold = run_method_in_memory(
        {"resample": sampler_target}, make_array_dataset(*make_multiclass_blobs(counts))
    )[0]
    assert np.bincount(fold.y).tolist() == [70, 70, 70]
