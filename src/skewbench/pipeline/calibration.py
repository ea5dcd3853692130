"""Calibrate scores to probabilities: Platt scaling, and its softmax form for multiclass data."""

import math
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from skewbench.classify.sigmoid import compute_sigmoid, fit_sigmoids
from skewbench.data.predictions import infer_class_count
from skewbench.data.sample_weights import scale_to_information
from skewbench.utils.newton import minimize_loss

_MAX_NEWTON_ITERATIONS = 40
_STEP_TOLERANCE = 1e-8
# Per standard deviation of the scores. Positive, so that probabilities increase with scores.
_MIN_SLOPE = 1e-3
# The 95th percentile of chi-squared with one degree of freedom.
_CRITICAL_DEVIANCE = 3.84
_MIN_PROBABILITY = 1e-7
_SCALE_TOLERANCE = 1e-4

_minimize_loss = partial(
    minimize_loss,
    is_converged=lambda step: np.abs(step).max() <= _STEP_TOLERANCE,
    max_iterations=_MAX_NEWTON_ITERATIONS,
)

ScoreScale = Literal["logit", "probability"]
"""How a classifier's scores encode its own probabilities."""


class SigmoidCalibrator(NamedTuple):
    """Binary calibrator: the log odds of the positive class are slope * score + intercept."""

    slope: float
    intercept: float
    probability_offset: float | None = None
    """If set, the input of the sigmoid is logit(score + probability_offset), not the score."""

    @classmethod
    def fit(
        cls,
        y: np.ndarray,
        scores: np.ndarray,
        repeat_count: int = 1,
        weights: np.ndarray | None = None,
    ) -> "SigmoidCalibrator":
        """Fit Platt scaling to `scores` of held-out rows that were not resampled."""
        weights = scale_to_information(y, weights)
        targets = _smooth_labels(y, 2, repeat_count, weights)[:, 1]
        center, std = float(scores.mean()), float(scores.std()) or 1.0
        standardized = (scores - center) / std
        parameters = fit_sigmoids(
            standardized[:, None], targets[:, None], weights / weights.sum(), _MAX_NEWTON_ITERATIONS
        )
        slope, intercept = (parameter.item() for parameter in parameters)
        if slope < _MIN_SLOPE:
            slope, intercept = (
                _MIN_SLOPE,
                compute_logit(float(np.average(targets, weights=weights))),
            )
        return cls(slope / std, intercept - slope * center / std)

    def compute_probabilities(self, scores: np.ndarray) -> np.ndarray:
        if self.probability_offset is not None:
            scores = _to_logits(scores + self.probability_offset)
        return compute_sigmoid(self.slope * scores + self.intercept)

    def invert_probability(self, probability: float) -> float:
        """Return the score that is calibrated to `probability`."""
        score = (compute_logit(probability) - self.intercept) / self.slope
        if self.probability_offset is None:
            return score
        return float(compute_sigmoid(np.array(score))) - self.probability_offset

    def shift_by_threshold(self, threshold: float) -> "SigmoidCalibrator":
        """Return the equivalent calibrator for `scores - threshold`."""
        if self.probability_offset is not None:
            return self._replace(probability_offset=self.probability_offset + threshold)
        return SigmoidCalibrator(self.slope, self.intercept + self.slope * threshold)

    @property
    def threshold_probability(self) -> float:
        """The calibrated probability at a score of 0."""
        return float(self.compute_probabilities(np.zeros(1))[0])


class SoftmaxCalibrator(NamedTuple):
    """Multiclass calibrator: the probabilities are softmax(slope * scores + intercepts)."""

    slope: float
    intercepts: list[float]
    probability_offset: float | list[float] | None = None
    """If set, the input of the softmax is log(scores + probability_offset), not the scores."""

    @classmethod
    def fit(
        cls,
        y: np.ndarray,
        scores: np.ndarray,
        repeat_count: int = 1,
        weights: np.ndarray | None = None,
    ) -> "SoftmaxCalibrator":
        weights = scale_to_information(y, weights)
        targets = _smooth_labels(y, scores.shape[1], repeat_count, weights)
        center = scores.mean(axis=0)
        std = float((scores - center).std()) or 1.0
        slope, intercepts = _fit_softmax((scores - center) / std, targets, weights)
        if slope < _MIN_SLOPE:
            slope, intercepts = _MIN_SLOPE, np.log(np.average(targets, axis=0, weights=weights))
        return cls(slope / std, (intercepts - slope * center / std).tolist())

    def compute_probabilities(self, scores: np.ndarray) -> np.ndarray:
        if self.probability_offset is not None:
            scores = _to_logits(scores + np.asarray(self.probability_offset))
        return np.exp(_compute_log_softmax(self.slope * scores + self.intercepts))

    def shift_by_threshold(self, threshold: Any) -> "SoftmaxCalibrator":
        """Return the equivalent calibrator for `scores - threshold` (scalar or per class)."""
        if self.probability_offset is not None:
            offset = np.add(self.probability_offset, threshold).tolist()
            return self._replace(probability_offset=offset)
        return SoftmaxCalibrator(
            self.slope, (self.intercepts + self.slope * np.asarray(threshold)).tolist()
        )

    @property
    def threshold_probability(self) -> float:
        """NaN, since no single probability threshold decides a multiclass prediction."""
        return math.nan


