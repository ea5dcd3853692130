"""Tests in real conda environments, run by `make check-cluster`."""

import json
import shutil

from cluster.study_configs import SMALL_STUDY_CONFIG, read_confusion_counts
from project import SCORES_TARGET, Project, make_study_config

CONDA_OPTIONS = ("--sdm", "conda")

# Asserts that it runs under Python 3.12, without the host's packages.
USER_METHOD_SOURCE = """
import sys
from importlib.util import find_spec

def checks_environment(X, y):
    assert sys.version_info[:2] == (3, 12)
    assert not any(map(find_spec, ["snakemake", "sklearn", "numba"]))
    return X, y
"""


def test_conda_run_matches_local_counts_and_writes_report(tmp_path, local_counts):
    project = Project(tmp_path, SMALL_STUDY_CONFIG)
    assert "fit_batch" in project.run(SCORES_TARGET, *CONDA_OPTIONS, cores=1).stage_kinds
    project.run(*CONDA_OPTIONS)
    assert read_confusion_counts(project) == local_counts
    provenance = json.loads((project / "results/main/provenance.json").read_bytes())
    assert set(provenance["conda"]) == {"envs/compute.yaml", "envs/report.yaml"}

    shutil.rmtree(project / ".snakemake")
    assert not project.run(*CONDA_OPTIONS).started_jobs


def test_third_party_step_runs_in_own_or_default_environment(tmp_path):
    methods = {
        "own": {"resample": "own.py:checks_environment", "conda": "own.yaml"},
        "tomek": {"resample": "imblearn.under_sampling.TomekLinks", "classify": "logistic"},
    }
    project = Project(
        tmp_path, {"methods": methods} | make_study_config(methods=["original", *methods])
    )
    project.write("own.py", USER_METHOD_SOURCE)
    project.write("own.yaml", "channels: [conda-forge]\ndependencies: [python=3.12, numpy]\n")
    project.run(SCORES_TARGET, "results/main/models/haberman/tomek.model", *CONDA_OPTIONS)
    gmeans = {row["method"]: row["gmean"] for row in project.read_table()}
    assert gmeans["own"] == gmeans["original"] != gmeans["tomek"]
