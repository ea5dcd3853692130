"""Plot the distribution across datasets of each method's difference from the control."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from skewbench.evaluation.control_comparison import ControlComparison
from skewbench.report.figures.layout import (
    BLUE,
    GRAY,
    RED,
    create_panels,
    label_rows,
    make_legend_entries,
    make_placeholder_figure,
    measure_max_text_width,
    truncate_label,
)
from skewbench.report.formatting import format_metric_label, get_display_scale
from skewbench.report.tables.control_comparison import select_top_methods

_VERDICT_STYLES: dict[str, dict[str, Any]] = {
    "better": {"color": BLUE, "marker": "D", "markersize": 4, "mfc": "white"},
    "not separated": {"color": "#777777", "marker": "o", "markersize": 4.5, "mfc": "white"},
    "worse": {"color": RED, "marker": "s", "markersize": 4, "mfc": "white"},
}


def plot_control_differences(comparison: ControlComparison | None) -> Figure:
    if comparison is None or not comparison.paired_tests:
        return make_placeholder_figure("Too few results to compare.")
    multi_dataset, metric = comparison.multi_dataset, comparison.multi_dataset.metric
    paired_tests = {
        name: comparison.paired_tests[name]
        for name in select_top_methods(comparison)
        if name in comparison.paired_tests
    }
    labels = [truncate_label(name) for name in paired_tests]
    verdicts = {paired_test.verdict for paired_test in paired_tests.values()}
    reference_label = "the control's" if comparison.control else "that of the first in rank"
    figure, (axes,) = create_panels(
        [""],
        panel_height=0.17 * len(paired_tests) + 0.1,
        x_label=f"{format_metric_label(metric)} minus {reference_label}",
        left_margin=measure_max_text_width(labels) + 0.25,
        single_panel_width=4.2,
        legend=make_legend_entries(
            {name: style for name, style in _VERDICT_STYLES.items() if name in verdicts}
        ),
    )
    label_rows(axes, labels)
    axes.spines["left"].set_visible(False)
    axes.axvline(0, color=GRAY, linewidth=0.8)
    for row, (name, paired_test) in enumerate(paired_tests.items()):
        signed_differences = multi_dataset.compute_differences(name, paired_test.reference)[
            multi_dataset.get_scored_mask(name)
            & multi_dataset.get_scored_mask(paired_test.reference)
        ]
        if not len(signed_differences):
            continue
        differences = get_display_scale(metric) * metric.sign * signed_differences
        style = _VERDICT_STYLES[paired_test.verdict]
        for quantiles, line_width in (([0.1, 0.9], 0.8), ([0.25, 0.75], 3.5)):
            limits = np.quantile(differences, quantiles)
            axes.plot(
                limits, [row, row], color=style["color"], lw=line_width, solid_capstyle="butt"
            )
        axes.plot(np.median(differences), row, **style)
    return figure
