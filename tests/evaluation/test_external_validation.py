"""External validation of a fixed model, and designs that test each period or group once."""

from dataclasses import replace

import numpy as np
import pytest
from evaluation.synthetic_studies import (
    SyntheticMethod,
    make_external_predictions,
    make_study,
    make_time_ordered_study,
)
from scipy import stats
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

from skewbench.data.predictions import ExternalPredictions
from skewbench.evaluation.external_validation import (
    _compute_weighted_curves,
    score_external_predictions,
)
from skewbench.evaluation.score_files.writer import write_score_files
from skewbench.utils.safe_csv import read_safe_csv

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def test_external_scores_match_scikit_learn():
    y, predictions = make_external_predictions(SyntheticMethod(1.5), 300)
    estimates = score_external_predictions(y, None, predictions, 1).estimates
    y_pred = predictions.scores > 0
    expected = {
        "ppv": metrics.precision_score(y, y_pred),
        "npv": metrics.precision_score(y, y_pred, pos_label=0),
        "sensitivity": metrics.recall_score(y, y_pred),
        "roc_auc": metrics.roc_auc_score(y, predictions.scores),
        "average_precision_fold_mean": metrics.average_precision_score(y, predictions.scores),
        "brier": metrics.brier_score_loss(y, predictions.calibrated_probabilities),
        "log_loss": metrics.log_loss(y, predictions.calibrated_probabilities),
    }
    assert {name: estimates[name].score for name in expected} == pytest.approx(expected)


def test_weighted_curve_areas_match_scikit_learn():
    y, predictions = make_external_predictions(SyntheticMethod(1), 80)
    scores = predictions.scores.round(1)
    weights = np.random.default_rng(0).exponential(size=(3, 80))
    curves = _compute_weighted_curves(y, scores, weights)
    for areas, oracle in (
        (curves.compute_roc_auc(), metrics.roc_auc_score),
        (curves.compute_average_precision(), metrics.average_precision_score),
    ):
        assert areas[:, 0] == pytest.approx(
            [oracle(y, scores, sample_weight=sample_weight) for sample_weight in weights]
        )


@pytest.mark.parametrize("class_separation", [1.5, 9])
def test_proportion_intervals_match_jeffreys(class_separation):
    y, predictions = make_external_predictions(SyntheticMethod(class_separation), 120)
    validation = score_external_predictions(y, None, predictions, 1)
    (tn, fp), (fn, tp) = validation.confusion_matrix
    for name, successes, failures in (("sensitivity", tp, fn), ("ppv", tp, fp), ("npv", tn, fn)):
        expected = proportion_confint(successes, successes + failures, method="jeffreys")
        assert validation.estimates[name][2:] == pytest.approx(expected, abs=0.006)
    assert validation.estimates["roc_auc"].low < 0.99


def test_roc_auc_interval_width_matches_delong():
    y, predictions = make_external_predictions(SyntheticMethod(1), 800)
    is_concordant = predictions.scores[y == 1, None] > predictions.scores[y == 0]
    standard_error = np.hypot(
        stats.sem(is_concordant.mean(axis=0)), stats.sem(is_concordant.mean(axis=1))
    )
    auc = score_external_predictions(y, None, predictions, 1).estimates["roc_auc"]
    assert auc.high - auc.low == pytest.approx(2 * 1.96 * standard_error, rel=0.08)


def test_duplicates_within_groups_do_not_narrow_intervals():
    y, predictions = make_external_predictions(SyntheticMethod(1.5), 200)
    duplicated_predictions = ExternalPredictions(
        np.repeat(predictions.scores, 9), np.repeat(predictions.calibrated_probabilities, 9), None
    )
    original = score_external_predictions(y, None, predictions, 1)
    grouped = score_external_predictions(
        np.repeat(y, 9), np.repeat(np.arange(200), 9), duplicated_predictions, 1
    )
    assert grouped.unit_kind == "groups"
    for name in ("sensitivity", "ppv", "roc_auc", "brier"):
        assert grouped.estimates[name][2:] == pytest.approx(original.estimates[name][2:], abs=0.015)
    assert (
        score_external_predictions(y, np.arange(200) % 2, predictions, 1).unit_kind
        == "rows of few groups"
    )


