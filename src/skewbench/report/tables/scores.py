"""Tables of scores and verdicts on each dataset."""

from dataclasses import replace

from skewbench.evaluation.ranking import Ranking
from skewbench.evaluation.study_description import SweepEntry, list_multiclass_datasets
from skewbench.metrics.base import Metric
from skewbench.report.formatting import (
    MISSING_TEXT,
    capitalize_first,
    format_list,
    format_metric_label,
    format_scaled_estimate,
    get_display_scale,
)
from skewbench.report.study_results import StudyResults
from skewbench.report.tables.table import (
    Cell,
    ReportTable,
    Row,
    make_interval_cells,
    make_p_value_cell,
    make_score_cell,
)
from skewbench.report.text import split_design

_INTERVAL_HEADERS = ["95% from", "95% to"]
_BEATS_CHANCE_LABELS = {True: "yes", False: "not shown", None: "untested"}


def build_scores_table(results: StudyResults) -> ReportTable:
    metric, rankings = results.metric, results.rankings
    rows: list[Row] = [
        [
            method,
            *(_make_marked_score_cell(metric, ranking, method) for ranking in rankings.values()),
        ]
        for method in results.description["methods"]
    ]
    note = "Means over repeats. Nothing was tested."
    if any(ranking.is_better_than_chance for ranking in rankings.values()):
        note = "In brackets, the 95% interval. Bold: best. †: not separated from the best."
        if results.description["control"]:
            note += " That mark allows for all pairs, not only those with the control."
    unranked_datasets = [
        dataset for dataset, ranking in rankings.items() if ranking.is_at_chance_level
    ]
    if chance_datasets := [
        dataset for dataset in unranked_datasets if results.is_at_chance(dataset)
    ]:
        note += f" No method beats chance on {format_list(chance_datasets)}."
    if auc_only_datasets := [
        dataset for dataset in unranked_datasets if dataset not in chance_datasets
    ]:
        note += (
            f" On {format_list(auc_only_datasets)}, a method beats chance by ROC AUC, but none "
            "does at its decision threshold."
        )
    note = " ".join([note, *split_design.describe_grouping(results.description)])
    return ReportTable(format_metric_label(metric), ["Method", *rankings], rows, note)


def _make_marked_score_cell(metric: Metric, ranking: Ranking, method: str) -> Cell:
    if method not in ranking.ranked_methods:
        return Cell("", MISSING_TEXT)
    estimate, verdict = ranking.estimates[method], ranking.get_reference_verdict(method)
    mark = "† " if verdict == "not separated" else ""
    text = mark + format_scaled_estimate(metric, estimate)
    return Cell(get_display_scale(metric) * estimate.score, text, is_bold=verdict == "best")


def build_ranking_table(results: StudyResults) -> ReportTable:
    secondary_metrics = [
        results.metrics[name] for name in ("sensitivity", "specificity", "roc_auc")
    ]
    secondary_metrics = [
        metric for metric in secondary_metrics if metric.name != results.metric.name
    ]
    rows: list[Row] = []
    for dataset, ranking in results.rankings.items():
        threshold_failures = results.find_threshold_failures(dataset)
        for method in ranking.ranked_methods:
            estimates = results.runs[dataset, method].estimates
            rows.append(
                [
                    dataset,
                    method,
                    results.get_classifier_name(dataset, method),
                    *make_interval_cells(results.metric, ranking.estimates[method]),
                    *(
                        make_score_cell(metric, estimates[metric.name].score)
                        for metric in secondary_metrics
                    ),
                    "by ROC AUC only"
                    if method in threshold_failures
                    else _BEATS_CHANCE_LABELS[ranking.is_better_than_chance.get(method)],
                ]
            )
    header = [
        "Dataset",
        "Method",
        "Classifier",
        format_metric_label(results.metric),
        *_INTERVAL_HEADERS,
    ]
    header += [*map(format_metric_label, secondary_metrics), "Beats chance"]
    note = (
        "Each interval holds for its own score. Two that overlap can still belong to methods that "
        "differ, since all are tested on the same rows."
    )
    return ReportTable("The methods in order", header, rows, note)


