from itertools import product

import numpy as np
import pytest
import statsmodels.api as sm
from method_helpers import make_array_dataset, make_method_definition, run_stage_scripts
from project import make_binary_blobs
from scipy.special import expit, logit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB

from skewbench.model_selection.splits import Split
from skewbench.pipeline.calibration import SigmoidCalibrator, fit_calibrator
from skewbench.pipeline.model import FittedPipeline
from skewbench.pipeline.thresholds import select_threshold
from skewbench.utils.errors import InputError
from skewbench.utils.seeds import SeedContext


@pytest.mark.parametrize(
    ("minority_count", "shift", "unit"), [(60, 1, 1), (6, 2, 1e-6), (30, 40, 1e6)]
)
def test_sigmoid_calibrator_matches_statsmodels_platt_scaling(minority_count, shift, unit):
    X, y = make_binary_blobs(400, minority_count, 1, shift)
    target = np.where(
        y, (minority_count + 1) / (minority_count + 2), 1 / (400 - minority_count + 2)
    )
    expected = sm.GLM(target, sm.add_constant(X), sm.families.Binomial()).fit().predict()
    scores = X[:, 0] * unit + 3 * unit
    assert np.allclose(
        SigmoidCalibrator.fit(y, scores).compute_probabilities(scores), expected, atol=1e-6
    )


@pytest.mark.parametrize("scores", [np.zeros(40), -np.arange(40.0)])
def test_uninformative_scores_give_prevalence_and_positive_slope(scores):
    calibrator = SigmoidCalibrator.fit(np.arange(40) >= 30, scores)
    assert calibrator.slope > 0 and np.allclose(
        calibrator.compute_probabilities(scores), 0.25, atol=0.01
    )


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"sensitivity": 0.9}, 11),  # The lowest of 9 has a tenth of new positives below it.
        ({"sensitivity": 0.75}, 12.5),
        ({"specificity": 0.8}, 8),
        ({"risk": 0.5}, 10),
        ({"costs": {"miss": 3, "false_alarm": 1}}, 10 - np.log(3) / 2),
        ("default", 0),
    ],
)
def test_select_threshold_matches_worked_examples(rule, expected):
    y, scores = np.repeat([0, 1], 9), np.r_[1:10, 11:20].astype(float)
    assert select_threshold(rule, y, scores, SigmoidCalibrator(2, -20), "gmean") == pytest.approx(
        expected
    )


def test_sensitivity_threshold_is_met_with_tied_scores():
    y, scores = np.repeat([0, 1], 10), np.repeat([0.0, 1, 1, 2], 5)
    threshold = select_threshold({"sensitivity": 0.9}, y, scores, SigmoidCalibrator(1, 0), "gmean")
    assert (scores[y == 1] - threshold > 0).all()


@pytest.mark.parametrize("name", ["smote", "bam", "weighted", "logistic", "auto"])
def test_mean_calibrated_probability_matches_prevalence(name):
    model = FittedPipeline.fit(
        make_method_definition(name),
        make_array_dataset(*make_binary_blobs(600, 60)),
        True,
        1,
        calibrate=True,
    )
    predictions = model.predict(make_binary_blobs(5000, 500, seed=1)[0])
    assert predictions.calibrated_probabilities.mean() == pytest.approx(0.1, abs=0.015)


@pytest.mark.parametrize("method", ["smote-pls", {"cutoff": {"sensitivity": 0.8}}, "logistic"])
def test_saved_model_reproduces_calibrated_probabilities_of_study(method, tmp_path):
    data = make_array_dataset(*make_binary_blobs())
    split = Split(np.arange(90), np.arange(90, 120), SeedContext(1))
    expected = run_stage_scripts(method, data, [split], calibrate=True)[0]
    FittedPipeline.fit(
        make_method_definition(method), data.select_rows(split.train), True, 1, calibrate=True
    ).save(tmp_path / "m")
    actual = FittedPipeline.load(tmp_path / "m").predict(data.values[split.test])
    assert np.array_equal(
        actual.calibrated_probabilities, expected.calibrated_probabilities[0, split.test]
    )
    assert actual.probability_threshold == expected.probability_thresholds.item()


@pytest.mark.parametrize("cutoff", ["default", {"risk": 0.2}])
def test_adjust_to_prevalence_scales_odds_and_moves_only_probability_threshold(cutoff):
    X, y = make_binary_blobs()
    model = FittedPipeline.fit(
        make_method_definition({"cutoff": cutoff}),
        make_array_dataset(X, y),
        True,
        1,
        calibrate=True,
    )
    before, after = model.predict(X), model.adjust_to_prevalence(0.1).predict(X)
    odds = [
        predictions.calibrated_probabilities / (1 - predictions.calibrated_probabilities)
        for predictions in (before, after)
    ]
    assert np.allclose(odds[1], odds[0] * (0.1 / 0.9) / (0.25 / 0.75))
    if cutoff == "default":
        assert np.array_equal(after.scores, before.scores)
    else:
        assert np.array_equal(after.scores > 0, after.calibrated_probabilities > 0.2)
        assert 0 < np.sum(after.scores > 0) < np.sum(before.scores > 0)


