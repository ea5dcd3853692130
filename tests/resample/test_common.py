"""Properties of every built-in resampler. New resamplers are discovered from the registry."""

import numpy as np
import pytest
from project import make_binary_blobs

from skewbench.pipeline.registry import get_step_classes
from skewbench.resample.base import Resampler
from skewbench.resample.training_set import TrainingSet

RESAMPLERS = {
    sampler_name: step
    for sampler_name, step in get_step_classes().items()
    if issubclass(step, Resampler)
}


@pytest.fixture(params=RESAMPLERS)
def sampler_name(request):
    return request.param


def run_sampler(sampler_name, X, y, seed=0):
    sampler = RESAMPLERS[sampler_name]()
    return sampler.resample(TrainingSet.from_arrays(X, y), np.random.default_rng(seed))


def is_on_segment(row, starts, ends):
    step = ends[None] - starts[:, None]
    gap = ((row - starts)[:, None] * step).sum(-1) / np.maximum((step**2).sum(-1), 1e-300)
    return np.abs(starts[:, None] + gap.clip(0, 1)[..., None] * step - row).max(-1).min() < 1e-9


@pytest.mark.parametrize("seed", range(3))
def test_synthetic_rows_lie_on_segments_from_minority_rows(sampler_name, seed):
    X, y = make_binary_blobs(seed=seed)
    result = run_sampler(sampler_name, X, y, seed)
    ends = X if sampler_name == "borderline-smote2" else X[y]
    originals = {row.tobytes() for row in X}
    for row, label in zip(result.X, result.y, strict=True):
        assert row.tobytes() in originals or (label and is_on_segment(row, X[y], ends))


def test_sampler_removes_only_majority_rows_and_adds_only_minority_rows(sampler_name):
    X, y = make_binary_blobs(shift=2.5)
    result = run_sampler(sampler_name, X, y)
    assert {row.tobytes() for row in X[y]} <= {row.tobytes() for row in result.X[result.y]}
    majority = [row.tobytes() for row in result.X[~result.y]]
    assert len(set(majority)) == len(majority)
    assert set(majority) <= {row.tobytes() for row in X[~y]}
    assert result.y.mean() > y.mean()
    diagnostics = result.compute_diagnostics()
    assert len(result.y) == len(y) + diagnostics["added"] - diagnostics["removed"]


def test_sampler_does_not_modify_input(sampler_name):
    X, y = make_binary_blobs()
    X.flags.writeable = y.flags.writeable = False
    assert len(run_sampler(sampler_name, X, y).X)


def test_sampler_is_deterministic_per_seed(sampler_name):
    X, y = make_binary_blobs()
    first, repeated, other = (run_sampler(sampler_name, X, y, seed).X for seed in (1, 1, 2))
    assert np.array_equal(first, repeated)
    rng = np.random.default_rng(1)
    run_sampler(sampler_name, X, y, rng)
    is_deterministic = rng.random() == np.random.default_rng(1).random()
    assert np.array_equal(first, other) == is_deterministic


def test_result_is_independent_of_which_class_is_positive(sampler_name):
    X, y = make_binary_blobs()
    original, flipped = run_sampler(sampler_name, X, y), run_sampler(sampler_name, X, ~y)
    assert np.array_equal(original.X, flipped.X)
    assert np.array_equal(original.y, ~flipped.y)


def test_result_is_invariant_to_offset_and_unit(sampler_name):
    X, y = make_binary_blobs()
    X = X.round(0)
    assert np.allclose(
        run_sampler(sampler_name, X + 1e9, y).X - 1e9, run_sampler(sampler_name, X, y).X, atol=1e-6
    )
    assert np.allclose(
        run_sampler(sampler_name, X * 1e-9, y).X * 1e9, run_sampler(sampler_name, X, y).X
    )


@pytest.mark.parametrize(
    ("row_count", "minority_count"), [(2, 1), (3, 1), (5, 2), (30, 1), (30, 3)]
)
@pytest.mark.parametrize("all_equal", [False, True])
def test_tiny_and_all_duplicate_sets_keep_both_classes(
    sampler_name, row_count, minority_count, all_equal
):
    X, y = make_binary_blobs(row_count, minority_count)
    result = run_sampler(sampler_name, X * (not all_equal), y)
    assert result.y.any() and not result.y.all()
    assert np.isfinite(result.X).all()
