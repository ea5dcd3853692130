import bz2
import csv
import gzip
import io
import lzma
import re
import unicodedata
import zipfile

import numpy as np
import pandas as pd
import pytest

from skewbench.io import limits
from skewbench.utils.errors import InputError


def to_csv_text(frame, **options):
    return frame.to_csv(**{"index": False, **options})


def make_zip(*contents):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for index, content in enumerate(contents):
            archive.writestr(f"{index}.csv", content)
    return buffer.getvalue()


def add_thousands_separators(frame, marks):
    def format_number(value):
        return f"{value:,.2f}".translate(str.maketrans(",.", marks))

    return frame.assign(
        dose=frame["dose"].map(format_number, na_action="ignore"),
        income=frame["income"].map(format_number),
    )


def to_r_table_text(frame):
    return to_csv_text(frame, sep=" ", index=True, index_label=False, na_rep="NA")


CSV_VARIANTS = {
    "plain": to_csv_text,
    "tabs": lambda frame: to_csv_text(frame, sep="\t"),
    "semicolons": lambda frame: to_csv_text(frame, sep=";"),
    "bars": lambda frame: to_csv_text(frame, sep="|"),
    "spaces": lambda frame: to_csv_text(frame, sep=" ", na_rep="?"),
    "row names without a heading": to_r_table_text,
    "data frame index": lambda frame: to_csv_text(frame, index=True),
    "no header": lambda frame: to_csv_text(frame, header=False),
    "numbered header": lambda frame: to_csv_text(
        frame.assign(x=None)[["x", *frame]], header=list("012345")
    ),
    "quoted": lambda frame: to_csv_text(frame, quoting=csv.QUOTE_ALL),
    "space after commas": lambda frame: to_csv_text(frame).replace(",", ", "),
    "windows": lambda frame: "\ufeff" + to_csv_text(frame, lineterminator="\r\n"),
    "old mac": lambda frame: to_csv_text(frame, lineterminator="\r"),
    "decomposed accents": lambda frame: unicodedata.normalize("NFD", to_csv_text(frame)),
    "no-break space": lambda frame: to_csv_text(frame).replace("New York", "New\u00a0York", 1),
    "a category in capitals": lambda frame: to_csv_text(frame).replace("Oslo", "OSLO", 1),
    "title": lambda frame: "Trial 7, final\n\n" + to_csv_text(frame),
    "padded title": lambda frame: "Trial 7,,,,\n,,,,\nExported:,today,,,\n" + to_csv_text(frame),
    "declared separator": lambda frame: "sep=;\n" + to_csv_text(frame, sep=";"),
    "code fence": lambda frame: f"```csv\n{to_csv_text(frame)}```\n",
    "blank rows": lambda frame: to_csv_text(frame).replace("\n", "\n  \n,,,,\n", 3),
    "separator at line ends": lambda frame: to_csv_text(frame).replace("\n", ",\n"),
    "total": lambda frame: to_csv_text(frame) + "Total,200,1000000,,40\n",
    "decimal comma": lambda frame: to_csv_text(frame, sep=";", decimal=","),
    "thousands commas": lambda frame: to_csv_text(add_thousands_separators(frame, ",.")),
    "thousands points": lambda frame: to_csv_text(add_thousands_separators(frame, ".,"), sep=";"),
    "thousands spaces": lambda frame: to_csv_text(
        add_thousands_separators(frame, "\u00a0,"), sep=";"
    ),
    "gzip": lambda frame: gzip.compress(to_csv_text(frame).encode()),
    "bzip2": lambda frame: bz2.compress(to_csv_text(frame).encode()),
    "xz": lambda frame: lzma.compress(to_csv_text(frame).encode()),
    "zip": lambda frame: make_zip(to_csv_text(frame)),
}


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_csv_variants_give_the_same_dataset(variant, trial, read, assert_is_trial):
    assert_is_trial(read(CSV_VARIANTS[variant](trial), label="last"))


@pytest.mark.parametrize("preamble", ["Patient,,Money,,Outcome\n", "Label:,outcome\n"])
def test_header_is_located_by_label_name(preamble, trial, read, assert_is_trial):
    assert_is_trial(read(preamble + to_csv_text(trial), label="OUTCOME"))


def test_label_value_is_not_mistaken_for_header(trial, read):
    with pytest.raises(InputError, match="unknown column 'relapse'"):
        read(trial.head(4), label="relapse")
    label_named_like_class = trial.drop(index=0).rename(columns={"outcome": "relapse"})
    assert len(read(label_named_like_class, label="relapse").y) == 39


