"""Declare Numba functions over raw pointers, which compile far faster than those over arrays."""

from collections.abc import Callable
from typing import Annotated, Any

from numba import cfunc, extending, njit, types

Float32Pointer = Annotated[Any, types.CPointer(types.float32)]
Float64Pointer = Annotated[Any, types.CPointer(types.float64)]
Int64Pointer = Annotated[Any, types.CPointer(types.int64)]
_NUMBA_SCALAR_TYPES = {bool: types.int64, int: types.int64, float: types.float64, None: types.void}

intrinsic: Any = extending.intrinsic  # Its type stub counts the typing context as an argument.
# Internal functions are never called from Python, so they need no wrappers.
NO_WRAPPER_OPTIONS: dict[str, Any] = {
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
compile_internal: Any = njit(error_model="numpy", **NO_WRAPPER_OPTIONS)


def export_kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` for `loader.load_kernels`, with its annotations as the signature."""
    *argument_types, return_type = (
        _NUMBA_SCALAR_TYPES[annotation]
        if annotation in _NUMBA_SCALAR_TYPES
        else annotation.__metadata__[0]
        for annotation in function.__annotations__.values()
    )
    return cfunc(return_type(*argument_types), error_model="numpy")(function)


@intrinsic
def cast_pointer(typing_context: Any, pointer: Any, index: Any, dtype: Any) -> Any:
    """Return the address of pointer[index] as a pointer to `dtype`."""
    result_type = types.CPointer(dtype.instance_type)

    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(builder.gep(args[0], [args[1]]), context.get_value_type(result_type))

    return result_type(pointer, types.int64, dtype), emit_code


@intrinsic
def offset_pointer(typing_context: Any, pointer: Any, index: Any) -> Any:
    """Return the address of pointer[index]."""
    return pointer(pointer, types.int64), lambda _, builder, __, args: builder.gep(
        args[0], [args[1]]
    )


@intrinsic
def disable_unroll_and_inline(typing_context: Any) -> Any:
    """Prevent LLVM from inlining the calling function or unrolling its loops.

    Loops over explicit vectors gain nothing from either. Both slow down compilation, and an
    unrolled tile spills AVX2 registers, which makes it 50% slower.
    """

    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.function.attributes.add("optsize")
        builder.function.attributes.add("noinline")

    return types.void(), emit_code
