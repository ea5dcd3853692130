"""Detect a batch column that is confounded with the label."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from skewbench.io.findings import Finding
from skewbench.io.id_column_names import normalize_column_name
from skewbench.loading.checks.dependence.neighbors import sample_columns, standardize_columns
from skewbench.loading.checks.label_association import estimate_association, select_independent_rows
from skewbench.loading.label_encoding import encode_column_levels
from skewbench.loading.parsed_table import ParsedTable, TableColumn
from skewbench.utils.formatting import format_option, quote_text

_BATCH_NAME_PATTERN = re.compile(
    r"(?:.*[\W_])?(?:batch|plate|lane|flow[\W_]?cell|chip|slide|scanner|sequencer|platform)"
    r"(?:[\W_]*(?:id|no|nr|number|name|code|\d+))?"
)
_MAX_LEVELS = 100
_MIN_CORRELATION = 0.1
_MIN_LOG_LIKELIHOOD_RATIO = 3
_MIN_OMICS_COLUMNS = 50
_MIN_EXPLAINED_FRACTION = 0.7
_MIN_F_RATIO = 1.5


def check_batch_confounding(data: ParsedTable) -> Iterator[Finding]:
    """Report a label-associated column that is named like a batch or acts like one.

    A column acts like a batch if it explains most of the features' between-class variance.
    """
    is_omics = len(data.numeric_names) >= _MIN_OMICS_COLUMNS
    independent_rows = select_independent_rows(data.sampling_units, data.y)
    for column in data.iter_columns():
        has_batch_name = bool(_BATCH_NAME_PATTERN.fullmatch(normalize_column_name(column.name)))
        if not (has_batch_name or (is_omics and _is_batch_candidate(column, data))):
            continue
        levels, codes = encode_column_levels(column.table, column.column_index)
        row_indices = independent_rows[codes[independent_rows] >= 0]
        if not 2 <= len(levels) <= min(_MAX_LEVELS, len(row_indices) / 3):
            continue
        correlation, log_likelihood_ratio = estimate_association(
            codes[row_indices], data.y[row_indices]
        )
        if correlation < _MIN_CORRELATION or log_likelihood_ratio < _MIN_LOG_LIKELIHOOD_RATIO:
            continue
        explained_fraction = _compute_explained_fraction(data, row_indices, codes[row_indices])
        if has_batch_name or explained_fraction >= _MIN_EXPLAINED_FRACTION:
            counts = pd.crosstab(np.array(levels)[codes[row_indices]], data.y[row_indices])
            yield _build_finding(column.name, counts, explained_fraction, data.schema.labels)


def _is_batch_candidate(column: TableColumn, data: ParsedTable) -> bool:
    """Rule out dropped columns, which are often a second outcome, and genotype features."""
    categories = data.schema.categories
    is_covariate = column.name in categories and len(categories) < _MIN_OMICS_COLUMNS
    return column.role == "annotation" or (column.role == "feature" and is_covariate)


def _compute_explained_fraction(
    data: ParsedTable, row_indices: np.ndarray, batch_codes: np.ndarray
) -> float:
    """Return the fraction of between-class variance that adjusting for the batch removes.

    The result is 0 unless the batch also shifts the features within classes. It is also 0 if each
    batch contains one class, because the two effects are then not identifiable.
    """
    is_numeric = ~data.is_categorical
    if not is_numeric.any():
        return 0.0
    values = sample_columns(data.values[:, is_numeric], data.is_categorical[is_numeric])[0]
    points = standardize_columns(values[row_indices])
    class_design, batch_design = (
        pd.get_dummies(factor).to_numpy(float) for factor in (data.y[row_indices], batch_codes)
    )

    def fit_design(design: np.ndarray) -> np.ndarray:
        """Return the residual sum of squares and its degrees of freedom."""
        coefficients, _, rank, _ = np.linalg.lstsq(design, points)
        return np.array([np.sum((points - design @ coefficients) ** 2), len(row_indices) - rank])

    designs = (
        np.ones((len(row_indices), 1)),
        class_design,
        batch_design,
        np.hstack([class_design, batch_design]),
    )
    null_fit, class_fit, batch_fit, full_fit = map(fit_design, designs)
    if min(batch_fit[1], class_fit[1]) <= full_fit[1] or full_fit[1] <= 0:
        return 0.0
    noise_correction = np.array([1, -full_fit[0] / full_fit[1]])
    batch_sum_of_squares, batch_dof = class_fit - full_fit
    if batch_sum_of_squares / batch_dof < _MIN_F_RATIO * -noise_correction[1]:
        return 0.0
    # Normalize by the remaining class variance, so that collinearity alone does not count.
    unconfounded_fraction = np.sum(
        (class_design - batch_design @ np.linalg.lstsq(batch_design, class_design)[0]) ** 2
    )
    unconfounded_fraction /= np.sum((class_design - class_design.mean(axis=0)) ** 2)
    unadjusted = (null_fit - class_fit) @ noise_correction
    adjusted = (batch_fit - full_fit) @ noise_correction / unconfounded_fraction
    return float(np.clip(1 - adjusted / unadjusted, 0, 1)) if unadjusted > 0 else 0.0


def _build_finding(
    column_name: str, counts: pd.DataFrame, explained_fraction: float, labels: list[str]
) -> Finding:
    fractions = counts.div(counts.sum(axis=1), axis=0)
    label = (fractions.max() - fractions.min()).iloc[::-1].idxmax()
    highest_text, lowest_text = (
        f"{counts.at[level, label]:,} of the {counts.loc[level].sum():,} rows of "
        f"{quote_text(level)}"
        for level in (fractions[label].idxmax(), fractions[label].idxmin())
    )
    evidence = (
        f"Column {quote_text(column_name)} is confounded with the label: class "
        f"{quote_text(labels[label])} has {highest_text}, and {lowest_text}."
    )
    if explained_fraction:
        evidence += (
            f" Adjusting for it removes {explained_fraction:.0%} of the features' class "
            "differences."
        )
    remedy = "No batch holds two classes, so no analysis can separate the two."
    if ((counts > 0).sum(axis=1) > 1).any():
        remedy = (
            "To test on batches that were not trained on, set "
            f"{format_option('group', column_name)}."
        )
    return Finding("batch-confounding", "stop", evidence, remedy, [column_name])
