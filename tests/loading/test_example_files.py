"""Read the files in tests/cases, and compare the results with those of pandas or openpyxl."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from finding_helpers import get_finding_messages
from sklearn.neighbors import KNeighborsClassifier

from skewbench.io.fetch import fetch_source
from skewbench.loading.dataset_reader import read_dataset
from skewbench.model_selection.splits import (
    get_max_fold_count,
    make_inner_fold_masks,
    make_repeated_kfold_splits,
)

CASES = Path(__file__).parents[1] / "cases"
CLEAN_FRAME = pd.read_csv(CASES / "clean.csv")
FRAME_WITH_MISSING = pd.read_csv(CASES / "stata-export.csv", na_values=[".a", ".m"])


def compute_nearest_neighbor_g_mean(data):
    """Score 1-NN, which memorizes every row and so benefits most from leakage."""
    predicted, actual = [], []
    for split in make_repeated_kfold_splits(data.y, data.groups, 10, 1, range(3)):
        model = KNeighborsClassifier(1).fit(data.values[split.train], data.y[split.train])
        predicted += model.predict(data.values[split.test]).tolist()
        actual += data.y[split.test].tolist()
    predicted, actual = np.array(predicted), np.array(actual)
    return np.sqrt((predicted[actual == 1] == 1).mean() * (predicted[actual == 0] == 0).mean())


@pytest.mark.parametrize(
    ("name", "group_columns"), [("visits.csv", "record_id"), ("copied.csv", "x0 x1")]
)
def test_random_labels_score_at_chance_when_grouped(name, group_columns, read):
    data, expected_groups = (
        read(CASES / name),
        pd.read_csv(CASES / name).groupby(group_columns.split()).ngroup(),
    )
    assert (
        len(set(zip(data.groups, expected_groups, strict=True)))
        == expected_groups.nunique()
        == len(set(data.groups))
    )
    for split in make_repeated_kfold_splits(data.y, data.groups, 10, 1, range(1)):
        assert not set(expected_groups[split.train]) & set(expected_groups[split.test])
        train = data.select_rows(split.train)
        for is_held_out in make_inner_fold_masks(
            train.y, train.groups, 5, np.random.default_rng(0)
        ):
            assert not set(expected_groups[split.train[is_held_out]]) & set(
                expected_groups[split.train[~is_held_out]]
            )
    assert compute_nearest_neighbor_g_mean(data) < 0.6
    assert len(get_finding_messages(data)) == 1

    ungrouped = read(CASES / name, group="none")
    assert ungrouped.groups is None and "record_id" not in ungrouped.schema.columns
    assert compute_nearest_neighbor_g_mean(ungrouped) > 0.8


def test_chance_duplicates_of_categorical_rows_give_no_finding(read):
    data = read(CASES / "cats.csv")
    assert pd.read_csv(CASES / "cats.csv").duplicated().sum() == 59
    assert (data.groups, data.notes, data.findings) == (None, [], [])


def test_seven_positives_allow_seven_folds(read):
    data = read(CASES / "seven.csv")
    assert (data.values.shape, get_max_fold_count(data.y, data.groups), data.findings) == (
        (80, 4),
        7,
        [],
    )


def test_keel_attribute_missing_from_inputs_is_excluded(read):
    data = read(CASES / "unlisted-input.dat", label=None)
    np.testing.assert_array_equal(data.values, CLEAN_FRAME[["age", "crp"]][:60])
    assert "'days'" in get_finding_messages(data)[0]


def test_keel_class_may_be_first_attribute(read):
    data = read(CASES / "class-first.dat", label=None)
    assert (data.schema.columns, data.schema.labels) == (["age", "sex"], ["control", "case"])
    np.testing.assert_array_equal(data.y, CLEAN_FRAME["outcome"][:60] == "case")


def test_arff_skips_comments_and_keeps_declared_levels(read):
    data = read(CASES / "comments.arff", label=None)
    assert (data.values.shape, data.y.sum(), np.isnan(data.values).sum()) == ((60, 3), 10, 0)
    assert data.schema.categories == {"region": ["AS", "EU", "NA"], "allele": ["B", "b"]}
    assert data.values[:3].tolist() == [[0.421, 2, 1], [-1.197, 2, 0], [-0.054, 1, 0]]


@pytest.mark.parametrize("group", [{}, {"group": "patient"}])
def test_merged_excel_cells_define_groups(group, read):
    data = read(CASES / "merged.xlsx", **group)
    sheet = pd.read_excel(CASES / "merged.xlsx", engine="openpyxl")
    np.testing.assert_array_equal(data.values, sheet[["lab0", "lab1"]])
    np.testing.assert_array_equal(data.groups, np.arange(120) // 4)


def test_geo_series_matrix_matches_pandas(read):
    data = read(CASES / "series_matrix.txt", label="status")
    matrix = pd.read_csv(CASES / "series_matrix.txt", sep="\t", comment="!", index_col=0)
    np.testing.assert_array_equal(data.values, matrix.T)
    assert data.schema.columns == matrix.index.tolist() and data.values.shape == (40, 60)
    assert data.schema.labels == ["normal", "tumour"]
    np.testing.assert_array_equal(data.y, np.arange(40) < 12)


def assert_matches_frame(data, frame):
    np.testing.assert_allclose(data.values, frame.drop(columns="outcome"), rtol=1e-14)
    np.testing.assert_array_equal(data.y, frame["outcome"] == "case")
    assert data.schema.labels == ["control", "case"]


def test_csv_matches_pandas(read):
    assert_matches_frame(read(CASES / "clean.csv"), CLEAN_FRAME)


def test_stata_file_matches_pandas(read):
    data = read(CASES / "trial.dta")
    assert_matches_frame(data, pd.read_stata(CASES / "trial.dta"))
    assert np.isnan(data.values).sum(axis=0).tolist() == [0, 8, 0, 0]


def test_stata_missing_codes_in_csv_are_read_as_missing(read):
    assert_matches_frame(read(CASES / "stata-export.csv"), FRAME_WITH_MISSING)
    assert FRAME_WITH_MISSING["crp"].isna().sum() == 12


def test_sas_file_uses_value_labels_from_catalog(tmp_path):
    source = fetch_source({"path": str(CASES / "trial.sas7bdat"), "label": "outcome"}, tmp_path)
    assert_matches_frame(read_dataset(source), FRAME_WITH_MISSING)


def test_sas_transport_file_round_trips(read, tmp_path):
    pyreadstat.write_xport(FRAME_WITH_MISSING, tmp_path / "trial.xpt")
    assert_matches_frame(read(tmp_path / "trial.xpt"), FRAME_WITH_MISSING)


@pytest.mark.parametrize("compress", [False, True])
def test_spss_file_applies_value_labels_and_missing_ranges(compress, read, tmp_path):
    coded = FRAME_WITH_MISSING.fillna(-99).assign(
        outcome=np.where(FRAME_WITH_MISSING["outcome"] == "case", 1, 2)
    )
    pyreadstat.write_sav(
        coded,
        tmp_path / "trial.sav",
        compress=compress,
        missing_ranges={"crp": [{"lo": -100, "hi": -90}]},
        variable_value_labels={"outcome": {1: "case", 2: "control"}, "crp": {-99: "refused"}},
    )
    data = read(tmp_path / "trial.sav")
    assert_matches_frame(data, FRAME_WITH_MISSING)
    assert data.notes == data.findings == []


def test_percent_and_currency_cells_are_read_as_numbers(read):
    expected = pd.read_csv(CASES / "formatted.csv")
    for name in ("ef", "cost"):
        expected[name] = expected[name].str.replace(r"[%$,]", "", regex=True).astype(float)
    assert_matches_frame(read(CASES / "formatted.csv"), expected)
