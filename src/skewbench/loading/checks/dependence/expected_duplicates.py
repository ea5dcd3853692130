"""Estimate the number of rows that each row would equal by chance.

There are three estimates, none of which is inflated by the duplicates themselves:

- Independent columns, each drawn from the values of the row's class.
- Two independent blocks of columns, estimated from the rows that match the row outside those
  blocks. This allows any dependence within a block and on the remaining columns.
- The rate at which rows of the other classes equal the row. This allows any dependence.
"""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd

from skewbench.loading.row_hashing import compute_row_hashes, hash_cells, iter_column_blocks

_BLOCK_COUNT = 6


@dataclass(frozen=True)
class ExpectedMatches:
    """The expected number of equal rows, for each row."""

    under_independence: np.ndarray
    control_estimates: np.ndarray
    """The other estimates, of shape (estimate_count, row_count). Noisy for a single row."""

    def select_rows(self, rows: np.ndarray) -> "ExpectedMatches":
        return ExpectedMatches(self.under_independence[rows], self.control_estimates[:, rows])


@dataclass(frozen=True)
class DuplicateNullModel:
    within_class: ExpectedMatches
    overall: ExpectedMatches
    is_uninformative: np.ndarray
    """Mask of the rows whose cells are all missing or majority values, like sparse zeros."""


def estimate_expected_matches(
    values: np.ndarray, class_codes: np.ndarray, row_codes: np.ndarray
) -> DuplicateNullModel:
    """Estimate the chance matches of each row. Equal rows share a value of `row_codes`."""
    values = _merge_one_hot_columns(values)
    within_class, overall, is_uninformative = _estimate_from_independent_columns(
        values, class_codes
    )
    block_within_class, block_overall = _estimate_from_independent_blocks(values, class_codes)
    class_sizes = np.bincount(class_codes)[class_codes]
    other_class_matches = _count_equal_codes(row_codes) - _count_equal_codes(row_codes, class_codes)
    cross_class_estimate = other_class_matches * class_sizes / (len(values) - class_sizes).clip(1)
    controls = np.vstack([block_within_class, cross_class_estimate.astype(np.float32)])
    return DuplicateNullModel(
        ExpectedMatches(within_class, controls),
        ExpectedMatches(overall, block_overall),
        is_uninformative,
    )


def _merge_one_hot_columns(values: np.ndarray) -> np.ndarray:
    """Replace each run of mutually exclusive 0/1 columns by one column of level codes."""
    is_binary = np.all((values == 0) | (values == 1), axis=0)
    if not is_binary.any():
        return values
    columns: list[np.ndarray] = []
    run_length = 0
    for column, is_indicator in zip(values.T, is_binary.tolist(), strict=True):
        if is_indicator and run_length and not (column * columns[-1]).any():
            run_length += 1
            columns[-1] = columns[-1] + run_length * column
        else:
            run_length = int(is_indicator)
            columns.append(column)
    return np.array(columns).T


def _estimate_from_independent_columns(
    values: np.ndarray, class_codes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the expected matches within the class and overall, and the uninformative mask."""
    row_count, class_sizes = len(values), np.bincount(class_codes)[class_codes]
    within_class = np.log(class_sizes)
    overall = np.full(row_count, np.log(row_count))
    is_uninformative = np.ones(row_count, bool)
    for columns in iter_column_blocks(values):
        frequencies, class_frequencies = _compute_value_frequencies(columns, class_codes)
        overall += np.log(frequencies).sum(axis=0)
        within_class += np.log(class_frequencies).sum(axis=0)
        is_uninformative &= ((frequencies > 0.5) | np.isnan(columns)).all(axis=0)
    return np.exp(within_class), np.exp(overall), is_uninformative


def _compute_value_frequencies(
    columns: np.ndarray, class_codes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the frequency of each cell's value in its column: overall, and within its class."""
    value_codes = pd.factorize(hash_cells(columns, 0).ravel())[0]
    cell_class_codes = np.tile(class_codes, len(columns))
    within_class = _count_equal_codes(value_codes, cell_class_codes).reshape(columns.shape)
    overall = _count_equal_codes(value_codes).reshape(columns.shape)
    return overall / len(class_codes), within_class / np.bincount(class_codes)[class_codes]


def _estimate_from_independent_blocks(
    values: np.ndarray, class_codes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the expected matches within the class and overall, for multiple pairs of blocks.

    Among the rows that match a row outside two blocks, some differ in the first block, some in the
    second and some in both. In a 2 x 2 table of independent blocks, these three counts determine
    the fourth.
    """
    edges = np.unique(np.linspace(0, values.shape[1], _BLOCK_COUNT + 1).round().astype(int))
    block_hashes = [
        pd.util.hash_array(compute_row_hashes(values[:, start:stop]) + np.uint64(block_index))
        for block_index, (start, stop) in enumerate(pairwise(edges))
    ]
    block_count = len(block_hashes)

    @cache
    def count_matches_excluding(start: int, stop: int) -> np.ndarray:
        hashes = sum(block_hashes[:start] + block_hashes[stop:], np.zeros(len(values), np.uint64))
        codes = pd.factorize(hashes)[0]
        return np.array(
            [_count_equal_codes(codes, class_codes), _count_equal_codes(codes)], np.float32
        )

    full_splits = {(0, middle, block_count) for middle in range(1, block_count)}
    adjacent_splits = {(middle - 1, middle, middle + 1) for middle in range(1, block_count)}
    exact_matches = count_matches_excluding(0, 0)
    # Adding the mean size of a set of equal rows to the divisor makes the ratio nearly unbiased.
    set_counts = np.bincount(class_codes, 1 / exact_matches[0])
    mean_set_sizes = (np.bincount(class_codes) / set_counts)[class_codes]
    estimates = [np.zeros_like(exact_matches)]  # A single column cannot be split into blocks.
    for start, middle, stop in sorted(full_splits | adjacent_splits):
        first_differs = count_matches_excluding(start, middle) - exact_matches
        second_differs = count_matches_excluding(middle, stop) - exact_matches
        both_differ = (
            count_matches_excluding(start, stop) - first_differs - second_differs - exact_matches
        )
        estimates.append(
            first_differs * second_differs / (both_differ + mean_set_sizes.astype(np.float32))
        )
    within_class, overall = np.stack(estimates, axis=1)
    return within_class, overall


def _count_equal_codes(codes: np.ndarray, class_codes: np.ndarray | None = None) -> np.ndarray:
    """Count, for each element, the elements with the same code and, if given, the same class."""
    if class_codes is not None:
        codes = codes * (class_codes.max() + 1) + class_codes
    return np.bincount(codes)[codes]
