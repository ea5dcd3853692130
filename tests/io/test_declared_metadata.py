"""Formats that declare column types, roles and categories."""

import gzip
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from finding_helpers import get_finding_messages

from skewbench.loading.new_data.reader import read_unlabeled_data
from skewbench.utils.errors import InputError

SERIES_MATRIX = (Path(__file__).parents[1] / "cases/series_matrix.txt").read_text()


def make_arff(attributes, rows, roles=""):
    declarations = "".join(f"@attribute {attribute}\n" for attribute in attributes)
    return f"@relation r\n{declarations}{roles}\n@data\n" + "\n".join(rows) + "\n"


ARFF_ATTRIBUTES = [
    "x numeric % in mm",
    "site {'New York', '5% zone', O'Hare}",
    "class {a,b} % last",
]


@pytest.mark.parametrize(
    "rows",
    [
        ["1,'New York',a % it's odd", "2,'5% zone',b%", "3,O'Hare,a % 'checked'"],
        ["1\t'New York'\ta", "2\t'5% zone'\tb", "3,\tO'Hare,\ta"],
        ["1\tNew York\ta", "2 '5% zone' b", "3 O'Hare  a"],
        ["{0 1}", "{0 2, 1 '5% zone', 2 b} % sparse", "{0 3,1 O'Hare}, {1}"],
    ],
)
def test_arff_accepts_all_separators_comments_and_sparse_rows(rows, read):
    dataset = read(make_arff(ARFF_ATTRIBUTES, rows), label=None)
    assert dataset.schema.categories == {"site": ["5% zone", "New York", "O'Hare"]}
    assert dataset.values.tolist() == [[1, 1], [2, 0], [3, 2]]
    assert (dataset.y.tolist(), get_finding_messages(dataset)) == ([0, 1, 0], [])


def test_arff_instance_weights_are_ignored_and_reported(read):
    dataset = read(
        make_arff(["x real {2}", "c {a,b} {1}"], ["1,a,{5}", "{0 2,1 b}, {0.5}", "{}"]), None
    )
    assert (dataset.values.ravel().tolist(), dataset.y.tolist()) == ([1, 2, 0], [0, 1, 0])
    assert (
        get_finding_messages(dataset)[0] == "Ignored the weights of 2 rows: every row counts once."
    )


def test_arff_excludes_dates_and_reads_strings_as_categories(read):
    attributes = ['seen date "yyyyMMdd"', "zip string", "mark {'?',1,01}", "c {b,B}"]
    rows = ["20240105,10115,'?',b", "20240311,NA,01,B", "20231201,?,1,b", "?,10115,?,b"]
    dataset = read(make_arff(attributes, rows), label=None, positive="B")
    assert dataset.schema.categories == {"zip": ["10115", "NA"], "mark": ["01", "1", "?"]}
    np.testing.assert_array_equal(dataset.values, [[0, 2], [1, 0], [np.nan, 1], [0, np.nan]])
    assert (
        dataset.y.tolist() == [0, 1, 0, 0] and "'seen': a date" in get_finding_messages(dataset)[0]
    )


def test_declared_categories_are_preserved_in_new_data(read, write):
    rows = ["1,NA,b,x", "2,EU,B,y", "3,NA,B,x"]
    schema = read(make_arff(["n real", "r {EU,NA}", "g {b,B}", "c {x,y}"], rows), label=None).schema
    new_data = read_unlabeled_data(write("n,r,g\nNA,NA,b\n2,,B\n", "new.csv"), schema)
    np.testing.assert_array_equal(new_data.values, [[np.nan, 1, 1], [2, np.nan, 0]])


KEEL_ATTRIBUTES = ["a real[0,9]", "b integer [0, 9]", "y {0, 1}", "z [p, q]"]
KEEL_ROWS = ["1,5,0.0,p", "2,4,1.0,q", "3,9,0.0,q"]