def fit_calibrator(
    y: np.ndarray,
    scores: np.ndarray,
    scale: ScoreScale | None = None,
    repeat_count: int = 1,
    weights: np.ndarray | None = None,
) -> SigmoidCalibrator | SoftmaxCalibrator:
    """Fit a calibrator to held-out scores.

    Parameters
    ----------
    y : ndarray of shape (n_samples,)
        Class indices.
    scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
        Scores from inner cross-validation.
    scale : {"logit", "probability"} or None
        How `scores` encode the classifier's probabilities. If set, their slope is kept unless a
        likelihood-ratio test rejects it. If None, plain Platt scaling is used.
    repeat_count : int
        How often each row occurs in `y` and `scores`: once per inner cross-validation.
    weights : ndarray of shape (n_samples,) or None
        Sample weights, on any scale.

    Returns
    -------
    SigmoidCalibrator or SoftmaxCalibrator
        For binary and multiclass `scores`, respectively.
    """
    calibrator_class = SigmoidCalibrator if infer_class_count(scores) == 2 else SoftmaxCalibrator
    if scale is None:
        return calibrator_class.fit(y, scores, repeat_count, weights)
    weights = scale_to_information(y, weights)
    if scale == "logit":
        return _fit_with_shrinkage(y, scores, repeat_count, weights)[0]
    platt_calibrator = calibrator_class.fit(y, scores, repeat_count, weights)
    offset = 0.5 if calibrator_class is SigmoidCalibrator else 0.0
    probabilities = scores + offset
    # Probabilities of exactly 0 or 1, as from trees and nearest neighbors, have no finite logit.
    if probabilities.min() <= 0 or probabilities.max() >= 1:
        return platt_calibrator
    calibrator, deviance = _fit_with_shrinkage(y, _to_logits(probabilities), repeat_count, weights)
    targets = _smooth_labels(y, infer_class_count(scores), repeat_count, weights)
    platt_deviance = (
        _compute_deviance(targets, weights, scores, platt_calibrator[0], platt_calibrator[1])
        / repeat_count
    )
    if deviance - platt_deviance > _CRITICAL_DEVIANCE:
        return platt_calibrator
    return calibrator._replace(probability_offset=offset)


def detect_score_scale(scores: np.ndarray, probabilities: np.ndarray | None) -> ScoreScale | None:
    """Return how `scores` encode `probabilities`, or None if they do not or there are none."""
    if probabilities is None:
        return None
    is_binary = infer_class_count(scores) == 2
    softmax_probabilities = np.exp(_compute_log_softmax(_to_columns(scores)))
    if np.allclose(
        softmax_probabilities[:, 1] if is_binary else softmax_probabilities,
        probabilities,
        atol=_SCALE_TOLERANCE,
    ):
        return "logit"
    if np.allclose(scores + 0.5 * is_binary, probabilities, atol=_SCALE_TOLERANCE):
        return "probability"
    return None


def make_calibrator(
    slope: float, intercept: Any, probability_offset: Any = None
) -> SigmoidCalibrator | SoftmaxCalibrator:
    calibrator_class = SoftmaxCalibrator if np.ndim(intercept) else SigmoidCalibrator
    return calibrator_class(slope, intercept, probability_offset)


def _fit_with_shrinkage(
    y: np.ndarray, logits: np.ndarray, repeat_count: int, weights: np.ndarray
) -> tuple[SigmoidCalibrator | SoftmaxCalibrator, float]:
    """Shrink Platt's slope toward 1, and return the calibrator and its deviance per repeat.

    The slope is exactly 1 unless a likelihood-ratio test rejects that. Beyond the critical value it
    moves continuously to Platt's, so that a small change of the inner folds cannot make it jump.
    """
    class_count = infer_class_count(logits)
    targets = _smooth_labels(y, class_count, repeat_count, weights)

    def fit_intercepts(slope: float) -> tuple[Any, float]:
        intercepts = _fit_intercepts(slope * _to_columns(logits), targets, weights)
        intercept = (
            float(intercepts[1] - intercepts[0]) if class_count == 2 else intercepts.tolist()
        )
        return intercept, _compute_deviance(
            targets, weights, logits, slope, intercept
        ) / repeat_count

    platt_calibrator = fit_calibrator(y, logits, None, repeat_count, weights)
    platt_deviance = (
        _compute_deviance(targets, weights, logits, platt_calibrator[0], platt_calibrator[1])
        / repeat_count
    )
    slope, (intercepts, deviance) = 1.0, fit_intercepts(1.0)
    if (statistic := deviance - platt_deviance) > _CRITICAL_DEVIANCE:
        # Interpolate geometrically: linearly, the weight left on 1 would dominate a slope near 0.
        slope = platt_calibrator.slope ** (1 - _CRITICAL_DEVIANCE / statistic)
        intercepts, deviance = fit_intercepts(slope)
    return make_calibrator(slope, intercepts), deviance


