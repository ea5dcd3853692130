"""A finding together with the function that corrects the table."""

from collections.abc import Callable
from typing import NamedTuple

from skewbench.io.findings import Finding
from skewbench.loading.parsed_table import ParsedTable


class AutoFix(NamedTuple):
    finding: Finding
    apply: Callable[[], ParsedTable]
    """Return the corrected table. Not called if the check is ignored."""
