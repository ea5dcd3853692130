"""Summarize the first features by class, for the table of baseline characteristics."""

from collections.abc import Collection

import numpy as np

from skewbench.data.dataset import Schema
from skewbench.data.row_metadata import FeatureSummary
from skewbench.io.cells import format_canonical_number
from skewbench.io.table import Table

MAX_DESCRIBED_FEATURES = 40
_MAX_LEVEL_COUNT = 10
_UNSEEN_LEVEL_NAME = "(not in the training data)"


def compute_characteristics(
    table: Table,
    column_indices: list[int],
    values: np.ndarray,
    y: np.ndarray,
    schema: Schema,
    discrete_names: Collection[str] | None = None,
) -> list[FeatureSummary]:
    """Summarize each of the first `MAX_DESCRIBED_FEATURES` features by class.

    Numeric features are read from `table`, because `values` may be transformed. `discrete_names`
    lists the numeric features to count by level; the default is those with two distinct values.
    """
    class_masks = [y == label for label in range(len(schema.labels))]
    summaries = []
    for feature_index, name in enumerate(schema.columns[:MAX_DESCRIBED_FEATURES]):
        is_categorical = name in schema.categories
        column = (
            values[:, feature_index]
            if is_categorical
            else table.numbers[:, column_indices[feature_index]]
        ).copy()
        is_missing = np.isnan(column)
        values_by_class = [column[class_mask & ~is_missing] for class_mask in class_masks]
        is_discrete = _has_two_values(column) if discrete_names is None else name in discrete_names
        levels = {}
        if is_categorical:
            level_names = [*schema.categories[name], _UNSEEN_LEVEL_NAME]
            levels = {
                level_names[int(code)]: counts
                for code, counts in _count_frequent_levels(values_by_class).items()
            }
        elif is_discrete:
            levels = {
                format_canonical_number(value): counts
                for value, counts in _count_frequent_levels(values_by_class).items()
            }
        summaries.append(
            FeatureSummary(
                name=name,
                kind="category" if is_categorical else "number",
                missing=[int(is_missing[class_mask].sum()) for class_mask in class_masks],
                quartiles=[
                    None if is_categorical else _compute_quartiles(class_values)
                    for class_values in values_by_class
                ],
                levels=levels,
            )
        )
    return summaries


def _has_two_values(column: np.ndarray) -> bool:
    low, high = np.fmin.reduce(column), np.fmax.reduce(column)
    return bool(low < high and not ((low < column) & (column < high)).any())


def _compute_quartiles(column: np.ndarray) -> list[float] | None:
    return np.quantile(column, [0.25, 0.5, 0.75]).tolist() if len(column) else None


def _count_frequent_levels(values_by_class: list[np.ndarray]) -> dict[float, list[int]]:
    """Map the most frequent levels, in ascending order, to their row count in each class."""
    levels, counts = np.unique(np.concatenate(values_by_class), return_counts=True)
    frequent_levels = np.sort(levels[np.argsort(-counts, kind="stable")[:_MAX_LEVEL_COUNT]])
    return {
        level: [int((column == level).sum()) for column in values_by_class]
        for level in frequent_levels.tolist()
    }