@pytest.mark.parametrize(
    ("roles", "label", "features", "labels"),
    [
        ("@outputs y", None, ["a", "b", "z"], ["0", "1"]),
        ("@input A\n@output y", None, ["a"], ["0", "1"]),
        ("@inputs a, b, z", None, ["a", "b", "z"], ["0", "1"]),
        ("@outputs y, z", "z", ["a", "b"], ["q", "p"]),
    ],
)
def test_keel_inputs_and_outputs_select_features_and_label(roles, label, features, labels, read):
    schema = read(make_arff(KEEL_ATTRIBUTES, KEEL_ROWS, roles), label=label).schema
    assert (schema.columns, schema.labels) == (features, labels)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (make_arff(KEEL_ATTRIBUTES, KEEL_ROWS, "@inputs a, b"), "the label column is not set"),
        (make_arff(KEEL_ATTRIBUTES, KEEL_ROWS, "@inputs a, bb"), "@inputs: unknown attribute 'bb'"),
        (make_arff(KEEL_ATTRIBUTES, ["1,5,2,p"]), "line 8 holds '2' for attribute 'y'"),
        (make_arff(KEEL_ATTRIBUTES, ["1,5,0"]), "line 8 has 3 values"),
        (make_arff(KEEL_ATTRIBUTES, ["low,5,0,p", "high,5,1,q"]), "'a', row 8, holds 'low'"),
        (make_arff(["body mass real", "c {a,b}"], ["1,a"]), "line 2 .* must be quoted"),
    ],
)
def test_arff_rejects_invalid_declarations_and_rows(content, message, read):
    with pytest.raises(InputError, match=message):
        read(content, label=None)


def test_xlsx_resolves_merged_titles_headers_and_cells(read, tmp_path):
    workbook = openpyxl.Workbook()
    for row in [
        ["Trial 7"],
        ["age", "Labs", None, "outcome"],
        [None, "crp", "ldl", None],
        [50, 1, 2, "a"],
        [None, 3, 4, None],
        [60, 5, 6, "b"],
        [None, 7, 8, "b"],
        [70, 9, None, "a"],
    ]:
        workbook.active.append(row)
    for cells in ("A1:D1", "A2:A3", "B2:C2", "D2:D3", "A4:A5", "D4:D5", "B8:C8"):
        workbook.active.merge_cells(cells)
    workbook.save(tmp_path / "book.xlsx")
    dataset = read(tmp_path / "book.xlsx")
    assert dataset.schema.columns == ["age", "crp", "ldl"] and dataset.y.tolist() == [0, 0, 1, 1, 0]
    expected = [[50, 1, 2], [50, 3, 4], [60, 5, 6], [np.nan, 7, 8], [70, 9, np.nan]]
    np.testing.assert_array_equal(dataset.values, expected)


def test_ods_fills_merged_cells(read, tmp_path):
    def make_cell(text, attributes=""):
        start_tag = f'<table:table-cell office:value-type="string" {attributes}>'
        return f"{start_tag}<text:p>{text}</text:p></table:table-cell>"

    rows = [
        make_cell("x") + make_cell("z") + make_cell("outcome"),
        make_cell(1, 'table:number-columns-repeated="2"')
        + make_cell("a", 'table:number-rows-spanned="2"'),
        make_cell(2) + make_cell(5) + "<table:covered-table-cell/>",
        make_cell(3) + make_cell(4) + make_cell("b"),
    ]
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as workbook:
        workbook.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        workbook.writestr("META-INF/manifest.xml", "<manifest/>")
        workbook.writestr(
            "content.xml",
            f'<office:document-content {namespaces}><table:table table:name="Data">'
            '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
            + "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
            + "</table:table></office:document-content>",
        )
    dataset = read(tmp_path / "book.ods")
    assert (dataset.values.tolist(), dataset.y.tolist()) == ([[1, 1], [2, 5], [3, 4]], [0, 0, 1])


