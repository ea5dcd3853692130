"""No proportion's confidence interval may be narrower than Jeffreys'."""

from dataclasses import replace

import numpy as np
import pytest
from evaluation.synthetic_studies import (
    SyntheticMethod,
    make_evaluation_input,
    make_multiclass_study,
)
from statsmodels.stats.proportion import proportion_confint

from skewbench.data.predictions import ExternalPredictions
from skewbench.evaluation.external_validation import score_external_predictions
from skewbench.evaluation.scoring import score_dataset

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def assert_contains_jeffreys(estimate, successes, failures):
    low, high = proportion_confint(successes, successes + failures, method="jeffreys")
    assert estimate.low <= low + 1e-9 and high - 1e-9 <= estimate.high


def assert_proportions_contain_jeffreys(estimates, confusion):
    (tn, fp), (fn, tp) = confusion
    for name, successes, failures in (
        ("sensitivity", tp, fn),
        ("specificity", tn, fp),
        ("ppv", tp, fp),
        ("npv", tn, fn),
        ("accuracy", tp + tn, fp + fn),
    ):
        if successes + failures:
            assert_contains_jeffreys(estimates[name], successes, failures)


@pytest.mark.parametrize("positive_count", [6, 34])
@pytest.mark.parametrize(
    "method", [SyntheticMethod(50), SyntheticMethod(4), SyntheticMethod(1), SyntheticMethod(0, -50)]
)
def test_study_and_validation_intervals_contain_jeffreys(positive_count, method):
    y = (np.arange(120) < positive_count).astype(np.int8)
    evaluation_input = make_evaluation_input({"m": method}, repeats=1, y=y)
    result = score_dataset(evaluation_input).method_results["m"]
    assert_proportions_contain_jeffreys(
        result.estimates, result.confusion_matrices.sum(axis=(0, 1))
    )
    scores = evaluation_input.runs[0].predictions.scores[0]
    validation = score_external_predictions(y, None, ExternalPredictions(scores, None, None), 1)
    assert_proportions_contain_jeffreys(validation.estimates, validation.confusion_matrix)


@pytest.mark.parametrize(("positive_count", "expected_low"), [(6, 0.67), (34, 0.93)])
@pytest.mark.parametrize("rows_per_subject", [1, 5])
def test_perfect_recall_interval_is_bounded_by_subject_count(
    positive_count, expected_low, rows_per_subject
):
    subjects = np.repeat(np.arange(100), rows_per_subject)
    y = (subjects < positive_count).astype(np.int8)
    evaluation_input = make_evaluation_input({"m": 50}, rows=len(y), y=y)
    if rows_per_subject > 1:
        evaluation_input = replace(evaluation_input, groups=subjects)
    estimates = score_dataset(evaluation_input).method_results["m"].estimates
    assert expected_low - 0.04 < estimates["sensitivity"].low <= expected_low
    assert estimates["gmean"].low < np.sqrt(expected_low) + 0.01


def test_multiclass_recall_intervals_contain_jeffreys():
    result = (
        make_multiclass_study({"m": 50}, counts=(80, 34, 6))
        .compute_scores()["d"]
        .method_results["m"]
    )
    for class_scores in result.class_scores:
        row_count = class_scores.class_counts[1]
        assert_contains_jeffreys(class_scores.estimates["sensitivity"], row_count, 0)
    assert_contains_jeffreys(result.estimates["accuracy"], 120, 0)
