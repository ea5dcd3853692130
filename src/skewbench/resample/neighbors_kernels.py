"""Numba kernels that find exact nearest neighbors from float32 similarities or candidates."""

from typing import Any

from numba import float32, int64, njit

from skewbench.native.pointers import (
    NO_WRAPPER_OPTIONS,
    Float32Pointer,
    Float64Pointer,
    Int64Pointer,
    compile_internal,
    disable_unroll_and_inline,
    export_kernel,
    offset_pointer,
)
from skewbench.native.simd import (
    LANE_COUNT,
    broadcast_scalar,
    count_set_bits,
    count_trailing_zeros,
    load_vector,
    mask_greater_equal,
    reduce_max,
    select_if_greater,
    select_max,
    store_vector,
)
from skewbench.native.tiles import TILE_ROW_COUNT, compute_dot_products, pack_panels

# A block of similarities of this shape fits in a per-core CPU cache.
_QUERY_BLOCK_SIZE, _REFERENCE_BLOCK_SIZE = 8 * TILE_ROW_COUNT, 1024
# An odd multiple of the cache line size avoids conflict misses.
_STRIDE = _REFERENCE_BLOCK_SIZE + 16
_MIN_SIMILARITY = -1e30
_UNDERFLOW_MARGIN = 1e-33


@njit(fastmath={"reassoc"}, **NO_WRAPPER_OPTIONS)
def _add_reassociable(total: float, term: float) -> float:
    """Add with reassociation, so that a sum vectorizes while its terms keep strict semantics."""
    return total + term


@compile_internal
def _compute_squared_distance(
    a: Float64Pointer, i: int, b: Float64Pointer, j: int, column_count: int
) -> float:
    total = 0.0
    for column in range(column_count):
        difference = a[i * column_count + column] - b[j * column_count + column]
        total = _add_reassociable(total, difference * difference)
    # Keep 36 bits, so that distances which differ by rounding error alone are ties.
    split = total * 131073.0
    return split - (split - total)


@compile_internal
def _insert_neighbor(
    distances: Float64Pointer,
    neighbor_indices: Int64Pointer,
    offset: int,
    k: int,
    distance: float,
    j: int,
) -> None:
    """Insert row `j` into the `k` sorted entries from `offset`. The lower index wins a tie."""
    position = offset + k
    while position > offset and (
        distance < distances[position - 1]
        or (distance == distances[position - 1] and j < neighbor_indices[position - 1])
    ):
        position -= 1
        if position + 1 < offset + k:
            distances[position + 1], neighbor_indices[position + 1] = (
                distances[position],
                neighbor_indices[position],
            )
    if position < offset + k:
        distances[position], neighbor_indices[position] = distance, j


@compile_internal
def _compute_strided_maxima(
    values: Float32Pointer, size: int, threshold: float, maxima: Float32Pointer
) -> int:
    """Set maxima[i] = max(values[i:size:64]), and return how many maxima are >= `threshold`."""
    count = 0
    for lane in range(0, 64, LANE_COUNT):
        maximum = broadcast_scalar(values, _MIN_SIMILARITY)
        for start in range(lane, size, 64):
            maximum = select_max(maximum, load_vector(values, start))
        store_vector(maxima, lane, maximum)
        count += count_set_bits(mask_greater_equal(maximum, threshold))
    return count


@compile_internal
def _find_top_threshold(maxima: Float32Pointer, count: int) -> float:
    """Return the `count`-th largest distinct value of the 64 maxima."""
    threshold = -_MIN_SIMILARITY
    for _ in range(count):
        best = broadcast_scalar(maxima, _MIN_SIMILARITY)
        for lane in range(0, 64, LANE_COUNT):
            best = select_max(
                best,
                select_if_greater(
                    threshold, load_vector(maxima, lane), load_vector(maxima, lane), _MIN_SIMILARITY
                ),
            )
        threshold = reduce_max(best)
    return threshold


@compile_internal
def _tighten_threshold(min_similarity: Any, base: float, distance: float) -> Any:
    """Raise `min_similarity` to the similarity that a row within squared `distance` must have."""
    required_similarity = float32((base - distance) / 2)
    return required_similarity if required_similarity > min_similarity else min_similarity


@export_kernel
def rescale_to_float32(
    X: Float64Pointer, center: Float64Pointer, X_scaled: Float32Pointer,
    squared_norms: Float64Pointer, row_count: int, column_count: int, scale: float,
) -> None:  # fmt: skip
    factor = 1 / scale
    for row in range(row_count):
        total = 0.0
        for column in range(column_count):
            value = (X[row * column_count + column] - center[column]) * factor
            X_scaled[row * (column_count + 1) + column] = value
            total = _add_reassociable(total, value * value)
        squared_norms[row] = total


@export_kernel
def pack_reference_panels(
    X_scaled: Float32Pointer,
    order: Int64Pointer,
    row_count: int,
    padded_count: int,
    packed_column_count: int,
    panels: Float32Pointer,
) -> None:
    """Pack the scaled reference rows, with padding rows that are far from every query."""
    pack_panels(
        X_scaled, packed_column_count, order, row_count, padded_count, int64(LANE_COUNT), panels
    )
    for j in range(row_count, padded_count):
        panels[
            (j & -LANE_COUNT) * packed_column_count
            + (packed_column_count - 1) * LANE_COUNT
            + (j & (LANE_COUNT - 1))
        ] = _MIN_SIMILARITY


