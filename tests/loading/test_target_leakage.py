"""The target leakage check on binary labels."""

import numpy as np
import pandas as pd
import pytest
from finding_helpers import get_finding, get_finding_actions, get_leaking_columns, run_leakage_check

ROW_INDICES = np.arange(200)
IS_POSITIVE = ROW_INDICES % 5 == 0
NOISY_LABEL = IS_POSITIVE | (ROW_INDICES == 1)
NOISE = np.random.default_rng(0).normal(size=(200, 4))


def make_frame(**extra_columns):
    return pd.DataFrame(NOISE[:, 1:], columns=list("abc")).assign(
        **extra_columns, outcome=IS_POSITIVE
    )


@pytest.mark.parametrize(
    "values",
    [
        IS_POSITIVE * 20 + NOISE[:, 0],
        NOISY_LABEL * -20 + NOISE[:, 0],
        np.where(IS_POSITIVE, np.abs(NOISE[:, 0]), 0),
        NOISY_LABEL * 1,
        np.where(NOISY_LABEL, NOISE[:, 0], np.nan),
        np.where(
            IS_POSITIVE, np.array([2, 6])[ROW_INDICES % 2], np.array([1, 4, 9])[ROW_INDICES % 3]
        ),
        np.where(NOISY_LABEL, "morgue", np.array(["home", "ward", "clinic"])[ROW_INDICES % 3]),
    ],
)
def test_post_outcome_column_is_flagged(values, read):
    data = read(make_frame(later=values))
    assert get_leaking_columns(data) == ["later"] and data.schema.columns[-1] == "later"
    assert "--drop later" in get_finding(data, "target-leakage").remedy and data.groups is None


def test_label_copy_is_flagged_only_if_listed_in_keep(read):
    assert get_finding_actions(read(make_frame(code=IS_POSITIVE * 1))) == {
        "excluded-columns": "fixed"
    }
    finding = get_finding(read(make_frame(code=IS_POSITIVE * 1), keep=["code"]), "target-leakage")
    assert (finding.columns, finding.action) == (["code"], "note")


def test_strong_predictor_is_not_flagged(read):
    assert read(make_frame(marker=IS_POSITIVE * 2.5 + NOISE[:, 0])).findings == []


@pytest.mark.parametrize(("row_count", "positive_count"), [(60, 12), (60, 2), (14, 4)])
def test_wide_noise_is_not_flagged(row_count, positive_count):
    y = (np.arange(row_count) < positive_count).astype(int)
    for seed in range(10):
        X = np.random.default_rng(seed).normal(size=(row_count, 2000))
        assert (
            run_leakage_check(X, y)
            == run_leakage_check((X > 1.5) * 1.0, y)
            == run_leakage_check(X[:, :500].round(), y)
            == []
        )


def test_duplicates_within_groups_do_not_increase_significance():
    X, groups = np.random.default_rng(0).normal(size=(10, 2000)), np.arange(60) // 6
    assert run_leakage_check(X[groups], (groups < 3).astype(int), groups) == []


def test_single_leak_is_flagged_but_many_strong_predictors_are_not():
    X, y = np.random.default_rng(0).normal(size=(60, 2000)), (np.arange(60) < 20).astype(int)
    X[:, 5] += 9 * y
    assert run_leakage_check(X, y) == ["g5"]
    X[:, 100:150] += 5 * y[:, None]
    X[:, 7] = y
    assert run_leakage_check(X, y) == ["g7"]
