"""Detect replicates, jittered copies and stacked imputations from the feature values.

A row's *cluster* is the row and its neighbors up to the largest margin between consecutive neighbor
distances. Its *controls* are the equally many neighbors beyond that margin. Clusters are dependent
if they contain one class although their controls do not, because a real class effect changes
gradually with distance. The labels determine whether to group rows, and the feature values
determine the groups.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import comb

from skewbench.loading.checks.dependence.neighbors import (
    MAX_SEARCHED_ROWS,
    DistanceSpace,
    EuclideanSpace,
    SharedValueSpace,
    embed_rows,
    sample_columns,
    sample_indices,
)
from skewbench.loading.checks.dependence.row_clusters import (
    RowClusters,
    merge_clusters,
    select_disjoint_sets,
)
from skewbench.loading.row_hashing import compute_row_hashes

_PURE_FRACTION = 0.95
"""The fraction of clusters that contain a single class, under the hypothesis of dependence."""
# Thresholds on the log likelihood ratio of dependence.
_MIN_LOG_RATIO = np.log(1e4)
_MIN_LOG_RATIO_IF_IMPUTED = np.log(10)
_MIN_LOG_RATIO_TO_STOP = np.log(50)
_MIN_COPIED_FRACTION = 0.15
_PROBE_CELLS, _MIN_PROBE_COUNT = 4_000_000, 100
_MIN_CONTINUOUS_LEVELS = 20
_RADIUS_QUANTILE, _RADIUS_MARGIN = 0.75, 0.3
"""Rows are linked up to this quantile of the clusters' log radii, plus this margin."""
_MAX_CLUSTERS_PER_GROUP = 4
"""Without a bound, links in a dense table would join all rows."""
_MAX_ROUNDS = 4
_FAR_RANK = 8
_MIN_DISAGREEMENT = 0.4
"""Label disagreement of a cluster with its first control, relative to that of random rows."""
_RANKED_ROWS, _BIN_COUNT = 2000, 10
_STRONG_R2, _DECISIVE_R2 = 0.2, 0.7


@dataclass(frozen=True)
class NearDuplicates:
    groups: np.ndarray
    """The group index of each row. No input group is split."""
    uses_shared_values: bool
    example_indices: tuple[int, int]
    """The indices of two near duplicates."""
    is_complete: bool = True
    """Whether no dependence is left between the groups."""


def group_near_duplicates(
    values: np.ndarray, is_categorical: np.ndarray, y: np.ndarray, groups: np.ndarray
) -> NearDuplicates | None:
    """Merge `groups` until no dependence remains between them, since partial grouping leaks."""
    first_result = None
    for _ in range(_MAX_ROUNDS):
        if (result := find_near_duplicates(values, is_categorical, y, groups)) is None:
            return first_result and replace(first_result, groups=groups)
        if not result.is_complete:
            return replace(first_result or result, groups=groups, is_complete=False)
        first_result, groups = first_result or result, result.groups
    return first_result and replace(first_result, groups=groups, is_complete=False)


def find_near_duplicates(
    values: np.ndarray, is_categorical: np.ndarray, y: np.ndarray, groups: np.ndarray
) -> NearDuplicates | None:
    """Run one round of detection, comparing only rows of different `groups`."""
    if len(y) < 8:
        return None
    probes = _sample_probes(y)
    is_imputation_stack = _is_imputation_stack(values, y, groups)
    min_log_ratio = _MIN_LOG_RATIO_IF_IMPUTED if is_imputation_stack else _MIN_LOG_RATIO
    results, ungroupable = [], None
    values, is_categorical = sample_columns(values, is_categorical)
    if (is_predictor := _flag_strong_predictors(values, y)).any():
        values, is_categorical = values[:, ~is_predictor], is_categorical[~is_predictor]
    for space in _iter_distance_spaces(values, is_categorical):
        clusters = RowClusters.from_queries(space, probes, groups)
        log_ratio, pure_clusters = _test_clusters(clusters, y, groups)
        if log_ratio >= min_log_ratio and _has_sharp_boundary(clusters, pure_clusters, y, space):
            results.append((log_ratio, pure_clusters, space, clusters))
        elif is_imputation_stack and (pair := _find_agreeing_neighbors(clusters, y, groups)):
            uses_shared_values = isinstance(space, SharedValueSpace)
            ungroupable = NearDuplicates(groups, uses_shared_values, pair, is_complete=False)
    if not results:
        return ungroupable
    _, pure_clusters, space, clusters = max(results, key=lambda result: result[0])
    min_margin = clusters.margins[pure_clusters].min()
    radius = np.quantile(clusters.radii[pure_clusters], _RADIUS_QUANTILE)
    radius += min(_RADIUS_MARGIN, np.median(clusters.margins[pure_clusters]) / 2)
    max_size = _MAX_CLUSTERS_PER_GROUP * int(np.quantile(clusters.sizes[pure_clusters], 0.9))
    first, second = clusters.member_indices[pure_clusters[0], :2].tolist()
    uses_shared_values = isinstance(space, SharedValueSpace)
    if len(y) > MAX_SEARCHED_ROWS:
        return NearDuplicates(groups, uses_shared_values, (first, second), is_complete=False)
    if len(probes) < len(y):
        clusters = RowClusters.from_queries(space, np.arange(len(y)), groups)
    merged_groups = merge_clusters(clusters, groups, min_margin, radius, max_size)
    return NearDuplicates(merged_groups, uses_shared_values, (first, second))


