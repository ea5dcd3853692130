"""Validate the `metric` of a study and the `tune_by` of a method."""

import math
from typing import Any, get_args

from skewbench.config.portable_paths import to_relative_path
from skewbench.config.schema import Config, coerce_exponent_notation
from skewbench.metrics.base import MetricSpec, Response
from skewbench.metrics.registry import METRICS, PARAMETRIZED_METRICS
from skewbench.metrics.specs import get_function_target, to_mapping
from skewbench.pipeline.specs import MethodSpec
from skewbench.third_party.targets import get_user_file, split_target
from skewbench.utils.errors import InputError, make_unknown_name_error


def parse_metric_entry(entry: MetricSpec, context: str) -> MetricSpec:
    """Validate a metric's config entry without importing user code, and normalize it.

    Parameters
    ----------
    entry : str or dict
        A name, or a mapping with `name` and the metric's parameters.
    context : str
        The entry's path in the config, for error messages.

    Returns
    -------
    str or dict
        The name of a metric in `METRICS`, or else a mapping.
    """
    spec = {key: coerce_exponent_notation(value) for key, value in to_mapping(entry).items()}
    if not isinstance(name := spec.get("name"), str):
        raise InputError(f"{context} needs a `name`, as in {{name: recall_at_fpr, fpr: 0.01}}.")
    if get_function_target(spec):
        return _parse_function_entry(spec, context)
    if name not in METRICS and name not in PARAMETRIZED_METRICS:
        raise make_unknown_name_error("metric", name, [*METRICS, *PARAMETRIZED_METRICS], context)
    parameters = PARAMETRIZED_METRICS[name].parameter_names if name not in METRICS else ()
    for key in spec.keys() - {"name", *parameters}:
        raise make_unknown_name_error("parameter", key, parameters, f"{context}: {name}")
    if name in METRICS:
        return name
    for key in parameters:
        if key not in spec:
            example = ", ".join(f"{parameter}: ..." for parameter in parameters)
            raise InputError(f"{context}: {name} needs `{key}`. Write {{name: {name}, {example}}}.")
        _check_parameter(name, spec[key], f"{context}.{key}")
    return {"name": name} | {key: _normalize_number(spec[key]) for key in parameters}


def list_declared_costs(method_entries: list[Config]) -> list[dict[str, Any]]:
    """Return a cost metric for each distinct `cutoff: {costs: ...}` of `method_entries`."""
    rules = (entry.get("cutoff") for entry in method_entries)
    costs = [rule["costs"] for rule in rules if isinstance(rule, dict) and "costs" in rule]
    pairs = sorted({(cost["miss"], cost["false_alarm"]) for cost in costs})
    return [
        {"name": "cost", "miss": _normalize_number(miss), "false_alarm": _normalize_number(other)}
        for miss, other in pairs
    ]


def find_model_metric(definition: MethodSpec) -> MetricSpec:
    """Return the built-in metric with parameters that a model was fitted for, or else ROC AUC.

    A function is never returned, since a model file must not cause an import.
    """
    tune_by = to_mapping(definition.get("tune_by", "gmean"))
    specs = [*list_declared_costs([dict(definition)]), tune_by]
    return next((spec for spec in specs if spec["name"] in PARAMETRIZED_METRICS), "roc_auc")


def name_secondary_costs(costs: list[dict[str, Any]], main_metric: MetricSpec) -> list[MetricSpec]:
    """Return the `costs` other than `main_metric`. If `cost` is ambiguous, each gets a `column`."""
    other_costs = [cost for cost in costs if cost != main_metric]
    if len(costs) == 1 and to_mapping(main_metric)["name"] != "cost":
        return [*other_costs]
    return [
        cost | {"column": f"cost_{cost['miss']}_to_{cost['false_alarm']}"} for cost in other_costs
    ]


def _normalize_number(value: Any) -> Any:
    """Convert 30.0 to 30, so that both give the same artifact names."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _check_parameter(metric_name: str, value: Any, context: str) -> None:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if metric_name != "cost":
        if not (is_number and 0 < value < 1):
            raise InputError(f"{context} must be a number between 0 and 1, not {value!r}.")
    elif not (isinstance(value, str) or (is_number and 0 < value < math.inf)):
        raise InputError(f"{context} must be a positive number or a column name, not {value!r}.")


def _parse_function_entry(spec: dict[str, Any], context: str) -> dict[str, Any]:
    function_name = split_target(spec["name"])[1]
    if spec["name"].endswith(".py") or not function_name.isidentifier():
        raise InputError(
            f"{context}: '{spec['name']}' names no function. Write FILE.py:FUNCTION or an import "
            "path."
        )
    if file := get_user_file(spec["name"]):
        if not file.is_file():
            raise make_unknown_name_error("file", file, file.parent.glob("*.py"), context)
        spec["name"] = f"{to_relative_path(file)}:{function_name}"
    if not isinstance(direction := spec.get("greater_is_better", True), bool):
        raise InputError(f"{context}.greater_is_better must be true or false, not {direction!r}.")
    if (response := spec.get("response", "y_pred")) not in get_args(Response):
        raise make_unknown_name_error("value", response, get_args(Response), f"{context}.response")
    match spec.get("bounds", [None, None]):
        case [int() | float() | None as low, int() | float() | None as high] if (
            low is None or high is None or low < high
        ):
            pass
        case bounds:
            raise InputError(f"{context}.bounds must be [LOW, HIGH], not {bounds!r}.")
    if "sample_weight" in spec:
        raise InputError(
            f"{context}: `sample_weight` comes from the dataset's `weight`. Remove it."
        )
    return dict(sorted(spec.items()))
