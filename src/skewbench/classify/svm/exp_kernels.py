"""The exponential function on SIMD vectors. A call to libm would not vectorize."""

import math
from typing import Any

from llvmlite import ir

from skewbench.native.pointers import intrinsic
from skewbench.native.simd import emit_fma, emit_select_if_greater, make_lanewise_operation

# Polynomials for (1 - 2^-x) / x on |x| <= 1/2, highest power first: a Chebyshev fit accurate to
# 5e-7 for float32, and the Taylor series for float64.
_FLOAT32_COEFFICIENTS = [
    0.001339086735,
    -0.009666373693,
    0.05550357104,
    -0.2402234894,
    0.6931471880,
]
_FLOAT64_COEFFICIENTS = [
    -((-math.log(2)) ** power) / math.factorial(power) for power in range(13, 0, -1)
]


def _emit_one_minus_exp2_neg(builder: Any, x: Any) -> Any:
    is_float32 = x.type.element == ir.FloatType()
    bit_width, mantissa_bits, exponent_bias, coefficients = (
        (32, 23, 127, _FLOAT32_COEFFICIENTS)
        if is_float32
        else (64, 52, 1023, _FLOAT64_COEFFICIENTS)
    )
    integer_type = ir.VectorType(ir.IntType(bit_width), x.type.count)

    def make_constant(value: float, vector_type: Any = x.type) -> Any:
        return vector_type([value] * vector_type.count)

    # 2^-x = power_of_two * 2^-fraction. Subtracting from `shift` rounds x and leaves the exponent
    # of `power_of_two` in the low bits. For x > 60 the result is 1 in either precision.
    x = emit_select_if_greater(builder, x, make_constant(60.0), make_constant(60.0), x)
    shift = make_constant(1.5 * 2**mantissa_bits + exponent_bias)
    shifted = builder.fsub(shift, x)
    fraction = builder.fadd(x, builder.fsub(shifted, shift))
    exponent = builder.shl(
        builder.bitcast(shifted, integer_type), make_constant(mantissa_bits, integer_type)
    )
    power_of_two = builder.bitcast(exponent, x.type)
    polynomial = make_constant(coefficients[0])
    for coefficient in coefficients[1:]:
        polynomial = emit_fma(builder, polynomial, fraction, make_constant(coefficient))
    return emit_fma(
        builder,
        polynomial,
        builder.fmul(fraction, power_of_two),
        builder.fsub(make_constant(1.0), power_of_two),
    )


@intrinsic
def compute_one_minus_exp2_neg(typing_context: Any, x: Any) -> Any:
    """Return 1 - 2^-x for x >= 0, with a small relative error even near 0."""
    return make_lanewise_operation(_emit_one_minus_exp2_neg, x)
