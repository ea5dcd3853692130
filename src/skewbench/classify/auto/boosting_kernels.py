"""Numba kernels that fit and evaluate gradient-boosted oblivious trees.

An oblivious tree has one split per level, X[row, column] > cut. The outcomes, read as a binary
number, are the row's leaf index. `X_transposed` is the data in column-major order.
"""

import math

from skewbench.classify.auto.forest_kernels import draw_uniform
from skewbench.native.pointers import Float64Pointer, Int64Pointer, compile_internal, export_kernel

_L2_PENALTY = 3.0
"""L2 penalty on leaf values, in units of sample weight."""
_MAX_THRESHOLD_ATTEMPTS = 12


@compile_internal
def _descend_level(
    X_transposed: Float64Pointer,
    column_offset: int,
    row_count: int,
    threshold: float,
    leaf_indices: Int64Pointer,
) -> None:
    for row in range(row_count):
        leaf_indices[row] = 2 * leaf_indices[row] + (X_transposed[column_offset + row] > threshold)


@compile_internal
def _draw_threshold(
    X_transposed: Float64Pointer,
    column_offset: int,
    sampled_rows: Int64Pointer,
    sampled_count: int,
    rng_state: Int64Pointer,
) -> float:
    """Draw a value between two random rows that differ by over 1e-6, or inf if none is found."""
    first_value = X_transposed[
        column_offset + sampled_rows[int(draw_uniform(rng_state) * sampled_count)]
    ]
    for _ in range(_MAX_THRESHOLD_ATTEMPTS):
        difference = (
            X_transposed[column_offset + sampled_rows[int(draw_uniform(rng_state) * sampled_count)]]
            - first_value
        )
        if abs(difference) > 1e-6:
            return first_value + difference * draw_uniform(rng_state)
    return math.inf


@compile_internal
def _compute_gain(leaf_sums: Float64Pointer, leaf_count: int) -> float:
    """Return twice the loss reduction, from each leaf's gradient and Hessian sums."""
    gain = 0.0
    for leaf in range(leaf_count):
        gain += leaf_sums[2 * leaf] ** 2 / (leaf_sums[2 * leaf + 1] + _L2_PENALTY)
    return gain


@compile_internal
def _clear_sums(leaf_sums: Float64Pointer, leaf_count: int) -> None:
    for index in range(2 * leaf_count):
        leaf_sums[index] = 0


@export_kernel
def fit_boosted_trees(
    X_transposed: Float64Pointer,
    row_count: int,
    y: Float64Pointer,
    sample_weights: Float64Pointer,
    log_odds: Float64Pointer,
    candidate_columns: Int64Pointer,
    tree_count: int,
    depth: int,
    candidates_per_split: int,
    subsample_size: float,
    learning_rate: float,
    rng_state: Int64Pointer,
    sampled_rows: Int64Pointer,
    leaf_indices: Int64Pointer,
    derivatives: Float64Pointer,
    sampled_derivatives: Float64Pointer,
    leaf_sums: Float64Pointer,
    column: Int64Pointer,
    cut: Float64Pointer,
    value: Float64Pointer,
) -> None:
    """Fit `tree_count` trees to the logistic loss, updating `log_odds` in place.

    `candidate_columns` lists `candidates_per_split` columns for each level of each tree. Each gets
    one random threshold. The best is selected on about `subsample_size` rows, sampled by gradient
    magnitude. Scratch arrays: `sampled_rows` and `leaf_indices` (1 per row), `derivatives` and
    `sampled_derivatives` (2 per row), and `leaf_sums` (2 per leaf).
    """
    leaf_count = 1 << depth
    for tree in range(tree_count):
        gradient_norm = 1e-300
        for row in range(row_count):
            probability = 1 / (1 + math.exp(-log_odds[row]))
            derivatives[2 * row] = sample_weights[row] * (y[row] - probability)
            derivatives[2 * row + 1] = sample_weights[row] * probability * (1 - probability)
            gradient_norm += abs(derivatives[2 * row])
        sampled_count = 0
        for row in range(row_count):
            probability = min(
                0.8, subsample_size * (abs(derivatives[2 * row]) / gradient_norm + 0.07 / row_count)
            )
            sampled_rows[sampled_count], leaf_indices[row] = row, 0
            sampled_derivatives[2 * sampled_count] = derivatives[2 * row] / probability
            sampled_derivatives[2 * sampled_count + 1] = derivatives[2 * row + 1] / probability
            sampled_count += draw_uniform(rng_state) < probability
        for level in range(depth):
            split, best_gain = tree * depth + level, -1.0
            column[split], cut[split] = 0, math.inf
            for attempt in range(candidates_per_split if sampled_count else 0):
                candidate = candidate_columns[split * candidates_per_split + attempt]
                column_offset = candidate * row_count
                threshold = _draw_threshold(
                    X_transposed, column_offset, sampled_rows, sampled_count, rng_state
                )
                if threshold == math.inf:
                    continue
                _clear_sums(leaf_sums, 2 << level)
                for index in range(sampled_count):
                    row = sampled_rows[index]
                    offset = 4 * leaf_indices[row] + 2 * (
                        X_transposed[column_offset + row] > threshold
                    )
                    leaf_sums[offset] += sampled_derivatives[2 * index]
                    leaf_sums[offset + 1] += sampled_derivatives[2 * index + 1]
                gain = _compute_gain(leaf_sums, 2 << level)
                # Rounding error depends on the features' units, so it must not break ties.
                if gain > best_gain * (1 + 1e-9):
                    best_gain, column[split], cut[split] = gain, candidate, threshold
            _descend_level(
                X_transposed, column[split] * row_count, row_count, cut[split], leaf_indices
            )
        _clear_sums(leaf_sums, leaf_count)
        for row in range(row_count):
            leaf_sums[2 * leaf_indices[row]] += derivatives[2 * row]
            leaf_sums[2 * leaf_indices[row] + 1] += derivatives[2 * row + 1]
        for index in range(leaf_count):
            value[tree * leaf_count + index] = (
                learning_rate * leaf_sums[2 * index] / (leaf_sums[2 * index + 1] + _L2_PENALTY)
            )
        for row in range(row_count):
            log_odds[row] += value[tree * leaf_count + leaf_indices[row]]


@export_kernel
def accumulate_leaf_values(
    X_transposed: Float64Pointer,
    row_count: int,
    tree_count: int,
    depth: int,
    column: Int64Pointer,
    cut: Float64Pointer,
    value: Float64Pointer,
    leaf_indices: Int64Pointer,
    totals: Float64Pointer,
) -> None:
    """Add each row's leaf value in each tree to `totals`. `leaf_indices` is scratch."""
    for tree in range(tree_count):
        for row in range(row_count):
            leaf_indices[row] = tree
        for split in range(tree * depth, (tree + 1) * depth):
            _descend_level(
                X_transposed, column[split] * row_count, row_count, cut[split], leaf_indices
            )
        for row in range(row_count):
            totals[row] += value[leaf_indices[row]]
