"""Calibration, loss and net benefit of predicted probabilities.

`probabilities` has shape (repeat_count, row_count), or (repeat_count, row_count, class_count) for a
multiclass target, and covers only the rows that every repeat tested.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from skewbench.data.sample_weights import scale_to_information
from skewbench.evaluation.ranking import Estimate
from skewbench.evaluation.sampling_units import SamplingUnits
from skewbench.metrics.base import LossMetric
from skewbench.metrics.confusion_matrix import compute_nanmean
from skewbench.metrics.curves import compute_calibration_curve
from skewbench.utils.newton import minimize_loss

NET_BENEFIT_THRESHOLDS = np.concatenate([np.arange(1, 10) / 1000, np.arange(1, 100) / 100])
"""The threshold probabilities at which a decision curve is computed."""

_MIN_PROBABILITY = 1e-15
_MAX_LEVERAGE = 0.75
_NAN_ESTIMATE = Estimate(np.nan, np.nan, np.nan, np.nan)


@dataclass(frozen=True)
class CalibrationScores:
    """Calibration statistics. If multiclass, only a slope and a curve, pooled over the classes."""

    observed_rate: float
    mean_probability: float
    intercept: Estimate
    """The log-odds offset that makes the mean probability equal the observed rate."""
    slope: Estimate
    """The coefficient of a logistic regression of the label on the log odds."""
    calibration_curve: np.ndarray
    """The result of `compute_calibration_curve`."""
    net_benefit: np.ndarray
    """Values at `NET_BENEFIT_THRESHOLDS`."""
    probability_threshold: float
    """Median over folds of the decision threshold on the probability scale; NaN if unknown."""


def compute_calibration_scores(
    y: np.ndarray,
    probabilities: np.ndarray,
    thresholds: np.ndarray | None,
    units: SamplingUnits | None,
    weights: np.ndarray | None = None,
) -> CalibrationScores:
    """Compute the calibration statistics and the decision curve.

    Parameters
    ----------
    y : ndarray of shape (row_count,)
    probabilities : ndarray of shape (repeat_count, row_count[, class_count])
    thresholds : ndarray of shape (repeat_count, fold_count) or None
        Decision thresholds on the probability scale.
    units : SamplingUnits or None
        If None, the confidence intervals are NaN.
    weights : ndarray of shape (row_count,), optional
        Sample weights.

    Returns
    -------
    CalibrationScores
    """
    probabilities = probabilities.astype(np.float64)
    if probabilities.ndim == 3:
        return _compute_multiclass_scores(y, probabilities, units, weights)
    log_odds = _to_log_odds(probabilities)
    finite_thresholds = np.empty(0) if thresholds is None else thresholds[np.isfinite(thresholds)]
    return CalibrationScores(
        observed_rate=compute_row_mean(y, weights),
        mean_probability=compute_row_mean(probabilities, weights),
        intercept=_average_estimates(
            [
                _estimate_intercept(y, repeat_log_odds, units, weights)
                for repeat_log_odds in log_odds
            ]
        ),
        slope=_average_estimates(
            [_estimate_slope(y, repeat_log_odds, units, weights) for repeat_log_odds in log_odds]
        ),
        calibration_curve=compute_calibration_curve(y, probabilities, choose_bin_count(y), weights),
        net_benefit=compute_net_benefit(y, probabilities, weights),
        probability_threshold=float(np.median(finite_thresholds))
        if len(finite_thresholds)
        else np.nan,
    )


def _compute_multiclass_scores(
    y: np.ndarray,
    probabilities: np.ndarray,
    units: SamplingUnits | None,
    weights: np.ndarray | None,
) -> CalibrationScores:
    if units is not None:  # The class probabilities of a row are dependent.
        units = replace(units, unit_indices=np.repeat(units.unit_indices, probabilities.shape[2]))
    y, probabilities, weights = to_binary_events(y, probabilities, weights)
    return CalibrationScores(
        observed_rate=np.nan,
        mean_probability=np.nan,
        intercept=_NAN_ESTIMATE,
        slope=_average_estimates(
            [
                _estimate_slope(y, repeat_log_odds, units, weights)
                for repeat_log_odds in _to_log_odds(probabilities)
            ]
        ),
        calibration_curve=compute_calibration_curve(y, probabilities, choose_bin_count(y), weights),
        net_benefit=np.empty(0),
        probability_threshold=np.nan,
    )


def to_binary_events(
    y: np.ndarray, probabilities: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Flatten multiclass inputs to one binary event per (row, class); binary ones are unchanged."""
    if probabilities.ndim == 2:
        return y, probabilities, weights
    y_one_hot = y[:, None] == np.arange(probabilities.shape[2])
    if weights is not None:
        weights = np.repeat(weights, probabilities.shape[2])
    return y_one_hot.ravel().astype(np.int8), probabilities.reshape(len(probabilities), -1), weights


