"""Test the bundled profiles on a real Slurm, which `make check-cluster` starts."""

import subprocess

import pytest
from cluster.study_configs import LARGE_GRID_CONFIG, SMALL_STUDY_CONFIG, read_confusion_counts
from project import SCORES_TARGET, Project, make_study_config

GENERIC_PROFILE = ("--profile", "workflow/profiles/generic", "--seconds-between-status-checks", "1")
SLURM_PROFILE = (
    "--profile",
    "workflow/profiles/slurm",
    "--slurm-init-seconds-before-status-checks",
    "1",
)


KILLED_METHODS_SOURCE = """
import os

def killed_once(X, y):
    if not os.path.exists("killed"):
        open("killed", "w")
        os.kill(os.getpid(), 9)
    return X, y

def killed_always(X, y):
    os.kill(os.getpid(), 9)
"""


def query_submissions(project, fields):
    """Return the `sacct` `fields` of each job submitted from the project directory."""
    command = ["sacct", "--allocations", "--noheader", "--parsable2", f"--format=WorkDir,{fields}"]
    rows = (line.split("|") for line in subprocess.check_output(command, text=True).splitlines())
    return [tuple(row[1:]) for row in rows if row[0] == str(project.directory)]


def test_slurm_profile_runs_with_conda_account_and_partition(tmp_path, local_counts):
    project = Project(tmp_path, SMALL_STUDY_CONFIG)
    site_options = ("--default-resources", "slurm_account=lab", "slurm_partition=other")
    project.run(*SLURM_PROFILE, *site_options, "--sdm", "conda")
    assert read_confusion_counts(project) == local_counts
    # One batch of fits, and one scoring job per dataset.
    assert (
        query_submissions(project, "State,Account,Partition") == [("COMPLETED", "lab", "other")] * 3
    )
    assert not project.run("--sdm", "conda").started_jobs


def test_generic_profile_matches_local_counts(tmp_path, local_counts):
    project = Project(tmp_path, SMALL_STUDY_CONFIG)
    project.run(SCORES_TARGET, *GENERIC_PROFILE)
    assert read_confusion_counts(project) == local_counts
    assert query_submissions(project, "State") == [("COMPLETED",)] * 3


def test_killed_method_is_retried_with_more_memory_then_reported(tmp_path):
    methods = {name: {"resample": f"own.py:{name}"} for name in ("killed_once", "killed_always")}
    project = Project(
        tmp_path, {"methods": methods} | make_study_config(methods=[*methods, "smote"])
    )
    project.write("own.py", KILLED_METHODS_SOURCE)
    output = project.run(
        SCORES_TARGET, *GENERIC_PROFILE, "--retries", "1", expect_success=False
    ).output
    assert "method 'killed_always' on 'haberman': Its process was killed" in output
    assert [row["method"] for row in project.read_table()] == ["killed_once", "smote"]
    first, second, _ = query_submissions(project, "State,ReqMem")
    assert (first[0], second[0]) == ("FAILED", "COMPLETED")
    assert int(second[1].rstrip("M")) == 2 * int(first[1].rstrip("M"))


def test_large_grid_matches_local_counts_with_bounded_time_requests(tmp_path):
    local, submitted = (
        Project(tmp_path / name, LARGE_GRID_CONFIG) for name in ("local", "submitted")
    )
    local.run(SCORES_TARGET)
    submitted.run(SCORES_TARGET, *SLURM_PROFILE)
    assert len(read_confusion_counts(local)) == 96 * 100 * 10
    assert read_confusion_counts(submitted) == read_confusion_counts(local)
    jobs = query_submissions(submitted, "State,TimelimitRaw,ElapsedRaw")
    print("State, requested minutes, elapsed seconds:", *jobs, sep="\n")
    assert jobs and {state for state, _, _ in jobs} == {"COMPLETED"}
    assert all(int(minutes) <= 10 * int(seconds) / 60 + 10 for _, minutes, seconds in jobs)


@pytest.mark.parametrize("resource", ["slurm_account=absent", "slurm_partition=absent"])
def test_rejected_submission_stops_run_with_its_cause(tmp_path, resource):
    options = ("--default-resources", resource, "--retries", "0")
    output = (
        Project(tmp_path, make_study_config())
        .run(SCORES_TARGET, *SLURM_PROFILE, *options, expect_success=False)
        .output
    )
    assert "Error in rule fit_batch" in output and "absent" in output


def test_failed_method_does_not_affect_rest_of_submission(tmp_path):
    project = Project(tmp_path, make_study_config(methods=["original", "rus", "smote"]))
    project.append("src/skewbench/resample/rus.py", "\nRus.resample = None\n")
    output = project.run(*GENERIC_PROFILE, cores=1, expect_success=False).output
    assert "rus" in (project / "results/main/report.html").read_text().partition("<figure")[0]
    assert "rus failed on haberman" in output
    assert [row["method"] for row in project.read_table()] == ["original", "smote"]
