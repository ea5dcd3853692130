"""Plot calibration and decision curves, for cross-validation and for external validation."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from skewbench.evaluation.calibration_scores import (
    NET_BENEFIT_THRESHOLDS,
    CalibrationScores,
    compute_treat_all_benefit,
)
from skewbench.evaluation.external_validation import ValidationResult
from skewbench.metrics.curves import CURVE_GRID
from skewbench.report.figures.layout import (
    REFERENCE_LINE_STYLE,
    LineStyles,
    create_panels,
    draw_placeholder,
    get_square_panel_height,
    make_legend_entries,
    make_placeholder_figure,
)
from skewbench.report.figures.line_styles import assign_method_styles
from skewbench.report.manifest import (
    build_figure_batches,
    list_externally_validated_datasets,
    make_file_stems,
)
from skewbench.report.study_results import StudyResults

_TREAT_ALL_STYLE: dict[str, Any] = {"color": "#999999", "linewidth": 2.2, "alpha": 0.6}
_TREAT_ALL_LABEL = "act on all"
_NO_CALIBRATION_MESSAGE = "No risks."


def iter_calibration_figures(results: StudyResults) -> Iterator[tuple[str, Figure]]:
    planned_stems, runs = build_figure_batches(results.description)["curves"], results.runs
    calibrations = {run_key: run.calibration for run_key, run in runs.items() if run.calibration}
    uncalibrated_curves = {
        run_key: run.uncalibrated.calibration_curve
        for run_key, run in runs.items()
        if run.uncalibrated
    }
    if results.description["risks"]:
        curves = {
            run_key: calibration.calibration_curve for run_key, calibration in calibrations.items()
        }
        yield "calibration", _plot_calibration_curves(results, curves, "Predicted risk (%)")
    if "decision-curve" in planned_stems:
        yield "decision-curve", _plot_decision_curves(results, calibrations)
    uncalibrated_stem = "calibration-before" if results.description["risks"] else "calibration"
    if uncalibrated_stem in planned_stems:
        yield (
            uncalibrated_stem,
            _plot_calibration_curves(
                results, uncalibrated_curves, "The classifier's own probability (%)"
            ),
        )
    for stem, dataset in make_file_stems(
        "outside", list_externally_validated_datasets(results.description)
    ).items():
        validations = {
            method: run.external_validation
            for (run_dataset, method), run in runs.items()
            if run_dataset == dataset and run.external_validation
        }
        styles = assign_method_styles(results, validations, dataset)
        yield (
            stem,
            plot_validation_curves({method: validations[method] for method in styles}, styles),
        )


def plot_validation_curves(validations: dict[str, ValidationResult], styles: LineStyles) -> Figure:
    """Plot ROC, calibration and decision curves side by side, for models on the same rows."""
    if not validations:
        return make_placeholder_figure("No method finished on the test file.")
    calibrations = {
        name: validation.calibration
        for name, validation in validations.items()
        if validation.calibration
    }
    axis_labels = {"ROC curve": ("100 − specificity (%)", "Sensitivity (%)")}
    legend = make_legend_entries(styles)
    if calibrations:
        axis_labels["Calibration"] = "Predicted risk (%)", "Observed (%)"
    if has_net_benefit := any(
        len(calibration.net_benefit) for calibration in calibrations.values()
    ):
        axis_labels["Decision curve"] = "Threshold risk (%)", "Net benefit per 100 rows"
        legend += make_legend_entries({_TREAT_ALL_LABEL: _TREAT_ALL_STYLE})
    panel_height = get_square_panel_height(len(axis_labels)) if len(axis_labels) < 3 else 1.7
    figure, panels = create_panels(
        list(axis_labels),
        panel_height=panel_height,
        column_spacing=0.6,
        bottom_margin=0.45,
        legend=legend,
    )
    for axes, (x_label, y_label) in zip(panels, axis_labels.values(), strict=True):
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.xaxis.set_label_coords(0.5, -0.27 / panel_height)
        axes.yaxis.set_label_coords(-0.33 / panel_height, 0.5)

    panels[0].plot([0, 100], [0, 100], **REFERENCE_LINE_STYLE)
    panels[0].set(xlim=(-1, 101), ylim=(-1, 101), xticks=[0, 50, 100], yticks=[0, 50, 100])
    for name, validation in validations.items():
        panels[0].plot(
            100 * np.append(0, CURVE_GRID),
            100 * np.append(0, validation.roc_curve),
            lw=1,
            **styles[name],
        )
    if calibrations:
        _draw_calibration_panel(
            panels[1],
            {name: calibration.calibration_curve for name, calibration in calibrations.items()},
            styles,
        )
    if has_net_benefit:
        _draw_decision_panel(panels[2], calibrations, styles)
    return figure


def _plot_calibration_curves(
    results: StudyResults, curves: dict[tuple[str, str], np.ndarray], x_label: str
) -> Figure:
    if not curves:
        return make_placeholder_figure("No method in this study gives probabilities.")
    styles = assign_method_styles(results, {method for _, method in curves})
    figure, panels = _create_dataset_panels(
        list(results.dataset_scores), x_label, "Observed share of positive rows (%)", styles
    )
    for dataset, axes in panels.items():
        _draw_calibration_panel(
            axes,
            {method: curves[dataset, method] for method in styles if (dataset, method) in curves},
            styles,
        )
    return figure


def _plot_decision_curves(
    results: StudyResults, calibrations: dict[tuple[str, str], CalibrationScores]
) -> Figure:
    if not calibrations:
        return make_placeholder_figure(_NO_CALIBRATION_MESSAGE)
    styles = assign_method_styles(results, {method for _, method in calibrations})
    axis_labels = "Threshold risk (%)", "Net benefit per 100 rows"
    datasets = [name for name in results.dataset_scores if len(results.get_class_names(name)) == 2]
    figure, panels = _create_dataset_panels(
        datasets, *axis_labels, styles, {_TREAT_ALL_LABEL: _TREAT_ALL_STYLE}
    )
    for dataset, axes in panels.items():
        _draw_decision_panel(
            axes,
            {
                method: calibrations[dataset, method]
                for method in styles
                if (dataset, method) in calibrations
            },
            styles,
        )
    return figure


def _create_dataset_panels(
    datasets: list[str], x_label: str, y_label: str, *styles: LineStyles
) -> tuple[Figure, dict[str, Axes]]:
    legend = [entry for line_styles in styles for entry in make_legend_entries(line_styles)]
    height = get_square_panel_height(len(datasets))
    figure, panels = create_panels(
        datasets, panel_height=height, x_label=x_label, y_label=y_label, legend=legend
    )
    return figure, dict(zip(datasets, panels, strict=True))


def _draw_calibration_panel(axes: Axes, curves: dict[str, np.ndarray], styles: LineStyles) -> None:
    if not curves:
        draw_placeholder(axes, _NO_CALIBRATION_MESSAGE)
        return
    # Zoom in, since the probabilities of a rare outcome fill only a corner of the unit square.
    upper_limit = min(108 * max(curve.max() for curve in curves.values()), 102) or 1
    axes.plot([0, upper_limit], [0, upper_limit], **REFERENCE_LINE_STYLE)
    for name, curve in curves.items():
        axes.plot(*100 * curve, linewidth=1, marker="o", markersize=2.5, **styles[name])
    _set_limits_and_ticks(
        axes, (-0.02 * upper_limit, upper_limit), (-0.02 * upper_limit, upper_limit)
    )


def _draw_decision_panel(
    axes: Axes, calibrations: dict[str, CalibrationScores], styles: LineStyles
) -> None:
    if not calibrations:
        draw_placeholder(axes, _NO_CALIBRATION_MESSAGE)
        return
    prevalence = next(iter(calibrations.values())).observed_rate
    axes.axhline(0, **REFERENCE_LINE_STYLE)
    axes.plot(
        100 * NET_BENEFIT_THRESHOLDS,
        100 * compute_treat_all_benefit(prevalence),
        **_TREAT_ALL_STYLE,
    )
    for name, calibration in calibrations.items():
        axes.plot(
            100 * NET_BENEFIT_THRESHOLDS, 100 * calibration.net_benefit, linewidth=1, **styles[name]
        )
    # The x-axis ends just past the last threshold with a net benefit above 5% of the prevalence.
    max_net_benefit = np.max(
        [calibration.net_benefit for calibration in calibrations.values()], axis=0
    )
    max_useful_threshold = NET_BENEFIT_THRESHOLDS[max_net_benefit > 0.05 * prevalence].max(
        initial=0.01
    )
    upper_limit = 105 * prevalence or 1
    _set_limits_and_ticks(
        axes,
        (0, min(100 * max(1.2 * max_useful_threshold, 2 * prevalence), 100)),
        (-0.2 * upper_limit, upper_limit),
    )


def _set_limits_and_ticks(
    axes: Axes, x_limits: tuple[float, float], y_limits: tuple[float, float]
) -> None:
    axes.set(xlim=x_limits, ylim=y_limits)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
