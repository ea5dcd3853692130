"""Describe the effective hyperparameters of a step."""

from math import inf
from typing import Any

from skewbench.pipeline.specs import StepSpec
from skewbench.report.study_results import StudyResults
from skewbench.third_party.class_weights import CLASS_WEIGHT_PARAMETERS

# The meaning of None for these hyperparameters of built-in steps.
_DEFAULT_RULES = {"gamma": "estimated from the training rows", "percent": "set by the class sizes"}
# SVM parameters that affect only whether a fit finishes, and do not define the method.
_SOLVER_LIMITS = ("cache_mb", "max_iter")
_LOGISTIC_REGRESSION = "sklearn.linear_model.LogisticRegression"


def describe_hyperparameters(results: StudyResults, step: StepSpec) -> dict[str, str]:
    """Map each hyperparameter to a phrase such as "C = 1.0", defaults included."""
    values = results.get_step_description(step["name"]).get("defaults", {}) | step["settings"]
    if step["name"] == "svm":
        is_linear = values.get("kernel") == "linear"
        omitted_names = (*_SOLVER_LIMITS, *(("gamma", "gamma_factor") if is_linear else ()))
        values = {name: value for name, value in values.items() if name not in omitted_names}
    phrases = {}
    if "balance_classes" in step:
        values = {name: values[name] for name in values if name not in CLASS_WEIGHT_PARAMETERS}
        phrases["class weights"] = "balanced class weights"
    if step["target"] == _LOGISTIC_REGRESSION and not {"penalty", "l1_ratio"} & step["tune"].keys():
        phrases["regularization"] = _describe_penalty(values)
    for name, value in values.items():
        is_rule = value is None and step["target"] is None and name in _DEFAULT_RULES
        phrases[name] = f"{name} {_DEFAULT_RULES[name]}" if is_rule else f"{name} = {value}"
    return phrases | {
        name: f"{name} tuned over {list(candidates)}" for name, candidates in step["tune"].items()
    }


def _describe_penalty(values: dict[str, Any]) -> str:
    """Derive the penalty as scikit-learn does: from `l1_ratio` and `C`, unless `penalty` is set."""
    l1_ratio = float(values.get("l1_ratio") or 0)
    penalty = values.get("penalty", {0.0: "l2", 1.0: "l1"}.get(l1_ratio, "elasticnet"))
    if penalty is None or float(values.get("C", 1)) == inf:
        return "no penalty"
    return "elastic-net penalty" if penalty == "elasticnet" else f"{penalty.upper()} penalty"
