"""Rebuild the user's DataFrame from `Dataset.values`, for the steps that take one."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from skewbench.data.dataset import Schema

if TYPE_CHECKING:
    import pandas as pd

UNSEEN_LEVEL = "(unseen)"
"""Replaces text that no training row has. `Dataset.values` of new rows does not keep such text."""

_MICROSECONDS_PER_DAY = 86_400e6
_INTEGER_PATTERN = re.compile(r"0|-?[1-9]\d{0,17}")


@dataclass(frozen=True)
class FrameBuilder:
    """Converts rows of `Dataset.values` to a DataFrame, with the levels of the training rows."""

    names: tuple[str, ...]
    dtypes: tuple[str, ...]
    """Of each column: "float64", "text", or a value of `Schema.dtypes`."""
    level_codes: dict[str, np.ndarray]
    """By categorical column, the codes that occur in the training rows."""
    levels: dict[str, tuple[Any, ...]]
    """By categorical column, the value of each of its `level_codes`."""
    missing_level: str | None = None
    """The level that replaces a missing category, for a library that rejects NaN in one."""

    @classmethod
    def fit(cls, values: np.ndarray, schema: Schema) -> "FrameBuilder":
        """Fit on the training rows `values`, of shape (row_count, len(schema.columns))."""
        dtypes = tuple(
            schema.dtypes.get(name, "text" if name in schema.categories else "float64")
            for name in schema.columns
        )
        level_codes, levels = {}, {}
        for index in schema.categorical_indices:
            name, column = schema.columns[index], values[:, index]
            codes = np.unique(column[column >= 0]).astype(np.int64)
            names: list[Any] = [schema.categories[name][code] for code in codes]
            if dtypes[index] == "bool":
                names = [level.lower() == "true" for level in names]
            elif dtypes[index] == "category" and all(map(_INTEGER_PATTERN.fullmatch, names)):
                names = list(map(int, names))
                codes, names = codes[np.argsort(names)], sorted(names)
            level_codes[name], levels[name] = codes, tuple(names)
        return cls(tuple(schema.columns), dtypes, level_codes, levels)

    def build_frame(self, values: np.ndarray) -> "pd.DataFrame":
        import pandas as pd

        if set(self.dtypes) == {"float64"}:
            return pd.DataFrame(values, columns=list(self.names), copy=True)
        return pd.DataFrame(
            {
                name: self._build_categorical_column(name, dtype, column)
                if name in self.levels
                else _build_numeric_column(dtype, column)
                for name, dtype, column in zip(self.names, self.dtypes, values.T, strict=True)
            }
        )

    def build_level_indices(self, values: np.ndarray) -> np.ndarray:
        """Return a copy of `values` with each category as its index in `levels`, or NaN."""
        X = values.copy()
        for index, name in enumerate(self.names):
            if name in self.levels:
                indices = self._find_level_indices(name, values[:, index])
                X[:, index] = np.where(indices < 0, np.nan, indices)
        return X

    def _find_level_indices(self, name: str, column: np.ndarray) -> np.ndarray:
        codes = self.level_codes[name]
        # The last entry is for missing values and for levels that no training row has.
        positions = np.full(codes.max(initial=-1) + 2, -1)
        positions[codes] = np.arange(len(codes))
        is_in_range = (column >= 0) & (column < len(positions))
        return positions[np.where(is_in_range, column, -1).astype(np.int64)]

    def _build_categorical_column(self, name: str, dtype: str, column: np.ndarray) -> Any:
        import pandas as pd

        indices, levels = self._find_level_indices(name, column), list(self.levels[name])
        if self.missing_level is not None:
            indices, levels = indices + 1, [self.missing_level, *levels]
        if dtype == "category":
            return pd.Categorical.from_codes(indices, levels, validate=False)
        cells = np.array([*levels, np.nan], object)[indices]
        if dtype == "text":
            cells[(indices < 0) & ~np.isnan(column)] = UNSEEN_LEVEL
        return cells.astype(bool) if dtype == "bool" and (indices >= 0).all() else cells


def _build_numeric_column(dtype: str, column: np.ndarray) -> np.ndarray:
    if dtype == "datetime":
        # Days as float64 resolve about a microsecond, so round to milliseconds.
        return np.round(column * _MICROSECONDS_PER_DAY, -3).astype("datetime64[us]")
    if dtype == "float64":
        return column
    # As in pandas, a column with a missing or fractional value is float64.
    with np.errstate(invalid="ignore"):
        converted = column.astype(dtype)
    return converted if np.array_equal(converted, column) else column
