"""Duplicated rows are grouped, and rows that are equal by chance are not."""

import numpy as np
import pandas as pd
import pytest
from finding_helpers import get_finding

from skewbench.loading.checks.dependence.duplicates import find_duplicate_groups


def make_continuous_data(rng):
    X = rng.normal(size=(150, 5)).round(2)
    X[rng.random(X.shape) < 0.15] = np.nan
    return X, (rng.random(150) < 0.2).astype(int)


def make_categorical_data(rng):
    return rng.integers(3, size=(200, 6)).astype(float), (rng.random(200) < 0.2).astype(int)


def make_one_hot_data(rng):
    X, _ = make_categorical_data(rng)
    return np.eye(3)[X.astype(int)].reshape(200, -1), (X[:, 0] + X[:, 5] == 1).astype(int)


def make_clinical_data(rng):
    age, stage = rng.normal(60, 12, 500).round(), rng.integers(1, 5, 500)
    X = np.column_stack([age, rng.integers(2, size=500), stage, rng.poisson(1, 500)])
    return X, (age / 12 + stage + rng.normal(size=500) > 9).astype(int)


def make_sparse_binary_data(rng):
    X = rng.random((600, 40)) < rng.exponential(0.05, (600, 1)) * rng.exponential(1, 40)
    return X.astype(float), (X.sum(axis=1) + rng.normal(size=600) > 4).astype(int)


@pytest.mark.parametrize(
    "make_data",
    [make_categorical_data, make_one_hot_data, make_clinical_data, make_sparse_binary_data],
)
def test_chance_duplicates_are_not_grouped(make_data):
    for seed in range(10):
        X, y = make_data(np.random.default_rng(seed))
        assert len(np.unique(X, axis=0)) < len(X) - 10
        assert find_duplicate_groups(X, y, None) is None


@pytest.mark.parametrize(
    "make_data",
    [
        make_continuous_data,
        make_categorical_data,
        make_one_hot_data,
        make_clinical_data,
        make_sparse_binary_data,
    ],
)
@pytest.mark.parametrize("oversampling_factor", [1, 3])
def test_oversampled_rows_are_grouped_with_their_source_rows(make_data, oversampling_factor):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X, y = make_data(rng)
        source_rows = rng.choice(
            np.flatnonzero((y == 1) & X.any(axis=1)), oversampling_factor * y.sum()
        )
        rows = np.concatenate([np.arange(len(y)), source_rows])
        duplicate_groups = find_duplicate_groups(X[rows], y[rows], None)
        np.testing.assert_array_equal(duplicate_groups[len(y) :], duplicate_groups[source_rows])
        assert pd.DataFrame(X[rows]).drop_duplicates().shape[0] <= len(set(duplicate_groups))


def test_equal_rows_of_other_class_are_grouped_with_duplicates():
    """Otherwise a row that is absent from the training set would probably be positive."""
    X, y = make_categorical_data(np.random.default_rng(0))
    rows = np.concatenate([np.arange(200), *[np.flatnonzero(y)] * 3])
    assert len(set(find_duplicate_groups(X[rows], y[rows], None))) == len(np.unique(X, axis=0))


@pytest.fixture
def noise_frame():
    X, y = make_continuous_data(np.random.default_rng(0))
    return pd.DataFrame(X).add_prefix("x").assign(outcome=y)


@pytest.mark.parametrize("ids", [{"n": np.arange(170)}, {"key": [f"K{n}" for n in range(170)]}])
def test_duplicates_that_differ_only_in_id_are_grouped(ids, noise_frame, read):
    data = read(pd.concat([noise_frame, noise_frame[:20]]).assign(**ids))
    np.testing.assert_array_equal(data.groups[150:], data.groups[:20])
    assert len(set(data.groups)) == 150
    assert get_finding(data, "duplicates").evidence.startswith("20 rows repeat an earlier one")


@pytest.mark.parametrize("is_relabeled", [False, True])
def test_single_duplicate_is_grouped(is_relabeled, read):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 8))).add_prefix("x")
    frame = frame.assign(outcome=np.arange(60) < 15)
    data = read(pd.concat([frame, frame[:1].assign(outcome=not is_relabeled)]))
    assert data.groups[0] == data.groups[60] and len(set(data.groups)) == 60


@pytest.mark.parametrize(("name", "source"), [("patient", {}), ("ward", {"group": "ward"})])
def test_duplicates_merge_the_groups_that_they_span(name, source, noise_frame, read):
    frame = pd.concat([noise_frame, noise_frame[:30]]).assign(**{name: np.arange(180) // 3})
    groups = read(frame, **source).groups
    np.testing.assert_array_equal(groups[150:], groups[:30])
    assert len(set(groups)) == 50 and (groups.reshape(-1, 3) == groups[::3, None]).all()


def test_duplicates_within_a_subject_do_not_merge_other_subjects(read):
    X, y = make_categorical_data(np.random.default_rng(0))
    frame = pd.DataFrame(X).add_prefix("x").assign(outcome=y, patient=np.arange(200))
    groups = read(pd.concat([frame] * 3)).groups
    assert len(set(groups)) == 200 and (groups.reshape(3, -1) == groups[:200]).all()


def test_duplicates_of_too_few_source_rows_stop_the_run(noise_frame, read):
    positives = noise_frame[noise_frame["outcome"] == 1]
    frame = pd.concat([noise_frame[noise_frame["outcome"] == 0], *[positives[:2]] * 15])
    finding = get_finding(read(frame), "duplicates")
    assert finding.action == "stop" and "one class in only 2 groups" in finding.remedy
    assert "--group none" in finding.remedy
    assert read(frame, group="none").groups is None
