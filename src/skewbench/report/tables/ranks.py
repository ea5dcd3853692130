"""Tables that compare methods across all datasets."""

from collections import Counter

import numpy as np

from skewbench.evaluation.ranking import Ranking, Verdict
from skewbench.report.formatting import format_p_value_clause
from skewbench.report.study_results import StudyResults
from skewbench.report.tables.table import (
    ReportTable,
    Row,
    make_number_cell,
    make_p_value_cell,
    make_score_cell,
)
from skewbench.report.text.failures import describe_failure_ranking

_TOO_FEW_RESULTS_NOTE = "No two methods have scores on the same two datasets."


def build_mean_ranks_table(results: StudyResults) -> ReportTable:
    multi_dataset = results.multi_dataset_comparison
    header = ["Method", "Mean rank", "Mean score", "Best on", "Worse on"]
    if multi_dataset is None:
        return ReportTable("Ranks over the datasets", header, [], _TOO_FEW_RESULTS_NOTE)
    rankings = [results.rankings[dataset] for dataset in multi_dataset.datasets]
    rows: list[Row] = [
        [
            method,
            make_number_cell(rank, ".2f"),
            make_score_cell(results.metric, mean),
            sum(method in ranking.best_methods for ranking in rankings),
            sum(
                ranking.get_reference_verdict(method) == "worse"
                for ranking in rankings
                if method in ranking.ranked_methods
            ),
        ]
        for method, rank, mean in zip(
            multi_dataset.methods, multi_dataset.mean_ranks, multi_dataset.mean_scores, strict=True
        )
    ]
    note = (
        f"By {results.metric.display_name} over {len(rankings)} datasets; rank 1 is best. "
        "The last columns count the datasets "
        "where a method scores best, and where it is reliably worse than the best."
    )
    if len(multi_dataset.methods) > 2:
        note += (
            f" Friedman's test: {format_p_value_clause(multi_dataset.compute_friedman_p_value())}."
        )
    if multi_dataset.failure_counts:
        note += f" {describe_failure_ranking(results.metric)}"
    return ReportTable("Ranks over the datasets", header, rows, note)


def _get_pair_verdict(ranking: Ranking, method_a: str, method_b: str) -> Verdict:
    """Return the verdict of `method_a` against `method_b`. A score beats a missing score."""
    if method_a in ranking.ranked_methods and method_b in ranking.ranked_methods:
        return ranking.get_verdict(method_a, method_b)
    if method_a in ranking.ranked_methods:
        return "better"
    return "worse" if method_b in ranking.ranked_methods else "untested"


def build_pairwise_tests_table(results: StudyResults) -> ReportTable:
    multi_dataset = results.multi_dataset_comparison
    header = ["Method", "Against", "Mean difference", "Ahead", "Equal", "Behind"]
    header += ["Wins", "Ties", "Losses", "Wilcoxon p", "Holm p"]
    if multi_dataset is None:
        return ReportTable("Pairs over the datasets", header, [], _TOO_FEW_RESULTS_NOTE)
    means = dict(zip(multi_dataset.methods, multi_dataset.mean_scores, strict=True))
    rows: list[Row] = []
    for (method_a, method_b), p_values in multi_dataset.wilcoxon_p_values.items():
        differences = multi_dataset.compute_differences(method_a, method_b)
        sign_counts = [int(np.sum(np.sign(differences) == sign)) for sign in (1, 0, -1)]
        verdict_counts = Counter(
            _get_pair_verdict(results.rankings[dataset], method_a, method_b)
            for dataset in multi_dataset.datasets
        )
        win_count, loss_count = verdict_counts["better"], verdict_counts["worse"]
        outcome_counts = [win_count, len(differences) - win_count - loss_count, loss_count]
        difference_cell = make_score_cell(results.metric, means[method_a] - means[method_b], "+")
        rows.append(
            [
                method_a,
                method_b,
                difference_cell,
                *sign_counts,
                *outcome_counts,
                *map(make_p_value_cell, p_values),
            ]
        )
    note = (
        "Ahead, equal and behind count datasets by mean score; wins, ties and losses count them "
        "by their verdict. Wilcoxon's signed-rank test takes one mean per dataset."
    )
    if multi_dataset.failure_counts:
        note += f" {describe_failure_ranking(results.metric)}"
    if len(multi_dataset.datasets) < multi_dataset.get_min_dataset_count():
        note += (
            f" With this many pairs no Holm p-value can fall below 0.05 on fewer than "
            f"{multi_dataset.get_min_dataset_count()} datasets."
        )
    return ReportTable("Pairs over the datasets", header, rows, note)
