"""Check for leakage from test rows into fits, through the workflow's job scripts."""

from dataclasses import replace

import numpy as np
import pytest
from method_helpers import (
    BUILT_IN_METHODS,
    TUNED_METHOD,
    compute_out_of_fold_scores,
    make_array_dataset,
    make_holdout_split,
    run_stage_scripts,
)
from project import REPOSITORY_ROOT, make_binary_blobs
from sklearn.metrics import balanced_accuracy_score

from skewbench import artifact
from skewbench.data.amounts import AmountSource
from skewbench.model_selection.time_splits import make_time_splits
from skewbench.pipeline import search
from skewbench.pipeline.fold_encoder import FoldEncoder

RMSEP_METHOD = {"resample": "smote", "reduce": {"name": "pls", "components": "rmsep"}}
METHODS = {**BUILT_IN_METHODS, "tuned": TUNED_METHOD, "rmsep": RMSEP_METHOD}
THRESHOLD_RULES = [
    {"sensitivity": 0.9},
    {"specificity": 0.9},
    {"costs": {"miss": 9, "false_alarm": 1}},
]
METHODS |= {next(iter(rule)): {"resample": "smote", "cutoff": rule} for rule in THRESHOLD_RULES}
METHODS["tuned select"] = {"steps": [{"name": "select", "keep": [1, 3]}, "smote", "pls"]}
for ensemble in ("balanced-forest", "balanced-bagging", "easy-ensemble", "rusboost"):
    METHODS[ensemble] = {"classify": {"name": ensemble, "n_estimators": 1}}
METHODS["boosting"] = {"classify": {"name": "boosting", "max_iter": 5, "min_samples_leaf": 5}}
FRAME_PIPELINE = f"{REPOSITORY_ROOT}/tests/frame_steps.py:make_named_pipeline"
FRAME_METHODS = {
    "named pipeline": {"classify": FRAME_PIPELINE},
    "named pipeline+smote": {"classify": FRAME_PIPELINE, "strategy": "smote"},
    "named pipeline+class-weight": {"classify": FRAME_PIPELINE, "strategy": "class-weight"},
    "tuned named pipeline": {
        "classify": {"name": FRAME_PIPELINE, "C": [0.1, 10]},
        "inner_folds": 2,
    },
    "named reducer": {"reduce": f"{REPOSITORY_ROOT}/tests/frame_steps.py:make_named_transformer"},
    "lightgbm+adasyn": BUILT_IN_METHODS["lightgbm"] | {"strategy": "adasyn"},
}
# Rows, positive rows and columns. On wide noise SMOTE-ENN deletes a whole class; boosting is slow.
NOISE_SHAPES = {"smote-enn": (240, 80, 3), "easy-ensemble": (60, 20, 20), "boosting": (60, 20, 200)}


@pytest.mark.parametrize("skip_encoding", [False, True], ids=["encoded", "shared neighbors"])
@pytest.mark.parametrize("name", METHODS | FRAME_METHODS)
def test_fit_is_independent_of_test_rows(name, skip_encoding):
    """Change 20 of 30 test rows. The scores of the other 10 reveal any change in the fit."""
    X, y = make_binary_blobs()
    test_mask, changed_mask, categories = np.arange(120) < 30, np.arange(120) < 20, None
    X_changed = np.where(changed_mask[:, None], X[::-1] + 0.01, X)
    if not skip_encoding:
        X[::7, 0], X[:, 3], categories = np.nan, np.arange(120) % 3, {"x3": ["a", "b", "c", "d"]}
        X_changed = np.where(changed_mask[:, None], [1e6, np.nan, -50, 3], X)
    (first, first_records), (second, second_records) = (
        run_stage_scripts(
            (METHODS | FRAME_METHODS)[name],
            data,
            [make_holdout_split(test_mask)],
            scale=not skip_encoding,
            calibrate=True,
        )
        for data in (
            make_array_dataset(X, y, None, categories),
            make_array_dataset(X_changed, y ^ test_mask, None, categories),
        )
    )
    assert not np.array_equal(first.scores[0, :20], second.scores[0, :20])
    assert np.array_equal(first.scores[0, 20:30], second.scores[0, 20:30])
    assert np.array_equal(
        first.calibrated_probabilities[0, 20:30], second.calibrated_probabilities[0, 20:30]
    )
    for (first_record,), (second_record,) in zip(first_records, second_records, strict=True):
        assert first_record.metadata == second_record.metadata
        for array_name in first_record.arrays.keys() - {"X_test"}:
            assert np.array_equal(first_record.arrays[array_name], second_record.arrays[array_name])


@pytest.mark.parametrize(
    "name", ["weighted", "logistic", "adasyn", "tuned", "tuned select", "threshold", "sensitivity"]
)
def test_fit_is_independent_of_test_weights(name):
    """Normalizing the weights over all rows would change the training rows' penalties."""
    X, y = make_binary_blobs()
    X[::7, 0], test_mask = np.nan, np.arange(120) < 30
    weights = np.random.default_rng(0).lognormal(size=120)
    original, test_changed, train_changed = (
        run_stage_scripts(
            METHODS[name],
            replace(make_array_dataset(X, y), weights=np.where(mask, 1000 * weights**2, weights)),
            [make_holdout_split(test_mask)],
            calibrate=True,
        )[0]
        for mask in (False, test_mask, ~test_mask)
    )
    for field_name in ("scores", "calibrated_probabilities"):
        expected = getattr(original, field_name)[0, :30]
        assert np.array_equal(getattr(test_changed, field_name)[0, :30], expected)
        assert not np.allclose(getattr(train_changed, field_name)[0, :30], expected)


