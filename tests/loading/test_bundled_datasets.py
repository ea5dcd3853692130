"""The datasets in config/datasets.yaml are valid and have their published shapes."""

import json
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import yaml

from skewbench.loading.dataset_reader import read_dataset
from skewbench.loading.new_data.reader import read_unlabeled_data
from skewbench.utils.errors import InputError

ROOT = Path(__file__).parents[2]
BUNDLED_ENTRIES = yaml.safe_load((ROOT / "config/datasets.yaml").read_text())
LOCAL_DATASET_NAMES = [name for name, entry in BUNDLED_ENTRIES.items() if "path" in entry]
# (row_count, feature_count, positive_count)
EXPECTED_SHAPES = {
    "blood": (748, 4, 178),
    "haberman": (306, 3, 81),
    "pima": (768, 8, 268),
    "yeast": (1484, 8, 51),
    "ionosphere": (351, 34, 126),
    "glass": (214, 9, 29),
    "breast-p": (198, 32, 47),
    "breast-p-paper": (198, 32, 47),
    "coil2000": (5822, 85, 348),
    "colon-cancer": (62, 2000, 22),
    "leukemia": (72, 3571, 25),
}
SCHEMA = yaml.safe_load((ROOT / "workflow/schemas/dataset.schema.yaml").read_text())


def make_source(name, omitted_keys=()):
    entry = BUNDLED_ENTRIES[name]
    source = {key: entry[key] for key in entry if key not in ("credit", *omitted_keys)}
    return source | ({"path": str(ROOT / entry["path"])} if "path" in entry else {})


@pytest.mark.parametrize("name", BUNDLED_ENTRIES)
def test_entry_validates_against_dataset_schema(name):
    jsonschema.validate(make_source(name), SCHEMA)


@pytest.mark.parametrize("name", LOCAL_DATASET_NAMES)
def test_dataset_has_published_shape(name):
    data = read_dataset(make_source(name))
    assert (*data.values.shape, data.y.sum()) == EXPECTED_SHAPES[name]
    assert not [note for note in data.notes if not note.startswith("Class")]
    assert data.groups is None and all(finding.action == "note" for finding in data.findings)
    assert json.loads(json.dumps(data.schema.source)) == data.schema.source
    reread = read_unlabeled_data(make_source(name)["path"], data.schema)
    np.testing.assert_array_equal(reread.values, data.values)
    assert not any(reread.row_warnings) and reread.findings == []
    assert BUNDLED_ENTRIES[name]["sha256"] in (ROOT / "data/raw/README.md").read_text()


@pytest.mark.parametrize("name", ["glass", "yeast", "haberman", "ionosphere", "coil2000"])
def test_header_and_id_columns_are_inferred_without_options(name):
    inferred = read_dataset(make_source(name, omitted_keys=("header", "drop")))
    np.testing.assert_array_equal(inferred.values, read_dataset(make_source(name)).values)


@pytest.mark.parametrize("name", ["blood", "haberman"])
def test_chance_duplicates_in_integer_data_are_not_grouped(name):
    data = read_dataset(make_source(name, omitted_keys=["group"]))
    assert len(np.unique(data.values, axis=0)) < len(data.values) - 20
    assert data.groups is None


def test_colon_cancer_is_log_transformed_then_standardized_by_row():
    logs = np.log10(
        np.loadtxt(
            make_source("colon-cancer")["path"], delimiter=",", skiprows=1, usecols=range(2000)
        )
    )
    expected = (logs - logs.mean(axis=1, keepdims=True)) / logs.std(axis=1, keepdims=True)
    np.testing.assert_allclose(
        read_dataset(make_source("colon-cancer")).values, expected, atol=1e-12
    )


def test_read_dataset_rejects_wrong_checksum():
    with pytest.raises(InputError, match=r"transfusion\.csv.*not the expected file"):
        read_dataset(make_source("blood") | {"sha256": "0" * 64})


def test_every_dataset_schema_key_is_documented():
    documentation = (ROOT / "docs/reference/configuration.md").read_text()
    assert [key for key in SCHEMA["properties"] if f"| `{key}` |" not in documentation] == []
