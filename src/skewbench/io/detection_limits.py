"""Replace censored measurements such as `<0.5`, according to `detection_limit`."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skewbench.io.cells import parse_number
from skewbench.io.table import Table

_CENSORED = re.compile(r"([<≤>≥])=? ?(.+)")


def parse_detection_limit(text: str, decimal: str | None) -> tuple[float, bool] | None:
    """Return the limit, and whether the true value lies below it. None for any other text."""
    match = _CENSORED.fullmatch(text)
    if not match or (limit := parse_number(match[2], decimal)) is None:
        return None
    return limit, match[1] in "<≤"


def replace_detection_limits(table: Table, columns: Sequence[int], rule: str) -> Table:
    """With `rule` "half", `<x` becomes x / 2. Every other censored cell becomes its limit."""
    substitutes = np.full(len(table.strings), np.nan)
    for code, string in enumerate(table.strings):
        if parsed := parse_detection_limit(string, table.decimal_mark):
            limit, is_below = parsed
            substitutes[code] = limit / 2 if is_below and rule == "half" and limit > 0 else limit
    replacements = np.full(table.numbers.shape, np.nan)
    replacements[:, columns] = substitutes[table.string_codes[:, columns]]
    is_unchanged = np.isnan(replacements)
    numbers = np.where(is_unchanged, table.numbers, replacements)
    return replace(table, numbers=numbers, string_codes=table.string_codes * is_unchanged)
