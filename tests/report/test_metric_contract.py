"""Properties required of every metric, including one for which lower is better."""

import html

import numpy as np
import pytest
from evaluation.synthetic_studies import SyntheticMethod, make_study

from skewbench.evaluation.score_files.reader import read_recommended_method
from skewbench.evaluation.score_files.writer import write_score_files
from skewbench.metrics.base import ConfusionMetric
from skewbench.metrics.registry import METRICS, resolve_metric
from skewbench.metrics.top_ranked import TopRankedMetric
from skewbench.pipeline.tuning_score import compute_tuning_score, find_best_threshold
from skewbench.report import manifest
from skewbench.report.figures.writer import write_figures
from skewbench.report.study_report import write_report
from skewbench.report.study_results import StudyResults
from skewbench.report.text.dataset_summary import summarize_dataset
from skewbench.utils.safe_csv import read_safe_csv

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ERROR_RATE = ConfusionMetric(
    name="error",
    display_name="error rate",
    description="the share of rows that are wrong",
    higher_is_better=False,
    is_percentage=False,
    function=lambda confusion: 1 - METRICS["accuracy"].function(confusion),
)
COST = {"name": "cost", "miss": 3, "false_alarm": 1}
SPECIFIED_METRICS = [
    resolve_metric(spec)
    for spec in (
        COST,
        {"name": "recall_at_fpr", "fpr": 0.1},
        {"name": "precision_at_top", "fraction": 0.25},
        {"name": "sklearn.metrics.zero_one_loss"},
    )
]
ALL_METRICS = [*METRICS.values(), ERROR_RATE, *SPECIFIED_METRICS]


@pytest.fixture(autouse=True)
def registered_error_rate(monkeypatch):
    monkeypatch.setitem(METRICS, "error", ERROR_RATE)


@pytest.mark.parametrize("metric", ALL_METRICS, ids=lambda metric: metric.name)
def test_study_recommends_better_method_for_every_metric(metric, tmp_path):
    study = make_study({"poor": 0.5, "skilled": 3}, rows=300, metric=metric.spec)
    scores = study.compute_scores()
    write_score_files(study.description, scores, tmp_path)
    write_figures(study.description, scores, tmp_path, "scores")
    for stem in manifest.build_figure_batches(study.description)["curves"]:
        (tmp_path / "figures" / f"{stem}.png").write_bytes(b"")
    write_report(study.description, scores, tmp_path, tmp_path / "figures")

    for row in read_safe_csv(tmp_path / "summary.csv"):
        low, score, high = (float(row[metric.name + suffix]) for suffix in ("_low", "", "_high"))
        assert metric.bounds[0] <= low < score < high <= metric.bounds[1]
    assert [row["verdict"] for row in read_safe_csv(tmp_path / "tests.csv")] == ["worse"]
    assert read_recommended_method(tmp_path / "summary.csv", "d") == "skilled"
    report_html = html.unescape((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert f"The best {metric.display_name} is that of skilled" in report_html
    assert metric.description in report_html


@pytest.mark.parametrize("metric", ALL_METRICS, ids=lambda metric: metric.name)
def test_tuning_score_is_higher_for_correct_predictions(metric):
    y, fold_indices = np.array([0, 0, 1] * 4), np.arange(12) // 6
    correct_score, inverted_score = (
        compute_tuning_score(metric.spec, y, probabilities - 0.5, fold_indices, probabilities)
        for probabilities in (1.0 * y, 1.0 - y)
    )
    assert correct_score > inverted_score
    if not isinstance(metric, TopRankedMetric):  # These define their threshold by a quantile.
        assert find_best_threshold(y, 3 * y + fold_indices + 0.0, metric.spec) == 2


def test_ranks_table_lists_lowest_error_first(tmp_path):
    study = make_study({"poor": 0.5, "skilled": 3}, ["x", "y"], metric="error")
    scores = study.compute_scores()
    for batch in manifest.build_figure_batches(study.description):
        write_figures(study.description, scores, tmp_path, batch)
    write_report(study.description, scores, tmp_path, tmp_path / "figures")
    first_row = read_safe_csv(tmp_path / "tables/ranks.csv")[0]
    errors = [
        dataset_scores.method_results["skilled"].estimates["error"].score
        for dataset_scores in scores.values()
    ]
    assert (first_row["Method"], float(first_row["Mean score"])) == (
        "skilled",
        pytest.approx(np.mean(errors)),
    )


def test_summary_names_the_cheapest_method_if_another_metric_ranks():
    methods = {"balanced": SyntheticMethod(2), "sensitive": SyntheticMethod(2, offset=1.2)}
    cost = COST | {"miss": 100}
    for metric, secondary_metrics, expected in (
        ("gmean", [cost], "balanced, which was chosen by G-mean, costs"),
        (cost, [], "The best cost per row is that of sensitive"),
    ):
        study = make_study(methods, rows=400, metric=metric, secondary_metrics=secondary_metrics)
        results = StudyResults(study.description, study.compute_scores())
        assert expected in str(summarize_dataset(results, "d"))
