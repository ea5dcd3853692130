"""Blocking findings of the data checks stop a run before any fit."""

import subprocess

from project import BIN_DIRECTORY, SCORES_TARGET, Project, make_study_config

# Adds a blocking finding to every dataset except Glass.
BLOCKING_CHECK_SOURCE = """
from dataclasses import replace
from skewbench.io.findings import Finding

_original = read_dataset_with_profile

def read_dataset_with_profile(source):
    data, test, profile = _original(source)
    findings = [Finding("injected", "stop", f"It has {profile.row_count} rows.", "Review it.")]
    return data, test, replace(profile, findings=[] if "glass" in source["path"] else findings)
"""
GENERATE_RULE = """
rule generate:
    output: "derived/generated.dat"
    shell: "cp data/raw/pima.dat {output}"
"""


def create_project(directory, config):
    project = Project(directory, config)
    project.append("src/skewbench/loading/profiling.py", BLOCKING_CHECK_SOURCE)
    return project


def test_one_error_lists_all_blocked_datasets_and_other_studies_can_run(tmp_path):
    config = make_study_config(["haberman", "glass", "pima"])
    config["studies"]["other"] = make_study_config(["glass"])["studies"]["main"]
    project = create_project(tmp_path, config)
    result = project.run(SCORES_TARGET, expect_success=False)
    assert result.output.count("The data checks stopped the run") == 1
    assert "- dataset 'haberman' [injected]: It has 306 rows. Review it." in result.output
    assert "- dataset 'pima' [injected]" in result.output and "'glass'" not in result.output
    assert not result.fit_labels and "Traceback" not in result.output
    assert project.run("results/other/summary.csv").fit_labels


def test_run_command_prints_blocking_findings(tmp_path):
    project = create_project(tmp_path, make_study_config())
    command = [
        BIN_DIRECTORY / "skewbench",
        "run",
        "data/raw/pima.dat",
        "--out",
        "study",
        "--methods",
        "rus",
    ]
    result = subprocess.run(command, cwd=tmp_path, env=project.env, capture_output=True, text=True)
    assert result.returncode == 1
    assert "- dataset 'pima.dat' [injected]: It has 768 rows. Review it." in result.stderr


def test_no_fit_starts_until_generated_datasets_are_checked(tmp_path):
    config = make_study_config(["haberman"])
    config["studies"]["other"] = make_study_config(["derived/generated.dat"])["studies"]["main"]
    config["studies"]["valid"] = make_study_config(["glass"])["studies"]["main"]
    project = create_project(tmp_path, config)
    project.append("Snakefile", GENERATE_RULE)
    project.run("valid", "--until", "folds")
    result = project.run("valid", "main", "other", expect_success=False)
    assert result.output.count("The data checks stopped the run") == 1 and not result.fit_labels
    assert (
        "- dataset 'generated' [injected]" in result.output
        and "- dataset 'haberman'" in result.output
    )
