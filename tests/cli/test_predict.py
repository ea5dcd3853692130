"""Row numbers, errors and per-row warnings of `skewbench predict`."""

import csv
import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from skewbench.cli.main import main
from skewbench.data.dataset import Schema
from skewbench.loading.feature_summary import summarize_features
from skewbench.loading.new_data.reader import read_unlabeled_data
from skewbench.migration.headers import migrate_schema
from skewbench.pipeline.model import FittedPipeline
from skewbench.utils.errors import InputError


def make_patients(row_count, seed):
    rng = np.random.default_rng(seed)
    is_ill = rng.random(row_count) < 0.1
    return pd.DataFrame(
        {
            "glucose": rng.normal(110, 20, row_count).round() * (rng.random(row_count) > 0.02),
            "weight": rng.normal(75, 12, row_count).round(1),
            "troponin": (rng.lognormal(-4, 1, row_count) * np.where(is_ill, 200, 1)).round(4),
            "change": rng.normal(size=row_count).round(3),
            "biopsy": np.where(
                rng.random(row_count) < 0.2, rng.normal(5, 1, row_count).round(2), np.nan
            ),
            "site": rng.choice(["Oslo", "Hue", "Lima"], row_count),
            "outcome": is_ill,
        }
    )


@pytest.fixture
def schema(read):
    return read(make_patients(400, 0)).schema


@pytest.fixture
def read_new_data(schema, write):
    return lambda content: read_unlabeled_data(write(content, "new.csv"), schema)


@pytest.mark.parametrize(
    ("content", "expected_row_numbers"),
    [
        ("x,note\n1,a\n2,b\n3,c\n", [1, 2, 3]),
        ("x,note\n1,a\n\n,\n2,b\n3,c\n\n", [1, 4, 5]),
        ("Export 7\n\nx,note\n\n1,a\n2,b\n3,c\n", [2, 3, 4]),
        ('x,note\n1,"two\n\nlines"\n2,b\n\n3,c\n', [1, 2, 4]),
        ("x\n1\n\n3\n", [1, 3]),
    ],
)
def test_row_numbers_count_blank_rows(content, expected_row_numbers, read, write):
    schema = read("x,outcome\n1,a\n2,b\n3,a\n").schema
    assert (
        read_unlabeled_data(write(content, "new.csv"), schema).row_numbers.tolist()
        == expected_row_numbers
    )


def test_row_numbers_count_blanks_in_sheet_headerless_file_and_matrix(read, write, tmp_path):
    schema = read("x,z,outcome\n1,1,a\n2,2,b\n3,1,a\n").schema
    sheet = pd.DataFrame({"x": [1, None, 3], "z": [1, None, 2]})
    sheet.to_excel(tmp_path / "new.xlsx", index=False, startrow=2)
    assert read_unlabeled_data(tmp_path / "new.xlsx", schema).row_numbers.tolist() == [1, 3]
    schema = read("1,1,a\n2,2,b\n3,1,a\n", label="last").schema
    assert read_unlabeled_data(write("\n1,2\n\n3,1\n", "new.csv"), schema).row_numbers.tolist() == [
        2,
        4,
    ]
    schema = read("g,A,B,C\noutcome,a,b,a\nx,1,2,3\n", samples="columns").schema
    matrix = write("g,about,N1,,N2\nx,a gene,1,,2\n", "new.csv")
    assert read_unlabeled_data(matrix, schema).row_numbers.tolist() == [1, 3]


@pytest.mark.parametrize("row_count", [1, 2, 3, 5, 12, 200])
def test_rows_from_training_distribution_are_accepted(row_count, read_new_data):
    row_warnings = [
        warning
        for seed in range(1, 21)
        for warning in read_new_data(make_patients(row_count, seed)).row_warnings
    ]
    assert len(row_warnings) == 20 * row_count and sum(map(bool, row_warnings)) <= 0.01 * len(
        row_warnings
    )


@pytest.mark.parametrize("is_ill", [False, True])
def test_single_class_file_is_accepted(is_ill, read_new_data):
    frame = make_patients(500, 1)
    frame = frame[frame["outcome"] == is_ill]
    assert len(read_new_data(frame).values) == len(frame)


@pytest.mark.parametrize(
    ("name", "factor"),
    [("glucose", 1 / 18), ("weight", 2.2), ("weight", 1 / 2.2), ("change", 100), ("change", 1e-3)],
)
def test_rescaled_column_is_rejected(name, factor, read_new_data):
    frame = make_patients(20, 1)
    with pytest.raises(InputError, match=rf"new\.csv: The values in column '{name}' .* units"):
        read_new_data(frame.assign(**{name: frame[name] * factor}))


@pytest.mark.parametrize(
    ("overrides", "error_pattern", "expected_warning"),
    [
        ({"weight": 75_000}, "'weight' runs from 75000", "far outside the training data: weight"),
        ({"weight": 0.075}, "'weight' runs from 0.075", "far outside the training data: weight"),
        ({"site": "Paris"}, "none of the categories in column 'site'", "unseen category: site"),
        ({"weight": np.nan}, "no value in column 'weight'", ""),
    ],
)
def test_single_outlier_gets_warning_and_all_outlier_file_is_rejected(
    overrides, error_pattern, expected_warning, read_new_data
):
    assert read_new_data(make_patients(1, 1).assign(**overrides)).row_warnings == [expected_warning]
    with pytest.raises(InputError, match=error_pattern):
        read_new_data(make_patients(3, 1).assign(**overrides))
    with_one_outlier = pd.concat([make_patients(9, 1), make_patients(1, 2).assign(**overrides)])
    assert read_new_data(with_one_outlier).row_warnings == [""] * 9 + [expected_warning]


