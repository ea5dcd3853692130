"""Confidence intervals for autocorrelated rows in time order."""

from dataclasses import replace

import numpy as np
import pytest
from evaluation.synthetic_studies import BASELINE_DEFINITION, to_fold_indices
from scipy import signal, stats
from sklearn.metrics import recall_score, roc_auc_score

from skewbench.data.predictions import Predictions
from skewbench.evaluation.inputs import EvaluationInput, MethodRun
from skewbench.evaluation.method_scores import compute_method_scores
from skewbench.evaluation.scoring import score_dataset
from skewbench.evaluation.split_half_intervals import (
    JackknifeRandomNumbers,
    make_jackknife_replicates,
    make_split_half_replicates,
)
from skewbench.evaluation.time_blocks import assign_time_blocks
from skewbench.metrics.labeled_predictions import LabeledPredictions
from skewbench.model_selection.time_split_half import make_time_split_half_splits
from skewbench.model_selection.time_splits import make_time_splits

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def draw_series(row_count, autocorrelation, rng):
    """Return labels, and scores that are an AR(1) series."""
    innovations = rng.normal(size=(2, row_count))
    innovations[:, 1:] *= np.sqrt(1 - autocorrelation**2)
    scores, noise = signal.lfilter([1], [1, -autocorrelation], innovations)
    return (0.6 * scores + 0.8 * noise > 0.5).astype(np.int8), scores - 0.3


def make_time_ordered_input(y, scores):
    time = np.arange(len(y))
    main_folds = to_fold_indices(make_time_splits(y, None, 5, 1, range(1), time), len(y), 5)
    split_half_folds = to_fold_indices(
        make_time_split_half_splits(y, None, 5, 1, range(16), time), len(y), 10
    )
    predictions = [
        Predictions(fold_indices, np.where(fold_indices < 0, np.nan, scores))
        for fold_indices in (main_folds, split_half_folds)
    ]
    blocks = assign_time_blocks(scores[:, None], y, None, time)
    run = MethodRun("m", BASELINE_DEFINITION, None, *predictions)
    return EvaluationInput(y, None, [run], ["gmean"], 1, time_blocks=blocks, time=time)


def test_jackknife_intervals_cover_true_values_at_autocorrelation_0_9():
    rng = np.random.default_rng(0)
    y, scores = draw_series(200_000, 0, rng)
    expected = {
        "roc_auc": roc_auc_score(y, scores),
        "sensitivity": recall_score(y, scores > 0),
        "gmean": np.sqrt(recall_score(y, scores > 0, average=None).prod()),
    }
    misses = {"blocks": [], "halves": []}
    for _ in range(80):
        evaluation_input = make_time_ordered_input(*draw_series(800, 0.9, rng))
        run, blocks = evaluation_input.runs[0], evaluation_input.time_blocks
        for kind, time_blocks, replicates in (
            ("blocks", blocks, make_jackknife_replicates(run.predictions, blocks)),
            ("halves", None, make_split_half_replicates(run.split_half_predictions)),
        ):
            labeled_predictions = LabeledPredictions(
                evaluation_input.y, run.predictions, time_blocks=time_blocks
            )
            estimates = compute_method_scores(
                "m", labeled_predictions, replace(labeled_predictions, predictions=replicates), 1
            ).estimates
            misses[kind] += [
                not estimates[name].low <= value <= estimates[name].high
                for name, value in expected.items()
            ]
    assert np.mean(misses["blocks"]) <= 0.06
    assert np.mean(misses["halves"]) > 0.15


def test_score_dataset_uses_blocks_for_study_and_period_intervals():
    evaluation_input = make_time_ordered_input(*draw_series(4000, 0.9, np.random.default_rng(0)))
    blocked, unblocked = map(
        score_dataset, (evaluation_input, replace(evaluation_input, time_blocks=None))
    )
    assert blocked.time_block_count >= 6 and unblocked.time_block_count == 0
    widths = []
    for method_result in (blocked.method_results["m"], unblocked.method_results["m"]):
        estimates = [
            result.estimates["specificity"]
            for result in (method_result, method_result.fold_validations[0])
        ]
        widths.append(np.array([estimate.high - estimate.low for estimate in estimates]))
    assert (widths[0] > 1.3 * widths[1]).all()


def test_jackknife_errors_of_mean_follow_students_t():
    block_means = np.random.default_rng(0).normal(size=6)
    replicates = (block_means.sum() - block_means) / 5
    errors = JackknifeRandomNumbers.from_blocks(1, 6, 2).draw_errors(replicates)
    scale = stats.sem(block_means) * np.sqrt(1.2)
    assert stats.kstest(errors / scale, "t", (5,)).pvalue > 0.01


def test_assign_time_blocks_rarely_blocks_independent_rows():
    rng = np.random.default_rng(0)
    blocked_count = 0
    for _ in range(100):
        values, y = rng.normal(size=(300, 30)), (rng.random(300) < 0.3).astype(np.int8)
        values[:, 0], values[:, 1], values[::3, 2] = 0.1, np.nan, np.nan
        blocked_count += assign_time_blocks(values, y, None, np.arange(300)) is not None
    assert blocked_count <= 15


def test_blocks_are_contiguous_and_do_not_divide_ties_or_groups():
    rng = np.random.default_rng(0)
    y, scores = draw_series(1200, 0.9, rng)
    order = rng.permutation(1200)
    time, groups = np.arange(1200)[order] // 3, np.arange(1200)[order] // 6
    blocks = assign_time_blocks(scores[order, None], y[order], groups, time)
    assert np.array_equal(blocks >= 0, time >= 200)
    assert (np.diff(blocks[np.argsort(time)]) >= 0).all()
    assert all(len(set(blocks[groups == group])) == 1 for group in range(200))


def test_assign_time_blocks_returns_none_for_few_distinct_times():
    y, scores = draw_series(600, 0.99, np.random.default_rng(0))
    assert assign_time_blocks(scores[:, None], y, None, np.arange(600) // 150) is None
