"""Resampling of categorical features: SMOTE-NC, diagnostics, and `category_columns`."""

import imblearn.over_sampling
import numpy as np
import pandas as pd
import pytest
from method_helpers import (
    make_array_dataset,
    make_holdout_split,
    run_method_in_memory,
    run_stage_scripts,
)
from multiclass_data import make_multiclass_blobs

from skewbench import SMOTE, SMOTENC
from skewbench.resample.categorical import has_fractional_category

X_NUMERIC, y = make_multiclass_blobs((60, 20), column_count=2)
CODES = np.random.default_rng(0).integers((3, 2), size=(80, 2))
X = np.column_stack([CODES[:, 0], X_NUMERIC, CODES[:, 1]])
DATASET = make_array_dataset(X, y, categories={"x0": ["a", "b", "c"], "x3": ["u", "v"]})


def run_resamplers(*steps, scale=True):
    return run_method_in_memory({"resample": list(steps)}, DATASET, scale=scale)[0]


def test_smote_nc_matches_worked_example():
    # The class's numeric std is 3.5, so 1 is closer to 4 than to 0, whose category differs.
    minority_rows = [[0, 7], [1, 8], [4, 8], [9, 7]]
    sampler = SMOTENC(category_columns=[1], k=1, percent=100, random_state=0)
    synthetic_rows = sampler.fit_resample(
        np.array(minority_rows + [[50, 9]] * 5, float), [1] * 4 + [0] * 5
    )[0][9:]
    assert synthetic_rows[:, 1].tolist() == [8, 8, 8, 8]
    assert ((synthetic_rows[:, 0] > [0, 1, 1, 4]) & (synthetic_rows[:, 0] < [1, 4, 4, 9])).all()


def test_smote_nc_breaks_vote_ties_by_nearest_neighbor():
    minority_rows = [[0, 1], [10, 2], [30, 3]]
    sampler = SMOTENC(category_columns=[1], k=2, percent=100, random_state=0)
    synthetic_rows = sampler.fit_resample(
        np.array(minority_rows + [[50, 9]] * 4, float), [1] * 3 + [0] * 4
    )[0][7:]
    assert synthetic_rows[:, 1].tolist() == [2, 1, 2]


def test_smote_nc_segments_and_categories_match_imbalanced_learn():
    rows, labels = make_multiclass_blobs((9, 40, 8), column_count=2)
    # Two categories and three neighbors cannot tie.
    rows = np.column_stack([rows, np.random.default_rng(1).integers(2, size=(57, 2))])

    def find_segments(sampler):
        synthetic_rows, classes = (part[57:] for part in sampler.fit_resample(rows, labels))
        starts, ends = np.triu_indices(57, 1)
        to_start, to_end = (
            np.hypot(*(synthetic_rows[:, None] - rows[indices]).T[:2]) for indices in (starts, ends)
        )
        lengths = np.hypot(*(rows[starts] - rows[ends]).T[:2])
        segment_indices = (to_start + to_end - lengths[:, None]).argmin(axis=0)
        return set(
            zip(segment_indices, classes, synthetic_rows[:, 2], synthetic_rows[:, 3], strict=True)
        )

    sampler_params = {"sampling_strategy": {0: 500, 2: 500}, "random_state": 0}
    reference_sampler = imblearn.over_sampling.SMOTENC([2, 3], k_neighbors=3, **sampler_params)
    sampler = SMOTENC(category_columns=[2, 3], k=3, percent=5000, random_state=0)
    assert find_segments(sampler) == find_segments(reference_sampler)


def test_smote_nc_gives_same_rows_for_codes_and_one_hot_columns():
    frame = pd.DataFrame(X, columns=list("abcd"))
    from_codes = SMOTENC(category_columns=["a", "d"], random_state=0).fit_resample(frame, y)[0]
    X_one_hot = np.hstack([X_NUMERIC, np.eye(3)[CODES[:, 0]], np.eye(2)[CODES[:, 1]]])
    from_one_hot = SMOTENC(category_columns=[[2, 3, 4], [5, 6]], random_state=0).fit_resample(
        X_one_hot, y
    )[0]
    assert np.array_equal(from_codes[["b", "c"]], from_one_hot[:, :2])
    assert np.array_equal(np.eye(3)[from_codes.a.astype(int)], from_one_hot[:, 2:5])


