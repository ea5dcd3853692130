"""Batched jobs must produce the same artifacts and failures as unbatched jobs."""

import os
import signal
import subprocess
import sys

import psutil
import pytest
from fault_injection import FAULTY_METHODS_SOURCE, is_running, wait_until
from project import SCORES_TARGET, Project, make_study_config

from skewbench.execution.batching import JOBS_PER_CORE, BatchPacker, PackingOptions
from skewbench.plan.workflow_plan import WorkflowPlan

USER_METHODS_SOURCE = f"""{FAULTY_METHODS_SOURCE}
def raises(X, y):
    raise RuntimeError("injected failure")

def exits(X, y):
    os._exit(0)
"""
# Enough methods that, on one core, each batch has multiple jobs.
FILLER_METHODS = {f"k{k}": {"resample": {"name": "smote", "k": k}} for k in range(1, 41)}
VALID_METHODS = ["threshold", "smote-pls", *FILLER_METHODS]


def make_batched_config(methods=VALID_METHODS, user_methods=None, **settings):
    return make_study_config(methods=methods, repeats=1, **settings) | {
        "methods": FILLER_METHODS | (user_methods or {})
    }


def list_stage_files(project):
    return {
        str(file.relative_to(project.directory))
        for file in project.directory.glob("results/*/*/*/*.npz")
    }


def pack_fits(config, cores):
    plan = WorkflowPlan.build_all_studies(config)
    return plan, BatchPacker(plan.fits).pack(plan.fits, PackingOptions(cores * JOBS_PER_CORE))


@pytest.fixture(scope="module")
def finished_project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("finished"), make_batched_config())
    assert "fit_batch" in project.run(SCORES_TARGET, cores=1).stage_kinds
    return project


def test_unbatched_jobs_write_same_artifacts_logs_and_scores(finished_project, tmp_path):
    project = Project(tmp_path, make_batched_config())
    started_jobs = project.run(SCORES_TARGET, "--forceall").started_jobs
    assert started_jobs == {
        log for log in finished_project._get_log_mtimes() if not log.startswith("fit_batch")
    }
    assert list_stage_files(project) == list_stage_files(finished_project)
    assert project.read_score_files() == finished_project.read_score_files()


def test_batch_recomputes_only_missing_artifacts(finished_project, tmp_path):
    project = finished_project.copy(tmp_path)
    assert not project.run(SCORES_TARGET, "all_predictions", cores=1).started_jobs
    for file in project.directory.glob("results/stages/predictions/*/scaled+smote-k*"):
        file.unlink()
    result = project.run(SCORES_TARGET, "all_predictions", cores=1)
    assert result.stage_kinds == {"fit_batch", "predict", "score_dataset", "summary"}
    assert (
        len(result.fit_labels) == len(FILLER_METHODS) - 1
    )  # The default k=5 has no k in its label.
    assert project.read_score_files() == finished_project.read_score_files()


def test_failure_in_batch_does_not_affect_other_methods(finished_project, tmp_path):
    names = ("monkeypatches", "aborts", "raises", "exits", "hangs")
    user_methods = {name: {"resample": f"own.py:{name}"} for name in names}
    user_methods["hangs"]["time_limit"] = 0.2
    # Built-in steps share a process, which this method's timeout terminates.
    user_methods["times_out"] = {"resample": "bam", "time_limit": 1e-4}
    methods = [*VALID_METHODS[:3], "times_out", *names, *VALID_METHODS[3:]]
    project = Project(tmp_path, make_batched_config(methods, user_methods))
    project.write("own.py", USER_METHODS_SOURCE)
    output = project.run(SCORES_TARGET, cores=1, expect_success=False).output
    batch_logs = "".join(log.read_text() for log in project.directory.glob("logs/fit_batch/*/*"))
    assert all(f"scaled+{name}." in batch_logs for name in (*names, "bam"))
    assert "'aborts' on 'haberman': Its process crashed: Aborted" in output
    assert "'raises' on 'haberman': repeat 1, fold 1" in output and "'monkeypatches' on" in output
    assert "'exits' on 'haberman': Its process ended with status 0" in output
    assert output.count("It took longer than its `time_limit`") == 2
    assert project.read_table("scores.csv") == finished_project.read_table("scores.csv")


