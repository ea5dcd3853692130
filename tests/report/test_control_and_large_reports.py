"""Reports of studies with a control, and of large studies."""

import numpy as np
import pytest
from evaluation.synthetic_studies import FAILURE, make_grid_study, make_study
from report.results_helpers import write_all_outputs
from scipy import stats
from statsmodels.stats.multitest import multipletests

from skewbench.report import manifest
from skewbench.utils.safe_csv import read_safe_csv

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")

SAMPLERS, CLASSIFIERS = {"none": 0, "<b>": 0.8, "rus": -0.8}, {"svm": 1.5, "knn": 1.2}


def write_outputs(study, output_directory):
    """Write all outputs, check the figures against the manifest, and return HTML and text."""
    write_all_outputs(study.description, study.compute_scores(), output_directory)
    batches = manifest.build_figure_batches(study.description)
    assert {path.stem for path in output_directory.glob("figures/*")} == {
        stem for captions in batches.values() for stem in captions
    }
    html, text = ((output_directory / name).read_text() for name in ("report.html", "answer.txt"))
    return html, " ".join(text.split())


def test_main_table_matches_values_recomputed_from_summary_csv(tmp_path):
    html, text = write_outputs(make_grid_study(SAMPLERS, CLASSIFIERS, 16, "none"), tmp_path)
    scores = {
        (row["dataset"], row["method"]): row["gmean"]
        for row in read_safe_csv(tmp_path / "summary.csv")
    }
    grid_scores = [
        [
            [scores[f"d{dataset_index}", f"{sampler}+{classifier}"] for classifier in CLASSIFIERS]
            for sampler in SAMPLERS
        ]
        for dataset_index in range(16)
    ]
    means = np.array(grid_scores, float).mean(axis=2)
    p_values = [stats.wilcoxon(means[:, index], means[:, 0]).pvalue for index in (1, 2)]
    rows = {row["Sampler"]: row for row in read_safe_csv(tmp_path / "tables/main.csv")}

    def get_column(name, samplers=SAMPLERS):
        return [float(rows[sampler][name]) for sampler in samplers]

    assert get_column("G-mean (%)") == pytest.approx(100 * means.mean(axis=0))
    assert get_column("Mean rank") == pytest.approx(stats.rankdata(-means, axis=1).mean(axis=0))
    assert get_column("Wins", ["<b>", "rus"]) == (means[:, 1:] > means[:, :1]).sum(axis=0).tolist()
    assert get_column("Adjusted p", ["<b>", "rus"]) == pytest.approx(
        multipletests(p_values, method="holm")[1]
    )
    assert "Reliably better than the control: <b>. Reliably worse than the control: rus." in text
    assert "1 of 2 samplers did reliably better than the control (none), and 1 did" in text
    assert html.count("<img") == 1 and "<b>+" not in html
    pairs = {(row["method_a"], row["method_b"]) for row in read_safe_csv(tmp_path / "tests.csv")}
    assert pairs == {
        (f"{sampler}+{classifier}", f"none+{classifier}")
        for sampler in ("<b>", "rus")
        for classifier in CLASSIFIERS
    }


def test_failure_is_counted_in_main_table_and_message_omits_directories(tmp_path):
    study = make_grid_study(SAMPLERS, CLASSIFIERS, 16)
    failure = FAILURE | {"why": "OSError: no '/home/ann/x.so' in repeat 1/2"}
    study.update_run("d3", "rus+knn", predictions=None, failure=failure)
    html, text = write_outputs(study, tmp_path)
    failure_counts = {
        row["Sampler"]: row["Failed"] for row in read_safe_csv(tmp_path / "tables/main.csv")
    }
    assert failure_counts == {"<b>": "0", "none": "0", "rus": "1"}
    assert "no 'x.so' in repeat 1/2" in text and "/home" not in html
    assert [row["Method"] for row in read_safe_csv(tmp_path / "tables/failures.csv")] == ["rus+knn"]
    assert "ranks last" in text and "allow for all 3 pairs" in text


def test_main_table_is_truncated_to_one_page_and_keeps_control(tmp_path):
    samplers = {"none": -1, **{f"s{index}": 0.5 for index in range(44)}}
    write_outputs(make_grid_study(samplers, {"svm": 1}, 5, "none+svm"), tmp_path)
    main_rows = read_safe_csv(tmp_path / "tables/main.csv")
    assert len(main_rows) == 36 and main_rows[-1]["Verdict"] == "control"
    assert (tmp_path / "tables/main.tex").read_text().count("begin{table}") == 1
    assert len(read_safe_csv(tmp_path / "tables/by-method.csv")) == 45


@pytest.mark.parametrize("dataset_count", [1, 2])
def test_small_study_compares_with_control_on_each_dataset(tmp_path, dataset_count):
    study = make_grid_study(
        {"none": 0, "bam": 2}, CLASSIFIERS, dataset_count, "none", intervals=True, rows=300
    )
    html, text = write_outputs(study, tmp_path)
    assert "against none+knn: better" in text and "Reliably better: bam+" in text
    assert {row["verdict"] for row in read_safe_csv(tmp_path / "tests.csv")} == {"better"}
    assert ("too few datasets" in html) == (dataset_count == 2)


def test_summary_reports_no_tests_when_control_always_fails(tmp_path):
    study = make_grid_study(SAMPLERS, CLASSIFIERS, 16, "none+svm")
    for dataset in study.evaluation_inputs:
        study.mark_failed(dataset, "none+svm")
    assert "nothing could be tested against the control" in write_outputs(study, tmp_path)[1]


def test_summary_warns_when_control_fails_on_a_dataset(tmp_path):
    study = make_grid_study(SAMPLERS, CLASSIFIERS, 3, "none")
    study.mark_failed("d1", "none+knn")
    assert "The control has no score on 1 dataset," in write_outputs(study, tmp_path)[1]


def test_large_study_with_one_method_is_not_ranked(tmp_path):
    study = make_study({"a": 1}, [f"d{index}" for index in range(16)], intervals=False)
    assert "nothing to rank" in write_outputs(study, tmp_path)[1]
    assert len(read_safe_csv(tmp_path / "tables/answers.csv")) == 16
