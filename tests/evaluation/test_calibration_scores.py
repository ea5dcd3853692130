"""Calibration, losses and net benefit against scikit-learn, statsmodels and worked examples."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from evaluation.synthetic_studies import SyntheticMethod, make_external_predictions, make_study
from scipy import stats
from scipy.special import expit, logit
from sklearn import metrics

from skewbench.evaluation.calibration_scores import (
    NET_BENEFIT_THRESHOLDS,
    compute_calibration_scores,
    compute_net_benefit,
    compute_treat_all_benefit,
)
from skewbench.evaluation.sampling_units import SamplingUnits
from skewbench.pipeline.tuning_score import compute_tuning_score

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("is_grouped", [False, True])
def test_calibration_slope_and_intercept_match_statsmodels(is_grouped):
    y, predictions = make_external_predictions(SyntheticMethod(1.5), 200)
    probabilities = expit(1.4 * logit(predictions.calibrated_probabilities) + 0.8)
    groups = np.arange(200)
    if is_grouped:
        y, probabilities, groups = (np.repeat(values, 4) for values in (y, probabilities, groups))
    calibration = compute_calibration_scores(
        y, probabilities[None], None, SamplingUnits.from_labels(y, groups if is_grouped else None)
    )
    critical_value = stats.t.ppf(0.975, len(np.unique(groups[y == 1])) - 1)
    binomial = sm.families.Binomial()
    for estimate, model in (
        (calibration.slope, sm.GLM(y, sm.add_constant(logit(probabilities)), binomial)),
        (calibration.intercept, sm.GLM(y, np.ones(len(y)), binomial, offset=logit(probabilities))),
    ):
        model_based_fit = model.fit()
        robust_fit = model.fit(cov_type="cluster", cov_kwds={"groups": groups})
        assert estimate.score == pytest.approx(model_based_fit.params[-1])
        half_width = critical_value * max(model_based_fit.bse[-1], robust_fit.bse[-1])
        assert estimate.high - estimate.score == pytest.approx(half_width, rel=0.005)
        assert estimate.score - estimate.low == pytest.approx(half_width, rel=0.005)


def test_calibration_intercept_converges_far_from_zero():
    y = (np.arange(100) < 20).astype(np.int8)
    calibration = compute_calibration_scores(y, np.full((1, 100), 1e-9), None, None)
    assert calibration.intercept.score == pytest.approx(logit(0.2) - logit(1e-9))


@pytest.mark.parametrize(
    "probabilities", [[0.1, 0.2, 0.3, 0.4], [0.2] * 4, [0, 0, 1, 1], [0, 0.5, 0.5, 1]]
)
def test_calibration_slope_is_nan_when_likelihood_has_no_maximum(probabilities):
    y = np.array([0, 0, 1, 1])
    assert np.isnan(
        compute_calibration_scores(
            y, np.array([probabilities]), None, SamplingUnits.from_labels(y, None)
        ).slope.score
    )


def test_net_benefit_matches_worked_example():
    y = np.array([1, 1, 1, 0, 0, 0, 0, 0, 0, 0])
    probabilities = np.array([[0.9, 0.2, 0.1, 0.6, 0.3, 0.25, 0.1, 0.1, 0.05, 0.05]])
    benefit_by_threshold = dict(
        zip(NET_BENEFIT_THRESHOLDS.tolist(), compute_net_benefit(y, probabilities), strict=True)
    )
    assert benefit_by_threshold[0.2] == pytest.approx(2 / 10 - 3 / 10 * 0.25)
    assert benefit_by_threshold[0.5] == pytest.approx(1 / 10 - 1 / 10)
    assert benefit_by_threshold[0.95] == 0
    assert compute_net_benefit(y, np.ones((2, 10))) == pytest.approx(compute_treat_all_benefit(0.3))
    assert compute_treat_all_benefit(0.3)[NET_BENEFIT_THRESHOLDS == 0.2] == pytest.approx(
        0.3 - 0.7 * 0.25
    )


def test_losses_use_calibrated_probabilities_of_calibrated_repeats():
    study = make_study({"m": 2}, risks=True)
    y, run = study.evaluation_inputs["d"].y, study.evaluation_inputs["d"].runs[0]
    changes = {
        field_name: replace(predictions, probabilities=expit(3 * predictions.scores))
        for field_name, predictions in (
            ("predictions", run.predictions),
            ("split_half_predictions", run.split_half_predictions),
        )
    }
    calibrated_only_result = study.compute_scores()["d"].method_results["m"]
    study.update_run("d", "m", **changes)
    result = study.compute_scores()["d"].method_results["m"]
    for name, oracle in (("brier", metrics.brier_score_loss), ("log_loss", metrics.log_loss)):
        estimate = result.estimates[name]
        assert estimate.score == pytest.approx(
            np.mean([oracle(y, values) for values in run.predictions.calibrated_probabilities])
        )
        assert estimate.low < estimate.score < estimate.high
        assert estimate == calibrated_only_result.estimates[name]
        assert np.isnan(result.fold_scores[name][2:]).all()
    uncalibrated = changes["predictions"].probabilities[:2]
    assert result.uncalibrated.brier == pytest.approx(
        np.mean([metrics.brier_score_loss(y, values) for values in uncalibrated])
    )
    assert result.calibration.probability_threshold == pytest.approx(0.25)


def test_calibration_intervals_are_nan_without_split_half_replicates():
    result = (
        make_study({"m": 2}, risks=True, intervals=False).compute_scores()["d"].method_results["m"]
    )
    assert np.isfinite([result.estimates["brier"].score, result.calibration.slope.score]).all()
    assert np.isnan([result.estimates["brier"].low, result.calibration.slope.low]).all()


def test_tuning_score_of_loss_uses_calibrated_probabilities():
    y, predictions = make_external_predictions(SyntheticMethod(1), 60)
    fold_indices = np.arange(60) % 3
    tuning_score = compute_tuning_score(
        "log_loss", y, predictions.scores, fold_indices, predictions.calibrated_probabilities
    )
    assert tuning_score == pytest.approx(-metrics.log_loss(y, predictions.calibrated_probabilities))
    with pytest.raises(ValueError, match="requires calibrated probabilities"):
        compute_tuning_score("brier", y, predictions.scores, fold_indices, None)


def test_cross_validated_calibration_intervals_are_wider_than_for_fixed_model():
    study = make_study({"m": 1.5}, rows=400, repeats=1, risks=True)
    evaluation_input = study.evaluation_inputs["d"]
    result = study.compute_scores()["d"].method_results["m"]
    y = evaluation_input.y
    probabilities = evaluation_input.runs[0].predictions.calibrated_probabilities[0]
    fit = sm.GLM(y, sm.add_constant(logit(probabilities)), sm.families.Binomial()).fit()
    slope, brier = result.calibration.slope, result.estimates["brier"]
    assert 1.19 < (slope.high - slope.low) / np.ptp(fit.conf_int()[1]) < 1.4
    fixed_width = 2 * 1.96 * np.std((probabilities - y) ** 2) / np.sqrt(len(y))
    assert 1.19 < (brier.high - brier.low) / fixed_width < 1.25
