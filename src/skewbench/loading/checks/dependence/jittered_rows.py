"""Detect noisy copies that were added to one class, from the extra decimals of the noise.

Grouping them is not sufficient, because the decimals alone predict the class.
"""

import numpy as np

from skewbench.loading.checks.dependence.near_duplicates import find_near_duplicates
from skewbench.loading.checks.dependence.neighbors import sample_columns, sample_indices
from skewbench.loading.checks.dependence.segment_fitting import count_decimals, has_extra_decimals
from skewbench.loading.parsed_table import ParsedTable

_SCREENED_ROWS, _SCREENED_COLUMNS = 200, 50
_MIN_FRACTION = 0.1
_MIN_LINKED_FRACTION = 0.7


def find_jittered_rows(data: ParsedTable) -> np.ndarray | None:
    """Return a mask of the rows with extra decimals, if most are near duplicates of other rows."""
    if not data.numeric_names:
        return None
    numbers = sample_columns(data.raw_numbers, np.zeros(len(data.numeric_names), bool))[0]
    rows_by_class = [np.flatnonzero(data.y == label) for label in np.unique(data.y)]
    samples = [
        numbers[sample_indices(rows, _SCREENED_ROWS), :_SCREENED_COLUMNS] for rows in rows_by_class
    ]
    # At least one class was not oversampled, and it has the fewest decimals.
    reference_class = min(
        range(len(samples)), key=lambda index: count_decimals(samples[index]).mean()
    )
    originals, mask = numbers[rows_by_class[reference_class]], np.zeros(len(data.y), bool)
    for rows, sample in zip(rows_by_class, samples, strict=True):
        if has_extra_decimals(sample, samples[reference_class]).mean() >= _MIN_FRACTION:
            mask[rows] = has_extra_decimals(numbers[rows], originals)
    if not mask.any():
        return None
    duplicates = find_near_duplicates(data.values, data.is_categorical, data.y, data.sampling_units)
    if duplicates is None:
        return None
    group_class_codes = duplicates.groups * len(rows_by_class) + data.y
    has_original = np.isin(group_class_codes[mask], group_class_codes[~mask])
    return mask if has_original.mean() >= _MIN_LINKED_FRACTION else None