def _fit_intercepts(logits: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Fit per-class intercepts by damped Newton steps, so mean probabilities match `targets`."""
    weights = weights[:, None]

    def compute_loss(intercepts: np.ndarray) -> float:
        return -float(np.sum(weights * targets * _compute_log_softmax(logits + intercepts)))

    def compute_step(intercepts: np.ndarray) -> np.ndarray:
        probabilities = np.exp(_compute_log_softmax(logits + intercepts))
        # The ridge term keeps the Hessian invertible: probabilities can saturate, and the loss is
        # invariant to adding a constant to all intercepts.
        hessian = np.diag(np.sum(weights * probabilities, axis=0) + 1e-6)
        hessian -= _compute_gram_matrix(probabilities, weights)
        step = np.linalg.solve(hessian, np.sum(weights * (targets - probabilities), axis=0))
        return step - step.mean()

    return _minimize_loss(compute_loss, compute_step, np.zeros(logits.shape[1])).parameters


def _compute_gram_matrix(probabilities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    scaled = np.sqrt(weights) * probabilities
    return scaled.T @ scaled


def _smooth_labels(
    y: np.ndarray, class_count: int, repeat_count: int, weights: np.ndarray
) -> np.ndarray:
    """Return Platt's targets (rows x classes), which keep the slope finite on separable data."""
    smoothing = 1 / (np.bincount(y, weights, class_count) / repeat_count + 2).take(y)[:, None]
    return np.where(
        y[:, None] == np.arange(class_count), 1 - smoothing, smoothing / (class_count - 1)
    )


def _compute_deviance(
    targets: np.ndarray, weights: np.ndarray, scores: np.ndarray, slope: float, intercepts: Any
) -> float:
    logits = _to_columns(slope * scores + np.asarray(intercepts))
    return -2 * float(np.sum(weights[:, None] * targets * _compute_log_softmax(logits)))


def _to_columns(logits: np.ndarray) -> np.ndarray:
    """Return logits as rows x classes. For binary `logits`, the negative class gets 0."""
    return np.column_stack([np.zeros(len(logits)), logits]) if logits.ndim == 1 else logits


def _to_logits(probabilities: np.ndarray) -> np.ndarray:
    clipped = np.clip(probabilities, _MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
    return np.log(clipped / (1 - clipped) if clipped.ndim == 1 else clipped)


def _fit_softmax(
    scores: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray]:
    """Fit one shared slope and an intercept per class by Newton's method."""
    initial_parameters = np.append(0, np.log(np.average(targets, axis=0, weights=weights)))
    weights = weights[:, None]

    def compute_log_probabilities(parameters: np.ndarray) -> np.ndarray:
        return _compute_log_softmax(parameters[0] * scores + parameters[1:])

    def compute_loss(parameters: np.ndarray) -> float:
        return -float(np.sum(weights * targets * compute_log_probabilities(parameters)))

    def compute_step(parameters: np.ndarray) -> np.ndarray:
        probabilities = np.exp(compute_log_probabilities(parameters))
        centered = scores - np.sum(probabilities * scores, axis=1, keepdims=True)
        residuals, weighted = weights * (targets - probabilities), weights * probabilities
        gradient = np.append(np.sum(residuals * scores), residuals.sum(axis=0))
        information = np.diag(np.append(np.sum(weighted * centered**2), weighted.sum(axis=0)))
        information[1:, 1:] -= _compute_gram_matrix(probabilities, weights)
        information[0, 1:] = information[1:, 0] = np.sum(weighted * centered, axis=0)
        # `information` is singular: the likelihood is invariant to a constant in all intercepts.
        return np.linalg.lstsq(information, gradient, rcond=1e-12)[0]

    parameters = _minimize_loss(compute_loss, compute_step, initial_parameters).parameters
    return float(parameters[0]), parameters[1:]


def _compute_log_softmax(logits: np.ndarray) -> np.ndarray:
    # `np.logaddexp.reduce`, as in auto/pairs.py, rounds differently and changes the probabilities.
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def compute_logit(probability: float) -> float:
    return math.log(probability / (1 - probability))
