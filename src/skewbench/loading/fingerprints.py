"""Hashes that let a model recognize its training rows and subjects without storing them."""

import re
from base64 import b64decode, b64encode
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from skewbench.io.cells import make_match_key
from skewbench.loading.checks.dependence.neighbors import sample_columns, sample_indices
from skewbench.loading.groups import GroupColumn
from skewbench.loading.row_hashing import compute_row_hashes

_DEPENDENCE_ALLOWANCE = 1000
"""Factor by which correlated columns may match more often than independent columns."""


def compute_fingerprints(
    values: np.ndarray,
    y: np.ndarray,
    sampling_units: np.ndarray,
    ids: list[str] | None,
    group: GroupColumn | None,
) -> dict[str, Any]:
    """Compute `Schema.fingerprints`. Models store these, so the hash functions must not change."""
    row_hashes = compute_row_fingerprints(values)
    fingerprints = {
        "rows": encode_hashes(row_hashes),
        "table": str(row_hashes.sum()),
        "match_rate": _estimate_match_rate(values, row_hashes, sampling_units),
    }
    if group:
        fingerprints["groups"] = encode_hashes(hash_ids(list(set(group.raw_values) - {""})))
        fingerprints["group_uses_stem"] = group.uses_stem
    if ids:
        has_id, id_hashes = np.array(ids, object) != "", hash_ids(ids)
        fingerprints["ids"] = encode_hashes(id_hashes[has_id])
        fingerprints["labeled_ids"] = encode_hashes(hash_with_labels(id_hashes, y)[has_id])
        fingerprints["ids_are_sequential"] = _is_sequential(ids)
        fingerprints["class_fractions"] = (np.bincount(y) / len(y)).tolist()
    return fingerprints


def compute_row_fingerprints(values: np.ndarray) -> np.ndarray:
    """Hash rows in single precision, since a transform's last bit can vary between CPUs."""
    with np.errstate(over="ignore"):
        return compute_row_hashes(values.astype(np.float32).astype(np.float64))


def hash_ids(ids: Sequence[str]) -> np.ndarray:
    # Fast path: most IDs are plain integers, which are their own match key.
    match_keys = [
        text if text.isdecimal() and text[0] != "0" else make_match_key(text) for text in ids
    ]
    return pd.util.hash_array(np.array(match_keys, object), categorize=False)


def hash_with_labels(hashes: np.ndarray, y: np.ndarray) -> np.ndarray:
    return pd.util.hash_array(hashes + y.astype(np.uint64))


def encode_hashes(hashes: np.ndarray) -> str:
    return b64encode(np.sort(pd.unique(hashes)).astype("<u8").tobytes()).decode()


def match_hashes(hashes: np.ndarray, encoded: str) -> np.ndarray:
    """Return a mask of the `hashes` that are in `encoded`, a result of `encode_hashes`."""
    return np.isin(hashes, np.frombuffer(b64decode(encoded), "<u8"))


def _estimate_match_rate(
    values: np.ndarray, row_hashes: np.ndarray, sampling_units: np.ndarray
) -> float:
    """Estimate the probability that an independent row equals some training row."""
    row_codes, unit_count = pd.factorize(row_hashes)[0], sampling_units.max() + 1
    unit_counts = np.bincount(pd.unique(row_codes * unit_count + sampling_units) // unit_count)
    # Good-Turing estimate.
    observed_rate = unit_counts[unit_counts > 1].sum() / unit_counts.sum()
    sample = values[sample_indices(np.arange(len(values)), 1000)]
    log_rate = np.log(_DEPENDENCE_ALLOWANCE * len(values))
    for column in sample_columns(sample, np.zeros(values.shape[1], bool))[0].T[:100]:
        counts = np.unique(column, return_counts=True)[1]
        log_rate += np.log((counts @ (counts - 1) + 2) / (len(column) * (len(column) - 1) + 2))
    return float(min(1, observed_rate + min(np.exp(log_rate), 3 / len(values))))


def _is_sequential(ids: list[str]) -> bool:
    """Return whether `ids` count up from 0 or 1, so another file may reuse them by coincidence."""
    numbers = [int(digits[-1]) for text in ids if (digits := re.findall(r"\d{1,18}", text))]
    return len(numbers) > len(ids) / 2 and min(numbers) <= len(ids) and max(numbers) <= 3 * len(ids)