def test_metrics_that_need_both_classes_are_nan_for_single_class():
    predictions = ExternalPredictions(np.array([-1.0, -1, -1, 1]), np.full(4, 0.1), 0.2)
    validation = score_external_predictions(np.zeros(4, np.int8), None, predictions, 1)
    assert validation.estimates["specificity"].score == 0.75
    for name in ("sensitivity", "ppv", "npv", "roc_auc", "gmean"):
        assert np.isnan(validation.estimates[name]).all(), name
    assert np.isnan(validation.calibration.intercept.score)


def test_external_scores_are_written_and_do_not_affect_method_selection(tmp_path):
    study = make_study({"a": 3, "b": 1}, risks=True)
    write_score_files(study.description, study.compute_scores(), tmp_path / "without")
    study.add_test_file("d", {"a": 0, "b": 4})
    write_score_files(study.description, study.compute_scores(), tmp_path / "with")
    for name in ("summary.csv", "tests.csv"):
        assert read_safe_csv(tmp_path / "with" / name) == read_safe_csv(tmp_path / "without" / name)
    evaluation_input = study.evaluation_inputs["d"]
    for row, run in zip(
        read_safe_csv(tmp_path / "with/outside.csv"), evaluation_input.runs, strict=True
    ):
        auc = metrics.roc_auc_score(evaluation_input.external_y, run.external_predictions.scores)
        assert (row["method"], float(row["roc_auc"])) == (run.method, pytest.approx(auc))
        assert float(row["mean_risk"]) == pytest.approx(
            run.external_predictions.calibrated_probabilities.mean()
        )


def test_time_splits_score_only_later_rows(tmp_path):
    study = make_time_ordered_study({"m": 2, "noise": 0})
    evaluation_input, dataset_scores = study.evaluation_inputs["d"], study.compute_scores()["d"]
    predictions, result = evaluation_input.runs[0].predictions, dataset_scores.method_results["m"]
    is_tested = predictions.fold_indices[0] >= 0
    y, y_pred = evaluation_input.y[is_tested], predictions.scores[0, is_tested] > 0
    probabilities = predictions.calibrated_probabilities[0, is_tested]
    assert result.estimates["ppv"].score == pytest.approx(metrics.precision_score(y, y_pred))
    assert result.estimates["brier"].score == pytest.approx(
        metrics.brier_score_loss(y, probabilities)
    )
    assert (result.calibration.observed_rate, result.calibration.mean_probability) == pytest.approx(
        (y.mean(), probabilities.mean())
    )
    assert dataset_scores.rankings["gmean"].is_better_than_chance == {"m": True, "noise": False}
    assert [
        validation.confusion_matrix.tolist() for validation in result.fold_validations
    ] == result.confusion_matrices[0].tolist()
    assert result.undefined_fold_count == 1

    write_score_files(study.description, {"d": dataset_scores}, tmp_path)
    assert read_safe_csv(tmp_path / "tests.csv")[0]["p_corrected"] == ""
    assert read_safe_csv(tmp_path / "scores.csv")[0]["fold_name"] == "2001"


def test_single_class_split_half_replicate_gives_no_verdict():
    study = make_time_ordered_study({"m": 2})
    evaluation_input = study.evaluation_inputs["d"]
    split_half_predictions = evaluation_input.runs[0].split_half_predictions
    is_removed = (evaluation_input.y == 1) & (split_half_predictions.fold_indices >= 3)
    study.update_run(
        "d",
        "m",
        split_half_predictions=replace(
            split_half_predictions,
            fold_indices=np.where(is_removed, -1, split_half_predictions.fold_indices),
        ),
    )
    dataset_scores = study.compute_scores()["d"]
    assert dataset_scores.rankings["gmean"].is_better_than_chance == {}
    assert np.isnan(dataset_scores.method_results["m"].estimates["specificity"].low)
