"""Detect read counts whose library size differs by class, which shifts every gene."""

from collections.abc import Iterator

import numpy as np

from skewbench.io.findings import Finding
from skewbench.loading.checks.dependence.neighbors import sample_indices, standardize_columns
from skewbench.loading.checks.label_association import compare_class_distributions
from skewbench.loading.parsed_table import ParsedTable
from skewbench.utils.formatting import format_option

_MIN_COLUMNS = 20
_MIN_DYNAMIC_RANGE = 8
"""Maximum divided by mean. Scores, genotypes, pixels and logarithms stay below this ratio."""
_MIN_MEDIAN_CORRELATION = 0.1
_MIN_MEDIAN_RATIO = 1.05
_ALPHA = 0.01
_NORMALIZING_STEPS = ("cpm", "standardise")


def check_library_size(data: ParsedTable) -> Iterator[Finding]:
    steps = data.source.get("transform", [])
    if any(step in _NORMALIZING_STEPS for step in steps) or not _is_count_matrix(data):
        return
    difference = compare_class_distributions(np.nansum(data.raw_numbers, axis=1), data)
    if difference.p_value >= _ALPHA or difference.median_ratio < _MIN_MEDIAN_RATIO:
        return
    evidence = (
        "The features look like read counts, and the library size differs by class: "
        f"{difference.description}. A model can separate the classes by sequencing depth alone."
    )
    step_names = [step if isinstance(step, str) else None for step in steps] or ["log1p"]
    instruction = f"put `cpm` first in {format_option('transform')}"
    if all(step_names):
        instruction = f"set {format_option('transform', ['cpm', *step_names])}"
    yield Finding("library-size", "stop", evidence, f"For counts per million, {instruction}.")


def _is_count_matrix(data: ParsedTable) -> bool:
    """Test for many non-negative, skewed columns that mostly correlate with the row total."""
    numbers = data.raw_numbers
    if numbers.shape[1] < _MIN_COLUMNS or np.nanmin(numbers) < 0:
        return False
    row_indices = sample_indices(np.arange(len(numbers)), 1000)
    totals = np.nansum(numbers[row_indices], axis=1, keepdims=True)
    sample = numbers[np.ix_(row_indices, sample_indices(np.arange(numbers.shape[1]), 1000))]
    # Quantifiers such as Salmon estimate fractional counts, and write a column per sample.
    if data.roles.table.location_kind != "sample" and np.any(sample % 1 > 0):
        return False
    if np.nanmax(sample) < _MIN_DYNAMIC_RANGE * max(np.nanmean(sample), 1):
        return False
    log_counts = standardize_columns(np.log1p(sample))
    log_totals = standardize_columns(np.log1p(totals))
    correlations = np.mean(log_counts * log_totals, axis=0)[log_counts.any(axis=0)]
    # In a table of mixed units, a column or two make up nearly all of the total.
    has_no_dominant_column = np.nansum(sample, axis=0).max() < 0.5 * np.nansum(sample)
    return bool(has_no_dominant_column and np.median(correlations) >= _MIN_MEDIAN_CORRELATION)
