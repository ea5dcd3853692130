"""Plot a multiclass confusion matrix, normalized by true class."""

import numpy as np
from matplotlib.figure import Figure

from skewbench.metrics.confusion_matrix import compute_ratio
from skewbench.report.figures.layout import (
    BLACK,
    create_panels,
    label_rows,
    measure_max_text_width,
    truncate_label,
)

_MAX_ANNOTATED_CLASSES = 20
_MAX_SIDE_INCHES = 5.0


def plot_confusion_matrix(title: str, confusion: np.ndarray, class_names: list[str]) -> Figure:
    percentages = compute_ratio(100.0 * confusion, confusion.sum(axis=1, keepdims=True))
    class_count, labels = len(class_names), [truncate_label(name, 24) for name in class_names]
    side_inches = min(max(0.36 * class_count, 2.0), _MAX_SIDE_INCHES)
    # With many classes, label every `label_stride`-th one, so that labels do not overlap.
    label_stride = int(np.ceil(0.12 * class_count / side_inches))
    labels = [label if index % label_stride == 0 else "" for index, label in enumerate(labels)]
    rotate_labels = measure_max_text_width(labels) + 0.05 > side_inches / class_count
    figure, (axes,) = create_panels(
        [title],
        panel_height=side_inches,
        x_label="Called",
        y_label="True class",
        left_margin=measure_max_text_width(labels) + 0.05 * side_inches + 0.3,
        bottom_margin=0.15 + measure_max_text_width(labels) if rotate_labels else 0.25,
        single_panel_width=side_inches,
    )
    edges = np.arange(class_count + 1) - 0.5
    axes.pcolormesh(edges, edges, percentages, cmap="Blues", vmin=0, vmax=100)
    axes.spines[:].set_visible(False)
    axes.set_xticks(range(class_count), labels, rotation=90 if rotate_labels else 0)
    axes.tick_params(length=0)
    label_rows(axes, labels)
    axes.set_ylim(class_count - 0.5, -0.5)
    if class_count <= _MAX_ANNOTATED_CLASSES:
        for row, column in np.argwhere(percentages > 0):
            percentage = percentages[row, column]
            text = f"{percentage:.0f}" if percentage >= 1 else "<1"
            color = "white" if percentage > 55 else BLACK
            axes.text(column, row, text, color=color, ha="center", va="center")
    return figure
