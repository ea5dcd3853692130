"""Metrics, confidence intervals and verdicts for multiclass targets."""

import numpy as np
import pytest
from evaluation.synthetic_studies import (
    BASELINE_DEFINITION,
    SMOTE_DEFINITION,
    SyntheticMethod,
    convert_to_multiclass,
    make_multiclass_study,
    make_study,
)
from imblearn.metrics import geometric_mean_score
from metrics.oracles import compute_leave_one_out_ap
from scipy.special import softmax
from scipy.stats import beta, norm
from sklearn import metrics

from skewbench.data.predictions import ExternalPredictions, Predictions
from skewbench.evaluation.external_validation import score_external_predictions, score_row_subset
from skewbench.evaluation.score_files.writer import write_score_files
from skewbench.metrics.labeled_predictions import LabeledPredictions
from skewbench.metrics.registry import METRICS
from skewbench.pipeline.tuning_score import compute_tuning_score, find_best_offsets
from skewbench.utils.safe_csv import read_safe_csv

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def make_labels_and_scores(class_count, seed, row_count=240, class_separation=1.2):
    """Return labels and scores with ties. For an odd `seed` the last class is never predicted."""
    rng = np.random.default_rng(seed)
    y = np.append(
        np.arange(class_count),
        rng.choice(class_count, row_count, p=softmax(-np.arange(class_count) / 3)),
    )
    scores = (
        class_separation * np.eye(class_count)[y] + rng.normal(size=(len(y), class_count))
    ).round(1)
    scores[:, -1] -= 20 * (seed % 2)
    return y, scores


def compute_reference_metrics(y, scores, probabilities):
    y_pred, y_one_hot = scores.argmax(axis=1), np.eye(scores.shape[1])[y]
    macro = {"average": "macro", "zero_division": 0}
    one_vs_rest_matrices = metrics.multilabel_confusion_matrix(y, y_pred)
    return {
        "gmean": geometric_mean_score(y, y_pred),
        "gmean_fold_mean": geometric_mean_score(y, y_pred),
        "sensitivity": metrics.recall_score(y, y_pred, **macro),
        "specificity": np.mean(
            one_vs_rest_matrices[:, 0, 0] / one_vs_rest_matrices[:, 0].sum(axis=1)
        ),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, y_pred),
        "accuracy": metrics.accuracy_score(y, y_pred),
        "f1": metrics.f1_score(y, y_pred, **macro),
        "mcc": metrics.matthews_corrcoef(y, y_pred),
        "ppv": metrics.precision_score(y, y_pred, **macro),
        "npv": np.mean(one_vs_rest_matrices[:, 0, 0] / one_vs_rest_matrices[:, :, 0].sum(axis=1)),
        "roc_auc": metrics.roc_auc_score(y_one_hot, scores),
        "roc_auc_fold_mean": metrics.roc_auc_score(y_one_hot, scores),
        "average_precision_fold_mean": metrics.average_precision_score(y_one_hot, scores),
        "average_precision": np.mean(list(map(compute_leave_one_out_ap, y_one_hot.T, scores.T))),
        "brier": metrics.brier_score_loss(y, probabilities),
        "log_loss": metrics.log_loss(y, probabilities),
    }


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("class_count", [3, 6, 13])
def test_metrics_match_scikit_learn_and_imbalanced_learn(class_count, seed):
    y, scores = make_labels_and_scores(class_count, seed)
    probabilities = softmax(scores, axis=1)
    validation = score_external_predictions(
        y.astype(np.int8), None, ExternalPredictions(scores, probabilities, None), 1
    )
    actual = {name: estimate.score for name, estimate in validation.estimates.items()}
    assert actual == pytest.approx(compute_reference_metrics(y, scores, probabilities))
    y_pred = scores.argmax(axis=1)
    assert np.array_equal(validation.confusion_matrix, metrics.confusion_matrix(y, y_pred))
    _, recall, f1, _ = metrics.precision_recall_fscore_support(y, y_pred, zero_division=0)
    for label, class_result in enumerate(validation.class_scores):
        auc = metrics.roc_auc_score(y == label, scores[:, label])
        class_values = [
            class_result.estimates[name].score for name in ("sensitivity", "f1", "roc_auc")
        ]
        assert class_values == pytest.approx([recall[label], f1[label], auc])


