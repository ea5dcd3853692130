"""Estimate permutation importance over all splits, with confidence intervals and significance."""

from typing import NamedTuple

import numpy as np

from skewbench.data.dataset import Dataset
from skewbench.data.predictions import get_scored_classes, infer_class_count, to_score_matrix
from skewbench.data.split_records import SplitRecord
from skewbench.inspection.mean_difference import (
    StandardError,
    TwoClassSample,
    compute_margin_of_error,
    compute_one_sided_p_value,
)

FAMILYWISE_ALPHA = 0.05
"""The upper bound on the probability that any uninformative feature is significant."""

# In cross-validation each of two rows trains the model that tests the other. For an uninformative
# feature this counts their pair twice, which can double the variance.
_CV_ERROR_INFLATION = np.sqrt(2)
_MIN_VARIANCE = 1e-14


class ImportanceEstimate(NamedTuple):
    value: float
    low: float
    high: float
    is_significant: bool
    significant_classes: tuple[tuple[int, float], ...] = ()
    """For multiclass data, (class, importance) of each class for which it is significant."""


class PooledPerturbations:
    """The perturbation results of the test rows of all splits, concatenated."""

    def __init__(self, data: Dataset, records: list[SplitRecord]) -> None:
        self.data, self.records = data, records
        row_indices = np.concatenate([record.arrays["rows"] for record in records])
        scores = np.concatenate([record.arrays["scores"] for record in records])
        labels = get_scored_classes(infer_class_count(scores))
        self._problems = [
            _OneVsRestProblem(data, row_indices, label, class_scores, len(labels))
            for label, class_scores in zip(labels, to_score_matrix(scores).T, strict=True)
        ]
        self.min_class_unit_count = min(
            problem.sample.min_class_unit_count for problem in self._problems
        )
        """The smallest number of held-out units (rows or groups) in any class."""

    def estimate_importance(self, column: int) -> ImportanceEstimate:
        """Average the importance of `column` over the one-vs-rest problems.

        It is significant if it is so for any class. The mean of the confidence limits is
        conservative under any dependence between the problems.
        """
        problem_shifts = zip(self._problems, *self._collect_shifts(column), strict=True)
        estimates = [
            problem.estimate_importance(column, mean_shift, mean_squared_shift)
            for problem, mean_shift, mean_squared_shift in problem_shifts
        ]
        value, low, high = np.mean([estimate[:3] for estimate in estimates], axis=0).tolist()
        significant_classes = tuple(
            (label, estimate.value)
            for label, estimate in enumerate(estimates)
            if estimate.is_significant
        )
        return ImportanceEstimate(
            value,
            low,
            high,
            bool(significant_classes),
            significant_classes if estimates[1:] else (),
        )

    def _collect_shifts(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and the mean squared score shifts, each as problems x test rows.

        They are 0 for the rows of a split that did not perturb `column`.
        """
        shifts, squared_shifts = [], []
        for _, arrays in self.records:
            matches = np.flatnonzero(arrays["measured"] == column)
            zeros = np.zeros_like(arrays["scores"])
            shifts.append(arrays["shift"][matches[0]] if len(matches) else zeros)
            squared_shifts.append(arrays["square"][matches[0]] if len(matches) else zeros)
        return (
            to_score_matrix(np.concatenate(shifts)).T,
            to_score_matrix(np.concatenate(squared_shifts)).T,
        )


class _OneVsRestProblem:
    """One class against the rest, as one of `problem_count` such problems."""

    def __init__(
        self,
        data: Dataset,
        row_indices: np.ndarray,
        label: int,
        scores: np.ndarray,
        problem_count: int,
    ) -> None:
        self.data = data
        self.row_indices = row_indices
        self.scores = scores
        self.problem_count = problem_count
        units = row_indices if data.groups is None else data.groups[row_indices]
        self.sample = TwoClassSample(data.y[row_indices] == label, units)

    def estimate_importance(
        self, column: int, mean_shift: np.ndarray, mean_squared_shift: np.ndarray
    ) -> ImportanceEstimate:
        """Estimate the decrease in the score-label correlation when `column` is perturbed."""
        if not mean_squared_shift.any():
            return ImportanceEstimate(0.0, 0.0, 0.0, False)
        scores = self.scores
        baseline, baseline_influence = self._compute_correlation(scores, scores**2)
        perturbed, perturbed_influence = self._compute_correlation(
            scores + mean_shift, scores**2 + 2 * scores * mean_shift + mean_squared_shift
        )
        importance = baseline - perturbed
        signed_influence = self.sample.signs * (baseline_influence - perturbed_influence) / 2
        errors = [
            StandardError(error * _CV_ERROR_INFLATION, degrees_of_freedom)
            for error, degrees_of_freedom in self.sample.compute_standard_errors(signed_influence)
        ]
        # Sampling errors of test and training rows are negatively correlated, which can put an
        # uninformative feature's whole confidence interval just below 0. That is no evidence of
        # harm, so the upper limit is measured from at least 0.
        low = importance - compute_margin_of_error(errors)
        high = max(importance, 0.0) + compute_margin_of_error(errors)

        # A redundant feature has a small importance but a clear marginal association, whereas an
        # interaction shows only in the importance. The Bonferroni correction covers these two
        # tests, the one-vs-rest problems and all features, perturbed or not, because screening on
        # the training rows causes selection bias.
        alpha = FAMILYWISE_ALPHA / (2 * self.problem_count * self.data.values.shape[1])
        is_significant = (
            low > 0
            and min(
                compute_one_sided_p_value(importance, errors),
                self._compute_marginal_p_value(column),
            )
            < alpha
        )
        return ImportanceEstimate(importance, low, high, is_significant)

    def _compute_correlation(
        self, mean_scores: np.ndarray, mean_squared_scores: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """Return the class-balanced score-label correlation, and each row's influence on it.

        `mean_scores` and `mean_squared_scores` are per-row means over the perturbation draws.
        """
        weights = self.sample.weights / 2
        center = weights @ mean_scores
        squared_deviations = mean_squared_scores - 2 * center * mean_scores + center**2
        variance = weights @ squared_deviations
        if variance < _MIN_VARIANCE:
            return 0.0, np.zeros_like(mean_scores)
        standardized = (mean_scores - center) / np.sqrt(variance)
        correlation = self.sample.compute_mean_difference(standardized) / 2
        return (
            correlation,
            self.sample.signs * standardized - correlation * squared_deviations / variance / 2,
        )

    def _compute_marginal_p_value(self, column: int) -> float:
        """Return the two-sided p-value of the ranks of `column`, or of its strongest category."""
        values = self.data.values[self.row_indices, column]
        observed = np.sort(values[~np.isnan(values)])
        if not len(observed):
            return 1.0
        if column in self.data.schema.categorical_indices:
            encodings = [(values == level).astype(float) for level in np.unique(observed)]
        else:
            imputed = np.where(np.isnan(values), np.median(observed), values)
            encodings = [
                np.searchsorted(observed, imputed) + np.searchsorted(observed, imputed, "right")
            ]
        p_values = [
            compute_one_sided_p_value(
                abs(self.sample.compute_mean_difference(encoding)),
                self.sample.compute_standard_errors(encoding),
            )
            for encoding in encodings
            if np.ptp(encoding) > 0
        ]
        return 2 * len(encodings) * min(p_values, default=1.0)
