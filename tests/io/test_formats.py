import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from finding_helpers import get_finding_messages
from sklearn.datasets import dump_svmlight_file

from skewbench.loading.new_data.reader import read_unlabeled_data
from skewbench.utils.errors import InputError


def test_excel_sheet_is_selected_by_label_or_sheet_option(trial, read, tmp_path, assert_is_trial):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as workbook:
        glossary = pd.DataFrame({"column": trial.columns, "meaning": "see protocol"})
        glossary.to_excel(workbook, sheet_name="Notes", index=False)
        trial.to_excel(workbook, sheet_name="Data", index=False, startrow=2, startcol=1)
        workbook.sheets["Data"]["A1"] = "Trial 7"
    assert_is_trial(read(path))
    assert_is_trial(read(path, sheet="data"))
    assert_is_trial(read(path, sheet=2, label="last"))
    with pytest.raises(InputError, match=r"'Notes', 'Data'.*--sheet"):
        read(path, label="last")
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        read(path, sheet="Dta")


def test_excel_column_can_mix_numbers_and_numeric_text(read, tmp_path):
    frame = pd.DataFrame(
        {"x": [1.234, "2,5", 1, "n/a"], "flag": [True, False, True, True], "outcome": list("abab")}
    )
    frame.to_excel(tmp_path / "book.xlsx", index=False)
    dataset = read(tmp_path / "book.xlsx")
    np.testing.assert_array_equal(dataset.values, [[1.234, 1], [2.5, 0], [1, 1], [np.nan, 1]])
    assert dataset.schema.categories == {"flag": ["False", "True"]}


def test_excel_errors_report_the_sheet_row(trial, read, tmp_path):
    trial = trial.astype(object)
    trial.loc[5, "age"] = "old"
    trial.to_excel(tmp_path / "book.xlsx", index=False, startrow=3)
    with pytest.raises(InputError, match="'age', row 10, holds 'old'"):
        read(tmp_path / "book.xlsx")


def test_oversized_sheet_is_rejected_before_loading(read, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["ZZ500000"] = 1
    workbook.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="500,000 rows and 702 columns"):
        read(tmp_path / "book.xlsx")


def test_parquet_reads_nullable_types_and_excludes_dates_and_lists(
    trial, read, tmp_path, assert_is_trial
):
    typed_frame = trial.astype({"age": "Int32", "dose": "Float64", "site": "category"})
    typed_frame = typed_frame.assign(seen=pd.date_range("2024-01-01", periods=40), tags=[[1]] * 40)
    typed_frame.set_axis(np.arange(40)[::-1] ** 2).to_parquet(tmp_path / "data.parquet")
    assert_is_trial(read(tmp_path / "data.parquet"))


@pytest.mark.parametrize("signature", [b"PAR1\0", b"\xd0\xcf\x11\xe0", b"PK\x03\x04"])
def test_corrupt_binary_file_raises_input_error(signature, read):
    with pytest.raises(InputError, match="again"):
        read(signature + bytes(40))


ARFF = r"""% A comment
@RELATION 'a trial'
@ATTRIBUTE 'body mass' NUMERIC
@attribute ward {3, 1, 2}
@attribute site string
@attribute class{'no, well',yes}

@DATA
1.5, 1, 'St. John\'s, NL', yes
% Another
?,2,"Oslo",'no, well'
{0 4, 2 'St. John\'s, NL'}
"""


def test_arff_parses_quotes_comments_and_sparse_rows(read):
    dataset = read(ARFF, label=None)
    np.testing.assert_array_equal(dataset.values, [[1.5, 0, 1], [np.nan, 1, 0], [4, 2, 1]])
    assert dataset.schema.columns == ["body mass", "ward", "site"]
    assert dataset.schema.categories == {
        "ward": ["1", "2", "3"],
        "site": ["Oslo", "St. John's, NL"],
    }
    assert dataset.schema.labels == ["no, well", "yes"]
    with pytest.raises(InputError, match="line 13 is not a sparse row"):
        read(ARFF + "{9 1}\n", label=None)


