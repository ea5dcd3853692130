"""Measure, in one split, how held-out scores shift when a feature takes training rows' values."""

from typing import NamedTuple

import numpy as np

from skewbench.base import Fold
from skewbench.data.dataset import Dataset
from skewbench.data.decoding import decode_fold
from skewbench.data.predictions import get_scored_classes
from skewbench.data.split_records import SplitRecord
from skewbench.inspection.feature_tracing import TracedFeatures, trace_encoding, trace_features
from skewbench.inspection.vip import aggregate_by_source_column, compute_vip_scores
from skewbench.model_selection.splits import Split
from skewbench.pipeline.specs import StepSpec, TuningResult, with_hyperparameters
from skewbench.pipeline.steps import apply_step
from skewbench.reduce.select import compute_balanced_correlations

IMPORTANCE_REPEAT_COUNT = 2
"""Cross-validation repeats. The sample size limits the precision, so more add little."""

MAX_PERTURBED_FEATURES = 100
"""Per split. Wide rows are expensive to score, so wide datasets get fewer."""
_MIN_PERTURBED_FEATURES = 25
_MAX_CELLS_PER_TEST_ROW = 200_000

_MAX_ROWS_PER_CLASS = 1000
_MAX_BATCH_CELLS = 4_000_000
_TAIL_FRACTION = 0.025
_SHIFT_TOLERANCE = 1e-9


class _ScoreRange(NamedTuple):
    """The range of the training scores without their tails; per class for multiclass scores."""

    low: np.ndarray
    high: np.ndarray

    @classmethod
    def from_scores(cls, scores: np.ndarray, y: np.ndarray) -> "_ScoreRange":
        class_quantiles = [
            np.quantile(scores[y == label], [_TAIL_FRACTION, 1 - _TAIL_FRACTION], axis=0)
            for label in np.unique(y)
        ]
        return cls(np.min(class_quantiles, axis=(0, 1)), np.max(class_quantiles, axis=(0, 1)))

    def normalize(self, scores: np.ndarray) -> np.ndarray:
        """Map `scores` to [0, 1], so that folds can be pooled and outliers have bounded effect."""
        span = np.where(self.high > self.low, self.high - self.low, np.inf)
        return np.clip((scores - self.low) / span, 0, 1)


def measure_score_shifts(
    data: Dataset,
    split: Split,
    encoded_fold: Fold,
    steps: list[StepSpec],
    tuning_result: TuningResult | None,
) -> SplitRecord:
    """Fit a method on one split, and measure how perturbing each feature shifts its test scores.

    Parameters
    ----------
    data : Dataset
        The whole dataset.
    split : Split
        The training and test row indices.
    encoded_fold : Fold
        `split` as encoded by `FoldEncoder`, before any step.
    steps : list of StepSpec
        The method's steps.
    tuning_result : TuningResult or None
        The best hyperparameters for this split, if the method is tuned.

    Returns
    -------
    SplitRecord
        Its arrays are `rows` and `scores` (the sampled test rows and their normalized scores),
        `measured` (the perturbed features), `shift` and `square` (the mean and mean squared score
        shift, per perturbed feature and row), `kept` and `vip` (the features that pass any
        selection, and their VIP scores or NaN), and `trained` (the training rows).
    """
    # Position `len(steps)` gives a random stream that none of the method's reducers uses.
    rng = split.seeds.make_rng("reduce", len(steps))
    fitted_fold, vip_by_step = _fit_steps(encoded_fold, steps, tuning_result)
    takes_dataframe = getattr(fitted_fold.fitted_steps[0], "frame_builder", None) is not None
    input_fold = decode_fold(encoded_fold) if takes_dataframe else encoded_fold
    traced = trace_features(input_fold, fitted_fold, rng)
    selected_columns = np.unique(traced.source_columns)
    first_mixing_index = len(fitted_fold.fitted_steps) - len(traced.remaining_steps)
    vip_scores = (
        aggregate_by_source_column(vip_by_step[first_mixing_index], traced.source_columns)
        if first_mixing_index in vip_by_step
        else None
    )

    train_sample = _subsample_per_class(encoded_fold.y, rng)
    score_range = _ScoreRange.from_scores(
        traced.compute_scores(traced.X_train[train_sample]), encoded_fold.y[train_sample]
    )
    test_sample = _subsample_per_class(data.y[split.test], rng)
    X = traced.X_test[test_sample]
    scores = score_range.normalize(traced.compute_scores(X))

    # Correlations need encoded numbers. The output of a selector always is.
    is_unencoded = takes_dataframe and not traced.has_selection
    screened = trace_encoding(encoded_fold) if is_unencoded else traced
    perturbed_columns = _screen_features(screened, encoded_fold.y, len(encoded_fold.class_counts))
    pair_count = 2 if traced.X_train.shape[1] <= MAX_PERTURBED_FEATURES else 1
    mean_shift, mean_squared_shift = np.empty((2, len(perturbed_columns), *scores.shape))
    for index, column in enumerate(perturbed_columns):
        donor_indices = _draw_donor_rows(data.values[split.train, column], len(X), pair_count, rng)
        shifts = (
            score_range.normalize(_compute_perturbed_scores(traced, X, column, donor_indices))
            - scores
        )
        shifts[np.abs(shifts) < _SHIFT_TOLERANCE] = 0
        mean_shift[index], mean_squared_shift[index] = shifts.mean(axis=0), (shifts**2).mean(axis=0)

    metadata = {
        "steps": steps,
        "selects": traced.has_selection,
        "selects_untraced": traced.has_untraced_selection,
        "pls_untraced": bool(vip_by_step) and vip_scores is None,
    }
    arrays = {
        "rows": split.test[test_sample].astype(np.int32),
        "scores": scores,
        "measured": perturbed_columns.astype(np.int32),
        "shift": mean_shift,
        "square": mean_squared_shift,
        "kept": selected_columns.astype(np.int32),
        "vip": np.full(len(selected_columns), np.nan) if vip_scores is None else vip_scores,
        "trained": split.train.astype(np.int32),
    }
    return SplitRecord(metadata, arrays)


