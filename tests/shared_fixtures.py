"""Fixtures that several test directories use."""

import numpy as np
import pandas as pd
import pytest

from skewbench.loading.dataset_reader import read_dataset


@pytest.fixture
def trial():
    """A 40-row clinical table with a missing value, a categorical feature and a 25% class."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": rng.integers(20, 80, 40),
            "dose": rng.normal(5, 2, 40).round(2),
            "income": rng.normal(30_000, 9_000, 40).round(2),
            "site": rng.choice(["Hà Nội", "New York", "Oslo"], 40),
            "outcome": np.where(np.arange(40) % 4 == 1, "relapse", "well"),
        }
    )
    frame.loc[3, "dose"] = np.nan
    return frame


@pytest.fixture
def write(tmp_path):
    """A function that writes a data frame, text or bytes to a file and returns its path."""

    def write_file(content, name="data.csv"):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def read(write):
    """A function that loads a dataset from a path, or from any content that `write` accepts."""

    def read_content(content, label="outcome", **source):
        is_path = hasattr(content, "suffix")
        path = content if is_path else write(content)
        return read_dataset({"path": str(path), **({"label": label} if label else {}), **source})

    return read_content


@pytest.fixture
def assert_is_trial(trial):
    def assert_equals_trial(dataset):
        site_codes = trial["site"].map({"Hà Nội": 0, "New York": 1, "Oslo": 2})
        expected = np.column_stack([trial["age"], trial["dose"], trial["income"], site_codes])
        np.testing.assert_array_equal(dataset.values, expected)
        np.testing.assert_array_equal(dataset.y, trial["outcome"] == "relapse")
        assert dataset.schema.labels == ["well", "relapse"]
        assert list(dataset.schema.categories.values()) == [["Hà Nội", "New York", "Oslo"]]

    return assert_equals_trial


@pytest.fixture
def own(tmp_path):
    """A function that writes source code defining `mine`, and returns its step reference."""

    def write_step_module(source):
        (tmp_path / "own.py").write_text(f"import numpy as np\n{source}")
        return f"{tmp_path}/own.py:mine"

    return write_step_module
