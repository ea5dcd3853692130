"""Solver for the SVM dual problem. docs/reference/svm.md describes the algorithm.

`points` are centered rows. For the RBF kernel they are scaled so that it equals 2^-|a - b|^2.
"""

import math
import threading
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace

import numpy as np

from skewbench.classify.svm.sparsity import EMPTY_SPARSITY_MASK, SparsityMask, compute_sparsity_mask
from skewbench.native.loader import load_kernels
from skewbench.utils.errors import InputError

_MAX_WORKING_SET_SIZE = 512  # The working set's kernel matrix then fits in a per-core CPU cache.
_MAX_ITERATIONS_PER_CALL = 10_000_000  # Compiled code cannot be interrupted by Ctrl-C.
_thread_local = threading.local()


class NotConvergedError(InputError):
    """The solver stopped before reaching the optimum, so no model was fitted."""

    @classmethod
    def from_reason(cls, reason: str, extra_advice: str = "") -> "NotConvergedError":
        return cls(
            f"The SVM did not converge: {reason}. Lower 'C' or the class weights, "
            f"standardize the features with 'scale: true', or raise 'tol'{extra_advice}."
        )


def find_first_duplicates(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return, for each row, the index of the first row with the same values and label."""
    first_indices, hash_table = y.astype(np.int64), np.zeros(2 << len(X).bit_length(), np.int64)
    _load_kernels().find_duplicate_rows(X, *X.shape, first_indices, hash_table, len(hash_table))
    return first_indices


def compute_distance_sums(
    points: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    target_points: np.ndarray,
    targets: np.ndarray,
    *,
    linear: bool,
    precise: bool,
    sparsity_mask: SparsityMask = EMPTY_SPARSITY_MASK,
) -> np.ndarray:
    """Return sum_i weights[i] * D(points[rows[i]], t) for each t in target_points[targets].

    `sparsity_mask` describes `points`. If it is not empty, `target_points` must be `points`.
    """
    source_count, target_count, column_count = len(rows), len(targets), points.shape[1]
    # The compiled code does no bounds checking.
    if target_points.shape[1] != column_count or len(weights) != source_count:
        raise InputError(
            "The SVM model is corrupt: its arrays have inconsistent shapes. Fit and save it again."
        )
    sums = np.zeros(_pad_to_64(target_count))
    scratch = _get_scratch_buffer(
        _load_kernels().compute_scratch_size(target_count, column_count, 0) + source_count
    )
    _load_kernels().accumulate_distance_sums(
        precise, linear, column_count, points, sparsity_mask.bits, sparsity_mask.word_count, rows,
        weights, source_count, target_points, targets, target_count, sums, scratch,
    )  # fmt: skip
    return sums[:target_count]


@dataclass
class DualSolver:
    points: np.ndarray
    is_linear: bool
    cache_mb: float
    max_iter: int
    iteration_count: int = 0
    uses_float64: bool = False
    """Whether kernel values are computed in float64."""

    @cached_property
    def _sparsity_mask(self) -> SparsityMask:
        return compute_sparsity_mask(self.points)

    def solve(self, rows: np.ndarray, bounds: np.ndarray, tol: float) -> tuple[np.ndarray, float]:
        """Solve the dual problem for points[rows].

        Parameters
        ----------
        rows : ndarray of shape (n_rows,)
        bounds : ndarray of shape (n_rows,)
            Each dual lies between 0 and its bound, which is negative for the negative class.
        tol : float
            Tolerance on the KKT violation.

        Returns
        -------
        dual : ndarray of shape (n_rows,)
        offset : float
            The gradient of the free support vectors at the optimum.
        """
        state = np.zeros((4, _pad_to_64(len(rows))))
        gradient, dual, lower, upper = state[:, : len(rows)]
        np.sign(bounds, out=gradient)
        np.minimum(bounds, 0, out=lower)
        np.maximum(bounds, 0, out=upper)

        radius = math.sqrt(np.einsum("ij,ij->i", self.points, self.points).max())
        error = self._estimate_float32_error(radius)
        if radius < 1e3:  # At a larger radius, float32 cannot resolve neighboring rows.
            offset = self._optimize(rows, state, max(tol, 1e-5))
            if error * _compute_norm(dual) < tol / 4 and tol >= 1e-5:
                return dual, offset
        self.uses_float64 = True
        if error < 1e12:
            gradient[:] = np.sign(bounds) + self._compute_gradient_change(rows, dual, rows)
            offset = self._optimize(rows, state, tol)
            if error * _compute_norm(dual) * 2**-29 < max(tol, 1e-3):
                return dual, offset
        raise NotConvergedError.from_reason("the values are too large for float64 precision")

    def _estimate_float32_error(self, radius: float) -> float:
        """Estimate conservatively the float32 error of a gradient, per unit norm of the duals."""
        max_distance = 2 * radius * radius
        relative_error = 2e-7 * (2 + math.sqrt(self.points.shape[1]) / 8)
        if self.is_linear:
            return max_distance * relative_error
        # Coordinates are rounded too, which matters if the radius is many kernel widths.
        return min(max_distance, 1) * (relative_error + 2.5e-8 * min(radius, 1e6))

    def _optimize(self, rows: np.ndarray, state: np.ndarray, tol: float) -> float:
        """Optimize `state` over `rows` in place; return the free support vectors' gradient."""
        row_count, column_count = len(rows), self.points.shape[1]
        gradient, dual, lower, upper = state[:, :row_count]
        max_cache_size = int(min(self.cache_mb * 250_000, row_count * (row_count + 80)))
        # A single symmetric kernel matrix is fastest for few rows or many columns.
        is_single_set = row_count <= _MAX_WORKING_SET_SIZE or row_count <= min(
            _MAX_WORKING_SET_SIZE + 8 * column_count, 4096, math.isqrt(max_cache_size)
        )
        max_set_size, cache_size = (
            (row_count, 0) if is_single_set else (_MAX_WORKING_SET_SIZE, max_cache_size)
        )
        gradient_range = np.empty(2)
        mask = self._sparsity_mask
        row_order = self._sparsity_mask.order_rows(rows)
        while True:
            iteration_limit = min(self.max_iter - self.iteration_count, _MAX_ITERATIONS_PER_CALL)
            scratch = _get_scratch_buffer(
                _load_kernels().compute_scratch_size(row_count, column_count, max_set_size)
                + cache_size // 2
            )
            iterations = _load_kernels().optimize_working_sets(
                self.uses_float64, self.is_linear, column_count, self.points, mask.bits,
                mask.word_count, rows, row_order, row_count, state, max_set_size, tol,
                iteration_limit, scratch, cache_size, gradient_range,
            )  # fmt: skip
            self.iteration_count += iterations
            max_gradient, min_gradient = gradient_range.tolist()
            if max_gradient - min_gradient < tol:
                return (max_gradient + min_gradient) / 2
            if iterations < 0 or not math.isfinite(max_gradient - min_gradient):
                raise NotConvergedError.from_reason(
                    "the updates are smaller than the rounding error"
                )
            if self.iteration_count >= self.max_iter:
                reason = f"it reached the limit of {self.max_iter:,} iterations"
                raise NotConvergedError.from_reason(reason, " or 'max_iter'")

            # Shrinking: solve for the active rows only, then update the other rows' gradients.
            is_active = (dual < upper) & (gradient > min_gradient) | (dual > lower) & (
                gradient < max_gradient
            )
            active, inactive = np.flatnonzero(is_active), np.flatnonzero(~is_active)
            if len(active) <= len(inactive):
                active_state = np.zeros((4, _pad_to_64(len(active))))
                active_state[:, : len(active)] = state[:, active]
                self._optimize(rows[active], active_state, tol)
                dual_changes = active_state[1, : len(active)] - dual[active]
                gradient[active], dual[active] = active_state[:2, : len(active)]
                inactive = inactive[mask.order_rows(rows[inactive])]
                gradient[inactive] += self._compute_gradient_change(
                    rows[active], dual_changes, rows[inactive]
                )

    def _compute_gradient_change(
        self, rows: np.ndarray, dual_changes: np.ndarray, targets: np.ndarray
    ) -> np.ndarray:
        changed = np.flatnonzero(dual_changes)
        return compute_distance_sums(
            self.points,
            rows[changed],
            dual_changes[changed],
            self.points,
            targets,
            linear=self.is_linear,
            precise=self.uses_float64,
            sparsity_mask=self._sparsity_mask,
        )


def _load_kernels() -> SimpleNamespace:
    return load_kernels("skewbench.classify.svm.svm_kernels")


def _compute_norm(values: np.ndarray) -> float:
    return math.sqrt(np.square(values).sum())


def _pad_to_64(size: int) -> int:
    return (size + 63) & -64


def _get_scratch_buffer(size: int) -> np.ndarray:
    """Return this thread's scratch buffer, reused because page faults can cost more than a fit."""
    if len(getattr(_thread_local, "scratch", ())) <= size:
        buffer = np.empty(size + size // 4 + 16)
        _thread_local.scratch = buffer[-buffer.ctypes.data % 64 // 8 :]  # Aligned for vector loads.
    return _thread_local.scratch
