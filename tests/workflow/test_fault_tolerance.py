"""After any interruption, the next run must give the same scores and redo only lost work."""

import os
import resource
import shutil
import subprocess
from contextlib import chdir

import numpy as np
import pytest
from fault_injection import assert_recovers_from_kills, get_artifact_mtimes
from project import SCORES_TARGET, Project, make_study_config

from skewbench import artifact
from skewbench.execution import workdir

FAILING_METHODS_SOURCE = """
import os
import signal

calls = []

def raises(X, y):
    calls.append(1)
    if len(calls) == 5:
        raise RuntimeError("injected failure")
    return X, y

def nan(X, y):
    return X * float("nan"), y

def edits(X, y):
    X[0] += 1
    return X, y

def dies(X, y):
    os.kill(os.getpid(), signal.SIGKILL)
"""

SPLIT_HALF_FAILURE_SOURCE = """
import os

def m(X, y):
    if len(y) < 200 and "SERVER_IS_DOWN" in os.environ:
        raise ValueError("no response from the license server")
    return X, y
"""


@pytest.fixture(scope="module")
def finished_project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("finished"), make_study_config())
    project.run(SCORES_TARGET)
    return project


@pytest.fixture
def project(finished_project, tmp_path):
    return finished_project.copy(tmp_path)


def flip_middle_bit(file):
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data)


def find_prediction_artifact(project, label):
    return next((project / "results/stages/predictions").glob(f"*/scaled+{label}.*"))


def test_sigkill_loses_no_finished_artifact(tmp_path):
    assert_recovers_from_kills(Project(tmp_path, make_study_config()), kill_count=2)


def test_failed_methods_are_reported_and_others_are_scored(project, finished_project):
    names = ("raises", "nan", "edits", "dies")
    project.write("methods/broken.py", FAILING_METHODS_SOURCE)
    methods = {name: {"resample": f"methods/broken.py:{name}"} for name in names}
    project.configure({"methods": methods} | make_study_config(methods=[*names, "original", "rus"]))
    output = project.run(SCORES_TARGET, expect_success=False).output
    messages = {name: output.partition(f"method '{name}' on 'haberman': ")[2] for name in names}
    causes = {name: line.partition("\n")[0] for name, line in messages.items()}
    assert (
        causes["raises"].startswith("repeat 2, fold 2") and "injected failure" in causes["raises"]
    )
    assert causes["nan"].startswith("repeat 1, fold 1") and "NaN" in causes["nan"]
    assert causes["edits"].startswith("repeat 1, fold 1") and "changed the X" in causes["edits"]
    assert "killed" in causes["dies"]
    assert "Traceback" not in output
    assert [row["method"] for row in project.read_table()] == ["original", "rus"]

    # Restore the config, so that Snakemake's metadata match those from before the failure.
    project.configure(make_study_config())
    assert not project.run(SCORES_TARGET).fit_labels
    assert project.read_score_files() == finished_project.read_score_files()


def test_report_is_written_despite_failure_and_failed_method_is_retried(project):
    project.write("m.py", "import os\ndef m(X, y):\n    os.stat('fixed')\n    return X, y\n")
    methods = {"flaky": {"resample": "m.py:m", "reduce": "pls"}}
    project.configure(
        {"methods": methods} | make_study_config(methods=["flaky", "smote"], intervals=True)
    )
    for _ in range(2):
        result = project.run(expect_success=False)
        assert "resample haberman scaled+m" in result.fit_labels
        assert "Report: results/main/report.html" in result.output
    page_header = (project / "results/main/report.html").read_text().partition("<figure")[0]
    assert all(
        phrase in page_header for phrase in ("flaky", "repeat 1, fold 1", "FileNotFoundError")
    )
    project.write("fixed", "")
    project.run("results/main/report.html")
    assert "FileNotFoundError" not in (project / "results/main/report.html").read_text()
    assert [row["method"] for row in project.read_table()] == ["flaky", "smote"]


def test_library_step_failing_only_on_subsamples_is_scored_and_not_retried(project):
    methods = {"large_k": {"resample": {"name": "imblearn.over_sampling.SMOTE", "k_neighbors": 48}}}
    config = make_study_config(methods=["large_k", "smote"], intervals=True, risks=True)
    project.configure({"methods": methods} | config)
    assert "Only its intervals and risks are lost" in " ".join(project.run().output.split())
    assert [row["verdict"] for row in project.read_table("tests.csv")] == ["untested"]
    assert (
        all(row["gmean"] for row in project.read_table())
        and not project.run(SCORES_TARGET).started_jobs
    )


def test_transient_error_in_split_half_fits_is_retried(project, monkeypatch):
    project.write("m.py", SPLIT_HALF_FAILURE_SOURCE)
    methods = {"flaky": {"resample": "m.py:m"}}
    project.configure(
        {"methods": methods} | make_study_config(methods=["flaky", "smote"], intervals=True)
    )
    monkeypatch.setenv("SERVER_IS_DOWN", "1")
    project.run(SCORES_TARGET)
    assert [row["verdict"] for row in project.read_table("tests.csv")] == ["untested"]
    monkeypatch.delenv("SERVER_IS_DOWN")
    assert "flaky on haberman: it failed in the last run" in project.run(SCORES_TARGET, "-n").output
    retried_jobs = {
        job
        for job in project.run(SCORES_TARGET).started_jobs
        if job.startswith(("resample", "predict"))
    }
    assert len(retried_jobs) == 2 and all(
        "scaled+m" in job and ".halves" in job for job in retried_jobs
    )
    assert [row["verdict"] for row in project.read_table("tests.csv")] != ["untested"]


