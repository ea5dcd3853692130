"""The SVM's inner loop: kernel values between two sets of rows, and their weighted sums.

Both SVM kernels are expressed as a distance D: 1 - 2^-|a - b|^2 for RBF (the points are prescaled
by gamma), or |a - b|^2 / 2 for linear. As the dual coefficients sum to zero, -D defines the same
problem as the kernel. D retains float32 precision when gamma is small, and computing it from
differences avoids cancellation.
"""

from typing import Any

from numba import float32, float64, int64

from skewbench.classify.svm.exp_kernels import compute_one_minus_exp2_neg
from skewbench.native import tiles
from skewbench.native.pointers import (
    Float32Pointer,
    Float64Pointer,
    Int64Pointer,
    cast_pointer,
    compile_internal,
    disable_unroll_and_inline,
    offset_pointer,
)
from skewbench.native.simd import (
    LANE_COUNT,
    VECTOR_BYTES,
    accumulate_vector,
    broadcast_scalar,
    load_vector,
    multiply_add,
    prefetch_vector,
    store_vector,
)
from skewbench.native.tiles import TILE_ROW_COUNT

BATCH_SIZE = 192
"""Number of source rows processed per panel while the panel is in the CPU cache."""
_ROWS_PER_SUM = 16  # Longer float32 sums accumulate too much rounding error.
_ROWS_PER_BLOCK = 48  # A multiple of both TILE_ROW_COUNT and _ROWS_PER_SUM.
_SQUARES_BUFFER_SIZE = _ROWS_PER_BLOCK * VECTOR_BYTES // 8


@compile_internal
def compute_batch_buffer_size(column_count: int) -> int:
    """Return the `scratch` size of `accumulate_distances`: squares, batch and batch masks."""
    return (
        _SQUARES_BUFFER_SIZE
        + BATCH_SIZE * column_count
        + BATCH_SIZE // TILE_ROW_COUNT * ((column_count + 63) >> 6)
    )


@compile_internal
def compute_panel_buffer_size(target_count: int, column_count: int) -> int:
    """Return the size that `pack_target_panels` fills. `target_count` is a multiple of 64."""
    return target_count * column_count + target_count // 8 * ((column_count + 63) >> 6)