def test_explicit_layout_options_are_applied(trial, read, assert_is_trial):
    content = ("a:b:c:d:e\n" + to_csv_text(trial, sep=":")).encode("utf-16")
    assert_is_trial(read(content, label=5, encoding="utf-16", separator=":", skip=1, header=True))


def test_floats_are_read_exactly(read):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(300, 4)) * 10.0 ** rng.integers(-300, 300, (300, 4))
    frame = pd.DataFrame(values, columns=list("abcd")).assign(outcome=np.arange(300) % 3 == 0)
    for options in ({}, {"sep": ";", "decimal": ","}):
        np.testing.assert_array_equal(read(to_csv_text(frame, **options)).values, values)


def test_decimal_option_resolves_ambiguous_numbers(read):
    content = "x;outcome\n1.234;a\n2.500;b\n17;a\n"
    with pytest.raises(InputError, match=r"'1\.234'.*--decimal"):
        read(content)
    assert read(content, decimal=",").values.ravel().tolist() == [1234, 2500, 17]
    assert read(content, decimal=".").values.ravel().tolist() == [1.234, 2.5, 17]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("x,outcome\n", "no rows of data"),
        (f"x,outcome\n{10**400},a\n2,b\n", "(digits|finite)"),
        ("x,z,outcome\n1,2,a\n\n3,b\n4,5,a\n", "line 4 has 2 fields"),
        ("x,z,outcome\n1,2,a\n3,1,5,b\n4,5,a\n", "line 3 has 4 fields"),
        ('x,outcome\n1,a\n2,"b\n3,a\n4,b\n', "line 3.*quotation mark"),
        ('x,outcome\n"1,234",a\n"2,500",b\n', "'1,234'.*--decimal"),
        ('x,q,outcome\n1.234,"1,2",a\n2.500,3,b\n', "'1.234'.*--decimal"),
        ("x,outcome\n1,é\n".encode("cp1252"), "--encoding"),
        (gzip.compress(b"x,outcome\n1,a\n2,b\n")[:-9], "corrupt"),
        (make_zip("a", "b"), "0.csv, 1.csv"),
        ("1,2,a\n3,4,b\n", "no header.*--header"),
        ("1,oops,3,a\n3,4,5,b\n3,4,5,b\n", "'oops'.*--no-header"),
        ("x,outcom\n1,a\n2,b\n", "Did you mean 'outcom'"),
        ("outcome,x,outcome\na,1,a\nb,2,b\n", "several columns"),
    ],
)
def test_read_errors_name_the_file_and_the_cause(content, message, read):
    with pytest.raises(InputError, match=rf"data\.csv: .*{message}"):
        read(content)


def test_missing_file_and_unknown_encoding_raise_input_error(read, tmp_path, trial):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        read(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="not 'klingon'"):
        read(trial, encoding="klingon")


@pytest.mark.parametrize(
    ("limit_name", "value"),
    [
        ("MAX_ROWS", 39),
        ("MAX_COLUMNS", 4),
        ("MAX_CELLS", 199),
        ("MAX_BYTES", 500),
        ("MAX_LINE_CHARACTERS", 20),
    ],
)
def test_input_above_size_limit_is_rejected(limit_name, value, trial, read, monkeypatch):
    monkeypatch.setattr(limits, limit_name, value)
    with pytest.raises(InputError, match="limit"):
        read(trial)


def test_corrupted_csv_is_read_or_raises_input_error(trial, read):
    rng, valid_content = np.random.default_rng(2), to_csv_text(trial.head(12)).encode()
    tokens = re.findall(rb"[^,\n]+|.", valid_content, re.DOTALL)
    corrupt_tokens = [
        b"",
        b",",
        b"\n",
        b'"',
        b";",
        b"\t",
        b"\0",
        b"\x1f",
        b"NA",
        b"1e999",
        b"\xff",
        b"#",
    ]
    for _ in range(200):
        corrupted = tokens[: rng.integers(1, 2 * len(tokens))]
        for index in rng.integers(len(corrupted), size=rng.integers(1, 4)):
            corrupted[index] = corrupt_tokens[rng.integers(len(corrupt_tokens))]
        try:
            dataset = read(b"".join(corrupted), label="last")
        except InputError:
            continue
        assert 0 < dataset.y.sum() < len(dataset.values) <= 13
        assert not np.isinf(dataset.values).any()
