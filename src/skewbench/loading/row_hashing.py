"""Hash cells and rows, to find duplicates in one pass."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

_BLOCK_CELL_COUNT = 2**20


def compute_row_hashes(values: np.ndarray) -> np.ndarray:
    """Return a 64-bit hash per row. Equal rows have equal hashes, and NaN equals NaN."""
    hashes = np.zeros(len(values), np.uint64)
    first_column_index = 0
    for columns in iter_column_blocks(values):
        hashes += hash_cells(columns, first_column_index).sum(axis=0)
        first_column_index += len(columns)
    return hashes


def iter_column_blocks(values: np.ndarray) -> Iterator[np.ndarray]:
    """Yield transposed blocks of columns, each of shape (block_width, row_count)."""
    block_width = max(1, _BLOCK_CELL_COUNT // len(values))
    for start in range(0, values.shape[1], block_width):
        yield np.ascontiguousarray(values[:, start : start + block_width].T)


def hash_cells(columns: np.ndarray, first_column_index: int) -> np.ndarray:
    """Hash each cell's value and column index, after canonicalizing the bits of -0.0 and NaN."""
    bits = np.where(np.isnan(columns), np.inf, columns + 0.0).view(np.uint64)
    salts = pd.util.hash_array(np.arange(first_column_index, first_column_index + len(columns)) + 1)
    return pd.util.hash_array((bits + salts[:, None]).ravel()).reshape(columns.shape)
