"""End-to-end tests of the report files, for typical studies and edge cases."""

import re
import shutil
import subprocess
from dataclasses import replace
from html import escape, unescape
from pathlib import Path

import numpy as np
import pytest
import yaml
from evaluation.synthetic_studies import (
    SyntheticMethod,
    convert_to_multiclass,
    make_definition,
    make_step,
    make_study,
)
from report.results_helpers import write_all_outputs

from skewbench.evaluation.scoring import DatasetScores
from skewbench.report import manifest
from skewbench.report.tables.latex import format_latex_table
from skewbench.report.tables.table import ReportTable
from skewbench.utils.safe_csv import read_safe_csv

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")

SPECIAL_NAMES = [
    "_a $x$ 5% & #1",
    "=1+1",
    "<script>alert(1)</script>",
    "Nguyễn Đức Thưởng",
    r"[a]|\b{~^*",
]
PUBLISHED_DIRECTORY = Path(__file__).parents[2] / "config" / "published"


def make_special_names_study():
    sweep = {"name": "../n $", "method": SPECIAL_NAMES[0], "parameter": "a_b", "values": [1, "$x$"]}
    methods = dict(zip([*SPECIAL_NAMES, "f\x1b[2J", "g", "h"], range(8), strict=True))
    methods[SPECIAL_NAMES[0]] = SyntheticMethod(
        0, definition=make_definition(make_step("mine", target="mine.py:Mine"))
    )
    study = make_study(methods, ["../<b>x", "$_$"], sweeps=[sweep], title=SPECIAL_NAMES[2])
    runs = study.evaluation_inputs["../<b>x"].runs
    first_run = next(run for run in runs if run.method == SPECIAL_NAMES[0])
    runs += [replace(first_run, sweep={"name": "../n $", "value": value}) for value in (1, "$x$")]
    predictions = replace(
        first_run.predictions,
        probabilities=1 / (1 + np.exp(-first_run.predictions.scores)),
        diagnostics={"added": np.full((4, 5), 7), "unchanged": np.eye(4, 5)},
        best_params=[{"C": 1}] * 15 + [{"C": 10}] * 5,
    )
    runs[[run.method for run in runs].index(SPECIAL_NAMES[0])] = replace(
        first_run, predictions=predictions
    )
    return study


def make_minimal_study():
    return make_study({"original": 1}, rows=16, repeats=1, folds=2, metric="mcc")


def make_single_class_folds_study():
    study = make_study({"a": 1, "b": 2}, ["x", "y"], folds=4, metric="roc_auc")
    for evaluation_input in study.evaluation_inputs.values():
        evaluation_input.runs[0].predictions.fold_indices[:] = (
            2 * evaluation_input.y + np.arange(120) % 2
        )
    return study


def make_partly_failed_study():
    study = make_study({"original": 0, "bam": 6, "rbus": 1}, ["x", "y", "z"])
    for dataset, method in [("y", "rbus"), ("z", "original"), ("z", "bam"), ("z", "rbus")]:
        study.mark_failed(dataset, method)
    return study


def make_paper_study(datasets=("yeast",), **settings):
    published = yaml.safe_load((PUBLISHED_DIRECTORY / "smote-pls.yaml").read_text(encoding="utf-8"))
    class_separations = {"original": 0, "rsu-rbo": 1, "smote-pca": 1, "smote-pls": 6}
    settings |= {"rmsep": True, "bam_steps": True, "census": "bam"}
    study = make_study(
        class_separations, datasets, 400, paper="smote-pls", published=published, **settings
    )
    study.evaluation_inputs["yeast"].rmsep.update(pls=np.ones((4, 5)), pca=np.eye(4, 5))
    study.evaluation_inputs["yeast"].resampling_counts.update(
        border=1, added=2, removed=3, minority=4, majority=5
    )
    return study


def make_all_failed_study(datasets=("yeast", "x")):
    sweep = {"name": "n", "method": "original", "parameter": "C", "values": [1, 2]}
    study = make_paper_study(datasets, sweeps=[sweep])
    for dataset in datasets:
        for method in study.description["methods"]:
            study.mark_failed(dataset, method)
    return study


def make_all_failed_many_datasets_study():
    return make_all_failed_study(["yeast", *"abcdefgh"])


def make_study_without_intervals():
    return make_paper_study(("yeast", "x"), intervals=False, metric="f1")


def make_five_class_study():
    methods = {
        "original": SyntheticMethod(2, class_offsets=(2, 0, 0, 0, -9)),
        "weighted": SyntheticMethod(2),
    }
    study = make_study(methods, risks=True)
    return convert_to_multiclass(
        study, "d", methods, [90, 50, 30, 12, 4], SPECIAL_NAMES, [40, 20, 0, 9, 1]
    )


