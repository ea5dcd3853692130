"""Test which jobs Snakemake reruns after each kind of change."""

import os
import shutil

import numpy as np
import pytest
from project import REPOSITORY_ROOT, SCORES_TARGET, Project, make_binary_blobs, make_study_config

from skewbench import load_training_set
from skewbench.jobs.split_artifacts import load_splits

SUMMARY_STAGES = {"describe_study", "summary"}
METHODS = ["original", "smote", "smote-pls", "rb", "mine"]
USER_METHOD_SOURCE = (
    "import helper\n\ndef mine(X, y):\n    return X[helper.SKIP :], y[helper.SKIP :]\n"
)

# Edits a helper module after planning, and reverts the edit before the job ends.
EDIT_DURING_RUN_SOURCE = """
import pathlib, sys

helper = pathlib.Path("own/helper.py")

def revert_edit(event, arguments):
    if event == "exec" and getattr(arguments[0], "co_filename", "").endswith("own/helper.py"):
        helper.write_text("SKIP = 10\\n")

if any(argument.endswith("/resample.py") for argument in sys.orig_argv):
    helper.write_text("SKIP = 90\\n")
    sys.addaudithook(revert_edit)
"""


def make_config(methods=METHODS, datasets=("haberman",), percent=50):
    user_methods = {"rb": {"resample": {"name": "rbus", "percent": percent}}}
    return make_study_config(datasets, methods) | {
        "methods": user_methods | {"mine": {"resample": "own/mine.py:mine"}}
    }


def make_fit_labels(label):
    return {f"resample haberman scaled+{label}", f"predict haberman scaled+{label}+svm"}


def read_method_scores(project, methods):
    return [row for row in project.read_table("scores.csv") if row["method"] in methods]


@pytest.fixture(scope="module")
def finished_project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("finished"), make_config())
    project.write("own/mine.py", USER_METHOD_SOURCE)
    project.write("own/helper.py", "SKIP = 10\n")
    result = project.run()
    assert len(result.get_job_labels("resample")) == 3  # smote and smote-pls share one.
    return project


@pytest.fixture
def project(finished_project, tmp_path):
    return finished_project.copy(tmp_path)


def test_nothing_reruns_after_move_touch_or_metadata_deletion(project):
    assert not project.run().started_jobs
    for path in ("data/raw/haberman.data", "config/config.yaml", "src/skewbench/resample/smote.py"):
        os.utime(project / path)
    shutil.rmtree(project / ".snakemake")
    assert not project.run().started_jobs


def test_adding_method_runs_only_that_method(project):
    previous_scores = read_method_scores(project, METHODS)
    project.configure(make_config(["bam", *METHODS]))
    result = project.run(SCORES_TARGET)
    assert result.fit_labels == make_fit_labels("bam")
    assert result.stage_kinds == {"resample", "predict", "score_dataset", *SUMMARY_STAGES}
    assert read_method_scores(project, METHODS) == previous_scores and read_method_scores(
        project, ["bam"]
    )


def test_adding_dataset_runs_only_that_dataset(project):
    previous_scores = project.read_table("scores.csv")
    project.configure(make_config(datasets=["glass", "haberman"]))
    result = project.run(SCORES_TARGET)
    assert {
        job.split()[1] for job in result.fit_labels | result.get_job_labels("parse", "folds")
    } == {"glass"}
    assert [
        row for row in project.read_table("scores.csv") if row["dataset"] == "haberman"
    ] == previous_scores


def test_changing_setting_reruns_its_method_and_reverting_refits_nothing(project):
    previous_scores = project.read_score_files()
    project.configure(make_config(percent=90))
    assert project.run(SCORES_TARGET).fit_labels == make_fit_labels("rbus-percent90")
    assert project.read_score_files() != previous_scores
    project.configure(make_config())
    shutil.rmtree(project / ".snakemake")
    assert project.run("results/main/summary.csv").stage_kinds == SUMMARY_STAGES
    assert project.read_score_files() == previous_scores


PLS_FIT_LABELS = {"reduce haberman scaled+smote+pls", "predict haberman scaled+smote+pls+svm"}


