"""Apply a method's steps to a `Fold`."""

from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

import numpy as np

from skewbench.base import Fold
from skewbench.pipeline.specs import StepSpec, TuningResult, with_hyperparameters

_ADAPTER_OPTIONS = ("input", "balance_classes")


def build_step(spec: StepSpec) -> Any:
    step = resolve_name(spec["code"]).build(spec["target"], spec["settings"])
    options = {name: value for name, value in spec.items() if name in _ADAPTER_OPTIONS}
    return replace(step, **options) if options else step


def make_step_rng(fold: Fold, spec: StepSpec) -> np.random.Generator:
    """Return a generator that depends only on the fold's seeds and the step's kind and position."""
    return fold.seeds.make_rng(spec["kind"], spec["position"])


def apply_step(fold: Fold, spec: StepSpec) -> Fold:
    return build_step(spec).apply(fold, make_step_rng(fold, spec))


def apply_steps(
    fold: Fold, specs: list[StepSpec], tuning_result: TuningResult | None = None
) -> Fold:
    """Apply `specs` in order, with the hyperparameters and threshold of `tuning_result`, if any."""
    for index, spec in enumerate(specs):
        fold = apply_step(
            fold,
            with_hyperparameters(spec, tuning_result["settings"][index]) if tuning_result else spec,
        )
    if tuning_result is None:
        return fold
    scores = None if fold.scores is None else fold.scores - tuning_result["cutoff"]
    return replace(fold, scores=scores, best_params=fold.best_params | tuning_result["chosen"])
