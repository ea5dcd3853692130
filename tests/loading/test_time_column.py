"""Parsing of the `time` column."""

import numpy as np
import pandas as pd
import pytest

from skewbench.utils.errors import InputError

DAYS = pd.Series(pd.Timestamp("2019-11-03") + pd.to_timedelta(np.arange(40) * 17 % 31 * 23, "D"))
TIMESTAMPS = DAYS.iloc[0] + pd.to_timedelta(pd.Series(np.arange(40) * 17 % 31 * 11 + 300), "h")


def assert_time_ranks_match(data, timestamps):
    assert data.time.tolist() == (timestamps.rank(method="dense") - 1).tolist()
    assert pd.to_datetime(data.row_metadata.time_names).tolist() == sorted(set(timestamps))


@pytest.mark.parametrize(
    "date_format",
    ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%Y", "%d%b%Y", "%B %d, %Y"],
)
def test_date_formats_are_parsed(date_format, trial, read, assert_is_trial):
    data = read(trial.assign(seen=DAYS.dt.strftime(date_format)), time="seen")
    assert_is_trial(data)
    assert_time_ranks_match(data, DAYS)


@pytest.mark.parametrize(
    "date_format",
    ["%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p", "%d%b%Y:%H:%M:%S", "%Y-%m-%d %H:%M UTC"],
)
def test_datetime_formats_are_parsed(date_format, trial, read):
    assert_time_ranks_match(
        read(trial.assign(at=TIMESTAMPS.dt.strftime(date_format)), time="at"), TIMESTAMPS
    )


@pytest.mark.parametrize("date_format", ["%Y-%m", "%b %Y", "%m/%Y"])
def test_month_formats_are_parsed(date_format, trial, read):
    data = read(trial.assign(seen=DAYS.dt.strftime(date_format)), time="seen")
    assert_time_ranks_match(data, DAYS.dt.to_period("M").dt.start_time)


def test_quarters_are_parsed(trial, read):
    quarters = DAYS.dt.to_period("Q")
    assert_time_ranks_match(read(trial.assign(seen=quarters), time="seen"), quarters.dt.start_time)


def test_native_and_serial_dates_are_parsed(trial, read, tmp_path):
    trial["seen"] = DAYS
    trial.to_excel(tmp_path / "a.xlsx", index=False)
    trial.to_parquet(tmp_path / "a.parquet")
    trial.to_stata(tmp_path / "a.dta", write_index=False, version=118, convert_dates={"seen": "td"})
    for name in ("a.xlsx", "a.parquet", "a.dta"):
        assert_time_ranks_match(read(tmp_path / name, time="seen"), DAYS)
    serial_dates = (DAYS - pd.Timestamp("2020-01-01")).dt.days + 43_831
    assert_time_ranks_match(read(trial.assign(seen=serial_dates), time="seen"), DAYS)
    mixed = DAYS.astype(str).where(DAYS.index % 2 == 0, serial_dates.astype(str))
    assert_time_ranks_match(read(trial.assign(seen=mixed), time="seen"), DAYS)


def test_numeric_times_are_sorted_by_value(trial, read):
    data = read(trial.assign(wave=[10, 9, -1, 2.5] * 10), time="wave")
    assert data.row_metadata.time_names == ["-1", "2.5", "9", "10"]
    assert data.time.tolist() == [3, 2, 0, 1] * 10


def test_time_zones_are_converted_to_utc(trial, read):
    cells = ["2024-01-01T23:00-05:00", "2024-01-02T01:00+00:00"]
    assert read(trial.assign(at=cells * 20), time="at").time.tolist() == [1, 0] * 20


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/01/2024"], "whether the day or the month"),
        (["01/02/2024", "2024-03-20"], "whether the day or the month"),
        (["13/02/2024", "02/14/2024"], "has the month first"),
        (["13/02/24", "14/02/23"], "four-digit year"),
        (["2024-02-30", "2024-02-01"], "row 2, holds '2024-02-30'"),
        (["2024-02-03", "soon"], "row 3, holds 'soon'"),
        (["2024-02-03", "2023"], "holds '2023'"),
        (["01022024", "15012023"], "end in a year"),
        (["02.2024", "11.2020"], "end in a year"),
        (["2024-01-01T10:00Z", "2024-01-01T11:00"], "without the time zone"),
        (["2024", "2024"], "holds only '2024'"),
        (["", ""], "time column 'seen' is empty"),
    ],
)
def test_ambiguous_or_invalid_times_are_rejected(cells, message, trial, read):
    with pytest.raises(InputError, match=message):
        read(trial.assign(seen=cells * 20), time="seen")


def test_time_column_is_read_from_labels_file(read, write):
    labels = write("name,outcome,year\nS4,b,2001\nS3,a,\nS2,b,2003\nS1,a,2002\n", "labels.csv")
    matrix = "gene,S1,S2,S3,S4\nA,1,2,3,5\nB,4,1,9,2\n"
    data = read(matrix, samples="columns", labels=str(labels), time="year")
    assert (data.row_metadata.row_ids, data.time.tolist()) == (["S1", "S2", "S4"], [1, 2, 0])
