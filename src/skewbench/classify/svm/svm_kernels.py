"""The SVM's exported Numba kernels, which solver.py calls.

Per-row arrays are padded to a multiple of 64 entries. All temporary arrays are slices of `scratch`,
and are written before they are read.
"""

from typing import Any

from numba import boolean, float32, float64, int64, uint64

from skewbench.classify.svm.distance_kernels import (
    accumulate_cached_distances,
    accumulate_distances,
    compute_batch_buffer_size,
    compute_panel_buffer_size,
    pack_target_panels,
)
from skewbench.classify.svm.smo_kernels import compute_kkt_violations, run_smo, select_top_violators
from skewbench.native.pointers import (
    Float32Pointer,
    Float64Pointer,
    Int64Pointer,
    cast_pointer,
    compile_internal,
    disable_unroll_and_inline,
    export_kernel,
)


@export_kernel
def find_duplicate_rows(
    X: Float64Pointer,
    row_count: int,
    column_count: int,
    first_indices: Int64Pointer,
    hash_table: Int64Pointer,
    table_size: int,
) -> None:
    """Overwrite first_indices[i], row i's label, with the first row of equal label and values.

    Labels must be below 2^23. `hash_table` must be zeroed, and `table_size` a power of two above
    `row_count`.
    """
    bits = cast_pointer(X, 0, uint64)
    for i in range(row_count):
        label, row_hash = first_indices[i], uint64(0)
        for k in range(column_count):
            mixed = (bits[i * column_count + k] + uint64(k)) * uint64(0x9E3779B97F4A7C15)
            row_hash += (mixed ^ (mixed >> uint64(32))) * uint64(0xD6E8FEB86659FD93)
        bucket = int64(row_hash >> uint64(32))
        while True:
            bucket = (bucket + 1) & (table_size - 1)
            if not hash_table[bucket]:
                hash_table[bucket] = (label << 40) + i + 1
            other_row, k = (hash_table[bucket] & ((1 << 40) - 1)) - 1, 0
            while (
                other_row != i
                and k < column_count
                and X[i * column_count + k] == X[other_row * column_count + k]
            ):
                k += 1
            if other_row == i or (k == column_count and hash_table[bucket] >> 40 == label):
                first_indices[i] = other_row
                break


@export_kernel
def compute_scratch_size(row_count: int, column_count: int, max_set_size: int) -> int:
    """Return the base size of `scratch`.

    `optimize_working_sets` also needs its cache, and `accumulate_distance_sums` another
    `source_count` entries.
    """
    row_count, max_set_size = (row_count + 63) & -64, (max_set_size + 63) & -64
    panel_size = (
        compute_batch_buffer_size(column_count)
        + compute_panel_buffer_size(row_count, column_count)
        + compute_panel_buffer_size(max_set_size, column_count)
    )
    return panel_size + 4 * row_count + 13 * max_set_size + max_set_size * (max_set_size + 16) // 2


@export_kernel
def accumulate_distance_sums(
    use_float64: bool, is_linear: bool, column_count: int, points: Float64Pointer,
    mask: Int64Pointer, word_count: int, rows: Int64Pointer, weights: Float64Pointer,
    source_count: int, target_points: Float64Pointer, targets: Int64Pointer, target_count: int,
    sums: Float64Pointer, scratch: Float64Pointer,
) -> None:  # fmt: skip
    """Add weights[i] * D(points[rows[i]], target_points[targets[t]]) to sums[t].

    If `word_count` > 0, `target_points` must be `points`.
    """
    panels = cast_pointer(scratch, compute_batch_buffer_size(column_count), float64)
    cache_offsets = cast_pointer(
        panels, compute_panel_buffer_size((target_count + 63) & -64, column_count), int64
    )
    unused_cache = cast_pointer(scratch, 0, float32)
    for i in range(source_count):
        cache_offsets[i] = -1
    pack_target_panels(
        use_float64, target_points, column_count, mask, word_count, targets, target_count, panels
    )
    is_symmetric = boolean(0)  # A literal False would make Numba compile another specialization.
    accumulate_distances(
        use_float64, is_linear, points, column_count, mask, word_count, rows, weights,
        cache_offsets, source_count, panels, target_count, sums, unused_cache, scratch,
        is_symmetric,
    )  # fmt: skip


