import csv
import os
import signal
import subprocess
import sys
import zipfile
from functools import partial

import numpy as np
import psutil
import pytest
from fault_injection import is_running, wait_until
from project import BIN_DIRECTORY, REPOSITORY_ROOT, make_binary_blobs

from skewbench.pipeline.model import FittedPipeline

RUN_ARGUMENTS = [
    "run",
    "my data.csv",
    "--label",
    "y",
    "--out",
    "out",
    "--repeats",
    "2",
    "--folds",
    "3",
]


@pytest.fixture
def skewbench(tmp_path):
    table = np.column_stack(make_binary_blobs())
    np.savetxt(tmp_path / "my data.csv", table, "%g", ",", header="a,b,c,d,y", comments="")

    def run_command(
        *arguments, expect_success=True, command=(BIN_DIRECTORY / "skewbench",), **options
    ):
        process = subprocess.run(
            [*command, *arguments], cwd=tmp_path, capture_output=True, text=True, **options
        )
        assert (process.returncode == 0) == expect_success, process.stderr
        assert "Traceback" not in process.stderr
        return process.stdout + process.stderr

    return run_command


def test_edited_config_is_used_and_never_overwritten(skewbench, tmp_path):
    output = skewbench(*RUN_ARGUMENTS, "--methods", "original")
    assert "Expected time: roughly " in output and "100%" in output
    config = tmp_path / "out/config/config.yaml"
    edited_config = config.read_text().replace(
        "methods:\n", "methods:\n  half: {resample: rus}\n", 1
    )
    config.write_text(edited_config)
    output = skewbench(*RUN_ARGUMENTS, "--methods", "original,half")
    assert "stays as it is" in output and "half" in output
    assert "Kept" in skewbench("init", "out")
    assert "Fitted half" in skewbench("fit", "out", "--method", "half")
    assert config.read_text() == edited_config


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--methods", "smot"], "unknown method 'smot'. Did you mean 'smote'?"),
        (["--label", "yy"], "Did you mean 'y'?"),
        (["--folds", "31"], "Use at most 30 folds"),
        (["--folds", "1"], "minimum of 2"),
    ],
)
def test_invalid_input_prints_single_line_error_before_fitting(
    skewbench, tmp_path, options, message
):
    output = skewbench(*RUN_ARGUMENTS, *options, expect_success=False)
    assert message in output and len(output.splitlines()) == 1
    assert {path.name for path in tmp_path.glob("out/logs/*")} <= {"parse"}


def test_failing_method_is_reported_with_name_and_fold(skewbench, tmp_path):
    skewbench("init", "out")
    (tmp_path / "out/methods/mine.py").write_text("def MySampler(X, y, noise):\n    return 1 / 0")
    output = skewbench(*RUN_ARGUMENTS, "--methods", "original,mine", expect_success=False)
    assert "mine failed on" in output and "repeat 1, fold 1" in output
    assert output.count("ZeroDivisionError") == 1
    assert "Report: out/results/main/report.html" in output


@pytest.mark.parametrize("snakefile_path", ["Snakefile", "snakefile", "workflow/Snakefile"])
def test_init_rejects_directory_of_another_workflow(skewbench, tmp_path, snakefile_path):
    (tmp_path / "workflow").mkdir()
    (tmp_path / snakefile_path).write_text("rule theirs:")
    assert "another workflow" in skewbench("init", ".", expect_success=False)
    assert not (tmp_path / "config").exists()


def test_starter_study_runs_from_built_wheel(skewbench, tmp_path):
    build_command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build_command, cwd=REPOSITORY_ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    env = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    skewbench("init", ".", env=env)
    skewbench("--cores", "2", command=[BIN_DIRECTORY / "snakemake"], env=env)
    provenance = (tmp_path / "results/main/provenance.json").read_text()
    assert "bundled:yeast.data" in provenance and "site/skewbench" not in provenance


