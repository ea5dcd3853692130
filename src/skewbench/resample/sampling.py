"""Random sampling and interpolation primitives of the resamplers."""

import numpy as np

from skewbench.resample.neighbors import find_nearest_neighbors
from skewbench.resample.training_set import SyntheticRows, TrainingSet
from skewbench.utils.param_validation import make_choice_constraint, make_range_constraint

OVERSAMPLING_PERCENT = make_range_constraint(0, 100_000) | make_choice_constraint(None)
UNDERSAMPLING_PERCENT = make_range_constraint(0, 100)


def convert_percent_to_count(row_count: int, percent: float) -> int:
    """Return `percent` percent of `row_count`, rounded half up."""
    return int(row_count * percent / 100 + 0.5)


def sample_without_replacement(
    row_indices: np.ndarray, percent: float, rng: np.random.Generator
) -> np.ndarray:
    return rng.choice(
        row_indices, convert_percent_to_count(len(row_indices), percent), replace=False
    )


def sample_duplicates(
    data: TrainingSet, row_indices: np.ndarray, percent: float | None, rng: np.random.Generator
) -> SyntheticRows:
    """Sample `percent` percent of one class's `row_indices` with replacement.

    `percent=None` samples as many rows as balance the classes.
    """
    row_count = (
        data.count_rows_to_balance(row_indices)
        if percent is None
        else convert_percent_to_count(len(row_indices), percent)
    )
    sampled_indices = rng.choice(row_indices, row_count) if len(row_indices) else row_indices
    return SyntheticRows(
        sampled_indices, sampled_indices, np.zeros(len(sampled_indices), np.float32)
    )


def generate_smote_rows(
    data: TrainingSet,
    base_indices: np.ndarray,
    *,
    candidate_indices: np.ndarray,
    percent: float | None,
    k: int,
    rng: np.random.Generator,
) -> SyntheticRows:
    """Interpolate from each base row to its `k` nearest rows among `candidate_indices`.

    `candidate_indices` must be ascending and contain `base_indices`.
    """
    neighbor_indices = find_nearest_neighbors(
        data.X[base_indices],
        data.X[candidate_indices],
        k,
        self_indices=np.searchsorted(candidate_indices, base_indices),
    )
    return interpolate_to_neighbors(
        data, base_indices, candidate_indices[neighbor_indices], percent=percent, k=k, rng=rng
    )


def interpolate_to_neighbors(
    data: TrainingSet,
    base_indices: np.ndarray,
    neighbor_indices: np.ndarray,
    *,
    percent: float | None,
    k: int,
    rng: np.random.Generator,
) -> SyntheticRows:
    """Generate `percent` / 100 rows per base row, each toward a random one of its neighbors.

    `neighbor_indices` has one row per base row. `percent=None` uses the multiple of 100 that comes
    closest to balancing the classes.
    """
    has_few_neighbors = len(base_indices) > 0 and neighbor_indices.shape[1] < k
    if neighbor_indices.size == 0:
        return SyntheticRows(
            base_indices[:0], base_indices[:0], np.empty(0, np.float32), has_few_neighbors
        )
    if percent is None:
        percent = 100 * int(data.count_rows_to_balance(base_indices) / len(base_indices) + 0.5)
    rows_per_base, remaining_percent = divmod(percent, 100)
    base_positions = np.arange(len(base_indices))
    sampled_positions = np.concatenate(
        [
            np.repeat(base_positions, int(rows_per_base)),
            sample_without_replacement(base_positions, remaining_percent, rng),
        ]
    )
    sampled_neighbors = neighbor_indices[
        sampled_positions, rng.integers(neighbor_indices.shape[1], size=len(sampled_positions))
    ]
    return SyntheticRows(
        base_indices[sampled_positions],
        sampled_neighbors,
        rng.random(len(sampled_positions), np.float32),
        has_few_neighbors,
    )
