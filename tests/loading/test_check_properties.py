"""On any table, the data checks return findings or raise `InputError`, and never crash or warn."""

import numpy as np
import pandas as pd
import pytest

from skewbench.loading.new_data.reader import read_validation_data
from skewbench.utils.errors import InputError

COLUMN_NAMES = [
    "a",
    "b",
    "c",
    "weight",
    "batch",
    "time",
    "date",
    "ref",
    "sample_weight",
    "d",
    "e",
    "f",
]


def make_column(rng, y):
    row_count = len(y)
    generators = [
        lambda: rng.normal(size=row_count).round(rng.integers(0, 6)),
        lambda: rng.integers(rng.choice([2, 5, 30, 10**6]), size=row_count),
        lambda: np.full(row_count, 9),
        lambda: y * 3 + rng.integers(3, size=row_count),
        lambda: rng.choice(
            [f"K{index}_{index % 3}" for index in range(rng.integers(2, 40))], row_count
        ),
        lambda: (np.datetime64("2020-01-01") + rng.integers(50, size=row_count)).astype(str),
        lambda: np.where(rng.random(row_count) < 0.1, -999, rng.integers(99, size=row_count)),
    ]
    column = pd.Series(generators[rng.integers(len(generators))]())
    return column.mask(rng.random(row_count) < rng.choice([0, 0, 0.1, 0.95]))


def make_table(rng):
    y = rng.integers(rng.choice([2, 2, 4]), size=rng.choice([4, 9, 25, 80]))
    names = rng.choice(COLUMN_NAMES, rng.integers(1, 9), replace=False)
    frame = pd.DataFrame({name: make_column(rng, y) for name in names}).assign(outcome=y)
    return frame.loc[frame.index.repeat(rng.choice([1, 1, 4]))]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(60))
def test_random_table_is_read_or_raises_input_error(seed, read, write):
    rng = np.random.default_rng(seed)
    frame = make_table(rng)
    try:
        data = read(frame, missing=[9] if seed % 5 == 0 else [])
        assert (
            data.row_metadata.row_flow[0]["rows"] == len(frame) >= len(data.y) == len(data.values)
        )
        assert all(finding.remedy for finding in data.findings if finding.action == "stop")
        validation_path = write(frame.sample(frac=0.5, random_state=seed), "second.csv")
        validation_data = read_validation_data(
            validation_path, data.schema, ignored_checks=["training-overlap"]
        )
        assert len(validation_data.y) == len(validation_data.values) > 0
    except InputError as error:
        assert ".csv: " in str(error)