def test_fit_uses_options_and_data_of_reported_study(skewbench, tmp_path):
    def fit_and_get_columns():
        skewbench("fit", "out", "--method", "weighted")
        return FittedPipeline.load(
            next(tmp_path.glob("out/results/main/models/*/*.model"))
        ).schema.columns

    run_arguments = [*RUN_ARGUMENTS, "--methods", "weighted", "--no-intervals"]
    skewbench(*run_arguments)
    with (tmp_path / "out/config/config.yaml").open("a") as config:
        config.write("# Edited by hand.\n")
    skewbench(*run_arguments, "--drop", "a,b")
    assert fit_and_get_columns() == ["c", "d"]
    skewbench(*run_arguments)
    (model,) = tmp_path.glob("out/results/main/models/*/*.model")
    assert "was not fitted on the data" in skewbench("predict", model, "my data.csv")
    assert fit_and_get_columns() == ["a", "b", "c", "d"]
    assert "was not fitted" not in skewbench("predict", model, "my data.csv")
    with (tmp_path / "my data.csv").open("a") as data_file:
        data_file.write("1,2,3,4,0\n")
    error_output = skewbench("fit", "out", "--method", "weighted", expect_success=False)
    assert "my data.csv has changed since the study" in error_output


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_killing_run_stops_its_jobs(skewbench, tmp_path, signal_number):
    skewbench("init", "out")
    (tmp_path / "out/methods/mine.py").write_text(
        "import time\ndef MySampler(X, y, noise):\n    open('started', 'w')\n    time.sleep(100)"
    )
    command = [BIN_DIRECTORY / "skewbench", *RUN_ARGUMENTS, "--methods", "mine"]
    # If pytest runs as a shell's background job, SIGINT is ignored and children inherit that.
    reset_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, cwd=tmp_path, stderr=subprocess.DEVNULL, preexec_fn=reset_sigint
    ) as process:
        wait_until((tmp_path / "out/started").exists)
        descendants = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal_number)
    wait_until(lambda: not any(map(is_running, descendants)))


def test_run_succeeds_with_unwritable_home_directory(skewbench, tmp_path):
    """HOME is a regular file, so that even root cannot create directories in it."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    env["HOME"] = str(tmp_path / "my data.csv")
    assert "Report:" in skewbench(
        *RUN_ARGUMENTS, "--methods", "logistic", "--no-intervals", env=env
    )


def run_case(skewbench, tmp_path, name, *options):
    file = REPOSITORY_ROOT / "tests/cases" / name
    output = skewbench(
        "run", file, "--label", "outcome", "--out", "out", "--repeats", "2", *options
    )
    report_intro = (tmp_path / "out/results/main/report.html").read_text().partition("<figure")[0]
    with (tmp_path / "out/results/main/summary.csv").open() as summary:
        return " ".join(output.split()), report_intro, list(csv.DictReader(summary))


@pytest.mark.parametrize(
    ("name", "expected_text"), [("visits.csv", "record_id"), ("copied.csv", "cop")]
)
def test_repeated_subjects_and_duplicates_do_not_inflate_scores(
    skewbench, tmp_path, name, expected_text
):
    output, report_intro, rows = run_case(skewbench, tmp_path, name, "--methods", "weighted,auto")
    assert expected_text in output and expected_text in report_intro
    assert all(float(row["gmean"]) < 0.65 and row["beats_chance"] != "true" for row in rows)


def test_coincidental_duplicates_do_not_reduce_scores(skewbench, tmp_path):
    (row,) = run_case(skewbench, tmp_path, "cats.csv", "--methods", "auto", "--no-intervals")[2]
    assert float(row["gmean"]) > 0.93


def test_fold_count_is_capped_by_positive_row_count(skewbench, tmp_path):
    output, report_intro, _ = run_case(
        skewbench, tmp_path, "seven.csv", "--methods", "threshold,bam"
    )
    assert "7 folds" in output and "7 folds" in report_intro
