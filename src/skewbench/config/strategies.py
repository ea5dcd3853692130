"""Apply a method's `strategy`, and record how its classifier weights the classes."""

from collections.abc import Collection
from typing import Any, Literal

from skewbench.config.schema import Config
from skewbench.pipeline.specs import StepSpec
from skewbench.third_party.class_weights import CLASS_WEIGHT_PARAMETERS, is_class_weighting
from skewbench.third_party.weighting import has_own_class_weights
from skewbench.utils.errors import InputError

STRATEGY_KEYWORDS = ("none", "class-weight", "threshold")
"""Any other strategy is a resampling step."""

ClassWeighting = Literal["fixed", "tuned"] | None


def get_strategy_sampler(entry: Config) -> str | Config | None:
    strategy = entry.get("strategy")
    return None if strategy in STRATEGY_KEYWORDS else strategy


def detect_class_weighting(classifier: StepSpec, estimator: Any) -> ClassWeighting:
    """Detect class weights in the settings of `classifier`, or in its instance `estimator`."""
    if any(is_class_weighting(name, value) for name, value in classifier["settings"].items()):
        return "fixed"
    options = [
        is_class_weighting(name, value)
        for name, values in classifier["tune"].items()
        if name in CLASS_WEIGHT_PARAMETERS
        for value in values
    ]
    if options:
        return "fixed" if all(options) else "tuned" if any(options) else None
    return "fixed" if has_own_class_weights(estimator) else None


def check_strategy_conflicts(
    entry: Config, steps: list[StepSpec], class_weighting: ClassWeighting
) -> None:
    """Raise InputError if the method's own settings contradict or duplicate its `strategy`."""
    strategy, conflict = entry.get("strategy"), None
    samplers = [step["name"] for step in steps if step["kind"] == "resample"]
    if strategy in ("none", "class-weight") and class_weighting:
        conflict = f"{steps[-1]['name']} already has class weights"
    elif strategy == "none" and samplers:
        conflict = f"it resamples with {samplers[0]}"
    elif strategy == "threshold" and entry["cutoff"] != "default":
        conflict = f"it already has `cutoff: {entry['cutoff']}`"
    if conflict:
        raise InputError(f"its `strategy` is '{strategy}', but {conflict}. Remove one of the two.")


def enable_class_weights(classifier: StepSpec, parameter_names: Collection[str]) -> None:
    """Balance the classes of `classifier`, whose signature has `parameter_names`."""
    if "class_weight" in parameter_names and "class_weight" not in classifier["tune"]:
        classifier["settings"]["class_weight"] = "balanced"
    elif classifier["target"]:
        classifier["balance_classes"] = True
    else:
        raise InputError(
            f"{classifier['name']} selects its own imbalance strategy. Remove `strategy`."
        )