def test_mostly_missing_feature_may_be_empty_only_in_small_files(read_new_data):
    assert (
        "'biopsy'" in read_new_data(make_patients(10, 1).assign(biopsy=np.nan)).findings[0].evidence
    )
    with pytest.raises(InputError, match="no value in column 'biopsy'"):
        read_new_data(make_patients(100, 1).assign(biopsy=np.nan))


def test_empty_row_gets_warning_and_empty_file_is_rejected(read_new_data):
    empty = make_patients(1, 1).map(lambda _: "NA")
    assert read_new_data(pd.concat([make_patients(1, 1), empty])).row_warnings == ["", "no values"]
    with pytest.raises(InputError, match="no value in any column"):
        read_new_data(empty)


@pytest.mark.parametrize("name", ["weight", "Weight"])
def test_duplicate_column_name_is_rejected(name, read_new_data):
    frame = make_patients(1, 1)
    frame.insert(0, name, 80, allow_duplicates=True)
    with pytest.raises(InputError, match="more than one of column 'weight'"):
        read_new_data(frame)


def test_duplicate_names_from_training_file_are_accepted(read, write):
    schema = read("x,x,outcome\n1,5,a\n2,6,b\n3,4,a\n", drop=[2]).schema
    assert read_unlabeled_data(write("x,x\n2,5\n", "new.csv"), schema).values.tolist() == [[2]]


def test_units_must_match_training_units(read, write):
    schema = read("x,z,outcome\n60 kg,0.1,a\n70 kg,0.5,b\n80 kg,0.9,a\n").schema
    for cell in ("65 kg", "65"):
        new_data = read_unlabeled_data(write(f"x,z\n{cell},0.2\n", "new.csv"), schema)
        assert new_data.values.tolist() == [[65, 0.2]]
    for row, message in (("65 lb,0.2", "'lb'.*'kg'"), ("65,20%", "'%'.*plain numbers")):
        with pytest.raises(InputError, match=message):
            read_unlabeled_data(write(f"x,z\n{row}\n", "new.csv"), schema)


def test_single_shifted_gene_is_reported_and_global_shift_is_rejected(read, write):
    rng = np.random.default_rng(0)
    genes = pd.DataFrame(rng.lognormal(size=(70, 1000))).add_prefix("g")
    schema = read(genes[:60].assign(outcome=np.arange(60) < 20)).schema
    new_data = read_unlabeled_data(
        write(genes[60:].assign(g5=genes["g5"] * 1e4), "new.csv"), schema
    )
    assert not any(new_data.row_warnings) and "'g5'" in new_data.findings[0].evidence
    with pytest.raises(InputError, match="units"):
        read_unlabeled_data(write(np.log2(genes[60:] * 1e4), "new.csv"), schema)


def test_feature_summary_is_compact_and_bounds_every_scale():
    X = np.random.default_rng(0).normal(size=(20, 50_000))
    X[:, :3] = X[:, :3] * [1e-9, 1e9, 1e-3] + [0, 0, 1e9]
    summary = summarize_features(X, np.arange(20) % 2)
    assert len(json.dumps(summary)) < 1_600_000
    span = np.ptp(X, axis=0)
    for margin in (X.min(axis=0) - summary["lowest"], summary["highest"] - X.max(axis=0)):
        assert (margin >= -1e-4 * span).all() and (margin <= 0.11 * span).all()


def test_schema_without_feature_summary_reads_new_data(schema, write):
    stored_schema = json.loads(json.dumps(asdict(schema)))
    del (
        stored_schema["summary"],
        stored_schema["source"]["layout"]["units"],
        stored_schema["source"]["layout"]["repeated"],
    )
    path = write(make_patients(5, 1), "new.csv")
    with_old_schema, with_current_schema = (
        read_unlabeled_data(path, Schema(**migrate_schema(stored_schema))),
        read_unlabeled_data(path, schema),
    )
    np.testing.assert_array_equal(with_old_schema.values, with_current_schema.values)


def test_predict_prints_scores_and_warnings(read, write, tmp_path, capsys):
    stored_directory = Path(__file__).parents[1] / "pipeline/stored"
    model = FittedPipeline.load(stored_directory / "format1-logistic.model")
    header = ",".join(model.schema.columns)
    training = read(f"{header},outcome\n1,1,1,a,no\n2,0,2,b,yes\n0,2,3,c,no\n")
    replace(model, schema=training.schema).save(tmp_path / "model")
    main(["predict", str(tmp_path / "model"), str(write(f"{header}\n1,1,1,a\n\n99,1,1,b\n"))])
    captured = capsys.readouterr()
    output_header, *rows = csv.reader(captured.out.splitlines())
    assert output_header[:3] == ["row", "prediction", "score"] and output_header[-1] == "caution"
    assert [(row[0], row[-1]) for row in rows] == [
        ("1", ""),
        ("3", "far outside the training data: x0"),
    ]
    scores = model.decision_function(np.array([[1.0, 1, 1, 0], [99, 1, 1, 1]]))
    assert [float(row[2]) for row in rows] == scores.tolist()
    assert captured.err.splitlines() == [
        "`score` and `risk` are of class 'yes'.",
        "See the column `caution` for 1 row.",
    ]
