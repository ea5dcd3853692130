from dataclasses import replace

import numpy as np
import pytest

from skewbench.data.dataset import Dataset, Schema
from skewbench.data.row_metadata import RowMetadata
from skewbench.data.unit_counts import count_units_per_class
from skewbench.loading.dataset_profile import DatasetProfile
from skewbench.model_selection.inner_splits import make_inner_splits
from skewbench.model_selection.split_half import (
    can_split_in_half,
    make_split_half_splits,
    plan_split_half_design,
)
from skewbench.model_selection.splits import (
    assign_folds,
    make_inner_fold_masks,
    make_repeated_kfold_splits,
)
from skewbench.model_selection.time_split_half import make_time_split_half_splits
from skewbench.model_selection.time_splits import make_time_splits
from skewbench.plan.validation_design import ValidationDesign
from skewbench.utils.errors import InputError

YEAST_CLASS_SIZES = [463, 5, 35, 44, 51, 163, 244, 429, 20, 30]


def make_labels(class_sizes):
    return np.random.default_rng(0).permutation(np.repeat(np.arange(len(class_sizes)), class_sizes))


def make_dataset(y, groups=None, time=None):
    time_names = None if time is None else [str(index) for index in range(time.max() + 1)]
    row_metadata = RowMetadata(np.arange(len(y)), None, None, time_names, [], [])
    schema = Schema(["x"], list("abcdefghij"[: y.max() + 1]))
    return Dataset(np.zeros((len(y), 1)), y, schema, groups, time=time, row_metadata=row_metadata)


def plan_design(dataset, fold_count=None):
    entry = {"folds": fold_count, "repeats": None, "intervals": True}
    return ValidationDesign.from_profile(
        DatasetProfile.from_dataset(dataset, None), entry, 1, needs_inner_cv=True
    )


def make_grouped_dataset(seed):
    """Return a dataset with rare classes, and groups that contain more than one class."""
    rng = np.random.default_rng(seed)
    y = make_labels([30, 20, *rng.integers(3, 9, rng.integers(1, 6))])
    groups = 3 * rng.integers(rng.integers(4, 30), size=len(y))
    return (
        make_dataset(y, groups)
        if min(count_units_per_class(y, groups)) >= 2
        else make_grouped_dataset(seed + 10_000)
    )


def assert_valid_splits(dataset, splits):
    unit_ids = np.arange(len(dataset.y)) if dataset.groups is None else dataset.groups
    for split in splits:
        assert len(split.test) and set(unit_ids[split.train]).isdisjoint(unit_ids[split.test])
        assert set(dataset.y[split.train]) == set(dataset.y)


def test_assign_folds_balances_every_class():
    y = make_labels(YEAST_CLASS_SIZES)
    fold_indices = assign_folds(y, None, 10, np.random.default_rng(0))
    for subset_folds in (fold_indices, *(fold_indices[y == label] for label in range(10))):
        assert np.ptp(np.bincount(subset_folds, minlength=10)) <= 1


def test_assign_folds_balances_single_class_groups():
    groups = np.repeat(np.arange(60), 3)
    y = make_labels([30, 20, 10])[groups]
    fold_indices = assign_folds(y, groups, 10, np.random.default_rng(0))
    for label, expected_row_count in enumerate([9, 6, 3]):
        assert np.bincount(fold_indices[y == label]).tolist() == [expected_row_count] * 10


@pytest.mark.parametrize("seed", range(30))
def test_every_training_set_contains_every_class(seed):
    dataset = make_grouped_dataset(seed) if seed else make_dataset(make_labels([12, 4, 6, 5]))
    y, groups = dataset.y, dataset.groups
    split_lists = [make_repeated_kfold_splits(y, groups, 4, seed, range(1, 2))]
    if plan_split_half_design(len(y), count_units_per_class(y, groups)) and can_split_in_half(
        y, groups
    ):
        split_lists.append(make_split_half_splits(y, groups, 3, seed, range(1, 2)))
    for splits in split_lists:
        assert sorted(np.concatenate([split.test for split in splits])) == list(range(len(y)))
        assert_valid_splits(dataset, splits)
        for split in splits:
            train = dataset.select_rows(split.train)
            assert_valid_splits(train, make_inner_splits(train, 5, split.seeds))