@pytest.mark.parametrize("columns", [[4], ["x"], [0, [0, 1]], [True, False], [[]]])
def test_smote_nc_rejects_invalid_category_columns(columns):
    with pytest.raises(ValueError, match="'category_columns' must list columns of X"):
        SMOTENC(category_columns=columns).fit_resample(X, y)


def test_smote_nc_equals_smote_without_categorical_features():
    expected, actual = (
        sampler_class(random_state=0).fit_resample(X_NUMERIC, y)[0]
        for sampler_class in (SMOTE, SMOTENC)
    )
    assert np.array_equal(expected, actual)


def test_smote_nc_uses_category_mismatches_without_numeric_features():
    minority_rows = [[0, 0, 0], [0, 0, 1], [1, 1, 2], [1, 1, 3]]
    sampler = SMOTENC(category_columns=[0, 1, 2], k=1, percent=100)
    synthetic_rows = sampler.fit_resample(minority_rows + [[2, 2, 2]] * 5, [1] * 4 + [0] * 5)[0][9:]
    assert synthetic_rows == [
        minority_rows[1],
        minority_rows[0],
        minority_rows[3],
        minority_rows[2],
    ]


@pytest.mark.parametrize("name", ["smote", "adasyn", "smote-tomek"])
def test_fractional_rows_are_counted(name):
    fold = run_resamplers(name, scale=False)
    fractional = (np.abs(fold.X[:, 2:] - fold.X[:, 2:].round()) > 1e-6).any(axis=1)
    assert 0 < fold.diagnostics["fractional_categories"] == fractional.sum()


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("name", ["smote-nc", "ros", "imblearn.over_sampling.RandomOverSampler"])
def test_valid_categories_are_not_counted_as_fractional(name, scale):
    fold = run_resamplers(name, scale=scale)
    assert fold.diagnostics["added"] == 40 and fold.diagnostics["fractional_categories"] == 0
    assert len(np.unique(fold.X[:, 2:5], axis=0)) == 3


def test_fractional_count_matches_rows_after_two_samplers():
    fold = run_resamplers({"name": "smote", "percent": 100}, "ros", scale=False)
    assert fold.diagnostics["fractional_categories"] == (fold.X[:, 2:] % 1 > 0).any(axis=1).sum()


def test_has_fractional_category_flags_zero_or_two_active_columns():
    rows = np.array([[0, 1], [0, 0], [1, 1], [0.5, 0.5], [2, -1]])
    category_columns = (np.arange(2),)
    assert has_fractional_category(3 * rows - 1, 3 * np.eye(2) - 1, category_columns).tolist() == [
        0,
        1,
        1,
        1,
        1,
    ]
    assert has_fractional_category(rows, np.eye(3, 2), category_columns).tolist() == [0, 0, 1, 1, 1]


def test_stage_scripts_match_in_memory_scores_and_count_fractional_rows():
    split = make_holdout_split(np.arange(80) < 20)
    for method in ("smote-nc", "smote"):
        stored = run_stage_scripts(method, DATASET, [split])[0]
        fold = run_method_in_memory(method, DATASET, split)[0]
        assert np.array_equal(stored.scores[0, :20], fold.scores)
        assert (stored.diagnostics["fractional_categories"].item() > 0) == (method == "smote")


def test_custom_steps_receive_category_columns(tmp_path):
    (tmp_path / "custom.py").write_text(
        "EXPECTED = [[2, 3, 4], [5, 6]]\n"
        "def resample(X, y, category_columns):\n"
        "    return X[category_columns == EXPECTED :], y[category_columns == EXPECTED :]\n"
        "def reduce(X, y, category_columns=None):\n"
        "    return lambda rows: rows[:, category_columns[0]]\n"
        "def classify(X, y, category_columns=None):\n"
        "    return lambda rows: rows[:, 0] * 0 + len(category_columns)\n"
    )

    def run_custom_steps(*kinds):
        method = {kind: f"{tmp_path}/custom.py:{kind}" for kind in kinds}
        return run_method_in_memory(
            method, DATASET, make_holdout_split(np.arange(80) < 20), scale=False
        )[0]

    assert run_custom_steps("resample").diagnostics["removed"] == 1
    assert np.array_equal(run_custom_steps("reduce").X, np.eye(3)[CODES[20:, 0]])
    assert (run_custom_steps("resample", "classify").scores == 2).all()
    assert (run_custom_steps("reduce", "classify").scores == 0).all()
