"""Detect rows that SMOTE or one of its variants interpolated between two other rows.

Dense or correlated columns also produce collinear rows. The rows of a class must therefore fit its
segments more often than two controls do: rows of the other classes, and its own rows after a small
shift.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from skewbench.loading.checks.dependence.neighbors import (
    MAX_SEARCHED_ROWS,
    sample_columns,
    sample_indices,
)
from skewbench.loading.checks.dependence.segment_fitting import (
    NO_SEGMENT,
    SegmentFitter,
    estimate_rounding_steps,
    has_extra_decimals,
)

_PROBE_COUNT, _CONTROL_COUNT = 40, 300
_MIN_FRACTION = 0.05
_MAX_CONTROL_FRACTION = 0.02
_SURPRISAL_THRESHOLDS = (np.log(1e4), np.log(1e2))
_ALPHA = 1e-5
_SHIFT_SCALE = 0.2
"""A control is shifted by this multiple of the difference between two random rows of the class."""
_MAX_UNRESOLVED_FRACTION = 0.1
_REFINEMENT_PASS_COUNT = 2
_MIN_ROW_COUNT = 20


@dataclass(frozen=True)
class InterpolatedRows:
    mask: np.ndarray
    example_indices: tuple[int, ...]
    """The indices of an interpolated row and of its two endpoints."""
    is_complete: bool
    """Whether the remaining rows fit segments about as rarely as the controls do."""


class _ClassSegmentTest:
    """The segment test for one class. Its shifted controls are appended to `values`."""

    def __init__(
        self,
        values: np.ndarray,
        groups: np.ndarray,
        rounding_steps: np.ndarray,
        in_class: np.ndarray,
    ) -> None:
        rng = np.random.default_rng(0)
        sources, first, second = rng.choice(np.flatnonzero(in_class), (3, _CONTROL_COUNT))
        shifted = values[sources] + _SHIFT_SCALE * (values[first] - values[second])
        self.fitter = SegmentFitter(
            np.vstack([values, shifted]), np.append(groups, groups[sources]), rounding_steps
        )
        self.in_class, self.shifted_rows = in_class, len(values) + np.arange(_CONTROL_COUNT)

    def fit_rows(self, rows: np.ndarray, is_endpoint: np.ndarray, *, is_strict: bool) -> np.ndarray:
        """Return each row's surprisal. Only rows in the mask `is_endpoint` serve as endpoints."""
        masks = [self.in_class & is_endpoint]
        if not is_strict:  # Borderline-SMOTE2 also interpolates toward other classes.
            masks.append(~self.in_class & is_endpoint)
        masks = [np.pad(mask, (0, _CONTROL_COUNT)) for mask in masks]
        return self.fitter.fit_segments(rows, masks, allow_near=not is_strict)[0]

    def fit_controls(self, is_endpoint: np.ndarray, *, is_strict: bool) -> list[np.ndarray]:
        other_class_rows = sample_indices(
            np.flatnonzero(~self.in_class & is_endpoint), _CONTROL_COUNT
        )
        return [
            self.fit_rows(rows, is_endpoint, is_strict=is_strict)
            for rows in (other_class_rows, self.shifted_rows)
        ]

    def has_significant_excess(self, probe_surprisals: np.ndarray) -> bool:
        controls = self.fit_controls(np.ones_like(self.in_class), is_strict=True)
        for threshold in _SURPRISAL_THRESHOLDS:
            fit_count = int(np.sum(probe_surprisals > threshold))
            control_rate = max(
                (np.sum(control > threshold) + 1) / (len(control) + 1) for control in controls
            )
            if (
                fit_count
                and bdtrc(fit_count - 1, len(probe_surprisals), min(1, 2 * control_rate)) < _ALPHA
            ):
                return True
        return False

    def flag_rows(self, mask: np.ndarray, *, is_strict: bool) -> float:
        """Flag interpolated rows in `mask`, in place.

        Return the fraction of unflagged rows that fit a segment, minus that of the controls.
        """
        rows = np.flatnonzero(self.in_class & ~mask)
        if not len(rows):
            return 1.0
        surprisals = self.fit_rows(rows, ~mask, is_strict=is_strict)
        controls = self.fit_controls(~mask, is_strict=is_strict)
        quantile = 1 - _MAX_CONTROL_FRACTION
        is_flagged = surprisals > max(
            np.quantile(control, quantile, method="higher") for control in controls
        )
        mask[rows[is_flagged]] = True
        control_rate = max(np.mean(control > NO_SEGMENT) for control in controls)
        return float(
            np.sum(surprisals[~is_flagged] > NO_SEGMENT) / max(np.sum(~is_flagged), 1)
            - control_rate
        )


def find_interpolated_rows(
    values: np.ndarray, y: np.ndarray, groups: np.ndarray
) -> InterpolatedRows | None:
    """Find interpolated rows. `values` contains the numeric features, before any transform."""
    if values.shape[1] < 2 or len(y) < _MIN_ROW_COUNT or y.min() == y.max():
        return None
    values = sample_columns(values, np.zeros(values.shape[1], bool))[0]
    rounding_steps = estimate_rounding_steps(values)
    fitter = SegmentFitter(values, groups, rounding_steps)
    class_tests = []
    mask = np.zeros(len(y), bool)
    for in_class in (y == label for label in np.unique(y)):
        probes = sample_indices(np.flatnonzero(in_class), _PROBE_COUNT)
        surprisals, segments = fitter.fit_segments(probes, [in_class])
        if np.mean(surprisals > min(_SURPRISAL_THRESHOLDS)) < _MIN_FRACTION:
            continue
        class_test = _ClassSegmentTest(values, groups, rounding_steps, in_class)
        if class_test.has_significant_excess(surprisals):
            class_tests.append(class_test)
            example = (int(probes[surprisals.argmax()]), *segments[surprisals.argmax()].tolist())
    if not class_tests:
        return None
    is_oversampled = np.any([class_test.in_class for class_test in class_tests], axis=0)
    # If every class has collinear rows, no oversampler made them and none is a known original.
    if len(y) > MAX_SEARCHED_ROWS or is_oversampled.all():
        return InterpolatedRows(is_oversampled, example, is_complete=False)
    unresolved_fractions = []
    for class_test in class_tests:
        class_test.flag_rows(mask, is_strict=True)
        rows = class_test.in_class
        has_more_decimals = has_extra_decimals(values[rows], values[~is_oversampled])
        if has_more_decimals[mask[rows]].sum() > mask[rows].sum() / 2:
            mask[rows] |= has_more_decimals
        # With the flagged rows removed, the nearest endpoints include more original rows.
        fractions = [
            class_test.flag_rows(mask, is_strict=False) for _ in range(_REFINEMENT_PASS_COUNT)
        ]
        unresolved_fractions.append(fractions[-1])
    is_complete = bool(mask.any()) and max(unresolved_fractions) <= _MAX_UNRESOLVED_FRACTION
    return InterpolatedRows(mask if is_complete else is_oversampled, example, is_complete)
