"""Batch packing and resource requests for clusters. tests/cluster submits to a real Slurm."""

import os
import re
import subprocess

import pytest
from cluster.study_configs import LARGE_GRID_CONFIG
from project import REPOSITORY_ROOT, SCORES_TARGET, Project, make_study_config

from skewbench.execution.batching import (
    MAX_FITS_PER_BATCH,
    MAX_SUBMISSION_SECONDS,
    BatchPacker,
    PackingOptions,
)
from skewbench.plan.resources import DatasetShape, JobResources, estimate_fit_megabytes
from skewbench.plan.workflow_plan import WorkflowPlan
from skewbench.utils.cpu import get_allocated_core_count

# Runs each submission synchronously, and appends its resource requests to `submissions`.
SUBMIT_SCRIPT = """#!/bin/sh
echo "$1 $2 $3 $4" >> submissions
sh "$5" > /dev/null 2>&1
echo 1
"""
LOCAL_CLUSTER_OPTIONS = (
    *("--executor", "cluster-generic", "--jobs", "4", "--seconds-between-status-checks", "1"),
    *(
        "--cluster-generic-submit-cmd",
        "sh submit {rule} {threads} {resources.mem_mb} {resources.runtime}",
    ),
)


def pack_for_cluster(config):
    plan = WorkflowPlan.build_all_studies(config)
    packer = BatchPacker(plan.fits)
    return plan, packer, packer.pack(plan.fits, PackingOptions(100, is_cluster=True))


def test_both_paper_studies_take_at_most_20_submissions(tmp_path):
    output = Project(tmp_path).run("--dry-run", "--profile", "workflow/profiles/generic").output
    job_counts = dict(re.findall(r"^(\w+) +(\d+)$", output, re.MULTILINE))
    assert not job_counts.keys() & {"resample", "reduce", "predict", "rmsep", "census"}
    assert int(job_counts["fit_batch"]) + int(job_counts["score_dataset"]) <= 20


def test_large_grid_is_packed_into_bounded_batches_with_short_runtime_requests(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    plan, _, submissions = pack_for_cluster(LARGE_GRID_CONFIG)
    assert sorted(fit.path for batch in submissions for fit in batch.fits) == sorted(plan.fits)
    assert len(plan.fits) > MAX_FITS_PER_BATCH and len(submissions) < 10
    for batch in submissions:
        assert (
            len(batch.fits) <= MAX_FITS_PER_BATCH and batch.resources.get_runtime_minutes(1) <= 10
        )


def test_submissions_are_in_dependency_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    methods = ["smote", "smote-pls", "auto", "threshold", "forest"]
    settings = {"repeats": 20, "folds": 10, "intervals": True, "variables": True}
    _, packer, submissions = pack_for_cluster(make_study_config(["coil2000"], methods, **settings))
    submitted = set()
    for batch in submissions:
        assert submitted >= set(packer.get_stage_inputs(batch))
        assert len(batch.fits) == 1 or batch.resources.seconds <= MAX_SUBMISSION_SECONDS
        submitted.add(batch.sentinel)
    assert len(submitted) > 1


def test_forcerun_and_resource_overrides_of_fit_rules_apply_to_batch(tmp_path):
    project = Project(tmp_path, make_study_config())
    project.write("submit", SUBMIT_SCRIPT)
    project.run(SCORES_TARGET)
    expected = project.read_score_files()
    options = ["--forcerun", "resample", "--set-threads", "predict=2", "--set-resources"]
    options += ["predict:mem_mb=8000", "predict:runtime=60"]
    result = project.run(SCORES_TARGET, *options, *LOCAL_CLUSTER_OPTIONS)
    assert result.fit_labels == {
        "resample haberman scaled+smote",
        "predict haberman scaled+smote+svm",
    }
    submissions = (project / "submissions").read_text().splitlines()
    assert submissions == ["fit_batch 2 8000 60", "score_dataset 1 1100 5"]
    assert project.read_score_files() == expected


def test_resource_requests_increase_with_row_count_and_attempt():
    small, large = (
        JobResources(
            row_count / 100,
            estimate_fit_megabytes(DatasetShape(row_count, 85), 10, is_memory_intensive=False),
        )
        for row_count in (500, 50_000)
    )
    assert large.get_memory_mb(1) > small.get_memory_mb(1)
    assert large.get_runtime_minutes(1) > small.get_runtime_minutes(1)
    assert small.get_memory_mb(2) == 2 * small.get_memory_mb(1)
    assert small.get_runtime_minutes(2) == 4 * small.get_runtime_minutes(1)


@pytest.mark.parametrize("variable", ["SLURM_CPUS_PER_TASK", "NSLOTS", "NCPUS", "PBS_NP"])
def test_allocated_core_count_is_read_from_scheduler_variable(variable, monkeypatch):
    monkeypatch.setattr(os, "environ", {variable: "3"})
    assert get_allocated_core_count() == 3


@pytest.mark.parametrize(
    ("sacct", "squeue", "expected"),
    [
        ("echo OUT_OF_MEMORY", "exit 9", "failed"),
        ("true", "echo PENDING", "running"),
        (None, "echo RUNNING", "running"),
        (None, "echo TIMEOUT", "failed"),
        ("exit 1", "echo COMPLETED", "success"),
        (None, "echo 'slurm_load_jobs error: Invalid job id specified' >&2; exit 1", "success"),
        (None, None, ""),
    ],
)
def test_status_script_reports_job_state_with_and_without_sacct(tmp_path, sacct, squeue, expected):
    for name, body in {"sacct": sacct, "squeue": squeue}.items():
        if body:
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
    command = [REPOSITORY_ROOT / "workflow/profiles/generic/status.sh", "7;cluster"]
    process = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert (process.stdout.strip(), process.returncode == 0) == (expected, bool(expected))
