"""`Dataset.row_metadata`: row IDs, group names, row flow and baseline characteristics."""

import numpy as np
import pandas as pd
import pytest

from skewbench.loading.new_data.reader import read_unlabeled_data
from skewbench.utils.errors import InputError

ZERO_PADDED_IDS = [f"{7 * index % 40:03}" for index in range(40)]


def test_row_numbers_match_new_data_reader_and_row_flow_counts_exclusions(trial, read, write):
    trial.insert(0, "patient", [f"P{index // 2}" for index in range(40)])
    trial["year"] = 2000 + trial.index // 4
    trial.loc[[2, 3], "outcome"] = None
    trial.loc[[3, 8], "year"] = None
    trial.loc[11, "patient"] = None
    lines = trial.to_csv(index=False).splitlines(keepends=True)
    path = write("".join([*lines[:6], "\n", *lines[6:]]))
    data = read(path, time="year")
    used_rows = pd.read_csv(path, skip_blank_lines=False).dropna(
        subset=["outcome", "year", "patient"]
    )
    assert data.row_metadata.row_numbers.tolist() == (used_rows.index + 1).tolist()
    assert data.row_metadata.row_ids == used_rows["patient"].tolist()
    assert [data.row_metadata.time_names[index] for index in data.time] == [
        f"{year:.0f}" for year in used_rows["year"]
    ]
    assert [(step["what"], step["rows"]) for step in data.row_metadata.row_flow] == [
        ("Rows read", 40),
        ("Left out: without a label", 2),
        ("Left out: without a time", 1),
        ("Left out: without a group", 1),
        ("Rows used", 36),
    ]
    new_data = read_unlabeled_data(path, data.schema)
    id_by_row_number = dict(zip(new_data.row_numbers, new_data.ids, strict=True))
    assert [
        id_by_row_number[row] for row in data.row_metadata.row_numbers
    ] == data.row_metadata.row_ids


@pytest.mark.parametrize("extension", ["csv", "xlsx", "parquet", "dta"])
def test_ids_keep_leading_zeros(extension, trial, read, tmp_path):
    trial.insert(2, "patient_id", ZERO_PADDED_IDS)
    path = tmp_path / f"data.{extension}"
    if extension == "dta":
        trial.to_stata(path, write_index=False, version=118)
    else:
        getattr(trial, f"to_{'excel' if extension == 'xlsx' else extension}")(path, index=False)
    data = read(path)
    new_data = read_unlabeled_data(path, data.schema)
    assert data.row_metadata.row_ids == new_data.ids == ZERO_PADDED_IDS
    assert new_data.id_column == "patient_id"


@pytest.mark.parametrize("id_format", ["{}.10", "{}E3", "9007199254740993{}", "Ab-{}"])
def test_explicit_id_is_not_a_feature_and_keeps_raw_values(id_format, trial, read, assert_is_trial):
    ids = [id_format.format(index + 1) for index in range(40)]
    data = read(trial.assign(well=ids), id="well")
    assert_is_trial(data)
    assert data.row_metadata.row_ids == ids


def test_id_column_selection_prefers_unique_named_ids_and_skips_free_text(trial, read, write):
    assert read(trial).row_metadata.row_ids is None
    assert (
        read(
            trial.assign(remark=[f"seen on day {index}" for index in range(40)])
        ).row_metadata.row_ids
        is None
    )
    assert read(trial.to_csv()).row_metadata.row_ids == list(map(str, range(40)))
    frame_with_ids = trial.assign(patient_id=ZERO_PADDED_IDS)
    assert read(frame_with_ids.to_csv()).row_metadata.row_ids == ZERO_PADDED_IDS
    assert read(frame_with_ids, drop=["patient_id"]).row_metadata.row_ids == ZERO_PADDED_IDS
    assert read(frame_with_ids, group="site").row_metadata.row_ids == ZERO_PADDED_IDS
    assert read(trial, group="site").row_metadata.row_ids == trial["site"].tolist()
    new_data = read_unlabeled_data(write(trial, "new.csv"), read(frame_with_ids).schema)
    assert (new_data.ids, new_data.id_column) == (None, None)


def test_sample_names_of_matrix_are_used_as_row_ids(read, write):
    path = write("gene,01,S2,S3,S4\nA,1,2,3,5\nB,4,1,9,2\noutcome,a,b,a,b\n")
    data = read(path, samples="columns")
    new_data = read_unlabeled_data(path, data.schema)
    assert data.row_metadata.row_ids == new_data.ids == ["01", "S2", "S3", "S4"]
    assert new_data.id_column == "sample"


def test_explicit_id_defines_groups_if_repeated_and_cannot_be_the_label(trial, read):
    wells = trial.assign(well=trial.index // 2)
    assert pd.factorize(read(wells, id="well").groups)[0].tolist() == wells["well"].tolist()
    assert read(wells, id="well", group="none").groups is None
    with pytest.raises(InputError, match="name the same column"):
        read(trial, id="outcome")


def test_group_indices_are_zero_based_and_merged_groups_join_names(trial, read):
    trial["ward"] = [f"{index // 4:02}" for index in range(40)]
    trial.loc[:3, "outcome"] = None
    features = ["age", "dose", "income", "site"]
    trial.loc[36:, features] = trial.loc[4:7, features].to_numpy()
    data = read(trial, group="ward")
    expected = trial["ward"][4:].replace({"01": "01 + 09", "09": "01 + 09"})
    assert [data.row_metadata.group_names[index] for index in data.groups] == expected.tolist()
    assert set(data.groups) == set(range(8))
    assert read(trial.drop(columns="ward")).row_metadata.group_names is None


def test_feature_summaries_use_untransformed_values(trial, read):
    trial["smoker"] = (trial.index % 3 == 0).astype(int)
    frame_with_units = trial.assign(dose=trial["dose"].map("{} mg".format, na_action="ignore"))
    data = read(frame_with_units, transform=[{"floor": 4}, "log10"])
    summaries = {summary["name"]: summary for summary in data.row_metadata.feature_summaries}
    frames_by_class = [trial[trial["outcome"] == name] for name in ("well", "relapse")]
    for name in ("age", "dose", "income"):
        expected = [rows[name].quantile([0.25, 0.5, 0.75]) for rows in frames_by_class]
        np.testing.assert_allclose(summaries[name]["quartiles"], expected)
        assert summaries[name]["missing"] == [rows[name].isna().sum() for rows in frames_by_class]
        assert summaries[name]["levels"] == {}
    for name in ("site", "smoker"):
        counts = pd.crosstab(trial[name].astype(str), trial["outcome"])[["well", "relapse"]]
        assert summaries[name]["levels"] == counts.T.to_dict("list")
    assert [summaries[name]["kind"] for name in ("site", "smoker")] == ["category", "number"]


def test_feature_summaries_cover_forty_features_and_allow_all_missing_class(read):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 50))).add_prefix("x")
    frame["outcome"] = ["a", "a", "b"] * 4
    frame.loc[frame["outcome"] == "b", "x0"] = np.nan
    summaries = read(frame).row_metadata.feature_summaries
    assert [summary["name"] for summary in summaries] == list(frame.columns[:40])
    assert summaries[0]["quartiles"][1] is None and summaries[0]["missing"] == [0, 4]
