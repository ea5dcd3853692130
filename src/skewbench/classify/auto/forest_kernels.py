"""Numba kernels that fit and evaluate extremely randomized trees.

Node i has column[i], value[i] and step[i]. Its children are i + step[i] and, for rows with X[row,
column[i]] > value[i], the node after that. A leaf has step 0, and its value is its score.
"""

import numpy as np

from skewbench.native.pointers import Float64Pointer, Int64Pointer, compile_internal, export_kernel


@compile_internal
def draw_uniform(rng_state: Int64Pointer) -> float:
    """Draw from [0, 1), using the top 53 bits of Knuth's 64-bit linear congruential generator."""
    bits = np.uint64(rng_state[0]) * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    rng_state[0] = np.int64(bits)
    return float(bits >> np.uint64(11)) / 2.0**53


@compile_internal
def _partition_rows(
    rows: Int64Pointer,
    start: int,
    stop: int,
    X_transposed: Float64Pointer,
    column_offset: int,
    threshold: float,
) -> int:
    """Move rows with values <= `threshold` to the front of rows[start:stop]; return their end."""
    for index in range(start, stop):
        row = rows[index]
        rows[index], rows[start] = rows[start], row
        start += X_transposed[column_offset + row] <= threshold
    return start


@compile_internal
def _build_tree(
    X_transposed: Float64Pointer,
    row_count: int,
    column_count: int,
    rows: Int64Pointer,
    sampled_positives: int,
    sample_size: int,
    candidates_per_split: int,
    rng_state: Int64Pointer,
    node_ranges: Int64Pointer,
    split_values: Float64Pointer,
    column: Int64Pointer,
    value: Float64Pointer,
    step: Int64Pointer,
    root: int,
) -> int:
    """Build one tree on `rows`, positives first, until its leaves are pure.

    Return the index after its last node. `node_ranges` (4 per node) and `split_values` (1 per row)
    are scratch arrays.
    """
    negative_weight = sampled_positives / (sample_size - sampled_positives)  # Balances the classes.
    node_ranges[0], node_ranges[1], node_ranges[2], node_ranges[3] = (
        0,
        sampled_positives,
        sampled_positives,
        sample_size,
    )
    node, node_count = root, root + 1
    while node < node_count:
        range_offset = 4 * (node - root)
        positive_start, positive_stop = node_ranges[range_offset], node_ranges[range_offset + 1]
        negative_start, negative_stop = node_ranges[range_offset + 2], node_ranges[range_offset + 3]
        positive_count = positive_stop - positive_start
        negative_count = negative_stop - negative_start
        column[node], step[node] = 0, 0
        value[node] = (positive_count - negative_count * negative_weight) / (
            positive_count + negative_count * negative_weight
        )
        best_purity, candidate_count = -1.0, 0
        for _ in range(3 * candidates_per_split if positive_count and negative_count else 0):
            candidate = int(draw_uniform(rng_state) * column_count)
            for index in range(positive_count):
                split_values[index] = X_transposed[
                    candidate * row_count + rows[positive_start + index]
                ]
            for index in range(negative_count):
                split_values[positive_count + index] = X_transposed[
                    candidate * row_count + rows[negative_start + index]
                ]
            min_value = max_value = split_values[0]
            for index in range(positive_count + negative_count):
                min_value = min(min_value, split_values[index])
                max_value = max(max_value, split_values[index])
            if min_value == max_value:
                continue
            threshold = min_value + draw_uniform(rng_state) * (max_value - min_value)
            if threshold >= max_value:
                threshold = min_value
            left_positives = left_negatives = 0
            for index in range(positive_count):
                left_positives += split_values[index] <= threshold
            for index in range(negative_count):
                left_negatives += split_values[positive_count + index] <= threshold
            right_positives = positive_count - left_positives
            right_negatives = negative_count - left_negatives
            # Maximizing this minimizes the weighted Gini impurity.
            purity = left_positives**2 / (left_positives + left_negatives * negative_weight)
            purity += right_positives**2 / (right_positives + right_negatives * negative_weight)
            if purity > best_purity:
                best_purity, column[node], value[node] = purity, candidate, threshold
            candidate_count += 1
            if candidate_count == candidates_per_split:
                break
        if candidate_count:
            column_offset = column[node] * row_count
            positive_split = _partition_rows(
                rows, positive_start, positive_stop, X_transposed, column_offset, value[node]
            )
            negative_split = _partition_rows(
                rows, negative_start, negative_stop, X_transposed, column_offset, value[node]
            )
            child_offset = 4 * (node_count - root)
            node_ranges[child_offset], node_ranges[child_offset + 1] = (
                positive_start,
                positive_split,
            )
            node_ranges[child_offset + 2], node_ranges[child_offset + 3] = (
                negative_start,
                negative_split,
            )
            node_ranges[child_offset + 4], node_ranges[child_offset + 5] = (
                positive_split,
                positive_stop,
            )
            node_ranges[child_offset + 6], node_ranges[child_offset + 7] = (
                negative_split,
                negative_stop,
            )
            step[node] = node_count - node
            node_count += 2
        node += 1
    return node_count


@compile_internal
def _sample_rows(
    pool: Int64Pointer,
    pool_size: int,
    rows: Int64Pointer,
    start: int,
    stop: int,
    rng_state: Int64Pointer,
) -> None:
    """Fill rows[start:stop] from `pool` without replacement, shuffling `pool` in place."""
    for index in range(stop - start):
        swap_index = index + int(draw_uniform(rng_state) * (pool_size - index))
        pool[index], pool[swap_index] = pool[swap_index], pool[index]
        rows[start + index] = pool[index]


@export_kernel
def build_forest(
    X_transposed: Float64Pointer,
    row_count: int,
    column_count: int,
    positives: Int64Pointer,
    total_positives: int,
    negatives: Int64Pointer,
    total_negatives: int,
    positive_count: int,
    sample_size: int,
    tree_count: int,
    candidates_per_split: int,
    rng_state: Int64Pointer,
    rows: Int64Pointer,
    node_ranges: Int64Pointer,
    split_values: Float64Pointer,
    roots: Int64Pointer,
    column: Int64Pointer,
    value: Float64Pointer,
    step: Int64Pointer,
) -> int:
    """Build each tree on `sample_size` random rows, `positive_count` of them positive.

    Return the total node count.
    """
    node_count = 0
    for tree in range(tree_count):
        _sample_rows(positives, total_positives, rows, 0, positive_count, rng_state)
        _sample_rows(negatives, total_negatives, rows, positive_count, sample_size, rng_state)
        roots[tree] = node_count
        node_count = _build_tree(
            X_transposed,
            row_count,
            column_count,
            rows,
            positive_count,
            sample_size,
            candidates_per_split,
            rng_state,
            node_ranges,
            split_values,
            column,
            value,
            step,
            node_count,
        )
    return node_count


@export_kernel
def accumulate_leaf_values(
    X: Float64Pointer,
    row_count: int,
    column_count: int,
    roots: Int64Pointer,
    tree_count: int,
    column: Int64Pointer,
    value: Float64Pointer,
    step: Int64Pointer,
    totals: Float64Pointer,
) -> None:
    """Add each row's leaf value in each tree to `totals`. X is in row-major order."""
    for tree in range(tree_count):
        for row in range(row_count):
            node = roots[tree]
            while step[node]:
                node += step[node] + (X[row * column_count + column[node]] > value[node])
            totals[row] += value[node]
