"""A table with resolved column roles and encoded features: the input of every data check."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from skewbench.data.dataset import Schema
from skewbench.io.dates import parse_date
from skewbench.io.id_column_names import normalize_column_name
from skewbench.io.locations import LOCATION_KEYS
from skewbench.io.reader import wrap_read_errors
from skewbench.io.table import SourceConfig, Table
from skewbench.loading.column_roles import ColumnRoles
from skewbench.loading.feature_columns import FeatureColumns, select_feature_columns
from skewbench.loading.feature_encoding import encode_features
from skewbench.loading.row_transforms import check_transform_bounds

_DATE_NAME_PATTERN = re.compile(r"(?:.*[\W_])?(?:date|datetime|timestamp)(?:[\W_].*)?")
_FILE_KEYS = (*LOCATION_KEYS, "labels", "test", "sha256")
_MAX_NUMERIC_FEATURES_LISTED = 200
"""In a wide table, only this many columns at each end are searched for IDs and dates."""


class TableColumn(NamedTuple):
    table: Table
    column_index: int
    role: Literal["feature", "dropped", "annotation"]
    """An annotation is a column of the labels file, or a column that the reader excluded."""

    @property
    def name(self) -> str:
        return self.table.column_names[self.column_index]

    @property
    def numbers(self) -> np.ndarray:
        return self.table.numbers[:, self.column_index]

    @property
    def has_text(self) -> bool:
        return bool(self.table.string_codes[:, self.column_index].any())

    @property
    def has_dates(self) -> bool:
        codes = self.table.string_codes[:, self.column_index]
        text = self.table.strings[codes.max()]
        is_date = any(parse_date(text, day_first=day_first) for day_first in (True, False))
        # ISO 8601 also allows 20240201, which is as likely to be an ID.
        return (is_date and not text.isdecimal()) or bool(
            _DATE_NAME_PATTERN.fullmatch(normalize_column_name(self.name))
        )


@dataclass(frozen=True)
class ParsedTable:
    source: SourceConfig
    roles: ColumnRoles
    features: FeatureColumns
    schema: Schema
    values: np.ndarray
    """See `Dataset.values`."""
    groups: np.ndarray | None
    """See `Dataset.groups`."""

    @classmethod
    def from_roles(cls, roles: ColumnRoles, source: SourceConfig) -> "ParsedTable":
        with wrap_read_errors(Path(source["path"])):
            features = select_feature_columns(
                roles.table, source, roles.reserved_columns, roles.label_encoding, roles.label_name
            )
            names = [roles.table.column_names[index] for index in features.column_indices]
            options = {key: source[key] for key in source if key not in _FILE_KEYS}
            schema = Schema(names, roles.label_encoding.class_names, features.categories, options)
            values = encode_features(features.table, features.column_indices, schema)
            # `features.table` has its dates as numbers already, so they are declared afterwards.
            schema = replace(schema, dtypes=features.dtypes, date_orders=features.date_orders)
            if "transform" in source:
                check_transform_bounds(
                    np.delete(values, schema.categorical_indices, axis=1), source["transform"]
                )
        groups = np.unique(roles.group.codes, return_inverse=True)[1] if roles.group else None
        return cls(source, roles, features, schema, values, groups)

    @cached_property
    def y(self) -> np.ndarray:
        return self.roles.label_encoding.y

    @cached_property
    def is_categorical(self) -> np.ndarray:
        """Boolean mask of shape (feature_count,)."""
        return self.schema.is_categorical

    @cached_property
    def numeric_names(self) -> list[str]:
        return [name for name in self.schema.columns if name not in self.schema.categories]

    @cached_property
    def raw_numbers(self) -> np.ndarray:
        """The numeric features before any `transform`."""
        if "transform" not in self.source and not self.is_categorical.any():
            return self.values
        column_indices = np.array(self.features.column_indices)[~self.is_categorical]
        return self.features.table.numbers.take(column_indices, axis=1)

    @cached_property
    def sampling_units(self) -> np.ndarray:
        """Each row's group index, or its row index if there are no groups."""
        return np.arange(len(self.y)) if self.groups is None else self.groups

    def get_listed_names(self, key: str) -> set[str]:
        """Return the names of the columns listed in the option `key`, such as `keep`."""
        table = self.roles.table
        return {
            table.column_names[table.resolve_column(name, key)] for name in self.source.get(key, [])
        }

    def describe_row(self, row: int) -> str:
        return f"{self.roles.table.location_kind} {self.roles.table.locations[row]}"

    def iter_columns(self) -> Iterator[TableColumn]:
        """Yield the columns other than the label, group and time columns."""
        roles, table, dropped_names = self.roles, self.features.table, self.get_listed_names("drop")
        feature_indices, limit = set(self.features.column_indices), _MAX_NUMERIC_FEATURES_LISTED
        has_inline_label = roles.inline_label_index is not None
        for index, name in enumerate(table.column_names[: table.column_count]):
            if index not in feature_indices:
                if not (has_inline_label and index in roles.role_columns):
                    yield TableColumn(
                        table, index, "dropped" if name in dropped_names else "annotation"
                    )
            elif self.schema.dtypes.get(name) == "datetime":
                yield TableColumn(roles.table, index, "feature")  # The dates as text.
            elif min(index, table.column_count - index) < limit or name in self.schema.categories:
                yield TableColumn(table, index, "feature")
        if not has_inline_label:
            for index in range(roles.label_table.column_count):
                if index not in roles.role_columns:
                    yield TableColumn(roles.label_table, index, "annotation")

    def iter_unreviewed_numeric_features(self) -> Iterator[TableColumn]:
        """Yield the numeric features from `iter_columns` that are not listed in `keep`."""
        keep_names = self.get_listed_names("keep")
        for column in self.iter_columns():
            if column.role == "feature" and not (column.name in keep_names or column.has_text):
                yield column

    def with_groups(self, groups: np.ndarray) -> "ParsedTable":
        return replace(self, groups=np.unique(groups, return_inverse=True)[1])
