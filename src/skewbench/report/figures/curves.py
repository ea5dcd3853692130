"""Line charts with one panel per dataset: ROC, precision-recall, sweeps and RMSEP."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from skewbench.data.predictions import get_scored_classes
from skewbench.evaluation.study_description import SweepEntry
from skewbench.metrics.curves import CURVE_GRID, compute_mean_and_sd
from skewbench.report.figures import calibration
from skewbench.report.figures.layout import (
    BLUE,
    REFERENCE_LINE_STYLE,
    compute_error_bars,
    create_panels,
    get_line_style,
    get_square_panel_height,
    make_legend_entries,
    measure_max_text_width,
    truncate_label,
)
from skewbench.report.figures.line_styles import assign_method_styles
from skewbench.report.formatting import format_metric_label
from skewbench.report.manifest import make_file_stem
from skewbench.report.study_results import StudyResults


def iter_figures(results: StudyResults) -> Iterator[tuple[str, Figure]]:
    description = results.description
    if not description["large"]:
        yield from _iter_roc_and_pr_figures(results)
        yield from calibration.iter_calibration_figures(results)
    for sweep in description["sweeps"]:
        yield make_file_stem("sweep", sweep["name"]), _plot_sweep(results, sweep)
    if description["rmsep"]:
        yield "rmsep", _plot_rmsep(results)
    if description["bam_steps"]:
        from skewbench.report.figures.bam_steps import plot_bam_steps

        yield "bam-steps", plot_bam_steps()


def _create_unit_square_panels(
    titles: Sequence[str], x_label: str, y_label: str, styles: dict[str, dict[str, Any]]
) -> tuple[Figure, dict[str, Axes]]:
    height = get_square_panel_height(len(titles))
    figure, panels = create_panels(
        titles,
        panel_height=height,
        x_label=x_label,
        y_label=y_label,
        legend=make_legend_entries(styles),
    )
    for axes in panels:
        axes.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    return figure, dict(zip(titles, panels, strict=True))


def _draw_mean_and_sd(
    axes: Axes, x: np.ndarray, mean_and_sd: np.ndarray, style: dict[str, Any]
) -> None:
    mean, sd = mean_and_sd
    axes.plot(x, mean, linewidth=1, **style)
    axes.fill_between(x, mean - sd, mean + sd, color=style["color"], alpha=0.12, linewidth=0)


def _iter_roc_and_pr_figures(results: StudyResults) -> Iterator[tuple[str, Figure]]:
    datasets = list(results.dataset_scores)
    finished_methods = {method for _, method in results.runs}
    styles = assign_method_styles(results, finished_methods)
    roc_figure, roc_axes = _create_unit_square_panels(
        datasets, "1 − specificity", "Sensitivity", styles
    )
    pr_figure, pr_axes = _create_unit_square_panels(
        datasets, "Recall (sensitivity)", "Precision", styles
    )
    for dataset, entry in results.description["datasets"].items():
        run = next(iter(results.dataset_scores[dataset].method_results.values()), None)
        class_counts = run.class_totals.tolist() if run else entry["class_counts"]
        prevalence = np.mean(
            [class_counts[label] for label in get_scored_classes(len(class_counts))]
        ) / sum(class_counts)
        roc_axes[dataset].plot([0, 1], [0, 1], **REFERENCE_LINE_STYLE)
        pr_axes[dataset].plot([0, 1], [prevalence, prevalence], **REFERENCE_LINE_STYLE)
    for (dataset, method), run in results.runs.items():
        if method not in styles:
            continue
        roc_from_origin = np.pad(run.roc_curve, ((0, 0), (1, 0)))
        _draw_mean_and_sd(
            roc_axes[dataset], np.append(0, CURVE_GRID), roc_from_origin, styles[method]
        )
        _draw_mean_and_sd(pr_axes[dataset], CURVE_GRID, run.precision_recall_curve, styles[method])
    yield "roc", roc_figure
    yield "precision-recall", pr_figure


def _plot_sweep(results: StudyResults, sweep: SweepEntry) -> Figure:
    metric, values = results.metric, [str(value) for value in sweep["values"]]
    estimates_by_dataset = {
        dataset: results.get_sweep_estimates(sweep, dataset) for dataset in results.dataset_scores
    }
    labels = [truncate_label(value, 14) for value in values]
    rotate_labels = (measure_max_text_width(labels) + 0.05) * len(labels) > (
        3.4 if len(estimates_by_dataset) == 1 else 1.8
    )
    figure, panels = create_panels(
        list(estimates_by_dataset),
        panel_height=2.2 if len(estimates_by_dataset) == 1 else 1.4,
        x_label=f"{truncate_label(sweep['method'])}: {truncate_label(sweep['parameter'])}",
        y_label=format_metric_label(metric),
        left_margin=0.65,
        column_spacing=0.5,
        bottom_margin=0.2 + measure_max_text_width(labels) if rotate_labels else 0.25,
    )
    for axes, estimates in zip(panels, estimates_by_dataset.values(), strict=True):
        # Values are spaced evenly, since they may be powers of ten or strings.
        axes.errorbar(
            [values.index(value) for value in estimates],
            *compute_error_bars(metric, list(estimates.values())),
            color=BLUE,
            marker="o",
            markersize=3.5,
            elinewidth=0.8,
            capsize=2,
        )
        axes.set_xticks(range(len(values)), labels, rotation=90 if rotate_labels else 0)
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], min_n_ticks=3))
        axes.ticklabel_format(axis="y", useOffset=False)
    return figure


def _plot_rmsep(results: StudyResults) -> Figure:
    styles = {"PLS": get_line_style(0), "PCA": get_line_style(1)}
    datasets = list(results.dataset_scores)
    figure, panels = create_panels(
        datasets,
        panel_height=2.2 if len(datasets) == 1 else 1.4,
        x_label="Components",
        y_label="RMSEP",
        left_margin=0.75,
        column_spacing=0.58,
        legend=make_legend_entries(styles),
    )
    for axes, dataset in zip(panels, datasets, strict=True):
        for reducer, errors in results.dataset_scores[dataset].rmsep.items():
            _draw_mean_and_sd(
                axes,
                np.arange(errors.shape[1]),
                compute_mean_and_sd(errors),
                styles[reducer.upper()],
            )
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], min_n_ticks=3))
    return figure
