"""Detect a follow-up time among the features. It ends at the event, so it leaks the label."""

import re
from collections.abc import Iterator

import numpy as np

from skewbench.io.findings import Finding
from skewbench.io.id_column_names import normalize_column_name
from skewbench.loading.checks.label_association import compare_class_distributions
from skewbench.loading.checks.target_leakage import describe_leakage_remedy
from skewbench.loading.parsed_table import ParsedTable
from skewbench.utils.formatting import quote_text

_TIME_UNIT = r"(?:time|days?|weeks?|months?|years?|yrs?)"
_FOLLOW_UP_NAME_PATTERN = re.compile(
    rf"(?:follow ?up|fu|(?:overall )?surv(?:ival)?|os|pfs|dfs|rfs|dss|event) ?{_TIME_UNIT}"
    rf"|{_TIME_UNIT} ?(?:to|until) ?(?:event|death|relapse|recurrence|progression|last .*)"
    r"|follow ?up|time"
)
_ALPHA = 1e-3
_MIN_LEVELS = 10
_MIN_MEDIAN_RATIO = 1.2


def check_follow_up_time(data: ParsedTable) -> Iterator[Finding]:
    """Require a matching column name, since the values alone only look like a good predictor."""
    for column in data.iter_unreviewed_numeric_features():
        name = re.sub(r"[\W_]+", " ", normalize_column_name(column.name))
        if not _FOLLOW_UP_NAME_PATTERN.fullmatch(name):
            continue
        difference = compare_class_distributions(column.numbers, data)
        differs_by_class = (
            difference.p_value < _ALPHA and difference.median_ratio >= _MIN_MEDIAN_RATIO
        )
        if differs_by_class and len(np.unique(column.numbers)) >= _MIN_LEVELS:
            evidence = (
                f"Suspected target leakage in column {quote_text(column.name)}: it is named like "
                f"a follow-up time, which ends with the outcome, and {difference.description}."
            )
            remedy = describe_leakage_remedy([column.name])
            yield Finding("target-leakage", "stop", evidence, remedy, [column.name])
