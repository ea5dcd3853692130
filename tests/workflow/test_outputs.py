"""Compare a study with unusual data, names and methods against in-memory fits and scikit-learn."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from method_helpers import TUNED_METHOD, run_method_in_memory
from project import REPOSITORY_ROOT, SCORES_TARGET, Project, make_binary_blobs, make_study_config
from sklearn.metrics import confusion_matrix

from skewbench.data.dataset import Dataset
from skewbench.jobs.split_artifacts import load_splits

DATASET_NAME = 'Bệnh viện "A" & $(touch pwned) {x}'
METHODS = {
    "=1+1 <b>50%_$x$</b> it's": {"resample": ["smote", "rbus"], "reduce": "pls"},
    "reduce first": {"resample": "bam", "reduce": "pca", "reduce_first": True},
    "tuned": TUNED_METHOD,
    "threshold": {"cutoff": "tuned"},
    "tomek": {"resample": "imblearn.combine.SMOTETomek", "classify": "logistic"},
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    X, y = make_binary_blobs()
    frame = pd.DataFrame(X, columns=list("abcd")).mask(X > 2.5)
    frame["ward"], frame["patient"] = np.resize(["x", "y", "z"], 120), np.arange(120) // 2
    frame["outcome"] = np.where(y, "no", "yes")
    config = make_study_config([DATASET_NAME], METHODS, repeats=1, intervals=True) | {
        "methods": METHODS
    }
    source = {
        "path": "it's {a} $file.csv",
        "label": "outcome",
        "group": "patient",
        "positive": "yes",
    }
    project = Project(
        tmp_path_factory.mktemp("odd names"), config | {"datasets": {DATASET_NAME: source}}
    )
    frame.to_csv(project / source["path"], index=False)
    project.run()
    return project


@pytest.mark.parametrize("method", METHODS)
def test_stored_stages_match_in_memory_confusion_counts(project, method):
    data = Dataset.load(next(project.directory.glob("data/folds/*/data.npz")))
    splits = load_splits(next(project.directory.glob("data/folds/*/repeats*.npz")))
    rows = [
        row for row in project.read_table("scores.csv") if row["method"].removeprefix("'") == method
    ]
    assert len(rows) == 3 and data.y.sum() == 90  # `positive` selects the majority class.
    for split, row in zip(splits, rows, strict=True):
        predicted = run_method_in_memory(METHODS[method], data, split)[0].scores > 0
        expected = confusion_matrix(data.y[split.test], predicted).ravel()
        assert [int(row[name]) for name in ("tn", "fp", "fn", "tp")] == expected.tolist()


def test_special_characters_in_names_are_escaped(project):
    assert not list(project.directory.glob("**/pwned"))
    assert {row["dataset"] for row in project.read_table()} == {DATASET_NAME}
    page = (project / "results/main/report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;50%" in page and "<b>50%" not in page


def test_tuned_hyperparameters_are_stored_and_reported(project):
    assert len(list(project.directory.glob("results/stages/choices/*/*.repeats*.npz"))) == 2
    table = (project / "results/main/tables/choices.md").read_text(encoding="utf-8")
    assert all(name in table for name in ("percent", "components", "cutoff"))
    runs = json.loads((project / "results/main/provenance.json").read_bytes())["study"]["runs"]
    assert runs[2]["definition"]["steps"][0]["tune"] == {"percent": [100, 300]}


def test_single_class_test_fold_is_counted_as_undefined(tmp_path):
    patient = np.arange(120) // 10
    frame = pd.DataFrame(make_binary_blobs()[0], columns=list("abcd")).assign(
        patient=patient, y=patient < 3
    )
    config = make_study_config(["d"], ["weighted"], folds=5)
    config["datasets"] = {"d": {"path": "d.csv", "label": "y", "group": "patient"}}
    project = Project(tmp_path, config)
    frame.to_csv(project / "d.csv", index=False)
    project.run(SCORES_TARGET)
    for row in project.read_table("scores.csv"):
        assert (row["gmean"] == "") == (row["tp"] == row["fn"] == "0")
    assert project.read_table()[0]["undefined_folds"] == "4"

    config["studies"]["main"]["folds"] = 13
    project.configure(config)
    assert "only 12 groups, too few for 13 folds" in project.run(expect_success=False).output


def test_report_counts_capped_components_and_no_op_resampling(tmp_path):
    config = make_study_config(["blood", "glass"], ["pls", "nothing"], scale=False)
    config["methods"] = {"nothing": {"resample": {"name": "smote", "percent": 0.01}}}
    project = Project(tmp_path, config)
    project.run()
    rows = {
        (row["Dataset"], row["Method"]): row for row in project.read_table("tables/resampling.csv")
    }
    assert [rows["blood", "pls"][name] for name in ("Components", "Capped")] == ["3", "6"]
    assert [rows["glass", "pls"][name] for name in ("Components", "Capped")] == ["4", "0"]
    assert rows["glass", "nothing"]["Did nothing"] == "6"


def test_catalog_config_builds_single_table_in_its_directory(tmp_path):
    project = Project(tmp_path)
    shutil.copytree(REPOSITORY_ROOT / ".test/config", project / ".test/config")
    project.run("results/main/tables/scores.csv", "--directory", ".test")
    assert "smote-pls" in (project / ".test/results/main/tables/scores.csv").read_text()
    assert not (project / "results").exists()
