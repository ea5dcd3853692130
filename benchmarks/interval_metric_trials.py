"""Coverage and bias of cost, the top-ranked metrics and metric functions.

Run through `interval_coverage.py --scenarios metrics`. The classifiers are closed-form, so that
many datasets are cheap. The true values are computed here, without the code under test.
"""

from collections import defaultdict
from collections.abc import Callable
from itertools import combinations

import numpy as np
from interval_scenarios import (
    Sample,
    SimulatedScenario,
    draw_skewed_features,
    make_shifted_generator,
)
from interval_trials import FAST_METHODS, DecisionFunction, Method, cross_validate, make_splits
from scipy.special import expit

from skewbench.data.dataset import Dataset, Schema
from skewbench.data.predictions import Predictions
from skewbench.evaluation.inputs import EvaluationInput, MethodRun
from skewbench.evaluation.row_metric_intervals import compute_fixed_model_interval
from skewbench.evaluation.sampling_units import SamplingUnits
from skewbench.evaluation.scoring import score_dataset
from skewbench.metrics.labeled_predictions import LabeledPredictions
from skewbench.metrics.registry import get_metric_name, resolve_metric
from skewbench.model_selection.splits import Split

METRIC_SCENARIOS = {
    "200 rows, 10%": SimulatedScenario(200, 0.1, make_shifted_generator(5, 3, 1.5)),
    "300 rows, 10%, strong signal": SimulatedScenario(300, 0.1, make_shifted_generator(5, 3, 3)),
    "600 rows, 15%, groups of 4": SimulatedScenario(
        600, 0.15, make_shifted_generator(5, 3, 2.5), 4
    ),
    "2,000 rows, 4%, skewed": SimulatedScenario(2000, 0.04, draw_skewed_features),
}
MISS_COST = 10
AMOUNT_SIGMAS = {"lognormal": 1, "heavy": 2}
"""Approximate standard deviations of the log amounts."""
AMOUNT_CORRELATION = 0.5
"""Between the log amount and the first feature, so that methods differ in what they miss."""
HOLDOUT_DRAW_COUNT = 3


def compute_f2(y_true: np.ndarray, y_pred: np.ndarray) -> float:
    return 5 * (y_true @ y_pred) / (4 * y_true.sum() + y_pred.sum())


def compute_auc(y_true: np.ndarray, y_score: np.ndarray) -> float:
    negative_scores, positive_scores = np.sort(y_score[y_true == 0]), y_score[y_true == 1]
    ranks = [negative_scores.searchsorted(positive_scores, side) for side in ("left", "right")]
    return float(np.mean(ranks) / len(negative_scores))


def compute_squared_error(y_true: np.ndarray, y_proba: np.ndarray) -> float:
    return float(np.mean((y_true - y_proba) ** 2))


METRIC_SPECS = [
    {"name": "cost", "miss": MISS_COST, "false_alarm": 1},
    *(
        {"name": "cost", "miss": column, "false_alarm": 1, "column": f"cost, {column}"}
        for column in AMOUNT_SIGMAS
    ),
    {"name": "recall_at_fpr", "fpr": 0.01},
    {"name": "precision_at_top", "fraction": 0.02},
    *(
        {"name": f"{__name__}.{function.__name__}"}
        for function in (compute_f2, compute_auc, compute_squared_error)
    ),
]


def make_discriminant_method(is_balanced: bool, step: float = 0) -> Method:
    """Make a linear discriminant. A `step` rounds its scores, which makes ties as a tree does."""

    def fit(data: Dataset, split: Split) -> DecisionFunction:
        X, y = data.values[split.train], data.y[split.train]
        means = np.array([X[y == label].mean(axis=0) for label in (0, 1)])
        residuals = X - means[y]
        covariance = np.diag(residuals.var(axis=0)) if is_balanced else np.cov(residuals.T)
        coefficients = np.linalg.solve(covariance, means[1] - means[0])
        offset = 0 if is_balanced else np.log(y.mean() / (1 - y.mean()))
        offset -= coefficients @ means.mean(axis=0)

        def decision_function(X_test: np.ndarray) -> np.ndarray:
            scores = X_test @ coefficients + offset
            return step * (np.floor(scores / step) + 0.5) if step else scores

        return decision_function

    return Method(FAST_METHODS["logistic"].definition, fit)


METHODS = {
    "discriminant": make_discriminant_method(is_balanced=False),
    "balanced": make_discriminant_method(is_balanced=True),
    "rounded": make_discriminant_method(is_balanced=True, step=2),
}


def compute_log_amount_means(X: np.ndarray, sigma: float) -> np.ndarray:
    """Return the part of the log amount that the features determine."""
    return (
        np.log(MISS_COST) - sigma**2 / 2 + sigma * AMOUNT_CORRELATION * 1.6 * np.tanh(X[:, 0] - 1)
    )


def get_noise_sd(sigma: float) -> float:
    return float(sigma * np.sqrt(1 - AMOUNT_CORRELATION**2))


