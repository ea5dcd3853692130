"""A dataset's `test` file is encoded like the training file and checked for overlap with it."""

import numpy as np
import pandas as pd
import pytest
from finding_helpers import get_finding_messages

from skewbench.loading.dataset_reader import read_dataset
from skewbench.loading.new_data.test_file import read_test_file
from skewbench.utils.errors import InputError


@pytest.fixture
def read_file_pair(write):
    def read_file_pair(training_table, test_table, **settings):
        files = {"path": str(write(training_table)), "test": str(write(test_table, "test.csv"))}
        source = {"label": "outcome", **files, **settings}
        training = read_dataset(source)
        return training, read_test_file(source, training)

    return read_file_pair


def make_survey_frame(row_count, seed):
    """Return a table with so few possible rows that many are equal by chance."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.integers(0, 3, (row_count, 4)), columns=list("abcd"))
    frame["outcome"] = np.where(frame["a"] + rng.normal(size=row_count) > 2, "yes", "no")
    return frame


def test_test_file_is_encoded_with_unchanged_training_schema(trial, read, read_file_pair):
    training, test = read_file_pair(trial[:25], trial[25:].iloc[:, ::-1])
    training_only, all_rows = read(trial[:25]), read(trial)
    assert training.schema == training_only.schema == test.schema
    np.testing.assert_array_equal(test.values, all_rows.values[25:])
    np.testing.assert_array_equal(test.y, all_rows.y[25:])
    medians = trial[25:].groupby("outcome")["age"].median()[["well", "relapse"]]
    assert [
        quartiles[1] for quartiles in test.row_metadata.feature_summaries[0]["quartiles"]
    ] == medians.tolist()


def test_duplicates_of_training_rows_are_excluded(trial, read_file_pair):
    test_table = trial[23:].copy()
    test_table.loc[30, "outcome"] = None
    _, test = read_file_pair(trial[:25], test_table)
    assert test.row_metadata.row_numbers.tolist() == [row for row in range(3, 18) if row != 8]
    assert [step["rows"] for step in test.row_metadata.row_flow] == [17, 1, 2, 14]
    assert "Left out 2 rows copied from the training file." in get_finding_messages(test)


@pytest.mark.parametrize("seed", range(5))
def test_chance_matches_with_training_rows_are_retained(seed, read_file_pair):
    training_table, test_table = make_survey_frame(300, seed), make_survey_frame(150, seed + 10)
    _, test = read_file_pair(
        training_table.assign(id=training_table.index), test_table.assign(id=test_table.index)
    )
    assert len(test.y) == 150
    assert (
        "Scored 150 rows whose 'id' is also in the training file" in get_finding_messages(test)[-1]
    )
    match_count = len(test_table.merge(training_table[list("abcd")].drop_duplicates()))
    assert f"Scored {match_count} rows equal to a training row" in get_finding_messages(test)[0]


def test_duplicates_within_training_file_exclude_no_test_rows(read_file_pair):
    training_table = pd.concat([make_survey_frame(300, 0)] * 2)
    assert len(read_file_pair(training_table, make_survey_frame(150, 1), group="none")[1].y) == 150


def test_shared_ids_detect_overlap_that_values_cannot(read_file_pair):
    frame = make_survey_frame(400, 0).assign(id=range(400))
    _, test = read_file_pair(frame[:300], frame[280:])
    assert test.row_metadata.row_ids == list(map(str, range(300, 400)))


def test_training_data_is_rejected_as_test_file(trial, write, read_file_pair):
    for training_table, test_table in (
        (trial, trial[::-1]),
        (trial, trial[:9]),
        (make_survey_frame(300, 0),) * 2,
    ):
        with pytest.raises(InputError, match=r"test\.csv: the file contains only training rows"):
            read_file_pair(training_table, test_table)
    with pytest.raises(InputError, match=r"data\.csv: this is the training file"):
        read_file_pair(trial, trial, test=str(write(trial)))


def test_single_class_or_nonexistent_test_file_raises_error(trial, read_file_pair):
    with pytest.raises(InputError, match="no row of class 'relapse'"):
        read_file_pair(trial[:25], trial[25:].query("outcome == 'well'"))
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        read_file_pair(trial, trial, test="absent.csv")


def test_rows_of_training_groups_are_excluded(trial, read_file_pair):
    trial["ward"] = [f"W{index // 4}" for index in range(40)]
    trial["id"] = trial.index
    _, test = read_file_pair(trial[:26], trial[26:], group="ward")
    assert [test.row_metadata.group_names[index] for index in test.groups] == trial["ward"][
        28:
    ].tolist()
    assert get_finding_messages(test)[0] == "Left out 2 rows whose 'ward' is in the training file."
    _, test = read_file_pair(
        trial[:26], trial[26:], group="ward", ignore_checks=["training-overlap"]
    )
    assert len(test.y) == 14


def test_training_and_test_matrices_can_share_labels_file(write, read_file_pair):
    names = [f"S{index}" for index in range(20)]
    values = np.random.default_rng(0).normal(size=(30, 20))
    matrix = pd.DataFrame(values, columns=names).rename("g{}".format)
    labels = pd.DataFrame({"name": names, "outcome": list("aaab") * 5})[::-1]
    settings = {"samples": "columns", "labels": str(write(labels, "labels.csv"))}
    training_table, test_table = matrix[names[:12]], matrix[names[12:]]
    _, test = read_file_pair(training_table.to_csv(), matrix[names[11:]][::-1].to_csv(), **settings)
    np.testing.assert_array_equal(test.values, test_table.T)
    assert (test.row_metadata.row_ids, test.y.tolist()) == (names[12:], [0, 0, 0, 1] * 2)

    renamed = test_table.set_axis(names[:8], axis=1)
    with pytest.raises(InputError, match="unique names"):
        read_file_pair(training_table.to_csv(), renamed.to_csv(), **settings)
    _, test = read_file_pair(
        training_table.to_csv(), renamed.to_csv() + "outcome,b,a,a,a,a,a,a,a\n", **settings
    )
    assert test.y.tolist() == [1] + [0] * 7
