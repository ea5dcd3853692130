"""Binary labels: spellings, the positive class, and rows without a label or a group."""

import numpy as np
import pandas as pd
import pytest
from finding_helpers import get_finding_messages

from skewbench.utils.errors import InputError


def make_frame(labels, **extra_columns):
    return pd.DataFrame({"x": np.sin(np.arange(len(labels))), **extra_columns, "outcome": labels})


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (["no", "Yes", "no", "yes ", "No", "Yes", "no"], ["no", "Yes"]),
        (["well", "ill", "well.", "ILL", " well", "ill", "well"], ["well", "ill"]),
        ([False, True, False, True, False, True, False], ["False", "True"]),
        (["2", "1", "2.0", "1.0", "2", "1", "2"], ["2", "1"]),
        (["-1", "+1", "-1", "1", "-1", "1", "-1"], ["-1", "1"]),
        (["None", "+", "None", "+", "None", "+", "None"], ["None", "+"]),
    ],
)
def test_label_spellings_are_merged_and_minority_class_is_positive(labels, names, read):
    data = read(make_frame(labels))
    assert data.schema.labels == names
    assert data.y.tolist() == [False, True] * 3 + [False]


def test_later_label_is_positive_when_classes_are_balanced(read):
    assert read(make_frame([1, 0, 1, 0])).schema.labels == ["0", "1"]


@pytest.mark.parametrize(
    ("labels", "positive"), [("yyn", "Y"), ([1, 1, 0], "1.0"), (["yes", "yes", "no"], True)]
)
def test_positive_option_may_select_majority_class(labels, positive, read):
    assert read(make_frame(list(labels)), positive=positive).y.tolist() == [True, True, False]


def test_positive_option_makes_multiclass_label_one_vs_rest(read):
    frame = make_frame(list("aaabbc"))
    with pytest.raises(InputError, match=r"'a' \(3\), 'b' \(2\), 'c' \(1\).*--positive"):
        read(frame)
    data = read(frame, positive="b")
    assert (data.schema.labels, data.y.sum()) == (["not b", "b"], 2)
    with pytest.raises(InputError, match=r"is 'd', but .* 'a' \(3\)"):
        read(frame, positive="d")


def test_single_class_or_unset_label_raises_error(read):
    with pytest.raises(InputError, match="only 'a'"):
        read(make_frame(list("aaa")))
    with pytest.raises(InputError, match=r"--label.*'x', 'outcome'"):
        read(make_frame(list("aab")), label=None)


def test_numeric_header_is_not_read_as_a_sample(read):
    content = "400,410,kind\n1,2,a\n3,4,b\n5,1,a\n"
    assert read(content, label="kind").schema.columns == ["400", "410"]
    with pytest.raises(InputError, match="--header"):
        read(content, label="last", positive="b")


def test_rows_without_label_are_excluded_and_counted(read):
    data = read(make_frame(["a", "", "b", "?", "a", "NA", "-9"]), missing=[-9])
    np.testing.assert_array_equal(data.values.ravel(), np.sin([0, 2, 4]))
    assert "Left out 4 rows without a label." in get_finding_messages(data)


def test_missing_code_does_not_remove_a_class(read):
    data = read(make_frame([0, 1, 0], z=[0, 5, 6]), missing=[0])
    assert data.y.tolist() == [False, True, False]
    np.testing.assert_array_equal(data.values[:, 1], [np.nan, 5, 6])


def test_group_spellings_are_merged_and_rows_without_group_are_excluded(read):
    data = read(make_frame(list("abaab"), who=["P1", "p1 ", "", "P2", "7"]), group="who")
    assert data.groups.tolist() == [1, 1, 2, 0]
    assert data.schema.columns == ["x"]
    assert "Left out 1 row without a group." in get_finding_messages(data)


def test_long_numeric_ids_stay_distinct(read):
    data = read(make_frame(list("abab"), who=10**18 + np.array([0, 1, 1, 2])), group="who")
    assert data.groups.tolist() == [0, 1, 1, 2]