def build_verdicts_table(results: StudyResults) -> ReportTable:
    rows: list[Row] = []
    for dataset, scores in results.dataset_scores.items():
        ranking = scores.control_ranking or results.rankings[dataset]
        if scores.control_ranking:
            pairs = list(ranking.pair_indices)
        else:
            pairs = [
                (method, ranking.reference_method)
                for method in ranking.ranked_methods
                if method != ranking.reference_method
            ]
        for method, reference in pairs:
            comparison = ranking.get_comparison(method, reference)
            differences = (
                comparison.difference,
                comparison.difference_low,
                comparison.difference_high,
            )
            cells = [make_score_cell(results.metric, difference, "+") for difference in differences]
            verdict = ranking.get_verdict(method, reference)
            p_value_cell = replace(
                make_p_value_cell(comparison.p_adjusted), is_bold=verdict in ("better", "worse")
            )
            rows.append([dataset, method, reference, *cells, p_value_cell, verdict])
    header = [
        "Dataset",
        "Method",
        "Against",
        "Difference",
        *_INTERVAL_HEADERS,
        "Adjusted p",
        "Verdict",
    ]
    reference_label, family, verdict_phrase = "best", "all pairs of methods", "is worse"
    if results.description["control"]:
        reference_label, family, verdict_phrase = "control", "the pairs with the control", "differs"
    note = (
        f"{format_metric_label(results.metric)}, method minus {reference_label}. Intervals and "
        f"p-values allow for {family} on the dataset. A method {verdict_phrase} if its interval "
        "leaves out 0, unless no method beats chance by this metric."
    )
    return ReportTable(f"Each method against the {reference_label}", header, rows, note)


def build_metrics_table(results: StudyResults) -> ReportTable:
    runs = results.runs
    metrics = [
        metric
        for metric in results.metrics.values()
        if not metric.needs_calibration
        or any(run.calibration or run.uncalibrated for run in runs.values())
        if not metric.is_opt_in or metric.name == results.metric.name
    ]
    rows: list[Row] = [
        [
            *run_key,
            *(make_score_cell(metric, run.estimates[metric.name].score) for metric in metrics),
        ]
        for run_key, run in runs.items()
    ]
    fold_mean_names = format_list(metric.display_name for metric in metrics if metric.is_fold_mean)
    notes = [
        "Means over repeats, times 100; summary.csv has their intervals. "
        f"{capitalize_first(fold_mean_names)} are averaged over test folds; the others pool the "
        "folds of a repeat. Average precision is a leave-one-out estimate, and pools only small "
        "folds."
    ]
    if unscaled_names := [metric.display_name for metric in metrics if not metric.is_percentage]:
        notes.append(f"Not multiplied: {format_list(unscaled_names)}.")
    if lower_is_better_names := [
        metric.display_name for metric in metrics if not metric.higher_is_better
    ]:
        notes.append(f"Better when lower: {format_list(lower_is_better_names)}.")
    if list_multiclass_datasets(results.description):
        notes.append("With several classes, one that needs a positive class is its mean over them.")
    if uncalibrated_methods := dict.fromkeys(
        method for (_, method), run in runs.items() if run.uncalibrated and not run.calibration
    ):
        notes.append(
            "The losses are those of the classifier's own probabilities, without calibration, for "
            f"{format_list(uncalibrated_methods, max_items=6)}."
        )
    header = ["Dataset", "Method", *(capitalize_first(metric.display_name) for metric in metrics)]
    return ReportTable("All metrics", header, rows, " ".join(notes))


def build_sweep_table(results: StudyResults, sweep: SweepEntry) -> ReportTable:
    metric = results.metric
    rows: list[Row] = [
        [
            dataset,
            value,
            *make_interval_cells(metric, estimate),
            make_score_cell(metric, estimate.sd),
        ]
        for dataset in results.dataset_scores
        for value, estimate in results.get_sweep_estimates(sweep, dataset).items()
    ]
    header = ["Dataset", sweep["parameter"], format_metric_label(metric), *_INTERVAL_HEADERS, "SD"]
    title = f"Sweep of {sweep['parameter']} in {sweep['method']}"
    return ReportTable(title, header, rows, "SD: standard deviation between repeats.")
