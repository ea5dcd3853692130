"""Fit a row to the line segments between its neighbors, within each column's rounding error."""

import numpy as np

from skewbench.loading.checks.dependence.neighbors import (
    EuclideanSpace,
    center_columns,
    sample_indices,
)

NO_SEGMENT = -1
_TOLERANCE = 1.5
"""In rounding steps: the row and both endpoints may each have been rounded or truncated."""
_MIN_ENDPOINT_DISTANCE = 4
"""In rounding steps. If a row is closer to an endpoint, either could be the original."""
_MIN_RELATIVE_STEP = 1e-4
"""In standard deviations. It covers values that were stored with six significant digits."""
_MAX_DECIMALS = 12
_MIN_ORIGINAL_COUNT = 20
_ENDPOINT_COUNT = 24
_VERIFIED_SEGMENT_COUNT = 6
_MAX_COLUMNS = 64
_BLOCK_ROWS = 500


class SegmentFitter:
    """Fit rows to segments whose endpoints are outside the row's own group.

    `rounding_steps` is the result of `estimate_rounding_steps`.
    """

    def __init__(self, values: np.ndarray, groups: np.ndarray, rounding_steps: np.ndarray) -> None:
        centered = center_columns(values)
        deviations = np.sqrt(np.einsum("ij,ij->j", centered, centered) / len(values))
        deviations[deviations == 0] = 1
        # A sampler searches for neighbors either before or after the columns are scaled.
        self.spaces = [EuclideanSpace(centered / scale) for scale in (deviations, deviations.max())]
        columns = sample_indices(np.arange(values.shape[1]), _MAX_COLUMNS)
        self.points = centered.take(columns, axis=1)
        self.points /= rounding_steps[columns]
        self.groups = groups

    def fit_segments(
        self, queries: np.ndarray, endpoint_masks: list[np.ndarray], *, allow_near: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each query's surprisal (or `NO_SEGMENT`) and the endpoints of its best segment.

        The surprisal is the negative log probability that a row near the segment fits it by chance.
        """
        neighbors = [
            space.find_neighbors(queries, _ENDPOINT_COUNT, self.groups, mask)
            for space in self.spaces
            for mask in endpoint_masks
        ]
        indices = np.hstack([nearest.indices for nearest in neighbors])
        is_valid = np.isfinite(np.hstack([nearest.distances for nearest in neighbors]))
        endpoints = np.sort(np.where(is_valid, indices, -1), axis=1)
        endpoints[:, 1:][np.diff(endpoints) == 0] = -1
        # Trim the padding: the spaces mostly agree, and the cost is quadratic in the endpoints.
        endpoints.sort(axis=1)
        endpoints = endpoints[:, -max(2, np.sum(endpoints >= 0, axis=1).max()) :]
        blocks = [
            self._fit_block(queries[rows], endpoints[rows], allow_near)
            for rows in np.array_split(np.arange(len(queries)), 1 + len(queries) // _BLOCK_ROWS)
        ]
        surprisals, segments = map(np.concatenate, zip(*blocks, strict=True))
        return surprisals, segments

    def _fit_block(
        self, queries: np.ndarray, endpoints: np.ndarray, allow_near: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        offsets = self.points[endpoints] - self.points[queries, None]
        is_valid = np.abs(offsets).max(axis=2) >= _MIN_ENDPOINT_DISTANCE
        if allow_near:  # Of two nearly equal rows, the earlier one counts as the original.
            is_valid |= endpoints < queries[:, None]
        is_valid &= endpoints >= 0
        first, second = np.triu_indices(endpoints.shape[1], 1)
        products = offsets @ offsets.transpose(0, 2, 1)
        squared_norms, pair_products = np.einsum("ijj->ij", products), products[:, first, second]
        squared_lengths = np.maximum(
            squared_norms[:, first] + squared_norms[:, second] - 2 * pair_products, 1e-9
        )
        projections = squared_norms[:, first] - pair_products
        positions = np.clip(projections / squared_lengths, 0, 1)
        residuals = squared_norms[:, first] - positions * (
            2 * projections - positions * squared_lengths
        )
        residuals[~(is_valid[:, first] & is_valid[:, second])] = np.inf

        segment_count = min(_VERIFIED_SEGMENT_COUNT, len(first))
        rows = np.arange(len(queries))[:, None]
        best_pairs = np.argpartition(residuals, segment_count - 1, axis=1)[:, :segment_count]
        starts = offsets[rows, first[best_pairs]]
        spans = offsets[rows, second[best_pairs]] - starts
        errors = np.abs(starts + positions[rows, best_pairs, None] * spans).max(axis=2)
        log_spans = np.log(np.maximum(np.abs(spans) / (2 * _TOLERANCE), 1))
        surprisals = log_spans.sum(axis=2) - log_spans.max(axis=2)
        surprisals[(errors > _TOLERANCE) | np.isinf(residuals[rows, best_pairs])] = NO_SEGMENT
        best_pair = best_pairs[rows, surprisals.argmax(axis=1)[:, None]]
        segments = endpoints[rows, np.hstack([first[best_pair], second[best_pair]])]
        return surprisals.max(axis=1), segments


def estimate_rounding_steps(values: np.ndarray) -> np.ndarray:
    sample = np.nan_to_num(values[sample_indices(np.arange(len(values)), 1000)])
    rounding_steps = 10.0 ** -count_decimals(sample).max(axis=0)
    return np.maximum(rounding_steps, _MIN_RELATIVE_STEP * sample.std(axis=0))


def has_extra_decimals(values: np.ndarray, originals: np.ndarray) -> np.ndarray:
    """Flag rows with more decimals than `originals`, such as 0.4 in a column of 0 and 1."""
    if len(originals) < _MIN_ORIGINAL_COUNT:
        return np.zeros(len(values), bool)
    # The precision of a constant column is unknown.
    is_nonconstant = np.fmin.reduce(originals, axis=0) < np.fmax.reduce(originals, axis=0)
    has_more_decimals = count_decimals(values) > count_decimals(originals).max(axis=0)
    return np.any(has_more_decimals & is_nonconstant, axis=1)


def count_decimals(values: np.ndarray) -> np.ndarray:
    """Count the decimal places of each cell, capped at `_MAX_DECIMALS`."""
    counts = np.zeros(values.shape, int)
    for decimals in range(_MAX_DECIMALS):
        scaled = values * 10.0**decimals
        counts += np.abs(scaled - scaled.round()) > 1e-12 * np.abs(scaled)
    return counts
