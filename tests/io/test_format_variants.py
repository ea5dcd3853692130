"""Less common valid files: declared dates, deleted rows and description rows."""

import struct
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet
import pyreadstat
import pytest
from finding_helpers import get_finding_messages

from skewbench.io.formats.stat_package_dates import find_time_unit
from skewbench.loading.new_data.reader import read_unlabeled_data
from skewbench.utils.errors import InputError

CASES_DIRECTORY = Path(__file__).parents[1] / "cases"
CLEAN_FRAME = pd.read_csv(CASES_DIRECTORY / "clean.csv")
FEATURES = ["age", "crp", "bmi", "ldl"]
WRITERS = {"dta": pyreadstat.write_dta, "sav": pyreadstat.write_sav, "xpt": pyreadstat.write_xport}
DAYS_1960 = (np.datetime64("2015-07-01") - np.datetime64("1960-01-01")).astype(int)
SECONDS_1582 = (np.datetime64("2015-07-01") - np.datetime64("1582-10-14")).astype(int) * 86_400


def test_stata_date_with_display_details_is_not_a_feature(read):
    path = CASES_DIRECTORY / "date-format.dta"
    dataset = read(path)
    assert dataset.schema.columns == ["age", "sbp", "bmi", "smoker"]
    assert any("'lastseen': a date" in message for message in get_finding_messages(dataset))

    dataset_with_date = read(path, keep=["lastseen"])
    stored_values = pd.read_stata(path, convert_dates=False)["lastseen"]
    np.testing.assert_array_equal(dataset_with_date.values[:, -1], stored_values)
    np.testing.assert_array_equal(
        read_unlabeled_data(path, dataset_with_date.schema).values, dataset_with_date.values
    )


@pytest.mark.parametrize(
    ("suffix", "display_format", "first_value", "step", "expected"),
    [
        ("dta", "%tdDD/NN/CCYY", DAYS_1960, 1, ["2015-07-01", "2015-07-02"]),
        ("dta", "%-td", DAYS_1960, 1, ["2015-07-01", "2015-07-02"]),
        ("dta", "%tcDDmonCCYY", DAYS_1960 * 864e5, 1000, ["2015-07-01 00:00:00"]),
        ("dta", "%tw", 55 * 52 + 51, 1, ["2015-12-24", "2016-01-01"]),
        ("dta", "%tmCCYY-NN", 55 * 12 + 6, 1, ["2015-07-01", "2015-08-01"]),
        ("dta", "%tq", 55 * 4 + 2, 1, ["2015-07-01", "2015-10-01"]),
        ("dta", "%th", -1, 1, ["1959-07-01", "1960-01-01"]),
        ("dta", "%ty", 2015, 1, ["2015-01-01", "2016-01-01"]),
        ("sav", "MOYR8", SECONDS_1582, 31 * 86_400, ["2015-07-01", "2015-08-01"]),
        ("sav", "QYR6", SECONDS_1582, 92 * 86_400, ["2015-07-01", "2015-10-01"]),
        ("sav", "DATETIME23.2", SECONDS_1582, 60, ["2015-07-01 00:00:00", "2015-07-01 00:01:00"]),
        ("xpt", "E8601DA10", DAYS_1960, 1, ["2015-07-01", "2015-07-02"]),
        ("xpt", "MONYY7", DAYS_1960, 31, ["2015-07-01", "2015-08-01"]),
        ("xpt", "DTMONYY7", DAYS_1960 * 86_400, 60, ["2015-07-01 00:00:00"]),
    ],
)
def test_date_follows_format_family(
    suffix, display_format, first_value, step, expected, read, tmp_path
):
    path = tmp_path / f"data.{suffix}"
    frame = CLEAN_FRAME.assign(date=float(first_value) + step * (np.arange(len(CLEAN_FRAME)) % 7))
    WRITERS[suffix](frame, path, variable_format={"date": display_format})
    assert read(path).schema.columns == FEATURES
    assert read(path, time="date").row_metadata.time_names[: len(expected)] == expected


@pytest.mark.parametrize(
    ("program", "display_format"),
    [
        *(("stata", name) for name in ("%10.0g", "%9.2f", "%tg", "%-12s")),
        *(("spss", name) for name in ("F8.2", "DOLLAR8", "DOT8", "WKDAY3", "MONTH3")),
        *(("sas", name) for name in ("BEST12", "DOLLAR8.2", "YEARGRP", "DAYSFMT", None)),
    ],
)
def test_other_formats_are_not_dates(program, display_format):
    assert find_time_unit(program, display_format) is None


def test_duration_does_not_wrap_at_24_hours(read, tmp_path):
    frame = CLEAN_FRAME.assign(stay=np.resize([3600.0, 90_000.0, 90_000.0], len(CLEAN_FRAME)))
    pyreadstat.write_sav(frame, tmp_path / "data.sav", variable_format={"stay": "TIME8"})
    assert read(tmp_path / "data.sav").schema.categories == {"stay": ["01:00:00", "25:00:00"]}