def test_inner_folds_never_test_single_row_of_third_class():
    y = make_labels([20, 1, 10])
    masks = make_inner_fold_masks(y, None, 5, np.random.default_rng(0))
    assert len(masks) == 5
    np.testing.assert_array_equal(np.sum(masks, axis=0), y != 1)


def test_kfold_splits_raise_when_training_set_would_lack_class():
    """Each pair of the three groups shares a class, so one of two folds has all rows of a class."""
    y, groups = np.array([0, 0, 1, 1, 2, 2]), np.array([0, 1, 1, 2, 2, 0])
    assert_valid_splits(
        make_dataset(y, groups), make_repeated_kfold_splits(y, groups, 3, 1, range(1))
    )
    with pytest.raises(InputError, match=r"into 2 folds.*Increase `folds`"):
        make_repeated_kfold_splits(y, groups, 2, 1, range(1))


def test_design_has_no_split_half_when_groups_cannot_be_halved():
    """Five classes are each absent from one of five groups, so one half cannot cover them all."""
    pairs = [(label, group) for label in (0, 1) for group in range(8)]
    pairs += [
        (2 + absent_group, group)
        for absent_group in range(5)
        for group in range(5)
        if group != absent_group
    ]
    y, groups = np.array(pairs).T
    assert (
        not can_split_in_half(y, groups)
        and plan_design(make_dataset(y, groups)).split_half_design is None
    )
    assert plan_design(make_dataset(y[y < 4], groups[y < 4])).split_half_design


@pytest.mark.parametrize(
    ("class_sizes", "expected_fold_count", "has_split_half"),
    [
        (YEAST_CLASS_SIZES, 10, True),
        ([50, 7, 4], 7, True),
        ([50, 30, 3], 10, False),
        ([50, 5, 5], 5, False),
    ],
)
def test_second_largest_class_limits_fold_count_and_split_half(
    class_sizes, expected_fold_count, has_split_half
):
    design = plan_design(make_dataset(make_labels(class_sizes)))
    assert (design.splits.fold_count, bool(design.split_half_design)) == (
        expected_fold_count,
        has_split_half,
    )
    assert design.supports_inner_cv


def test_design_errors_name_limiting_class():
    y = make_labels([50, 7, 4])
    with pytest.raises(InputError, match="only 7 rows in its second largest class"):
        plan_design(make_dataset(y), fold_count=8)
    with pytest.raises(InputError, match=r"single group.*'c'.*--exclude"):
        plan_design(make_dataset(y, np.where(y == 2, -1, np.arange(len(y)))))


@pytest.mark.parametrize("rows_per_group", [1, 3])
def test_time_splits_and_their_halves_train_on_every_class(rows_per_group):
    y, time = make_labels([150, 100, 30, 20]), np.arange(300) // 6
    dataset = make_dataset(y, np.arange(300) // rows_per_group, time)
    for make_splits in (make_time_splits, make_time_split_half_splits):
        splits = make_splits(y, dataset.groups, 5, 1, range(1, 4), time)
        assert_valid_splits(dataset, splits)
        assert all(time[split.train].max() < time[split.test].min() for split in splits)
    assert plan_design(dataset).kind == "time"


def test_time_design_raises_when_class_is_absent_from_later_rows():
    y, time = make_labels([50, 50]), np.arange(100)
    dataset = make_dataset(np.where(time < 5, 2, y), time=time)
    with pytest.raises(InputError, match=r"span these times: 'c' from 0 to 4, .*--exclude"):
        plan_design(dataset)
    assert (
        plan_design(replace(dataset, time=np.random.default_rng(1).permutation(time))).kind
        == "time"
    )
