"""Explicit SIMD vectors for Numba kernels.

LLVM does not keep a tile of accumulators in registers by itself, and vectorizes a floating-point
reduction only when it may reorder it. A `Vector` spans several registers of the target CPU and
operates lane by lane, so results do not depend on its width. Scalar operands are broadcast.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from skewbench.native.cpu import get_target_cpu
from skewbench.native.pointers import intrinsic

VECTOR_BYTES = get_target_cpu().vector_bytes
LANE_COUNT = VECTOR_BYTES // 4


class Vector(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        element_type = ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType()
        self.llvm_type = ir.VectorType(element_type, VECTOR_BYTES * 8 // dtype.bitwidth)
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, model_manager: Any, vector: Vector) -> None:
        super().__init__(model_manager, vector, vector.llvm_type)


def emit_broadcast(builder: Any, scalar: Any, vector_type: ir.VectorType) -> Any:
    first_lane = builder.insert_element(vector_type(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(
        first_lane, first_lane, ir.VectorType(ir.IntType(32), vector_type.count)(None)
    )


def emit_load(builder: Any, pointer: Any, index: Any, vector_type: ir.VectorType) -> Any:
    address = builder.bitcast(builder.gep(pointer, [index]), vector_type.as_pointer())
    return builder.load(address, align=4)


def emit_store(builder: Any, pointer: Any, index: Any, value: Any) -> None:
    address = builder.bitcast(builder.gep(pointer, [index]), value.type.as_pointer())
    builder.store(value, address, align=4)


def _emit_as_vector(
    context: Any, builder: Any, value: Any, operand_type: Any, vector_type: Vector
) -> Any:
    if operand_type == vector_type:
        return value
    return emit_broadcast(
        builder,
        context.cast(builder, value, operand_type, vector_type.dtype),
        vector_type.llvm_type,
    )


def _emit_intrinsic_call(builder: Any, name: str, return_type: Any, *args: Any) -> Any:
    vector_type = args[0].type
    name = f"llvm.{name}.v{vector_type.count}{vector_type.element.intrinsic_name}"
    signature = ir.FunctionType(return_type, [value.type for value in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def make_lanewise_operation(
    emit: Callable[..., Any], *operand_types: Any
) -> tuple[Any, Callable[..., Any]]:
    """Return the signature and code generator of an operation on vector and scalar operands."""
    vector_type = next(
        operand_type for operand_type in operand_types if isinstance(operand_type, Vector)
    )

    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = zip(args, signature.args, strict=True)
        return emit(
            builder,
            *(_emit_as_vector(context, builder, *operand, vector_type) for operand in operands),
        )

    return vector_type(*operand_types), emit_code


def _register_binary_operator(function: Callable[..., Any], emit: Callable[..., Any]) -> None:
    @type_callable(function)
    def make_typer(context: Any) -> Any:
        return lambda a, b: a if isinstance(a, Vector) else b if isinstance(b, Vector) else None

    def lower_operator(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return make_lanewise_operation(emit, *signature.args)[1](context, builder, signature, args)

    for operand_types in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
        lower_builtin(function, *operand_types)(lower_operator)


def emit_select_if_greater(builder: Any, a: Any, b: Any, if_true: Any, if_false: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), if_true, if_false)


def emit_fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _emit_intrinsic_call(builder, "fmuladd", a.type, a, b, c)


_register_binary_operator(operator.add, ir.IRBuilder.fadd)
_register_binary_operator(operator.sub, ir.IRBuilder.fsub)
_register_binary_operator(operator.mul, ir.IRBuilder.fmul)
_register_binary_operator(operator.truediv, ir.IRBuilder.fdiv)


@intrinsic
def select_max(typing_context: Any, a: Any, b: Any) -> Any:
    """Return the lanewise maximum, or `b` where either operand is NaN."""
    return make_lanewise_operation(
        lambda builder, a, b: emit_select_if_greater(builder, a, b, a, b), a, b
    )


@intrinsic
def select_if_greater(typing_context: Any, a: Any, b: Any, if_true: Any, if_false: Any) -> Any:
    """Return `if_true if a > b else if_false`, lane by lane."""
    return make_lanewise_operation(emit_select_if_greater, a, b, if_true, if_false)


@intrinsic
def multiply_add(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c."""
    return make_lanewise_operation(emit_fma, a, b, c)