@pytest.mark.parametrize(
    "metric",
    [
        {"name": "cost", "miss": "stored", "false_alarm": "feature"},
        {"name": "recall_at_fpr", "fpr": 0.1},
        {"name": "precision_at_top", "fraction": 0.2},
        {"name": "sklearn.metrics.fbeta_score", "beta": 2},
    ],
    ids=lambda metric: metric["name"],
)
def test_tuning_is_independent_of_test_labels_and_amounts(metric, tmp_path):
    X, y = make_binary_blobs()
    X[:, 0], stored_amounts = np.exp(X[:, 0] / 3), np.linspace(1, 9, 120)
    method = {"classify": {"name": "svm", "C": [0.1, 10]}, "cutoff": "tuned", "tune_by": metric}
    source = AmountSource(
        profile_file=str(tmp_path / "profile"),
        checksum="",
        feature_indices={"feature": 0},
        stored_indices={"stored": 0},
    )
    test_mask = np.arange(120) < 30

    def tune_with_changed_rows(mask):
        factors = np.where(mask, 1000, 1)
        artifact.save(source["profile_file"], {}, {"amounts": (stored_amounts * factors)[None]})
        data = make_array_dataset(np.column_stack([X[:, 0] * factors, X[:, 1:]]), y ^ mask)
        splits = [make_holdout_split(test_mask)]
        return run_stage_scripts(method, data, splits, amounts=source)[1][0][0].metadata

    unchanged_result = tune_with_changed_rows(np.zeros(120, bool))
    assert tune_with_changed_rows(test_mask) == unchanged_result
    assert tune_with_changed_rows(np.arange(120) == 40)["tried"] != unchanged_result["tried"]


@pytest.mark.parametrize("name", METHODS)
def test_balanced_accuracy_is_at_chance_on_noise(name):
    """A leaking step, such as PLS fitted on all rows, would score near 1."""
    method, dataset_count = METHODS[name], 2 if name in ("forest", "boosting") else 6
    accuracies = []
    for seed in range(dataset_count):
        X, y = make_binary_blobs(*NOISE_SHAPES.get(name, (60, 20, 2000)), shift=0, seed=seed)
        accuracies.append(
            balanced_accuracy_score(
                y, compute_out_of_fold_scores(method, make_array_dataset(X, y)) > 0
            )
        )
    assert abs(np.mean(accuracies) - 0.5) < 3 * 0.07 / np.sqrt(dataset_count)


@pytest.mark.parametrize("method", [TUNED_METHOD, RMSEP_METHOD, "threshold"])
def test_inner_splits_keep_groups_disjoint(method, monkeypatch):
    split_groups = []

    class RecordingFoldEncoder(FoldEncoder):
        def encode_split(self, split):
            split_groups.append(
                (set(self.data.groups[split.test]), set(self.data.groups[split.train]))
            )
            return super().encode_split(split)

    monkeypatch.setattr(search, "FoldEncoder", RecordingFoldEncoder)
    X, y = make_binary_blobs()
    compute_out_of_fold_scores(method, make_array_dataset(X, y, groups=np.arange(len(y)) // 4))
    assert len(split_groups) >= 9 and not any(
        test_groups & train_groups for test_groups, train_groups in split_groups
    )


@pytest.mark.parametrize("name", ["smote", "auto", "tuned", "sensitivity"])
def test_time_split_predictions_are_independent_of_later_rows(name):
    X, y = make_binary_blobs(200, 60)
    time = np.arange(200) // 4
    splits = make_time_splits(y, None, 5, 1, range(1, 2), time)
    is_later = time > time[splits[1].test].max()
    first, second = (
        run_stage_scripts(
            METHODS[name], make_array_dataset(features, labels, time=time), splits, calibrate=True
        )[0]
        for features, labels in ((X, y), (X + 9 * is_later[:, None], y ^ is_later))
    )
    early_indices = np.concatenate([splits[0].test, splits[1].test])
    assert np.array_equal(
        first.calibrated_probabilities[0, early_indices],
        second.calibrated_probabilities[0, early_indices],
    )
    assert not np.array_equal(
        first.calibrated_probabilities[0, is_later], second.calibrated_probabilities[0, is_later]
    )


@pytest.mark.parametrize("name", ["original", "smote-pls", "bam", "smote-pca", "auto"])
def test_scores_are_invariant_to_feature_offset_and_scale(name):
    X, y = make_binary_blobs()
    X = (X * 10).round()
    X_rescaled = X * [1, 1e-9, 1e9, 1] + [1e9, 0, 0, -1e9]
    assert np.allclose(
        compute_out_of_fold_scores(name, make_array_dataset(X, y)),
        compute_out_of_fold_scores(name, make_array_dataset(X_rescaled, y)),
        atol=0.01,
    )
