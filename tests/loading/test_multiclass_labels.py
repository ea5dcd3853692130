"""Multiclass labels: class order, `positive`, `exclude`, and the data checks."""

import argparse
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from finding_helpers import (
    get_finding,
    get_finding_messages,
    get_leaking_columns,
    run_leakage_check,
)

from skewbench.cli import check
from skewbench.data.dataset import Dataset
from skewbench.loading.new_data.reader import read_unlabeled_data, read_validation_data
from skewbench.loading.profiling import read_dataset_with_profile
from skewbench.utils.errors import InputError

RAW_DATA_DIRECTORY = Path(__file__).parents[2] / "data" / "raw"
Y = np.random.default_rng(0).permutation(np.repeat(range(5), [80, 60, 30, 18, 12]))
GRADES = np.array(list("ABCDE"))[Y]
NOISE = np.random.default_rng(1).normal(size=(200, 4))
IGNORE_OVERLAP = ["training-overlap"]
"""The validation files in these tests reuse the features of the training rows."""


def make_frame(labels=GRADES, seed=0, **extra_columns):
    X = np.random.default_rng(seed).normal(size=(len(labels), 2)).round(4)
    return pd.DataFrame(X, columns=["u", "v"]).assign(**extra_columns, outcome=labels)


def make_frame_with_extra_labels(*extra_labels):
    return make_frame([*GRADES, *extra_labels])


@pytest.mark.parametrize(
    "names",
    [["-1", "0.5", "2", "10", "other"], ["T1", "t2", "T10"], ["I", "II", "III", "IV"]],
)
def test_classes_are_sorted_naturally_for_any_row_order(names, read):
    for seed in range(2):
        y = np.random.default_rng(seed).permutation(60) % len(names)
        data = read(make_frame(np.array(names)[y]))
        assert data.schema.labels == names and data.y.tolist() == y.tolist()
        assert data.notes == data.findings == []


def test_value_labels_are_sorted_and_matched_by_code(read, write, tmp_path):
    names = ["none", "mild", "severe"]
    labels = {"outcome": dict(enumerate(names))}
    make_frame(Y % 3).to_stata(tmp_path / "a.dta", write_index=False, value_labels=labels)
    data = read(tmp_path / "a.dta")
    assert data.schema.labels == names and data.y.tolist() == (Y % 3).tolist()
    path = write(make_frame([2, 0, 1]))
    assert read_validation_data(path, data.schema, ignored_checks=IGNORE_OVERLAP).y.tolist() == [
        2,
        0,
        1,
    ]
    data = read(tmp_path / "a.dta", exclude=[1], positive=0)
    assert data.schema.labels == ["severe", "none"]
    assert read_validation_data(
        write(make_frame([2, 0, 1])), data.schema, ignored_checks=IGNORE_OVERLAP
    ).y.tolist() == [0, 1]


def test_declared_classes_keep_their_case_and_may_be_absent(read, write):
    rows = [f"{x},{label}" for x, label in zip(NOISE[:, 0], ["b", "B", "NA"] * 10, strict=False)]
    header = "@relation r\n@attribute x real\n@attribute outcome {b,B,NA,unused}\n@data\n"
    data = read(write(header + "\n".join(rows), "a.arff"), label=None)
    assert data.schema.labels == ["B", "b", "NA"] and data.y[:3].tolist() == [1, 0, 2]


def test_multiclass_labels_are_read_from_libsvm_and_geo_files(read, write):
    lines = [f"{label - 1:+d} 1:{x}\n" for label, x in zip(Y, NOISE[:, 0], strict=True)]
    assert read(write("".join(lines), "a.libsvm"), label=None).y.tolist() == Y.tolist()
    samples = [f"GSM{index}" for index in range(len(Y))]
    lines = [
        ["!Series_title", "grades"],
        ["!Sample_geo_accession", *samples],
        ["!Sample_characteristics_ch1", *(f"grade: {grade}" for grade in GRADES)],
        ["!series_matrix_table_begin"],
        ["ID_REF", *samples],
        ["probe", *map(str, NOISE[:, 0])],
        ["!series_matrix_table_end"],
    ]
    matrix = write("\n".join(map("\t".join, lines)), "series_matrix.txt")
    assert read(matrix, label="grade").y.tolist() == Y.tolist()


def test_yeast_and_glass_are_read_with_all_classes():
    *_, yeast = read_dataset_with_profile(
        {"path": RAW_DATA_DIRECTORY / "yeast.data", "label": "last", "positive": []}
    )
    assert yeast.class_counts == [463, 5, 35, 44, 51, 163, 244, 429, 20, 30]
    assert not get_leaking_columns(yeast)
    assert "'ERL' can be told from" in " ".join(get_finding_messages(yeast))
    *_, glass = read_dataset_with_profile(
        {"path": RAW_DATA_DIRECTORY / "glass.data", "label": "last"}
    )
    assert glass.schema.labels == list("123567") and len(glass.schema.columns) == 9
    assert [len(summary["quartiles"]) for summary in glass.characteristics] == [6] * 9


