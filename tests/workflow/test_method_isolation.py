"""A study must finish regardless of how one of its methods exits."""

import psutil
import pytest
from fault_injection import is_running
from project import SCORES_TARGET, Project, make_study_config

USER_METHODS_SOURCE = """
import multiprocessing, os, signal, threading, time
from concurrent.futures import ProcessPoolExecutor

def keeps_pool(X, y, pools=[]):
    if not pools:
        pools.append(ProcessPoolExecutor(1, multiprocessing.get_context("fork")))
        threading.Thread(target=time.sleep, args=(600,)).start()
    print(pools[0].submit(os.getpid).result(), file=open("worker.pid", "w"))
    return X, y

def changes_directory(X, y):
    os.chdir("logs")
    return X, y

def exits_0(X, y):
    os._exit(0)

def exits_75(X, y):
    os._exit(75)

def kills_group(X, y):
    os.killpg(0, signal.SIGKILL)
"""
IMPORT_FAULTS = {"aborts": "import os; os.abort()", "raises": "raise RuntimeError('no license')"}
EXPECTED_CAUSES = {
    "exits_0": "Its process ended with status 0",
    "exits_75": "Its process ended with status 75",
    "kills_group": "Its process was killed",
    "aborts": "Its process crashed: Aborted",
    "raises": "repeat 1, fold 1: raises.py:m raised RuntimeError at line 1: no license",
}


@pytest.mark.parametrize("fork_jobs", [True, False])
def test_each_faulty_method_is_reported_without_affecting_others(tmp_path, fork_jobs):
    names = ["keeps_pool", "changes_directory", "exits_0", "exits_75", "kills_group"]
    methods = {name: {"resample": f"own.py:{name}"} for name in names}
    methods |= {name: {"resample": f"{name}.py:m"} for name in IMPORT_FAULTS}
    methods["aborts"] = {"resample": "aborts.m"}  # By import path, not by file.
    config = make_study_config(methods=[*methods, "original"]) | {
        "methods": methods,
        "fork_jobs": fork_jobs,
    }
    project = Project(tmp_path, config)
    project.write("own.py", USER_METHODS_SOURCE)
    for name, source in IMPORT_FAULTS.items():
        project.write(f"{name}.py", source)

    output = project.run(SCORES_TARGET, expect_success=False, python_path=["."]).output
    for name, cause in EXPECTED_CAUSES.items():
        assert f"method '{name}' on 'haberman': {cause}" in output
    gmeans = {row["method"]: row["gmean"] for row in project.read_table()}
    assert gmeans == dict.fromkeys(
        ["keeps_pool", "changes_directory", "original"], gmeans["original"]
    )
    worker_pid = int((project / "worker.pid").read_text())
    assert not (psutil.pid_exists(worker_pid) and is_running(psutil.Process(worker_pid)))
