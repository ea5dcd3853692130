"""Summarize the results across datasets."""

from collections import defaultdict
from math import isnan
from typing import TYPE_CHECKING

from skewbench.evaluation.ranking import ALPHA
from skewbench.report.formatting import format_list, format_p_value_clause, format_score
from skewbench.report.study_results import StudyResults
from skewbench.report.text.control_summary import summarize_control_comparison
from skewbench.report.text.failures import describe_failure_ranking
from skewbench.report.text.summary import TextSummary
from skewbench.utils.formatting import format_count

if TYPE_CHECKING:
    from skewbench.evaluation.rank_tests import MultiDatasetComparison


def summarize_all_datasets(results: StudyResults) -> TextSummary | None:
    """Build the summary across datasets. Return None if there are too few results to compare."""
    multi_dataset = results.multi_dataset_comparison
    if multi_dataset is None:
        return None
    dataset_count = len(multi_dataset.datasets)
    if all(results.is_at_chance(dataset) for dataset in multi_dataset.datasets):
        return TextSummary(
            f"On none of the {dataset_count} datasets does a method beat chance.", []
        )
    if all(results.rankings[dataset].is_at_chance_level for dataset in multi_dataset.datasets):
        auc_significant_datasets = [
            dataset for dataset in multi_dataset.datasets if not results.is_at_chance(dataset)
        ]
        return TextSummary(
            f"On {len(auc_significant_datasets)} of the {dataset_count} datasets a method ranks "
            "the cases better than chance, but on none does its decision threshold separate the "
            "classes.",
            [],
        )
    best_method, *other_methods = multi_dataset.methods
    top_methods = multi_dataset.methods[
        : sum(multi_dataset.mean_ranks == multi_dataset.mean_ranks[0])
    ]
    headline = (
        f"Over {dataset_count} datasets, {format_list(top_methods, max_items=6)} "
        f"{'has' if len(top_methods) == 1 else 'share'} the best mean rank"
    )
    nonsignificant_datasets = [
        dataset
        for dataset in multi_dataset.datasets
        if results.rankings[dataset].is_better_than_chance.get(best_method) is False
    ]
    chance_sentences = []
    auc_only_datasets = [
        dataset
        for dataset in nonsignificant_datasets
        if best_method in results.find_threshold_failures(dataset)
    ]
    if chance_datasets := [
        dataset for dataset in nonsignificant_datasets if dataset not in auc_only_datasets
    ]:
        chance_sentences.append(
            f"On {format_list(chance_datasets, max_items=6)}, {best_method} is not shown to beat "
            "chance."
        )
    if auc_only_datasets:
        chance_sentences.append(
            f"On {format_list(auc_only_datasets, max_items=6)}, {best_method} beats chance by ROC "
            "AUC, but not at its decision threshold."
        )
    if comparison := results.main_comparison:
        return summarize_control_comparison(
            results, comparison, chance_sentences + _list_limitations(results, multi_dataset)
        )
    if 2 * len(nonsignificant_datasets) > dataset_count:
        qualifier = " at its decision threshold" if auc_only_datasets else ""
        headline += f", but on most of them it is not shown to beat chance{qualifier}."
    elif all(multi_dataset.is_significantly_better(best_method, other) for other in other_methods):
        headline += " and is the clear winner."
    else:
        headline += ", but no method is shown to beat all others."
    details = [
        *_describe_mean_ranks(results, multi_dataset),
        _describe_pairwise_tests(multi_dataset),
        *chance_sentences,
    ]
    return TextSummary(headline, [" ".join(details + _list_limitations(results, multi_dataset))])


def _describe_mean_ranks(
    results: StudyResults, multi_dataset: "MultiDatasetComparison"
) -> list[str]:
    metric, ranks = results.metric, multi_dataset.mean_ranks
    formatted_means = [format_score(metric, mean) for mean in multi_dataset.mean_scores]
    signed_means = {
        index: metric.sign * mean
        for index, mean in enumerate(multi_dataset.mean_scores)
        if not isnan(mean)
    }
    sentences = [
        f"Among {len(ranks)} methods, {multi_dataset.methods[0]} ranks {ranks[0]:.2f} on average, "
        f"with a mean {metric.display_name} of {formatted_means[0]}; {multi_dataset.methods[1]} "
        f"comes next, at {ranks[1]:.2f} and {formatted_means[1]}."
    ]
    if (best_index := max(signed_means, key=signed_means.__getitem__, default=0)) > 1:
        sentences.append(
            f"The best mean score, {formatted_means[best_index]}, is that of "
            f"{multi_dataset.methods[best_index]}."
        )
    if len(ranks) > 2:
        p_value = multi_dataset.compute_friedman_p_value()
        conclusion = (
            "the methods do not all rank alike" if p_value < ALPHA else "the ranks could be chance"
        )
        sentences.append(f"By Friedman's test {conclusion} ({format_p_value_clause(p_value)}).")
    return sentences


def _list_limitations(results: StudyResults, multi_dataset: "MultiDatasetComparison") -> list[str]:
    sentences, entries = [], results.description["datasets"]
    if unranked_methods := [
        method for method in results.description["methods"] if method not in multi_dataset.methods
    ]:
        sentences.append(
            f"Not ranked, for lack of results: {format_list(unranked_methods, max_items=6)}."
        )
    if unscored_datasets := [
        dataset for dataset in entries if dataset not in multi_dataset.datasets
    ]:
        sentences.append(
            "Left out, as no method has a score there: "
            f"{format_list(unscored_datasets, max_items=6)}."
        )
    if multi_dataset.failure_counts:
        failure_phrases = (
            f"{method} on {format_count(failure_count, 'dataset')}"
            for method, failure_count in multi_dataset.failure_counts.items()
        )
        sentences.append(f"Without a score: {format_list(failure_phrases, max_items=6)}.")
        sentences.append(describe_failure_ranking(results.metric))
    leakage_datasets = [
        dataset
        for dataset in multi_dataset.datasets
        if any(finding["name"] == "target-leakage" for finding in entries[dataset]["findings"])
    ]
    if leakage_datasets:
        sentences.append(
            f"In {format_list(leakage_datasets, max_items=6)}, a column seems to give the label "
            "away."
        )
    datasets_by_checksum = defaultdict(list)
    for dataset in multi_dataset.datasets:
        datasets_by_checksum[entries[dataset]["sha256"]].append(dataset)
    sentences += [
        f"The datasets {format_list(names, max_items=6)} come from one file, so they are not "
        "independent evidence."
        for names in datasets_by_checksum.values()
        if len(names) > 1
    ]
    return sentences


def _describe_pairwise_tests(multi_dataset: "MultiDatasetComparison") -> str:
    best_method, *other_methods = multi_dataset.methods
    if len(multi_dataset.datasets) < multi_dataset.get_min_dataset_count():
        return (
            "There are too few datasets to show that any one method beats another in general: "
            "Wilcoxon's test with Holm's adjustment needs at least "
            f"{multi_dataset.get_min_dataset_count()} for {len(multi_dataset.methods)} methods."
        )
    worse_methods = [
        other
        for other in other_methods
        if multi_dataset.is_significantly_better(best_method, other)
    ]
    unseparated_methods = [other for other in other_methods if other not in worse_methods]
    clauses = []
    if worse_methods:
        clauses.append(f"is reliably better than {format_list(worse_methods, max_items=6)}")
    if unseparated_methods:
        clauses.append(
            f"is not shown to be better than {format_list(unseparated_methods, 'or', max_items=6)}"
        )
    return f"By Wilcoxon's test with Holm's adjustment, {best_method} {', and '.join(clauses)}."
