import numpy as np
import pytest
from method_helpers import make_array_dataset

from skewbench.model_selection.inner_splits import make_inner_splits
from skewbench.model_selection.splits import make_leave_one_group_out_splits
from skewbench.model_selection.time_split_half import make_time_split_half_splits
from skewbench.model_selection.time_splits import make_time_splits
from skewbench.utils.seeds import SeedContext

SINGLE_REPEAT = range(1, 2)


def test_time_splits_test_later_half_in_five_periods():
    splits = make_time_splits(np.arange(20) % 2, None, 5, 1, SINGLE_REPEAT, np.arange(20))
    assert [split.test.tolist() for split in splits] == np.arange(10, 20).reshape(5, 2).tolist()
    assert [len(split.train) for split in splits] == [10, 12, 14, 16, 18]


def test_time_splits_train_on_first_time_when_it_has_most_rows():
    (split,) = make_time_splits(
        np.arange(20) % 2, None, 5, 1, SINGLE_REPEAT, np.repeat([0, 1], [15, 5])
    )
    assert (split.train.tolist(), split.test.tolist()) == (list(range(15)), list(range(15, 20)))


@pytest.mark.parametrize("seed", range(20))
def test_time_splits_test_later_rows_of_unseen_groups(seed):
    rng = np.random.default_rng(seed)
    y, time = (rng.random(200) < 0.3).astype(np.int8), rng.integers(rng.integers(3, 90), size=200)
    groups = rng.integers(300, size=200) if seed % 2 else None
    outer_splits = make_time_splits(y, groups, 5, 1, SINGLE_REPEAT, time)
    split_half_splits = make_time_split_half_splits(
        y, groups, len(outer_splits), 1, range(1, 3), time
    )
    inner_splits = make_inner_splits(
        make_array_dataset(np.zeros((200, 1)), y, groups, time=time), 3, SeedContext(1)
    )
    assert len(split_half_splits) == 4 * len(outer_splits) > 0 and inner_splits
    for split in (*outer_splits, *split_half_splits, *inner_splits):
        assert time[split.train].max() < time[split.test].min() and len(set(y[split.train])) == 2
        assert groups is None or not set(groups[split.train]) & set(groups[split.test])
    for full_split, first_half, second_half in zip(
        outer_splits, split_half_splits, split_half_splits[len(outer_splits) :], strict=False
    ):
        assert sorted([*first_half.train, *second_half.train]) == full_split.train.tolist()
        assert sorted([*first_half.test, *second_half.test]) == full_split.test.tolist()


def test_leave_one_group_out_tests_each_group_once():
    splits = make_leave_one_group_out_splits(
        np.arange(6) % 2, np.array([1, 0, 2, 2, 0, 1]), 3, 1, SINGLE_REPEAT
    )
    assert [split.test.tolist() for split in splits] == [[1, 4], [0, 5], [2, 3]]
    assert all(len(split.train) == 4 for split in splits)
