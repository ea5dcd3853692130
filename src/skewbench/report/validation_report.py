"""Write the output of `skewbench validate`: CSV files, tables, figures and an HTML page."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skewbench.evaluation.external_validation import ValidationResult
from skewbench.evaluation.score_files.columns import (
    build_class_cells,
    build_validation_cells,
    list_class_columns,
    list_validation_columns,
)
from skewbench.metrics.base import MetricSpec
from skewbench.metrics.registry import get_metrics
from skewbench.report.figures.calibration import plot_validation_curves
from skewbench.report.figures.confusion_matrix import plot_confusion_matrix
from skewbench.report.figures.layout import get_line_style, save_figure, use_figure_style
from skewbench.report.formatting import format_list
from skewbench.report.html_page import embed_figure, write_html_page
from skewbench.report.manifest import make_file_stem
from skewbench.report.tables.per_class import ONE_VS_REST_NOTE, build_confusion_table
from skewbench.report.tables.table import ReportTable
from skewbench.report.tables.validation import ValidationTables
from skewbench.report.tables.writer import write_table
from skewbench.report.text import sentences
from skewbench.report.text.subgroup_calibration import describe_miscalibration
from skewbench.report.text.summary import TextSummary
from skewbench.utils.formatting import format_count, quote_text
from skewbench.utils.safe_csv import write_safe_csv

VALIDATION_FILE_PREFIX = "validation"
"""Prefix of every output file name, which avoids collisions with the files of a study."""

_MAX_SUBGROUP_FIGURES = 8


@dataclass(frozen=True)
class ValidationReportData:
    """The scores of one fitted model on one labeled file."""

    model_name: str
    file_name: str
    class_names: list[str]
    overall: ValidationResult
    subgroup_column: str | None
    subgroups: dict[str, ValidationResult]
    """Keyed by the value of `subgroup_column`."""
    warnings: list[str]
    metric_specs: Sequence[MetricSpec] = ("roc_auc",)
    """The metrics to show first. The results must include them."""


def summarize_validation(data: ValidationReportData) -> TextSummary:
    """Build the text summary for the terminal and the HTML page."""
    overall, class_names = data.overall, data.class_names
    opening = f"When {data.model_name} is tried on {data.file_name}"
    headline, _, *details = sentences.describe_external_validation(
        overall, class_names, opening, data.metric_specs[0]
    )
    if not overall.calibration:
        details.append(
            "This model gives no risks. Fit it again from a study with risks to get them."
        )
    paragraphs = [
        " ".join(sentences.describe_classification(overall, class_names)),
        " ".join(details),
        *_describe_subgroups(data),
    ]
    return TextSummary(headline, paragraphs, data.warnings)


def _describe_subgroups(data: ValidationReportData) -> list[str]:
    if data.subgroup_column is None:
        return []
    paragraph = [
        f"The column {quote_text(data.subgroup_column)} gives "
        f"{format_count(len(data.subgroups), 'subgroup')}."
    ]
    paragraph += sentences.describe_auc_range(data.subgroups)
    paragraph += describe_miscalibration(data.subgroups, data.class_names)
    if incomplete_subgroups := [
        quote_text(name) for name, result in data.subgroups.items() if not all(result.class_counts)
    ]:
        paragraph.append(
            f"A class is absent from {format_list(incomplete_subgroups, max_items=6)}."
        )
    return [" ".join(paragraph)]


def _build_per_class_tables(data: ValidationReportData) -> dict[str, ReportTable]:
    class_names, overall = data.class_names, data.overall
    entries = [
        ([name], scores) for name, scores in zip(class_names, overall.class_scores, strict=True)
    ]
    validation_tables = ValidationTables("Each class", ["Class"], entries, ONE_VS_REST_NOTE, ["f1"])
    note = f"They are all the rows of {data.file_name}."
    tables = {
        f"{VALIDATION_FILE_PREFIX}-classes": validation_tables.build_scores_table(),
        f"{VALIDATION_FILE_PREFIX}-confusion": build_confusion_table(
            "Confusion matrix",
            overall.confusion_matrix,
            class_names,
            note,
            is_weighted=overall.is_weighted,
        ),
    }
    if overall.calibration:
        tables[f"{VALIDATION_FILE_PREFIX}-class-risks"] = (
            validation_tables.build_calibration_table()
        )
    return tables


def write_validation_report(data: ValidationReportData, output_directory: Path) -> None:
    """Write validation.html, the validation CSV files, tables/* and figures/*.

    Parameters
    ----------
    data : ValidationReportData
        The overall and subgroup scores.
    output_directory : Path
        Directory to write to.
    """
    metrics = get_metrics(specs=data.metric_specs)
    rows = [["", "", *build_validation_cells(data.overall, metrics)]]
    rows += [
        [data.subgroup_column, subgroup, *build_validation_cells(result, metrics)]
        for subgroup, result in data.subgroups.items()
    ]
    write_safe_csv(
        output_directory / f"{VALIDATION_FILE_PREFIX}.csv",
        ["by", "value", *list_validation_columns(metrics)],
        rows,
    )
    if data.overall.class_scores:
        class_rows = map(build_class_cells, data.class_names, data.overall.class_scores)
        write_safe_csv(
            output_directory / f"{VALIDATION_FILE_PREFIX}-classes.csv",
            list_class_columns(),
            class_rows,
        )

    entries = [
        (["(all rows)"], data.overall),
        *(([subgroup], result) for subgroup, result in data.subgroups.items()),
    ]
    note = "The model is taken as it is. The intervals allow for the luck of these rows only."
    if any(result.unit_kind == "rows of few groups" for result in data.subgroups.values()):
        note += " Where a part has few groups, they hold for those groups alone."
    validation_tables = ValidationTables(
        f"On {data.file_name}", [data.subgroup_column or "Part"], entries, note, data.metric_specs
    )
    tables = {VALIDATION_FILE_PREFIX: validation_tables.build_scores_table()}
    if data.overall.calibration:
        tables[f"{VALIDATION_FILE_PREFIX}-risks"] = validation_tables.build_calibration_table()
    if data.overall.class_scores:
        tables |= _build_per_class_tables(data)
    for stem, table in tables.items():
        write_table(table, output_directory / "tables", stem)

    plotted_results = {VALIDATION_FILE_PREFIX: ("All rows", data.overall)}
    complete_subgroups = [
        subgroup for subgroup, result in data.subgroups.items() if all(result.class_counts)
    ]
    subgroups_by_size = sorted(
        complete_subgroups, key=lambda subgroup: -sum(data.subgroups[subgroup].class_counts)
    )
    for subgroup in subgroups_by_size[:_MAX_SUBGROUP_FIGURES]:
        plotted_results[make_file_stem(VALIDATION_FILE_PREFIX, subgroup)] = (
            f"{data.subgroup_column}: {subgroup}",
            data.subgroups[subgroup],
        )
    figures = {}
    if all(data.overall.class_counts):
        with use_figure_style(" ".join(label for label, _ in plotted_results.values())):
            for stem, (label, result) in plotted_results.items():
                save_figure(
                    plot_validation_curves({label: result}, {label: get_line_style(0)}),
                    output_directory / "figures",
                    stem,
                )
                figures[stem] = embed_figure(
                    output_directory / "figures" / f"{stem}.png", f"{label}."
                )
    if data.overall.class_scores:
        stem, class_names = f"{VALIDATION_FILE_PREFIX}.confusion", data.class_names
        with use_figure_style(" ".join([data.file_name, *class_names])):
            figure = plot_confusion_matrix(
                data.file_name, data.overall.confusion_matrix, class_names
            )
            save_figure(figure, output_directory / "figures", stem)
        caption = "What the rows of each class are called, in per cent of the class."
        figures[stem] = embed_figure(output_directory / "figures" / f"{stem}.png", caption)
    write_html_page(
        output_directory / f"{VALIDATION_FILE_PREFIX}.html",
        "validation.html",
        title=f"{data.model_name} on {data.file_name}",
        summary=summarize_validation(data),
        prefix=VALIDATION_FILE_PREFIX,
        subgroup_column=data.subgroup_column,
        subgroup_stems=[stem for stem in plotted_results if stem != VALIDATION_FILE_PREFIX],
        omitted_subgroup_count=len(subgroups_by_size[_MAX_SUBGROUP_FIGURES:]),
        figures=figures,
        tables=tables,
    )