def _fit_steps(
    fold: Fold, steps: list[StepSpec], tuning_result: TuningResult | None
) -> tuple[Fold, dict[int, np.ndarray]]:
    """Return the fitted fold, and VIP scores by index in its `fitted_steps`.

    VIP is computed here because it needs the output of PLS, which later steps replace.
    """
    vip_by_step = {}
    for index, step in enumerate(steps):
        fold = apply_step(
            fold,
            with_hyperparameters(step, tuning_result["settings"][index]) if tuning_result else step,
        )
        if (vip_scores := compute_vip_scores(step, fold)) is not None:
            vip_by_step[len(fold.fitted_steps) - 1] = vip_scores
    return fold, vip_by_step


def _subsample_per_class(y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if np.bincount(y).max() <= _MAX_ROWS_PER_CLASS:
        return np.arange(len(y))
    class_samples = [
        rng.permutation(np.flatnonzero(y == label))[:_MAX_ROWS_PER_CLASS] for label in np.unique(y)
    ]
    return np.sort(np.concatenate(class_samples))


def _screen_features(traced: TracedFeatures, y: np.ndarray, class_count: int) -> np.ndarray:
    """Return the features to perturb: all, or those most correlated with the training labels."""
    max_count = np.clip(
        _MAX_CELLS_PER_TEST_ROW // len(traced.source_columns),
        _MIN_PERTURBED_FEATURES,
        MAX_PERTURBED_FEATURES,
    )
    columns, column_indices = np.unique(traced.source_columns, return_inverse=True)
    if len(columns) <= max_count:
        return columns
    max_correlations = np.zeros(len(columns))
    for label in get_scored_classes(class_count):
        np.maximum.at(
            max_correlations,
            column_indices,
            np.abs(compute_balanced_correlations(traced.X_train, y == label)),
        )
    return np.sort(columns[np.argsort(-max_correlations, kind="stable")[:max_count]])


def _draw_donor_rows(
    values: np.ndarray, test_row_count: int, pair_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw the training rows that supply replacement values, as draws x test rows.

    Every training row is equally likely. Antithetic pairs of a low and a high value reduce the
    variance, so that few draws suffice.
    """
    order = np.argsort(values, kind="stable")
    quantiles = (np.arange(pair_count)[:, None] + rng.random((pair_count, test_row_count))) / (
        2 * pair_count
    )
    lower_ranks = (quantiles * len(order)).astype(np.int64)
    return order[np.vstack([lower_ranks, len(order) - 1 - lower_ranks])]


def _compute_perturbed_scores(
    traced: TracedFeatures, X: np.ndarray, column: int, donor_indices: np.ndarray
) -> np.ndarray:
    """Score `X` once per draw, with the donors' values in all columns derived from `column`."""
    derived_columns = np.flatnonzero(traced.source_columns == column)
    test_indices = np.tile(np.arange(len(X)), len(donor_indices))
    flat_donor_indices = donor_indices.ravel()
    batch_size = max(1, _MAX_BATCH_CELLS // X.shape[1])
    scores = []
    for start in range(0, len(test_indices), batch_size):
        batch = slice(start, start + batch_size)
        X_perturbed = X[test_indices[batch]]
        X_perturbed[:, derived_columns] = traced.X_train[
            np.ix_(flat_donor_indices[batch], derived_columns)
        ]
        scores.append(traced.compute_scores(X_perturbed))
    return np.concatenate(scores).reshape(*donor_indices.shape, *scores[0].shape[1:])
