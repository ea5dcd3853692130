"""Read and validate the column of sample weights."""

import numpy as np

from skewbench.data.sample_weights import compute_effective_count
from skewbench.io.findings import Finding
from skewbench.io.table import Table
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_count, format_option, quote_text

ZERO_WEIGHT_REASON = "with a weight of 0"

# Beyond these limits, products of sums overflow, and cumulative sums lose the smallest weights.
_MAX_WEIGHT = 1e30
_MAX_WEIGHT_RATIO = 1e9


def read_weights(table: Table, column_index: int) -> np.ndarray:
    """Return a column as non-negative float64 weights, or raise `InputError`."""
    weights = table.numbers[:, column_index].astype(np.float64)
    subject = f"the {format_option('weight')} column {quote_text(table.column_names[column_index])}"
    is_present = table.is_present[:, column_index]
    mask_by_problem = {
        "a missing value": ~is_present,
        "text": np.isnan(weights),
        "a negative value": weights < 0,
        f"a value outside {1 / _MAX_WEIGHT:g} to {_MAX_WEIGHT:g}": (weights > _MAX_WEIGHT)
        | ((weights > 0) & (weights < 1 / _MAX_WEIGHT)),
    }
    for problem, mask in mask_by_problem.items():
        if mask.any():
            row = int(mask.argmax())
            location = f"{table.location_kind} {table.locations[row]}"
            if is_present[row]:
                location += f": {quote_text(table.get_raw_column(column_index)[row])}"
            raise InputError(
                f"{subject} has {problem} in {format_count(int(mask.sum()), 'row')} (first in "
                f"{location}). Give each row a positive number, or 0 to exclude it."
            )
    if not weights.any():
        raise InputError(f"{subject} is 0 in every row.")
    if weights.max() > _MAX_WEIGHT_RATIO * (min_weight := weights[weights > 0].min()):
        raise InputError(
            f"{subject} ranges from {min_weight:g} to {weights.max():g}, a ratio above "
            f"{_MAX_WEIGHT_RATIO:g}. Trim the extreme weights."
        )
    return weights


def report_weights(column_name: str | None, weights: np.ndarray | None) -> list[Finding]:
    """Return the note that tells the reader of any output what is weighted."""
    if column_name is None or weights is None:
        return []
    evidence = (
        f"Rows are weighted by {quote_text(column_name)}, with an effective sample size of "
        f"{compute_effective_count(weights):,.0f} in {format_count(len(weights), 'row')}. Metrics, "
        "rates and confusion matrices are weighted; numbers of rows are not."
    )
    return [Finding("sample-weights", "note", evidence, columns=[column_name])]
