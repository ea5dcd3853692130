"""Plot the main metric on each dataset, and each method's difference from the best."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from skewbench.evaluation.ranking import Ranking
from skewbench.evaluation.study_description import list_multiclass_datasets
from skewbench.report.figures.confusion_matrix import plot_confusion_matrix
from skewbench.report.figures.feature_importance import plot_feature_importance
from skewbench.report.figures.layout import (
    BLACK,
    BLUE,
    GRAY,
    ORANGE,
    RED,
    SKY_BLUE,
    compute_error_bars,
    compute_score_limits,
    create_panels,
    draw_placeholder,
    label_rows,
    make_placeholder_figure,
    measure_max_text_width,
    truncate_label,
)
from skewbench.report.formatting import (
    format_metric_label,
    format_scaled_estimate,
    get_display_scale,
)
from skewbench.report.manifest import make_file_stems
from skewbench.report.study_results import StudyResults, sum_confusion_matrices


class _VerdictStyle(NamedTuple):
    label: str
    bar_color: str
    color: str
    marker: str


_VERDICT_STYLES = {
    "best": _VerdictStyle("best", SKY_BLUE, BLACK, "D"),
    "not separated": _VerdictStyle("not separated from the best", "#C4E4F7", BLUE, "o"),
    "worse": _VerdictStyle("reliably worse", "#F6DCCB", RED, "s"),
    "no signal": _VerdictStyle("none beats chance by this metric", "#DDDDDD", "#777777", "X"),
    "untested": _VerdictStyle("untested", "#FFFFFF", "#777777", "v"),
}
_BAR_EDGE_STYLE: dict[str, Any] = {"edgecolor": "#777777", "linewidth": 0.5}
_PUBLISHED_MARKER_STYLE: dict[str, Any] = {
    "marker": "D",
    "markersize": 4.5,
    "color": ORANGE,
    "mec": BLACK,
    "mew": 0.5,
    "ls": "",
}
_NO_SCORE_MESSAGE = "No score could be computed."


def iter_figures(results: StudyResults) -> Iterator[tuple[str, Figure]]:
    for stem, dataset in make_file_stems("scores", results.dataset_scores).items():
        yield stem, _plot_score_bars(results, dataset)
    if len(results.description["methods"]) > 1:
        yield "differences", _plot_differences(results)
    for stem, dataset in make_file_stems(
        "confusion", list_multiclass_datasets(results.description)
    ).items():
        yield stem, _plot_dataset_confusion(results, dataset)
    if results.description["variables"]:
        for stem, dataset in make_file_stems("variables", results.dataset_scores).items():
            yield stem, plot_feature_importance(results, dataset)


def _plot_dataset_confusion(results: StudyResults, dataset: str) -> Figure:
    if (method := results.get_featured_method(dataset)) is None:
        return make_placeholder_figure(_NO_SCORE_MESSAGE)
    counts = sum_confusion_matrices(results.runs[dataset, method])
    return plot_confusion_matrix(f"{method} on {dataset}", counts, results.get_class_names(dataset))


def _get_verdict_styles(ranking: Ranking) -> dict[str, _VerdictStyle]:
    return {
        method: _VERDICT_STYLES[ranking.get_reference_verdict(method)]
        for method in ranking.ranked_methods
    }


def _plot_score_bars(results: StudyResults, dataset: str) -> Figure:
    ranking, metric = results.rankings[dataset], results.metric
    ranked_methods, styles = ranking.ranked_methods, _get_verdict_styles(ranking)
    estimates = [ranking.estimates[method] for method in ranked_methods]
    labels = [truncate_label(method) for method in ranked_methods]
    score_labels = [format_scaled_estimate(metric, estimate) for estimate in estimates]
    published_entry = results.get_published_entry(dataset)
    # A figure may be used without the table's notes, so plot only comparable published scores.
    is_comparable = results.published_results.get(
        "metric"
    ) == metric.name and not published_entry.get("other_form")
    published_scores = published_entry.get("scores", {}) if is_comparable else {}
    published_points = [
        (published_scores[name], row)
        for row, name in enumerate(ranked_methods)
        if name in published_scores
    ]

    legend: list[tuple[Artist, str]] = [
        (Patch(facecolor=style.bar_color, **_BAR_EDGE_STYLE), style.label)
        for style in _VERDICT_STYLES.values()
        if style in styles.values()
    ]
    if published_points:
        legend.append((Line2D([], [], **_PUBLISHED_MARKER_STYLE), "published"))
    figure, (axes,) = create_panels(
        [dataset],
        panel_height=0.23 * len(ranked_methods) + 0.1,
        x_label=format_metric_label(metric),
        left_margin=measure_max_text_width(labels) + 0.2,
        right_margin=measure_max_text_width(score_labels) + 0.2,
        single_panel_width=3.1,
        legend=legend,
    )
    if not ranked_methods:
        draw_placeholder(axes, _NO_SCORE_MESSAGE)
        return figure

    rows = np.arange(len(ranked_methods))
    scores, errors = compute_error_bars(metric, estimates)
    axes.barh(
        rows,
        scores,
        height=0.72,
        color=[style.bar_color for style in styles.values()],
        **_BAR_EDGE_STYLE,
    )
    axes.errorbar(scores, rows, xerr=errors, fmt="none", ecolor=BLACK, elinewidth=0.8, capsize=2)
    if published_points:
        axes.plot(
            *zip(*published_points, strict=True), clip_on=False, zorder=3, **_PUBLISHED_MARKER_STYLE
        )
    axes.set_xlim(*compute_score_limits(metric, estimates))
    label_rows(axes, labels)
    label_rows(axes, score_labels, "right")
    return figure


def _plot_differences(results: StudyResults) -> Figure:
    methods = results.description["methods"]
    labels = [truncate_label(method) for method in methods]
    used_styles = {
        style
        for ranking in results.rankings.values()
        for style in _get_verdict_styles(ranking).values()
    }
    figure, panels = create_panels(
        list(results.rankings),
        panel_height=0.155 * len(methods) + 0.1,
        x_label=f"{format_metric_label(results.metric)} minus the best method's",
        left_margin=measure_max_text_width(labels) + 0.2,
        column_spacing=0.25,
        legend=[
            (Line2D([], [], color=style.color, marker=style.marker, ms=4, ls=""), style.label)
            for style in _VERDICT_STYLES.values()
            if style in used_styles
        ],
    )
    for axes, ranking in zip(panels, results.rankings.values(), strict=True):
        is_first_column = axes.get_position().x0 == panels[0].get_position().x0
        label_rows(axes, labels if is_first_column else [""] * len(labels))
        if ranking.ranked_methods:
            _draw_difference_intervals(axes, ranking, methods, get_display_scale(results.metric))
        else:
            draw_placeholder(axes, _NO_SCORE_MESSAGE)
    return figure


def _draw_difference_intervals(
    axes: Axes, ranking: Ranking, methods: list[str], scale: int
) -> None:
    axes.spines["left"].set_visible(False)
    axes.axvline(0, color=GRAY, linewidth=0.8)
    transform = axes.get_yaxis_transform()
    axes.hlines(range(len(methods)), 0, 1, transform=transform, color="#EEEEEE", lw=0.5, zorder=0)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    for method, style in _get_verdict_styles(ranking).items():
        comparison = ranking.get_comparison(method, ranking.reference_method)
        row = methods.index(method)
        limits = [scale * comparison.difference_low, scale * comparison.difference_high]
        axes.plot(limits, [row, row], color=style.color, solid_capstyle="butt")
        axes.plot(
            scale * comparison.difference, row, style.marker, color=style.color, markersize=3.5
        )
