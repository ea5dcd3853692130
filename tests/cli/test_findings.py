"""Every command shows the same findings, and oversampled noise scores at chance level."""

import html
import json
import subprocess
from pathlib import Path

from project import BIN_DIRECTORY

CASES_DIRECTORY = Path(__file__).parents[1] / "cases"


def run_command(directory, *arguments, expect_success=True):
    process = subprocess.run(
        [BIN_DIRECTORY / "skewbench", *arguments],
        cwd=directory,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (process.returncode == 0) == expect_success, process.stderr
    return " ".join((process.stdout + process.stderr).split())


def test_oversampled_noise_does_not_beat_chance_and_every_command_shows_the_finding(tmp_path):
    data_arguments = [CASES_DIRECTORY / "smoted.csv", "--label", "outcome"]
    model_path = "study/results/main/models/smoted/knn.model"
    options = ["--methods", "knn", "--repeats", "2", "--folds", "5", "--no-risks"]
    outputs = [
        run_command(tmp_path, "check", *data_arguments),
        run_command(tmp_path, "run", *data_arguments, "--out", "study", *options),
        run_command(tmp_path, "fit", "study", "--method", "knn"),
        run_command(tmp_path, "predict", model_path, data_arguments[0]),
        run_command(
            tmp_path,
            "validate",
            model_path,
            data_arguments[0],
            "--out",
            "v",
            "--ignore-checks",
            "training-overlap",
        ),
    ]
    results_directory = tmp_path / "study/results/main"
    outputs.append(html.unescape((results_directory / "report.html").read_text()))
    dataset_entry = json.loads((results_directory / "provenance.json").read_text())["study"][
        "datasets"
    ]["smoted"]
    evidence = dataset_entry["findings"][-1]["evidence"]
    assert evidence.startswith("160 rows of class '1' lie on the line")
    assert [evidence in output for output in outputs] == [True] * 6
    assert "no method beats chance" in outputs[1].lower()
    error_output = run_command(
        tmp_path, "validate", model_path, data_arguments[0], "--out", "v", expect_success=False
    )
    assert "contains only training rows" in error_output


def test_blocking_finding_stops_run_before_fitting_and_names_the_option(tmp_path):
    arguments = [CASES_DIRECTORY / "weights.csv", "--label", "outcome", "--out", "study"]
    assert "--drop sample_weight" in run_command(tmp_path, "run", *arguments, expect_success=False)
    assert not list(tmp_path.glob("study/results/stages/predictions/*"))
