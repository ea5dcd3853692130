"""Row groups: all rows of a group are assigned to the same side of every split."""

import re
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from skewbench.io.cells import normalize_name
from skewbench.io.table import SourceConfig, Table
from skewbench.loading.label_encoding import encode_column_levels
from skewbench.utils.formatting import format_count, format_option, quote_text

_GROUP_NAME_SEPARATOR = " + "

_MIN_GROUP_COUNT = 5
_MIN_GROUPS_PER_CLASS = 3
"""With fewer, a training set may have only one group of a class, which prevents tuning."""


@dataclass(frozen=True)
class GroupColumn:
    name: str
    codes: np.ndarray
    """The group code of each row; -1 if the value is missing."""
    raw_values: list[str]
    """The value of each row, as written in the file."""
    uses_stem: bool = False
    """Whether `raw_values` were reduced by `get_id_stem`."""

    @classmethod
    def from_table(cls, table: Table, column_index: int) -> "GroupColumn":
        codes = encode_column_levels(table, column_index)[1]
        return cls(table.column_names[column_index], codes, table.get_raw_column(column_index))

    @property
    def has_multiple_groups(self) -> bool:
        return count_groups(self.codes[self.codes >= 0]) > 1

    def get_sampling_units(self) -> np.ndarray:
        """Return each row's 0-based group index. A row with a missing value is its own group."""
        singleton_codes = self.codes.max() + 1 + np.arange(len(self.codes))
        codes = np.where(self.codes < 0, singleton_codes, self.codes)
        return np.unique(codes, return_inverse=True)[1]

    def to_stems(self) -> "GroupColumn":
        stems = np.array([get_id_stem(cell) for cell in self.raw_values], object)
        codes = pd.factorize(pd.Series(stems).mask(self.codes < 0))[0]
        return GroupColumn(self.name, codes, stems.tolist(), uses_stem=True)

    def select_rows(self, mask: np.ndarray) -> "GroupColumn":
        return replace(
            self, codes=self.codes[mask], raw_values=list(compress(self.raw_values, mask))
        )


def get_id_stem(text: str) -> str:
    """Strip the last component of an ID: `P07_rep2` becomes `P07`."""
    return re.sub(r"(?<=\w)[\W_]+(?:[^\W\d_]+[\W_]?\d+|[^\W_]+)$", "", text)


def is_grouping_disabled(source: SourceConfig) -> bool:
    return normalize_name(str(source.get("group", ""))) == "none"


def build_group_names(groups: np.ndarray, column: GroupColumn) -> list[str]:
    """Name each group by its most frequent spelling. Merged groups get all of their names."""
    frame = pd.DataFrame({"group": groups, "value": column.codes, "cell": column.raw_values})
    spellings = frame.value_counts().index.to_frame(index=False)
    modal_spellings = (
        spellings[spellings["value"] >= 0].drop_duplicates("value").sort_values("value")
    )
    names_by_group: list[list[str]] = [[] for _ in range(groups.max() + 1)]
    for group, cell in zip(
        modal_spellings["group"].tolist(), modal_spellings["cell"].tolist(), strict=True
    ):
        names_by_group[group].append(cell)
    return [_GROUP_NAME_SEPARATOR.join(parts) for parts in names_by_group]


def count_groups(groups: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(groups)))


def describe_group_shortage(y: np.ndarray, labels: list[str], groups: np.ndarray) -> str | None:
    """Describe why `groups` are too few for cross-validation.

    Return None if there are enough, or if the ungrouped rows were equally few.
    """
    if count_groups(groups) < min(_MIN_GROUP_COUNT, len(y)):
        return f"leaves only {format_count(count_groups(groups), 'group')}"
    for label in np.unique(y):
        class_groups = groups[y == label]
        if count_groups(class_groups) < min(_MIN_GROUPS_PER_CLASS, len(class_groups)):
            count_text = format_count(count_groups(class_groups), "group")
            if len(labels) == 2:
                return f"leaves one class in only {count_text}"
            return (
                f"leaves class {quote_text(labels[label])}, which {format_option('exclude')} can "
                f"remove, in only {count_text}"
            )
    return None


def merge_groups(groups: np.ndarray, other_groups: np.ndarray | None) -> np.ndarray:
    """Return the finest partition that splits no group of `groups` or `other_groups`."""
    if other_groups is None:
        other_groups = np.arange(len(groups))
    offset = groups.max() + 1
    node_count = offset + other_groups.max() + 1
    adjacency = coo_array(
        (np.ones(len(groups)), (groups, other_groups + offset)), shape=(node_count, node_count)
    )
    components = connected_components(adjacency, directed=False)[1]
    return np.unique(components[groups], return_inverse=True)[1]
