"""Detect a sampling weight among the features. It encodes the design, and often the label."""

import re
from collections.abc import Iterator

import numpy as np

from skewbench.io.findings import Finding
from skewbench.io.id_column_names import normalize_column_name
from skewbench.loading.checks.label_association import compare_class_distributions
from skewbench.loading.parsed_table import ParsedTable
from skewbench.utils.formatting import format_option, quote_text

_WEIGHT = r"(?:weights?|wgt|wght|wt)"
_DESIGN_PREFIX = (
    r"sample|sampling|samp|survey|design|case|class|instance|row|obs|person|per|household|hh"
    r"|final|fnl|base|pop|population|ip|ipt|propensity|probability|prob|poststrat|raking|p|f"
)
_DESIGN_WEIGHT_PATTERN = re.compile(
    rf"(?:{_DESIGN_PREFIX})[\W_]*{_WEIGHT}\d*|ip[tc]?w|wt(?:mec|int|saf)\w+"
)
_ANY_WEIGHT_PATTERN = re.compile(rf"(?:.*[\W_])?{_WEIGHT}\d*(?:[\W_].*)?|w")
_MIN_VARIATION = 0.5
"""A coefficient of variation that body weights do not reach."""
_ALPHA = 0.01


def check_weight_columns(data: ParsedTable) -> Iterator[Finding]:
    for column in data.iter_unreviewed_numeric_features():
        if not _is_sampling_weight(normalize_column_name(column.name), column.numbers):
            continue
        difference = compare_class_distributions(column.numbers, data)
        if difference.p_value < _ALPHA:
            evidence = (
                f"Column {quote_text(column.name)} looks like a sampling weight, and differs by "
                f"class: {difference.description}."
            )
            remedy = (
                f"If it is a weight, set {format_option('weight', column.name)}. To ignore it, "
                f"set {format_option('drop', [column.name])}. If it is a "
                f"measurement, set {format_option('keep', [column.name])}."
            )
            yield Finding("weight-column", "stop", evidence, remedy, [column.name])


def _is_sampling_weight(name: str, numbers: np.ndarray) -> bool:
    if _DESIGN_WEIGHT_PATTERN.fullmatch(name):
        return bool(np.nanmin(numbers) >= 0)
    if not (_ANY_WEIGHT_PATTERN.fullmatch(name) and np.nanmin(numbers) > 0):
        return False
    mean = np.nanmean(numbers)
    return bool(abs(mean - 1) < 0.01 or np.nanstd(numbers) >= _MIN_VARIATION * mean)
