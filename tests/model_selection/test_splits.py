import time

import numpy as np
import pytest

from skewbench.model_selection.splits import assign_folds, get_max_fold_count, make_inner_fold_masks


@pytest.mark.parametrize("seed", range(20))
def test_folds_are_stratified_and_balanced(seed):
    rng = np.random.default_rng(seed)
    fold_count = rng.integers(2, 11)
    y = rng.permutation(rng.integers(40, 200)) < rng.integers(fold_count, 25)
    fold_indices = assign_folds(y, None, fold_count, rng)
    for subset_folds in (fold_indices, fold_indices[y], fold_indices[~y]):
        assert np.ptp(np.bincount(subset_folds, minlength=fold_count)) <= 1
    assert not np.array_equal(fold_indices, assign_folds(y, None, fold_count, rng))


def test_group_folds_are_disjoint_and_train_on_both_classes():
    trial_count = 0
    for seed in range(1500):
        rng = np.random.default_rng(seed)
        groups = rng.integers(rng.integers(2, 14), size=40)
        y = rng.random(40) < rng.choice([0, 0.3, 1], 14)[groups]
        if get_max_fold_count(y, groups) < 2:
            continue
        trial_count += 1
        fold_count = rng.integers(2, len(set(groups)) + 1)
        fold_indices = assign_folds(y, groups, fold_count, rng)
        outer_masks = [fold_indices == fold for fold in range(fold_count)]
        for test_mask in outer_masks + make_inner_fold_masks(y, groups, 5, rng):
            assert test_mask.any() and not set(groups[test_mask]) & set(groups[~test_mask])
            assert set(y[~test_mask]) == {False, True}
    assert trial_count > 1000


def test_group_folds_balance_minority_class():
    groups = np.repeat(np.arange(100), 3)
    fold_indices = assign_folds(groups < 20, groups, 10, np.random.default_rng(0))
    assert np.bincount(fold_indices[groups < 20]).tolist() == [6] * 10
    assert np.bincount(fold_indices).tolist() == [30] * 10


def test_group_folds_are_fast_and_balanced_for_mostly_single_row_groups():
    rng = np.random.default_rng(0)
    groups = np.concatenate([np.arange(100_000), rng.integers(2000, size=6000)])
    y = (rng.random(100_000) < 0.05).astype(int)[groups]
    start_time = time.process_time()
    fold_indices = assign_folds(y, groups, 10, rng)
    assert time.process_time() - start_time < 1
    assert len(set(zip(groups, fold_indices, strict=True))) == 100_000
    for label in (0, 1):
        assert np.ptp(np.bincount(fold_indices[y == label])) <= 1


@pytest.mark.parametrize("dtype", [bool, int])
def test_group_folds_match_first_release(dtype):
    """Users have published scores from these folds."""
    rng = np.random.default_rng(3)
    groups, y = rng.integers(25, size=60), (rng.random(60) < 0.25).astype(dtype)
    assert (
        "".join(map(str, assign_folds(y, groups, 4, rng)))
        == "300103003003312133301222332003321112230123022111022021011323"
    )
