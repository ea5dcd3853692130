"""Read and write CSV files with cells escaped against formula injection in spreadsheets."""

import csv
from collections.abc import Iterable, Sequence
from math import isnan
from pathlib import Path

from skewbench.utils.files import write_atomically

# Spreadsheets evaluate a cell with one of these prefixes as a formula. The apostrophe is
# escaped too, so that the reader can always remove exactly one.
_ESCAPED_PREFIXES = ("=", "+", "-", "@", "\t", "\r", "'")


def format_csv_cell(value: object) -> object:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return "" if isnan(value) else f"{value + 0.0:.12g}"  # adding 0.0 turns -0.0 into 0.0
    if isinstance(value, str) and value.startswith(_ESCAPED_PREFIXES):
        return f"'{value}"
    return value


def write_safe_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV file atomically. NaN and None become empty cells."""
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(format_csv_cell, header))
        writer.writerows(map(format_csv_cell, row) for row in rows)


def read_safe_csv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return [
            {column: cell.removeprefix("'") for column, cell in row.items()}
            for row in csv.DictReader(file)
        ]
