"""Forked jobs must behave like jobs started in a new interpreter."""

import os
import signal
import subprocess
import sys

import psutil
import pytest
from fault_injection import FAULTY_METHODS_SOURCE, is_running, wait_until
from project import SCORES_TARGET, Project, make_study_config

from skewbench.plan.workflow_plan import WorkflowPlan

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="The fork server runs only on Linux."
)

USER_METHODS_SOURCE = f"""{FAULTY_METHODS_SOURCE}
def records_context(X, y):
    forked = "skewbench.execution.fork_server" in sys.orig_argv
    context = [str(forked), os.environ["OMP_NUM_THREADS"], os.environ["TMPDIR"]]
    pathlib.Path("context").write_text(" ".join(context))
    return X, y
"""


def create_project(directory, *names):
    methods = {name: {"resample": f"own.py:{name}"} for name in names}
    project = Project(
        directory, make_study_config(methods=[*names, "smote-pls"]) | {"methods": methods}
    )
    project.write("own.py", USER_METHODS_SOURCE)
    return project


def test_disabling_fork_jobs_changes_no_score(tmp_path):
    forked, spawned = (
        create_project(tmp_path / name, "records_context") for name in ("forked", "spawned")
    )
    forked.run(SCORES_TARGET)
    spawned.run(SCORES_TARGET, "--config", "fork_jobs=False")
    assert [(project / "context").read_text().split()[0] for project in (forked, spawned)] == [
        "True",
        "False",
    ]
    assert forked.read_score_files() == spawned.read_score_files()


def test_trusted_imports_of_user_file_are_preloaded_but_not_the_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "user_step.py").write_text("def m(X, y):\n    import sklearn.cluster, yaml\n")
    plan = WorkflowPlan.build_all_studies(
        make_study_config(methods=["m"]) | {"methods": {"m": {"resample": "user_step.py:m"}}}
    )
    (resample_stage,) = (stage for stage in plan.stages.values() if stage.kind == "resample")
    modules = resample_stage.task["preload"]
    assert [module for module in modules if not module.startswith("skewbench.")] == ["sklearn"]
    assert resample_stage.needs_isolation


@pytest.mark.parametrize(("threads", "is_fork"), [(1, True), (2, False)])
def test_job_receives_its_threads_and_resources(tmp_path, threads, is_fork):
    project = create_project(tmp_path, "records_context")
    (tmp_path / "scratch").mkdir()
    options = ["--set-threads", f"resample={threads}", "--set-resources", "resample:tmpdir=scratch"]
    project.run("all_resampled", *options)
    assert (project / "context").read_text() == f"{is_fork} {threads} scratch"


def test_crash_or_monkeypatch_does_not_affect_other_methods(tmp_path):
    project = create_project(tmp_path, "aborts", "monkeypatches")
    output = project.run(SCORES_TARGET, cores=1, expect_success=False).output
    assert "method 'aborts' on 'haberman': Its process crashed: Aborted" in output
    assert "method 'monkeypatches'" in output
    assert [row["method"] for row in project.read_table()] == ["smote-pls"]


@pytest.mark.parametrize("target", ["snakemake", "launch_job.py"])
def test_killing_parent_process_terminates_forked_job(tmp_path, target):
    project = create_project(tmp_path, "hangs")
    redirects = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    command = project.build_command("all_resampled", cores=1)
    with subprocess.Popen(command, cwd=tmp_path, env=project.env, **redirects) as process:
        wait_until((project / "pid").exists)
        fork, target_process = (
            psutil.Process(int((project / "pid").read_text())),
            psutil.Process(process.pid),
        )
        if target == "launch_job.py":
            (target_process,) = (
                child
                for child in target_process.children(recursive=True)
                if "-S" in child.cmdline()
            )
        os.kill(target_process.pid, signal.SIGKILL)
        wait_until(lambda: not is_running(fork))
