import numpy as np
import pytest
from finding_helpers import get_finding_messages

from skewbench.utils.errors import InputError


@pytest.mark.parametrize("template", ["{} kg", "{}kg", "{}%", "${}", "{} €", "USD {}", "{} mmol/L"])
def test_column_with_single_unit_is_numeric(template, trial, read, assert_is_trial):
    dataset = read(trial.assign(age=trial["age"].map(template.format)))
    assert_is_trial(dataset)
    assert "'age'" in dataset.notes[0] and get_finding_messages(dataset) == []


def make_column_csv(cells, separator=","):
    rows = [f'"{cell}"{separator}{"ab"[row % 2]}' for row, cell in enumerate(cells)]
    return "\n".join([f"x{separator}outcome", *rows])


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["(1,200.50)", "3.25", "7.50-", "NA"], ",", [-1200.5, 3.25, -7.5, np.nan]),
        (["($5.50)", "-$2", "$-3", "$ (4)", "$ -", "$1,000"], ",", [-5.5, -2, -3, -4, 0, 1000]),
        (["1.234,50 €", "−2,25 €", "1.000 €", "0"], ";", [1234.5, -2.25, 1000, 0]),
        (["1 year", "3 years", "(2 years)"], ",", [1, 3, -2]),
    ],
)
def test_accounting_signs_and_decimal_marks_are_parsed(cells, separator, expected, read):
    np.testing.assert_array_equal(read(make_column_csv(cells, separator)).values.ravel(), expected)


@pytest.mark.parametrize("invalid_cell", ["150 lb", "70", "<0.5", "<50 kg", "heavy"])
def test_cell_without_the_column_unit_is_reported(invalid_cell, trial, read):
    trial["age"] = trial["age"].map("{} kg".format)
    trial.loc[7, "age"] = invalid_cell
    with pytest.raises(InputError, match=f"'age', row 9, holds '{invalid_cell}'"):
        read(trial)
    assert np.isnan(read(trial, missing=[invalid_cell]).values[7, 0])


@pytest.mark.parametrize(("cells", "separator"), [(["$1,234", "$5"], ","), (["1.234 €"] * 2, ";")])
def test_ambiguous_decimal_mark_raises_input_error(cells, separator, read):
    with pytest.raises(InputError, match="--decimal"):
        read(make_column_csv(cells, separator))


@pytest.mark.parametrize("cells", [["2D", "3D"], ["4th", "5th"], ["1-", "2-"], ["<5 cm", ">5 cm"]])
def test_categories_with_digits_stay_categorical(cells, read):
    assert read(make_column_csv([*cells, *cells[::-1]])).schema.categories == {"x": cells}


def test_text_option_preserves_units(read):
    dataset = read(make_column_csv(["5 mg", "10 mg", "10 mg"]), text=["x"])
    assert dataset.schema.categories == {"x": ["10 mg", "5 mg"]}