@pytest.mark.parametrize(
    ("file", "expected_fits"),
    [
        ("src/skewbench/resample/rbus.py", make_fit_labels("rbus")),
        (
            "src/skewbench/resample/sampling.py",
            make_fit_labels("rbus") | make_fit_labels("smote") | PLS_FIT_LABELS,
        ),
        ("src/skewbench/reduce/pls.py", PLS_FIT_LABELS),
        ("src/skewbench/resample/bam.py", set()),
        ("src/skewbench/evaluation/scoring.py", set()),
        ("own/mine.py", make_fit_labels("mine")),
        ("own/helper.py", make_fit_labels("mine")),
    ],
)
def test_editing_source_file_reruns_only_dependent_fits(project, file, expected_fits):
    project.append(file)
    shutil.rmtree(project / ".snakemake")
    result = project.run(SCORES_TARGET)
    assert result.fit_labels == expected_fits
    assert ("score_dataset" in result.stage_kinds) != file.endswith("bam.py")


def test_editing_shared_code_recomputes_all_scores(project):
    file = project / "src/skewbench/classify/base.py"
    file.write_text(file.read_text().replace("return scores, p", "return 1 + 0 * scores, p"))
    project.run(SCORES_TARGET)
    assert {(row["fn"], row["tn"]) for row in project.read_table("scores.csv")} == {("0", "0")}


def test_editing_figure_code_refits_nothing(project):
    project.append("src/skewbench/report/figures/layout.py")
    assert project.run().stage_kinds == {"cases", "figures", "report", *SUMMARY_STAGES}


def test_config_error_stops_run_without_traceback(project):
    project.configure(make_config(["smot"]))
    result = project.run(expect_success=False)
    assert "unknown method 'smot'. Did you mean 'smote'?" in result.output
    assert "Traceback" not in result.output and not result.started_jobs


def test_stored_training_set_is_independent_of_its_test_rows(tmp_path):
    """`scale=False` enables the neighbor lists that are shared between folds."""
    X, y = make_binary_blobs()
    config = make_study_config(["d"], ["m"], repeats=1, scale=False)
    config["datasets"] = {"d": {"path": "d.csv", "label": "y"}}
    config["methods"] = {"m": {"resample": "bam", "reduce": "pls"}}
    project, training_sets = Project(tmp_path, config), []
    for _ in range(2):
        table = np.column_stack([X, y])
        np.savetxt(project / "d.csv", table, delimiter=",", header="a,b,c,d,y", comments="")
        shutil.rmtree(project / "results", ignore_errors=True)
        project.run("all_reduced")
        files = sorted((project / "results/stages").glob("re*ed/*/*.npz"))
        training_sets.append(
            [[load_training_set(file, 1, fold, tmp_path) for file in files] for fold in (1, 2)]
        )
        test_indices = load_splits(next(tmp_path.glob("data/folds/*/repeats*.npz")))[0].test
        X[test_indices] = X[::-1][test_indices] + 0.01
    (fold1, fold2), (fold1_after, fold2_after) = training_sets
    assert len(fold1) == 2
    for (rows, labels), (rows_after, labels_after) in zip(fold1, fold1_after, strict=True):
        assert np.array_equal(rows, rows_after) and np.array_equal(labels, labels_after)
    assert not np.array_equal(fold2[0][0], fold2_after[0][0])


def test_editing_comments_and_docstrings_refits_nothing(project):
    for file in (*project.directory.glob("s*/**/*.py"), *project.directory.glob("own/*.py")):
        file.write_text(file.read_text().replace('"""', '"""Reworded. ', 1) + "\n# A comment.\n")
    assert project.run(SCORES_TARGET).stage_kinds == SUMMARY_STAGES


