"""A format-independent table of parsed cells, before columns are assigned roles."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from skewbench.io.cells import (
    MISSING_MARKERS,
    clean_text,
    format_canonical_number,
    normalize_name,
    parse_number,
)
from skewbench.io.column_metadata import ColumnMetadata
from skewbench.io.findings import Finding
from skewbench.utils.errors import InputError, make_unknown_name_error
from skewbench.utils.formatting import quote_text

SourceConfig = dict[str, Any]
MissingCodes = Sequence[object] | Mapping[str, Sequence[object]]
"""The `missing` option: one list for all columns, or a list for each column name."""
ALL_COLUMNS = "*"

MAX_RAW_COLUMNS = 20
"""The maximum number of columns that keep their raw text. IDs are not detected beyond these."""
_MAX_SMALL_FRAME_SIZE = 200


@dataclass(frozen=True)
class Table:
    header: list[str] | None
    """The raw column names, which may be blank or duplicated."""
    numbers: np.ndarray
    """Shape (n_rows, n_columns). NaN where a cell is missing or a string."""
    string_codes: np.ndarray
    """Shape (n_rows, n_columns). An index into `strings`, or 0 if the cell is not a string."""
    strings: list[str]
    locations: np.ndarray
    """Each row's line number, sheet row or sample name, for error messages."""
    row_numbers: np.ndarray
    """Each row's 1-based number below the header. Blank rows are omitted, but counted."""
    location_kind: str = "row"
    decimal_mark: str | None = None
    metadata: ColumnMetadata = field(default_factory=ColumnMetadata)
    is_sparse: bool = False
    notes: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    raw_cells: dict[int, np.ndarray] = field(default_factory=dict)
    """The raw text of possible ID columns, because `007` is parsed as the number 7."""

    @cached_property
    def column_names(self) -> list[str]:
        """Unique column names. An unnamed column is named by its 1-based number."""
        names: dict[str, None] = {}
        duplicate_counts: Counter[str] = Counter()
        for column, raw_name in enumerate(self.header or [""] * self.numbers.shape[1]):
            name = stem = raw_name or (f"column {column + 1}" if self.header else str(column + 1))
            while name in names:
                duplicate_counts[stem] += 1
                name = f"{stem} ({duplicate_counts[stem] + 1})"
            names[name] = None
        return list(names)

    @cached_property
    def is_present(self) -> np.ndarray:
        return ~np.isnan(self.numbers) | (self.string_codes > 0)

    @cached_property
    def column_count(self) -> int:
        """The number of columns, excluding empty ones caused by trailing separators."""
        is_named = [bool(name) for name in self.header] if self.header else False
        is_used = np.logical_or(self.is_present.any(axis=0), is_named)
        return int(np.flatnonzero(is_used).max(initial=-1)) + 1

    @cached_property
    def _index_by_name(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.column_names)}

    @cached_property
    def _indices_by_normalized_name(self) -> dict[str, list[int]]:
        indices: dict[str, list[int]] = {}
        for column, name in enumerate(self.column_names):
            indices.setdefault(normalize_name(name), []).append(column)
        return indices

    def find_column(self, name: str) -> int | None:
        """Return the index of the exact match or the only normalized match of `name`, or None."""
        if name in self._index_by_name:
            return self._index_by_name[name]
        matches = self._indices_by_normalized_name.get(normalize_name(name), [])
        return matches[0] if len(matches) == 1 else None

    def resolve_column(self, reference: str | int, key: str) -> int:
        """Return the column index for option `key`, given as a name, a 1-based number or `last`."""
        name = str(reference)
        if (column := self.find_column(name)) is not None:
            if (
                key in ("label", "group", "id", "time", "weight")
                and (self.header or []).count(self.column_names[column]) > 1
            ):
                raise InputError(
                    f"several columns are named {quote_text(name)}. "
                    f"Rename one, or give `{key}` (--{key}) as a column number."
                )
            return column
        if name == "last":
            return self.column_count - 1
        if name.isdecimal() and 1 <= int(name) <= self.column_count:
            return int(name) - 1
        if self.header is None:
            raise InputError(
                f"the file has no header, so `{key}` (--{key}) must be a number from 1 to "
                f"{self.column_count} or `last`, not {quote_text(name)}. If the first row is a "
                "header, set `header: true` (--header)."
            )
        raise make_unknown_name_error(
            "column", name, self.column_names[: self.column_count], f"`{key}` (--{key})"
        )

    def factorize_column(self, column: int) -> tuple[list[str], np.ndarray]:
        """Return the unique values as text, and each row's index into them (-1 if missing)."""
        codes, numbers = self.string_codes[:, column], self.numbers[:, column]
        indices = np.full(len(codes), -1)
        is_string = codes > 0
        unique_codes, indices[is_string] = np.unique(codes[is_string], return_inverse=True)
        values = [self.strings[code] for code in unique_codes.tolist()]
        if (is_number := ~is_string & ~np.isnan(numbers)).any():
            unique_numbers, inverse = np.unique(numbers[is_number], return_inverse=True)
            indices[is_number] = inverse + len(values)
            values += map(format_canonical_number, unique_numbers.tolist())
        return values, indices

    def get_raw_column(self, column: int) -> list[str]:
        """Return each cell's raw text if it was kept, else its canonical text. Missing is ''."""
        values, indices = self.factorize_column(column)
        cells = np.array([*values, ""], object)[indices]
        if column in self.raw_cells:
            is_text = np.array([isinstance(cell, str) for cell in self.raw_cells[column]], bool)
            use_raw = is_text & (indices >= 0) & (self.string_codes[:, column] == 0)
            cells[use_raw] = [cell.strip() for cell in self.raw_cells[column][use_raw]]
        return cells.tolist()

    def describe_cell(self, row: int, column: int) -> str:
        """Describe a cell's location and value, for an error message."""
        text = self.strings[self.string_codes[row, column]] or format_canonical_number(
            self.numbers[row, column]
        )
        location = f"{self.location_kind} {self.locations[row]}"
        return (
            f"column {quote_text(self.column_names[column])}, {location}, holds {quote_text(text)}"
        )

    def select_rows(self, mask: np.ndarray) -> "Table":
        if mask.all():
            return self
        return replace(
            self,
            numbers=self.numbers[mask],
            string_codes=self.string_codes[mask],
            locations=self.locations[mask],
            row_numbers=self.row_numbers[mask],
            raw_cells={column: cells[mask] for column, cells in self.raw_cells.items()},
        )

    def with_zero_column(self) -> "Table":
        padding = ((0, 0), (0, 1))
        return replace(
            self,
            numbers=np.pad(self.numbers, padding),
            string_codes=np.pad(self.string_codes, padding),
        )

    def with_notes(self, *notes: str) -> "Table":
        return replace(self, notes=[*self.notes, *notes])

    def with_findings(self, *findings: Finding) -> "Table":
        return replace(self, findings=[*self.findings, *findings])

    def resolve_column_keys(self, values_by_column: Mapping[Any, Any]) -> dict[str, Any]:
        """Replace each key that refers to a column by that column's name. Keep unknown keys."""
        resolved = {}
        for key, value in values_by_column.items():
            with suppress(InputError):
                key = self.column_names[self.resolve_column(key, "missing")]
            resolved[str(key)] = value
        return resolved

    def mask_missing_codes(
        self, missing: MissingCodes, exempt_column: int | None = None
    ) -> "Table":
        """Replace the codes in `missing` with missing values.

        Numeric codes that are given for all columns do not apply to `exempt_column`.
        """
        codes_by_column = missing if isinstance(missing, Mapping) else {ALL_COLUMNS: missing}
        if not any(codes_by_column.values()):
            return self
        is_masked = np.zeros(self.numbers.shape, bool)
        for name, codes in codes_by_column.items():
            columns = slice(None) if name == ALL_COLUMNS else self.find_column(name)
            if columns is None:  # The column is in the dataset's other file.
                continue
            texts = {normalize_name(str(code)) for code in codes}
            numbers = [value for text in texts if (value := parse_number(text)) is not None]
            is_missing_string = np.array(
                [bool(string) and normalize_name(string) in texts for string in self.strings]
            )
            is_missing_number = np.isin(self.numbers[:, columns], numbers)
            if exempt_column is not None and name == ALL_COLUMNS:
                is_missing_number[:, exempt_column] = False
            is_masked[:, columns] |= (
                is_missing_string[self.string_codes[:, columns]] | is_missing_number
            )
        return replace(
            self,
            numbers=np.where(is_masked, np.nan, self.numbers),
            string_codes=self.string_codes * ~is_masked,
        )