def test_mistyped_label_raises_error_with_counts_and_can_be_excluded(read):
    with pytest.raises(InputError, match=r"'A' \(80\).*Too few rows are 'EE' \(2\).*--exclude"):
        read(make_frame_with_extra_labels("EE", "EE"))
    data = read(make_frame_with_extra_labels("EE", "EE"), exclude=["ee"])
    assert data.y.tolist() == Y.tolist()
    assert get_finding_messages(data) == ["Left out 2 rows labelled 'EE'."]
    assert [step["rows"] for step in data.row_metadata.row_flow] == [202, 2, 200]


def test_exclude_does_not_affect_features_and_may_leave_two_classes(read):
    data = read(make_frame(Y % 3, z=np.arange(200) % 3), exclude=[0])
    assert data.schema.labels == ["1", "2"] and set(data.values[:, 2]) == {0, 1, 2}


def test_exclude_applies_to_labels_file(read, write):
    names = [f"s{index}" for index in range(len(Y))]
    labels = write(pd.DataFrame({"name": names, "outcome": GRADES})[::-1], "labels.csv")
    values = pd.DataFrame({"name": names, "x": NOISE[:, 0]})
    data = read(values, labels=str(labels), exclude=["E"])
    assert data.y.tolist() == Y[Y < 4].tolist()
    np.testing.assert_array_equal(data.values[:, 0], NOISE[Y < 4, 0])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"exclude": ["F"]}, r"--exclude\) lists 'F', but .* 'A' \(80\)"),
        ({"exclude": list("ABCD")}, "fewer than two classes"),
        ({"exclude": ["A"], "positive": "A,B"}, "both list 'A'"),
        ({"positive": "A,F"}, r"--positive\) lists 'F'"),
        ({"positive": list("ABCDE")}, "every class"),
    ],
)
def test_invalid_positive_or_exclude_raises_error(source, message, read):
    with pytest.raises(InputError, match=message):
        read(make_frame(), **source)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (NOISE[:60, 0], "a measurement"),
        ([f"P{index}" for index in range(50)], "an ID or free text"),
        (np.arange(404) % 101, "The limit is 100 classes"),
    ],
)
def test_continuous_or_id_like_label_is_rejected(labels, message, read):
    with pytest.raises(InputError, match=message):
        read(make_frame(labels))


def test_numeric_header_with_multiclass_label_raises_error(read):
    rows = "".join(f"{x},{x * 2},{grade}\n" for x, grade in zip(NOISE[:, 0], GRADES, strict=True))
    with pytest.raises(InputError, match="--header"):
        read(f"400,410,kind\n{rows}", label="last")


@pytest.mark.parametrize(
    ("labels", "source", "class_count", "expected_warning"),
    [
        ([*GRADES, "a", " B ", "c."], {}, 5, "Read 'a' (1), 'c.' (1) as the class"),
        ([*GRADES, *["Unknown"] * 10], {}, 6, "Studied as a class: 'Unknown' (10)"),
        ([*GRADES, *["F"] * 3], {}, 6, "Few rows are 'F' (3)"),
        (["type 1", "type-1", "type 2"] * 10, {}, 3, "'type 1', 'type-1' are separate"),
        (["yes", "no", "Y"] * 10, {}, 3, "'Y', 'yes' are separate"),
        (np.arange(300) % 30 + 20, {}, 30, "If it is a measurement"),
        (Y, {"missing": [0]}, 4, "takes the label 0 from 80 rows"),
    ],
)
def test_suspicious_labels_give_a_warning(labels, source, class_count, expected_warning, read):
    data = read(make_frame(labels), **source)
    assert (
        len(data.schema.labels) == class_count and expected_warning in get_finding_messages(data)[0]
    )


@pytest.mark.parametrize("names", [["-", "+", "++"], ["1-2", "12", "A+", "A-"], ["-1", "0", "1"]])
def test_labels_that_differ_in_sign_are_distinct_classes(names, read):
    data = read(make_frame(names * 10))
    assert sorted(data.schema.labels) == sorted(names) and data.notes == data.findings == []


def parse_source_options(*options):
    parser = argparse.ArgumentParser()
    check.add_arguments(parser)
    source = check.build_source_config(parser.parse_args(["file", *options]))
    return {key: source[key] for key in source if key != "path"}


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        (["--positive", "b, a"], ["not (a or b)", "a or b"]),
        (["--positive", "a,b"], ["not a,b", "a,b"]),
        (["--positive", "a,b", "--positive", "c"], ["not (a,b or c)", "a,b or c"]),
        (["--positive", "a,b,c"], ["a,b", "a or b or c"]),
        (["--exclude", "a,b"], ["a", "b", "c"]),
        (["--exclude", "a,c"], ["a,b", "b"]),
    ],
)
def test_command_line_class_lists_are_split_at_commas_unless_a_label_matches(options, labels, read):
    assert (
        read(
            make_frame(["a", "b", "c", "a,b"] * 10), **parse_source_options(*options)
        ).schema.labels
        == labels
    )


