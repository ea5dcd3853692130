"""A study with sample weights, from `skewbench run` to `skewbench validate`."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from project import BIN_DIRECTORY, make_binary_blobs


def test_weighted_study_with_default_methods(tmp_path):
    def run_command(*arguments, expected_status=0):
        process = subprocess.run(
            [BIN_DIRECTORY / "skewbench", *arguments], cwd=tmp_path, capture_output=True, text=True
        )
        assert process.returncode == expected_status, process.stderr
        return " ".join((process.stdout + process.stderr).split())

    frames = {}
    for seed, name in enumerate(("train", "test")):
        X, y = make_binary_blobs(seed=seed)
        weights = np.where(y, 1, 5) * (1 + (X[:, 3] > 0))
        frames[name] = pd.DataFrame(X, columns=list("abcd")).assign(y=y.astype(int), w=weights)
        frames[name].to_csv(tmp_path / f"{name}.csv", index=False)
    prevalence = {name: np.average(frame.y, weights=frame.w) for name, frame in frames.items()}
    arguments = ["run", "train.csv", "--label", "y", "--weight", "w", "--test", "test.csv"]
    arguments += ["--out", "out", "--repeats", "1", "--folds", "3", "--no-intervals"]

    refusal = run_command(*arguments, "--methods", "original,auto", expected_status=1)
    assert "step 'auto' cannot take sample weights" in refusal
    assert not list(tmp_path.glob("out/results/stages/*/*/*.npz"))
    output = run_command(*arguments)
    assert "auto is left out" in output and "Rows are weighted by 'w'" in output

    results = tmp_path / "out/results/main"
    summary, outside = (pd.read_csv(results / f"{name}.csv") for name in ("summary", "outside"))
    assert len(summary) == 10
    for table, rate in ((summary, prevalence["train"]), (outside, prevalence["test"])):
        expected_accuracy = rate * table.sensitivity + (1 - rate) * table.specificity
        np.testing.assert_allclose(table.accuracy, expected_accuracy, atol=1e-4)
    assert (outside.rows == 120).all()
    assert "sample weights were used in every fit" in (results / "report.html").read_text()

    run_command("fit", "out", "--method", "smote")
    (model_path,) = tmp_path.glob("out/**/smote.model")
    run_command("validate", model_path, "test.csv", "--out", "validation", "--by", "d")
    validation = pd.read_csv(tmp_path / "validation/validation.csv")
    assert validation.accuracy[0] == pytest.approx(outside.set_index("method").accuracy["smote"])
    totals = validation[["tp", "fn", "fp", "tn"]].sum(axis=1)
    assert totals[0] == totals[1:].sum() == frames["test"].w.sum()
