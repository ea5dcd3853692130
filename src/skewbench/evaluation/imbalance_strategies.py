"""Identify a method's imbalance strategies, and its baseline: the same method without them."""

from typing import Any

from skewbench.pipeline.specs import MethodSpec
from skewbench.third_party.class_weights import CLASS_WEIGHT_PARAMETERS


def has_class_weights(definition: MethodSpec) -> bool:
    """Return whether the classifier uses class weights, or tuning may select them."""
    return "class_weights" in definition


def has_tuned_class_weights(definition: MethodSpec) -> bool:
    """Return whether tuning selects between weighted and unweighted classes."""
    return definition.get("class_weights") == "tuned"


def list_imbalance_strategies(definition: MethodSpec) -> list[str]:
    """Return the display names of the method's imbalance strategies."""
    strategies = []
    if any(step["kind"] == "resample" for step in definition["steps"]):
        strategies.append("resampling")
    if has_class_weights(definition):
        strategies.append("class weights")
    if threshold_rule := describe_threshold_rule(definition):
        strategies.append(threshold_rule)
    return strategies


def describe_threshold_rule(definition: MethodSpec) -> str | None:
    """Describe the decision threshold rule. Return None for the classifier's default threshold."""
    cutoff = definition["cutoff"]
    if isinstance(cutoff, str):
        return "a tuned cut-off" if cutoff == "tuned" else None
    ((rule, value),) = cutoff.items()
    if rule == "costs":
        miss, false_alarm = value["miss"], value["false_alarm"]
        return f"a cut-off for costs of {miss:g} per miss and {false_alarm:g} per false alarm"
    if rule == "risk":
        return f"a cut-off at a risk of {100 * value:g}%"
    return f"a cut-off for {100 * value:g}% {rule}"


def find_baseline_method(method: str, definitions: dict[str, MethodSpec]) -> str | None:
    """Return the first method that equals `method` without its imbalance strategies, or None."""
    if not list_imbalance_strategies(definitions[method]):
        return None
    expected_key = _build_baseline_key(definitions[method])
    baselines = (
        name
        for name, definition in definitions.items()
        if not list_imbalance_strategies(definition)
        and _build_baseline_key(definition) == expected_key
    )
    return next(baselines, None)


def _build_baseline_key(definition: MethodSpec) -> list[tuple[Any, ...]]:
    return [
        (
            step["code"],
            step["target"],
            step.get("input"),
            _drop_class_weights(step["settings"]),
            _drop_class_weights(step["tune"]),
        )
        for step in definition["steps"]
        if step["kind"] != "resample"
    ]


def _drop_class_weights(params: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if name not in CLASS_WEIGHT_PARAMETERS}
