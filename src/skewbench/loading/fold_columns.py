"""Read predefined folds from the `fold` columns, or from the sizes of KEEL's test files."""

import numpy as np

from skewbench.io.keel_partitions import KEEL_FOLD_OPTION
from skewbench.io.table import SourceConfig, Table
from skewbench.loading.label_encoding import encode_column_levels, sort_labels_naturally
from skewbench.utils.errors import InputError
from skewbench.utils.formatting import format_option, quote_text

_MAX_FOLD_COUNT = 1000


def resolve_fold_columns(table: Table, source: SourceConfig) -> list[int]:
    """Return the index in `table` of each `fold` column."""
    if "fold" not in source:
        return []
    if "time" in source:
        raise InputError(
            f"{format_option('fold')} and {format_option('time')} both define the splits. "
            "Remove one."
        )
    if table.metadata.fold_sizes:
        return []
    references = source["fold"] if isinstance(source["fold"], list) else [source["fold"]]
    if references == [KEEL_FOLD_OPTION] and table.find_column(KEEL_FOLD_OPTION) is None:
        raise InputError(
            "`fold: keel` (--fold) needs the path of a partition file, such as NAME-5-1tra.dat, or "
            "of a zip archive of them."
        )
    indices = [table.resolve_column(reference, "fold") for reference in references]
    if len(set(indices)) < len(indices):
        raise InputError(f"{format_option('fold')} lists a column twice: {references}.")
    return indices


def read_folds(table: Table, column_indices: list[int]) -> np.ndarray | None:
    """Return `Dataset.folds` for the rows of `table`."""
    if fold_sizes := table.metadata.fold_sizes:
        file_indices = np.repeat(np.arange(len(fold_sizes)), fold_sizes)[table.row_numbers - 1]
        return np.unique(file_indices, return_inverse=True)[1].astype(np.int32)[:, None]
    if not column_indices:
        return None
    folds = np.column_stack([_encode_fold_column(table, index) for index in column_indices])
    first_name, *other_names = (quote_text(table.column_names[index]) for index in column_indices)
    for name, column in zip(other_names, folds.T[1:], strict=True):
        if column.max() != folds[:, 0].max():
            raise InputError(
                f"the {format_option('fold')} columns must have the same number of folds, but "
                f"{first_name} has {folds[:, 0].max() + 1} and {name} has {column.max() + 1}."
            )
        # Calibration and confidence intervals need every repeat to test the same rows.
        if not np.array_equal(column < 0, folds[:, 0] < 0):
            raise InputError(
                f"the {format_option('fold')} columns must test the same rows, but {first_name} "
                f"and {name} have -1 in different rows. Use one column, or repeated k-fold splits."
            )
    return folds


def _encode_fold_column(table: Table, column_index: int) -> np.ndarray:
    """Number the distinct values from 0, in natural order. The value -1 stays -1."""
    description = f"the fold column {quote_text(table.column_names[column_index])}"
    levels, codes = encode_column_levels(table, column_index, str)
    if (codes < 0).any():
        raise InputError(
            f"{description} has no value in {table.location_kind} "
            f"{table.locations[codes.argmin()]}. Give every row a fold, or -1 to only train on it, "
            f"and check that {format_option('missing')} does not cover that value."
        )
    codes = sort_labels_naturally(levels, codes, table.numbers[:, column_index])[1]
    is_tested = table.numbers[:, column_index] != -1
    folds = np.full(len(codes), -1, np.int32)
    fold_codes, folds[is_tested] = np.unique(codes[is_tested], return_inverse=True)
    if len(levels) < 2 or len(fold_codes) > _MAX_FOLD_COUNT:
        raise InputError(
            f"{description} must have from 2 to {_MAX_FOLD_COUNT:,} distinct values, but has "
            f"{len(levels):,}."
        )
    return folds
