"""Faulty methods, process helpers, and a check that killing Snakemake loses no finished work."""

import os
import random
import re
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import psutil
from project import SCORES_TARGET

FAULTY_METHODS_SOURCE = """
import os, pathlib, sys, time
import numpy as np

def monkeypatches(X, y):
    np.argsort = np.flatnonzero = None
    return X, y

def aborts(X, y):
    os.abort()

def hangs(X, y):
    pathlib.Path("pid.partial").write_text(str(os.getpid()))
    os.rename("pid.partial", "pid")
    time.sleep(100)
"""


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def get_artifact_mtimes(project):
    files = (*(project / "results/stages").glob("**/*.npz"), *(project / "data").glob("**/*.npz"))
    return {file: file.stat().st_mtime_ns for file in files if not file.name.startswith(".")}


def assert_recovers_from_kills(project, kill_count):
    """Send SIGKILL `kill_count` times, alternately to Snakemake and to its process group.

    Finished artifacts must not be rewritten, and the final scores must be identical. If the study
    completes before the last kill, it is deleted and restarted.
    """
    project.run(SCORES_TARGET)
    expected, rng = project.read_score_files(), random.Random(1)
    while kill_count:
        for directory in ("results", "data/folds", "logs", ".snakemake"):
            shutil.rmtree(project / directory)
        artifact_mtimes, processes = {}, []
        try:
            while kill_count and not (project / "logs/summary").exists():
                processes.append(process := _start_snakemake(project, job_count=rng.randint(1, 3)))
                time.sleep(rng.uniform(0, 0.2))
                with suppress(ProcessLookupError):
                    (os.killpg if kill_count % 2 else os.kill)(process.pid, signal.SIGKILL)
                assert process.wait() in (0, -signal.SIGKILL), (project / "killed.txt").read_text()
                kill_count -= process.wait() != 0
                assert get_artifact_mtimes(project).items() >= artifact_mtimes.items()
                artifact_mtimes = get_artifact_mtimes(project)
            project.run(SCORES_TARGET)
        finally:
            for process in processes:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        assert get_artifact_mtimes(project).items() >= artifact_mtimes.items()
        assert project.read_score_files() == expected


def _start_snakemake(project, job_count):
    """Return after `job_count` jobs have started, so kill timing is independent of CPU speed."""
    log_path = project / "killed.txt"
    log_path.unlink(missing_ok=True)  # An orphaned process may still have it open.
    with log_path.open("wb") as file:
        process = subprocess.Popen(
            project.build_command(SCORES_TARGET),
            cwd=project.directory,
            env=project.env,
            stdout=file,
            stderr=file,
            start_new_session=True,
        )
    while (
        len(re.findall(rb"Job \d+:", log_path.read_bytes())) < job_count and process.poll() is None
    ):
        time.sleep(0.01)
    return process
