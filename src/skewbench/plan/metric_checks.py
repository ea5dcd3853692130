"""Check a study's metrics against a dataset, and locate the columns that they name."""

from collections.abc import Iterable

from skewbench.data.amounts import AMOUNT_KEYS, AmountSource, make_invalid_amount_error
from skewbench.metrics.base import MetricSpec
from skewbench.metrics.function_metric import FunctionMetric
from skewbench.metrics.registry import resolve_metric
from skewbench.metrics.row_metric import RowMetric
from skewbench.metrics.specs import list_amount_columns
from skewbench.plan.datasets import PlannedDataset
from skewbench.plan.method_resolver import MethodResolver
from skewbench.utils.errors import InputError, make_unknown_name_error
from skewbench.utils.formatting import quote_text


def check_metric(spec: MetricSpec, data: PlannedDataset, resolver: MethodResolver) -> None:
    """Raise InputError if the metric cannot be computed on `data`."""
    metric, class_counts = resolve_metric(spec), data.profile.class_counts
    if isinstance(metric, RowMetric):
        metric.check_class_counts(class_counts)
    if isinstance(metric, FunctionMetric):
        resolver.call_metric_code(
            metric.target, metric.check_behavior, len(class_counts), "weight" in data.source
        )


def locate_amounts(specs: Iterable[MetricSpec], data: PlannedDataset) -> AmountSource | None:
    """Validate the columns that `specs` name, and return where they are stored."""
    columns, amounts, schema = list_amount_columns(specs), data.profile.amounts, data.profile.schema
    if not columns or amounts is None:
        return None
    stored_names = amounts["stored_columns"]
    known_names = [*schema.columns, *stored_names, *amounts["invalid_columns"][0][0]]
    for label, name in columns:
        if name not in known_names:
            raise make_unknown_name_error("column", name, known_names, f"`{AMOUNT_KEYS[label]}`")
        if name in schema.columns and schema.source.get("transform"):
            raise InputError(
                f"`{AMOUNT_KEYS[label]}` names the feature {quote_text(name)}, which `transform` "
                "changes. List it under `drop`, or add a copy that is listed there."
            )
        for key, invalid_names in zip(("path", "test"), amounts["invalid_columns"], strict=False):
            if name in invalid_names[label]:
                raise make_invalid_amount_error(name, label, schema.labels, data.source[key])
    names = sorted({name for _, name in columns})
    stored_indices = {name: stored_names.index(name) for name in names if name in stored_names}
    return AmountSource(
        profile_file=data.profile_file,
        checksum=amounts["checksum"] if stored_indices else "",
        feature_indices={
            name: schema.columns.index(name) for name in names if name not in stored_indices
        },
        stored_indices=stored_indices,
    )
