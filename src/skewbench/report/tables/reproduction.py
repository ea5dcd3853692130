"""Tables that compare a paper's scores, p-values and claims with the study's results."""

from collections.abc import Callable
from typing import Any, NamedTuple

from skewbench.evaluation.ranking import ALPHA, PairwiseComparison, Ranking, Verdict
from skewbench.metrics.base import Metric
from skewbench.metrics.registry import METRICS
from skewbench.report.formatting import format_metric_label, get_display_scale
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
from skewbench.utils.formatting import format_count


class ClaimEvidence(NamedTuple):
    """The outcome of one pairwise comparison, for the method that a claim favors."""

    has_better_mean: bool
    is_better_by_welch: bool
    verdict: Verdict


def _get_published_metric(results: StudyResults) -> Metric:
    """Return the paper's metric, which may differ from `metric` in the config."""
    return METRICS[results.published_results["metric"]]


def _format_dataset_notes(results: StudyResults) -> str:
    notes = {
        dataset: results.get_published_entry(dataset).get("note")
        for dataset in results.dataset_scores
    }
    return "".join(f" Here {dataset} {note}." for dataset, note in notes.items() if note)


def build_published_scores_table(results: StudyResults) -> ReportTable:
    metric = _get_published_metric(results)
    rows: list[Row] = []
    for dataset, ranking in results.get_rankings(metric.name).items():
        for method, published_score in (
            results.get_published_entry(dataset).get("scores", {}).items()
        ):
            if method in ranking.estimates:
                score, sd, low, high = (
                    get_display_scale(metric) * value for value in ranking.estimates[method]
                )
                score_cells = [
                    make_number_cell(value, ".2f") for value in (published_score, score, sd)
                ]
                difference_cell = make_number_cell(score - published_score, "+.2f")
                rows.append(
                    [
                        dataset,
                        method,
                        *score_cells,
                        difference_cell,
                        make_number_cell(low),
                        make_number_cell(high),
                    ]
                )
    header = ["Dataset", "Method", "Published", "Here", "SD", "Difference", "95% from", "95% to"]
    note = (
        f"{format_metric_label(metric)}. SD is between repeats; the interval is that of our score "
        f"on new rows.{_format_dataset_notes(results)}"
    )
    return ReportTable(
        f"Scores beside those of {results.published_results['citation']}", header, rows, note
    )


def build_published_p_values_table(results: StudyResults) -> ReportTable:
    metric = _get_published_metric(results)
    rows: list[Row] = []
    for dataset, ranking in results.get_rankings(metric.name).items():
        for method_a, p_values in results.get_published_entry(dataset).get("p_values", {}).items():
            for method_b, published_p_value in p_values.items():
                if method_a in ranking.estimates and method_b in ranking.estimates:
                    pair = ranking.get_comparison(method_a, method_b)
                    differences = pair.difference, pair.difference_low, pair.difference_high
                    p_value_cells = [
                        _make_published_p_value_cell(published_p_value),
                        make_p_value_cell(pair.p_welch),
                    ]
                    difference_cells = [
                        make_score_cell(metric, difference, "+") for difference in differences
                    ]
                    rows.append(
                        [
                            dataset,
                            method_a,
                            method_b,
                            *p_value_cells,
                            *difference_cells,
                            ranking.get_verdict(method_a, method_b),
                        ]
                    )
    header = ["Dataset", "Method", "Against", "Published p", "Same test here", "Difference"]
    header += ["95% from", "95% to", "Verdict"]
    note = (
        f"The paper's test is Welch's, on each repeat's {metric.display_name}. Bold: below 0.05. "
        "The difference is ours, and the verdict follows from its interval, which allows for all "
        "pairs."
    )
    return ReportTable(
        f"P-values beside those of {results.published_results['citation']}", header, rows, note
    )


def _make_published_p_value_cell(p_value: float | str) -> Cell:
    """Make a cell for a published p-value. A string is an upper bound, such as "< 2.2e-16"."""
    return (
        Cell(p_value, p_value, is_bold=True)
        if isinstance(p_value, str)
        else Cell(p_value, f"{p_value:.4g}", p_value < ALPHA)
    )


def build_corrected_p_values_table(results: StudyResults) -> ReportTable:
    note = (
        f"The corrected t-test on each fold's {_get_published_metric(results).display_name}, with "
        "Holm's adjustment over the pairs of each dataset. On imbalanced data it overstates the "
        "evidence, and it decides nothing here. Bold: below 0.05."
    )
    return _build_p_value_matrix(
        results, lambda pair: pair.p_holm, "P-values by the corrected t-test", note
    )


def build_welch_p_values_table(results: StudyResults) -> ReportTable:
    note = (
        f"Welch's t-test on each repeat's {_get_published_metric(results).display_name}, as in the "
        "SMOTE-PLS and BAM papers. Repeats reuse the same rows, so it often separates methods that "
        "are equally good: draw no conclusion from it. Bold: below 0.05."
    )
    return _build_p_value_matrix(
        results, lambda pair: pair.p_welch, "P-values by the papers' test", note
    )


