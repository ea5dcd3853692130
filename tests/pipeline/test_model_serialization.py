import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from method_helpers import (
    BUILT_IN_METHODS,
    TUNED_METHOD,
    make_array_dataset,
    make_method_definition,
)
from project import make_binary_blobs

from skewbench import artifact
from skewbench.pipeline.model import FittedPipeline
from skewbench.pipeline.registry import get_builtin_steps
from skewbench.utils.errors import InputError

CLASSIFIERS = [name for name, step in get_builtin_steps().items() if step.kind == "classify"]
METHODS = {
    **{name: BUILT_IN_METHODS[name] for name in ("smote-pls", "threshold", *CLASSIFIERS)},
    "tuned": TUNED_METHOD,
    "third-party": {
        "resample": "imblearn.over_sampling.ADASYN",
        "reduce": "sklearn.decomposition.PCA",
    },
}
STORED_DIRECTORY = Path(__file__).with_name("stored")
RELOAD_SCRIPT = """
import sys, numpy as np
from skewbench.pipeline.model import FittedPipeline
for path in sys.argv[2:]:
    np.save(path + ".npy", FittedPipeline.load(path).decision_function(np.load(sys.argv[1])))
"""


def make_mixed_dataset(seed):
    """Return a dataset with a categorical feature and missing values."""
    X, y = make_binary_blobs(seed=seed)
    X[:, 3] = np.arange(len(X)) % 3 - seed  # With seed 1, -1 is an unseen category.
    X[::9, seed], X[::11, 3] = np.nan, np.nan
    return make_array_dataset(X, y, categories={"x3": ["a", "b", "c"]})


def test_loaded_model_gives_same_scores_in_new_process(tmp_path):
    X_new = make_mixed_dataset(1).values
    np.save(tmp_path / "new.npy", X_new)
    expected_scores = {}
    for name, method in METHODS.items():
        model = FittedPipeline.fit(
            make_method_definition(method), make_mixed_dataset(0), True, 1, None
        )
        model.save(tmp_path / name)
        expected_scores[name] = model.decision_function(X_new)
    subprocess.run(
        [sys.executable, "-c", RELOAD_SCRIPT, "new.npy", *METHODS], cwd=tmp_path, check=True
    )
    for name, scores in expected_scores.items():
        assert np.array_equal(np.load(tmp_path / f"{name}.npy"), scores), name
        assert len(np.unique(scores > 0)) == 2


def test_missing_value_in_complete_training_column_is_imputed_with_median():
    X, y = make_binary_blobs()
    model = FittedPipeline.fit(
        make_method_definition("weighted"), make_array_dataset(X, y), False, 1, None
    )
    assert model.decision_function(np.full((1, 4), np.nan)) == model.decision_function(
        np.median(X, axis=0)[None]
    )


def test_load_rejects_invalid_model_files(tmp_path):
    path = tmp_path / "model"
    FittedPipeline.fit(
        make_method_definition("original"), make_mixed_dataset(0), True, 1, None
    ).save(path)
    header, arrays = artifact.load(path)
    assert all(name.endswith(".npy") for name in zipfile.ZipFile(path).namelist())
    for invalid_header, message in [
        ({**header, "format": 99}, "newer skewbench"),
        ({**header, "model": {"type": "collections:Counter", "fields": {}}}, "does not support"),
        ({}, "not a model"),
    ]:
        artifact.save(path, invalid_header, arrays)
        with pytest.raises(InputError, match=message):
            FittedPipeline.load(path)
    path.write_text("row,label\n")
    with pytest.raises(InputError, match="corrupt"):
        FittedPipeline.load(path)


@pytest.mark.parametrize(
    "file", sorted(STORED_DIRECTORY.glob("*.model")), ids=lambda file: file.stem
)
def test_models_from_earlier_releases_give_same_scores(file):
    """Never regenerate these files: they represent what users have stored."""
    expected = json.loads((STORED_DIRECTORY / "expected.json").read_text())
    scores = FittedPipeline.load(file).decision_function(np.array(expected["rows"], float))
    assert np.allclose(scores, expected[file.stem], atol=1e-4)


@pytest.mark.parametrize("loader", ["LossNode", "ObjectNode", "TreeNode", "FunctionNode"])
def test_load_does_not_import_module_named_in_model_file(tmp_path, monkeypatch, loader):
    (tmp_path / "planted.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Loss: ...")
    monkeypatch.syspath_prepend(tmp_path)
    node = {"__class__": "Loss", "__module__": "planted", "__loader__": loader, "protocol": 2}
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("schema.json", json.dumps(node))
    header = {"model": {"skops": {"array": "part0"}}}
    artifact.save(tmp_path / "model", header, {"part0": np.frombuffer(buffer.getvalue(), np.uint8)})
    with pytest.raises(InputError, match=r"holds planted\.Loss"):
        FittedPipeline.load(tmp_path / "model")
    assert not (tmp_path / "ran").exists()
