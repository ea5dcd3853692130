"""Store the outputs of many splits in one artifact. Array shapes may differ between splits."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from skewbench import artifact


class SplitRecord(NamedTuple):
    """The output of one stage for one split."""

    metadata: dict[str, Any]
    arrays: artifact.Arrays


def save_split_records(
    path: str | Path, header: artifact.Header, records: list[SplitRecord]
) -> None:
    metadata, arrays = zip(*records, strict=True)
    shapes = {name: [split_arrays[name].shape for split_arrays in arrays] for name in arrays[0]}
    flat_arrays = {
        name: np.concatenate([split_arrays[name].ravel() for split_arrays in arrays])
        for name in shapes
    }
    artifact.save(path, {**header, "notes": metadata, "shapes": shapes}, flat_arrays)


def load_split_records(path: str | Path) -> tuple[artifact.Header, list[SplitRecord]]:
    header, flat_arrays = artifact.load(path)
    records = [SplitRecord(metadata, {}) for metadata in header.pop("notes")]
    for name, shapes in header.pop("shapes").items():
        start = 0
        for record, shape in zip(records, shapes, strict=True):
            stop = start + math.prod(shape)
            record.arrays[name] = flat_arrays[name][start:stop].reshape(shape)
            start = stop
    return header, records
