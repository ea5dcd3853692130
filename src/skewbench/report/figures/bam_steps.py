"""Reproduce Figure 2 of the BAM paper by running the resampler on two-dimensional data."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from skewbench.report.figures.layout import BLACK, BLUE, GREEN, ORANGE, RED, create_panels
from skewbench.resample.bam import Bam
from skewbench.resample.training_set import TrainingSet

_MARKER_STYLES: dict[str, dict[str, Any]] = {
    "majority": {"marker": "o", "color": "#777777", "markersize": 2.6, "mew": 0},
    "minority": {"marker": "^", "color": ORANGE, "markersize": 4.5, "mew": 0.3, "mec": BLACK},
    "minority border": {"marker": "s", "color": RED, "markersize": 4, "mew": 0.3, "mec": BLACK},
    "synthetic": {"marker": "P", "color": GREEN, "markersize": 4.5, "mew": 0},
    "majority noise": {"marker": "X", "color": BLUE, "markersize": 5.5, "mew": 0},
}


def plot_bam_steps() -> Figure:
    rng = np.random.default_rng(0)
    # Two overlapping uniform bands, so that individual points can be tracked across panels.
    X = np.vstack([rng.uniform((0, 0), (3.2, 4), (110, 2)), rng.uniform((2.2, 0), (4, 4), (28, 2))])
    y = np.arange(len(X)) >= 110
    trace = Bam(percent=200).resample_with_trace(TrainingSet.from_arrays(X, y), rng)

    original_kinds = np.where(y, "minority", "majority").astype(object)
    border_kinds = original_kinds.copy()
    border_kinds[trace.border_indices] = "minority border"
    oversampled_kinds = np.append(border_kinds, ["synthetic"] * (len(trace.oversampled.y) - len(y)))
    noise_kinds = oversampled_kinds.copy()
    noise_kinds[trace.noise_indices] = "majority noise"
    stages = {
        "(a) Original data": (X, original_kinds),
        f"(b) {len(trace.border_indices)} border rows": (X, border_kinds),
        f"(c) {len(oversampled_kinds) - len(y)} synthetic rows": (
            trace.oversampled.X,
            oversampled_kinds,
        ),
        f"(d) {len(trace.noise_indices)} majority noise rows": (trace.oversampled.X, noise_kinds),
        "(e) After BAM": (trace.result.X, np.where(trace.result.y, "minority", "majority")),
    }

    figure, panels = create_panels(
        list(stages),
        panel_height=1.9,
        left_margin=0.08,
        right_margin=0.08,
        column_spacing=0.12,
        bottom_margin=0.05,
    )
    low, high = X.min(axis=0) - 0.2, X.max(axis=0) + 0.2
    for axes, (points, kinds) in zip(panels, stages.values(), strict=True):
        for kind, style in _MARKER_STYLES.items():
            axes.plot(*points[kinds == kind].T, linestyle="", **style)
        axes.set(xticks=[], yticks=[], xlim=(low[0], high[0]), ylim=(low[1], high[1]))
        axes.spines[:].set(visible=True, color="#999999")
    handles = [Line2D([], [], linestyle="", **style) for style in _MARKER_STYLES.values()]
    figure.legend(
        handles, list(_MARKER_STYLES), loc="center", bbox_to_anchor=(0.83, 0.24), markerscale=1.4
    )
    return figure
