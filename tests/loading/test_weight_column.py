"""The `weight` column of training, test and validation files."""

import numpy as np
import pandas as pd
import pytest

from skewbench.loading.dataset_reader import read_dataset
from skewbench.loading.new_data.reader import read_unlabeled_data, read_validation_data
from skewbench.loading.new_data.test_file import read_test_file
from skewbench.utils.errors import InputError


def make_frame(seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(60) % 3 == 0
    weights = rng.uniform(1, 2, 60).round(3) * np.where(y, 1, 16)
    features = {name: rng.normal(size=60) for name in "abc"}
    return pd.DataFrame({**features, "sample_weight": weights, "y": y.astype(int)})


@pytest.fixture
def write_source(tmp_path):
    def write(frame, name="train.csv"):
        frame.to_csv(tmp_path / name, index=False)
        return {"path": str(tmp_path / name), "label": "y", "weight": "sample_weight"}

    return write


def test_weight_column_is_no_feature_and_zero_excludes_row(write_source):
    frame = make_frame()
    frame.loc[[3, 4], "sample_weight"] = 0
    data = read_dataset(write_source(frame))
    assert data.schema.columns == ["a", "b", "c"]
    assert data.weights == pytest.approx(frame.sample_weight.drop([3, 4]))
    assert data.values[:, 0] == pytest.approx(frame.a.drop([3, 4]))
    messages = " ".join(finding.message for finding in data.findings)
    assert "with a weight of 0" in messages and "weighted by 'sample_weight'" in messages
    assert all(finding.action != "stop" for finding in data.findings)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (None, r"a missing value in 1 row \(first in row 7\)"),
        ("heavy", r"text in 1 row \(first in row 7: 'heavy'\)"),
        (-2, "a negative value in 1 row"),
        (1e200, "a value outside"),
        (1e-12, "a ratio above"),
    ],
)
def test_invalid_weight_is_refused(write_source, value, message):
    frame = make_frame().astype({"sample_weight": object})
    frame.loc[5, "sample_weight"] = value
    with pytest.raises(InputError, match=f"column 'sample_weight' .*{message}"):
        read_dataset(write_source(frame))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight": "y"}, "same column"),
        ({"group": "sample_weight"}, "same column"),
        ({"weight": "nope"}, "nope"),
    ],
)
def test_invalid_weight_option_is_refused(write_source, options, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write_source(make_frame()) | options)


def test_all_zero_weights_are_refused(write_source):
    with pytest.raises(InputError, match="is 0 in every row"):
        read_dataset(write_source(make_frame().assign(sample_weight=0)))


def test_weight_column_check_offers_weight_option(write_source):
    source = write_source(make_frame())
    del source["weight"]
    (finding,) = (item for item in read_dataset(source).findings if item.name == "weight-column")
    assert "--weight sample_weight" in finding.message


def test_new_labeled_files_need_weights_and_unlabeled_files_do_not(write_source):
    source, new_frame = write_source(make_frame()), make_frame(1)
    new_frame.loc[0, "sample_weight"] = 0
    data, path = read_dataset(source), write_source(new_frame, "test.csv")["path"]
    for new_data in (
        read_test_file(source | {"test": path}, data),
        read_validation_data(path, data.schema),
    ):
        assert new_data.weights == pytest.approx(new_frame.sample_weight[1:])
        assert new_data.values[:, 0] == pytest.approx(new_frame.a[1:])
    write_source(new_frame.drop(columns="sample_weight"), "test.csv")
    assert len(read_unlabeled_data(path, data.schema).values) == 60
    with pytest.raises(InputError, match="lacks the weight column 'sample_weight'"):
        read_validation_data(path, data.schema)
