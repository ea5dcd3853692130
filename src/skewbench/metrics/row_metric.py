"""Metrics that are computed from a set of rows, with no assumption about their formula."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from skewbench.data.predictions import get_scored_classes
from skewbench.data.sample_weights import select_weights
from skewbench.metrics.base import Metric, MetricSpec
from skewbench.metrics.confusion_matrix import compute_nanmean
from skewbench.metrics.labeled_predictions import LabeledPredictions
from skewbench.metrics.score_alignment import align_fold_scores

_SENSITIVITY_REPEAT_COUNT = 3
"""Number of repeats on which the finite differences of a metric are averaged."""


@dataclass(frozen=True)
class Rows:
    """The tested rows of one repeat. Each array has one entry per row."""

    y: np.ndarray
    response: np.ndarray
    """The classes, scores or probabilities that `Metric.response` selects."""
    class_count: int
    fold_indices: np.ndarray
    unit_ids: np.ndarray
    """See `LabeledPredictions.unit_ids`."""
    cluster_ids: np.ndarray | None = None
    """Groups or time blocks."""
    weights: np.ndarray | None = None
    amounts: Mapping[str, np.ndarray] = field(default_factory=dict)

    def select(self, row_indices: np.ndarray) -> "Rows":
        return Rows(
            self.y[row_indices],
            self.response[row_indices],
            self.class_count,
            self.fold_indices[row_indices],
            self.unit_ids[row_indices],
            None if self.cluster_ids is None else self.cluster_ids[row_indices],
            select_weights(self.weights, row_indices),
            {name: values[row_indices] for name, values in self.amounts.items()},
        )

    @property
    def sample_weight(self) -> np.ndarray:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def compute_unit_size(self, values: np.ndarray) -> float:
        """Return the size-weighted mean of the units' sums of the nonnegative `values`."""
        unit_sums = np.bincount(self.unit_ids, values)
        return float(unit_sums @ unit_sums / (unit_sums.sum() or 1))

    def with_aligned_scores(self) -> "Rows":
        """Put the folds' scores on one scale, so that their rows can be ranked together."""
        columns = [
            align_fold_scores(scores[None], self.fold_indices[None], self.cluster_ids)[0]
            for scores in self.response.reshape(len(self.y), -1).T
        ]
        return replace(self, response=np.column_stack(columns).reshape(self.response.shape))


@dataclass(frozen=True, kw_only=True)
class RowMetric(Metric):
    """A metric with parameters, or a user's. A subclass computes it on `Rows`."""

    parameters: Mapping[str, object] = field(compare=False)
    """The specification that `resolve_metric` built it from."""
    has_optimal_threshold: bool = True
    depends_on_prevalence: bool = True

    @property
    def spec(self) -> MetricSpec:
        return dict(self.parameters)

    @abstractmethod
    def compute(self, rows: Rows) -> float:
        """Return the metric of `rows`, or NaN if it is undefined."""

    @abstractmethod
    def compute_pseudo_unit_effects(self, rows: Rows) -> list[float]:
        """Return the change in the metric from one more unit, for each best and worst outcome.

        An outcome that a small sample lacks has no variance in it, so intervals add these.
        """

    @abstractmethod
    def find_threshold(self, rows: Rows) -> float:
        """Return the threshold for the scores `rows.response`, if `has_optimal_threshold`."""

    def check_class_counts(self, class_counts: Sequence[int]) -> None:
        """Raise InputError if the metric cannot be estimated from so many rows of each class."""

    def prepare_rows(self, rows: Rows) -> Rows:
        """Return a repeat's rows as `compute` takes them."""
        return rows

    def compute_folds(self, rows: Rows, fold_count: int) -> Sequence[float] | np.ndarray:
        return [self.compute(rows.select(rows.fold_indices == fold)) for fold in range(fold_count)]

    def compute_per_fold(self, labeled_predictions: LabeledPredictions) -> np.ndarray:
        values = np.full(labeled_predictions.shape, np.nan)
        for repeat, rows in self._iter_repeats(labeled_predictions):
            values[repeat] = self.compute_folds(rows, values.shape[1])
        return values

    def compute_pooled(self, labeled_predictions: LabeledPredictions) -> np.ndarray:
        values = np.full(labeled_predictions.shape[0], np.nan)
        for repeat, rows in self._iter_repeats(labeled_predictions):
            values[repeat] = self.compute(rows)
        return values

    def estimate_sensitivities(
        self, labeled_predictions: LabeledPredictions
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the slopes in the log size of each scored class, and the pseudo-unit effects."""
        repeats = islice(self._iter_repeats(labeled_predictions), _SENSITIVITY_REPEAT_COUNT)
        slopes, effects = [], []
        for _, rows in repeats:
            labels = get_scored_classes(rows.class_count)
            slopes.append([self._compute_prevalence_slope(rows, label) for label in labels])
            effects.append(self.compute_pseudo_unit_effects(rows))
        return compute_nanmean(np.array(slopes), 0), compute_nanmean(np.array(effects), 0)

    def _compute_prevalence_slope(self, rows: Rows, label: int) -> float:
        if not self.depends_on_prevalence:
            return 0.0
        # Rows are duplicated, not reweighted, since a user's function may take no weights.
        doubled, halved = (
            self.compute(rows.select(np.repeat(np.arange(len(mask)), 1 + mask)))
            for mask in (rows.y == label, rows.y != label)
        )
        return float((doubled - halved) / np.log(4))

    def _iter_repeats(self, labeled_predictions: LabeledPredictions) -> Iterator[tuple[int, Rows]]:
        """Yield the index and the rows of each repeat that has the metric's response."""
        if self.response == "y_proba" and labeled_predictions.probabilities is None:
            return
        for repeat in range(labeled_predictions.shape[0]):
            rows = get_tested_rows(labeled_predictions, self.response, repeat)
            if len(rows.y) and not np.isnan(rows.response).any():
                yield repeat, self.prepare_rows(rows)


def get_tested_rows(labeled_predictions: LabeledPredictions, response: str, repeat: int) -> Rows:
    """Return the rows that `repeat` tests, with the predictions that `response` selects."""
    source, predictions = labeled_predictions, labeled_predictions.predictions
    responses = source.probabilities if response == "y_proba" else predictions.scores
    assert responses is not None
    return Rows(
        source.y,
        source.y_pred[repeat] if response == "y_pred" else responses[repeat].astype(np.float64),
        source.class_count,
        predictions.fold_indices[repeat],
        source.unit_ids,
        source.groups if source.time_blocks is None else source.time_blocks,
        source.weights,
        source.amounts,
    ).select(predictions.fold_indices[repeat] >= 0)


def list_candidate_thresholds(scores: np.ndarray) -> np.ndarray:
    """Return a threshold below each distinct score, in ascending order, and one above all."""
    unique_scores = np.unique(scores)
    midpoints = (unique_scores[:-1] + unique_scores[1:]) / 2
    return np.concatenate(
        [[np.nextafter(unique_scores[0], -np.inf)], midpoints, unique_scores[-1:]]
    )
