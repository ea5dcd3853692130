"""A parent workflow that generates datasets by a rule and uses skewbench as a Snakemake module."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from project import BIN_DIRECTORY, REPOSITORY_ROOT, WorkflowResult

PARENT_DIRECTORY = Path(__file__).with_name("parent")
SUMMARY_PATH = "study/results/main/summary.csv"
# Logs each read of a data file, in every process.
LOG_READS_SOURCE = """
import os, sys

def log_read(frame, event, argument):
    if event == "call" and frame.f_code.co_name == "read_dataset":
        with open(os.environ["READ_LOG"], "a") as log:
            is_forked = "execution.fork_server" in str(sys.orig_argv)
            print(frame.f_locals["source"]["path"], is_forked, file=log)

sys.settrace(log_read)
"""
EXTRA_RULES = """
ENTRY = config["skewbench"]["studies"]["main"] | {"datasets": ["glass"], "methods": ["rus"]}

use rule predict from study as study_predict with:
    priority: 5

module other:
    snakefile: skewbench.get_snakefile()
    config: {"studies": {"main": ENTRY}}
    prefix: "other study"

use rule * from other as other_*

rule count:
    input: "study/results/main/summary.csv", "other study/results/main/summary.csv"
    output: "count.txt"
    run:
        counts = [len(open(path).readlines()) for path in input]
        open(output[0], "w").write("{} {}".format(*counts))

onsuccess:
    print("The parent's handler ran")
"""


def run_snakemake(directory, *arguments, expect_success=True, **variables):
    def get_log_mtimes():
        log_directory = directory / "study/logs"
        return {
            str(file.relative_to(log_directory)): file.stat().st_mtime_ns
            for file in log_directory.glob("**/*.log")
        }

    previous_mtimes = get_log_mtimes()
    result = subprocess.run(
        [BIN_DIRECTORY / "snakemake", *arguments, "--cores", "2"],
        cwd=directory,
        env=os.environ | {"PATH": f"{BIN_DIRECTORY}{os.pathsep}{os.environ['PATH']}", **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (result.returncode == 0) == expect_success, result.stdout[-3000:]
    started_jobs = {
        name for name, mtime in get_log_mtimes().items() if previous_mtimes.get(name) != mtime
    }
    return WorkflowResult(result.returncode, result.stdout, started_jobs)


def replace_text(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def copy_parent(directory):
    shutil.copytree(PARENT_DIRECTORY, directory, dirs_exist_ok=True)
    shutil.copy(REPOSITORY_ROOT / "data/raw/haberman.data", directory)
    return directory


@pytest.fixture(scope="module")
def finished_directory(tmp_path_factory):
    directory = copy_parent(tmp_path_factory.mktemp("parent"))
    assert "Report: study/results/main/report.html" in run_snakemake(directory).output
    return directory


@pytest.fixture
def parent(finished_directory, tmp_path):
    return shutil.copytree(finished_directory, tmp_path / "parent")


def test_outputs_stay_under_prefix_and_second_run_does_nothing(parent):
    names = {path.name for path in parent.iterdir()} - {
        path.name for path in PARENT_DIRECTORY.iterdir()
    }
    assert names == {".snakemake", "derived", "haberman.data", "paper", "study"}
    assert "ir6-noisy" in (parent / "paper/scores.tex").read_text()
    assert "Nothing to be done" in run_snakemake(parent).output
    command = [BIN_DIRECTORY / "skewbench", "fit", "study", "--dataset", "ir6", "--method", "smote"]
    subprocess.run(command, cwd=parent, check=True)
    assert (parent / "study/results/main/models/ir6/smote.model").is_file()


def test_upstream_change_reruns_only_affected_dataset(parent):
    previous_table = (parent / "paper/scores.tex").read_text()
    replace_text(parent / "config/config.yaml", "label_noise: 0.1", "label_noise: 0.3")
    assert "waits for rules that make its data" in run_snakemake(parent, "--dry-run").output
    result = run_snakemake(parent)
    assert result.output.count("localrule vary:") == 1 and len(result.fit_labels) == 3
    jobs = result.get_job_labels("parse", "folds", "resample", "predict", "score_dataset")
    assert {job.split()[1] for job in jobs} == {"ir6-noisy"}
    assert previous_table != (parent / "paper/scores.tex").read_text()
    assert (parent / "paper/scores.tex").read_text() == (
        parent / "study/results/main/tables/scores.tex"
    ).read_text()


def test_regenerating_identical_table_refits_nothing(parent):
    (parent / "derived/ir3.csv").unlink()
    result = run_snakemake(parent, SUMMARY_PATH)
    assert (
        result.output.count("localrule vary:") == 1
        and not result.get_job_labels("parse") | result.fit_labels
    )


def test_each_table_is_read_once_in_a_forked_job(tmp_path):
    directory = copy_parent(tmp_path)
    (directory / "hook").mkdir()
    (directory / "hook/sitecustomize.py").write_text(LOG_READS_SOURCE)
    variables = {"PYTHONPATH": str(directory / "hook"), "READ_LOG": str(directory / "reads")}
    run_snakemake(directory, "study_all_folds", **variables)
    reads = sorted((directory / "reads").read_text().splitlines())
    assert reads == [f"derived/{name}.csv True" for name in ("ir3", "ir6-noisy", "ir6")]


def test_errors_in_generated_tables_are_listed_together_before_any_fit(parent):
    replace_text(parent / "workflow/vary.py", "table.sort_index()", "table.drop(columns='outcome')")
    result = run_snakemake(parent, expect_success=False)
    assert "Error: 3 datasets cannot be read.\n- dataset 'ir3': " in result.output
    assert not result.fit_labels and "Traceback" not in result.output


def test_documented_example_matches_tested_workflow():
    blocks = re.findall(
        r"```\w+\n(.*?)```",
        (REPOSITORY_ROOT / "docs/user-guide/snakemake-module.md").read_text(),
        re.DOTALL,
    )
    for name in ("config/config.yaml", "workflow/Snakefile", "workflow/vary.py"):
        assert (PARENT_DIRECTORY / name).read_text().replace("  # noqa: F821", "") in blocks


def test_second_module_modified_rule_and_parent_handlers_work_together(parent):
    with (parent / "workflow/Snakefile").open("a") as snakefile:
        snakefile.write(EXTRA_RULES)
    output = run_snakemake(parent, "count.txt", "--report-after-run", "--report", "all.html").output
    assert (parent / "count.txt").read_text() == "7 2" and "The parent's handler ran" in output
