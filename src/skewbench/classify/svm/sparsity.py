"""Bitmasks of the values that differ from their column's mode, as in one-hot or count data.

A column in which two rows both equal the mode adds exactly zero to their distance. So the solver
skips the columns in which no row of a tile has its bit set, with identical results.
"""

from dataclasses import dataclass

import numpy as np

_SAMPLE_SIZE = 64


@dataclass(frozen=True)
class SparsityMask:
    bits: np.ndarray
    """Shape (n_rows, word_count), one bit per column. No words if too few columns are sparse."""
    sort_keys: np.ndarray
    """Shape (n_rows,). Rows with similar keys have similar masks."""

    @property
    def word_count(self) -> int:
        return self.bits.shape[1]

    def order_rows(self, rows: np.ndarray) -> np.ndarray:
        """Return a permutation of `rows` that makes rows with similar masks adjacent."""
        return np.argsort(self.sort_keys[rows]) if self.word_count else np.arange(len(rows))


EMPTY_SPARSITY_MASK = SparsityMask(np.empty((0, 0), np.int64), np.empty(0, np.uint64))


def compute_sparsity_mask(points: np.ndarray) -> SparsityMask:
    row_count, column_count = points.shape
    if row_count < 16 * _SAMPLE_SIZE or column_count < 16:
        return EMPTY_SPARSITY_MASK
    sample = points[:: row_count // _SAMPLE_SIZE]
    sparse_columns = np.flatnonzero((sample[1:] == sample[:-1]).mean(axis=0) > 0.8)
    if 4 * len(sparse_columns) < column_count:
        return EMPTY_SPARSITY_MASK
    # Nothing equals NaN, so the bits of dense columns are always set.
    modes = np.full(column_count, np.nan)
    modes[sparse_columns] = np.sort(sample[:, sparse_columns], axis=0)[len(sample) // 2]
    differs_from_mode = points != modes
    sparsest_columns = sparse_columns[
        np.argsort(differs_from_mode[::8].sum(axis=0)[sparse_columns], kind="stable")[:64]
    ]
    return SparsityMask(
        _pack_bits(differs_from_mode),
        _pack_bits(differs_from_mode.take(sparsest_columns[::-1], axis=1))[:, 0].view(np.uint64),
    )


def _pack_bits(flags: np.ndarray) -> np.ndarray:
    packed = np.packbits(flags, axis=1, bitorder="little")
    return np.pad(packed, [(0, 0), (0, -packed.shape[1] % 8)]).view("<i8")