def make_binary_and_multiclass_study():
    methods = {"a": 3, "b": 4}
    study = make_study(methods, ["two", "many", "lost"], repeats=1, metric="brier", risks=True)
    convert_to_multiclass(study, "many", methods, [7] * 21)
    convert_to_multiclass(study, "lost", methods, [9] * 3)
    for method in methods:
        study.mark_failed("lost", method)
    return study


STUDY_FACTORIES = [
    make_five_class_study,
    make_binary_and_multiclass_study,
    make_special_names_study,
    make_minimal_study,
    make_single_class_folds_study,
    make_partly_failed_study,
    make_paper_study,
    make_all_failed_study,
    make_all_failed_many_datasets_study,
    make_study_without_intervals,
]


@pytest.fixture(scope="module")
def get_outputs(tmp_path_factory):
    """A function from a study factory to its output directory, which is written on first use."""
    root = tmp_path_factory.mktemp("studies")

    def write_outputs_once(study_factory):
        output_directory = root / study_factory.__name__
        if not output_directory.exists():
            study, scores = study_factory(), {}
            for dataset, dataset_scores in study.compute_scores().items():
                dataset_scores.save(root / "stored")
                scores[dataset] = DatasetScores.load(root / "stored")
            write_all_outputs(study.description, scores, output_directory)
        return output_directory

    return write_outputs_once


def read_terminal_text(output_directory):
    return (output_directory / "answer.txt").read_text(encoding="utf-8")


def read_html(output_directory):
    return (output_directory / "report.html").read_text(encoding="utf-8")


