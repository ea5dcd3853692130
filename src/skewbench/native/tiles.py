"""Tiled pairwise distances and dot products between two sets of rows.

Both sets are first packed into panels, which hold a few rows in column-major order: one set in
panels of one vector's width, the other in panels of `TILE_ROW_COUNT` rows. A tile is the result for
one panel of each. A function that computes tiles must call `disable_unroll_and_inline`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from skewbench.native.pointers import (
    Int64Pointer,
    compile_internal,
    disable_unroll_and_inline,
    intrinsic,
    offset_pointer,
)
from skewbench.native.simd import Vector, emit_broadcast, emit_fma, emit_load, emit_store

TILE_ROW_COUNT = 6
"""A tile's accumulators then fill 12 of AVX2's 16 registers, or 24 of AVX-512's 32."""


@contextmanager
def _emit_column_loop(builder: Any, column_count: Any) -> Iterator[Any]:
    with cgutils.for_range(builder, column_count) as loop:
        yield loop.index


@contextmanager
def _emit_masked_column_loop(
    builder: Any, word_count: Any, mask: Any, other_mask: Any
) -> Iterator[Any]:
    index_type = word_count.type
    with cgutils.for_range(builder, word_count) as word:
        mask_words = (builder.load(builder.gep(bits, [word.index])) for bits in (mask, other_mask))
        remaining_bits = cgutils.alloca_once_value(builder, index_type(0))
        builder.store(builder.or_(*mask_words), remaining_bits)
        condition, body, end = (
            builder.append_basic_block(name) for name in ("test", "body", "end")
        )
        builder.branch(condition)
        with builder.goto_block(condition):
            bits = builder.load(remaining_bits)
            builder.cbranch(builder.icmp_unsigned("!=", bits, index_type(0)), body, end)
        builder.position_at_end(body)
        builder.store(builder.and_(bits, builder.sub(bits, index_type(1))), remaining_bits)
        yield builder.add(
            builder.mul(word.index, index_type(64)), builder.cttz(bits, cgutils.true_bit)
        )
        builder.branch(condition)
        builder.position_at_end(end)


def _make_tile_intrinsic(emit_term: Callable[..., Any], emit_loop: Callable[..., Any]) -> Any:
    @intrinsic
    def compute_tile(
        typing_context: Any,
        wide_panel: Any,
        narrow_panel: Any,
        loop_args: Any,
        output: Any,
        stride: Any,
    ) -> Any:
        """For each row of `narrow_panel`, store a vector of sums over columns, `stride` apart."""
        vector_type = Vector(wide_panel.dtype).llvm_type

        def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
            wide_panel, narrow_panel, loop_args, output, stride = args
            index_type = stride.type
            accumulators = [
                cgutils.alloca_once_value(builder, vector_type(None)) for _ in range(TILE_ROW_COUNT)
            ]
            with emit_loop(builder, *cgutils.unpack_tuple(builder, loop_args)) as k:
                column = emit_load(
                    builder, wide_panel, builder.mul(k, index_type(vector_type.count)), vector_type
                )
                start = builder.gep(narrow_panel, [builder.mul(k, index_type(TILE_ROW_COUNT))])
                for i, accumulator in enumerate(accumulators):
                    value = builder.load(builder.gep(start, [index_type(i)]))
                    operands = (
                        column,
                        emit_broadcast(builder, value, vector_type),
                        builder.load(accumulator),
                    )
                    builder.store(emit_term(builder, *operands), accumulator)
            for i, accumulator in enumerate(accumulators):
                emit_store(
                    builder, output, builder.mul(stride, index_type(i)), builder.load(accumulator)
                )

        return types.void(wide_panel, narrow_panel, loop_args, output, types.int64), emit_code

    return compute_tile


def _emit_squared_difference_sum(builder: Any, a: Any, b: Any, total: Any) -> Any:
    difference = builder.fsub(a, b)
    return emit_fma(builder, difference, difference, total)


# `loop_args` is (column_count,), or (word_count, mask, other_mask) for the masked variant, which
# visits the columns whose bit is set in either mask.
compute_dot_products = _make_tile_intrinsic(emit_fma, _emit_column_loop)
compute_squared_distances = _make_tile_intrinsic(_emit_squared_difference_sum, _emit_column_loop)
compute_masked_squared_distances = _make_tile_intrinsic(
    _emit_squared_difference_sum, _emit_masked_column_loop
)


@intrinsic
def transpose_block(
    typing_context: Any, source: Any, rows: Any, source_stride: Any, output: Any, stride: Any
) -> Any:
    """Set output[j * stride + i] = source[rows[i] * source_stride + j] for i, j < 8.

    Stores are in ascending order of j.
    """

    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        source, rows, source_stride, output, stride = args
        index_type = source_stride.type
        source_type, output_type = (
            ir.VectorType(context.get_value_type(signature.args[i].dtype), 8) for i in (0, 3)
        )
        vectors = []
        for i in range(8):
            start = builder.mul(builder.load(builder.gep(rows, [index_type(i)])), source_stride)
            vectors.append(
                builder.fptrunc(emit_load(builder, source, start, source_type), output_type)
            )
        shuffle_type = ir.VectorType(ir.IntType(32), 8)
        for block_size in 4, 2, 1:  # Swap the off-diagonal blocks of this size.
            upper_shuffle = shuffle_type(
                [8 + j - block_size if j & block_size else j for j in range(8)]
            )
            lower_shuffle = shuffle_type(
                [8 + j if j & block_size else j + block_size for j in range(8)]
            )
            pairs = [(vectors[i & ~block_size], vectors[i | block_size]) for i in range(8)]
            vectors = [
                builder.shuffle_vector(*pair, lower_shuffle if i & block_size else upper_shuffle)
                for i, pair in enumerate(pairs)
            ]
        for j, vector in enumerate(vectors):
            emit_store(builder, output, builder.mul(stride, index_type(j)), vector)

    return types.void(source, rows, types.int64, output, types.int64), emit_code


@compile_internal
def pack_panels(
    points: Any,
    column_count: int,
    rows: Int64Pointer,
    row_count: int,
    padded_count: int,
    width: int,
    panels: Any,
) -> None:
    """Pack points[rows] into panels of `width` rows, padded to `padded_count` with the first row.

    `width` is `TILE_ROW_COUNT` or a multiple of 8. What `transpose_block` writes beyond a width of
    `TILE_ROW_COUNT` is overwritten by the next store.
    """
    disable_unroll_and_inline()
    for panel_start in range(0, padded_count, width):
        for start in range(panel_start, panel_start + width, 8):
            output = offset_pointer(panels, panel_start * column_count + start - panel_start)
            transposed_count = column_count & -8 if start + 8 <= row_count else 0
            for k in range(0, transposed_count, 8):
                transpose_block(
                    offset_pointer(points, k),
                    offset_pointer(rows, start),
                    column_count,
                    offset_pointer(output, k * width),
                    width,
                )
            for k in range(transposed_count, column_count):
                for i in range(8 if width > 8 else width):
                    row = rows[start + i if start + i < row_count else 0]
                    output[k * width + i] = points[row * column_count + k]
