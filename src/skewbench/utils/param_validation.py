"""Parameter constraints of built-in steps, shared by config validation and the estimators."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from skewbench.utils.errors import InputError


@dataclass(frozen=True)
class Constraint:
    description: str
    is_satisfied_by: Callable[[Any], bool]

    def __or__(self, other: "Constraint") -> "Constraint":
        return Constraint(
            f"{self.description} or {other.description}",
            lambda value: self.is_satisfied_by(value) or other.is_satisfied_by(value),
        )


def is_finite_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def make_range_constraint(low: float, high: float) -> Constraint:
    return Constraint(
        f"a number from {low:g} to {high:g}",
        lambda value: is_finite_number(value) and low <= value <= high,
    )


def make_choice_constraint(*options: str | None) -> Constraint:
    description = " or ".join("null" if option is None else f"'{option}'" for option in options)
    return Constraint(description, lambda value: isinstance(value, str | None) and value in options)


POSITIVE_INTEGER = Constraint(
    "a positive integer",
    lambda value: is_finite_number(value) and isinstance(value, Integral) and int(value) > 0,
)
POSITIVE_NUMBER = Constraint(
    "a number above 0", lambda value: is_finite_number(value) and value > 0
)
BOOLEAN = Constraint("true or false", lambda value: isinstance(value, bool))


def declare_param(default: Any, constraint: Constraint) -> Any:
    """Declare a dataclass field whose value must satisfy `constraint`."""
    return field(default=default, metadata={"constraint": constraint})


def validate_params(step: Any) -> None:
    """Raise `InputError` if a field of the dataclass `step` violates its constraint."""
    for param in fields(step):
        constraint, value = param.metadata.get("constraint"), getattr(step, param.name)
        if constraint and not constraint.is_satisfied_by(value):
            raise InputError(f"'{param.name}' must be {constraint.description}, not {value!r}.")
