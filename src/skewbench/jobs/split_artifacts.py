"""Save and load splits, each as bit masks of its training rows and its test rows."""

from dataclasses import astuple
from pathlib import Path

import numpy as np

from skewbench import artifact
from skewbench.model_selection.splits import Split
from skewbench.utils.seeds import SeedContext


def save_splits(path: str | Path, splits: list[Split], row_count: int) -> None:
    def pack_mask(row_indices: np.ndarray) -> np.ndarray:
        mask = np.zeros(row_count, bool)
        mask[row_indices] = True
        return np.packbits(mask)

    arrays = {
        "train": np.array([pack_mask(split.train) for split in splits]),
        "test": np.array([pack_mask(split.test) for split in splits]),
    }
    seeds = [astuple(split.seeds) for split in splits]
    artifact.save(path, {"seeds": seeds}, arrays)


def load_splits(path: str | Path) -> list[Split]:
    header, arrays = artifact.load(path)
    return [
        Split(
            np.flatnonzero(np.unpackbits(train_bits)),
            np.flatnonzero(np.unpackbits(test_bits)),
            SeedContext(*seed_fields),
        )
        for train_bits, test_bits, seed_fields in zip(
            arrays["train"], arrays["test"], header["seeds"], strict=True
        )
    ]
