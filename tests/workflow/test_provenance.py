"""provenance.json, checksums, and the portability of result files."""

import json
import os
import subprocess
import sys
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

from project import REPOSITORY_ROOT, Project, make_study_config

from skewbench.artifact import FORMAT_VERSION

DATASET_NAME = "</script> *a* {{ 7 * 7 }} `b`_ http://c.example"
USER_METHODS_SOURCE = """
def keep(X, y):
    return X, y

def fail(X, y):
    open(__file__ + ".d/secret.txt")
"""


def test_provenance_records_inputs_and_snakemake_report_escapes_names(tmp_path):
    config = {
        "seed": 7,
        "datasets": {DATASET_NAME: {"path": "own.csv", "label": "y"}},
        "methods": {"own": {"resample": "own.py:keep"}},
    }
    project = Project(tmp_path, config | make_study_config([DATASET_NAME], ["own"]))
    project.write("own.csv", "x,y\n" + "".join(f"{i * 7 % 11}.5,{i % 4 == 0}\n" for i in range(40)))
    project.write("own.py", "def keep(X, y):\n    return X, y\n")
    assert max(map(len, project.run().output.splitlines())) < 300

    provenance = json.loads((project / "results/main/provenance.json").read_bytes())
    description, checksums = provenance["study"], {}
    for name in ("own.csv", "own.py"):
        checksums[name] = {name: sha256((project / name).read_bytes()).hexdigest()}
    assert (provenance["format"], provenance["conda"]) == (FORMAT_VERSION, None)
    assert (
        provenance["code"]["version"] == version("skewbench") and provenance["code"]["fingerprint"]
    )
    assert provenance["code"]["methods"] == checksums["own.py"]
    assert description["datasets"][DATASET_NAME]["checksums"] == checksums["own.csv"]
    assert (
        description["seed"],
        description["repeats"],
        description["folds"],
        description["scale"],
    ) == (7, 2, 3, True)
    assert description["runs"][0]["definition"]["steps"][-1]["settings"]["C"] == 1
    assert all(description["versions"][name] == version(name) for name in ("numpy", "scikit-learn"))

    figure = project / "results/main/figures/roc.png"
    original_bytes = figure.read_bytes()
    os.truncate(figure, 1000)
    assert project.run().started_jobs == {
        "figures/main.figures.curves.log",
        "report/main.report.log",
    }
    assert figure.read_bytes() == original_bytes

    project.run("--report", "all.html")
    page = (project / "all.html").read_text(encoding="utf-8")
    assert (
        DATASET_NAME.replace("<", "&lt;").replace(">", "&gt;") in page and DATASET_NAME not in page
    )


def test_bundled_file_with_wrong_checksum_is_rejected(tmp_path):
    project = Project(tmp_path, make_study_config())
    project.append("data/raw/haberman.data", "30,64,1,1\n")
    result = project.run(expect_success=False)
    assert "haberman.data" in result.output and "checksum" in result.output
    assert not result.started_jobs and "Traceback" not in result.output


def test_result_files_contain_no_absolute_path(tmp_path):
    csv_text = "x,y\n" + "".join(f"{i * 7 % 11}.{i},{i % 4 == 0}\n" for i in range(40))
    for name, text in {
        "own.csv": csv_text,
        "later.csv": csv_text.replace(".", ".0"),
        "own.py": USER_METHODS_SOURCE,
    }.items():
        (tmp_path / name).write_text(text)
    dataset_entry = {
        "path": str(tmp_path / "own.csv"),
        "test": str(tmp_path / "later.csv"),
        "label": "y",
    }
    grid = {"resample": ["none", *(f"{tmp_path}/own.py:{name}" for name in ("keep", "fail"))]}
    config = make_study_config(
        ["own", "haberman"], ["rus"], grid=grid, control="none", intervals=False
    )
    (tmp_path / "study").mkdir()
    project = Project(tmp_path / "study", config | {"datasets": {"own": dataset_entry}})
    assert "Some methods failed" in project.run(expect_success=False, cores=1).output
    for dataset in ("own", "haberman"):
        command = [
            Path(sys.executable).with_name("skewbench"),
            "fit",
            project / ".",
            "--method",
            "keep",
        ]
        subprocess.run([*command, "--dataset", dataset], check=True, cwd=tmp_path)

    result_files = [file for file in (project / "results/main").rglob("*") if file.is_file()]
    assert {".model", ".html", ".json", ".tex"} <= {file.suffix for file in result_files}
    for directory in (tmp_path, REPOSITORY_ROOT):
        assert not [file for file in result_files if bytes(directory) in file.read_bytes()]
    assert "secret.txt" in (project / "results/main/answer.txt").read_text()