def test_adjust_to_prevalence_rejects_uncalibrated_model():
    model = FittedPipeline.fit(
        make_method_definition("original"), make_array_dataset(*make_binary_blobs()), True, 1
    )
    assert model.predict(np.zeros((1, 4))).calibrated_probabilities is None
    with pytest.raises(InputError, match="has no calibrator"):
        model.adjust_to_prevalence(0.1)


def draw_logistic_rows(row_count, seed):
    """Draw about 8% positive rows from a logistic model that uses 3 of 12 features."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, 12))
    return X, (rng.random(row_count) < expit(0.45 * X[:, :3].sum(axis=1) - 2.7)).astype(np.int8)


def fit_slope(y, probabilities):
    return sm.GLM(y, sm.add_constant(logit(probabilities)), sm.families.Binomial()).fit().params[1]


def test_calibration_preserves_calibrated_logistic_regression_for_every_seed():
    (X, y), (new_X, new_y) = draw_logistic_rows(1917, 0), draw_logistic_rows(5000, 1)
    expected = LogisticRegression().fit(X, y).predict_proba(new_X)[:, 1]
    slopes = {"auto": [], "platt": []}
    for calibration, seed in product(slopes, range(4)):
        definition = make_method_definition({"classify": "logistic", "calibration": calibration})
        model = FittedPipeline.fit(
            definition, make_array_dataset(X, y), False, seed, calibrate=True
        )
        slopes[calibration].append(fit_slope(new_y, model.predict(new_X).calibrated_probabilities))
        if calibration == "auto":
            assert np.allclose(model.predict(new_X).calibrated_probabilities, expected, atol=0.005)
    assert slopes["auto"] == pytest.approx([fit_slope(new_y, expected)] * 4, abs=0.001)
    assert min(slopes["platt"]) > max(slopes["auto"]) + 0.03


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("cutoff", ["default", "tuned"])
def test_calibration_keeps_calibrated_probabilities_that_are_not_logits(
    class_count, cutoff, tmp_path
):
    rng = np.random.default_rng(0)
    y = rng.choice(class_count, 3000, p=softmax(-np.arange(class_count)))
    X = 1.5 * np.eye(3)[y] + rng.normal(size=(3000, 3))
    expected = GaussianNB().fit(X[:1500], y[:1500]).predict_proba(X[1500:])
    definition = make_method_definition({"classify": "naive-bayes", "cutoff": cutoff})
    FittedPipeline.fit(
        definition, make_array_dataset(X[:1500], y[:1500]), False, 1, calibrate=True
    ).save(tmp_path / "m")
    probabilities = FittedPipeline.load(tmp_path / "m").predict(X[1500:]).calibrated_probabilities
    # Only the intercepts are refitted.
    assert np.abs(probabilities - (expected[:, 1] if class_count == 2 else expected)).mean() < 0.006


@pytest.mark.parametrize("scale", ["logit", "probability"])
def test_calibration_corrects_overconfident_probabilities(scale):
    rng = np.random.default_rng(0)
    true_logits = rng.normal(-1.5, 1.2, 6000)
    y = (rng.random(6000) < expit(true_logits)).astype(np.int8)
    scores = 2.5 * true_logits + 2 if scale == "logit" else expit(2.5 * true_logits + 2) - 0.5
    calibrator = fit_calibrator(y[:2000], scores[:2000], scale)
    loss = log_loss(y[2000:], calibrator.compute_probabilities(scores[2000:]))
    assert loss < log_loss(y[2000:], expit(true_logits[2000:])) + 0.003
    shifted = calibrator.shift_by_threshold(calibrator.invert_probability(0.2))
    assert shifted.threshold_probability == pytest.approx(0.2)


def test_repeated_calibration_varies_less_by_seed_than_plain_platt():
    data, slope_stds = make_array_dataset(*make_binary_blobs(200, 30)), {}
    for calibration in ("auto", "platt"):
        definition = make_method_definition({"classify": "svm", "calibration": calibration})
        models = [
            FittedPipeline.fit(definition, data, True, seed, calibrate=True) for seed in range(20)
        ]
        slope_stds[calibration] = np.std([model.calibrator.slope for model in models])
    assert slope_stds["auto"] < 0.7 * slope_stds["platt"]