@export_kernel
def compute_scratch_size(query_count: int, packed_column_count: int) -> int:
    return _QUERY_BLOCK_SIZE * _STRIDE + 64 + (query_count + TILE_ROW_COUNT) * packed_column_count


@export_kernel
def search_neighbors(
    queries: Float64Pointer, reference: Float64Pointer, self_indices: Int64Pointer,
    scaled_queries: Float32Pointer, squared_norms: Float64Pointer, distances: Float64Pointer,
    neighbor_indices: Int64Pointer, panels: Float32Pointer, order: Int64Pointer,
    scratch: Float32Pointer, query_count: int, row_count: int, column_count: int, k: int,
    relative_error: float, scale: float,
) -> None:  # fmt: skip
    """Prune rows by similarity (a float32 dot product), and rank the rest by exact distance.

    After division by `scale`, a squared distance is at least (1 - relative_error) *
    squared_norms[i] - 2 * similarity, and exceeds this bound by less than 2 * relative_error *
    (squared_norms[i] + the squared norm of row j).
    """
    disable_unroll_and_inline()
    packed_column_count = column_count + 1
    maxima = offset_pointer(scratch, _QUERY_BLOCK_SIZE * _STRIDE)
    query_panels = offset_pointer(maxima, 64)
    pack_panels(
        scaled_queries,
        packed_column_count,
        order,
        query_count,
        query_count,
        int64(TILE_ROW_COUNT),
        query_panels,
    )
    for reference_start in range(0, row_count, _REFERENCE_BLOCK_SIZE):
        block_width = (
            _REFERENCE_BLOCK_SIZE
            if reference_start + _REFERENCE_BLOCK_SIZE < row_count
            else (row_count - reference_start + 63) & -64
        )
        for query_start in range(0, query_count, _QUERY_BLOCK_SIZE):
            query_stop = (
                query_start + _QUERY_BLOCK_SIZE
                if query_start + _QUERY_BLOCK_SIZE < query_count
                else query_count
            )
            for start in range(0, block_width, LANE_COUNT):
                panel = offset_pointer(panels, (reference_start + start) * packed_column_count)
                for i in range(query_start, query_stop, TILE_ROW_COUNT):
                    tile_output = offset_pointer(scratch, (i - query_start) * _STRIDE + start)
                    compute_dot_products(
                        panel,
                        offset_pointer(query_panels, i * packed_column_count),
                        (packed_column_count,),
                        tile_output,
                        _STRIDE,
                    )

            for i in range(query_start, query_stop):
                similarities, offset = offset_pointer(scratch, (i - query_start) * _STRIDE), i * k
                base = (1 - relative_error) * squared_norms[i] - _UNDERFLOW_MARGIN
                min_similarity = _tighten_threshold(
                    float32(_MIN_SIMILARITY), base, distances[offset + k - 1] / (scale * scale)
                )
                candidate_count = _compute_strided_maxima(
                    similarities, block_width, min_similarity, maxima
                )
                # Cheaper than computing all their exact distances.
                if candidate_count > k + 4 and relative_error < 0.2:
                    threshold = _find_top_threshold(maxima, k + 1)
                    # Row j's squared norm is at most 2 * (the query's + their squared distance).
                    max_distance = (
                        base
                        - 2 * threshold
                        + 6 * relative_error * squared_norms[i]
                        + 2 * _UNDERFLOW_MARGIN
                    )
                    min_similarity = _tighten_threshold(
                        min_similarity, base, max_distance / (1 - 4 * relative_error)
                    )
                for start in range(0, block_width if candidate_count else 0, LANE_COUNT):
                    candidate_bits = mask_greater_equal(
                        load_vector(similarities, start), min_similarity
                    )
                    while candidate_bits:
                        j = reference_start + start + count_trailing_zeros(candidate_bits)
                        candidate_bits &= candidate_bits - 1
                        if j < row_count and j != self_indices[i]:
                            distance = _compute_squared_distance(
                                queries, i, reference, j, column_count
                            )
                            _insert_neighbor(distances, neighbor_indices, offset, k, distance, j)
                            min_similarity = _tighten_threshold(
                                min_similarity, base, distances[offset + k - 1] / (scale * scale)
                            )


@export_kernel
def rank_candidates(
    queries: Float64Pointer, reference: Float64Pointer, self_indices: Int64Pointer,
    candidates: Int64Pointer, distances: Float64Pointer, neighbor_indices: Int64Pointer,
    query_count: int, candidate_count: int, column_count: int, k: int,
) -> None:  # fmt: skip
    """Select each query's `k` nearest candidates by exact distance."""
    for i in range(query_count):
        for position in range(i * candidate_count, (i + 1) * candidate_count):
            if candidates[position] != self_indices[i]:
                distance = _compute_squared_distance(
                    queries, i, reference, candidates[position], column_count
                )
                _insert_neighbor(
                    distances, neighbor_indices, i * k, k, distance, candidates[position]
                )