def _build_p_value_matrix(
    results: StudyResults, get_p_value: Callable[[PairwiseComparison], float], title: str, note: str
) -> ReportTable:
    methods = results.description["methods"]
    rows: list[Row] = []
    for dataset, ranking in results.get_rankings(results.published_results["metric"]).items():
        for index, method_a in enumerate(methods[:-1]):
            cells = [
                make_p_value_cell(get_p_value(ranking.get_comparison(method_a, method_b)))
                if method_a in ranking.estimates and method_b in ranking.estimates
                else BLANK_CELL
                for method_b in methods[index + 1 :]
            ]
            rows.append([dataset, method_a, *[BLANK_CELL] * index, *cells])
    return ReportTable(title, ["Dataset", "Method", *methods[1:]], rows, note)


def build_claims_table(results: StudyResults) -> ReportTable:
    rows: list[Row] = []
    for claim in results.published_results["claims"]:
        evidence_by_dataset = _collect_claim_evidence(results, claim)
        if claim.get("expects") == "most significant" and evidence_by_dataset:
            pooled_evidence = [
                pair for evidence in evidence_by_dataset.values() for pair in evidence
            ]
            evidence_by_dataset = {
                format_count(len(evidence_by_dataset), "dataset"): pooled_evidence
            }
        for dataset, evidence in evidence_by_dataset.items():
            count_cells = [
                Cell(count, f"{count} of {len(evidence)}") for count in _count_wins(evidence)
            ]
            rows.append(
                [
                    claim["text"],
                    dataset,
                    *count_cells,
                    evaluate_claim(evidence, claim.get("expects")),
                ]
            )
    header = ["Claim", "Dataset", "Higher mean", "Papers' test", "Our verdict", "Outcome"]
    note = (
        "Each claim is a set of comparisons. The columns count those in which the favoured method "
        "has the higher mean, and those in which the papers' Welch test, or our verdict from the "
        "intervals, also finds it better. A claim holds if our verdicts bear it out, and is "
        "contradicted if one finds the opposite."
    )
    title = f"Do the claims of {results.published_results['citation']} hold here?"
    return ReportTable(title, header, rows, note + _format_dataset_notes(results))


def _collect_claim_evidence(
    results: StudyResults, claim: dict[str, Any]
) -> dict[str, list[ClaimEvidence]]:
    """Collect the evidence on each dataset where every method of `claim` has a score."""
    metric_name = results.published_results["metric"]
    rankings = results.get_rankings(metric_name)
    if "sweep" in claim:
        rankings = {
            dataset: scores.sweep_rankings[claim["sweep"]][metric_name]
            for dataset, scores in results.dataset_scores.items()
            if claim["sweep"] in scores.sweep_rankings
        }
    required_methods = {claim["method"], *claim["against"]}
    return {
        dataset: [
            _compare_methods(rankings[dataset], claim["method"], other)
            for other in claim["against"]
        ]
        for dataset in claim["datasets"]
        if dataset in rankings and required_methods.issubset(rankings[dataset].ranked_methods)
    }


def _compare_methods(ranking: Ranking, method_a: str, method_b: str) -> ClaimEvidence:
    has_better_mean = ranking.get_signed_score(method_a) > ranking.get_signed_score(method_b)
    return ClaimEvidence(
        has_better_mean,
        has_better_mean and ranking.get_comparison(method_a, method_b).p_welch < ALPHA,
        ranking.get_verdict(method_a, method_b),
    )


def _count_wins(evidence: list[ClaimEvidence]) -> tuple[int, int, int]:
    """Count the comparisons won by mean score, by Welch's test and by verdict."""
    win_count = sum(pair.verdict == "better" for pair in evidence)
    return (
        sum(pair.has_better_mean for pair in evidence),
        sum(pair.is_better_by_welch for pair in evidence),
        win_count,
    )


def evaluate_claim(evidence: list[ClaimEvidence], expects: str | None) -> str:
    """Return the outcome of a claim.

    `expects` is "no gain", "most significant", or None if the method must win every comparison.
    """
    better_mean_count, welch_win_count, win_count = _count_wins(evidence)
    if any(pair.verdict == "untested" for pair in evidence):
        return "untested"
    if expects == "no gain":
        return "contradicted" if win_count else "holds"
    required_count = len(evidence) // 2 + 1 if expects == "most significant" else len(evidence)
    if win_count >= required_count:
        return "holds"
    if welch_win_count >= required_count:
        return "by the papers' test only"
    if expects == "most significant":
        return "does not hold"
    if better_mean_count >= required_count:
        return "in the means only"
    return "contradicted" if any(pair.verdict == "worse" for pair in evidence) else "does not hold"