def test_fold_without_rare_class_counts_for_other_classes():
    y, scores = make_labels_and_scores(3, 0)
    fold_indices = np.where(y == 2, 0, np.arange(len(y)) % 2)
    labeled_predictions = LabeledPredictions(y, Predictions(fold_indices[None], scores[None]))

    def compute_auc(label, fold):
        return metrics.roc_auc_score(
            y[fold_indices == fold] == label, scores[fold_indices == fold, label]
        )

    expected = (
        (compute_auc(0, 0) + compute_auc(0, 1)) / 2
        + (compute_auc(1, 0) + compute_auc(1, 1)) / 2
        + compute_auc(2, 0)
    )
    assert METRICS["roc_auc"].compute_per_repeat(labeled_predictions) == pytest.approx(
        [expected / 3]
    )


def test_external_recall_interval_matches_jeffreys():
    y, scores = make_labels_and_scores(6, 0)
    validation = score_external_predictions(y, None, ExternalPredictions(scores, None, None), 1)
    correct_count = validation.confusion_matrix[5, 5]
    row_count = validation.confusion_matrix[5].sum()
    _, _, *bounds = validation.class_scores[5].estimates["sensitivity"]
    assert bounds == pytest.approx(
        beta.ppf([0.025, 0.975], correct_count + 0.5, row_count - correct_count + 0.5), abs=0.01
    )


def compute_true_recall(class_separation, class_count):
    grid = np.linspace(-8, 8, 2001)
    return np.trapezoid(
        norm.pdf(grid) * norm.cdf(grid + class_separation) ** (class_count - 1), grid
    )


@pytest.mark.parametrize("counts", [(90, 40, 20), (60, 40, 30, 20, 15, 10)])
def test_external_intervals_cover_true_values(counts):
    class_count, rng = len(counts), np.random.default_rng(0)
    y, covered = np.repeat(np.arange(class_count), counts), []
    true_values = {
        "gmean": compute_true_recall(2, class_count),
        "roc_auc": norm.cdf(2 / np.sqrt(2)),
    }
    for seed in range(10):
        scores = 2 * np.eye(class_count)[y] + rng.normal(size=(len(y), class_count))
        row_mask = np.ones(len(y), bool)
        estimates = score_row_subset(
            row_mask, y, None, ExternalPredictions(scores, None, None), seed
        ).estimates
        covered += [
            estimates[name].low <= value <= estimates[name].high
            for name, value in true_values.items()
        ]
    assert np.mean(covered) >= 0.85


@pytest.mark.parametrize("counts", [(120, 60, 30), (80, 50, 40, 30, 20, 15)])
def test_split_half_intervals_cover_true_values(counts):
    methods = {f"m{index}": 2 for index in range(12)}
    results = (
        make_multiclass_study(methods, counts, repeats=2)
        .compute_scores()["d"]
        .method_results.values()
    )
    true_values = {
        "gmean": compute_true_recall(2, len(counts)),
        "roc_auc": norm.cdf(2 / np.sqrt(2)),
    }
    estimate_value_pairs = [
        (result.estimates[name], value) for result in results for name, value in true_values.items()
    ]
    assert (
        np.mean(
            [estimate.low <= value <= estimate.high for estimate, value in estimate_value_pairs]
        )
        >= 0.85
    )
    assert np.mean([estimate.high - estimate.low for estimate, _ in estimate_value_pairs]) < 0.2


def test_chance_level_is_reciprocal_of_class_count():
    """With six classes, a balanced accuracy of 0.4 is far above chance."""
    study = make_multiclass_study({"weak": 0.8, "guess": 0}, [60] * 6, repeats=2)
    dataset_scores = study.compute_scores()["d"]
    assert dataset_scores.method_results["weak"].estimates["balanced_accuracy"].score < 0.5
    assert dataset_scores.rankings["gmean"].is_better_than_chance == {"guess": False, "weak": True}
    assert dataset_scores.rankings["gmean"].get_verdict("weak", "guess") == "better"


