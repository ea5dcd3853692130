"""Inspect the instances of a method's third-party steps while the method is planned."""

from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import numpy as np

from skewbench.pipeline.specs import StepSpec, with_hyperparameters
from skewbench.pipeline.steps import build_step
from skewbench.third_party.boosting_libraries import BOOSTING_LIBRARIES
from skewbench.third_party.frame_input import names_columns, needs_dataframe
from skewbench.third_party.targets import (
    get_user_file,
    import_target,
    is_data_function,
    wrap_target_call,
)
from skewbench.utils.errors import InputError


def get_boosting_library(target: str | None) -> str | None:
    package = target.partition(".")[0] if target and not get_user_file(target) else None
    return package if package in BOOSTING_LIBRARIES else None


def check_library_installed(step: StepSpec) -> None:
    if (library := get_boosting_library(step["target"])) and not find_spec(library):
        raise InputError(
            f"{step['name']} needs the package {library}, which is not installed. Install the "
            f"extra: pip install 'skewbench[{library}]'"
        )


def build_probe_estimator(step: StepSpec) -> Any:
    """Return the instance of `step` at its first candidate, or the function f(X, y) that it is.

    Return None for a built-in step, and if the constructor raises: only that method's jobs fail.
    """
    if (target := step["target"]) is None or step["kind"] == "resample":
        return None
    if is_data_function(target):
        return import_target(target)
    first_candidate = {name: values[0] for name, values in step["tune"].items()}
    with suppress(InputError):
        adapter = build_step(with_hyperparameters(step, first_candidate))
        estimator = adapter.build_estimator(np.random.default_rng(0))
        with wrap_target_call(target):
            needs_dataframe(estimator)  # Raises if the nested estimators are malformed.
        return estimator
    return None


def assign_input(steps: list[StepSpec], estimators: list[Any], requested_input: str) -> None:
    """Set `input` on the first step that is not a resampler, unless it takes encoded numbers.

    `estimators` holds each step's result of `build_probe_estimator`, or None if it is unknown.
    """
    (step, estimator), *later_steps = (
        pair for pair in zip(steps, estimators, strict=True) if pair[0]["kind"] != "resample"
    )
    for later_step, later_estimator in later_steps:
        if names_columns(later_estimator):
            raise InputError(
                f"{later_step['name']} selects columns by name, but {step['name']} before it "
                "replaces the dataset's columns. Move the reducer into the pipeline."
            )
    if requested_input == "dataframe" and step["target"] is None:
        raise InputError(
            f"`input: dataframe` applies to {step['name']}, a built-in step that needs encoded "
            "numbers. Remove one of the two."
        )
    if requested_input == "array" or step["target"] is None:
        return
    is_booster = get_boosting_library(step["target"])
    if requested_input == "dataframe" or is_booster or needs_dataframe(estimator):
        step["input"] = "dataframe"
    elif estimator is None and step["name"] == step["target"]:  # Presets are known.
        step["input"] = "auto"
