"""Discover the built-in steps. Adding a module to one of `_STEP_PACKAGES` registers its steps."""

import pkgutil
from functools import cache
from importlib import import_module

from skewbench.base import Step
from skewbench.third_party.presets import PRESETS, Preset

_STEP_PACKAGES = ("resample", "reduce", "classify")
"""One package per step kind, named after it."""


@cache
def get_builtin_steps() -> dict[str, type[Step] | Preset]:
    """Return the step classes and the presets by name, sorted by kind and then by name."""
    steps: list[type[Step] | Preset] = [*get_step_classes().values(), *PRESETS]
    steps.sort(key=lambda step: (_STEP_PACKAGES.index(step.kind), step.name))
    return {step.name: step for step in steps}


@cache
def get_step_classes() -> dict[str, type[Step]]:
    """Return the classes of the steps that skewbench implements itself, by name."""
    steps = {}
    for package_name in _STEP_PACKAGES:
        package = import_module(f"skewbench.{package_name}")
        for module_info in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            if module_info.name.endswith("_kernels"):  # Importing one would compile it.
                continue
            for member in vars(import_module(module_info.name)).values():
                if isinstance(member, type) and issubclass(member, Step) and "name" in vars(member):
                    steps[member.name] = member
    return steps