@compile_internal
def _select_working_set(
    dual: Float64Pointer, lower: Float64Pointer, upper: Float64Pointer,
    up_violation: Float32Pointer, down_violation: Float32Pointer, row_count: int, kkt_gap: float,
    subsample_step: int, working_set: Int64Pointer, set_size: int, max_set_size: int,
) -> int:  # fmt: skip
    """Retain the previous set's newest free rows, to prevent zigzagging, and add violators."""
    disable_unroll_and_inline()
    retained_start = set_size
    for t in range(set_size - 1, -1, -1):
        row = working_set[t]
        if set_size - retained_start < max_set_size // 2 and lower[row] < dual[row] < upper[row]:
            retained_start -= 1
            working_set[retained_start] = row
            up_violation[row] = down_violation[row] = 0
    set_size -= retained_start
    for t in range(set_size):
        working_set[t] = working_set[retained_start + t]
    set_size = select_top_violators(
        up_violation,
        down_violation,
        row_count,
        kkt_gap,
        subsample_step,
        working_set,
        set_size,
        (set_size + max_set_size) // 2,
    )
    return select_top_violators(
        down_violation,
        up_violation,
        row_count,
        kkt_gap,
        subsample_step,
        working_set,
        set_size,
        max_set_size,
    )


@export_kernel
def optimize_working_sets(
    use_float64: bool, is_linear: bool, column_count: int, points: Float64Pointer,
    mask: Int64Pointer, word_count: int, rows: Int64Pointer, row_order: Int64Pointer,
    row_count: int, state: Float64Pointer, max_set_size: int, tol: float, max_iter: int,
    scratch: Float64Pointer, cache_size: int, gradient_range: Float64Pointer,
) -> int:  # fmt: skip
    """Optimize successive working sets; return the SMO iteration count, or -1 if stalled.

    It stops at the optimum, after `max_iter` iterations, after a few seconds of work, or when
    shrinking would be faster. `state` holds the gradient, dual, lower and upper arrays. The kernel
    cache has `cache_size` entries. If there is a sparsity mask and more than one working set, rows
    are processed and cached in `row_order`.
    """
    disable_unroll_and_inline()
    padded_count, padded_size = (row_count + 63) & -64, (max_set_size + 63) & -64
    gradient, dual = state, cast_pointer(state, padded_count, float64)
    lower = cast_pointer(state, 2 * padded_count, float64)
    upper = cast_pointer(state, 3 * padded_count, float64)

    panels = cast_pointer(scratch, compute_batch_buffer_size(column_count), float64)
    set_panels = cast_pointer(
        panels, compute_panel_buffer_size(padded_count, column_count), float64
    )
    ordered_gradient = cast_pointer(
        set_panels, compute_panel_buffer_size(padded_size, column_count), float64
    )
    cache_offsets = cast_pointer(ordered_gradient, padded_count, int64)
    free_offsets = cast_pointer(cache_offsets, padded_count, int64)
    up_violation = cast_pointer(cache_offsets, 2 * padded_count, float32)
    down_violation = cast_pointer(up_violation, padded_count, float32)
    working_set = cast_pointer(cache_offsets, 3 * padded_count, int64)
    set_rows = cast_pointer(working_set, 2 * padded_size, int64)
    set_offsets = cast_pointer(working_set, 3 * padded_size, int64)
    set_dual = cast_pointer(working_set, 4 * padded_size, float64)
    set_lower = cast_pointer(working_set, 5 * padded_size, float64)
    set_upper = cast_pointer(working_set, 6 * padded_size, float64)
    set_gradient = cast_pointer(working_set, 7 * padded_size, float32)
    new_deltas = cast_pointer(working_set, 8 * padded_size, float64)
    cached_deltas = cast_pointer(working_set, 9 * padded_size, float64)
    cached_offsets = cast_pointer(working_set, 10 * padded_size, int64)
    smo_scratch = cast_pointer(working_set, 11 * padded_size, float32)
    unused_sums = cast_pointer(working_set, 12 * padded_size, float64)
    cache = cast_pointer(working_set, 13 * padded_size, float32)
    # The cache starts with the working set's matrix. Odd strides avoid conflict misses.
    stride = padded_size + 16
    cache_used = padded_size * stride
    cache_size = 0 if use_float64 else cache_used + cache_size

    is_single_set = row_count <= max_set_size
    for t in range(row_count):
        cache_offsets[t] = t * stride if is_single_set and not use_float64 else -1
    is_reordered = word_count > 0 and not is_single_set
    sums = ordered_gradient if is_reordered else gradient
    if is_reordered:
        for t in range(padded_count):
            position = row_order[t if t < row_count else 0]
            free_offsets[t], sums[t] = rows[position], gradient[position]
    if use_float64 or not is_single_set:
        pack_target_panels(
            use_float64,
            points,
            column_count,
            mask,
            word_count,
            free_offsets if is_reordered else rows,
            row_count,
            panels,
        )
    # A literal 0 would make Numba compile another specialization of each callee.
    zero: Any = int64(0)
    set_size = iteration_count = free_count = round_count = zero
    subsample_step, changed_count, target_size = 1, max_set_size, max_set_size // 2
    # Shrinking clears the cache, so it is deferred until redundant work has cost about as much.
    redundant_cost, shrink_cost = 0.0, 2e6  # In units of one cache read.
    while True:
        max_gradient, min_gradient = compute_kkt_violations(
            gradient, dual, lower, upper, padded_count, up_violation, down_violation
        )
        gradient_range[0], gradient_range[1] = max_gradient, min_gradient
        kkt_gap = max_gradient - min_gradient
        if not kkt_gap >= tol or iteration_count >= max_iter or round_count * row_count > 2e7:
            return iteration_count
        if not changed_count:
            return -1
        if redundant_cost > shrink_cost and round_count > 1:
            active_count = 0
            for t in range(row_count):
                active_count += (up_violation[t] > 0) | (down_violation[t] > 0)
            if 2 * active_count < row_count:
                return iteration_count

        if is_single_set:
            set_size = row_count
            for t in range(row_count):
                working_set[t] = t
        else:
            # The top violators can be so close together that updating a few satisfies them all.
            if (
                kkt_gap > 1
                and 4 * changed_count < target_size
                and 4 * subsample_step * target_size < row_count
            ):
                subsample_step *= 2
            elif subsample_step > 1 and (kkt_gap <= 1 or 2 * changed_count > target_size):
                subsample_step //= 2
            set_size = _select_working_set(
                dual,
                lower,
                upper,
                up_violation,
                down_violation,
                padded_count,
                kkt_gap,
                subsample_step,
                working_set,
                set_size,
                target_size,
            )
        for t in range((set_size + 63) & -64):
            row = working_set[t if t < set_size else 0]
            set_rows[t], set_offsets[t], unused_sums[t] = rows[row], t * stride, 0
            set_dual[t], set_lower[t], set_upper[t] = dual[row], lower[row], upper[row]
            set_gradient[t] = gradient[row] - (max_gradient + min_gradient) / 2
        if not (is_single_set and round_count):
            pack_target_panels(
                use_float64, points, column_count, mask, word_count, set_rows, set_size, set_panels
            )
            accumulate_distances(
                use_float64, is_linear, points, column_count, mask, word_count, set_rows, set_dual,
                set_offsets, set_size, set_panels, set_size, unused_sums, cache, scratch,
                boolean(1),
            )  # fmt: skip
        set_tol = kkt_gap * (1e-4 if is_single_set else 0.1)
        set_tol = set_tol if set_tol > 0.9 * tol else 0.9 * tol
        set_max_iter = (
            10 * set_size
            if 10 * set_size < max_iter - iteration_count
            else max_iter - iteration_count
        )
        set_iterations = run_smo(
            cache,
            stride,
            set_size,
            set_gradient,
            set_dual,
            set_lower,
            set_upper,
            smo_scratch,
            set_tol,
            set_max_iter,
        )

        # Only free rows are cached: a dual at its bound rarely changes again.
        new_count = cached_count = uncached_count = zero
        for t in range(set_size):
            row = working_set[t]
            delta, dual[row] = set_dual[t] - dual[row], set_dual[t]
            if delta != 0 and cache_offsets[row] >= 0:
                cached_offsets[cached_count], cached_deltas[cached_count] = (
                    cache_offsets[row],
                    delta,
                )
                cached_count += 1
            elif delta != 0:
                if lower[row] < dual[row] < upper[row]:
                    if free_count:
                        free_count -= 1
                        cache_offsets[row] = free_offsets[free_count]
                    elif cache_used + padded_count + 16 <= cache_size:
                        cache_offsets[row] = cache_used
                        cache_used += padded_count + 16
                    else:
                        uncached_count += 1
                set_rows[new_count], set_offsets[new_count], new_deltas[new_count] = (
                    rows[row],
                    cache_offsets[row],
                    delta,
                )
                new_count += 1
        accumulate_distances(
            use_float64, is_linear, points, column_count, mask, word_count, set_rows, new_deltas,
            set_offsets, new_count, panels, row_count, sums, cache, scratch, boolean(0),
        )  # fmt: skip
        accumulate_cached_distances(
            cache, cached_offsets, cached_deltas, cached_count, sums, row_count
        )
        for t in range(row_count if is_reordered else 0):
            gradient[row_order[t]] = sums[t]
        for t in range(0 if is_single_set else set_size):
            row = working_set[t]
            if cache_offsets[row] >= 0 and not lower[row] < dual[row] < upper[row]:
                free_offsets[free_count], cache_offsets[row] = cache_offsets[row], -1
                free_count += 1

        round_count = round_count + 1
        iteration_count = iteration_count + set_iterations
        changed_count = new_count + cached_count
        # An ill-conditioned problem benefits from a larger working set.
        if set_iterations > 2 * target_size:
            target_size = max_set_size
        redundant_cost += row_count * (
            cached_count
            + uncached_count * (column_count + 16) / 4
            + (3 * set_iterations if is_single_set else 0)
        )
        shrink_cost += row_count * (new_count - uncached_count) * column_count * 0.03