@intrinsic
def broadcast_scalar(typing_context: Any, like: Any, value: Any) -> Any:
    """Return a vector filled with `value`, with the dtype of the pointer `like`."""
    vector_type = Vector(like.dtype)
    return vector_type(like, value), lambda context, builder, _, args: _emit_as_vector(
        context, builder, args[1], value, vector_type
    )


@intrinsic
def get_lane_indices(typing_context: Any) -> Any:
    vector_type = Vector(types.float32)
    return vector_type(), lambda *_: vector_type.llvm_type(
        [float(lane) for lane in range(LANE_COUNT)]
    )


@intrinsic
def reduce_max(typing_context: Any, vector: Any) -> Any:
    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = _emit_intrinsic_call(
            builder, "vector.reduce.fmax", vector.llvm_type.element, args[0]
        )
        result.fastmath.add("nnan")
        return result

    return vector.dtype(vector), emit_code


def _make_comparison_mask(
    comparison: str, vector: Vector, threshold: Any
) -> tuple[Any, Callable[..., Any]]:
    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        thresholds = _emit_as_vector(context, builder, args[1], threshold, vector)
        flags = builder.fcmp_ordered(comparison, args[0], thresholds)
        return builder.zext(
            builder.bitcast(flags, ir.IntType(vector.llvm_type.count)), ir.IntType(64)
        )

    return types.int64(vector, threshold), emit_code


@intrinsic
def mask_greater_equal(typing_context: Any, vector: Any, threshold: Any) -> Any:
    """Return a bitmask of the lanes that are >= `threshold`. Lane 0 is the lowest bit."""
    return _make_comparison_mask(">=", vector, threshold)


@intrinsic
def mask_greater(typing_context: Any, vector: Any, threshold: Any) -> Any:
    return _make_comparison_mask(">", vector, threshold)


@intrinsic
def count_trailing_zeros(typing_context: Any, bits: Any) -> Any:
    """Return the index of the lowest set bit. `bits` must be nonzero."""
    return bits(bits), lambda _, builder, __, args: builder.cttz(args[0], cgutils.true_bit)


@intrinsic
def count_set_bits(typing_context: Any, bits: Any) -> Any:
    return bits(bits), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def load_vector(typing_context: Any, pointer: Any, index: Any) -> Any:
    vector_type = Vector(pointer.dtype)

    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit_load(builder, args[0], args[1], vector_type.llvm_type)

    return vector_type(pointer, types.int64), emit_code


@intrinsic
def store_vector(typing_context: Any, pointer: Any, index: Any, vector: Any) -> Any:
    """Store `vector` at pointer[index], rounded to the pointer's dtype."""

    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        stored_type = ir.VectorType(context.get_value_type(pointer.dtype), vector.llvm_type.count)
        emit_store(builder, args[0], args[1], builder.fptrunc(args[2], stored_type))

    return types.void(pointer, types.int64, vector), emit_code


@intrinsic
def accumulate_vector(typing_context: Any, pointer: Any, index: Any, vector: Any) -> Any:
    """Add `vector` to the float64 values that start at pointer[index]."""

    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        float64_type = ir.VectorType(ir.DoubleType(), vector.llvm_type.count)
        previous = emit_load(builder, args[0], args[1], float64_type)
        total = builder.fadd(previous, builder.fpext(args[2], float64_type))
        emit_store(builder, args[0], args[1], total)

    return types.void(pointer, types.int64, vector), emit_code


@intrinsic
def prefetch_vector(typing_context: Any, pointer: Any, index: Any) -> Any:
    """Prefetch the vector at pointer[index] into the CPU cache. The address need not be valid."""

    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = builder.bitcast(builder.gep(args[0], [args[1]]), cgutils.voidptr_t)
        int32 = ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [start.type, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        for byte_offset in range(0, VECTOR_BYTES, 64):
            builder.call(
                function, [builder.gep(start, [int32(byte_offset)]), int32(0), int32(3), int32(1)]
            )

    return types.void(pointer, types.int64), emit_code
