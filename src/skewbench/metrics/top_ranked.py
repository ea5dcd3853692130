"""Recall at a false positive rate, and precision in the top fraction of the scores."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skewbench.data.sample_weights import compute_effective_count, compute_weibull_quantile
from skewbench.metrics.base import Response
from skewbench.metrics.confusion_matrix import compute_ratio
from skewbench.metrics.cost import check_binary_target
from skewbench.metrics.row_metric import RowMetric, Rows
from skewbench.utils.errors import InputError

# With this many reference rows per fold above the threshold, each fold gets its own threshold.
_MIN_FOLD_TOP_COUNT = 10


@dataclass(frozen=True, kw_only=True)
class TopRankedMetric(RowMetric):
    """A proportion at the threshold that `fraction` of the reference rows exceed."""

    fraction: float
    response: Response = "y_score"

    @abstractmethod
    def _get_reference_mask(self, y: np.ndarray) -> np.ndarray:
        """Return the mask of the rows that `fraction` refers to."""

    @abstractmethod
    def _compute_terms(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's term of the numerator and of the denominator, for one threshold."""

    def prepare_rows(self, rows: Rows) -> Rows:
        return rows if self._has_large_folds(rows) else rows.with_aligned_scores()

    def compute(self, rows: Rows) -> float:
        return float(compute_ratio(*self._compute_row_terms(rows).sum(axis=1)))

    def compute_folds(self, rows: Rows, fold_count: int) -> np.ndarray:
        terms = self._compute_row_terms(rows)
        return compute_ratio(*(np.bincount(rows.fold_indices, term, fold_count) for term in terms))

    def compute_pseudo_unit_effects(self, rows: Rows) -> list[float]:
        numerators, denominators = self._compute_row_terms(rows)
        proportion = numerators.sum() / denominators.sum()
        unit_size = rows.compute_unit_size(denominators)
        step = unit_size / (unit_size + denominators.sum())
        return [(1 - proportion) * step, -proportion * step]

    def find_threshold(self, rows: Rows) -> float:
        reference = rows.select(self._get_reference_mask(rows.y))
        return compute_weibull_quantile(reference.response, 1 - self.fraction, reference.weights)

    def check_class_counts(self, class_counts: Sequence[int]) -> None:
        check_binary_target(self.name, class_counts)
        is_reference = self._get_reference_mask(np.arange(2))
        count, min_count = is_reference @ class_counts, math.ceil(round(1 / self.fraction, 6))
        if count < min_count:
            raise InputError(
                f"the {self.display_name} needs at least {min_count:,} "
                f"{'rows' if is_reference.all() else 'negative rows'}, but there are {count:,}."
            )

    def _has_large_folds(self, rows: Rows) -> bool:
        top_count = self.fraction * np.count_nonzero(self._get_reference_mask(rows.y))
        return bool(top_count >= _MIN_FOLD_TOP_COUNT * (rows.fold_indices.max() + 1))

    def _compute_row_terms(self, rows: Rows) -> np.ndarray:
        """Return the terms of `_compute_terms` for all folds, with shape (2, row_count)."""
        if not self._has_large_folds(rows):
            return np.array(self._compute_terms(rows))
        terms = np.zeros((2, len(rows.y)))
        for fold in np.unique(rows.fold_indices):
            is_in_fold = rows.fold_indices == fold
            terms[:, is_in_fold] = self._compute_terms(rows.select(is_in_fold))
        return terms


@dataclass(frozen=True, kw_only=True)
class RecallAtFpr(TopRankedMetric):
    """The recall at the median-unbiased quantile of the negative rows' scores.

    The highest recall whose observed rate is at most `fpr` is optimistic: on new rows, its
    threshold passes about one more negative row.
    """

    depends_on_prevalence: bool = False

    @classmethod
    def from_spec(cls, name: str, spec: dict[str, Any]) -> "RecallAtFpr":
        rate = _format_percentage(spec["fpr"])
        return cls(
            name=name,
            display_name=f"recall at {rate} FPR",
            description=f"the share of positive rows above the score that {rate} of the negative "
            "rows exceed",
            parameters=spec,
            fraction=spec["fpr"],
        )

    def _get_reference_mask(self, y: np.ndarray) -> np.ndarray:
        return y == 0

    def _compute_terms(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        is_negative, weights = rows.y == 0, rows.sample_weight
        if not is_negative.any():
            return np.zeros(len(weights)), np.zeros(len(weights))
        # Averaging the ROC curve over one row's width interpolates between two order statistics.
        count = compute_effective_count(weights[is_negative])
        rank = self.fraction * (count + 1 / 3) + 1 / 3
        start, stop = np.clip([rank - 1, rank], 0, count) / count
        above, tied = _compute_rank_fractions(rows.response, weights * is_negative)

        def integrate_recall(rate: float) -> np.ndarray:
            within_tie = np.clip(rate - above, 0, tied)
            tie_area = within_tie**2 / (2 * np.where(tied > 0, tied, 1))
            return np.asarray(tie_area + np.maximum(rate - above - tied, 0))

        recalls = np.clip((integrate_recall(stop) - integrate_recall(start)) / (stop - start), 0, 1)
        return recalls * weights * ~is_negative, weights * ~is_negative


@dataclass(frozen=True, kw_only=True)
class PrecisionAtTop(TopRankedMetric):
    """The precision of the top rows. Rows that tie at the threshold are included in equal parts."""

    @classmethod
    def from_spec(cls, name: str, spec: dict[str, Any]) -> "PrecisionAtTop":
        fraction = _format_percentage(spec["fraction"])
        return cls(
            name=name,
            display_name=f"precision in the top {fraction}",
            description=f"the share of positive rows among the {fraction} of rows with the highest "
            "scores",
            parameters=spec,
            fraction=spec["fraction"],
        )

    def _get_reference_mask(self, y: np.ndarray) -> np.ndarray:
        return np.ones(len(y), bool)

    def _compute_terms(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        above, tied = _compute_rank_fractions(rows.response, rows.sample_weight)
        selected_weights = np.clip((self.fraction - above) / tied, 0, 1) * rows.sample_weight
        return selected_weights * (rows.y == 1), selected_weights


def _compute_rank_fractions(scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return for each row the fractions of `weights` with a higher score and an equal score."""
    score_indices = np.unique(-scores, return_inverse=True)[1]
    fractions = np.bincount(score_indices, weights) / weights.sum()
    return (fractions.cumsum() - fractions)[score_indices], fractions[score_indices]


def _format_percentage(fraction: float) -> str:
    return f"{100 * fraction:g}%"