def _is_imputation_stack(values: np.ndarray, y: np.ndarray, groups: np.ndarray) -> bool:
    """Detect stacked imputations, which duplicate only the complete rows, in every class."""
    if groups.max() + 1 == len(groups):
        return False
    frame = pd.DataFrame({"key": compute_row_hashes(values), "group": groups})
    copied_fraction = frame.duplicated().groupby(y).mean().min()
    set_size_counts = np.bincount(frame.value_counts(), minlength=4)
    # In a bootstrap sample, sets of equal rows get rarer with their size.
    has_mode = set_size_counts[3:].max() > set_size_counts[2] / 2
    return bool(
        copied_fraction >= _MIN_COPIED_FRACTION
        and has_mode
        and set_size_counts[1] >= set_size_counts[2:].sum() / 2
    )


def _flag_strong_predictors(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Flag columns in which equal values imply equal labels even for independent rows."""
    rows = sample_indices(np.arange(len(y)), _RANKED_ROWS)
    labels, column_count = np.unique(y[rows], return_inverse=True)[1], values.shape[1]
    ranks = pd.DataFrame(values[rows]).rank(method="min", na_option="top").to_numpy(int) - 1
    bins = ranks * _BIN_COUNT // len(rows) + _BIN_COUNT * np.arange(column_count)
    chi_squares = np.zeros(column_count)
    totals = np.bincount(bins.ravel(), minlength=_BIN_COUNT * column_count)
    for label in range(labels.max() + 1):
        observed = np.bincount(bins[labels == label].ravel(), minlength=len(totals))
        expected = totals * np.mean(labels == label)
        terms = (observed - expected) ** 2 / np.where(totals > 0, expected, 1)
        chi_squares += terms.reshape(column_count, _BIN_COUNT).sum(axis=1)
    r_squared = chi_squares / len(rows)
    quantiles = (np.argsort(np.argsort(-r_squared, kind="stable")) + 1) / column_count
    # Dependence also inflates `r_squared`, so enough columns must remain to detect it.
    is_strong = (r_squared >= _STRONG_R2) & (quantiles <= 0.25)
    return is_strong | ((r_squared >= _DECISIVE_R2) & (quantiles <= 0.5))


def _sample_probes(y: np.ndarray) -> np.ndarray:
    """Sample equally many rows of each class, so that minority classes are tested too."""
    probe_count = max(_PROBE_CELLS // len(y), _MIN_PROBE_COUNT)
    if probe_count >= len(y):
        return np.arange(len(y))
    labels = np.unique(y)
    class_probe_count = -(-probe_count // len(labels))
    return np.concatenate(
        [sample_indices(np.flatnonzero(y == label), class_probe_count) for label in labels]
    )


def _iter_distance_spaces(
    values: np.ndarray, is_categorical: np.ndarray
) -> Iterator[DistanceSpace]:
    yield EuclideanSpace(embed_rows(values, is_categorical))
    sample = np.sort(values[sample_indices(np.arange(len(values)), 1000)], axis=0)
    level_counts = 1 + (sample[1:] > sample[:-1]).sum(axis=0)
    is_continuous = ~is_categorical & (level_counts >= _MIN_CONTINUOUS_LEVELS)
    if 2 < is_continuous.sum() < len(is_continuous):
        # A column such as the visit number differs within every cluster.
        yield EuclideanSpace(embed_rows(values[:, is_continuous], is_categorical[is_continuous]))
    yield SharedValueSpace(values)


def _test_clusters(
    clusters: RowClusters, y: np.ndarray, groups: np.ndarray
) -> tuple[float, np.ndarray]:
    """Return the log likelihood ratio of dependence, and the indices of its pure clusters.

    Without dependence, labels are exchangeable between a cluster and its controls. The product of
    the ratios is then a martingale, so its maximum over the clusters, taken in descending order of
    margin, exceeds x with probability at most 1 / x (Ville's inequality).
    """
    members = [
        row[:size] for row, size in zip(clusters.member_indices, clusters.sizes, strict=True)
    ]
    disjoint_clusters = select_disjoint_sets(
        members, np.where(clusters.margins > 0, -clusters.margins, np.inf), groups
    )
    if not len(disjoint_clusters):
        return 0.0, disjoint_clusters
    labels, sizes = y[clusters.member_indices[disjoint_clusters]], clusters.sizes[disjoint_clusters]
    ranks, agrees = np.arange(labels.shape[1]), labels == labels[:, :1]
    is_pure = np.all(agrees, axis=1, where=ranks < sizes[:, None])
    agree_counts = np.sum(agrees[:, 1:], axis=1, where=ranks[1:] < 2 * sizes[:, None])
    pure_probabilities = comb(agree_counts, sizes - 1) / comb(2 * sizes - 1, sizes - 1)
    # Large groups of another class may fill the controls, so the class frequency gives a lower
    # bound on the probability.
    frequencies = _compute_class_frequencies(y, groups)
    pure_probabilities = np.maximum(pure_probabilities, frequencies[labels[:, 0]] ** (sizes - 1))
    likelihood_ratios = np.where(agree_counts >= sizes - 1, 1 - _PURE_FRACTION, 1.0)
    likelihood_ratios[is_pure] += _PURE_FRACTION / pure_probabilities[is_pure]
    log_ratio = np.cumsum(np.log(likelihood_ratios))
    prefix_length = len(log_ratio) - int(log_ratio[::-1].argmax())
    return float(log_ratio.max()), disjoint_clusters[:prefix_length][is_pure[:prefix_length]]


def _has_sharp_boundary(
    clusters: RowClusters, pure_clusters: np.ndarray, y: np.ndarray, space: DistanceSpace
) -> bool:
    """Return whether the clusters end at a clear margin, or at an abrupt change of label.

    In well-separated classes, nearer rows also agree slightly more often, but gradually.
    """
    separation_margin = space.get_separation_margin(float(np.median(clusters.radii[pure_clusters])))
    if np.median(clusters.margins[pure_clusters]) >= separation_margin:
        return True
    labels = y[clusters.member_indices[pure_clusters, 0]]
    next_labels = y[clusters.member_indices[pure_clusters, clusters.sizes[pure_clusters]]]
    chance_disagreement = 1 - np.mean((np.bincount(y) / len(y))[labels])
    return bool(np.mean(labels != next_labels) >= _MIN_DISAGREEMENT * chance_disagreement)


def _find_agreeing_neighbors(
    clusters: RowClusters, y: np.ndarray, groups: np.ndarray
) -> tuple[int, int] | None:
    """Return an example pair if labels agree for nearest neighbors but hardly for farther ones.

    With a few low-cardinality columns the clusters overlap, so this test can detect dependence but
    cannot determine the groups.
    """
    pairs = select_disjoint_sets(
        clusters.member_indices[:, :2], clusters.log_distances[:, 0], groups
    )
    labels = y[clusters.member_indices[pairs]]
    agrees = labels[:, 1:] == labels[:, :1]
    is_far = np.isfinite(clusters.log_distances[pairs]) & (np.arange(agrees.shape[1]) >= _FAR_RANK)
    if not is_far.any():
        return None
    chance_agreement = _compute_class_frequencies(y, groups)[labels[:, 0]]
    near_excess = np.mean(agrees[:, 0] - chance_agreement)
    far_excess = np.mean((agrees - chance_agreement[:, None])[is_far])
    # The alternative hypothesis is that half of the pairs are rows of one subject.
    likelihood_ratios = 0.5 + 0.5 * agrees[:, 0] / np.maximum(chance_agreement, 1 / len(y))
    log_ratio = np.cumsum(np.log(likelihood_ratios)).max()
    if log_ratio < _MIN_LOG_RATIO_TO_STOP or far_excess > near_excess / 4:
        return None
    first, second = clusters.member_indices[pairs[agrees[:, 0].argmax()], :2].tolist()
    return first, second


def _compute_class_frequencies(y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Compute the class frequencies, counting each group once."""
    group_labels = y[np.unique(groups, return_index=True)[1]]
    return np.bincount(group_labels, minlength=y.max() + 1) / len(group_labels)
