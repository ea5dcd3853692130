"""Convert date features to numbers: days since 1970-01-01."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from skewbench.io.table import Table
from skewbench.loading.checks.non_feature_columns import is_date_text
from skewbench.loading.time_column import parse_date_column

_EPOCH = datetime(1970, 1, 1)


def find_date_columns(table: Table, column_indices: Collection[int]) -> list[int]:
    """Return those of `column_indices` that hold dates as text.

    The dates of Stata, SPSS and SAS already have a number, and keep it.
    """
    return [
        index
        for index in sorted(column_indices)
        if np.isnan(table.numbers[table.is_present[:, index], index]).any()
        and is_date_text(table.factorize_column(index)[0])
    ]


def convert_date_columns(
    table: Table, column_indices: Collection[int], known_orders: Mapping[int, str | None]
) -> tuple[Table, dict[int, str]]:
    """Return the table with the dates as numbers, and the day/month order of each that has one.

    `known_orders` gives the order of a column whose own dates leave it open.
    """
    if not column_indices:
        return table, {}
    numbers, codes, orders = table.numbers.copy(), table.string_codes.copy(), {}
    for index in column_indices:
        timestamps, text_codes, order = parse_date_column(table, index, known_orders.get(index))
        days = [(timestamp - _EPOCH) / timedelta(days=1) for timestamp in timestamps]
        numbers[:, index], codes[:, index] = np.array([*days, np.nan])[text_codes], 0
        if order:
            orders[index] = order
    return replace(table, numbers=numbers, string_codes=codes), orders