def compute_row_mean(values: np.ndarray, weights: np.ndarray | None) -> float:
    """Return the mean of all `values`, with `weights` along the last axis."""
    return float(values.mean() if weights is None else np.mean(values @ weights) / weights.sum())


def _to_log_odds(probabilities: np.ndarray) -> np.ndarray:
    return logit(np.clip(probabilities, _MIN_PROBABILITY, 1 - _MIN_PROBABILITY))


def choose_bin_count(y: np.ndarray) -> int:
    """Return 10 calibration bins, or 5 if a class has too few rows for 10."""
    return 10 if np.bincount(y, minlength=2).min() >= 50 else 5


def compute_net_benefit(
    y: np.ndarray, probabilities: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Compute the net benefit per row at `NET_BENEFIT_THRESHOLDS` (Vickers and Elkin, 2006)."""
    if weights is not None:
        weights = np.broadcast_to(weights, probabilities.shape).ravel()
    bin_count = len(NET_BENEFIT_THRESHOLDS) + 1
    reached_counts = NET_BENEFIT_THRESHOLDS.searchsorted(probabilities, "right")
    totals = np.bincount((reached_counts + bin_count * (y == 1)).ravel(), weights, 2 * bin_count)
    # Column k sums the rows that reach more than k thresholds.
    tail_totals = totals.reshape(2, bin_count)[:, :0:-1].cumsum(axis=1)[:, ::-1]
    false_positive_fractions, true_positive_fractions = tail_totals / totals.sum()
    return _compute_benefit(true_positive_fractions, false_positive_fractions)


def compute_treat_all_benefit(prevalence: float) -> np.ndarray:
    """Compute the net benefit of treating every row as positive."""
    return _compute_benefit(prevalence, 1 - prevalence)


def _compute_benefit(
    true_positive_fraction: np.ndarray | float, false_positive_fraction: np.ndarray | float
) -> np.ndarray:
    return true_positive_fraction - false_positive_fraction * NET_BENEFIT_THRESHOLDS / (
        1 - NET_BENEFIT_THRESHOLDS
    )


def compute_loss_interval(
    metric: LossMetric,
    y: np.ndarray,
    probabilities: np.ndarray,
    units: SamplingUnits,
    weights: np.ndarray | None = None,
) -> tuple[float, float]:
    """Compute the mean loss's confidence interval on the log scale, since losses are skewed."""
    losses = metric.function(y, probabilities.astype(np.float64)).mean(axis=0)
    mean_loss = compute_row_mean(losses, weights)
    if not mean_loss:
        return np.nan, np.nan
    weights = np.ones(len(y)) if weights is None else weights
    influence = weights * (losses - mean_loss) / weights.sum()
    factor = np.exp(units.critical_value * units.compute_standard_error(influence) / mean_loss)
    return float(mean_loss / factor), float(np.minimum(mean_loss * factor, metric.bounds[1]))


def _average_estimates(estimates: list[Estimate]) -> Estimate:
    return Estimate(*compute_nanmean(np.array(estimates), axis=0).tolist())


def _estimate_intercept(
    y: np.ndarray, log_odds: np.ndarray, units: SamplingUnits | None, weights: np.ndarray | None
) -> Estimate:
    if y.min() == y.max():
        return _NAN_ESTIMATE
    return _estimate_last_coefficient(y, np.ones((len(y), 1)), log_odds, units, weights)


def _estimate_slope(
    y: np.ndarray, log_odds: np.ndarray, units: SamplingUnits | None, weights: np.ndarray | None
) -> Estimate:
    if y.min() == y.max() or log_odds.std() < 1e-6:
        return _NAN_ESTIMATE
    negative, positive = log_odds[y == 0], log_odds[y == 1]
    # Under perfect separation the likelihood has no maximum at a finite slope.
    if negative.max() <= positive.min() or positive.max() <= negative.min():
        return _NAN_ESTIMATE
    X = np.column_stack([np.ones(len(y)), log_odds - log_odds.mean()])
    return _estimate_last_coefficient(y, X, np.zeros(len(y)), units, weights)


def _estimate_last_coefficient(
    y: np.ndarray,
    X: np.ndarray,
    offset: np.ndarray,
    units: SamplingUnits | None,
    weights: np.ndarray | None,
) -> Estimate:
    """Fit a logistic regression and return its last coefficient with a Wald interval."""
    weights = scale_to_information(y, weights)
    coefficients = _fit_logistic_regression(y, X, offset, weights)
    if coefficients is None:
        return _NAN_ESTIMATE
    value, half_width = float(coefficients[-1]), np.nan
    if units is not None:
        probabilities = expit(offset + X @ coefficients)
        covariance = np.linalg.inv(_compute_fisher_information(X, probabilities, weights))
        # The fit shrinks a heavy row's residual. Undo that for its weight above the smallest.
        excess_leverages = (weights - weights.min()) * probabilities * (1 - probabilities)
        excess_leverages *= np.sum((X @ covariance) * X, axis=1)
        weights = weights / (1 - np.minimum(excess_leverages, _MAX_LEVERAGE))
        robust_error = units.compute_standard_error(
            weights * (y - probabilities) * (X @ covariance[-1])
        )
        # The sandwich estimator allows for groups, but on few rows falls below the model-based
        # error.
        half_width = units.critical_value * float(
            np.maximum(robust_error, np.sqrt(covariance[-1, -1]))
        )
    return Estimate(value, np.nan, value - half_width, value + half_width)


def _fit_logistic_regression(
    y: np.ndarray, X: np.ndarray, offset: np.ndarray, weights: np.ndarray
) -> np.ndarray | None:
    """Fit by Newton's method, and return None if it does not converge.

    Importing scikit-learn would take longer than the fit.
    """

    def compute_loss(coefficients: np.ndarray) -> float:
        log_odds = offset + X @ coefficients
        return float(np.mean(weights * (np.logaddexp(0, log_odds) - y * log_odds)))

    def compute_step(coefficients: np.ndarray) -> np.ndarray:
        probabilities = expit(offset + X @ coefficients)
        information = _compute_fisher_information(X, probabilities, weights)
        step = np.linalg.solve(information, X.T @ (weights * (y - probabilities)))
        if not np.isfinite(step).all():
            raise np.linalg.LinAlgError("The Fisher information is numerically singular.")
        return step

    try:
        result = minimize_loss(
            compute_loss,
            compute_step,
            np.zeros(X.shape[1]),
            is_converged=lambda step: np.abs(X @ step).max() < 1e-7,
            max_iterations=100,
            loss_tolerance=1e-12,
        )
    except np.linalg.LinAlgError:
        return None
    return result.parameters if result.converged else None


def _compute_fisher_information(
    X: np.ndarray, probabilities: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    return (X.T * (weights * probabilities * (1 - probabilities))) @ X
