"""Format rankings and summaries for the terminal."""

from textwrap import fill

from skewbench.evaluation.ranking import Ranking
from skewbench.report.formatting import (
    format_metric_label,
    format_scaled_estimate,
    format_scaled_score,
    replace_unprintable,
)
from skewbench.report.study_results import StudyResults
from skewbench.report.tables import control_comparison
from skewbench.report.text.failures import list_failure_messages
from skewbench.report.text.summary import TextSummary
from skewbench.utils.formatting import format_count

_MAX_DETAILED_DATASETS = 3
_MAX_LINES = 20
_MAX_FAILURES = 3


def format_terminal_report(
    results: StudyResults,
    dataset_summaries: dict[str, TextSummary],
    overall_summary: TextSummary | None,
) -> str:
    blocks = []
    if failure_messages := list_failure_messages(results):
        blocks.append(_format_bullets("Failed:", failure_messages))
    if len(dataset_summaries) <= _MAX_DETAILED_DATASETS:
        for dataset, summary in dataset_summaries.items():
            blocks += [_format_ranking(results, dataset), format_text_summary(summary)]
    else:
        blocks.append(
            _format_bullets(
                "By dataset:", [summary.headline for summary in dataset_summaries.values()]
            )
        )
        warnings = [
            f"{name}: {text}"
            for name, summary in dataset_summaries.items()
            for text in summary.warnings
        ]
        blocks += [_format_bullets("Bear in mind:", warnings), _format_mean_ranks(results)]
    blocks.append(_format_control_comparison(results))
    if overall_summary:
        blocks.append(format_text_summary(overall_summary))
    return _join_blocks(blocks)


def format_large_terminal_report(results: StudyResults, overall_summary: TextSummary) -> str:
    failure_messages = list_failure_messages(results)
    title = f"{format_count(len(failure_messages), 'run')} failed:"
    return _join_blocks(
        [
            _format_bullets(title, failure_messages, _MAX_FAILURES),
            _format_control_comparison(results),
            format_text_summary(overall_summary),
        ]
    )


def _join_blocks(blocks: list[str]) -> str:
    return "\n\n".join(block for block in blocks if block) + "\n"


def _format_control_comparison(results: StudyResults) -> str:
    if (comparison := results.main_comparison) is None:
        return ""
    table = control_comparison.build_full_comparison_table(results, comparison)
    top_methods = control_comparison.select_top_methods(comparison, _MAX_LINES)
    rows = [[cell.text for cell in row] for row in table.rows]
    # Move `top_methods` first, so that truncation never drops the control.
    rows.sort(key=lambda row: row[0] not in top_methods)
    return _format_columns(f"{table.title}:", table.header, rows)


def format_text_summary(summary: TextSummary) -> str:
    return "\n\n".join(
        filter(
            None, [_format_paragraphs(summary), _format_bullets("Bear in mind:", summary.warnings)]
        )
    )


def _format_ranking(results: StudyResults, dataset: str) -> str:
    ranking, metric = results.rankings[dataset], results.metric
    rows = []
    for method in ranking.ranked_methods:
        rank = 1 + sum(
            ranking.get_signed_score(other) > ranking.get_signed_score(method)
            for other in ranking.ranked_methods
        )
        score = format_scaled_estimate(metric, ranking.estimates[method])
        classifier = results.get_classifier_name(dataset, method)
        rows.append(
            [
                str(rank),
                method,
                classifier,
                score,
                _describe_method_verdict(results, dataset, method),
            ]
        )
    label = format_metric_label(metric)
    if ranking.is_better_than_chance:
        label += ", 95% interval"
    return _format_columns(f"{dataset}:", ["", "method", "classifier", label, ""], rows)


def _describe_method_verdict(results: StudyResults, dataset: str, method: str) -> str:
    ranking, control = results.rankings[dataset], results.description["control"]
    verdict: str = ranking.get_reference_verdict(method)
    if control and (control_ranking := results.dataset_scores[dataset].control_ranking):
        verdict = _describe_control_verdict(control_ranking, method, control["against"])
    if method in results.find_threshold_failures(dataset):
        problem = "beats chance by ROC AUC, but not at its threshold"
        return problem if ranking.is_at_chance_level else f"{verdict}; {problem}"
    if ranking.is_at_chance_level and not results.is_at_chance(dataset) and verdict == "no signal":
        return "may be guessing"
    if ranking.is_better_than_chance.get(method) is False and not ranking.is_at_chance_level:
        return f"{verdict}; may be guessing"
    return verdict


def _describe_control_verdict(
    control_ranking: Ranking, method: str, references: dict[str, str]
) -> str:
    if method in references.values():
        return "control"
    if (reference := references.get(method)) is None or reference not in control_ranking.estimates:
        return "untested"
    return f"against {reference}: {control_ranking.get_verdict(method, reference)}"


def _format_mean_ranks(results: StudyResults) -> str:
    multi_dataset, metric = results.multi_dataset_comparison, results.metric
    if multi_dataset is None or results.main_comparison:
        return ""
    rows = [
        [f"{rank:.2f}", method, format_scaled_score(metric, mean)]
        for method, rank, mean in zip(
            multi_dataset.methods, multi_dataset.mean_ranks, multi_dataset.mean_scores, strict=True
        )
    ]
    header = ["mean rank", "method", f"mean {metric.display_name}"]
    return _format_columns(f"Over {len(multi_dataset.datasets)} datasets:", header, rows)


def _format_columns(title: str, header: list[str], rows: list[list[str]]) -> str:
    if not rows:
        return ""
    cells = [[replace_unprintable(cell) for cell in row] for row in [header, *rows[:_MAX_LINES]]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    return "\n".join(
        [replace_unprintable(title), *lines, *_format_overflow_lines(len(rows), _MAX_LINES)]
    )


def _format_bullets(title: str, items: list[str], max_items: int = _MAX_LINES) -> str:
    if not items:
        return ""
    lines = [_wrap_text(item, "- ", "  ") for item in items[:max_items]]
    return "\n".join([title, *lines, *_format_overflow_lines(len(items), max_items)])


def _format_overflow_lines(item_count: int, max_items: int) -> list[str]:
    return (
        [f"  and {item_count - max_items:,} more, in the report"] if item_count > max_items else []
    )


def _format_paragraphs(summary: TextSummary) -> str:
    return "\n\n".join(map(_wrap_text, [summary.headline, *summary.paragraphs]))


def _wrap_text(text: str, initial_indent: str = "", subsequent_indent: str = "") -> str:
    return fill(
        replace_unprintable(text),
        80,
        initial_indent=initial_indent,
        subsequent_indent=subsequent_indent,
        break_on_hyphens=False,
        break_long_words=False,
    )
