"""Columns of amounts for the cost metric.

They are stored outside data.npz, whose hash names every fit, so that choosing one refits nothing.
"""

from dataclasses import replace
from hashlib import sha256
from typing import TypedDict

import numpy as np

from skewbench import artifact
from skewbench.data.dataset import Dataset
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import quote_text

AMOUNT_KEYS = ("false_alarm", "miss")
"""The parameter of the cost metric for an error on each class."""

STORED_ARRAY_NAMES = ("amounts", "test_amounts")
"""The profile's arrays of shape (column_count, row_count), for the data and the `test` file."""


class AmountProfile(TypedDict):
    """Which columns of a binary dataset can serve as amounts."""

    stored_columns: list[str]
    """The non-feature columns that are valid for a class."""
    checksum: str
    """A hash of the training values of `stored_columns`."""
    invalid_columns: list[list[list[str]]]
    """By file and class: the columns with a value that is not a nonnegative number."""


class AmountSource(TypedDict):
    """Where a job finds the amounts that its metrics name."""

    profile_file: str
    checksum: str
    """`AmountProfile.checksum`, or "" if all columns are features."""
    feature_indices: dict[str, int]
    stored_indices: dict[str, int]


def get_amounts(data: Dataset, names: list[str]) -> dict[str, np.ndarray]:
    """Return the columns `names` of `data`, whether or not they are features."""
    return {
        name: data.amounts[name]
        if name in data.amounts
        else data.values[:, data.schema.columns.index(name)]
        for name in names
    }


def list_invalid_columns(data: Dataset) -> list[list[str]]:
    """List for both classes the columns with a value that is not a nonnegative number."""
    is_valid = (data.values >= 0) & ~data.schema.is_categorical
    return [
        [data.schema.columns[index] for index in np.flatnonzero(~is_valid[mask].all(axis=0))]
        + [name for name, values in data.amounts.items() if not are_valid_amounts(values[mask])]
        for mask in (data.y == 0, data.y == 1)
    ]


def are_valid_amounts(values: np.ndarray) -> bool:
    return bool(np.all((values >= 0) & np.isfinite(values)))


def build_amount_profile(data: Dataset, test: Dataset | None) -> AmountProfile | None:
    if len(data.schema.labels) > 2:
        return None
    invalid_columns = [list_invalid_columns(dataset) for dataset in (data, test) if dataset]
    unusable_columns = set.intersection(*map(set, invalid_columns[0]))
    names = [name for name in data.amounts if name not in unusable_columns]
    checksum = sha256(stack_amounts(data, names).data).hexdigest()[:10] if names else ""
    return AmountProfile(stored_columns=names, checksum=checksum, invalid_columns=invalid_columns)


def stack_amounts(data: Dataset, names: list[str]) -> np.ndarray:
    return np.array([data.amounts[name] for name in names], np.float64)


def make_invalid_amount_error(
    name: str, label: int, class_names: list[str], file_name: str
) -> InputError:
    return InputError(
        f"`{AMOUNT_KEYS[label]}` names the column {quote_text(name)}, which must hold a number of "
        f"at least 0 in every row of class {quote_text(class_names[label])} of {file_name}."
    )


def attach_amounts(
    data: Dataset, source: AmountSource | None, *, is_test_file: bool = False
) -> Dataset:
    """Return `data`, as loaded from its artifact, with the columns of `source` as `amounts`."""
    if source is None:
        return data
    amounts = {name: data.values[:, index] for name, index in source["feature_indices"].items()}
    if source["stored_indices"]:
        stored = artifact.load(source["profile_file"])[1][STORED_ARRAY_NAMES[is_test_file]]
        amounts |= {name: stored[index] for name, index in source["stored_indices"].items()}
    return replace(data, amounts=amounts)
