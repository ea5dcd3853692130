"""Calibrate the base models' scores, and average them weighted by out-of-fold performance."""

from typing import NamedTuple

import numpy as np

from skewbench.classify.auto.sample_weights import (
    compute_balanced_weights,
    compute_effective_sample_size,
)
from skewbench.classify.sigmoid import fit_sigmoids

_CANDIDATE_INVERSE_TEMPERATURE = 10
_MODEL_INVERSE_TEMPERATURE = 1
_MIN_SLOPE = 0.02
_NEWTON_STEPS = 10


class BlendWeights(NamedTuple):
    coefficients: np.ndarray
    intercept: float
    """`np.hstack(scores) @ coefficients + intercept` is the log odds under equal class priors."""
    model_weights: np.ndarray
    """The weight of each base model. They sum to 1."""


def fit_blend_weights(
    scores_by_model: list[np.ndarray], y: np.ndarray, priors: np.ndarray
) -> BlendWeights:
    """Fit the linear combination of all candidates' scores.

    The candidates of one base model are highly correlated, so the best gets most of its weight.
    Different base models make different errors, so their weights stay closer to `priors`.

    Parameters
    ----------
    scores_by_model : list of ndarray of shape (n_samples, n_candidates)
        Out-of-fold scores of each base model.
    y : bool ndarray of shape (n_samples,)
    priors : ndarray of shape (n_models,)
        Unnormalized prior weights.

    Returns
    -------
    BlendWeights
    """
    raw_scores = np.hstack(scores_by_model)
    sample_weights, effective_size = compute_balanced_weights(y), compute_effective_sample_size(y)
    mean = sample_weights @ raw_scores
    std = np.sqrt(sample_weights @ (raw_scores - mean) ** 2)
    factor = np.divide(1, std, out=np.zeros_like(std), where=std > 1e-9)
    scores = (raw_scores - mean) * factor
    # As in Platt scaling, smoothed labels keep the slope finite when the classes are separable.
    smoothing = 1 / (effective_size + 4)
    target = np.where(y, 1 - smoothing, smoothing)[:, None]
    slope, offset = fit_sigmoids(scores, target, sample_weights, _NEWTON_STEPS)
    # A candidate that is worse than chance is treated as noise: inverting it would overfit.
    offset[slope < _MIN_SLOPE] = 0
    slope = np.maximum(slope, _MIN_SLOPE)
    log_odds = slope * scores + offset
    loss = sample_weights @ (np.logaddexp(0, log_odds) - target * log_odds)
    # The standard error of a mean loss is proportional to 1 / sqrt(n), so scale by sqrt(n).
    quality = np.sqrt(effective_size) * (_compute_minority_average_precision(scores, y) - loss)
    quality_by_model = np.split(
        quality, np.cumsum([block.shape[1] for block in scores_by_model])[:-1]
    )
    candidate_weights = [
        _compute_softmax(_CANDIDATE_INVERSE_TEMPERATURE * values) for values in quality_by_model
    ]
    model_quality = np.array(
        [
            within @ values
            for within, values in zip(candidate_weights, quality_by_model, strict=True)
        ]
    )
    model_weights = _compute_softmax(_MODEL_INVERSE_TEMPERATURE * model_quality + np.log(priors))
    blend_weights = np.concatenate(
        [
            model_weight * within
            for model_weight, within in zip(model_weights, candidate_weights, strict=True)
        ]
    )
    coefficients = blend_weights * slope * factor
    return BlendWeights(
        coefficients, float(blend_weights @ offset - coefficients @ mean), model_weights
    )


def _compute_minority_average_precision(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return each column's average precision, with the minority class as the positive class."""
    is_minority, sort_keys = (y, -scores) if y.mean() <= 0.5 else (~y, scores)
    precisions = []
    for column in sort_keys.T.round(9):  # Rounding errors must not break ties.
        minority_keys = np.sort(column[is_minority])
        true_positives, predicted_positives = (
            np.searchsorted(keys, minority_keys, "right")
            for keys in (minority_keys, np.sort(column))
        )
        precisions.append(np.mean(true_positives / predicted_positives))
    return np.array(precisions)


def _compute_softmax(logits: np.ndarray) -> np.ndarray:
    # The exponential of a log-softmax rounds differently, which would change the scores.
    weights = np.exp(logits - logits.max())
    return weights / weights.sum()