def test_parquet_preserves_categorical_columns(read, tmp_path):
    frame = pd.DataFrame({"ward": [30, 1, None, 30], "region": ["NA", "EU", "NA", None]})
    frame = frame.astype({"ward": "Int64"}).astype("category")
    frame.assign(n=[1, 2, 3, 5], outcome=list("aaba")).to_parquet(tmp_path / "data.parquet")
    dataset = read(tmp_path / "data.parquet")
    assert dataset.schema.categories == {"ward": ["1", "30"], "region": ["EU", "NA"]}
    np.testing.assert_array_equal(dataset.values.T[:2], [[1, 0, np.nan, 1], [1, 0, 1, np.nan]])


@pytest.mark.parametrize("write_file", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_value_labels_are_categories_only_if_complete(write_file, read, tmp_path):
    frame = pd.DataFrame({"race": [1, 2, 3, 1], "pain": [0, 4, 10, 7], "outcome": [1, 2, 2, 2]})
    labels = {
        "race": {1: "White", 2: "Black", 3: "N/A"},
        "pain": {0: "none", 10: "worst"},
        "outcome": {1: "died", 2: "lived"},
    }
    write_file(frame, tmp_path / "data", variable_value_labels=labels)
    dataset = read(tmp_path / "data", positive=2)
    assert dataset.schema.categories == {"race": ["Black", "N/A", "White"]}
    assert dataset.values.tolist() == [[2, 0], [0, 4], [1, 10], [2, 7]]
    assert dataset.schema.labels == ["died", "lived"]
    assert "'pain' (0 = none, 10 = worst)" in get_finding_messages(dataset)[0]
    write_file(frame[2:3], tmp_path / "new", variable_value_labels=labels)
    assert read_unlabeled_data(tmp_path / "new", dataset.schema).values.tolist() == [[1, 10]]


@pytest.mark.parametrize("version", [114, 117, 118])
def test_stata_file_written_by_pandas_is_read(version, trial, read, tmp_path):
    frame = trial.drop(columns="site").astype({"outcome": "category"})
    frame_with_dates = frame.assign(seen=pd.date_range("2024", periods=40))
    frame_with_dates.to_stata(tmp_path / "data.dta", write_index=False, version=version)
    dataset = read(gzip.compress((tmp_path / "data.dta").read_bytes()))
    np.testing.assert_array_equal(dataset.values, frame.drop(columns="outcome"))
    np.testing.assert_array_equal(dataset.y, frame["outcome"] == "relapse")


@pytest.mark.parametrize("signature", [b"<stata_dta>", b"$FL2@(#)", b"HEADER RECORD*******LIBRARY"])
def test_corrupt_stat_package_file_raises_input_error(signature, read):
    with pytest.raises(InputError, match="again"):
        read(signature + bytes(40))


def test_geo_characteristics_can_be_groups_and_features(read):
    patients = "\t".join(
        ["!Sample_characteristics_ch1", *(f'"patient: P{index % 20}"' for index in range(40))]
    )
    series = SERIES_MATRIX.replace(
        "!series_matrix_table_begin", patients + "\n!series_matrix_table_begin"
    )
    series = series.replace("\n", " \r\n")
    dataset = read(gzip.compress(series.encode()), label="status", keep=["age"], samples="columns")
    np.testing.assert_array_equal(dataset.groups[:20], dataset.groups[20:])
    assert len(set(dataset.groups)) == 20 and dataset.schema.columns[:2] == ["age", "1000_at"]
    np.testing.assert_array_equal(dataset.values[:6, 0], [40, 41, 42, 43, np.nan, 45])


def test_geo_series_without_values_is_usable_only_as_labels(read, write):
    series = SERIES_MATRIX[: SERIES_MATRIX.index('"1000_at"')] + "!series_matrix_table_end\n"
    with pytest.raises(InputError, match=r"holds no values.*--labels"):
        read(series, label="status")
    counts = "gene,GSM900039,GSM900004,GSM900020\nTP53,1,2,3\n"
    dataset = read(counts, "status", samples="columns", labels=str(write(series, "series.txt")))
    assert dataset.y.tolist() == [0, 1, 0]


def test_truncated_geo_series_raises_input_error(read):
    with pytest.raises(InputError, match="ends before"):
        read(SERIES_MATRIX[: SERIES_MATRIX.index('"1030_at"')], label="status")
