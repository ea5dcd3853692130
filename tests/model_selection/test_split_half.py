import numpy as np
import pytest

from skewbench.data.unit_counts import count_units_per_class
from skewbench.model_selection.split_half import (
    MIN_CLASS_UNIT_COUNT,
    make_split_half_splits,
    plan_split_half_design,
)
from skewbench.model_selection.splits import get_max_fold_count


def make_labels_and_groups(seed):
    """Return labels with no groups, or with groups of very uneven size, some with both classes."""
    rng = np.random.default_rng(seed)
    unit_count = rng.integers(2 * MIN_CLASS_UNIT_COUNT, 40)
    y = (
        rng.permutation(unit_count)
        < rng.integers(MIN_CLASS_UNIT_COUNT, unit_count - MIN_CLASS_UNIT_COUNT + 1)
    ).astype(np.int8)
    if seed % 3 == 0:
        return y, None
    groups = np.repeat(np.arange(unit_count), rng.choice([1, 2, 60], unit_count))
    is_after_first_row = np.diff(groups, prepend=-1) == 0
    is_flipped = is_after_first_row & (rng.random(len(groups)) < 0.02 * (seed % 3 - 1))
    return y[groups] ^ is_flipped, 7 * groups


@pytest.mark.parametrize("seed", range(45))
def test_halves_are_disjoint_and_large_enough_for_tuning(seed):
    y, groups = make_labels_and_groups(seed)
    unit_ids = np.arange(len(y)) if groups is None else groups
    fold_count = plan_split_half_design(len(y), count_units_per_class(y, groups))["folds"]
    splits = make_split_half_splits(y, groups, fold_count, seed, range(1))
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(len(y)))
    first_half, second_half = (
        {frozenset(unit_ids[np.append(split.train, split.test)]) for split in half}
        for half in (splits[:fold_count], splits[fold_count:])
    )
    assert len(first_half) == len(second_half) == 1
    assert first_half.pop().isdisjoint(second_half.pop())
    for split in splits:
        assert set(unit_ids[split.train]).isdisjoint(unit_ids[split.test])
        assert get_max_fold_count(y[split.train], unit_ids[split.train]) >= 2
        assert set(y[split.test]) == {0, 1}


def test_replicate_depends_only_on_its_number_and_seed():
    y, groups = make_labels_and_groups(1)

    def list_test_indices(seed, replicate_numbers):
        return [
            split.test.tolist()
            for split in make_split_half_splits(y, groups, 3, seed, replicate_numbers)
        ]

    assert list_test_indices(1, range(4))[12:] == list_test_indices(1, range(2, 4))
    assert list_test_indices(1, range(1)) != list_test_indices(1, range(1, 2))
    assert list_test_indices(1, range(1)) != list_test_indices(2, range(1))


def test_split_half_design_is_none_for_small_class_and_smaller_for_many_rows():
    assert plan_split_half_design(100, [95, MIN_CLASS_UNIT_COUNT - 1]) is None
    assert (
        plan_split_half_design(6000, [5700, 300])["count"]
        < plan_split_half_design(600, [570, 30])["count"]
    )