def skip_unless_installed(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


@pytest.mark.parametrize("study_factory", STUDY_FACTORIES)
def test_written_files_match_manifest(get_outputs, study_factory):
    description, output_directory = study_factory().description, get_outputs(study_factory)
    expected_tables = {
        f"{stem}.{extension}"
        for stem in manifest.list_table_stems(description)
        for extension in ("csv", "md", "tex")
    }
    figure_stems = [
        stem for batch in manifest.build_figure_batches(description).values() for stem in batch
    ]
    assert {path.name for path in (output_directory / "tables").iterdir()} == expected_tables
    assert {path.name for path in (output_directory / "figures").iterdir()} == {
        f"{stem}.{extension}" for stem in figure_stems for extension in ("pdf", "png")
    }
    texts = [path.read_text(encoding="utf-8") for path in (output_directory / "tables").iterdir()]
    assert not any(
        re.search(r"\bnan\b", text) for text in [*texts, read_terminal_text(output_directory)]
    )


@pytest.mark.parametrize(
    "study_factory", [make_special_names_study, make_paper_study, make_five_class_study]
)
def test_html_includes_every_figure_and_nonempty_table(get_outputs, study_factory):
    output_directory = get_outputs(study_factory)
    for path in (output_directory / "figures").glob("*.pdf"):
        assert f"figures/{path.name}" in read_html(output_directory)
    for path in (output_directory / "tables").glob("*.csv"):
        assert (f"tables/{path.name}" in read_html(output_directory)) == bool(read_safe_csv(path))


def test_file_stems_are_safe_and_distinct():
    names = ["a b", "a-b", "A-b", "a--b", "../a-b", "数据", "資料", "x" * 300, "x" * 301, "{a}"]
    stems = manifest.make_file_stems("scores", names)
    assert len({stem.lower() for stem in stems}) == len(names)
    assert all(len(stem) < 64 and stem.replace("-", "").isalnum() for stem in stems)
    assert manifest.make_file_stem("scores", "breast-p") == "scores-breast-p"


def test_names_are_escaped_in_html_csv_and_markdown(get_outputs):
    output_directory = get_outputs(make_special_names_study)
    assert "<script" not in read_html(output_directory)
    assert all(escape(name) in read_html(output_directory) for name in SPECIAL_NAMES)
    assert "\n'=1+1," in (output_directory / "tables/scores.csv").read_text(encoding="utf-8")
    markdown = (output_directory / "tables/scores.md").read_text(encoding="utf-8")
    assert r"| \[a\]\|\\b{\~^\* |" in markdown
    assert r"| \<script\>" in markdown


@skip_unless_installed("pdftotext")
def test_names_are_rendered_literally_in_figures(get_outputs):
    figure = get_outputs(make_special_names_study) / "figures/differences.pdf"
    text = subprocess.check_output(["pdftotext", figure, "-"])
    assert all(name in text.decode() for name in [*SPECIAL_NAMES, "$_$"])


def test_html_counts_fold_diagnostics_and_best_params(get_outputs):
    assert "in 4 of 20 folds the resampler touched no row" in read_html(
        get_outputs(make_special_names_study)
    )
    assert "1 (15); 10 (5)" in read_html(get_outputs(make_special_names_study))
    assert "16 of 16 test folds hold one class only" in read_html(
        get_outputs(make_single_class_folds_study)
    )


def test_terminal_and_html_contain_same_summary(get_outputs):
    output_directory = get_outputs(make_partly_failed_study)
    terminal_text = " ".join(read_terminal_text(output_directory).split())
    html = unescape(read_html(output_directory))
    for sentence in (
        "rbus failed on y, in repeat 2, fold 3: ValueError: no neighbours. See logs/x.log",
        "On x, use bam (a support vector machine).",
        "It is reliably better than every other method.",
        "On z, no method finished.",
        "Over 2 datasets, bam has the best mean rank",
        "too few datasets",
    ):
        assert sentence in terminal_text
        assert sentence in html
    assert html.index("rbus failed") < html.index("The answer")
    assert terminal_text.startswith("Failed:")


def test_terminal_text_has_no_control_characters(get_outputs):
    assert "f [2J" in read_terminal_text(get_outputs(make_special_names_study))
    assert read_terminal_text(get_outputs(make_special_names_study)).replace("\n", "").isprintable()


def test_title_defaults_to_dataset_names(get_outputs):
    assert "<h1>Handling class imbalance in x, y, z</h1>" in read_html(
        get_outputs(make_partly_failed_study)
    )
    assert f"<h1>{escape(SPECIAL_NAMES[2])}</h1>" in read_html(
        get_outputs(make_special_names_study)
    )


def test_welch_test_appears_only_in_paper_studies(get_outputs):
    assert "Welch" in read_html(get_outputs(make_paper_study))
    assert "Welch" not in read_html(get_outputs(make_special_names_study))


def test_claims_are_untested_without_intervals(get_outputs):
    claims = read_safe_csv(get_outputs(make_study_without_intervals) / "tables/claims.csv")
    assert [row["Outcome"] for row in claims] == ["untested"]


def test_methods_paragraph_cites_only_methods_used(get_outputs):
    assert "classified by a support vector machine [2]" in read_html(get_outputs(make_paper_study))
    assert "<li>Cortes and Vapnik.</li>" in read_html(get_outputs(make_paper_study))
    assert "Chawla" not in read_html(get_outputs(make_paper_study))
    assert "Nadeau" in read_html(get_outputs(make_paper_study))
    assert "Nadeau" not in read_html(get_outputs(make_study_without_intervals))


def test_reproduction_table_subtracts_published_score(get_outputs):
    output_directory = get_outputs(make_paper_study)
    scores = {
        row["method"]: 100 * float(row["gmean"])
        for row in read_safe_csv(output_directory / "summary.csv")
    }
    rows = read_safe_csv(output_directory / "tables/reproduction.csv")
    assert {row["Method"]: float(row["Difference"]) for row in rows} == pytest.approx(
        {"original": scores["original"] - 18.85, "smote-pls": scores["smote-pls"] - 76.39}
    )
    # The claim about all six methods cannot be evaluated with only three of them.
    assert [row["Outcome"] for row in read_safe_csv(output_directory / "tables/claims.csv")] == [
        "holds"
    ]


@skip_unless_installed("pdflatex")
@pytest.mark.parametrize("preamble", ["", r"\usepackage{booktabs,graphicx}"])
def test_latex_tables_compile(get_outputs, tmp_path, preamble):
    if preamble and subprocess.run(["kpsewhich", "booktabs.sty"], capture_output=True).returncode:
        pytest.skip("booktabs is not installed")
    table_paths = [
        path
        for factory in STUDY_FACTORIES
        for path in (get_outputs(factory) / "tables").glob("*.tex")
    ]
    body = "\\clearpage\n".join(path.read_text(encoding="utf-8") for path in table_paths)
    long_table = ReportTable(
        "Long", ["Row", "Text"], [[row, "words " * 20] for row in range(100)], ""
    )
    body += format_latex_table(long_table, "long")
    document = rf"\documentclass{{article}}{preamble}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "all.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    process = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, errors="replace"
    )
    assert process.returncode == 0, process.stdout[-2000:]
    assert "Float too large" not in process.stdout


def test_html_has_no_external_references(get_outputs):
    html = read_html(get_outputs(make_paper_study))
    assert html.count("src=") == html.count('src="data:') > 0
    assert html.count("href=") == html.count('href="#') + html.count('href="data:')
