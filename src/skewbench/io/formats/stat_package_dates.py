"""Convert Stata, SPSS and SAS dates, which are stored as numbers with a display format."""

import re

import numpy as np

DURATION_UNIT = "second of a duration"

_EPOCHS = {"stata": "1960", "sas": "1960", "spss": "1582-10-14"}
_MAX_OFFSET = 1e15  # Larger offsets overflow datetime64, and are not dates in any unit.

# Each program's format families, with the unit of the stored number. The first match applies.
_UNIT_BY_FORMAT = {
    "stata": {
        r"%-?t[cC].*": "millisecond",
        r"%-?t?d.*": "day",
        r"%-?tw.*": "week",
        r"%-?tm.*": "month",
        r"%-?tq.*": "quarter",
        r"%-?th.*": "half-year",
        r"%-?ty.*": "year",
        r"%-?tb.*": "business day",
    },
    "spss": {
        r"(?:DATETIME|YMDHMS)[\d.]*": "second",
        r"(?:[AEJS]?DATE|MOYR|QYR|WKYR)[\d.]*": "second, shown as a day",
        r"[DM]?TIME[\d.]*": DURATION_UNIT,
    },
    "sas": {
        r"(?:DATETIME|DATEAMPM|MDYAMPM|DT(?:DATE|MONYY|WKDATX|YEAR|YYQC)|NLDATM[A-Z]*|EURDFDT"
        r"|(?:[BE]|IS)8601(?:D[NTXZ]|LX))[\d.]*": "second",
        r"(?:DATE|DAY|DOWNAME|JUL(?:DAY|IAN)|PDJUL[GI]|MINGUO|NENGO|MON(?:NAME|TH|YY)|QTRR?|YEAR"
        r"|(?:DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|YYMON|(?:WEEK|WORD)DAT[EX]|WEEKDAY"
        r"|(?:YY)?WEEK[UVW]|NLDATE[A-Z]*|EURDF[A-Z]+|HEBDATE|HDATE|(?:[BE]|IS)8601DA)[\d.]*": "day",
        r"(?:TIME|TIMEAMPM|TOD|HHMM|(?:[BE]|IS)8601TM)[\d.]*": DURATION_UNIT,
    },
}
# The unit's NumPy code, how many of those it spans, and the resolution of the ISO text.
_UNIT_CONVERSIONS = {
    "millisecond": ("ms", 1, "s"),
    "second": ("s", 1, "s"),
    "second, shown as a day": ("s", 1, "D"),
    "day": ("D", 1, "D"),
    "month": ("M", 1, "D"),
    "quarter": ("M", 3, "D"),
    "half-year": ("M", 6, "D"),
}


def find_time_unit(program: str, display_format: str | None) -> str | None:
    """Return the unit of a date or time `display_format`, or None for any other format."""
    format_name = (display_format or "") if program == "stata" else (display_format or "").upper()
    units = _UNIT_BY_FORMAT[program]
    return next((units[pattern] for pattern in units if re.fullmatch(pattern, format_name)), None)


def format_times(values: np.ndarray, program: str, unit: str) -> dict[float, str]:
    """Map each convertible value to ISO 8601 text. A period is given as its first day."""
    if unit == "business day":  # The calendar is in a separate file.
        return {}
    values = np.unique(values[np.abs(values) < _MAX_OFFSET])
    offsets = np.floor(values).astype(np.int64)
    if unit == DURATION_UNIT:
        texts = [
            f"{'-' * (seconds < 0)}{abs(seconds) // 3600:02}:{abs(seconds) // 60 % 60:02}"
            f":{abs(seconds) % 60:02}"
            for seconds in offsets.tolist()
        ]
    else:
        dates = _to_datetimes(offsets, np.datetime64(_EPOCHS[program]), unit)
        texts = [text.replace("T", " ") for text in np.datetime_as_string(dates).tolist()]
    return dict(zip(values.tolist(), texts, strict=True))


def _to_datetimes(offsets: np.ndarray, epoch: np.datetime64, unit: str) -> np.ndarray:
    if unit == "year":  # Stata stores the calendar year itself.
        return (offsets - 1970).astype("M8[Y]").astype("M8[D]")
    if unit == "week":  # Stata's year has exactly 52 weeks; the last one is longer.
        return epoch + (offsets // 52).astype("m8[Y]") + (offsets % 52 * 7).astype("m8[D]")
    code, multiple, resolution = _UNIT_CONVERSIONS[unit]
    return (epoch + (offsets * multiple).astype(f"m8[{code}]")).astype(f"M8[{resolution}]")
