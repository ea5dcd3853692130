"""Detect a label that depends on time, for which random folds give optimistic scores."""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from skewbench.io.findings import Finding
from skewbench.io.id_column_names import normalize_column_name
from skewbench.loading.checks.dependence.neighbors import sample_columns, standardize_columns
from skewbench.loading.checks.label_association import (
    LabelAssociation,
    estimate_association,
    select_independent_rows,
)
from skewbench.loading.parsed_table import ParsedTable, TableColumn
from skewbench.loading.time_column import parse_time_column
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_option, quote_text

_MIN_LOG_LIKELIHOOD_RATIO = 7
_MIN_CORRELATION = 0.05
_MIN_AUTOCORRELATION = 0.5
_MIN_RUNS = 10
"""With fewer runs of equal labels, the file may simply be sorted by class."""
_PERIOD_COUNT = 10
_SHORT_PERIOD_ROWS = 4
_BIRTH_DATE_PATTERN = re.compile(r"birth|born|\bdob\b")
_DRIFT_EXPLANATION = (
    "Features that also drift would predict it under random folds, but not on later rows."
)


def check_time_order(data: ParsedTable) -> Iterator[Finding]:
    if data.roles.time_column:
        return
    independent_rows = select_independent_rows(data.sampling_units, data.y)
    candidates = []
    for column in data.iter_columns():
        if (time_ranks := _rank_dates(column)) is not None:
            row_indices = np.random.default_rng(0).permutation(
                independent_rows[time_ranks[independent_rows] >= 0]
            )
            association = _estimate_serial_association(
                data.y[row_indices[np.argsort(time_ranks[row_indices], kind="stable")]]
            )
            if _is_strong_association(association):
                candidates.append((association, column.name))
    if candidates:
        association, name = max(candidates, key=lambda candidate: candidate[0].log_likelihood_ratio)
        evidence = (
            f"The label follows the date in column {quote_text(name)}: labels within a period are "
            f"correlated (intraclass correlation {association.correlation:.2f}). "
            f"{_DRIFT_EXPLANATION}"
        )
        remedy = (
            f"To train on earlier rows and test on later ones, set {format_option('time', name)}."
        )
        yield Finding("time-order", "stop", evidence, remedy, [name])
    else:
        yield from _check_row_order(data, independent_rows)


def _check_row_order(data: ParsedTable, row_indices: np.ndarray) -> Iterator[Finding]:
    """Check the row order. Files are often sorted, so the features must be autocorrelated too."""
    y = data.y[row_indices]
    has_same_label = y[1:] == y[:-1]
    if (
        np.sum(~has_same_label) < max(_MIN_RUNS, 2 * len(data.schema.labels))
        or not data.numeric_names
    ):
        return
    association = _estimate_serial_association(y)
    if not _is_strong_association(association):
        return
    is_numeric = ~data.is_categorical
    values, _ = sample_columns(data.values[:, is_numeric], data.is_categorical[is_numeric])
    values = values[row_indices]
    residuals = np.empty_like(values)
    for label in np.unique(y):
        residuals[y == label] = standardize_columns(values[y == label])
    autocorrelation = np.median(np.mean((residuals[1:] * residuals[:-1])[has_same_label], axis=0))
    if autocorrelation >= _MIN_AUTOCORRELATION:
        evidence = (
            "Consecutive rows are correlated in the label (intraclass correlation "
            f"{association.correlation:.2f}) and in the features (median autocorrelation "
            f"{min(autocorrelation, 1):.2f}), as in a time series or in visits of one subject."
        )
        remedy = (
            f"Set {format_option('time')} to a column that orders the rows, or "
            f"{format_option('group')} to one that identifies the subject or site."
        )
        yield Finding("time-order", "stop", evidence, remedy)


def _rank_dates(column: TableColumn) -> np.ndarray | None:
    """Return each row's time rank (-1 if missing), or None if `column` is not a date column."""
    table, column_index = column.table, column.column_index
    is_present = table.is_present[:, column_index]
    # A label that depends on the date of birth depends on age, which is a valid predictor.
    if (
        column.has_dates
        and not _BIRTH_DATE_PATTERN.search(normalize_column_name(column.name))
        and is_present.mean() >= 0.5
    ):
        with suppress(InputError):  # The order of the rows is still checked.
            ranks = np.full(len(is_present), -1)
            ranks[is_present] = parse_time_column(table.select_rows(is_present), column_index).ranks
            return ranks
    return None


def _estimate_serial_association(y: np.ndarray) -> LabelAssociation:
    """Estimate the association within long periods (trend) and short ones (autocorrelation)."""
    positions = np.arange(len(y))
    periods = (positions * _PERIOD_COUNT // max(len(y), 1), positions // _SHORT_PERIOD_ROWS)
    associations = [estimate_association(period, y) for period in periods if len(y)]
    return max(associations, key=_is_strong_association, default=LabelAssociation(0, 0))


def _is_strong_association(association: LabelAssociation) -> bool:
    correlation, log_likelihood_ratio = association
    return correlation >= _MIN_CORRELATION and log_likelihood_ratio >= _MIN_LOG_LIKELIHOOD_RATIO
