"""Tables that compare methods, or the values of a grid axis, with a reference across datasets."""

from typing import TYPE_CHECKING

from skewbench.report.formatting import capitalize_first, format_metric_label
from skewbench.report.manifest import AXIS_NOUNS
from skewbench.report.study_results import StudyResults
from skewbench.report.tables.table import (
    BLANK_CELL,
    Cell,
    ReportTable,
    Row,
    make_number_cell,
    make_p_value_cell,
    make_score_cell,
)
from skewbench.report.text import split_design
from skewbench.report.text.control_summary import describe_axis_averaging
from skewbench.report.text.failures import describe_failure_ranking
from skewbench.utils.formatting import format_count

if TYPE_CHECKING:
    from skewbench.evaluation.control_comparison import ControlComparison

MAX_TABLE_ROWS = 36
"""The number of rows that fill one page, together with the caption and note."""


def select_top_methods(
    comparison: "ControlComparison", max_count: int = MAX_TABLE_ROWS
) -> list[str]:
    """Return the `max_count` top-ranked methods. The control is included whatever its rank."""
    names = comparison.multi_dataset.methods
    if comparison.control in names[max_count:]:
        return [*names[: max_count - 1], comparison.control]
    return names[:max_count]


def build_main_table(results: StudyResults) -> ReportTable:
    comparison = results.main_comparison
    return _build_comparison_table(
        results, comparison, select_top_methods(comparison) if comparison else []
    )


def build_full_comparison_table(
    results: StudyResults, comparison: "ControlComparison | None"
) -> ReportTable:
    return _build_comparison_table(
        results, comparison, comparison.multi_dataset.methods if comparison else []
    )


def describe_reference_method(comparison: "ControlComparison") -> str:
    """Return the phrase that completes "against ..."."""
    if comparison.control is None:
        return f"the first in rank ({comparison.multi_dataset.methods[0]})"
    return f"the control ({comparison.control})"


def _build_comparison_table(
    results: StudyResults, comparison: "ControlComparison | None", methods: list[str]
) -> ReportTable:
    if comparison is None:
        return ReportTable("Over the datasets", ["Method"], [], "Too few results to rank.")
    multi_dataset, noun = comparison.multi_dataset, AXIS_NOUNS[comparison.axis]
    has_paired_controls = any(
        test.reference != comparison.control
        for test in comparison.paired_tests.values()
        if comparison.control
    )
    header = [capitalize_first(noun), format_metric_label(multi_dataset.metric), "Mean rank"]
    if multi_dataset.failure_counts:
        header.append("Failed")
    if has_paired_controls:
        header.append("Against")
    header += ["Wins", "Ties", "Losses", "Adjusted p", "Verdict"]

    controls = (
        {paired_test.reference for paired_test in comparison.paired_tests.values()}
        if comparison.control
        else set()
    )
    rows: list[Row] = []
    for name in methods:
        index = multi_dataset.methods.index(name)
        mean_cell = make_score_cell(multi_dataset.metric, multi_dataset.mean_scores[index])
        rank_cell = make_number_cell(multi_dataset.mean_ranks[index], ".2f")
        row: list[Cell | str | int] = [name, mean_cell, rank_cell]
        if multi_dataset.failure_counts:
            row.append(multi_dataset.failure_counts.get(name, 0))
        paired_test = comparison.paired_tests.get(name)
        if has_paired_controls:
            row.append(paired_test.reference if paired_test else "")
        if paired_test:
            row += [
                paired_test.win_count,
                paired_test.tie_count,
                paired_test.loss_count,
                make_p_value_cell(paired_test.p_adjusted),
                paired_test.verdict,
            ]
        else:
            role = "first in rank" if comparison.control is None else "untested"
            row += [
                BLANK_CELL,
                BLANK_CELL,
                BLANK_CELL,
                BLANK_CELL,
                "control" if name in controls else role,
            ]
        rows.append(row)
    title = (
        f"{capitalize_first(noun)}s over {len(multi_dataset.datasets)} datasets, against "
        f"{describe_reference_method(comparison)}"
    )
    return ReportTable(title, header, rows, _build_table_note(results, comparison, len(methods)))


def _build_table_note(
    results: StudyResults, comparison: "ControlComparison", displayed_count: int
) -> str:
    multi_dataset = comparison.multi_dataset
    notes = [describe_axis_averaging(results, comparison)] if comparison.axis else []
    notes.append(
        "Means over datasets; rank 1 is best. Wins, ties and losses count datasets by score."
    )
    pairs = format_count(comparison.pair_count, "pair")
    family = f"the {pairs} with the control" if comparison.control else f"all {pairs}"
    notes.append(f"Two-sided Wilcoxon signed-rank test, with Holm's adjustment for {family}.")
    notes.append("It treats the datasets as independent.")
    notes += split_design.describe_grouping(results.description)
    if multi_dataset.failure_counts:
        notes.append(describe_failure_ranking(multi_dataset.metric))
    if displayed_count < len(multi_dataset.methods):
        notes.append(f"Left out: {len(multi_dataset.methods) - displayed_count} with lower ranks.")
    return " ".join(notes)