def make_truth_function(
    holdout: list[np.ndarray], prevalence: float
) -> Callable[[DecisionFunction], list[float]]:
    """Return a function that gives a model's true values of `METRIC_SPECS`."""
    miss_costs = [np.full(len(holdout[1]), MISS_COST)] + [
        np.exp(compute_log_amount_means(holdout[1], sigma) + get_noise_sd(sigma) ** 2 / 2)
        for sigma in AMOUNT_SIGMAS.values()
    ]

    def compute_truth(model: DecisionFunction) -> list[float]:
        negative, positive = np.sort(model(holdout[0])), model(holdout[1])
        is_missed, false_alarms = positive <= 0, (1 - prevalence) * np.mean(negative > 0)
        positive = np.sort(positive)
        thresholds = np.concatenate([[-np.inf], np.unique(positive), [np.inf]])[::-1]
        # Both ends of each tie, so that interpolation splits it evenly.
        fpr, tpr = (
            1
            - np.ravel([s.searchsorted(thresholds, side) for side in ("right", "left")], "F")
            / len(s)
            for s in (negative, positive)
        )
        hits = prevalence * (1 - is_missed.mean())
        squared_errors = np.mean(expit(negative) ** 2), np.mean(expit(-positive) ** 2)
        return [
            *(prevalence * np.mean(cost * is_missed) + false_alarms for cost in miss_costs),
            np.interp(0.01, fpr, tpr),
            np.interp(0.02, prevalence * tpr + (1 - prevalence) * fpr, prevalence * tpr) / 0.02,
            5 * hits / (4 * prevalence + hits + false_alarms),
            np.trapezoid(tpr, fpr),
            np.dot([1 - prevalence, prevalence], squared_errors),
        ]

    return compute_truth


def draw_dataset(scenario: SimulatedScenario, rng: np.random.Generator) -> Dataset:
    sample = scenario.draw(rng)
    amounts = {
        column: rng.lognormal(compute_log_amount_means(sample.X, sigma), get_noise_sd(sigma))
        for column, sigma in AMOUNT_SIGMAS.items()
    }
    schema = Schema([f"x{index}" for index in range(sample.X.shape[1])], ["0", "1"])
    return Dataset(sample.X, sample.y, schema, sample.groups, amounts=amounts)


def with_probabilities(predictions: Predictions) -> Predictions:
    scores = predictions.scores.astype(float)
    return Predictions(predictions.fold_indices, scores, expit(scores))


def run_metric_trial(
    scenario: SimulatedScenario,
    compute_truth: Callable[[DecisionFunction], list[float]],
    repeat_count: int,
    rng: np.random.Generator,
) -> dict[str, dict[str, float]]:
    """Return one dataset's statistics, by metric."""
    design = None
    while design is None:  # Redraw datasets for which skewbench reports no confidence interval.
        data = draw_dataset(scenario, rng)
        sample = Sample(data.values, data.y, data.groups, [], np.bincount(data.y) / len(data.y))
        design = make_splits(sample, repeat_count, rng)
    runs, truths = [], {}
    for name, method in METHODS.items():
        (predictions, models), (halves, _) = (
            cross_validate(method, data, *part) for part in design
        )
        truths[name] = np.mean([compute_truth(model) for model in models[: design[0][1]]], axis=0)
        run_predictions = map(with_probabilities, (predictions, halves))
        runs.append(MethodRun(name, method.definition, None, *run_predictions))
    seed = int(rng.integers(2**31))
    scores = score_dataset(
        EvaluationInput(data.y, data.groups, runs, METRIC_SPECS, seed, amounts=data.amounts)
    )
    new_data, model = draw_dataset(scenario, rng), METHODS["balanced"].fit(data, design[0][0][0])
    new_predictions = Predictions(np.zeros((1, len(new_data.y)), int), model(new_data.values)[None])
    external = LabeledPredictions(
        new_data.y, with_probabilities(new_predictions), amounts=new_data.amounts
    )
    units = SamplingUnits.from_labels(new_data.y, new_data.groups)
    external_truths, statistics = compute_truth(model), {}
    for index, spec in enumerate(METRIC_SPECS):
        ranking = scores.rankings[get_metric_name(spec)]
        truth = np.array([truths[name][index] for name in METHODS])
        score, _, low, high = np.transpose([ranking.estimates[name] for name in METHODS])
        pairs = [
            (truths[a][index] - truths[b][index], ranking.get_comparison(a, b))
            for a, b in combinations(METHODS, 2)
        ]
        interval = compute_fixed_model_interval(resolve_metric(spec), external, units, seed)
        statistics[ranking.metric_name] = {
            "Truth": truth.mean(),
            "Bias": np.mean(score - truth),
            "Score missed": np.mean(~((low <= truth) & (truth <= high))),
            "Truth above": np.mean(truth > high),
            "Width": np.mean(high - low),
            "Any difference missed": any(
                not pair.difference_low <= difference <= pair.difference_high
                for difference, pair in pairs
            ),
            "Missed on a test file": np.nan
            if np.isnan(interval[0])
            else not interval[0] <= external_truths[index] <= interval[1],
        }
    return statistics


def simulate_metrics(
    dataset_count: int, repeat_count: int, seed: int
) -> dict[tuple[str, str], dict[str, list[float]]]:
    """Return each statistic's value on each dataset, by (metric, scenario or "all")."""
    results: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for scenario_index, (name, scenario) in enumerate(METRIC_SCENARIOS.items()):
        rng = np.random.default_rng([seed, scenario_index])
        samples = [scenario.draw(rng) for _ in range(HOLDOUT_DRAW_COUNT)]
        holdout = [np.vstack([s.holdout_by_class[label] for s in samples]) for label in (0, 1)]
        holdout[1] = holdout[1][: len(holdout[1]) // HOLDOUT_DRAW_COUNT]
        compute_truth = make_truth_function(holdout, float(samples[0].class_priors[1]))
        for _ in range(dataset_count):
            trial = run_metric_trial(scenario, compute_truth, repeat_count, rng)
            for metric, statistics in trial.items():
                for statistic, value in statistics.items():
                    if not np.isnan(value):
                        results[metric, name][statistic].append(float(value))
                        results[metric, "all"][statistic].append(float(value))
    return dict(sorted(results.items(), key=lambda item: (item[0][1] == "all", item[0][0])))
