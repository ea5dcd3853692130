"""Measure the coverage of external validation intervals on weighted samples.

A fixed, calibrated model is scored on biased samples. scikit-learn computes its true metrics on a
large unweighted sample of the population.
"""

import argparse
from dataclasses import replace

import numpy as np
from interval_scenarios import WEIGHTED_SCENARIOS, BiasedSampleScenario
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from skewbench.data.predictions import ExternalPredictions
from skewbench.evaluation.external_validation import score_external_predictions

POPULATION_ROW_COUNT = 300_000


def measure_miss_rates(
    scenario: BiasedSampleScenario, dataset_count: int, rng: np.random.Generator
) -> dict[str, float]:
    population = replace(scenario.population, row_count=POPULATION_ROW_COUNT).draw(rng)
    y, model = population.y, LogisticRegression().fit(population.X, population.y)
    probabilities, prevalence = model.predict_proba(population.X)[:, 1], y.mean()
    y_pred = probabilities > prevalence
    true_values = {
        "sensitivity": metrics.recall_score(y, y_pred),
        "specificity": metrics.recall_score(y, y_pred, pos_label=0),
        "ppv": metrics.precision_score(y, y_pred),
        "mcc": metrics.matthews_corrcoef(y, y_pred),
        "roc_auc": metrics.roc_auc_score(y, probabilities),
        "average_precision": metrics.average_precision_score(y, probabilities),
        "brier": metrics.brier_score_loss(y, probabilities),
        "intercept": 0,
        "slope": 1,
    }
    misses: dict[str, list[bool]] = {name: [] for name in true_values}
    for seed in range(dataset_count):
        sample = scenario.draw(rng)
        probabilities = model.predict_proba(sample.X)[:, 1]
        predictions = ExternalPredictions(probabilities - prevalence, probabilities, prevalence)
        result = score_external_predictions(sample.y, None, predictions, seed, sample.weights)
        assert result.calibration
        estimates = result.estimates | {
            "intercept": result.calibration.intercept,
            "slope": result.calibration.slope,
        }
        for name, true_value in true_values.items():
            if not np.isnan(estimates[name].low):
                misses[name].append(not estimates[name].low <= true_value <= estimates[name].high)
    return {name: float(np.mean(values)) for name, values in misses.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", type=int, default=150, help="datasets per scenario")
    args, rng = parser.parse_args(), np.random.default_rng(0)
    for name, scenario in WEIGHTED_SCENARIOS.items():
        assert isinstance(scenario, BiasedSampleScenario)
        rates = measure_miss_rates(scenario, args.datasets, rng)
        print(f"{name}:", ", ".join(f"{metric} {rate:.1%}" for metric, rate in rates.items()))


if __name__ == "__main__":
    main()