def test_recommend_method_uses_balanced_accuracy_when_every_gmean_is_zero():
    class_offsets = (0, 0, -99)
    methods = {
        "a": SyntheticMethod(1, 0, BASELINE_DEFINITION, class_offsets=class_offsets),
        "b": SyntheticMethod(4, 0, SMOTE_DEFINITION, class_offsets=class_offsets),
    }
    dataset_scores = make_multiclass_study(methods, repeats=2).compute_scores()["d"]
    assert dataset_scores.rankings["gmean"].best_methods == ["a", "b"]
    assert dataset_scores.recommendation.method == "b"


@pytest.mark.parametrize("seed", range(6))
def test_best_offsets_cannot_be_improved_by_changing_one_offset(seed):
    y, scores = make_labels_and_scores(4, seed, row_count=80)
    initial_offsets = np.array([0, 0, 0, -20.0 * (seed % 2)])
    scores += np.random.default_rng(seed).normal(0, 1e-3, scores.shape)
    offsets = find_best_offsets(y, scores, "balanced_accuracy", initial_offsets)

    def compute_balanced_accuracy(candidate_offsets):
        return metrics.balanced_accuracy_score(y, (scores - candidate_offsets).argmax(axis=1))

    assert compute_balanced_accuracy(offsets) > compute_balanced_accuracy(initial_offsets)
    perturbed_offsets = [offsets + step * np.eye(4)[3] for step in np.linspace(-2, 2, 41)]
    assert (
        compute_balanced_accuracy(offsets)
        >= max(map(compute_balanced_accuracy, perturbed_offsets)) - 1e-12
    )


@pytest.mark.parametrize("metric", ["gmean", "f1", "mcc", "roc_auc"])
def test_tuning_score_ranks_candidates_when_class_has_no_test_rows(metric):
    y, weak = make_labels_and_scores(4, 0, class_separation=0.5)
    _, strong = make_labels_and_scores(4, 0, class_separation=3)
    is_tested = y != 2
    fold_indices = np.zeros(is_tested.sum(), int)
    assert compute_tuning_score(
        metric, y[is_tested], strong[is_tested], fold_indices
    ) > compute_tuning_score(metric, y[is_tested], weak[is_tested], fold_indices)


def test_score_files_contain_per_class_scores_and_confusion_counts(tmp_path):
    methods = {"m": 2}
    study = make_study(methods, ["d", "two"], repeats=2)
    convert_to_multiclass(study, "d", methods, [60, 30, 15], test_counts=[9, 0, 5])
    write_score_files(study.description, study.compute_scores(), tmp_path)
    evaluation_input = study.evaluation_inputs["d"]
    y_pred = evaluation_input.runs[0].predictions.scores.argmax(axis=2)

    counts = np.zeros((3, 3), int)
    for row in read_safe_csv(tmp_path / "confusion.csv"):
        if row["repeat"] == "2":
            counts["ABC".index(row["label"]), "ABC".index(row["prediction"])] += int(row["rows"])
    assert np.array_equal(counts, metrics.confusion_matrix(evaluation_input.y, y_pred[1]))

    rows = read_safe_csv(tmp_path / "classes.csv")
    assert [row["rows"] for row in rows] == ["60", "30", "15", "9", "0", "5"]
    precisions = [
        metrics.precision_score(evaluation_input.y, repeat_y_pred, average=None)
        for repeat_y_pred in y_pred
    ]
    assert [float(row["ppv"]) for row in rows[:3]] == pytest.approx(np.mean(precisions, axis=0))
    tp_by_dataset = {row["dataset"]: row["tp"] for row in read_safe_csv(tmp_path / "scores.csv")}
    assert tp_by_dataset["d"] == "" and tp_by_dataset["two"].isdigit()