def test_keel_label_comes_from_outputs_declaration(read):
    dataset = read(
        "@relation r\n@attribute Class {positive, negative}\n@attribute A real[0.0, 9.0]\n"
        "@inputs A\n@outputs Class\n@data\npositive, 1.5\nnegative, <null>\nnegative, 1\n",
        label=None,
    )
    np.testing.assert_array_equal(dataset.values, [[1.5], [np.nan], [1]])
    assert dataset.y.tolist() == [True, False, False]


@pytest.mark.parametrize("zero_based", [True, False])
def test_libsvm_reads_zero_based_and_one_based_indices(zero_based, read, write, tmp_path):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, 5)).round(3) * (rng.random((30, 5)) < 0.5), np.arange(30) % 3 == 0
    dump_svmlight_file(X, np.where(y, 1, -1), str(tmp_path / "plain"), zero_based=zero_based)
    dataset = read(gzip.compress((tmp_path / "plain").read_bytes()), label=None)
    np.testing.assert_array_equal(dataset.values, X)
    np.testing.assert_array_equal(dataset.y, y)
    expected = np.eye(5)[[2 if zero_based else 1]] * 7
    np.testing.assert_array_equal(
        read_unlabeled_data(write("1 2:7\n", "new"), dataset.schema).values, expected
    )


def test_huge_libsvm_index_is_rejected_before_densifying(read):
    with pytest.raises(InputError, match="limits"):
        read("1 1:1\n-1 2000000000:1\n", label=None)


MATRIX = "gene\tabout\tS1\tS2\tS3\tS4\nTP53\ttumour\t1\t2\t3\t4\nMYC\tonco\t7\tNA\t5\t8\n"


def test_samples_in_columns_are_matched_to_labels_by_name(read, write):
    labels = write("outcome,donor,name\nb,x,S3\na,y,s2\na,x,S1\nb,z,S9\n", "labels.csv")
    dataset = read(MATRIX, samples="columns", labels=str(labels), group="donor")
    np.testing.assert_array_equal(dataset.values, [[1, 7], [2, np.nan], [3, 5]])
    assert dataset.schema.columns == ["TP53", "MYC"]
    assert dataset.y.tolist() == [False, False, True]
    assert dataset.groups.tolist() == [0, 1, 0]
    assert "Left out 1 row without a label." in get_finding_messages(dataset)
    new_path = write("gene,N1\nMYC,2\nEGFR,0\nTP53,9\n", "new.csv")
    assert read_unlabeled_data(new_path, dataset.schema).values.tolist() == [[9, 2]]


def test_label_can_be_a_matrix_row(read):
    dataset = read(
        "\tS1\tS2\tS3\noutcome\ta\tb\ta\nTP53\t1\t3\t4\nTP53\t7\t6\t5\n", samples="columns"
    )
    assert dataset.values.tolist() == [[1, 7], [3, 6], [4, 5]]
    assert dataset.schema.columns == ["TP53", "TP53 (2)"]


def test_samples_in_rows_are_matched_to_headerless_labels_file(read, write):
    labels = write("3,b\n1,a\n2,a\n", "labels.csv")
    dataset = read("sample,x\n1,5\n2,7\n3,6\n", label="last", labels=str(labels))
    assert (dataset.values.ravel().tolist(), dataset.y.tolist()) == (
        [5, 7, 6],
        [False, False, True],
    )


@pytest.mark.parametrize(
    ("matrix", "labels", "message"),
    [
        (MATRIX, "name,outcome\nA,a\nB,b\n", r"labels\.csv.*'S1'.*never by order"),
        (MATRIX, "name,outcome\nS1,a\nS1,b\n", "'s1' has 2 rows"),
        (MATRIX.replace("NA", "low"), "name,outcome\nS1,a\nS2,b\n", "'MYC', sample 'S2'"),
        ("S1,S2,S3\n1,2,3\n4,5,6\n", "name,outcome\nS1,a\nS2,b\nS3,a\n", "first column"),
    ],
)
def test_invalid_matrix_or_labels_raise_input_error(matrix, labels, message, read, write):
    with pytest.raises(InputError, match=message):
        read(matrix, samples="columns", labels=str(write(labels, "labels.csv")))
