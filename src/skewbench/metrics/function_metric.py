"""A user's or a library's metric function, called by scikit-learn's conventions."""

import inspect
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np

from skewbench.data.predictions import to_predicted_classes
from skewbench.data.sample_weights import normalize_weights
from skewbench.metrics.base import Response
from skewbench.metrics.row_metric import RowMetric, Rows, list_candidate_thresholds
from skewbench.third_party.targets import (
    get_target_parameters,
    import_target,
    split_target,
    wrap_target_call,
)
from skewbench.utils.errors import InputError

FUNCTION_OPTIONS = ("name", "response", "greater_is_better", "bounds")
"""The keys of a specification that are not keyword arguments of the function."""

_LOSS_SUFFIXES = ("_loss", "_error", "_deviance")
# Before scikit-learn 1.9, these two take probabilities in a parameter named `y_pred`.
_SKLEARN_PROBABILITY_METRICS = ("log_loss", "d2_log_loss_score")
_BOUND_TOLERANCE = 1e-9
_MAX_THRESHOLD_CANDIDATES = 100
_PROBE_CLASS_ROW_COUNT = 1000


@dataclass(frozen=True, kw_only=True)
class FunctionMetric(RowMetric):
    """Calls `target(y_true, response, **keyword_arguments)`. The first call imports it."""

    target: str
    keyword_arguments: dict[str, Any]
    is_percentage: bool = False

    @classmethod
    def from_spec(cls, name: str, spec: dict[str, Any]) -> "FunctionMetric":
        spec = complete_function_spec(spec)
        arguments = {key: spec[key] for key in spec if key not in FUNCTION_OPTIONS}
        argument_text = ", ".join(f"{key}={value!r}" for key, value in arguments.items())
        low, high = spec.get("bounds", (None, None))
        return cls(
            name=name,
            display_name=name,
            description=f"the value of the function {spec['name']}"
            + (f" with {argument_text}" if arguments else ""),
            parameters=spec,
            bounds=(-np.inf if low is None else low, np.inf if high is None else high),
            response=spec["response"],
            higher_is_better=spec["greater_is_better"],
            has_optimal_threshold=spec["response"] == "y_pred",
            needs_calibration=spec["response"] == "y_proba",
            target=spec["name"],
            keyword_arguments=arguments,
        )

    def prepare_rows(self, rows: Rows) -> Rows:
        return rows.with_aligned_scores() if self.response == "y_score" else rows

    def compute(self, rows: Rows) -> float:
        if not np.bincount(rows.y, minlength=rows.class_count).all():
            return np.nan
        arguments = dict(self.keyword_arguments)
        if rows.weights is not None:
            if "sample_weight" not in (p.name for p in get_target_parameters(self.target)):
                raise InputError(
                    f"the metric {self.target} has no parameter `sample_weight`, which the "
                    "dataset's `weight` needs."
                )
            arguments["sample_weight"] = normalize_weights(rows.weights)
        # Copies, in types that do not overflow: the function may modify its arguments.
        response = rows.response.astype(np.int64 if self.response == "y_pred" else np.float64)
        function = import_target(self.target)
        with wrap_target_call(self.target), warnings.catch_warnings(action="ignore"):
            try:
                value = function(rows.y.astype(np.int64), response, **arguments)
            except ZeroDivisionError:  # As NumPy would, for a precision without positive calls.
                value = np.nan
        if np.ndim(value) or np.asarray(value).dtype.kind not in "biuf":
            raise InputError(
                f"the metric {self.target} must return one number, not {type(value).__name__}."
            )
        if not np.isfinite(value):
            return np.nan
        if not self.bounds[0] - _BOUND_TOLERANCE <= value <= self.bounds[1] + _BOUND_TOLERANCE:
            raise InputError(
                f"the metric {self.target} returned {value:g}, outside its `bounds` "
                f"{list(self.bounds)}."
            )
        return float(value)

    def compute_pseudo_unit_effects(self, rows: Rows) -> list[float]:
        value, effects = self.compute(rows), []
        for label in range(rows.class_count):
            class_weights = rows.sample_weight * (rows.y == label)
            if self.response == "y_pred":
                predicted_labels = (label, (label + 1) % rows.class_count)
                responses = [np.array(predicted) for predicted in predicted_labels]
            else:
                scores = rows.response if rows.response.ndim == 1 else rows.response[:, label]
                responses = [rows.response[scores.argmin()], rows.response[scores.argmax()]]
            unit_size = rows.compute_unit_size(class_weights)
            copy_count = 1 if rows.weights is not None else round(unit_size)
            extended = rows.select(np.append(np.arange(len(rows.y)), [0] * copy_count))
            extended.y[-copy_count:] = label
            if extended.weights is not None:
                extended.weights[-1] = unit_size
            for response in responses:
                extended.response[-copy_count:] = response
                effects.append(self.compute(extended) - value)
        return effects

    def find_threshold(self, rows: Rows) -> float:
        # Any other threshold has the recall of one of these, and more false positives.
        unique_scores = np.unique(rows.response)
        indices = unique_scores.searchsorted(np.unique(rows.response[rows.y == 1]))
        if len(indices) > _MAX_THRESHOLD_CANDIDATES:
            levels = np.linspace(0, 1, _MAX_THRESHOLD_CANDIDATES)
            indices = np.quantile(indices, levels, method="nearest").astype(np.intp)
        thresholds = list_candidate_thresholds(rows.response)[np.append(indices, -1)]
        candidates = (rows.response - threshold for threshold in thresholds)
        return float(thresholds[self.score_candidates(rows, candidates).argmax()])

    def score_candidates(self, rows: Rows, candidates: Iterable[np.ndarray]) -> np.ndarray:
        """Return the signed metric of each array of decision scores; -inf where undefined."""
        values = np.array(
            [
                self.sign * self.compute(replace(rows, response=to_predicted_classes(scores)))
                for scores in candidates
            ]
        )
        return np.where(np.isnan(values), -np.inf, values)

    def check_behavior(self, class_count: int, is_weighted: bool) -> None:
        """Call the function on synthetic rows, and raise InputError if it cannot be a metric."""
        y = np.arange(class_count * _PROBE_CLASS_ROW_COUNT) % class_count
        rng = np.random.default_rng(0)
        one_hot, noise = np.eye(class_count)[y], rng.normal(size=(len(y), class_count))
        zeros, weights = np.zeros(len(y), int), np.ones(len(y)) if is_weighted else None

        def make_rows(signal: float) -> Rows:
            logits = signal * one_hot + noise
            response = logits[:, 1] - logits[:, 0] if class_count == 2 else logits
            if self.response == "y_pred":
                response = to_predicted_classes(response)
            elif self.response == "y_proba":
                probabilities = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
                response = probabilities[:, 1] if class_count == 2 else probabilities
            return Rows(y, response, class_count, zeros, zeros, weights=weights)

        good_rows = make_rows(2)
        good_value, bad_value = self.compute(good_rows), self.compute(make_rows(-2))
        if self.sign * good_value < self.sign * bad_value:
            raise InputError(
                f"the metric {self.target} gives {good_value:.3g} for mostly correct predictions "
                f"and {bad_value:.3g} for mostly wrong ones. Write {{name: {self.target}, "
                f"greater_is_better: {str(not self.higher_is_better).lower()}}}."
            )
        # Intervals and tuning compare values between sets of rows of different sizes.
        repeated_value = self.compute(good_rows.select(np.tile(np.arange(len(y)), 4)))
        if abs(repeated_value) > 3 * abs(good_value) > 0:
            raise InputError(
                f"the metric {self.target} grows with the row count, from {good_value:.3g} to "
                f"{repeated_value:.3g} for 4 copies of the rows. Return a mean, not a sum."
            )


def complete_function_spec(spec: dict[str, Any]) -> dict[str, Any]:
    """Fill in `greater_is_better` and `response`. Without the latter, import the function."""
    target = spec["name"]
    location, function_name = split_target(target)
    spec = {"greater_is_better": not function_name.endswith(_LOSS_SUFFIXES)} | spec
    if "response" in spec:
        return spec
    if location.startswith("sklearn.") and function_name in _SKLEARN_PROBABILITY_METRICS:
        return spec | {"response": "y_proba"}
    names = [parameter.name for parameter in get_target_parameters(target)]
    if len(names) < 2 or names[1] not in get_args(Response):
        raise InputError(
            f"the metric {target}{inspect.signature(import_target(target))} must take `y_true`, "
            "then `y_pred`, `y_score` or `y_proba`. If its second parameter has another name, "
            f"specify which it is, as in {{name: {target}, response: y_pred}}."
        )
    return spec | {"response": names[1]}
