"""`compare` and `Study` drive the same workflow and cache as the two commands."""

import os
import shutil
import signal
import subprocess
import threading
import time

import numpy as np
import pandas as pd
import pytest
from project import BIN_DIRECTORY
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import skewbench

SCORE_FILES = ("summary.csv", "scores.csv", "tests.csv", "predictions.csv")
CLASSIFIER_CELL = """
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
PENALTY = 0.5
class Mine(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.model_ = LogisticRegression(C=PENALTY).fit(X, y)
        self.classes_ = self.model_.classes_
        return self
    def decision_function(self, X):
        return self.model_.decision_function(X)
def count_hits(y_true, y_pred):
    return float((y_true == y_pred).mean())
"""
OPTIONS = {"intervals": False, "risks": False, "n_jobs": 2, "progress": False}


def make_frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(90, 2)), columns=["a", "b"], index=range(500, 590))
    return frame.assign(outcome=(frame["a"] + rng.normal(size=90) > 0.8).astype(int))


def run_cell():
    exec(CLASSIFIER_CELL, namespace := {"__name__": "__main__"})
    return namespace


def read_score_files(directory):
    return [(directory / "results/main" / name).read_bytes() for name in SCORE_FILES]


def get_fit_times(directory):
    files = directory.glob("results/stages/predictions/*/[!.]*.npz")
    return {file.name: file.stat().st_mtime_ns for file in files}


def test_interrupted_study_is_continued_by_every_interface(tmp_path):
    frame, directory = make_frame(), tmp_path / "study"
    options = OPTIONS | {"label": "outcome", "methods": ["original", "smote"], "repeats": 1}

    def interrupt_after_first_fit():
        deadline = time.monotonic() + 120
        while not list(directory.glob("results/stages/scores/**/[!.]*.npz")):
            if time.monotonic() > deadline:
                return
            time.sleep(0.02)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt_after_first_fit, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        skewbench.compare(frame, output_directory=directory, **options)
    fit_times = get_fit_times(directory)
    assert len(fit_times) == 2 and not (directory / "results/main/report.html").exists()
    subprocess.run([BIN_DIRECTORY / "snakemake", "--cores", "2"], cwd=directory, check=True)
    assert get_fit_times(directory) == fit_times

    # An independent run from the command line, on a copy of the data file.
    data_file = shutil.copy(next(directory.glob("data/raw/*/data.parquet")), tmp_path)
    command = [BIN_DIRECTORY / "skewbench", "run", data_file, "--label", "outcome"]
    command += ["--methods", "original,smote", "--repeats", "1", "--no-intervals", "--no-risks"]
    subprocess.run([*command, "--out", tmp_path / "cli"], check=True)
    expected_files, cli_fit_times = read_score_files(directory), get_fit_times(tmp_path / "cli")
    assert read_score_files(tmp_path / "cli") == expected_files
    study = skewbench.compare(frame, output_directory=tmp_path / "cli", **options)
    assert get_fit_times(tmp_path / "cli") == cli_fit_times
    assert read_score_files(tmp_path / "cli") == expected_files
    pd.testing.assert_frame_equal(study.summary, skewbench.load_study(directory).summary)


def test_notebook_objects_from_comparison_to_saved_model(tmp_path):
    frame, splitter = make_frame(), StratifiedKFold(3, shuffle=True, random_state=0)
    X, y = frame[["a", "b"]], frame["outcome"]
    study = skewbench.compare(
        X,
        y,
        methods={"=<mine>": run_cell()["Mine"]()},
        strategies=["none", "smote"],
        cv=splitter,
        scale=False,
        output_directory=tmp_path,
        **OPTIONS,
    )
    assert study.summary["method"].tolist() == ["=<mine>+none", "=<mine>+smote"]
    assert "&lt;mine&gt;" in study._repr_html_() and "<mine>" not in study._repr_html_()
    predictions = study.predictions.query("method == '=<mine>+none'")
    reference = LogisticRegression(C=0.5)
    expected = cross_val_predict(reference, X, y, cv=splitter, method="decision_function")
    np.testing.assert_allclose(predictions["score"], expected, atol=1e-9)
    assert predictions["label"].tolist() == y.iloc[predictions["row"] - 1].tolist()
    for fold, (_, test) in enumerate(splitter.split(X, y), 1):
        assert (predictions["fold"].iloc[test] == fold).all()
    assert study.summary["sensitivity"][0] == pytest.approx(
        recall_score(y, predictions["prediction"])
    )

    fit_times = get_fit_times(tmp_path)
    rescored = skewbench.load_study(tmp_path).rescore(run_cell()["count_hits"])
    np.testing.assert_allclose(rescored.summary["count_hits"], study.summary["accuracy"])
    assert get_fit_times(tmp_path) == fit_times

    study.fit_model("=<mine>+none").save(model_path := tmp_path / "mine.model")
    with pytest.raises(skewbench.InputError, match="__main__"):
        skewbench.load_model(model_path)
    np.testing.assert_allclose(
        skewbench.load_model(model_path, trusted=["__main__"]).decision_function(X),
        reference.fit(X, y).decision_function(X),
    )

    shutil.rmtree(tmp_path / "results/main/.written")
    with pytest.raises(skewbench.InputError, match="A later run replaced"):
        study.fit_model()


def test_blocking_data_check_raises(tmp_path):
    frame = make_frame().assign(copy=lambda frame: frame["outcome"] * 2.0 + frame["b"] / 100)
    with pytest.raises(skewbench.InputError, match=r"target-leakage.*'copy'"):
        skewbench.compare(frame, label="outcome", output_directory=tmp_path, **OPTIONS)
    with pytest.raises(skewbench.InputError, match="contains no finished study"):
        skewbench.load_study(tmp_path)
