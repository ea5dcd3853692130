"""Study directories written by versions 0.1 to 0.4. Never regenerate them: users have these."""

import csv
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from project import BIN_DIRECTORY, USER_RULE

from skewbench import load_study, load_training_set
from skewbench.config.schema import read_yaml


@pytest.fixture(params=["format1", "format2", "format3", "format4"])
def stored_study(request):
    return Path(__file__).with_name("stored") / request.param


@pytest.fixture
def expected(stored_study):
    return json.loads(stored_study.with_suffix(".json").read_text())


@pytest.fixture
def study_directory(stored_study, tmp_path):
    return shutil.copytree(stored_study, tmp_path / "study")


def run_program(study_directory, program, *arguments):
    process = subprocess.run(
        [BIN_DIRECTORY / program, *arguments], cwd=study_directory, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr[-3000:]
    return process.stdout


def read_confusion_counts(study_directory):
    with (study_directory / "results/main/scores.csv").open() as file:
        return [row[:8] for row in csv.reader(file)]


def assert_predictions_match(study_directory, model, expected_rows):
    output = run_program(study_directory, "skewbench", "predict", model, "data/raw/trial.csv")
    rows = list(csv.DictReader(output.splitlines()))
    labels, *numeric_columns = zip(*expected_rows, strict=True)
    assert tuple(row["prediction"] for row in rows) == labels
    # Version 0.1 has no `risk` column.
    for column, values in zip(("score", "risk"), numeric_columns, strict=False):
        assert np.allclose([float(row[column]) for row in rows], values, atol=5e-3)


def test_stored_training_sets_load(stored_study, expected):
    assert expected["training_sets"]
    for path, expected_set in expected["training_sets"].items():
        X, y = load_training_set(stored_study / path, 2, 3, stored_study)
        assert (list(X.shape), y.sum()) == (expected_set["shape"], expected_set["positive"])
        assert np.allclose(X[y].sum(axis=0), expected_set["positive_sums"], atol=1e-6)


def test_stored_study_reruns_with_same_counts_and_predictions(
    study_directory, stored_study, expected
):
    assert "Report: results/main/report.html" in run_program(
        study_directory, "snakemake", "--cores", "2"
    )
    assert read_confusion_counts(study_directory) == read_confusion_counts(stored_study)
    assert not list(study_directory.glob("results/main/**/*.altered*"))
    for model, expected_rows in expected["predictions"].items():
        assert_predictions_match(study_directory, model, expected_rows)


def test_fit_command_works_on_stored_study_before_rerun(study_directory, expected):
    for model, expected_rows in expected["predictions"].items():
        (study_directory / model).unlink()
        run_program(study_directory, "skewbench", "fit", ".", "--method", Path(model).stem)
        assert_predictions_match(study_directory, model, expected_rows)
    assert "Fitted" in run_program(study_directory, "skewbench", "fit", ".")


def test_user_rule_keeps_default_rerun_triggers(study_directory):
    snakefile = study_directory / "Snakefile"
    original = snakefile.read_text()
    snakefile.write_text(USER_RULE)
    run_program(study_directory, "snakemake", "greeting/a.txt", "--cores", "1")

    snakefile.write_text(original + USER_RULE.replace("hello", "goodbye"))
    run_program(study_directory, "snakemake", "greeting/a.txt", "--cores", "1")
    assert (study_directory / "greeting/a.txt").read_text().startswith("goodbye")
    for path in ("profiles/default", "workflow/profiles/slurm", "workflow/profiles/generic"):
        options = read_yaml(study_directory / path / "config.yaml")
        assert not options.keys() & {"rerun-triggers", "ignore-incomplete", "keep-incomplete"}


def test_generated_absolute_data_path_is_migrated_to_relative(tmp_path):
    original = shutil.copytree(
        Path(__file__).with_name("stored") / "format3", tmp_path / "original"
    )
    config = original / "config/config.yaml"
    config.write_text(config.read_text().replace("data/raw", f"{original}/data/raw"))
    shutil.copy(config, original / "config/.written-by-run.yaml")
    copy = shutil.copytree(original, tmp_path / "copy")
    shutil.rmtree(original)
    run_program(copy, "snakemake", "all_folds", "--cores", "1")
    assert (
        read_yaml(copy / "config/config.yaml")["datasets"]["trial"]["path"] == "data/raw/trial.csv"
    )


@pytest.mark.parametrize("name", ["format1", "format2", "format3", "format4"])
def test_load_study_reads_stored_scores(name):
    study = load_study(Path(__file__).with_name("stored") / name)
    assert "smote-pls" in set(study.summary["method"])
    assert len(study.scores) == 6 * len(study.summary)
    assert "report.html" in repr(study)
