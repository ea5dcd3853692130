"""Tables of per-dataset summaries and failures, for studies too large to show them inline."""

from skewbench.report.study_results import StudyResults
from skewbench.report.tables.table import ReportTable, Row
from skewbench.report.text.dataset_summary import summarize_dataset
from skewbench.report.text.failures import describe_failed_run


def build_summaries_table(results: StudyResults) -> ReportTable:
    rows: list[Row] = []
    for dataset in results.dataset_scores:
        summary = summarize_dataset(results, dataset)
        rows.append(
            [dataset, " ".join([summary.headline, *summary.paragraphs]), " ".join(summary.warnings)]
        )
    header = ["Dataset", "Answer", "Bear in mind"]
    return ReportTable("The answer on each dataset", header, rows, "Each dataset is judged alone.")


def build_failures_table(results: StudyResults) -> ReportTable:
    rows: list[Row] = [
        [dataset, failed_run.method, describe_failed_run(dataset, failed_run)]
        for dataset, scores in results.dataset_scores.items()
        for failed_run in scores.failures
    ]
    header = ["Dataset", "Method", "What happened"]
    return ReportTable("Failures", header, rows, "Each run's first failure is given.")
