"""After a run that exits 0, every file in results/STUDY/ belongs to the current study."""

import json
import shutil
import subprocess

import pytest
from project import (
    BIN_DIRECTORY,
    REPOSITORY_ROOT,
    SCORES_TARGET,
    USER_RULE,
    Project,
    make_study_config,
)

CSV_TEXT = (REPOSITORY_ROOT / "tests/cases/clean.csv").read_text()
MODEL_PATH = "results/main/models/d/smote.model"
FILE_READING_METHODS_SOURCE = """
import json, os, subprocess

def opens(X, y):
    with open("params" + os.extsep + "json") as file:
        skipped = json.load(file)["skip"]
    print("called", file=open("calls.log", "a"))
    return X[skipped:], y[skipped:]

def spawns(X, y, path):
    skipped = int(subprocess.check_output(["cat", path]))
    return X[skipped:], y[skipped:]
"""


def create_config(methods=("original", "smote"), dataset="d", **settings):
    datasets = {dataset: {"path": "d.csv", "label": "outcome"}}
    return make_study_config([dataset], methods, **settings) | {"datasets": datasets}


def read_results(project):
    directory = project / "results/main"
    files = (file for file in directory.glob("**/*") if file.is_file())
    return {str(file.relative_to(directory)): file.read_bytes() for file in files}


def call_skewbench(directory, *arguments, env=None):
    command = [BIN_DIRECTORY / "skewbench", *arguments]
    return subprocess.run(command, cwd=directory, env=env, capture_output=True, text=True)


@pytest.fixture(scope="module")
def finished_project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("finished"), create_config())
    project.write("d.csv", CSV_TEXT)
    project.run("main", MODEL_PATH)
    return project


@pytest.fixture
def project(finished_project, tmp_path):
    return finished_project.copy(tmp_path)


def test_old_files_copied_over_results_are_replaced(project, finished_project):
    project.configure(create_config(["rus", "smote"], dataset="renamed"))
    project.run()
    expected = read_results(project)
    assert "figures/scores-d.png" not in expected
    # First with the manifests, as in a checkout; then without, as in `cp old/* results/main`.
    for ignored in ((), (".written",)):
        source, ignore = finished_project / "results/main", shutil.ignore_patterns(*ignored)
        shutil.copytree(
            source,
            project / "results/main",
            ignore=ignore,
            dirs_exist_ok=True,
            copy_function=shutil.copy,
        )
        assert not project.run().fit_labels
        assert read_results(project) == expected


def test_partial_target_moves_outdated_files_out_of_results(project, finished_project):
    project.configure(create_config(folds=2))
    assert "moved to results/main.outdated/" in project.run(SCORES_TARGET).output
    files = {name for name in read_results(project) if not name.startswith((".written", "models"))}
    assert files == {"summary.csv", "scores.csv", "tests.csv"}
    old_page = (finished_project / "results/main/report.html").read_bytes()
    assert (project / "results/main.outdated/report.html").read_bytes() == old_page


def test_touch_does_not_mark_outdated_summary_as_current(project):
    project.configure(create_config(["rus"]))
    output = project.run("--touch").output
    assert "Report:" not in output and not (project / "results/main/summary.csv").exists()
    project.run(SCORES_TARGET)
    assert [row["method"] for row in project.read_table()] == ["rus"]


