"""`read_validation_data` maps labels, groups and subgroups using the training schema."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from finding_helpers import get_finding_messages

from skewbench.data.dataset import Schema
from skewbench.loading.new_data.reader import read_validation_data
from skewbench.migration.headers import migrate_schema
from skewbench.utils.errors import InputError


@pytest.fixture
def read_validation(write):
    """Read validation data with `training-overlap` ignored, as these tests reuse training rows."""
    return lambda frame, schema, by=None: read_validation_data(
        write(frame, "new.csv"), schema, by, ignored_checks=["training-overlap"]
    )


def convert_to_format_1(schema):
    format_1_keys = ("header", "usual_decimal", "width", "label", "label_at")
    layout = {key: schema.source["layout"][key] for key in format_1_keys}
    stored = replace(schema, source=schema.source | {"layout": layout}, summary={}, fingerprints={})
    return Schema(**migrate_schema(asdict(stored)))


def test_training_positive_class_is_used_even_if_it_is_the_majority(trial, read, read_validation):
    data = read(trial)
    rows = [*range(1, 40, 4), 0, 2]
    new_frame = trial.iloc[rows, ::-1].replace({"relapse": " RELAPSE", "well": "Well."})
    validation = read_validation(new_frame, data.schema)
    assert validation.y.tolist() == [1] * 10 + [0, 0] and validation.y.dtype == np.int8
    np.testing.assert_array_equal(validation.values, data.values[rows])
    assert (
        validation.groups,
        validation.subgroup_names,
        validation.subgroup_indices,
        validation.notes,
    ) == (
        None,
        None,
        None,
        [],
    )


def test_unlabeled_rows_are_counted_and_missing_code_zero_remains_a_class(
    trial, read, read_validation
):
    trial["outcome"] = (trial["outcome"] == "relapse").astype(int)
    schema = read(trial, missing=[0, -9]).schema
    validation = read_validation(trial[:4].assign(outcome=[0, -9, None, 0]), schema)
    assert validation.y.tolist() == [0, 0]
    assert "Left out 2 rows without a label." in get_finding_messages(validation)


@pytest.mark.parametrize("spellings", [("0.0", "1.0"), ("FALSE", "TRUE"), ("N", "Y")])
def test_boolean_spellings_match_yes_and_no(spellings, trial, read, read_validation):
    y = (trial["outcome"] == "relapse").astype(int)
    schema = read(trial.assign(outcome=np.array(["no", "yes"])[y])).schema
    validation = read_validation(trial.assign(outcome=np.array(spellings)[y]), schema)
    assert validation.y.tolist() == y.tolist()
    assert "as 'yes'" in validation.notes[1]


def test_numeric_codes_and_value_labels_match_each_other(trial, read, read_validation, tmp_path):
    y = trial["outcome"] == "relapse"
    trial["outcome"] = y + 1.0
    labels = {"outcome": {1: "no", 2: "yes"}}
    pyreadstat.write_sav(trial, tmp_path / "a.sav", variable_value_labels=labels)
    assert read_validation(trial, read(tmp_path / "a.sav").schema).y.tolist() == y.tolist()
    assert (
        read_validation_data(
            tmp_path / "a.sav", read(trial).schema, ignored_checks=["training-overlap"]
        ).y.tolist()
        == y.tolist()
    )


@pytest.mark.parametrize("convert_schema", [lambda schema: schema, convert_to_format_1])
def test_one_vs_rest_encoding_applies_to_validation_labels(
    convert_schema, trial, read, read_validation
):
    trial["outcome"] = list("abcd") * 10
    schema = convert_schema(read(trial, positive="c").schema)
    assert read_validation(trial, schema).y.tolist() == [0, 0, 1, 0] * 10
    assert (
        read_validation(trial.assign(outcome=["c", "not c"] * 20), schema).y.tolist() == [1, 0] * 20
    )


def test_unknown_absent_empty_or_duplicate_label_column_raises_error(trial, read, read_validation):
    schema = read(trial).schema
    one_vs_rest = read(
        trial.assign(outcome=["well", "relapse", "dead", "lost"] * 10), positive="dead"
    )
    for candidate_schema in (schema, convert_to_format_1(schema), one_vs_rest.schema):
        with pytest.raises(InputError, match=r"new\.csv: .* holds 'relaps' \(10\), which the"):
            read_validation(trial.replace({"relapse": "relaps"}), candidate_schema)
    with pytest.raises(InputError, match="lacks the label column 'outcome'"):
        read_validation(trial.drop(columns="outcome"), schema)
    with pytest.raises(InputError, match="'outcome' is empty"):
        read_validation(trial.assign(outcome=None), schema)
    with pytest.raises(InputError, match="more than one of column 'outcome'"):
        read_validation(pd.concat([trial, trial["outcome"]], axis=1), schema)


def test_headerless_file_is_matched_by_position_and_requires_label(read, read_validation):
    schema = read("a,1,2\nb,3,1\na,5,6\n", label=1).schema
    assert read_validation("b,2,2\na,3,3\n", schema).y.tolist() == [1, 0]
    with pytest.raises(InputError, match="lacks the label"):
        read_validation("2,2\n3,3\n", schema)


@pytest.mark.parametrize("convert_schema", [lambda schema: schema, convert_to_format_1])
def test_groups_come_from_training_group_column_or_are_inferred(
    convert_schema, trial, read, read_validation
):
    schema = convert_schema(read(trial.assign(ward=trial.index // 4), group="ward").schema)
    assert read_validation(trial, schema).groups is None
    wards = trial[:6].assign(ward=[9, 9, None, 3, None, 3])
    assert read_validation(wards, schema).groups.tolist() == [1, 1, 2, 0, 3, 0]
    assert read_validation(trial.assign(ward=1), schema).groups is None
    visits = trial.assign(ward=1, patient=10 + trial.index // 2)
    assert read_validation(visits, schema).groups.tolist() == (trial.index // 2).tolist()
    assert read_validation(visits, convert_schema(read(trial, group="none").schema)).groups is None


def test_by_assigns_sorted_subgroups_and_rejects_unknown_column(trial, read, read_validation):
    schema = read(trial).schema
    trial["stage"] = [10, 2, None, 2] * 10
    trial.loc[0, "outcome"] = None
    validation = read_validation(trial, schema, "Stage")
    assert validation.subgroup_names == ["2", "10", "(missing)"]
    assert validation.subgroup_indices.tolist() == ([1, 0, 2, 0] * 10)[1:]
    validation = read_validation(trial, schema, "site")
    assert [validation.subgroup_names[index] for index in validation.subgroup_indices] == trial[
        "site"
    ][1:].tolist()
    with pytest.raises(InputError, match="Did you mean 'stage'"):
        read_validation(trial, schema, "stag")


def test_matrix_is_aligned_with_labels_path(read, write):
    training_labels = write("name,outcome\nS1,a\nS2,b\nS3,a\n", "labels.csv")
    schema = read(
        "gene,S1,S2,S3\nA,1,2,3\nB,4,1,9\n", samples="columns", labels=str(training_labels)
    ).schema
    new_path = write("gene,T1,T2,T3\nB,5,6,7\nA,1,2,3\n", "new.csv")
    labels = write("name,lab,outcome\nT3,x,a\nT1,y,b\n", "new-labels.csv")
    validation = read_validation_data(new_path, schema, "lab", labels_path=labels)
    assert (validation.values.tolist(), validation.y.tolist()) == ([[1, 5], [3, 7]], [1, 0])
    assert (validation.subgroup_names, validation.subgroup_indices.tolist()) == (["x", "y"], [1, 0])
    with pytest.raises(InputError, match="--labels"):
        read_validation_data(new_path, schema, None)