def test_saved_schema_preserves_merged_and_excluded_classes(read, write, tmp_path):
    data = read(make_frame(), positive=["E", "D"], exclude=["C"])
    assert data.y.tolist() == (Y[Y != 2] >= 3).tolist()
    assert "Class 'D or E' joins 'D' (18), 'E' (12)." in data.notes
    data.save(tmp_path / "data.npz")
    schema = Dataset.load(tmp_path / "data.npz").schema
    rows = read_validation_data(
        write(make_frame([*"ABCDe", "D or E", "not (D or E)"])),
        schema,
        ignored_checks=IGNORE_OVERLAP,
    )
    assert rows.y.tolist() == [0, 0, 1, 1, 1, 0]
    assert "Left out 1 row labelled 'C'." in get_finding_messages(rows)
    assert len(read_unlabeled_data(write(make_frame(list("ACX"))), schema).values) == 3


def test_test_file_may_lack_classes_but_not_add_one(write):
    def read_profile(labels):
        test = write(make_frame(list(labels), seed=1), "test.csv")
        return read_dataset_with_profile(
            {"path": write(make_frame()), "label": "outcome", "test": test}
        )[2]

    test = read_profile("DbBD").test
    assert test["class_counts"] == [0, 2, 0, 2, 0]
    assert "no row of class 'A', 'C', 'E'" in test["notes"][0]
    with pytest.raises(InputError, match=r"'F' \(1\), which the training data did not"):
        read_profile("ABF")
    with pytest.raises(InputError, match="a test needs two classes"):
        read_profile("BB")


def test_dataset_summary_lists_all_classes(read):
    frame = make_frame()
    frame.loc[np.unique(Y, return_index=True)[1][:3], ["u", "v"]] = 0.5
    summary_text = check.format_dataset_summary(read(frame))
    assert (
        "  class 1   'A', 80 rows (40.0%)\n" in summary_text
        and "'E', 12 rows (6.0%)" in summary_text
    )
    assert "Duplicates  1 set of equal features with different labels" in summary_text


@pytest.mark.parametrize(
    ("values", "separated_classes"),
    [
        ((Y == 3) * 1, "'D'"),
        ((Y == 4) * -20 + NOISE[:, 0], "'E'"),
        ((Y >= 3) * 20 + NOISE[:, 0], "'D', 'E'"),
        (np.isin(Y, [1, 4]) ^ (np.arange(200) == 0), "'B', 'E'"),
        (np.where(Y == 2, NOISE[:, 0], np.nan), "'C'"),
        (np.where(Y == 0, np.nan, NOISE[:, 0]), "'A'"),
        (np.where(Y == 2, 4, np.array([1, 9])[np.arange(200) % 2]), "'C'"),
        (np.where(Y == 0, "home", np.array(["clinic", "ward"])[np.arange(200) % 2]), "'A'"),
    ],
)
def test_column_that_separates_some_classes_is_flagged_as_leakage(values, separated_classes, read):
    data = read(make_frame(later=values))
    assert get_leaking_columns(data) == ["later"]
    assert (
        f"'later': {separated_classes} can be told" in get_finding(data, "target-leakage").evidence
    )


def test_strong_predictor_is_retained_and_label_copy_is_excluded(read):
    assert read(make_frame(marker=Y + NOISE[:, 0])).findings == []
    data = read(make_frame(code=np.array([7, 3, 9, 1, 2])[Y]))
    assert (
        data.schema.columns == ["u", "v"] and "a copy of the label" in get_finding_messages(data)[0]
    )


def test_leakage_check_ignores_wide_noise_but_detects_a_leak_in_it():
    y = np.repeat(range(5), [25, 15, 10, 7, 3])

    def find_leaks(X):
        return run_leakage_check(X, y)

    for seed in range(3):
        X = np.random.default_rng(seed).normal(size=(60, 4000))
        assert find_leaks(X) == find_leaks((X > 1.5) * 1.0) == find_leaks(X[:, :300].round()) == []
        X[:, 5] += 9 * (y == 1)
        assert find_leaks(X) == ["g5"]
    X[:, 100:150] += 9 * (y == 0)[:, None]
    assert find_leaks(X) == []


def test_cyclic_column_is_not_flagged_as_row_number_with_many_classes(read):
    y = np.random.default_rng(0).permutation(np.repeat(range(10), [255, *[5] * 9]))
    assert "hour" in read(make_frame(y, hour=np.arange(300) % 48)).schema.columns


def test_duplicates_are_grouped_but_chance_duplicates_are_not(read):
    frame = make_frame()
    assert read(pd.concat([frame, frame[Y == 4]])).groups.max() + 1 == 200
    for seed in range(5):
        codes = np.random.default_rng(seed).integers(3, size=(200, 4)) + (Y[:, None] == range(4))
        assert read(pd.DataFrame(codes, columns=list("pqrs")).assign(outcome=Y)).groups is None


def test_finding_names_class_with_too_few_groups(read):
    data = read(make_frame(patient_id=np.where(Y == 4, 999, np.arange(200) // 2)))
    finding = get_finding(data, "groups")
    assert finding.action == "stop"
    assert re.search(r"class 'E', which .*--exclude.* only 1 group", finding.evidence)