@compile_internal
def _pack_panel_masks(
    mask: Int64Pointer,
    word_count: int,
    rows: Int64Pointer,
    row_count: int,
    padded_count: int,
    width: int,
    panel_masks: Int64Pointer,
) -> None:
    """Set each panel's mask to the bitwise OR of its rows' masks."""
    disable_unroll_and_inline()
    for word in range(word_count):
        for panel_start in range(0, padded_count, width):
            bits = 0
            for i in range(panel_start, panel_start + width):
                bits |= mask[rows[i if i < row_count else 0] * word_count + word]
            panel_masks[panel_start // width * word_count + word] = bits


def _make_distance_accumulator(dtype: Any) -> Any:
    lane_count = VECTOR_BYTES * 8 // dtype.bitwidth

    @compile_internal
    def accumulate_batches(
        is_linear: bool, points: Float64Pointer, column_count: int, mask: Int64Pointer,
        word_count: int, rows: Int64Pointer, weights: Float64Pointer, cache_offsets: Int64Pointer,
        source_count: int, panels: Float64Pointer, target_count: int, sums: Float64Pointer,
        cache: Float32Pointer, scratch: Float64Pointer, is_symmetric: bool,
    ) -> None:  # fmt: skip
        disable_unroll_and_inline()
        squares = cast_pointer(scratch, 0, dtype)
        batch = cast_pointer(scratch, _SQUARES_BUFFER_SIZE, dtype)
        batch_masks = cast_pointer(scratch, _SQUARES_BUFFER_SIZE + BATCH_SIZE * column_count, int64)
        padded_count = (target_count + LANE_COUNT - 1) & -LANE_COUNT
        for batch_start in range(0, source_count, BATCH_SIZE):
            batch_count = (
                source_count - batch_start
                if source_count - batch_start < BATCH_SIZE
                else BATCH_SIZE
            )
            tiles.pack_panels(
                points,
                column_count,
                offset_pointer(rows, batch_start),
                batch_count,
                batch_count,
                int64(TILE_ROW_COUNT),
                batch,
            )
            _pack_panel_masks(
                mask,
                word_count,
                offset_pointer(rows, batch_start),
                batch_count,
                batch_count,
                int64(TILE_ROW_COUNT),
                batch_masks,
            )
            prefetch_count = column_count * TILE_ROW_COUNT // batch_count + 1
            for start in range(batch_start if is_symmetric else 0, padded_count, lane_count):
                panel = offset_pointer(cast_pointer(panels, 0, dtype), start * column_count)
                prefetch_index = column_count
                panel_mask = cast_pointer(
                    panels, padded_count * column_count + start // lane_count * word_count, int64
                )
                tile_mask = batch_masks
                batch_stop = (
                    start + lane_count
                    if is_symmetric and start + lane_count < batch_start + batch_count
                    else batch_start + batch_count
                )
                for block_start in range(batch_start, batch_stop, _ROWS_PER_BLOCK):
                    block_stop = (
                        block_start + _ROWS_PER_BLOCK
                        if block_start + _ROWS_PER_BLOCK < batch_stop
                        else batch_stop
                    )
                    for row in range(block_start, block_stop, TILE_ROW_COUNT):
                        sources = offset_pointer(batch, (row - batch_start) * column_count)
                        tile_output = offset_pointer(squares, (row - block_start) * lane_count)
                        if word_count:
                            # Skipping columns defeats the hardware prefetcher.
                            for k in range(prefetch_index, prefetch_index + prefetch_count):
                                prefetch_vector(panel, k * lane_count)
                            prefetch_index += prefetch_count
                            loop_args = word_count, panel_mask, tile_mask
                            tiles.compute_masked_squared_distances(
                                panel, sources, loop_args, tile_output, lane_count
                            )
                            tile_mask = offset_pointer(tile_mask, word_count)
                        else:
                            tiles.compute_squared_distances(
                                panel, sources, (column_count,), tile_output, lane_count
                            )

                    for sum_start in range(block_start, block_stop, _ROWS_PER_SUM):
                        total = broadcast_scalar(panel, 0)
                        for row in range(
                            sum_start,
                            sum_start + _ROWS_PER_SUM
                            if sum_start + _ROWS_PER_SUM < block_stop
                            else block_stop,
                        ):
                            square = load_vector(squares, (row - block_start) * lane_count)
                            distance = (
                                square * 0.5 if is_linear else compute_one_minus_exp2_neg(square)
                            )
                            if cache_offsets[row] >= 0:
                                store_vector(cache, cache_offsets[row] + start, distance)
                                prefetch_vector(cache, cache_offsets[row] + start + lane_count)
                            total = multiply_add(distance, weights[row], total)
                        accumulate_vector(sums, start, total)

    return accumulate_batches


_accumulate_float32 = _make_distance_accumulator(float32)
_accumulate_float64 = _make_distance_accumulator(float64)


@compile_internal
def pack_target_panels(
    use_float64: bool, points: Float64Pointer, column_count: int, mask: Int64Pointer,
    word_count: int, rows: Int64Pointer, target_count: int, panels: Float64Pointer,
) -> None:  # fmt: skip
    """Transpose `rows` into panels one vector wide, padded with the first row, then their masks."""
    padded_count = (target_count + LANE_COUNT - 1) & -LANE_COUNT
    width = LANE_COUNT // 2 if use_float64 else LANE_COUNT
    if use_float64:
        tiles.pack_panels(points, column_count, rows, target_count, padded_count, width, panels)
    else:
        tiles.pack_panels(
            points,
            column_count,
            rows,
            target_count,
            padded_count,
            width,
            cast_pointer(panels, 0, float32),
        )
    _pack_panel_masks(
        mask,
        word_count,
        rows,
        target_count,
        padded_count,
        width,
        cast_pointer(panels, padded_count * column_count, int64),
    )


@compile_internal
def accumulate_distances(
    use_float64: bool, is_linear: bool, points: Float64Pointer, column_count: int,
    mask: Int64Pointer, word_count: int, rows: Int64Pointer, weights: Float64Pointer,
    cache_offsets: Int64Pointer, source_count: int, panels: Float64Pointer, target_count: int,
    sums: Float64Pointer, cache: Float32Pointer, scratch: Float64Pointer, is_symmetric: bool,
) -> None:  # fmt: skip
    """Add weights[i] * D(rows[i], t) to sums[t], for each target row t in `panels`.

    Row i of D is also stored at cache[cache_offsets[i]], unless that offset is negative. If
    `is_symmetric`, `panels` holds `rows` themselves and the offsets must be evenly spaced: the
    lower triangle of D is then copied from the upper, and `sums` is incomplete. `mask` and
    `word_count` come from a `SparsityMask`.
    """
    disable_unroll_and_inline()
    arguments = (
        is_linear, points, column_count, mask, word_count, rows, weights, cache_offsets,
        source_count, panels, target_count, sums, cache, scratch, is_symmetric,
    )  # fmt: skip
    if use_float64:
        _accumulate_float64(*arguments)
    else:
        _accumulate_float32(*arguments)
    for j in range(0, source_count if is_symmetric else 0, 8):
        for i in range(j + 8, source_count, 8):
            lower_block = offset_pointer(cache, cache_offsets[i] + j)
            tiles.transpose_block(
                offset_pointer(cache, i),
                offset_pointer(cache_offsets, j),
                1,
                lower_block,
                cache_offsets[1] - cache_offsets[0],
            )


@compile_internal
def accumulate_cached_distances(
    cache: Float32Pointer,
    cache_offsets: Int64Pointer,
    weights: Float64Pointer,
    source_count: int,
    sums: Float64Pointer,
    target_count: int,
) -> None:
    """Add the same sums as `accumulate_distances`, from the rows of D that it cached."""
    disable_unroll_and_inline()
    for start in range(0, source_count, 8):
        for t in range(0, target_count, LANE_COUNT):
            total = broadcast_scalar(cache, 0)
            for i in range(start, start + 8 if start + 8 < source_count else source_count):
                total = multiply_add(load_vector(cache, cache_offsets[i] + t), weights[i], total)
            accumulate_vector(sums, t, total)
