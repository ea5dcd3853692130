"""Working set selection and sequential minimal optimization (SMO).

Each row has a signed `dual` coefficient between `lower` and `upper`, and the `gradient` of the
maximized objective with respect to it. At the optimum, no dual that can increase has a greater
gradient than a dual that can decrease.
"""

from numba import float32, int64

from skewbench.native.pointers import (
    Float32Pointer,
    Float64Pointer,
    Int64Pointer,
    cast_pointer,
    compile_internal,
    disable_unroll_and_inline,
)
from skewbench.native.simd import (
    LANE_COUNT,
    broadcast_scalar,
    count_set_bits,
    count_trailing_zeros,
    get_lane_indices,
    load_vector,
    mask_greater,
    multiply_add,
    reduce_max,
    select_if_greater,
    select_max,
    store_vector,
)

LARGE_VALUE = 1e30
_MIN_CURVATURE = 1e-12  # The curvature between duplicate rows is zero.
_BOUND_SNAP_FACTOR = 1 - 1e-13  # Snaps a dual to its bound despite rounding error.


@compile_internal
def compute_kkt_violations(
    gradient: Float64Pointer,
    dual: Float64Pointer,
    lower: Float64Pointer,
    upper: Float64Pointer,
    row_count: int,
    up_violation: Float32Pointer,
    down_violation: Float32Pointer,
) -> tuple[float, float]:
    """Store each row's KKT violation for increasing and for decreasing its dual.

    Return the maximum gradient among duals that can increase, and the minimum gradient among duals
    that can decrease.
    """
    up_maxima = negated_down_minima = broadcast_scalar(gradient, -LARGE_VALUE)
    for t in range(0, row_count, LANE_COUNT // 2):
        up_maxima = select_max(
            select_if_greater(
                load_vector(upper, t), load_vector(dual, t), load_vector(gradient, t), -LARGE_VALUE
            ),
            up_maxima,
        )
        negated_down_minima = select_max(
            select_if_greater(
                load_vector(dual, t),
                load_vector(lower, t),
                0 - load_vector(gradient, t),
                -LARGE_VALUE,
            ),
            negated_down_minima,
        )
    max_gradient, min_gradient = reduce_max(up_maxima), -reduce_max(negated_down_minima)
    for t in range(0, row_count, LANE_COUNT // 2):
        store_vector(
            up_violation,
            t,
            select_if_greater(
                load_vector(upper, t),
                load_vector(dual, t),
                load_vector(gradient, t) - min_gradient,
                0,
            ),
        )
        store_vector(
            down_violation,
            t,
            select_if_greater(
                load_vector(dual, t),
                load_vector(lower, t),
                max_gradient - load_vector(gradient, t),
                0,
            ),
        )
    return max_gradient, min_gradient


@compile_internal
def select_top_violators(
    violation: Float32Pointer, opposite_violation: Float32Pointer, row_count: int,
    max_violation: float, subsample_step: int, working_set: Int64Pointer, set_size: int,
    max_size: int,
) -> int:  # fmt: skip
    """Extend working_set[:set_size] with the top violators, and return its size (<= `max_size`).

    It takes every `subsample_step`-th (a power of two) of `subsample_step` times as many rows. Both
    violations of the selected rows are set to zero.
    """
    disable_unroll_and_inline()
    target_count, initial_size = (max_size - set_size) * subsample_step, set_size
    low_threshold, high_threshold = float32(0), float32(max_violation)
    for _ in range(12):
        threshold = float32(0.5) * (low_threshold + high_threshold)
        count = 0
        for start in range(0, row_count, LANE_COUNT):
            count += count_set_bits(mask_greater(load_vector(violation, start), threshold))
        if count <= target_count:
            high_threshold = threshold
        if count * 8 > target_count * 7:
            low_threshold = threshold
        if low_threshold == high_threshold:
            break
    # The first pass takes the rows that all fit, the second fills up from the tied rows.
    visited_count = 0
    while True:
        for start in range(0, row_count, LANE_COUNT):
            violator_bits = mask_greater(load_vector(violation, start), high_threshold)
            while violator_bits and set_size < max_size:
                working_set[set_size] = t = start + count_trailing_zeros(violator_bits)
                violator_bits &= violator_bits - 1
                visited_count += 1
                set_size += (visited_count & (subsample_step - 1) == 0) | (
                    violation[t] >= float32(max_violation)
                )
        for i in range(initial_size, set_size):
            violation[working_set[i]] = opposite_violation[working_set[i]] = 0
        if not high_threshold > low_threshold:
            return set_size
        high_threshold = low_threshold


@compile_internal
def run_smo(
    distances: Float32Pointer, stride: int, set_size: int, gradient: Float32Pointer,
    dual: Float64Pointer, lower: Float64Pointer, upper: Float64Pointer, scratch: Float32Pointer,
    tol: float, max_iter: int,
) -> int:  # fmt: skip
    """Update pairs of duals until the KKT violation is below `tol`; return the iteration count.

    Pairs are selected by second-order gain, as in LIBSVM. `distances` is the matrix D of the
    working set, and `gradient` is float32.
    """
    disable_unroll_and_inline()
    padded_size = (set_size + LANE_COUNT - 1) & -LANE_COUNT
    up_penalty, down_penalty = scratch, cast_pointer(scratch, padded_size, float32)
    for t in range(padded_size):
        up_penalty[t] = 0.0 if t < set_size and dual[t] < upper[t] else LARGE_VALUE
        down_penalty[t] = 0.0 if t < set_size and dual[t] > lower[t] else LARGE_VALUE
    i = j = 0
    step = 0.0
    for iteration in range(max_iter):
        maxima = broadcast_scalar(gradient, -LARGE_VALUE)
        argmaxima = indices = get_lane_indices()
        for t in range(0, set_size, LANE_COUNT):
            distance_difference = load_vector(distances, i * stride + t) - load_vector(
                distances, j * stride + t
            )
            new_gradient = multiply_add(distance_difference, step, load_vector(gradient, t))
            store_vector(gradient, t, new_gradient)
            up_gradient = new_gradient - load_vector(up_penalty, t)
            argmaxima = select_if_greater(up_gradient, maxima, indices, argmaxima)
            maxima = select_max(up_gradient, maxima)
            indices = indices + LANE_COUNT
        max_gradient = reduce_max(maxima)
        i = int64(-reduce_max(select_if_greater(max_gradient, maxima, -LARGE_VALUE, 0 - argmaxima)))

        maxima = max_violation = broadcast_scalar(gradient, 0)
        argmaxima = indices = get_lane_indices()
        for t in range(0, set_size, LANE_COUNT):
            violation = select_max(
                max_gradient - load_vector(gradient, t) - load_vector(down_penalty, t), 0
            )
            max_violation = select_max(violation, max_violation)
            gain = (
                violation
                * violation
                / select_max(load_vector(distances, i * stride + t), _MIN_CURVATURE)
            )
            argmaxima = select_if_greater(gain, maxima, indices, argmaxima)
            maxima = select_max(gain, maxima)
            indices = indices + LANE_COUNT
        if reduce_max(max_violation) < tol:
            return iteration
        j = int64(
            -reduce_max(select_if_greater(reduce_max(maxima), maxima, -LARGE_VALUE, 0 - argmaxima))
        )

        curvature = 2.0 * distances[i * stride + j]
        step = (max_gradient - gradient[j]) / (
            curvature if curvature > _MIN_CURVATURE else _MIN_CURVATURE
        )
        max_increase, max_decrease = upper[i] - dual[i], dual[j] - lower[j]
        step = step if step < max_increase else max_increase
        step = step if step < max_decrease else max_decrease
        dual[i] = upper[i] if step >= max_increase * _BOUND_SNAP_FACTOR else dual[i] + step
        dual[j] = lower[j] if step >= max_decrease * _BOUND_SNAP_FACTOR else dual[j] - step
        up_penalty[i] = 0.0 if dual[i] < upper[i] else LARGE_VALUE
        down_penalty[j] = 0.0 if dual[j] > lower[j] else LARGE_VALUE
        down_penalty[i] = 0.0 if dual[i] > lower[i] else LARGE_VALUE
        up_penalty[j] = 0.0 if dual[j] < upper[j] else LARGE_VALUE
    return max_iter