def build_table(
    frame: pd.DataFrame,
    header: list[str] | None,
    locations: np.ndarray,
    decimal: str | None,
    translation: dict[int, int] | None = None,
    missing_markers: Collection[str] = MISSING_MARKERS,
) -> Table:
    """Parse each cell of `frame` as a number, a string or a missing value.

    Parameters
    ----------
    frame : DataFrame of shape (n_rows, n_columns)
        The data rows.
    header : list of str or None
        The raw column names.
    locations : ndarray of shape (n_rows,)
        Each row's location in the file.
    decimal : {".", ","} or None
        The decimal mark of numbers that are stored as text, or None if unknown.
    translation : dict, optional
        A `str.translate` table that undoes a substitution made for the CSV parser.
    missing_markers : collection of str
        Strings that denote a missing value.

    Returns
    -------
    Table
    """
    dtype_kinds = np.array([dtype.kind for dtype in frame.dtypes])
    is_numeric = np.isin(dtype_kinds, list("iuf"))
    numbers = np.full(frame.shape, np.nan)
    # Selecting columns in pandas costs more than converting all cells of a small frame.
    objects = frame.to_numpy(object) if frame.size <= _MAX_SMALL_FRAME_SIZE else None
    numbers[:, is_numeric] = (
        frame.loc[:, is_numeric].to_numpy(float, na_value=np.nan)
        if objects is None
        else np.where(pd.isna(objects), np.nan, objects)[:, is_numeric]
    )
    # Above 2**53, consecutive integers round to the same float, which would merge distinct IDs.
    is_numeric &= (dtype_kinds == "f") | (np.fmax.reduce(numbers, axis=0, initial=0) < 2**53)

    codes = np.zeros(frame.shape, np.int32)
    code_by_string = {"": 0}

    def parse_cell(cell: object) -> tuple[float, int]:
        if isinstance(cell, float):
            return cell, 0
        is_text = isinstance(cell, str)
        text = clean_text(
            str(cell).translate(translation) if translation and is_text else str(cell)
        )
        if text in missing_markers:
            return np.nan, 0
        value = parse_number(text, decimal if is_text else ".")
        if value is not None and not (abs(value) >= 2**53 and text.isdecimal()):
            return value, 0
        return np.nan if value is None else value, code_by_string.setdefault(
            text, len(code_by_string)
        )

    object_columns = np.flatnonzero(~is_numeric)
    block_size = max(1, 2**20 // max(1, len(frame)))
    for start in range(0, len(object_columns), block_size):
        block_columns = object_columns[start : start + block_size]
        cells = (
            frame.iloc[:, block_columns].astype(object).to_numpy()
            if objects is None
            else objects[:, block_columns]
        )
        flat_cells = cells.flatten()
        is_bool = np.frompyfunc(type, 1, 1)(flat_cells) == bool  # noqa: E721
        # Otherwise `factorize` would treat True and 1 as the same value.
        flat_cells[is_bool] = flat_cells[is_bool].astype(str)
        indices, unique_cells = pd.factorize(flat_cells)
        parsed_cells = np.array([*map(parse_cell, unique_cells), (np.nan, 0)])
        numbers[:, block_columns] = parsed_cells[indices, 0].reshape(cells.shape)
        codes[:, block_columns] = parsed_cells[indices, 1].reshape(cells.shape)
    row_numbers = np.arange(len(frame)) + 1
    raw_columns = object_columns[~np.isnan(numbers[:, object_columns]).all(axis=0)][
        :MAX_RAW_COLUMNS
    ].tolist()
    raw_cells = {
        column: frame.iloc[:, column].to_numpy(object) for column in raw_columns if not translation
    }
    return Table(
        header,
        numbers,
        codes,
        list(code_by_string),
        locations,
        row_numbers,
        decimal_mark=decimal,
        raw_cells=raw_cells,
    )


def get_missing_markers(source: SourceConfig) -> frozenset[str]:
    """Return the missing value markers, except a fitted model's categories, such as `NA`."""
    return MISSING_MARKERS.difference(source.get("known_words", []))
