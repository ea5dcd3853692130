"""Methods and steps as JSON-serializable specs, which jobs receive and artifacts are named by."""

from typing import Any, Literal, NotRequired, TypedDict

from skewbench.base import StepKind

Threshold = float | list[float]
"""A decision threshold. A tuned multiclass threshold has one offset per class."""


class StepSpec(TypedDict):
    kind: StepKind
    name: str
    """A built-in name, an import path or file.py:Name."""
    position: int
    """The index among the method's steps of the same `kind`. The step's seed depends on it."""
    code: str
    """module:Class of the step, or of the adapter that runs `target`."""
    target: str | None
    """The third-party or user-defined class or function that the step calls, if any."""
    settings: dict[str, Any]
    """The fixed hyperparameters, including the defaults of a built-in step."""
    tune: dict[str, list[Any]]
    """The hyperparameter grid that inner cross-validation searches."""
    input: NotRequired[Literal["dataframe", "auto"]]
    """Absent for encoded numbers. With "auto" the job decides, as the planner could not."""
    balance_classes: NotRequired[bool]
    """Present if the adapter is to give the classes of `target` equal total weights."""


class MethodSpec(TypedDict):
    steps: list[StepSpec]
    """The last step is the classifier."""
    cutoff: Literal["default", "tuned"] | dict[str, Any]
    """The threshold rule. A dict has one key: sensitivity, specificity, risk or costs.

    `costs` maps to {miss, false_alarm}, and the others to a number.
    """
    class_weights: NotRequired[Literal["fixed", "tuned"]]
    """Present if the classifier weights the classes, or if tuning decides whether it does.

    With the resampling steps and `cutoff`, this is the method's imbalance strategy.
    """
    inner_folds: NotRequired[int]
    tune_by: NotRequired[str | dict[str, Any]]
    """The metric, if the fits depend on one."""
    calibration: NotRequired[Literal["platt"]]
    """Present only for plain Platt scaling on one inner cross-validation."""


class TuningResult(TypedDict):
    """The result of inner cross-validation on one training set."""

    settings: list[dict[str, Any]]
    """The best hyperparameters of each step."""
    cutoff: Threshold
    calibration: tuple[float, Any, Any]
    """A `SigmoidCalibrator` or `SoftmaxCalibrator` for the scores minus `cutoff`."""
    chosen: dict[str, Any]
    """The best hyperparameters and threshold as one flat mapping, for the report."""
    tried: list[dict[str, Any]]
    """Every candidate, with its tuning score."""


def with_hyperparameters(spec: StepSpec, settings: dict[str, Any]) -> StepSpec:
    return {**spec, "settings": {**spec["settings"], **settings}}


def needs_rmsep_selection(spec: StepSpec) -> bool:
    return spec["settings"].get("components") == "rmsep" and spec["target"] is None


def may_take_dataframe(definition: MethodSpec) -> bool:
    return any("input" in step for step in definition["steps"])


def needs_tuning(definition: MethodSpec) -> bool:
    """Return whether the method needs inner cross-validation."""
    steps = definition["steps"]
    return definition["cutoff"] != "default" or any(
        step["tune"] or needs_rmsep_selection(step) for step in steps
    )
