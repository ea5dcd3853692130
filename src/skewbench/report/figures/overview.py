"""Figures that compare methods across all datasets."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from skewbench.evaluation.rank_tests import MultiDatasetComparison
from skewbench.evaluation.ranking import Estimate
from skewbench.metrics.confusion_matrix import compute_ratio
from skewbench.report.figures.control_differences import plot_control_differences
from skewbench.report.figures.layout import (
    BLACK,
    BLUE,
    COLORS,
    GRAY,
    PAGE_WIDTH,
    compute_error_bars,
    compute_score_limits,
    create_panels,
    make_placeholder_figure,
    measure_max_text_width,
    truncate_label,
)
from skewbench.report.formatting import format_metric_label, format_scaled_estimate
from skewbench.report.manifest import has_control_comparison
from skewbench.report.study_results import StudyResults

_MISSING_ESTIMATE = Estimate(np.nan, np.nan, np.nan, np.nan)


def iter_figures(results: StudyResults) -> Iterator[tuple[str, Figure]]:
    methods, datasets = results.description["methods"], results.description["datasets"]
    use_bar_chart = len(methods) <= len(COLORS) and len(datasets) <= 8
    if not results.description["large"]:
        yield "comparison", _plot_grouped_bars(results) if use_bar_chart else _plot_heatmap(results)
    if has_control_comparison(results.description):
        yield "gaps", plot_control_differences(results.main_comparison)
    elif len(methods) > 1:
        yield "critical-difference", _plot_critical_difference(results.multi_dataset_comparison)


def _plot_grouped_bars(results: StudyResults) -> Figure:
    methods, datasets = results.description["methods"], list(results.dataset_scores)
    colors = dict(zip(methods, (GRAY, *COLORS[1:]), strict=False))
    labels = [truncate_label(dataset, 24) for dataset in datasets]
    rotate_labels = (measure_max_text_width(labels) + 0.05) * len(labels) > PAGE_WIDTH - 0.7
    figure, (axes,) = create_panels(
        [""],
        panel_height=2.4,
        y_label=format_metric_label(results.metric),
        single_panel_width=PAGE_WIDTH - 0.7,
        bottom_margin=0.2 + measure_max_text_width(labels) if rotate_labels else 0.25,
        legend=[(Patch(color=color), truncate_label(method)) for method, color in colors.items()],
    )
    bar_width = 0.8 / len(methods)
    for index, (method, color) in enumerate(colors.items()):
        estimates = [
            ranking.estimates.get(method, _MISSING_ESTIMATE)
            for ranking in results.rankings.values()
        ]
        heights, errors = compute_error_bars(results.metric, estimates)
        x = np.arange(len(datasets)) - 0.4 + bar_width * (index + 0.5)
        axes.bar(x, heights, bar_width, color=color, edgecolor="white", linewidth=0.4)
        axes.errorbar(x, heights, errors, fmt="none", ecolor=BLACK, elinewidth=0.7)
    axes.set_xticks(range(len(labels)), labels, rotation=90 if rotate_labels else 0)
    axes.set_xlim(-0.5, len(datasets) - 0.5)
    all_estimates = [run.estimates[results.metric.name] for run in results.runs.values()]
    axes.set_ylim(*compute_score_limits(results.metric, all_estimates))
    axes.grid(axis="y", color="#E5E5E5", linewidth=0.5)
    axes.set_axisbelow(True)
    return figure


def _plot_heatmap(results: StudyResults) -> Figure:
    # Imported lazily: it imports pandas, which takes longer than plotting the bar chart.
    import seaborn as sns

    methods, metric = results.description["methods"], results.metric
    estimates = [
        [ranking.estimates.get(method, _MISSING_ESTIMATE) for ranking in results.rankings.values()]
        for method in methods
    ]
    signed_scores = (
        100 * metric.sign * np.array([[estimate.score for estimate in row] for row in estimates])
    )
    best_scores = np.fmax.reduce(signed_scores)
    deficits, unit = best_scores - signed_scores, "Points"
    if not metric.is_percentage:  # The scale of a loss or a cost depends on the dataset.
        deficits, unit = 100 * compute_ratio(deficits, np.abs(best_scores)), "Per cent"
    annotations = [
        [format_scaled_estimate(metric, estimate).replace(" (", "\n(") for estimate in row]
        for row in estimates
    ]
    row_labels = [truncate_label(name) for name in methods]
    column_labels = [truncate_label(dataset, 24) for dataset in results.rankings]
    width = max(3.0, 0.7 * len(column_labels))
    figure, (axes,) = create_panels(
        [format_metric_label(results.metric)],
        panel_height=max(1.2, 0.28 * len(row_labels)),
        left_margin=measure_max_text_width(row_labels) + 0.25,
        right_margin=0.85,
        single_panel_width=width,
        bottom_margin=0.25 + 0.5 * measure_max_text_width(column_labels),
    )
    sns.heatmap(
        deficits,
        annot=np.array(annotations),
        fmt="",
        annot_kws={"size": 6},
        cmap="Blues_r",
        vmin=0,
        vmax=20,
        linewidths=0.5,
        xticklabels=False,
        yticklabels=False,
        cbar_ax=axes.inset_axes((1 + 0.1 / width, 0, 0.1 / width, 1)),
        cbar_kws={"label": f"{unit} behind the best", "extend": "max", "ticks": range(0, 21, 5)},
        ax=axes,
    )
    axes.set_xticks(np.arange(len(column_labels)) + 0.5, column_labels, rotation=30, ha="right")
    axes.set_yticks(np.arange(len(row_labels)) + 0.5, row_labels)
    return figure


def _plot_critical_difference(multi_dataset: MultiDatasetComparison | None) -> Figure:
    """Plot Demšar's (2006) diagram, with the better half of the methods labeled on the left."""
    if multi_dataset is None:
        return make_placeholder_figure("Too few results to rank.")
    ranks = multi_dataset.mean_ranks
    method_count = len(multi_dataset.methods)
    cliques = multi_dataset.find_cliques()
    labels = [
        f"{truncate_label(name)} ({rank:.2f})"
        for name, rank in zip(multi_dataset.methods, ranks, strict=True)
    ]
    left_count, first_row_y = (method_count + 1) // 2, 0.2 + 0.09 * len(cliques)
    max_y = first_row_y + 0.18 * left_count
    figure, (axes,) = create_panels(
        [""],
        panel_height=max_y + 0.35,
        left_margin=measure_max_text_width(labels[:left_count]) + 0.15,
        right_margin=measure_max_text_width(labels[left_count:]) + 0.15,
        bottom_margin=0,
        single_panel_width=3.8,
    )
    padding = 0.04 * (method_count - 1)
    axes.set(xlim=(1 - padding, method_count + padding), ylim=(max_y, -0.35), yticks=[])
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set(visible=True, position=("data", 0), bounds=(1, method_count))
    axes.xaxis.tick_top()
    axes.set_xticks(range(1, method_count + 1, 1 + method_count // 20))

    critical_difference = multi_dataset.compute_critical_difference()
    # With few datasets, the critical difference is longer than the axis.
    if critical_difference <= method_count - 1:
        axes.plot(
            [1, 1 + critical_difference], [-0.33, -0.33], "|-", color=BLACK, lw=0.8, clip_on=False
        )
    axes.text(
        1,
        -0.42,
        f"Critical difference {critical_difference:.2f} on {len(multi_dataset.datasets)} datasets",
    )
    for index, (label, rank) in enumerate(zip(labels, ranks, strict=True)):
        on_left = index < left_count
        y = first_row_y + 0.18 * (index if on_left else method_count - 1 - index)
        edge_x = 1 - padding if on_left else method_count + padding
        axes.plot([rank, rank, edge_x], [0, y, y], color=BLACK, linewidth=0.6)
        axes.text(edge_x, y, f" {label} ", ha="right" if on_left else "left", va="center")
    for index, (first, last) in enumerate(cliques):
        limits = [ranks[first] - padding / 4, ranks[last] + padding / 4]
        axes.plot(limits, [0.11 + 0.09 * index] * 2, color=BLUE, linewidth=3, solid_capstyle="butt")
    return figure
