"""Run the commands of the tutorials verbatim."""

import os
import re
import subprocess

from project import BIN_DIRECTORY, REPOSITORY_ROOT


def run_tutorial(page, directory):
    blocks = re.findall(
        r"```bash\n(.*?)```", (REPOSITORY_ROOT / "docs" / page).read_text(), re.DOTALL
    )
    process = subprocess.run(
        ["bash", "-e", "-c", "".join(blocks)],
        cwd=directory,
        env={
            **os.environ,
            "CLONE": str(REPOSITORY_ROOT),
            "PATH": f"{BIN_DIRECTORY}{os.pathsep}{os.environ['PATH']}",
        },
        capture_output=True,
        text=True,
        check=False,
    )
    assert process.returncode == 0, process.stderr[-3000:]
    return process.stdout


def test_data_tutorial_prints_report_and_predictions(tmp_path):
    output = run_tutorial("tutorials/getting-started.md", tmp_path)
    assert output.count("Report: study/results/main/report.html") == 2
    header = "row,prediction,score,risk,id,caution"
    assert re.search(header + r"\n(\d,(relapse|well),\S+,0\.\d+,\d,\n){5}$", output)
    assert len(list(tmp_path.glob("study/results/stages/predictions/*/*.repeats1-*"))) == 4


def test_method_tutorial_reuses_fits_across_steps(tmp_path):
    output = run_tutorial("tutorials/custom-sampler.md", tmp_path)
    assert all(name in output for name in ("midpoints", "adasyn", "smote-allknn"))
    assert "Adjusted p" in output.rpartition("Report: ")[2]
    haberman_files = list(tmp_path.glob("lab/results/stages/predictions/haberman-*/*.repeats1-*"))
    pipeline_names = [file.name.partition(".")[0] for file in haberman_files]
    # Once for steps 1 and 3 together, and once on the other folds of step 4.
    assert pipeline_names.count("scaled+svm") == pipeline_names.count("scaled+smote+svm") == 2


def test_gene_tutorial_prints_documented_results(tmp_path):
    output = " ".join(run_tutorial("tutorials/gene-expression.md", tmp_path).split())
    assert "cannot be told apart from any other method" in output and "no variable stands" in output
    assert "finds 93%" in output and (tmp_path / "validation/validation.html").is_file()


def test_python_example_reaches_documented_score():
    (example,) = re.findall(
        r"```python\n(.*?)```",
        (REPOSITORY_ROOT / "docs/reference/python-api.md").read_text(),
        re.DOTALL,
    )
    exec(example, namespace := {})
    assert namespace["search"].best_score_ > 0.9
