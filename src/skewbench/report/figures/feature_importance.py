"""Plot the most important features of one method."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from skewbench.inspection.results import FeatureImportance
from skewbench.report.figures.layout import (
    BLUE,
    GRAY,
    create_panels,
    label_rows,
    make_legend_entries,
    make_placeholder_figure,
    measure_max_text_width,
    truncate_label,
)
from skewbench.report.study_results import StudyResults
from skewbench.report.tables.feature_importance import select_top_features

_SIGNIFICANCE_STYLES: dict[str, dict[str, Any]] = {
    "stands out": {"color": BLUE, "marker": "o", "markersize": 3.5},
    "could be chance": {"color": "#777777", "marker": "o", "markersize": 3.5, "mfc": "white"},
}


def _format_feature_label(feature: FeatureImportance) -> str:
    class_names = ", ".join(feature.get("significant_classes", ()))
    return truncate_label(feature["name"]) + (
        f" (for {truncate_label(class_names)})" if class_names else ""
    )


def plot_feature_importance(results: StudyResults, dataset: str) -> Figure:
    featured = results.get_featured_importance(dataset)
    if featured is None:
        return make_placeholder_figure("No variable was measured.")
    method, inspection = featured
    features = select_top_features(inspection)
    labels = [_format_feature_label(feature) for feature in features]
    style_names = [
        "stands out" if feature["stands_out"] else "could be chance" for feature in features
    ]
    suffix = ", mean over classes" if len(results.get_class_names(dataset)) > 2 else ""
    figure, (axes,) = create_panels(
        [f"{method} on {dataset}"],
        panel_height=0.17 * len(features) + 0.1,
        x_label="Fall in the correlation of score and class" + suffix,
        left_margin=measure_max_text_width(labels) + 0.2,
        legend=make_legend_entries(
            {name: style for name, style in _SIGNIFICANCE_STYLES.items() if name in style_names}
        ),
    )
    label_rows(axes, labels)
    axes.spines["left"].set_visible(False)
    axes.axvline(0, color=GRAY, linewidth=0.8)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    for row, (feature, style_name) in enumerate(zip(features, style_names, strict=True)):
        axes.plot(
            [feature["low"], feature["high"]],
            [row, row],
            color=_SIGNIFICANCE_STYLES[style_name]["color"],
        )
        axes.plot(feature["importance"], row, **_SIGNIFICANCE_STYLES[style_name])
    return figure
