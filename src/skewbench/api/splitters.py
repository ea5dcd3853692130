"""Convert a scikit-learn splitter to the columns of the dataset key `fold`."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from skewbench.utils.errors import InputError

_NEVER_TESTED = -1


def build_fold_columns(cv: Any, X: Any, y: Any, groups: Any) -> list[np.ndarray]:
    """Return, for each repeat of `cv`, every row's 1-based test fold, or -1 if it has none.

    `cv` is a splitter, or an iterable of (train indices, test indices).
    """
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise InputError(
            f"cv must be a scikit-learn splitter or an iterable of (train, test) indices, not "
            f"{cv!r}. For a number of folds, use `folds`."
        )
    row_indices = np.arange(len(X))
    try:
        splits = cv.split(X, y, groups) if hasattr(cv, "split") else cv
        index_pairs = [(row_indices[train], row_indices[test]) for train, test in splits]
    except (ValueError, TypeError, IndexError) as error:
        hint = " Set `group` to pass groups to it." if "groups" in str(error) else ""
        raise InputError(f"cv cannot split the data: {error}{hint}") from error
    columns: list[np.ndarray] = []
    for split_number, (train, test) in enumerate(index_pairs, 1):
        if not len(test) or not np.array_equal(np.sort(np.append(train, test)), row_indices):
            raise InputError(
                f"cv: split {split_number} has {len(train)} training and {len(test)} test rows, "
                f"which do not partition the {len(X)} rows. For temporal validation, use `time`."
            )
        if not columns or (columns[-1][test] != _NEVER_TESTED).any():
            columns.append(np.full(len(X), _NEVER_TESTED))
        columns[-1][test] = max(columns[-1].max(), 0) + 1
    fold_counts = sorted({int(column.max()) for column in columns})
    if len(fold_counts) != 1 or fold_counts[0] < 2:
        raise InputError(
            "cv must yield repeats with the same number, at least 2, of disjoint test sets, as "
            f"RepeatedStratifiedKFold does. Its repeats have {fold_counts} test sets."
        )
    if any(((column < 0) != (columns[0] < 0)).any() for column in columns):
        raise InputError("cv must test the same rows in every repeat, unlike ShuffleSplit.")
    return columns