@pytest.mark.parametrize(
    "arrow_type", [None, pyarrow.date64(), pyarrow.timestamp("ms", "Europe/Oslo")], ids=str
)
def test_date_past_year_9999_does_not_block_the_file(arrow_type, read, tmp_path):
    days = np.r_[9_000_000, 20_000 + 3 * np.arange(len(CLEAN_FRAME) - 1)]
    path = tmp_path / "data"
    if arrow_type is None:
        pyreadstat.write_dta(
            CLEAN_FRAME.assign(seen=days * 1.0), path, variable_format={"seen": "%td"}
        )
    else:
        dates = pyarrow.array(days * 86_400_000).cast(arrow_type)
        table = pyarrow.Table.from_pandas(CLEAN_FRAME).append_column("seen", dates)
        pyarrow.parquet.write_table(table, path)
    np.testing.assert_array_equal(read(path).values, CLEAN_FRAME[FEATURES])


def test_sas_deleted_rows_are_not_data(read, write):
    content = bytearray((CASES_DIRECTORY / "trial.sas7bdat").read_bytes())
    row_size_subheader = content.index(b"\xf7\xf7\xf7\xf7")
    page, page_row_count, row_length = 12_288, 101, 40
    struct.pack_into("<q", content, row_size_subheader + 56, 2)  # The count of deleted rows.
    struct.pack_into("<q", content, row_size_subheader + 120, page_row_count)
    content[page + 32] |= 0x80  # The page has a bitmap of deleted rows after its data.
    content[page + 40 + page_row_count * row_length] = 0b0101_0000
    expected = np.delete(read(CASES_DIRECTORY / "trial.sas7bdat").values, [1, 3], axis=0)
    np.testing.assert_array_equal(read(write(bytes(content), "deleted.sas7bdat")).values, expected)


def test_spss_portable_file_is_read(read, tmp_path):
    pyreadstat.write_por(CLEAN_FRAME, tmp_path / "data.por")
    dataset = read(tmp_path / "data.por")
    np.testing.assert_allclose(dataset.values, CLEAN_FRAME[FEATURES])
    np.testing.assert_array_equal(dataset.y, CLEAN_FRAME["outcome"] == "case")


@pytest.mark.parametrize("title", ['"s1\r"', '"first\rsample"', '"\r\rs1"'])
def test_geo_cell_with_carriage_return_is_read(title, read, write):
    original_path = CASES_DIRECTORY / "series_matrix.txt"
    content = original_path.read_text().replace('"s1"', title).replace('"age: 41"', '"age: 41\r"')
    dataset, expected = (read(path, label="status") for path in (write(content), original_path))
    np.testing.assert_array_equal(dataset.values, expected.values)
    np.testing.assert_array_equal(dataset.y, expected.y)


def test_encrypted_files_are_reported_as_encrypted(read, write, tmp_path):
    with zipfile.ZipFile(tmp_path / "data.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        entry = "<manifest:file-entry><manifest:encryption-data/></manifest:file-entry>"
        archive.writestr("META-INF/manifest.xml", entry)
    spss_path = write(b"\x1c" + bytes(7) + b"ENCRYPTEDSAV\x15" + bytes(64), "data.sav")
    for path in (CASES_DIRECTORY / "encrypted.xlsx", tmp_path / "data.ods", spss_path):
        with pytest.raises(InputError, match="the file is encrypted"):
            read(path)


@pytest.mark.parametrize("as_workbook", [False, True])
def test_description_rows_are_skipped_with_a_note(as_workbook, read, tmp_path):
    path = CASES_DIRECTORY / "description-rows.csv"
    expected = pd.read_csv(path, skiprows=[1, 2])
    if as_workbook:
        descriptions = pd.read_csv(path, nrows=2)
        path = tmp_path / "survey.xlsx"
        pd.concat([descriptions, expected]).to_excel(path, index=False)
    dataset = read(path)
    np.testing.assert_array_equal(dataset.values, expected.iloc[:, :-1])
    assert any("Skipped 2 rows of column descriptions" in message for message in dataset.notes)
    new_data = read_unlabeled_data(path, dataset.schema)
    np.testing.assert_array_equal(new_data.values, dataset.values)
    assert new_data.row_numbers[0] == 3


def test_description_rows_are_skipped_despite_index_column(read):
    exported = pd.read_csv(CASES_DIRECTORY / "description-rows.csv").to_csv(index=True)
    assert read(exported).values.shape == (120, 4)


def test_row_of_units_is_skipped(read):
    header, rows = CLEAN_FRAME.to_csv(index=False).split("\n", 1)
    dataset = read(f"{header}\nyears,mg/L,kg/m2,,\n{rows}")
    np.testing.assert_array_equal(dataset.values, CLEAN_FRAME[FEATURES])


@pytest.mark.parametrize("first_row", ["ND,n.d.,ND,ND,case", "ND,n.d.,ND,ND,other", "NA,,,,case"])
def test_data_row_without_numbers_is_not_a_description(first_row, read):
    header, rows = CLEAN_FRAME.to_csv(index=False).split("\n", 1)
    dataset = read(f"{header}\n{first_row}\n{rows}", missing=["ND", "n.d."], positive="case")
    assert len(dataset.y) == len(CLEAN_FRAME) + 1


def test_row_of_dashes_below_the_header_is_skipped(trial, read, assert_is_trial):
    header, _, body = trial.to_csv(index=False).partition("\n")
    assert_is_trial(read(f"{header}\n-,-,---,,-\n{body}"))