def test_hanging_method_fails_at_time_limit(project):
    project.write("m.py", "def m(X, y):\n    while True:\n        pass\n")
    methods = {"hangs": {"resample": "m.py:m", "time_limit": 0.2}}
    project.configure({"methods": methods} | make_study_config(methods=["hangs", "smote"]))
    output = project.run(SCORES_TARGET, expect_success=False).output
    assert "'hangs' on 'haberman': It took longer than its `time_limit`" in output
    assert [row["method"] for row in project.read_table()] == ["smote"]


def test_write_error_leaves_no_partial_artifact(tmp_path):
    """RLIMIT_FSIZE simulates a full disk, which would require root."""
    project = Project(tmp_path, make_study_config(repeats=20, folds=10))
    process = subprocess.run(
        project.build_command(SCORES_TARGET),
        cwd=project.directory,
        env=project.env | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (120_000, 120_000)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert (
        process.returncode
        and "File too large" in process.stderr
        and "Traceback" not in process.stderr
    )
    assert not list(tmp_path.glob("results/stages/resampled/*/*"))
    assert project.run(SCORES_TARGET).get_job_labels("parse", "resample", "predict") == {
        "resample haberman scaled+smote",
        "predict haberman scaled+smote+svm",
    }
    assert len(project.read_table()) == 2


def test_truncated_artifacts_and_metadata_are_rebuilt_in_one_run(project, finished_project):
    os.truncate(find_prediction_artifact(project, "svm"), 2000)
    os.truncate(find_prediction_artifact(project, "smote+svm"), 0)
    for record in filter(os.path.isfile, (project / ".snakemake").glob("**/*")):
        os.truncate(record, 20)
    assert project.run(SCORES_TARGET, "all_predictions").stage_kinds == {
        "predict",
        "score_dataset",
        "summary",
    }
    assert project.read_score_files() == finished_project.read_score_files()


def test_corruption_with_unchanged_mtime_is_detected_on_read(project, finished_project):
    file = find_prediction_artifact(project, "svm")
    mtime = file.stat().st_mtime_ns
    flip_middle_bit(file)
    os.utime(file, ns=(mtime, mtime))
    shutil.rmtree(project / "results/stages/scores")
    (project / "results/main/summary.csv").unlink()
    assert (
        "was corrupt and has been deleted"
        in project.run(SCORES_TARGET, expect_success=False).output
    )
    assert project.run(SCORES_TARGET).fit_labels == {"predict haberman scaled+svm"}
    assert project.read_score_files() == finished_project.read_score_files()


def test_modified_summary_is_backed_up_and_rebuilt(project, finished_project):
    for size in (100, 50):
        os.truncate(project / "results/main/summary.csv", size)
        assert project.run(SCORES_TARGET).stage_kinds == {"summary"}
        assert project.read_score_files() == finished_project.read_score_files()
    backups = sorted(project.directory.glob("results/main/summary.altered*.csv"))
    assert [file.stat().st_size for file in backups] == [100, 50]


def test_user_file_in_results_is_not_overwritten(tmp_path):
    project = Project(tmp_path, make_study_config())
    project.write("results/main/summary.csv", "mine")
    assert "summary.csv was not written by skewbench" in project.run(expect_success=False).output
    assert (project / "results/main/summary.csv").read_text() == "mine"


def test_artifact_load_never_returns_wrong_content_after_truncation_or_bit_flip(tmp_path):
    file, arrays = tmp_path / "a.npz", {"x": np.arange(900.0), "y": np.ones(3, bool)}
    artifact.save(file, {"seed": 1}, arrays)
    original_bytes = file.read_bytes()
    array_offset = original_bytes.index(arrays["x"].tobytes())
    offsets = [
        *range(array_offset + 8),
        *range(array_offset + arrays["x"].nbytes, len(original_bytes)),
    ]
    flipped_variants = (
        original_bytes[:offset]
        + bytes([original_bytes[offset] ^ 1 << bit])
        + original_bytes[offset + 1 :]
        for offset in offsets
        for bit in (0, 7)
    )
    rejected_count = 0
    for corrupt_bytes in (*flipped_variants, *(original_bytes[:offset] for offset in offsets)):
        file.write_bytes(corrupt_bytes)
        try:
            header, loaded_arrays = artifact.load(file)
        except artifact.CorruptFileError:
            rejected_count += 1
        else:
            assert header == {"seed": 1} and loaded_arrays.keys() == arrays.keys()
            assert all(np.array_equal(loaded_arrays[name], arrays[name]) for name in arrays)
    assert rejected_count > len(offsets)


def test_concurrent_run_is_rejected_with_pid_of_lock_holder(project):
    with chdir(project.directory), workdir.lock_workdir():
        output = project.run(SCORES_TARGET, expect_success=False).output
    assert f"The working directory is locked by another run: process {os.getpid()} of" in output


def test_prune_deletes_only_unused_skewbench_artifacts(project):
    names = ("data/folds/mine.npz", "results/stages/resampled/mine.0123456789.npz")
    for name in names:
        np.savez(project / name, x=[1])
    shutil.copy(find_prediction_artifact(project, "smote+svm"), project / "results/stages/kept.npz")
    project.configure(make_study_config(methods=["original"]))
    project.run(SCORES_TARGET)
    previous_files = get_artifact_mtimes(project).keys()
    dry_run_output = project.run("prune", "--dry-run").output
    assert get_artifact_mtimes(project).keys() == previous_files
    project.run("prune")
    deleted_files = previous_files - get_artifact_mtimes(project).keys()
    assert {file.parts[-3] for file in deleted_files} == {"resampled", "predictions", "scores"}
    assert len(deleted_files) == 3 and all(file.name in dry_run_output for file in deleted_files)
