"""Parse dates from text, without guessing the day/month order or the century.

pandas guesses both, and its parser for mixed formats is about ten times slower.
"""

import re
from contextlib import suppress
from datetime import datetime, time

_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_YEAR, _MONTH_NAME = r"(?P<year>\d{4})", r"(?P<name>[a-z]{3,9})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_TIME = r"(?:(?:,? |t|:)(?P<time>\d\d?:\d\d.*))?"
_AMBIGUOUS_ORDER_DATE = re.compile(rf"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.]{_YEAR}{_TIME}")
_DATE_PATTERNS = [
    _AMBIGUOUS_ORDER_DATE,
    *map(
        re.compile,
        (
            rf"{_YEAR}[-/.](?P<month>\d\d?)(?:[-/.]{_DAY}{_TIME})?",
            rf"{_YEAR}[-/ ]{_MONTH_NAME}(?:[-/ ]{_DAY}{_TIME})?",
            rf"{_DAY}\.?[-/ ]?{_MONTH_NAME},?[-/ ]?{_YEAR}{_TIME}",
            rf"{_MONTH_NAME}[-/ ](?:{_DAY},?[-/ ])?{_YEAR}{_TIME}",
            rf"(?P<month>\d\d?)[-/]{_YEAR}",
            rf"{_YEAR}[- ]?q(?P<quarter>[1-4])",
            rf"q(?P<quarter>[1-4])[- ]{_YEAR}",
        ),
    ),
]
_TIME_PARTS = re.compile(r"(\d\d?)(:.*?) ?([ap]m)?")


def find_date_order_examples(texts: list[str]) -> dict[str, int]:
    """Map each day/month order to the index of the first date like 01/02/2024 that implies it.

    The keys are `day first`, `month first` and `open` (valid in both orders).
    """
    example_indices: dict[str, int] = {}
    for index, text in enumerate(texts):
        if match := _AMBIGUOUS_ORDER_DATE.fullmatch(text.lower()):
            first, second = int(match["first"]), int(match["second"])
            if first > 12 >= second:
                example_indices.setdefault("day first", index)
            elif second > 12 >= first:
                example_indices.setdefault("month first", index)
            elif first != second and first <= 12:
                example_indices.setdefault("open", index)
    return example_indices


def parse_date(text: str, *, day_first: bool) -> datetime | None:
    """Parse `text`, or return None. A month or a quarter is parsed as its first day."""
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    for pattern in _DATE_PATTERNS:
        if match := pattern.fullmatch(text.lower()):
            with suppress(ValueError):  # Such as 30 February.
                return _build_datetime(match.groupdict(), day_first=day_first)
    return None


def _build_datetime(parts: dict[str, str], *, day_first: bool) -> datetime:
    day, month = int(parts.get("day") or 1), int(parts.get("month") or 1)
    if "first" in parts:
        first, second = int(parts["first"]), int(parts["second"])
        day, month = (first, second) if day_first else (second, first)
    elif "name" in parts:
        month = [name.startswith(parts["name"]) for name in _MONTH_NAMES].index(True) + 1
    elif "quarter" in parts:
        month = 3 * int(parts["quarter"]) - 2
    time_of_day = _parse_time(parts.get("time") or "0:00")
    return datetime.combine(datetime(int(parts["year"]), month, day), time_of_day)


def _parse_time(text: str) -> time:
    match = _TIME_PARTS.fullmatch(text)
    assert match
    hour, suffix, meridiem = int(match[1]), match[2], match[3]
    if meridiem:
        hour = hour % 12 + (12 if meridiem == "pm" else 0)
    return time.fromisoformat(f"{hour:02}{suffix.upper().replace('UTC', 'Z').replace(' ', '')}")
