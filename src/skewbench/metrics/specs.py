"""Metric specifications: the JSON values of `metric` and `tune_by`."""

from collections.abc import Iterable
from typing import Any

from skewbench.data.amounts import AMOUNT_KEYS
from skewbench.metrics.base import MetricSpec


def to_mapping(spec: MetricSpec) -> dict[str, Any]:
    return {"name": spec} if isinstance(spec, str) else spec


def get_function_target(spec: MetricSpec) -> str | None:
    """Return the import path or file.py:name of a metric function, or None if it is built in."""
    name: str = to_mapping(spec)["name"]
    return name if "." in name or ":" in name else None


def list_amount_columns(specs: Iterable[MetricSpec]) -> list[tuple[int, str]]:
    """Return (class index, column name) for each amount of a cost that names a column."""
    return [
        (label, amount)
        for spec in map(to_mapping, specs)
        if spec["name"] == "cost"
        for label, amount in enumerate(spec[key] for key in AMOUNT_KEYS)
        if isinstance(amount, str)
    ]


def to_pooled_spec(spec: MetricSpec) -> MetricSpec:
    """Return the metric that replaces a fold mean on a single set of rows."""
    return spec.removesuffix("_fold_mean") if isinstance(spec, str) else spec
