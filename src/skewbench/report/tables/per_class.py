"""Per-class tables for multiclass datasets."""

from collections.abc import Sequence

import numpy as np

from skewbench.evaluation.dataset_scores import MethodResult
from skewbench.evaluation.external_validation import ValidationResult
from skewbench.evaluation.study_description import list_multiclass_datasets
from skewbench.metrics.registry import METRICS
from skewbench.report.study_results import StudyResults, sum_confusion_matrices
from skewbench.report.tables.table import (
    Cell,
    ReportTable,
    Row,
    make_estimate_cell,
    make_number_cell,
)
from skewbench.report.tables.validation import EntryScores, ValidationTables

ONE_VS_REST_NOTE = (
    "Each class is the positive one in its own line, against all the rest. So its sensitivity is "
    "its recall, and its PPV its precision."
)


def build_per_class_tables(results: StudyResults, *, external: bool = False) -> ValidationTables:
    """Build one-vs-rest tables for the featured method of each multiclass dataset.

    Scores are from the test file if `external` is true, and otherwise from cross-validation.
    """
    entries: list[tuple[Sequence[str], EntryScores]] = []
    for dataset in list_multiclass_datasets(results.description):
        if (method := results.get_featured_method(dataset)) is None:
            continue
        run, class_names = results.runs[dataset, method], results.get_class_names(dataset)
        result: MethodResult | ValidationResult | None = (
            run.external_validation if external else run
        )
        if result:
            entries += [
                ((dataset, method, class_name), result.class_scores[index])
                for index, class_name in enumerate(class_names)
            ]
    title = "Each class in the test file" if external else "Each class"
    note = f"{ONE_VS_REST_NOTE} classes.csv has the other methods."
    return ValidationTables(title, ["Dataset", "Method", "Class"], entries, note, ["f1"])


def build_recall_table(results: StudyResults, dataset: str) -> ReportTable:
    runs = {
        method: run for (run_dataset, method), run in results.runs.items() if run_dataset == dataset
    }
    recall, class_names = METRICS["sensitivity"], results.get_class_names(dataset)
    cells = [
        [make_estimate_cell(recall, scores.estimates[recall.name]) for scores in run.class_scores]
        for run in runs.values()
    ]
    title = f"Recall (%) in {dataset}"
    note = "The share of each class's rows that a method finds. In brackets, any 95% interval."
    if len(class_names) > len(runs) > 0:  # Use the longer dimension for the rows.
        rows: list[Row] = [list(row) for row in zip(class_names, *cells, strict=True)]
        return ReportTable(title, ["Class", *runs], rows, note)
    rows = [[method, *row] for method, row in zip(runs, cells, strict=True)]
    return ReportTable(title, ["Method", *class_names], rows, note)


def build_dataset_confusion_table(results: StudyResults, dataset: str) -> ReportTable:
    class_names, title = results.get_class_names(dataset), f"Confusion matrix in {dataset}"
    if (method := results.get_featured_method(dataset)) is None:
        return ReportTable(title, ["True class", *class_names], [], "No method has a score.")
    run = results.runs[dataset, method]
    note = f"Of {method}, as a mean over repeats. confusion.csv has each method and fold."
    return build_confusion_table(
        title,
        sum_confusion_matrices(run) / len(run.confusion_matrices),
        class_names,
        note,
        is_weighted=run.is_weighted,
    )


def build_confusion_table(
    title: str, counts: np.ndarray, class_names: list[str], note: str, *, is_weighted: bool = False
) -> ReportTable:
    format_spec = ",.0f" if np.all(counts == counts.round()) else ",.1f"
    if is_weighted and counts.max() < 10:
        format_spec = ".3g"
    rows: list[Row] = []
    for index, (name, row) in enumerate(zip(class_names, counts.tolist(), strict=True)):
        cells = [make_number_cell(value, format_spec) for value in row]
        cells[index] = Cell(cells[index].value, cells[index].text, is_bold=True)
        rows.append([name, *cells])
    if is_weighted:
        note += " Each cell is a sum of sample weights."
    note = f"Rows of each true class, by the class that they are called. {note}"
    return ReportTable(title, ["True class", *class_names], rows, note)
