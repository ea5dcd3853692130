"""Row identifiers and descriptive statistics for a paper's tables. No pipeline step reads them."""

from dataclasses import dataclass
from typing import Literal, TypedDict

import numpy as np


class RowFlowStep(TypedDict):
    """One step of the flow from rows read to rows used. The first and last steps are totals."""

    what: str
    """Description, such as "Rows read", "Left out: without a label" or "Rows used"."""
    rows: int


class FeatureSummary(TypedDict):
    """Per-class statistics of one feature in its original units. Lists are indexed by class."""

    name: str
    kind: Literal["number", "category"]
    missing: list[int]
    quartiles: list[list[float] | None]
    """For a numeric feature: Q1, the median and Q3. None for a class without values."""
    levels: dict[str, list[int]]
    """For a categorical or two-valued feature: the row counts of its most frequent values."""


@dataclass(frozen=True)
class RowMetadata:
    row_numbers: np.ndarray
    """Each row's number in its file, as `skewbench predict` numbers them."""
    row_ids: list[str] | None
    """Each row's value in the file's ID column, if it has one."""
    group_names: list[str] | None
    """Names indexed by `Dataset.groups`, which is then zero-based. None without a group column."""
    time_names: list[str] | None
    """Names indexed by `Dataset.time`."""
    row_flow: list[RowFlowStep]
    feature_summaries: list[FeatureSummary]
