"""Write the tables, the text summary and the HTML report of a study."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from skewbench.evaluation.dataset_scores import DatasetScores
from skewbench.evaluation.study_description import (
    StudyDescription,
    get_main_metric,
    get_min_class_count,
    list_multiclass_datasets,
)
from skewbench.metrics.base import Metric
from skewbench.report import manifest
from skewbench.report.html_page import EmbeddedFigure, embed_figure, write_html_page
from skewbench.report.study_results import StudyImportances, StudyResults
from skewbench.report.tables import (
    calibration,
    characteristics,
    control_comparison,
    feature_importance,
    per_class,
    ranks,
    reproduction,
    scores,
    study_setup,
    summaries,
    tripod,
    validation,
)
from skewbench.report.tables.table import ReportTable
from skewbench.report.tables.writer import write_table
from skewbench.report.terminal import format_large_terminal_report, format_terminal_report
from skewbench.report.text import split_design
from skewbench.report.text.dataset_summary import summarize_dataset
from skewbench.report.text.failures import list_failure_messages
from skewbench.report.text.methods_paragraph import MethodsParagraph
from skewbench.report.text.multi_dataset_summary import summarize_all_datasets
from skewbench.report.text.summary import TextSummary
from skewbench.utils.files import write_text_atomically
from skewbench.utils.formatting import format_count

_TABLE_BUILDERS: dict[str, Callable[[StudyResults], ReportTable]] = {
    "main": control_comparison.build_main_table,
    "by-method": lambda results: control_comparison.build_full_comparison_table(
        results, results.method_comparison
    ),
    "answers": summaries.build_summaries_table,
    "failures": summaries.build_failures_table,
    "scores": scores.build_scores_table,
    "ranking": scores.build_ranking_table,
    "verdicts": scores.build_verdicts_table,
    "ranks": ranks.build_mean_ranks_table,
    "pairs-across-datasets": ranks.build_pairwise_tests_table,
    "metrics": scores.build_metrics_table,
    "risks": calibration.build_calibration_table,
    "classes": lambda results: per_class.build_per_class_tables(results).build_scores_table(),
    "class-risks": lambda results: per_class.build_per_class_tables(
        results
    ).build_calibration_table(),
    "outside-classes": lambda results: per_class.build_per_class_tables(
        results, external=True
    ).build_scores_table(),
    "net-benefit": calibration.build_net_benefit_table,
    "calibration-before": calibration.build_calibration_effect_table,
    "named-folds": lambda results: validation.build_named_fold_tables(results).build_scores_table(),
    "named-folds-risks": lambda results: validation.build_named_fold_tables(
        results
    ).build_calibration_table(),
    "outside": lambda results: validation.build_external_validation_tables(
        results
    ).build_scores_table(),
    "outside-risks": lambda results: validation.build_external_validation_tables(
        results
    ).build_calibration_table(),
    "variables": feature_importance.build_importance_table,
    "variables-by-method": feature_importance.build_importance_by_method_table,
    "odds-ratios": feature_importance.build_odds_ratios_table,
    "flow": characteristics.build_row_flow_table,
    "tripod": tripod.build_tripod_table,
    "p-values-corrected": reproduction.build_corrected_p_values_table,
    "p-values-welch": reproduction.build_welch_p_values_table,
    "claims": reproduction.build_claims_table,
    "reproduction": reproduction.build_published_scores_table,
    "reproduction-p-values": reproduction.build_published_p_values_table,
    "datasets": study_setup.build_datasets_table,
    "methods": study_setup.build_methods_table,
    "census": study_setup.build_resampling_counts_table,
    "resampling": study_setup.build_step_diagnostics_table,
    "choices": study_setup.build_best_params_table,
    "times": study_setup.build_run_time_table,
}

_UNRANKED_SUMMARY = TextSummary(
    "There is nothing to rank: that takes scores of two methods, and on two datasets.",
    ["tables/answers.csv has the answer on each dataset."],
)


def write_report(
    description: StudyDescription,
    dataset_scores: dict[str, DatasetScores],
    output_directory: Path,
    figure_directory: Path,
    importances: StudyImportances | None = None,
) -> None:
    """Write tables/*, answer.txt and report.html.

    Parameters
    ----------
    description : StudyDescription
        The datasets, methods and settings of the study.
    dataset_scores : dict of str to DatasetScores
        Scores by dataset name.
    output_directory : Path
        Directory to write to.
    figure_directory : Path
        Directory with the PNG files from `write_figures`, which report.html embeds.
    importances : StudyImportances, optional
        Feature importances by dataset and method.
    """
    results = StudyResults(description, dataset_scores, importances)
    tables = _build_tables(results)
    for stem, table in tables.items():
        write_table(table, output_directory / "tables", stem)
    overall_summary, dataset_summaries = summarize_all_datasets(results), {}
    if description["large"]:
        overall_summary = overall_summary or _UNRANKED_SUMMARY
        terminal_text = format_large_terminal_report(results, overall_summary)
    else:
        dataset_summaries = {
            dataset: summarize_dataset(results, dataset) for dataset in results.dataset_scores
        }
        terminal_text = format_terminal_report(results, dataset_summaries, overall_summary)
    write_text_atomically(output_directory / "answer.txt", terminal_text)

    write_html_page(
        output_directory / "report.html",
        "large.html" if description["large"] else "report.html",
        design=split_design.describe_study_design(description),
        description=description,
        title=results.title,
        metric=results.metric,
        multiclass_metric=_get_multiclass_metric(description),
        failures=list_failure_messages(results),
        overall_summary=overall_summary,
        dataset_summaries=dataset_summaries,
        has_significance_tests=any(
            ranking.is_better_than_chance for ranking in results.rankings.values()
        ),
        figures=_embed_figures(results, figure_directory),
        tables={stem: table for stem, table in tables.items() if table.rows},
        comparison_stems=_list_extra_comparison_stems(tables),
        optional_captions=manifest.build_optional_captions(description),
        warnings=study_setup.list_fold_warnings(results),
        methods_paragraph=MethodsParagraph(results),
        make_file_stem=manifest.make_file_stem,
        format_count=format_count,
    )


def _get_multiclass_metric(description: StudyDescription) -> Metric | None:
    """Return the main metric's multiclass variant, if it differs and the study mixes both tasks."""
    metric = get_main_metric(description)
    has_binary_and_multiclass = get_min_class_count(description) == 2 and list_multiclass_datasets(
        description
    )
    return (
        metric.with_class_count(3)
        if has_binary_and_multiclass and metric.multiclass_overrides
        else None
    )


def _build_tables(results: StudyResults) -> dict[str, ReportTable]:
    description, builders = results.description, dict(_TABLE_BUILDERS)
    if axis := manifest.get_summary_axis(description):
        builders[f"by-{manifest.AXIS_NOUNS[axis]}"] = partial(
            control_comparison.build_full_comparison_table, comparison=results.axis_comparison
        )
    for sweep in description["sweeps"]:
        builders[manifest.make_file_stem("sweep", sweep["name"])] = partial(
            scores.build_sweep_table, sweep=sweep
        )
    for stem, dataset in manifest.make_file_stems("cases", description["datasets"]).items():
        builders[stem] = partial(characteristics.build_characteristics_table, dataset=dataset)
    for dataset in list_multiclass_datasets(description):
        builders[manifest.make_file_stem("recalls", dataset)] = partial(
            per_class.build_recall_table, dataset=dataset
        )
        builders[manifest.make_file_stem("confusion", dataset)] = partial(
            per_class.build_dataset_confusion_table, dataset=dataset
        )
    return {stem: builders[stem](results) for stem in manifest.list_table_stems(description)}


def _list_extra_comparison_stems(tables: dict[str, ReportTable]) -> list[str]:
    """List the stems of the comparison tables whose rows differ from the main table's."""
    stems = [stem for noun in manifest.AXIS_NOUNS.values() if (stem := f"by-{noun}") in tables]
    return [stem for stem in stems if tables[stem].rows != tables["main"].rows]


def _embed_figures(results: StudyResults, figure_directory: Path) -> dict[str, EmbeddedFigure]:
    """Embed the figures that are not placeholders, keyed by stem."""
    if not results.runs:
        return {}
    runs = results.runs.values()
    has_calibrated = any(run.calibration for run in runs)
    has_uncalibrated = any(run.uncalibrated for run in runs)
    has_content = {
        "calibration": has_calibrated if results.description["risks"] else has_uncalibrated,
        "calibration-before": has_uncalibrated,
        "decision-curve": has_calibrated,
        "gaps": bool(results.main_comparison and results.main_comparison.paired_tests),
    }
    if results.description["large"]:  # The opt-in figures have one panel per dataset: too many.
        has_content |= dict.fromkeys(manifest.build_optional_captions(results.description), False)
    for dataset, dataset_scores in results.dataset_scores.items():
        has_content[manifest.make_file_stem("outside", dataset)] = any(
            run.external_validation for run in dataset_scores.method_results.values()
        )
        has_content[manifest.make_file_stem("confusion", dataset)] = bool(
            results.get_featured_method(dataset)
        )
        has_content[manifest.make_file_stem("variables", dataset)] = bool(
            results.get_featured_importance(dataset)
        )
    return {
        stem: embed_figure(figure_directory / f"{stem}.png", caption)
        for captions in manifest.build_figure_batches(results.description).values()
        for stem, caption in captions.items()
        if has_content.get(stem, True)
    }
