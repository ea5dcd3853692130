"""Parse the `time` column and rank the rows by it."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta

import numpy as np

from skewbench.io.cells import parse_number
from skewbench.io.dates import find_date_order_examples, parse_date
from skewbench.io.id_column_names import normalize_column_name
from skewbench.io.table import Table
from skewbench.loading.checks.non_feature_columns import (
    DATE_NAME_PATTERN,
    RECENT_SERIAL_DATE_RANGE,
    SERIAL_DATE_RANGE,
)
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_option, quote_text

_SERIAL_DATE_EPOCH = datetime(1899, 12, 30)
_ISO_DATE_HINT = "Write the dates as year-month-day, such as 2024-02-01."
# Dates such as 01022024 and 2.2024 parse as numbers, but would sort in the wrong order.
_YEAR_LAST_PATTERN = re.compile(
    r"(?:[12]?\d|3[01])(?:[0-2]\d|3[01])(?:19|20)\d\d|1?\d\.(?:19|20)\d{0,2}"
)
_YEAR_FIRST_PATTERN = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:[0-3]\d)?")


@dataclass(frozen=True)
class TimeColumn:
    column_name: str
    ranks: np.ndarray
    """Each row's index in `time_names`."""
    time_names: list[str]
    """The distinct times, in ascending order."""
    notes: list[str]


def parse_time_column(table: Table, column_index: int) -> TimeColumn:
    """Parse a column of numbers or dates. It must have no missing values."""
    is_numeric = np.isfinite(table.numbers[:, column_index]).all()
    time_column = (
        _parse_numeric_times(table, column_index)
        if is_numeric
        else _parse_text_dates(table, column_index)
    )
    if len(time_column.time_names) < 2:
        raise InputError(
            f"the time column {quote_text(time_column.column_name)} holds only "
            f"{quote_text(time_column.time_names[0])}, so no row is later than another. Set "
            f"{format_option('time')} to another column."
        )
    return time_column


def _parse_numeric_times(table: Table, column_index: int) -> TimeColumn:
    column_name = table.column_names[column_index]
    numbers, first_rows, ranks = np.unique(
        table.numbers[:, column_index], return_index=True, return_inverse=True
    )
    texts, text_codes = table.factorize_column(column_index)
    time_names = [texts[text_index] for text_index in text_codes[first_rows].tolist()]
    if all(map(_YEAR_LAST_PATTERN.fullmatch, time_names)) and not all(
        map(_YEAR_FIRST_PATTERN.fullmatch, time_names)
    ):
        raise InputError(
            f"{table.describe_cell(0, column_index)}, which seems to end in a year. "
            f"{_ISO_DATE_HINT}"
        )
    earliest, latest = (
        SERIAL_DATE_RANGE
        if DATE_NAME_PATTERN.fullmatch(normalize_column_name(column_name))
        else RECENT_SERIAL_DATE_RANGE
    )
    # Numbers that also have a text form, such as Stata dates, are not spreadsheet serial dates.
    if numbers[0] < earliest or numbers[-1] > latest or table.string_codes[:, column_index].any():
        return TimeColumn(column_name, ranks, time_names, [])
    time_names = _format_timestamps([_convert_serial_date(value) for value in numbers.tolist()])
    return TimeColumn(
        column_name,
        ranks,
        time_names,
        [f"Read {quote_text(column_name)} as a spreadsheet's day numbers."],
    )


def parse_date_column(
    table: Table, column_index: int, default_order: str | None = None
) -> tuple[list[datetime], np.ndarray, str | None]:
    """Return the distinct cells as timestamps, each row's index into them, and the date order.

    The index of a missing value is -1. The order is "day first", "month first" or None.
    `default_order` applies if no date in the column shows one.
    """
    texts, text_codes = table.factorize_column(column_index)

    def describe_first_cell(text_index: int) -> str:
        return table.describe_cell(int((text_codes == text_index).argmax()), column_index)

    order_examples = find_date_order_examples(texts)
    orders = [order for order in ("day first", "month first") if order in order_examples]
    if len(orders) == 2:
        raise InputError(
            f"{describe_first_cell(order_examples['day first'])}, with the day first, but "
            f"{quote_text(texts[order_examples['month first']])} has the month first. "
            f"{_ISO_DATE_HINT}"
        )
    order = orders[0] if orders else default_order
    if "open" in order_examples and not order:
        raise InputError(
            f"{describe_first_cell(order_examples['open'])}, and no date there shows whether the "
            f"day or the month comes first. {_ISO_DATE_HINT}"
        )

    timestamps = []
    for text_index, text in enumerate(texts):
        timestamp = _parse_timestamp(text, day_first=order == "day first")
        if timestamp is None:
            raise InputError(
                f"{describe_first_cell(text_index)}, which is not a date with a four-digit year. "
                f"{_ISO_DATE_HINT} If it denotes a missing value, list it under "
                f"{format_option('missing')}."
            )
        timestamps.append(timestamp)
    has_zone = [timestamp.tzinfo is not None for timestamp in timestamps]
    if all(has_zone):
        timestamps = [timestamp.astimezone(UTC).replace(tzinfo=None) for timestamp in timestamps]
    elif any(has_zone):
        raise InputError(
            f"{describe_first_cell(has_zone.index(False))}, without the time zone that other rows "
            "have. Specify it in all rows or in none."
        )
    return timestamps, text_codes, order


def _parse_text_dates(table: Table, column_index: int) -> TimeColumn:
    timestamps, text_codes, order = parse_date_column(table, column_index)
    distinct_timestamps = sorted(set(timestamps))
    rank_by_timestamp = {
        timestamp: position for position, timestamp in enumerate(distinct_timestamps)
    }
    ranks = np.array([rank_by_timestamp[timestamp] for timestamp in timestamps])[text_codes]
    column_name = table.column_names[column_index]
    notes = [f"Read the dates in {quote_text(column_name)} with the {order}."] if order else []
    return TimeColumn(column_name, ranks, _format_timestamps(distinct_timestamps), notes)


def _parse_timestamp(text: str, *, day_first: bool) -> datetime | None:
    """Parse a date. A number among dates is a spreadsheet serial date that lost its format."""
    value = parse_number(text)
    if value is not None and SERIAL_DATE_RANGE[0] <= value <= SERIAL_DATE_RANGE[1]:
        return _convert_serial_date(value)
    return parse_date(text, day_first=day_first) if value is None or text.isdecimal() else None


def _convert_serial_date(days: float) -> datetime:
    return _SERIAL_DATE_EPOCH + timedelta(seconds=round(days * 86_400))


def _format_timestamps(timestamps: list[datetime]) -> list[str]:
    if all(timestamp.time() == time() for timestamp in timestamps):
        return [timestamp.date().isoformat() for timestamp in timestamps]
    return [timestamp.isoformat(" ") for timestamp in timestamps]