def test_parser_or_file_change_refits_only_if_arrays_change(tmp_path):
    config = make_study_config(["d"]) | {"datasets": {"d": {"path": "d.csv", "label": "outcome"}}}
    project, table = (
        Project(tmp_path, config),
        (REPOSITORY_ROOT / "tests/cases/clean.csv").read_text(),
    )
    project.write("d.csv", table)
    project.run(SCORES_TARGET)
    project.append("src/skewbench/io/formats/delimited.py")
    project.write("d.csv", "A title\n\n" + table.replace("crp", "CRP").replace(",", "\t"))
    assert project.run(SCORES_TARGET).stage_kinds == {"parse", *SUMMARY_STAGES}
    project.write("d.csv", table.replace("0.421", "0.422"))
    assert len(project.run(SCORES_TARGET).fit_labels) == 3


def test_increasing_repeats_computes_only_new_repeats(tmp_path):
    project = Project(tmp_path, make_study_config(repeats=10, intervals=True))
    project.run(SCORES_TARGET)
    previous_scores = project.read_table("scores.csv")
    project.configure(make_study_config(repeats=20, intervals=True))
    fits = [
        job
        for job in project.run(SCORES_TARGET).started_jobs
        if job.startswith(("resample", "predict"))
    ]
    assert len(fits) == 3 and all(".repeats11-20." in job for job in fits)
    assert [
        row for row in project.read_table("scores.csv") if int(row["repeat"]) <= 10
    ] == previous_scores


def test_dry_run_modifies_no_file(project):
    def get_file_mtimes():
        files = (file for file in project.directory.glob("**/*") if file.is_file())
        ignored_directories = {"__pycache__", "iocache"}  # Python's and Snakemake's.
        return {
            file: file.stat().st_mtime_ns
            for file in files
            if not ignored_directories & set(file.parts)
        }

    project.configure(make_config(["bam", "mine"], ["glass", "haberman"]))
    os.truncate(project / "results/main/summary.csv", 10)
    previous_mtimes = get_file_mtimes()
    assert "predict glass" in project.run("--dry-run").output
    assert get_file_mtimes() == previous_mtimes


def test_editing_helper_module_reruns_only_its_method(tmp_path):
    user_methods = {name: {"resample": f"{name}/mine.py:mine"} for name in "ab"}
    project = Project(tmp_path, make_study_config(methods="ab") | {"methods": user_methods})
    for name in "ab":
        project.write(f"{name}/mine.py", USER_METHOD_SOURCE)
        project.write(f"{name}/helper.py", "SKIP = 10\n")
    project.run(SCORES_TARGET)
    previous_scores = read_method_scores(project, "a")
    project.write("b/helper.py", "SKIP = 90\n")
    assert len(project.run(SCORES_TARGET).fit_labels) == 2
    assert read_method_scores(project, "a") == previous_scores
    assert [row["tp"] for row in read_method_scores(project, "b")] != [
        row["tp"] for row in previous_scores
    ]


def test_results_are_discarded_if_code_is_edited_during_run(project):
    previous_scores = read_method_scores(project, ["mine"])
    for file in project.directory.glob("results/stages/*/*/scaled+mine*"):
        file.unlink()
    project.write("hook/sitecustomize.py", EDIT_DURING_RUN_SOURCE)
    output = project.run(
        "main", "--config", "fork_jobs=False", expect_success=False, python_path=["hook"]
    ).output
    assert "helper.py was changed during the run" in output
    assert (project / "own/helper.py").read_text() == "SKIP = 10\n"
    assert project.run(SCORES_TARGET, "all_predictions").fit_labels == make_fit_labels("mine")
    assert read_method_scores(project, ["mine"]) == previous_scores


def test_outdated_model_is_marked_until_refitted(project):
    models = [f"results/main/models/haberman/{name}.model" for name in ("rb", "smote")]
    project.run(*models)
    project.configure(make_config(percent=90))
    project.run()
    markers = [project / f"{model}.OUTDATED.txt" for model in models]
    assert [marker.exists() for marker in markers] == [True, False]
    assert "model" in project.run(models[0]).stage_kinds and not markers[0].exists()


def test_summary_is_printed_when_no_job_runs(project):
    summary = (project / "results/main/answer.txt").read_text().strip()
    assert project.run().output.endswith(f"{summary}\n\nReport: results/main/report.html\n")
