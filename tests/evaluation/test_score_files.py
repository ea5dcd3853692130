import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from evaluation.synthetic_studies import FAILURE, make_study
from scipy import stats
from statsmodels.stats.multitest import multipletests

from skewbench.evaluation.score_files.reader import read_recommended_method
from skewbench.evaluation.score_files.writer import write_score_files
from skewbench.evaluation.scoring import DatasetScores
from skewbench.utils.safe_csv import read_safe_csv, write_safe_csv

SCORE_FILE_NAMES = ("summary.csv", "scores.csv", "tests.csv")


def write_study_scores(study, output_directory):
    write_score_files(study.description, study.compute_scores(), output_directory)


def test_summary_and_tests_csv_match_fold_counts(tmp_path):
    write_study_scores(make_study({"c": 0, "a": 3, "b": 2.8}), tmp_path)
    summary, scores, tests = (pd.read_csv(tmp_path / name) for name in SCORE_FILE_NAMES)

    def compute_gmean(counts):
        return np.sqrt(counts.tp / (counts.tp + counts.fn) * counts.tn / (counts.tn + counts.fp))

    repeat_gmeans = compute_gmean(
        scores.groupby(["method", "repeat"])[["tp", "fn", "fp", "tn"]].sum()
    )
    fold_gmeans = compute_gmean(scores.set_index("method"))
    assert list(summary.gmean) == pytest.approx(list(repeat_gmeans.groupby("method").mean()))
    assert list(summary.gmean_sd) == pytest.approx(list(repeat_gmeans.groupby("method").std()))
    assert list(summary.gmean_fold_mean) == pytest.approx(
        list(fold_gmeans.groupby("method").mean())
    )
    for row in tests.itertuples():
        a, b = repeat_gmeans[row.method_a], repeat_gmeans[row.method_b]
        assert row.difference == pytest.approx(a.mean() - b.mean())
        assert row.p_welch == pytest.approx(stats.ttest_ind(a, b, equal_var=False).pvalue)
        differences = fold_gmeans[row.method_a].to_numpy() - fold_gmeans[row.method_b].to_numpy()
        t_statistic = differences.mean() / np.sqrt(differences.var(ddof=1) * (1 / 20 + 1 / 4))
        assert row.fold_difference == pytest.approx(differences.mean())
        assert row.p_corrected == pytest.approx(2 * stats.t.sf(abs(t_statistic), 19))
    assert list(tests.p_holm) == pytest.approx(multipletests(tests.p_corrected, method="holm")[1])
    assert list(tests.verdict) == ["not separated", "better", "better"]
    assert list(summary.beats_chance) == [True, True, False]
    assert (
        read_recommended_method(tmp_path / "summary.csv", "d")
        == summary.method[summary.gmean.idxmax()]
    )
    assert read_recommended_method(tmp_path / "summary.csv", "other") is None


def test_score_files_do_not_depend_on_order_sweeps_or_serialization(tmp_path):
    write_study_scores(make_study({"a": 1, "b": 2, "c": 0}, datasets=["x", "y"]), tmp_path / "one")
    reordered_study = make_study({"c": 0, "b": 2, "a": 1}, datasets=["y", "x"])
    runs = reordered_study.evaluation_inputs["x"].runs
    runs.reverse()
    runs.append(replace(runs[0], method="a", sweep={"name": "n", "value": 100}))
    for name, scores in reordered_study.compute_scores().items():
        scores.save(tmp_path / name)
    loaded_scores = {name: DatasetScores.load(tmp_path / name) for name in "yx"}
    write_score_files(reordered_study.description, loaded_scores, tmp_path / "two")
    for name in SCORE_FILE_NAMES:
        assert (tmp_path / "one" / name).read_bytes() == (tmp_path / "two" / name).read_bytes()


def test_failed_method_is_omitted_from_score_files(tmp_path):
    study = make_study({"a": 1, "failed": 3, "b": 2})
    study.mark_failed("d", "failed")
    write_study_scores(study, tmp_path)
    assert [row["method"] for row in read_safe_csv(tmp_path / "summary.csv")] == ["a", "b"]
    assert len(read_safe_csv(tmp_path / "tests.csv")) == 1


def test_method_that_failed_on_split_half_is_scored_but_untested(tmp_path):
    study = make_study({"a": 0, "b": 2, "c": 4})
    study.update_run("d", "c", split_half_predictions=None, failure=FAILURE)
    write_study_scores(study, tmp_path)
    row = read_safe_csv(tmp_path / "summary.csv")[2]
    assert float(row["gmean"]) > 0.9
    assert row["gmean_low"] == row["beats_chance"] == ""
    verdicts = [row["verdict"] for row in read_safe_csv(tmp_path / "tests.csv")]
    assert verdicts == ["worse", "untested", "untested"]
    assert read_recommended_method(tmp_path / "summary.csv", "d") == "b"


@pytest.mark.parametrize("name", ["=1+1", "+a", "-a", "@a", "'a", "'=a", "\ta", '=a,"b"\nc'])
def test_safe_csv_escapes_text_that_looks_like_formula(tmp_path, name):
    write_safe_csv(tmp_path / "t.csv", ["name", "value"], [[name, -0.5]])
    assert pd.read_csv(tmp_path / "t.csv").to_numpy().tolist() == [[f"'{name}", -0.5]]
    assert read_safe_csv(tmp_path / "t.csv") == [{"name": name, "value": "-0.5"}]


@pytest.mark.parametrize(
    ("module", "forbidden_modules"),
    [
        (
            "skewbench.evaluation.score_files.writer",
            {"matplotlib", "skewbench.report", "sklearn", "scipy.stats"},
        ),
        ("skewbench.evaluation.scoring", {"matplotlib", "pandas", "sklearn", "scipy.stats"}),
        ("skewbench.pipeline.tuning_score", {"scipy", "skewbench.evaluation.ranking"}),
        ("skewbench.evaluation.score_files.reader", {"numpy"}),
        ("skewbench.report.manifest", {"scipy", "matplotlib", "jinja2"}),
    ],
)
def test_module_does_not_import_heavy_dependencies(module, forbidden_modules):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded_modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert module in loaded_modules
    assert forbidden_modules.isdisjoint(loaded_modules)