def test_user_rule_keeps_default_triggers_wildcards_and_environment(project, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    project.append("Snakefile", USER_RULE)
    project.run("greeting/a.txt")
    project.write("Snakefile", (project / "Snakefile").read_text().replace("hello", "goodbye"))
    assert "Code has changed" in project.run("greeting/a.txt").output
    assert (project / "greeting/a.txt").read_text() == "goodbye unset\n"


def test_copied_project_reads_copied_data(tmp_path):
    (tmp_path / "original").mkdir()
    (tmp_path / "original/d.csv").write_text(CSV_TEXT)
    options = ["--label", "outcome", "--methods", "rus", "--no-intervals", "--no-risks"]
    result = call_skewbench(
        tmp_path / "original", "run", "d.csv", "--out", "study", "--repeats", "1", *options
    )
    assert result.returncode == 0, result.stderr
    copy = shutil.copytree(tmp_path / "original", tmp_path / "copy")
    (copy / "d.csv").write_text("".join(CSV_TEXT.splitlines(keepends=True)[:101]))
    subprocess.run(
        [BIN_DIRECTORY / "snakemake", SCORES_TARGET, "--cores", "2"], cwd=copy / "study", check=True
    )
    header, *rows = (copy / "study/results/main/scores.csv").read_text().splitlines()
    columns = [header.split(",").index(name) for name in ("tp", "fn", "fp", "tn")]
    assert sum(int(row.split(",")[column]) for row in rows for column in columns) == 100


def test_files_read_by_method_are_tracked(project):
    methods = {"opens": {"resample": "own.py:opens"}}
    methods["spawns"] = {"resample": {"name": "own.py:spawns", "path": "skip.txt"}}
    project.configure(create_config([*methods, "smote"]) | {"methods": methods})
    project.write("own.py", FILE_READING_METHODS_SOURCE)
    project.write("params.json", '{"skip": 1}')
    project.write("skip.txt", "1")
    model = "results/main/models/d/opens.model"
    project.run("main", model)
    previous_scores = project.read_score_files()
    provenance = json.loads((project / "results/main/provenance.json").read_bytes())
    assert set(provenance["code"]["files"]) == {"params.json", "skip.txt"}
    assert not project.run("main", model).started_jobs

    project.write("params.json", '{"skip": 40}')
    fit_result = call_skewbench(project.directory, "fit", ".", "--method", "opens", env=project.env)
    assert "params.json has changed since the study" in fit_result.stderr
    assert project.run(SCORES_TARGET).fit_labels == {
        "resample d scaled+opens",
        "predict d scaled+opens+svm",
    }
    assert (
        project.read_score_files() != previous_scores
        and (project / f"{model}.OUTDATED.txt").exists()
    )

    project.write("params.json", '{"skip": 1}')
    project.write("skip.txt", "40")
    label = "scaled+spawns-pathskip-txt"
    assert project.run(SCORES_TARGET).fit_labels == {
        f"resample d {label}",
        f"predict d {label}+svm",
    }
    assert not (project / f"{model}.OUTDATED.txt").exists()


def test_swapping_column_names_marks_model_outdated(project):
    project.write("d.csv", CSV_TEXT.replace("age,crp", "crp,age"))
    assert not project.run(SCORES_TARGET).fit_labels
    assert (project / f"{MODEL_PATH}.OUTDATED.txt").exists()


def test_snakemake_summary_lists_current_files_as_up_to_date(tmp_path):
    methods = {f"k{k}": {"resample": {"name": "smote", "k": k}} for k in range(1, 21)}
    project = Project(
        tmp_path, make_study_config(methods=methods, repeats=1) | {"methods": methods}
    )
    assert "fit_batch" in project.run(cores=1).stage_kinds
    lines = project.run("--summary").output.splitlines()
    rows = [line.split("\t") for line in lines if line.startswith(("results/", "data/"))]
    assert {"score_dataset", "predict", "study_figure"} <= {row[2] for row in rows}
    assert {(row[-2], row[-1]) for row in rows} == {("ok", "no update")}
    assert not project.run(cores=2).started_jobs


def test_dry_run_lists_methods_to_compute_with_reasons(project):
    config = create_config(["original", "smote", "rus"])
    config["methods"] = {"smote": {"resample": {"name": "smote", "k": 3}}}
    project.configure(config)
    output = project.run("--dry-run").output.partition("Study 'main': ")[2]
    expected = [
        "2 methods to compute",
        "  smote on d: its settings changed",
        "  rus on d: new method",
    ]
    assert output.splitlines()[:3] == expected
    project.write("d.csv", CSV_TEXT.replace("0.421", "0.422"))
    assert "  original on d: the data changed" in project.run("--dry-run").output


def test_every_rule_has_a_description(finished_project):
    lines = finished_project.run("--list-rules").output.splitlines()[1:]
    assert len(lines) > 25 and all(line.endswith(".)") for line in lines)
