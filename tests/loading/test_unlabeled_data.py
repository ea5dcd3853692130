"""`read_unlabeled_data` matches and encodes new data like the training data."""

import numpy as np
import pytest

from skewbench.loading.new_data.reader import read_unlabeled_data
from skewbench.utils.errors import InputError


def test_columns_are_matched_by_name_in_any_format(trial, read, write, tmp_path):
    data = read(trial.to_csv(sep=";", decimal=",", index=False), separator=";", decimal=",")
    new_frame = trial[["site", "income", "dose", "age"]].assign(extra="x").rename(columns=str.upper)
    new_frame.to_excel(tmp_path / "new.xlsx", index=False)
    for path in (write(new_frame, "new.csv"), tmp_path / "new.xlsx"):
        np.testing.assert_array_equal(read_unlabeled_data(path, data.schema).values, data.values)


def test_every_row_is_returned_with_unseen_and_missing_values(trial, read, write):
    schema = read(trial, missing=[-9]).schema
    new_path = write(
        "age,dose,income,site,outcome\n1,-9,3,Paris,\n4,5,6,oslo ,well\nNA,?,,,\n", "n.csv"
    )
    expected = [[1, np.nan, 3, -1], [4, 5, 6, 2], [np.nan] * 4]
    np.testing.assert_array_equal(read_unlabeled_data(new_path, schema).values, expected)


def test_transform_of_single_row_matches_training_values(trial, read, write):
    data = read(trial.drop(columns="dose").assign(z=7.5), transform=["log1p", "standardise"])
    new_path = write(trial.assign(z=7.5).iloc[[5]], "new.csv")
    np.testing.assert_array_equal(
        read_unlabeled_data(new_path, data.schema).values, data.values[[5]]
    )


def test_training_decimal_mark_resolves_ambiguous_number(read, write):
    schema = read("x;z;outcome\n1,5;2;a\n2,5;1;b\n").schema
    assert read_unlabeled_data(write("x;z\n1.234;2\n", "new.csv"), schema).values.tolist() == [
        [1234, 2]
    ]


@pytest.mark.parametrize("row", ["a,P9,7,8\n", "P9,7,8\n", "7,8\n", ",,7,8\n"])
def test_headerless_rows_may_omit_label_and_dropped_columns(row, read, write):
    schema = read("a,P1,1,2\nb,P2,3,1\na,P3,5,6\n", label=1, drop=[2]).schema
    assert read_unlabeled_data(write(row * 2, "new.csv"), schema).values.tolist() == [[7, 8]] * 2


def test_missing_columns_text_values_and_wrong_width_raise_errors(trial, read, write):
    schema = read(trial).schema
    with pytest.raises(InputError, match=r"new\.csv: the input lacks columns 'age', 'site'"):
        read_unlabeled_data(write(trial[["dose", "income"]], "new.csv"), schema)
    with pytest.raises(InputError, match="'age', row 2, holds 'old'"):
        read_unlabeled_data(write(trial.assign(age="old"), "new.csv"), schema)
    schema = read("1,2,a\n3,1,b\n5,6,a\n", label="last").schema
    with pytest.raises(InputError, match="needs the 3 columns"):
        read_unlabeled_data(write("1,2,3,4\n", "new.csv"), schema)


def test_single_column_name_with_space_is_not_split(read, write):
    schema = read("my dose,outcome\n1,a\n2,b\n").schema
    assert read_unlabeled_data(write("my dose\n3\n", "new.csv"), schema).values.tolist() == [[3]]


def test_floor_and_ceiling_apply_to_training_and_new_data(trial, read, write):
    trial["income"] -= 25_000
    data = read(trial, transform=[{"floor": 30}, {"ceiling": 16_000}, "log10"])
    expected = np.log10(trial[["age", "dose", "income"]].clip(30, 16_000))
    np.testing.assert_allclose(data.values[:, :3], expected)
    new_data = read_unlabeled_data(write(trial, "new.csv"), data.schema)
    np.testing.assert_array_equal(new_data.values, data.values)
    with pytest.raises(InputError, match="all numeric values are equal"):
        read(trial, transform=[{"floor": 16_000}, {"ceiling": 100}])
