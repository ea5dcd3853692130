"""A format-independent table, and constructors for its cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan

from skewbench.evaluation.ranking import ALPHA, Estimate
from skewbench.metrics.base import Metric
from skewbench.report.formatting import (
    MISSING_TEXT,
    format_number,
    format_p_value,
    format_probability,
    format_range,
    format_scaled_estimate,
    format_scaled_score,
    get_display_scale,
)


@dataclass(frozen=True)
class Cell:
    value: float | str
    """The value written to CSV: an unrounded number, or text."""
    text: str
    is_bold: bool = False
    is_numeric: bool = True


BLANK_CELL = Cell("", "")


def make_number_cell(value: float, format_spec: str = ".1f") -> Cell:
    return Cell(value, format_number(value, format_spec))


def make_score_cell(metric: Metric, value: float, sign: str = "") -> Cell:
    return Cell(get_display_scale(metric) * value, format_scaled_score(metric, value, sign))


def make_estimate_cell(metric: Metric, estimate: Estimate) -> Cell:
    return Cell(
        get_display_scale(metric) * estimate.score, format_scaled_estimate(metric, estimate)
    )


def make_coefficient_cell(estimate: Estimate) -> Cell:
    text = format_number(estimate.score, ".2f")
    if not isnan(estimate.low):
        text += f" ({format_range(estimate.low, estimate.high, '.2f')})"
    return Cell(estimate.score, text)


def make_percent_cell(fraction: float) -> Cell:
    return Cell(100 * fraction, format_probability(fraction, suffix=""))


def make_interval_cells(metric: Metric, estimate: Estimate) -> list[Cell]:
    return [
        make_score_cell(metric, value) for value in (estimate.score, estimate.low, estimate.high)
    ]


def make_p_value_cell(p_value: float) -> Cell:
    return Cell(p_value, format_p_value(p_value), is_bold=p_value < ALPHA)


Row = Sequence[Cell | str | int]


class ReportTable:
    def __init__(self, title: str, header: Sequence[str], rows: Sequence[Row], note: str) -> None:
        self.title, self.header, self.note = title, list(header), note
        self.rows = [[_to_cell(item) for item in row] for row in rows]
        self.is_numeric_column = [
            all(row[index].is_numeric for row in self.rows) for index in range(len(header))
        ]
        """Whether each column is numeric, and therefore right-aligned."""

    def drop_empty_columns(self) -> "ReportTable":
        """Return a copy without empty columns, such as binary-only ones in a multiclass table."""
        column_indices = [
            index
            for index in range(len(self.header))
            if not self.rows or any(row[index].text not in ("", MISSING_TEXT) for row in self.rows)
        ]
        header = [self.header[index] for index in column_indices]
        rows = [[row[index] for index in column_indices] for row in self.rows]
        return ReportTable(self.title, header, rows, self.note)


def _to_cell(item: Cell | str | int) -> Cell:
    if isinstance(item, Cell):
        return item
    if isinstance(item, str):
        return Cell(item, item, is_numeric=False)
    return Cell(item, f"{item:,}")
