"""Labels, codes, lists and detection limits are not misread as ordinary numbers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from finding_helpers import get_finding_actions

from skewbench.loading.new_data.reader import read_unlabeled_data
from skewbench.utils.errors import InputError

CASES = Path(__file__).parents[1] / "cases"


@pytest.mark.parametrize(
    "names", [("0", "1"), ("No", "Yes"), ("FALSE", "TRUE"), ("-1", "1"), ("negative", "positive")]
)
def test_affirmative_label_is_positive_although_it_is_the_majority(names, read):
    frame = pd.read_csv(CASES / "mostly-ones.csv")
    data = read(frame.assign(outcome=np.array(names)[frame["outcome"]]))
    assert data.y.tolist() == frame["outcome"].tolist()


def test_positive_overrides_the_affirmative_label(read):
    assert read(CASES / "mostly-ones.csv", positive=0).schema.labels == ["1", "0"]


def test_recoded_binary_column_is_rejected_but_single_row_gets_warning(read, write):
    schema = read(CASES / "binary-01.csv").schema
    with pytest.raises(InputError, match=r"'smoker' holds 2 in \d+ rows here, and only 0, 1 there"):
        read_unlabeled_data(CASES / "binary-12.csv", schema)
    new_data = read_unlabeled_data(CASES / "binary-12.csv", schema, ["distribution-shift"])
    is_recoded = pd.read_csv(CASES / "binary-12.csv")["smoker"] == 2
    assert new_data.row_warnings == np.where(is_recoded, "unseen value: smoker", "").tolist()
    single_row_path = write("age,sbp,bmi,smoker\n50,130,25,2\n", "new.csv")
    assert read_unlabeled_data(single_row_path, schema).row_warnings == ["unseen value: smoker"]
    assert not any(read_unlabeled_data(CASES / "binary-01.csv", schema).row_warnings)


@pytest.mark.parametrize("settings", [{}, {"text": ["diagnosis"]}])
def test_codes_with_leading_zeros_are_distinct_categories(settings, read, write):
    data = read(CASES / "leading-zeros.csv", **settings)
    expected = pd.read_csv(CASES / "leading-zeros.csv", dtype=str)["diagnosis"].tolist()
    categories = data.schema.categories["diagnosis"]
    assert [categories[int(code)] for code in data.values[:, 2]] == expected
    new_path = write("x0,x1,diagnosis\n0,0,0042\n0,0,042\n0,0,42\n0,0,0486\n", "new.csv")
    codes = [categories.index("0042"), categories.index("042"), -1, categories.index("486")]
    assert read_unlabeled_data(new_path, data.schema).values[:, 2].tolist() == codes


def test_leading_zero_in_last_row_is_detected_and_matches_stripped_code(read, write):
    rng = np.random.default_rng(0)
    codes = [*rng.choice(["10", "21", "35"], 400), "07"]
    frame = pd.DataFrame(
        {"x": rng.normal(size=401), "code": codes, "outcome": rng.random(401) < 0.3}
    )
    schema = read(frame).schema
    assert schema.categories == {"code": ["07", "10", "21", "35"]}
    assert read_unlabeled_data(write("x,code\n0,7\n", "new.csv"), schema).values.tolist() == [
        [0, 0]
    ]
    assert read(frame, ignore_checks=["leading-zeros"]).values[-1, 1] == 7


def test_multiple_choice_column_in_text_keeps_raw_values(read):
    data = read(CASES / "multiselect.csv", text=["symptoms"])
    expected = sorted(set(pd.read_csv(CASES / "multiselect.csv")["symptoms"]))
    assert data.schema.categories["symptoms"] == expected and data.notes == []


def test_decimal_commas_are_not_flagged_as_multiple_choice(read):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"grade": rng.integers(2, 11, 80) / 2, "dose": rng.integers(90, size=80) / 10}
    )
    data = read(frame.assign(outcome=frame.index % 4 == 0).to_csv(decimal=",", index=False))
    np.testing.assert_array_equal(data.values, frame)
    assert "multiple-choice" not in get_finding_actions(data)


@pytest.mark.parametrize(("rule", "expected_value"), [("limit", 0.5), ("half", 0.25)])
def test_detection_limits_are_replaced_by_configured_rule(rule, expected_value, read, write):
    content = "crp,age,outcome\n<0.5,<30,a\n2.5,30-60,b\n>100,>60,a\n7,<30,a\n9,>60,b\n"
    with pytest.raises(InputError, match=r"holds '<0\.5'.*--detection-limit half"):
        read(content)
    data = read(content, detection_limit=rule)
    assert data.values[:, 0].tolist() == [expected_value, 2.5, 100, 7, 9]
    assert data.schema.categories == {"age": ["30-60", "<30", ">60"]}
    new_data = read_unlabeled_data(write("crp,age\n< 0.5,<30\n", "new.csv"), data.schema)
    assert new_data.values.tolist() == [[expected_value, 1]]


@pytest.mark.parametrize("names", [("PT.01", "PT.02", "PT.03"), ("PT-01", "PT-02", "PT.03")])
def test_error_reports_nearly_matching_sample_name(names, read, write):
    labels = write("sample,outcome\nPT-01,a\nPT-02,b\nPT-03,a\n", "labels.csv")
    with pytest.raises(
        InputError, match=r"'PT-0(.)' where the data has 'PT\.0\1'.*Use identical names"
    ):
        read(f"gene,{','.join(names)}\nA,1,2,3\n", samples="columns", labels=str(labels))
