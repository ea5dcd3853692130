"""Feature selection and encoding: missing values, categories and non-feature columns."""

import numpy as np
import pandas as pd
import pytest
from finding_helpers import get_finding, get_finding_actions

from skewbench.io import limits
from skewbench.utils.errors import InputError

ROW_INDICES = np.arange(40)
IS_POSITIVE = ROW_INDICES % 4 == 1
PERMUTATION = np.random.default_rng(0).permutation(40)


@pytest.mark.parametrize(
    "marker", ["", "?", "NA", "n/a", "NaN", " ", "#N/A", "#DIV/0!", ".a", ".z"]
)
def test_missing_markers_are_read_as_nan(marker, read):
    data = read(f"x,z,outcome\n1,u,a\n{marker},{marker},b\n3,v,a\n")
    np.testing.assert_array_equal(data.values, [[1, 0], [np.nan, np.nan], [3, 1]])


@pytest.mark.parametrize("value", ["high", "inf", "-Infinity", "<5", "5 kg", "1_000", "4,5"])
def test_text_in_numeric_column_raises_error(value, trial, read):
    trial = trial.astype(object)
    trial.loc[7, "dose"] = value
    with pytest.raises(InputError, match=r"data\.csv: column 'dose', row 9, holds") as exc_info:
        read(trial)
    assert value[:4].lower() in str(exc_info.value).lower()


def test_text_in_numeric_column_is_resolved_by_text_missing_or_drop(trial, read):
    trial["stage"] = np.array(["1", "2", "3", "4b"])[ROW_INDICES // 10]
    assert read(trial, text=["stage"]).schema.categories["stage"] == ["1", "2", "3", "4b"]
    assert np.isnan(read(trial, missing=["4B"]).values[30:, -1]).all()
    assert "stage" not in read(trial, drop=["stage"]).schema.columns


def test_genotype_categories_are_case_sensitive(trial, read):
    data = read(trial.assign(snp=np.array(["AA", "Aa", "aa"])[ROW_INDICES % 3]))
    assert data.schema.categories["snp"] == ["AA", "Aa", "aa"]


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("n", ROW_INDICES + 1, "row number"),
        ("n", 2000 - ROW_INDICES, "row number"),
        ("n", PERMUTATION, "row number"),
        ("n", ROW_INDICES + ROW_INDICES // 3, "row number"),
        ("n", ROW_INDICES % 25, "row number"),
        ("PatientID", PERMUTATION * 977, "an id"),
        ("Sample code number", PERMUTATION // 2 * 31, "an id with repeats"),
        ("patient_nbr", PERMUTATION * 977, "an id"),
        ("USUBJID", PERMUTATION * 977, "an id"),
        ("who", [f"P{row}" for row in PERMUTATION], "an id"),
        ("seen", [f"{row % 9 + 1:02}.03.2024" for row in ROW_INDICES], "a date"),
        ("seen", [f"{row % 28 + 1:02}.03.2024" for row in ROW_INDICES], "a date"),
        ("visit date", 45_000 + PERMUTATION * 3, "a date"),
        ("code", IS_POSITIVE * 1, "copy of the label"),
        ("code", np.where(IS_POSITIVE, "R", "W"), "copy of the label"),
        ("remark", ["seen"] * 40, "single value"),
    ],
)
def test_non_features_are_excluded_and_reported(name, values, reason, trial, read, assert_is_trial):
    frame = trial.assign(**{name: values})
    data = read(frame, group="none")
    assert_is_trial(data)
    message = get_finding(data, "excluded-columns").message
    assert message.startswith(f"Left out column '{name}'")
    assert reason in message
    # Dates whose day and month are ambiguous can be kept only as categories.
    text_columns = [name] if name == "seen" else []
    assert name in read(frame, keep=[name], text=text_columns).schema.columns


def test_copy_of_multiclass_label_is_excluded_in_one_vs_rest_task(trial, read):
    frame = trial.assign(outcome=np.array(list("abcd"))[ROW_INDICES % 4], code=ROW_INDICES % 4 * 10)
    assert "code" not in read(frame, positive="b").schema.columns


@pytest.mark.parametrize(
    ("name", "values", "expected_warning"),
    [
        ("years", np.sort(np.random.default_rng(0).integers(30, 60, 40)), None),
        ("weight", np.sort(np.random.default_rng(0).normal(70, 9, 40)), None),
        ("platelets", PERMUTATION * 37, None),
        ("NO", PERMUTATION * 3, None),
        ("ID1", PERMUTATION * 3, None),
        ("body mass index", PERMUTATION * 3, None),
        ("constant", [5] * 40, None),
        ("month", ROW_INDICES % 11, None),
        ("cells", ROW_INDICES**2, "rising"),
        ("admission_type_id", ROW_INDICES % 7, "named like an id"),
        ("marker", IS_POSITIVE * 9 + np.sin(ROW_INDICES), "without error"),
        ("mutation", (IS_POSITIVE | (ROW_INDICES == 0)) * 1, "almost a copy"),
        ("months to relapse", np.where(IS_POSITIVE, PERMUTATION, np.nan), "one class only"),
        ("seen", 45_000 + PERMUTATION * 3, "perhaps dates"),
    ],
)
def test_plausible_features_are_retained(name, values, expected_warning, trial, read):
    data = read(trial.assign(**{name: values}))
    assert data.schema.columns[-1] == name
    messages = [finding.message for finding in data.findings if finding.name != "mostly-missing"]
    assert [expected_warning in message for message in messages] == (
        [True] if expected_warning else []
    )


def test_chance_label_match_in_wide_table_is_retained(read):
    genes = np.random.default_rng(0).integers(0, 2, (20, 3000))
    genes[:, 7] = labels = np.arange(20) < 6
    data = read(pd.DataFrame(genes).add_prefix("g").assign(outcome=labels * 1))
    np.testing.assert_array_equal(data.values, genes)
    assert get_finding_actions(data) == {"separating-columns": "note"}
    assert get_finding(data, "separating-columns").columns == ["g7"]


def test_table_without_features_raises_error(read):
    with pytest.raises(InputError, match=r"no column is left.*'id'"):
        read(pd.DataFrame({"id": ROW_INDICES, "outcome": IS_POSITIVE}))
    with pytest.raises(InputError, match="no column is left"):
        read(pd.DataFrame({"x": ROW_INDICES, "outcome": IS_POSITIVE}), drop=["x"])


def test_one_hot_columns_count_toward_size_limit(trial, read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 220)
    with pytest.raises(InputError, match=r"one-hot encoding.*'site'"):
        read(trial)


def test_special_characters_in_column_names_are_preserved(read):
    names = ["a b_%&$", "<b>", "=1+1", 'say "x"', "Huyết áp"]
    frame = pd.DataFrame(np.eye(5), columns=names).assign(outcome=list("aabab"))
    assert read(frame).schema.columns == names


def test_row_transforms_apply_in_order_and_reject_log_of_zero(read):
    content = "a,b,c,outcome\n10,1000,,x\n0.1,0.1,0.1,y\n"
    data = read(content, transform=["log10", "standardise"])
    np.testing.assert_array_equal(data.values, [[-1, 1, np.nan], [0, 0, 0]])
    with pytest.raises(InputError, match="'b', row 2, holds '0', but log2"):
        read(content.replace("1000", "0"), transform=["log2"])
