"""Cost, the top-ranked metrics and metric functions, against hand-worked cases and scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics as sklearn_metrics

from skewbench.config.metrics import parse_metric_entry
from skewbench.data.predictions import ExternalPredictions, Predictions
from skewbench.evaluation.external_validation import score_external_predictions
from skewbench.evaluation.method_scores import compute_method_scores
from skewbench.evaluation.split_half_intervals import make_jackknife_replicates
from skewbench.metrics.labeled_predictions import LabeledPredictions
from skewbench.metrics.registry import get_metric_name, resolve_metric
from skewbench.pipeline.calibration import SigmoidCalibrator
from skewbench.pipeline.thresholds import select_threshold
from skewbench.pipeline.tuning_score import find_best_offsets, find_best_threshold
from skewbench.utils.errors import InputError

COST = {"name": "cost", "miss": 30, "false_alarm": 1}
AMOUNT_COST = {"name": "cost", "miss": "amount", "false_alarm": 2}
RECALL = {"name": "recall_at_fpr", "fpr": 0.05}
PRECISION = {"name": "precision_at_top", "fraction": 0.1}
FUNCTIONS = """
import numpy as np
def error_rate(y_true, y_pred): return np.mean(y_true != y_pred)
def hit_count(y_true, y_pred): return np.sum(y_true == y_pred)
def hit_mask(y_true, y_pred): return y_true == y_pred
def agreement(a, b): return np.mean(a == b)
def broken(y_true, y_score): return y_score.missing
"""


def draw_rows(seed, row_count=200, prevalence=0.25):
    rng = np.random.default_rng(seed)
    y = (rng.random(row_count) < prevalence).astype(np.int8)
    return y, 1.5 * y - 1 + rng.normal(size=row_count), rng.lognormal(size=row_count)


def make_predictions(y, scores, fold_count=1, probabilities=None, **fields):
    fold_indices = np.arange(len(y))[None] % fold_count
    probabilities = None if probabilities is None else probabilities[None]
    predictions = Predictions(fold_indices, np.asarray(scores, float)[None], probabilities)
    return LabeledPredictions(np.asarray(y), predictions, **fields)


def compute_metric(spec, *arguments, **options):
    return resolve_metric(spec).compute_pooled(make_predictions(*arguments, **options))[0]


def test_cost_matches_hand_worked_case():
    y, scores = [1, 1, 1, 0, 0, 0], [1, -1, -1, 1, -1, -1]
    amounts = {"amount": np.array([500, 70, 8, np.nan, np.nan, np.nan])}
    assert compute_metric(COST, y, scores) == pytest.approx(61 / 6)
    assert compute_metric(AMOUNT_COST, y, scores, amounts=amounts) == pytest.approx(80 / 6)
    weights = np.array([1.0, 2, 1, 3, 1, 2])
    weighted_cost = compute_metric(AMOUNT_COST, y, scores, amounts=amounts, weights=weights)
    assert weighted_cost == pytest.approx((140 + 8 + 6) / 10)
    fold_costs = resolve_metric(COST).compute_per_fold(make_predictions(y, scores, 2))
    assert fold_costs[0] == pytest.approx([30 / 3, 31 / 3])


@pytest.mark.parametrize("seed", range(5))
def test_recall_at_fpr_interpolates_at_median_unbiased_rank(seed):
    y, scores, _ = draw_rows(seed)
    negative_scores = np.sort(scores[y == 0])[::-1]
    recalls = [np.mean(scores[y == 1] > score) for score in negative_scores]
    rank = 0.05 * (len(negative_scores) + 1 / 3) + 1 / 3
    expected = np.interp(rank, 1 + np.arange(len(recalls)), recalls)
    assert compute_metric(RECALL, y, scores) == pytest.approx(expected)


@pytest.mark.parametrize("decimals", [0, 6], ids=["ties", "no ties"])
def test_weighted_recall_at_fpr_approaches_roc_curve(decimals):
    y, scores, weights = draw_rows(0, 20_000)
    scores, weights = scores.round(decimals), weights * np.where(scores > 0, 3, 1)
    fpr, tpr, _ = sklearn_metrics.roc_curve(y, scores, sample_weight=weights)
    for fold_count in (1, 5):
        recall = compute_metric(RECALL, y, scores, fold_count, weights=weights)
        assert recall == pytest.approx(np.interp(0.05, fpr, tpr), abs=0.002 * fold_count)


def test_precision_at_top_splits_ties_and_honors_weights():
    y, scores = [1, 1, 0, 0, 0, 1, 0, 0, 0, 0], [9, 5, 5, 5, 5, 1, 0, 0, 0, 0]
    spec = PRECISION | {"fraction": 0.3}
    assert compute_metric(spec, y, scores) == pytest.approx((1 + 2 / 4) / 3)
    weights = np.array([4.0, 1, 1, 1, 1, 2, 1, 1, 4, 4])
    assert compute_metric(spec, y, scores, weights=weights) == pytest.approx((4 + 2 / 4) / 6)


@pytest.mark.parametrize("spec", [RECALL, PRECISION], ids=get_metric_name)
def test_top_ranked_metrics_are_at_chance_on_noise_in_small_folds(spec):
    rng, y = np.random.default_rng(0), (np.arange(200) < 40).astype(int)
    values = [compute_metric(spec, y, rng.normal(size=200), 10) for _ in range(300)]
    assert np.mean(values) == pytest.approx(0.05 if spec is RECALL else 0.2, abs=0.012)


@pytest.mark.parametrize("spec", [RECALL, PRECISION], ids=get_metric_name)
def test_top_ranked_metrics_ignore_an_offset_between_folds(spec):
    y, scores, _ = draw_rows(0, 4000)
    shifted_scores = scores + 5 * (np.arange(4000) % 4)
    assert compute_metric(spec, y, shifted_scores, 4) == compute_metric(spec, y, scores, 4)


@pytest.mark.parametrize(
    ("name", "options", "sign"),
    [
        ("fbeta_score", {"beta": 2}, 1),
        ("roc_auc_score", {"max_fpr": 0.2}, 1),
        ("log_loss", {}, -1),
        ("brier_score_loss", {}, -1),
    ],
)
def test_sklearn_function_gets_its_response_arguments_and_weights(name, options, sign):
    y, scores, weights = draw_rows(1)
    probabilities = 1 / (1 + np.exp(-scores))
    response = {"fbeta_score": scores > 0, "roc_auc_score": scores}.get(name, probabilities)
    spec = {"name": f"sklearn.metrics.{name}", **options}
    expected = getattr(sklearn_metrics, name)(y, response, sample_weight=weights, **options)
    assert compute_metric(spec, y, scores, 1, probabilities, weights=weights) == pytest.approx(
        expected
    )
    assert resolve_metric(spec).sign == sign
    resolve_metric(spec).check_behavior(2, is_weighted=True)


def test_function_name_does_not_replace_a_column():
    names = [get_metric_name(f"m.py:{name}") for name in ("mine", "log_loss", "f1_low", "method")]
    assert names == ["mine", "custom_log_loss", "custom_f1_low", "custom_method"]


@pytest.mark.parametrize(
    ("name", "is_weighted", "message"),
    [
        ("error_rate", False, "greater_is_better: false"),
        ("error_rate", True, "no parameter `sample_weight`"),
        ("hit_count", False, "grows with the row count"),
        ("hit_mask", False, "must return one number, not ndarray"),
        ("agreement", False, "response: y_pred"),
        ("broken", False, "raised AttributeError at line 7"),
    ],
)
def test_unusable_function_is_rejected(name, is_weighted, message, tmp_path):
    (tmp_path / "mine.py").write_text(FUNCTIONS)
    with pytest.raises(InputError, match=message):
        resolve_metric(f"{tmp_path}/mine.py:{name}").check_behavior(2, is_weighted)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("cost", "cost needs `miss`"),
        ("cots", "Did you mean 'cost'"),
        ({"miss": 3}, "needs a `name`"),
        (COST | {"miss": -1}, "metric.miss must be a positive number or a column name, not -1"),
        (COST | {"column": "x"}, "unknown parameter 'column'"),
        (RECALL | {"fpr": 5}, "metric.fpr must be a number between 0 and 1, not 5"),
        ({"name": "f1", "beta": 2}, "unknown parameter 'beta'"),
        ("absent.py:f", "unknown file 'absent.py'"),
        ({"name": "a.b", "bounds": [1, 0]}, r"must be \[LOW, HIGH\], not \[1, 0\]"),
        ("mine.py", "names no function"),
        ({"name": "a.b", "greater_is_better": "no"}, "must be true or false, not 'no'"),
    ],
)
def test_invalid_entry_is_rejected(entry, message):
    with pytest.raises(InputError, match=message):
        parse_metric_entry(entry, "metric")


@pytest.mark.parametrize("seed", range(4))
def test_tuned_threshold_is_optimal_with_weights_and_amounts(seed):
    y, scores, weights = draw_rows(seed, 60)
    scores, amounts = scores.round(1), 5 * weights[::-1]

    def compute_cost(y_pred):
        return weights @ (np.where(y == 1, amounts, 2) * (y_pred != y))

    def compute_negative_f1(y_pred):
        return -2 * (weights @ (y * y_pred)) / (weights @ (y + y_pred))

    for spec, compute_loss in (
        (AMOUNT_COST, compute_cost),
        ("f1", compute_negative_f1),
        ("sklearn.metrics.f1_score", compute_negative_f1),
    ):
        threshold = find_best_threshold(y, scores, spec, weights, {"amount": amounts})
        best_loss = min(compute_loss(scores > value) for value in [-np.inf, *scores])
        assert compute_loss(scores > threshold) == pytest.approx(best_loss)


def test_weighted_thresholds_give_the_requested_rates():
    y, scores, weights = draw_rows(0, 5000)
    weights = np.sqrt(weights) * np.exp(scores / 2)
    for rule, spec, mask, rate in (
        ("tuned", RECALL, y == 0, 0.05),
        ("tuned", PRECISION, y >= 0, 0.1),
        ({"sensitivity": 0.8}, "gmean", y == 1, 0.8),
        ({"specificity": 0.8}, "gmean", y == 0, 0.2),
    ):
        threshold = select_threshold(rule, y, scores, SigmoidCalibrator(1, 0), spec, weights)
        is_positive = scores[mask] > threshold
        assert np.average(is_positive, weights=weights[mask]) == pytest.approx(rate, abs=0.003)


def test_function_tunes_the_same_multiclass_offsets_as_the_built_in_metric():
    rng, y = np.random.default_rng(0), np.repeat([0, 1, 2], [20, 8, 5])
    scores, weights = np.eye(3)[y] + rng.normal(size=(33, 3)) + [1, 0, 0], rng.lognormal(size=33)
    built_in, custom = (
        find_best_offsets(y, scores, spec, np.zeros(3), weights)
        for spec in ("balanced_accuracy", "sklearn.metrics.balanced_accuracy_score")
    )
    assert built_in.any()
    assert np.array_equal((scores - built_in).argmax(axis=1), (scores - custom).argmax(axis=1))


def test_external_cost_interval_matches_the_standard_error_on_many_rows():
    y, scores, _ = draw_rows(0, 4000)
    predictions = ExternalPredictions(scores, None, None)
    specs = [COST, RECALL | {"fpr": 1e-4}]
    estimates = score_external_predictions(y, None, predictions, 1, metric_specs=specs).estimates
    costs, estimate = np.where(y == 1, 30, 1) * ((scores > 0) != y), estimates["cost"]
    assert estimate.score == pytest.approx(costs.mean())
    assert estimate.high - estimate.low == pytest.approx(3.92 * costs.std() / 4000**0.5, rel=0.3)
    assert np.isnan(estimates["recall_at_fpr"].score)


@pytest.mark.parametrize("class_count", [2, 3])
def test_function_gets_about_the_interval_of_the_same_built_in_metric(class_count):
    rng = np.random.default_rng(0)
    y = rng.integers(class_count, size=600)
    scores = 1.5 * np.eye(class_count)[y] + rng.normal(size=(600, class_count))
    scores = scores[:, 1] - scores[:, 0] if class_count == 2 else scores
    spec, blocks = (
        {"name": "sklearn.metrics.accuracy_score", "bounds": [0, 1]},
        np.arange(600) // 50,
    )
    labeled = make_predictions(y, scores, 2, time_blocks=blocks)
    jackknife = replace(labeled, predictions=make_jackknife_replicates(labeled.predictions, blocks))
    external = ExternalPredictions(scores, None, None)
    for result in (
        compute_method_scores("m", labeled, jackknife, 1, metric_specs=[spec]),
        score_external_predictions(y, None, external, 1, metric_specs=[spec]),
    ):
        custom, built_in = (result.estimates[name] for name in ("accuracy_score", "accuracy"))
        assert custom.score == pytest.approx(built_in.score)
        assert custom.high - custom.low == pytest.approx(built_in.high - built_in.low, rel=0.35)


def test_value_outside_the_declared_bounds_is_rejected():
    with pytest.raises(InputError, match=r"returned 1, outside its `bounds` \[0, 0.5\]"):
        compute_metric({"name": "sklearn.metrics.f1_score", "bounds": [0, 0.5]}, [0, 1], [-1, 1])
