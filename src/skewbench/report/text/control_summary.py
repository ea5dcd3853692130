"""Summarize the comparison of each method with a reference method across datasets."""

from typing import TYPE_CHECKING

from skewbench.report.formatting import format_list, format_p_value_clause, format_score
from skewbench.report.manifest import AXIS_NOUNS, get_plural_axis_noun
from skewbench.report.study_results import StudyResults
from skewbench.report.text.summary import TextSummary
from skewbench.utils.formatting import format_count

if TYPE_CHECKING:
    from skewbench.evaluation.control_comparison import ControlComparison


def summarize_control_comparison(
    results: StudyResults, comparison: "ControlComparison", limitations: list[str]
) -> TextSummary:
    sentences = [describe_axis_averaging(results, comparison)] if comparison.axis else []
    sentences += [
        _describe_top_method(comparison),
        *_describe_verdicts(comparison),
        *_describe_statistical_power(comparison),
    ]
    paragraphs = [" ".join(sentences)]
    if comparison.axis and (method_comparison := results.method_comparison):
        paragraphs.append(
            " ".join(
                [
                    _describe_top_method(method_comparison),
                    *_describe_verdict_counts(method_comparison),
                ]
            )
        )
    warnings = [
        *_list_failed_control_warnings(comparison),
        *limitations,
        *_list_unpaired_method_warnings(results),
        *_list_dataset_warnings(results),
    ]
    return TextSummary(
        f"Over {len(comparison.multi_dataset.datasets)} datasets, "
        f"{_describe_main_result(comparison)}.",
        paragraphs,
        warnings,
    )


def _describe_main_result(comparison: "ControlComparison") -> str:
    better_count = len(comparison.list_with_verdict("better"))
    worse_count = len(comparison.list_with_verdict("worse"))
    noun, test_count = AXIS_NOUNS[comparison.axis], len(comparison.paired_tests)
    if comparison.control is None:
        return (
            f"{comparison.multi_dataset.methods[0]} is first in mean rank, and is shown to beat "
            f"{worse_count} of {format_count(test_count, f'other {noun}')}"
        )
    control = f"the control ({comparison.control})"
    if not test_count:
        return f"nothing could be tested against {control}, for lack of results"
    if not better_count and not worse_count:
        return f"no {noun} is shown to differ from {control}"
    return (
        f"{better_count} of {format_count(test_count, noun)} did reliably better than {control}, "
        f"and {worse_count} did reliably worse"
    )


def _describe_top_method(comparison: "ControlComparison") -> str:
    multi_dataset = comparison.multi_dataset
    top_method, ranks = multi_dataset.methods[0], multi_dataset.mean_ranks
    tied_methods = multi_dataset.methods[1 : sum(ranks == ranks[0])]
    tie_clause = f", shared with {format_list(tied_methods, max_items=4)}" if tied_methods else ""
    mean = format_score(multi_dataset.metric, multi_dataset.mean_scores[0])
    sentence = (
        f"Of {len(ranks)} {get_plural_axis_noun(comparison.axis)}, {top_method} has the best "
        "mean rank, "
        f"{ranks[0]:.2f}{tie_clause}; its mean {multi_dataset.metric.display_name} is {mean}."
    )
    if paired_test := comparison.paired_tests.get(top_method):
        sentence += (
            f" Against {paired_test.reference} it wins on "
            f"{format_count(paired_test.win_count, 'dataset')}, ties on {paired_test.tie_count} "
            f"and loses on {paired_test.loss_count} (adjusted "
            f"{format_p_value_clause(paired_test.p_adjusted)})."
        )
    return sentence


def _describe_verdicts(comparison: "ControlComparison") -> list[str]:
    reference_label = "the control" if comparison.control else comparison.multi_dataset.methods[0]
    methods_by_label = {
        f"Reliably better than {reference_label}": comparison.list_with_verdict("better"),
        f"Not separated from {reference_label}": comparison.list_with_verdict("not separated"),
        f"Reliably worse than {reference_label}": comparison.list_with_verdict("worse"),
    }
    return [
        f"{label}: {format_list(names, max_items=6)}."
        for label, names in methods_by_label.items()
        if names
    ]


def _describe_verdict_counts(comparison: "ControlComparison") -> list[str]:
    if comparison.control is None or not comparison.paired_tests:
        return []
    return [
        f"Of the {len(comparison.paired_tests)} that are each set against their own version with "
        f"{comparison.control}, reliably better: {len(comparison.list_with_verdict('better'))}; "
        f"reliably worse: {len(comparison.list_with_verdict('worse'))}."
    ]


def _describe_statistical_power(comparison: "ControlComparison") -> list[str]:
    from skewbench.evaluation.rank_tests import compute_min_dataset_count

    sentences = []
    if comparison.pair_count and len(comparison.multi_dataset.datasets) < (
        min_dataset_count := compute_min_dataset_count(comparison.pair_count)
    ):
        sentences.append(
            "There are too few datasets to show any difference: Wilcoxon's test with Holm's "
            f"adjustment needs at least {min_dataset_count} for "
            f"{format_count(comparison.pair_count, 'pair')}."
        )
    if comparison.control is None and comparison.pair_count > 1:
        sentences.append(
            f"The tests allow for all {comparison.pair_count:,} pairs. A control, named before the "
            "results are seen, would need less evidence."
        )
    return sentences


def _list_failed_control_warnings(comparison: "ControlComparison") -> list[str]:
    if (
        comparison.control is None
        or comparison.control not in comparison.multi_dataset.failure_counts
    ):
        return []
    datasets = format_count(comparison.multi_dataset.failure_counts[comparison.control], "dataset")
    return [f"The control has no score on {datasets}, where any score counts as a win over it."]


def _list_unpaired_method_warnings(results: StudyResults) -> list[str]:
    description = results.description
    control = description["control"]
    unpaired_methods = [
        method for method in description["methods"] if method not in description["grid"]
    ]
    if not (control and control["axis"] and unpaired_methods):
        return []
    names = format_list(unpaired_methods, max_items=6)
    return [f"Outside the grid, and so not tested against the control: {names}."]


def _list_dataset_warnings(results: StudyResults) -> list[str]:
    """Refer to tables/answers.csv in a large study. A small study shows the warnings inline."""
    description = results.description
    flagged_datasets = [
        name for name, entry in description["datasets"].items() if entry["findings"]
    ]
    if not (description["large"] and flagged_datasets):
        return []
    return [f"tables/answers.csv has warnings about {format_list(flagged_datasets, max_items=6)}."]


def describe_axis_averaging(results: StudyResults, comparison: "ControlComparison") -> str:
    """Describe how the score of an axis value on a dataset is averaged."""
    grid_point = next(iter(results.description["grid"].values()))
    other_axes = format_list(
        get_plural_axis_noun(axis) for axis in grid_point if axis != comparison.axis
    )
    return (
        f"A {AXIS_NOUNS[comparison.axis]}'s score on a dataset is its mean over the {other_axes}."
    )