def test_batch_scores_are_identical_without_fork_server(finished_project, tmp_path):
    project = finished_project.copy(tmp_path)
    for file in sorted(project.directory.glob("results/stages/predictions/*/scaled+smote-k*"))[:26]:
        file.unlink()
    options = ("--config", "fork_jobs=False")
    assert (
        "fit_batch" in project.run(SCORES_TARGET, "all_predictions", *options, cores=1).stage_kinds
    )
    assert project.read_score_files() == finished_project.read_score_files()


@pytest.mark.skipif(sys.platform != "linux", reason="The fork server runs only on Linux.")
def test_killing_snakemake_terminates_forked_batch_job(tmp_path):
    project = Project(
        tmp_path,
        make_batched_config(["hangs", *VALID_METHODS], {"hangs": {"resample": "own.py:hangs"}}),
    )
    project.write("own.py", USER_METHODS_SOURCE)
    redirects = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    command = project.build_command(SCORES_TARGET, cores=1)
    with subprocess.Popen(command, cwd=tmp_path, env=project.env, **redirects) as process:
        wait_until((project / "pid").exists)
        fork = psutil.Process(int((project / "pid").read_text()))
        assert any(
            "scaled+hangs" in file.read_text() for file in tmp_path.glob("logs/fit_batch/*/*")
        )
        os.kill(process.pid, signal.SIGKILL)
        wait_until(lambda: not is_running(fork))


@pytest.mark.parametrize("cores", [1, 2, 16])
def test_batches_include_dependents_and_have_bounded_duration(tmp_path, monkeypatch, cores):
    monkeypatch.chdir(tmp_path)
    config = make_batched_config(
        datasets=["haberman", "glass", "yeast"], intervals=True, variables=True
    )
    plan, batches = pack_fits(config, cores)
    fits = plan.studies["main"].fits
    batch_by_path = {fit.path: batch for batch in batches for fit in batch.fits}
    assert batch_by_path and len(batch_by_path) == sum(len(batch.fits) for batch in batches)
    for fit in fits.values():
        if fit.parent_path in batch_by_path:
            assert batch_by_path[fit.parent_path] is batch_by_path.get(fit.path)
    max_batch_seconds = sum(fit.estimated_seconds for fit in fits.values()) / cores / JOBS_PER_CORE
    for batch in batches:
        assert sum(fit.estimated_seconds for fit in batch.fits) <= max_batch_seconds * 1.001
        paths = [fit.path for fit in batch.fits]
        assert all(fit.parent_path not in paths[index:] for index, fit in enumerate(batch.fits))


def test_batch_contains_only_fits_needed_by_target(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plan = WorkflowPlan.build_all_studies(make_batched_config(variables=True, risks=True))
    packer, options = BatchPacker(plan.fits), PackingOptions(JOBS_PER_CORE)
    resample_batches = packer.pack(plan.studies["main"].list_stage_files("resample"), options)
    assert {fit.stage.kind for batch in resample_batches for fit in batch.fits} == {"resample"}

    # The fits of a later target depend on the earlier batches.
    predict_batches = packer.pack(plan.studies["main"].list_stage_files("predict"), options)
    assert "variables" not in {fit.stage.kind for batch in predict_batches for fit in batch.fits}
    input_paths = {path for batch in predict_batches for path in packer.get_stage_inputs(batch)}
    assert input_paths >= {batch.sentinel for batch in resample_batches}


def test_small_study_is_not_batched(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert not pack_fits(
        make_study_config(methods=["original", "smote", "smote-pls", "bam"]), cores=1
    )[1]
