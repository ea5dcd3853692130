"""Distinguish duplicated rows from rows that are equal by chance.

Equal rows count as duplicates if they significantly exceed the highest estimate of chance matches,
multiplied by an allowance for dependence that no estimate captures.
"""

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from skewbench.loading.checks.dependence.expected_duplicates import (
    ExpectedMatches,
    estimate_expected_matches,
)
from skewbench.loading.row_hashing import compute_row_hashes

_DEPENDENCE_ALLOWANCE = 1.5
_ALPHA = 0.01
_RARITY_BIN_EDGES = (1e-6, 1e-3, 0.1, 1, np.inf)
"""Bins of expected matches. Without them, common equal rows would mask duplicates of rare rows."""
_BULK_DUPLICATE_FRACTION, _BULK_DUPLICATE_COUNT = 0.2, 8
"""This many duplicates among rare rows imply undetectable duplicates among common rows."""


def find_duplicate_groups(
    values: np.ndarray, y: np.ndarray, groups: np.ndarray | None
) -> np.ndarray | None:
    """Return a group code per row that its duplicates share, or None if there are no duplicates."""
    row_codes = pd.factorize(compute_row_hashes(values))[0]
    tested_rows = np.arange(len(y))
    if groups is not None:  # Equal rows within a group cannot leak across a split.
        frame = pd.DataFrame({"kind": row_codes, "group": groups, "y": y})
        tested_rows = np.flatnonzero(~frame.duplicated())
    if np.bincount(row_codes[tested_rows]).max() == 1:
        return None
    if len(tested_rows) < len(y):
        values, y = values[tested_rows], y[tested_rows]
    is_duplicated = np.zeros(row_codes.max() + 1, bool)
    tested_codes = row_codes[tested_rows]
    is_duplicated[tested_codes[_flag_duplicated_bins(values, y, tested_codes)]] = True
    is_duplicated &= np.bincount(row_codes) > 1
    if not is_duplicated.any():
        return None
    return np.where(
        is_duplicated[row_codes], row_codes, len(is_duplicated) + np.arange(len(row_codes))
    )


def _flag_duplicated_bins(values: np.ndarray, y: np.ndarray, row_codes: np.ndarray) -> np.ndarray:
    """Flag the rows in the rarity bins that have a significant excess of equal rows.

    The mask applies to all classes alike. If the equal rows of only one class were grouped, whether
    a row occurs in the training set would itself predict its class.
    """
    class_codes = pd.factorize(y)[0]
    null_model = estimate_expected_matches(values, class_codes, row_codes)
    expected_matches = np.maximum(
        null_model.overall.under_independence, null_model.overall.control_estimates.max(axis=0)
    )
    rarity_bins = np.where(
        null_model.is_uninformative,
        len(_RARITY_BIN_EDGES),
        np.searchsorted(_RARITY_BIN_EDGES, expected_matches),
    )

    last_bin, class_count = -1, class_codes.max() + 1
    alpha = _ALPHA * min(1, 2 / class_count)  # Bonferroni correction for the number of classes.
    for label in range(class_count):
        in_class = class_codes == label
        bin_index = _find_last_significant_bin(
            row_codes[in_class],
            rarity_bins[in_class],
            null_model.within_class.select_rows(in_class),
            alpha,
        )
        last_bin = max(last_bin, bin_index)
    if last_bin < 0:  # Duplicates may have been relabeled.
        is_rarest = rarity_bins == 0
        last_bin = _find_last_significant_bin(
            row_codes[is_rarest],
            rarity_bins[is_rarest],
            null_model.overall.select_rows(is_rarest),
            _ALPHA,
        )
    return rarity_bins <= last_bin


def _find_last_significant_bin(
    row_codes: np.ndarray, rarity_bins: np.ndarray, null_estimates: ExpectedMatches, alpha: float
) -> int:
    """Return the last rarity bin that adds to a significant excess of repeated rows, or -1."""
    is_repeat = pd.Series(row_codes).duplicated().to_numpy()
    last_bin, row_count, observed, expected = -1, 0, 0, 0.0
    for bin_index in range(len(_RARITY_BIN_EDGES)):
        in_bin = rarity_bins == bin_index
        if not in_bin.any():
            continue
        # The estimate for a single row is noisy, so the controls are averaged over the bin.
        control_estimate = null_estimates.control_estimates[:, in_bin].mean(axis=1).max()
        expected_matches = _DEPENDENCE_ALLOWANCE * np.maximum(
            null_estimates.under_independence[in_bin], control_estimate
        )
        bin_observed = int(is_repeat[in_bin].sum())
        bin_expected = _compute_repeat_probability(expected_matches).sum()
        row_count += len(expected_matches)
        observed += bin_observed
        expected += bin_expected
        if (
            bin_observed > bin_expected
            and bdtrc(observed - 1, row_count, expected / row_count) < alpha
        ):
            last_bin = bin_index
            bulk_threshold = max(_BULK_DUPLICATE_COUNT, _BULK_DUPLICATE_FRACTION * row_count)
            if observed - expected >= bulk_threshold:
                return len(_RARITY_BIN_EDGES) - 1
    return last_bin


def _compute_repeat_probability(expected_matches: np.ndarray) -> np.ndarray:
    """Return the probability that a row repeats an earlier one, given Poisson match counts."""
    expected_matches = np.maximum(expected_matches, 1e-9)
    return 1 + np.expm1(-expected_matches) / expected_matches
