"""A parsed dataset as numeric arrays, with the schema needed to parse new rows the same way."""

from dataclasses import asdict, dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from skewbench import artifact
from skewbench.data.row_metadata import RowMetadata
from skewbench.io.findings import Finding
from skewbench.utils.file_names import compute_short_hash


@dataclass(frozen=True)
class Schema:
    """Column names, class labels and categories of a dataset."""

    columns: list[str]
    labels: list[str]
    """Class names by class index. For a binary target: the negative, then the positive class."""
    categories: dict[str, list[str]] = field(default_factory=dict)
    """The categories of each categorical feature. `Dataset.values` stores indices into them."""
    source: dict[str, Any] = field(default_factory=dict)
    """The dataset's config entry, without its location."""
    summary: dict[str, list[Any]] = field(default_factory=dict)
    """Per-column training statistics for distribution shift checks; empty in older models.

    `lowest` and `highest` bound the values, `small` and `large` bound the typical magnitudes of
    nonzero values, and `missing` is the fraction of missing values. `levels` holds a list per
    column: its distinct values if it has low cardinality, and otherwise an empty list.
    """
    fingerprints: dict[str, Any] = field(default_factory=dict)
    """Hashes by which `validate` detects training rows and subjects; empty in older models."""
    dtypes: dict[str, str] = field(default_factory=dict)
    """The DataFrame dtype of each feature that is neither float64 nor plain text.

    One of "category", "bool", "int64" and "datetime", whose values are days since 1970-01-01.
    """
    date_orders: dict[str, str] = field(default_factory=dict)
    """For each date feature whose training file shows one: "day first" or "month first"."""

    def strip_to_columns(self) -> "Schema":
        """Return a copy with only what a step that takes a DataFrame depends on."""
        return Schema(self.columns, [], self.categories, dtypes=self.dtypes)

    def hash_columns(self) -> str:
        return compute_short_hash(self.columns, self.categories, self.dtypes)

    @property
    def categorical_indices(self) -> list[int]:
        return [index for index, name in enumerate(self.columns) if name in self.categories]

    @property
    def is_categorical(self) -> np.ndarray:
        """Boolean mask over `columns`."""
        return np.isin(np.arange(len(self.columns)), self.categorical_indices)


@dataclass(frozen=True)
class Dataset:
    """Features, labels, and optional group and time indices, with one entry per row."""

    values: np.ndarray
    """Features of shape (row_count, column_count) and dtype float64; NaN if missing."""
    y: np.ndarray
    """Class indices into `schema.labels`. For a binary target, the positive class is 1."""
    schema: Schema
    groups: np.ndarray | None = None
    """Group ID of each row. No split has a group in both its training set and its test set."""
    notes: list[str] = field(default_factory=list)
    """Messages on how the file was parsed, for `check` and the report."""
    findings: list[Finding] = field(default_factory=list)
    """Results of the data checks. Those with action `stop` come first."""
    time: np.ndarray | None = None
    """Dense rank of each row in the `time` column, from 0 for the earliest; None without one."""
    row_metadata: RowMetadata | None = None
    """Metadata of all rows as read. `save` and `select_rows` drop it."""
    missing_indicators: bool = True
    """Whether encoding adds a 0/1 column for each column with missing values."""
    weights: np.ndarray | None = None
    """Positive float64 sample weight of each row, as in the file. Each fit normalizes its own."""
    folds: np.ndarray | None = None
    """Predefined test fold of each row, from 0, of shape (row_count, repeat_count).

    -1 marks a row that is in every training set; all repeats have the same such rows.
    `select_rows` drops the folds, since inner splits are never predefined.
    """
    amounts: dict[str, np.ndarray] = field(default_factory=dict)
    """Columns by name that a cost metric may use. They reach no step, and are not saved."""

    def select_rows(self, row_indices: np.ndarray) -> "Dataset":
        groups = None if self.groups is None else self.groups[row_indices]
        time = None if self.time is None else self.time[row_indices]
        weights = None if self.weights is None else self.weights[row_indices]
        values, y = self.values[row_indices], self.y[row_indices]
        amounts = {name: column[row_indices] for name, column in self.amounts.items()}
        return replace(
            self,
            values=values,
            y=y,
            groups=groups,
            time=time,
            weights=weights,
            folds=None,
            amounts=amounts,
            row_metadata=None,
        )

    def strip_metadata(self) -> "Dataset":
        """Return a copy with only what a fit depends on: no names, notes or findings."""
        columns = [str(index) for index in range(self.values.shape[1])]
        categories: dict[str, list[str]] = {
            columns[index]: [] for index in self.schema.categorical_indices
        }
        schema = Schema(columns, [], categories)
        return replace(self, schema=schema, notes=[], findings=[], row_metadata=None)

    def hash_arrays(self) -> str:
        digest = sha256(repr((self.values.shape, self.schema.categorical_indices)).encode())
        if not self.missing_indicators:
            digest.update(b"missing_indicators=False")
        digest.update(np.ascontiguousarray(self.values).data)
        for name, array in self._get_row_arrays().items():
            digest.update(name.encode() + array.astype(np.float64).tobytes())
        return digest.hexdigest()[:10]

    def save(self, path: str | Path) -> None:
        """Save the arrays and the schema. Notes and findings are stored in `DatasetProfile`."""
        header = {"schema": asdict(self.schema), "missing_indicators": self.missing_indicators}
        artifact.save(path, header, {"values": self.values, **self._get_row_arrays()})

    @classmethod
    def load(cls, path: str | Path) -> "Dataset":
        header, arrays = artifact.load(path)
        return cls(
            schema=Schema(**header["schema"]),
            missing_indicators=header["missing_indicators"],
            **arrays,  # type: ignore[arg-type]
        )

    def _get_row_arrays(self) -> artifact.Arrays:
        arrays = {"y": self.y, "groups": self.groups, "time": self.time, "weights": self.weights}
        arrays["folds"] = self.folds
        return {name: array for name, array in arrays.items() if array is not None}
