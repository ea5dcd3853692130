"""Select the methods to plot, so that panels stay readable, and assign their line styles."""

from collections.abc import Collection

from skewbench.report.figures.layout import LineStyles, get_line_style
from skewbench.report.manifest import MAX_LINES_PER_PANEL
from skewbench.report.study_results import StudyResults


def assign_method_styles(
    results: StudyResults, available_methods: Collection[str], dataset: str | None = None
) -> LineStyles:
    """Assign styles to the top MAX_LINES_PER_PANEL of `available_methods`.

    Methods are ordered on `dataset`, or on all datasets if it is None. A method has the same style
    in every figure.
    """
    overall_order = _sort_methods(results, list(results.dataset_scores))
    order = _sort_methods(results, [dataset]) if dataset else overall_order
    plotted_methods = [method for method in order if method in available_methods][
        :MAX_LINES_PER_PANEL
    ]
    return {method: get_line_style(overall_order.index(method)) for method in plotted_methods}


def _sort_methods(results: StudyResults, datasets: list[str]) -> list[str]:
    """Sort methods by their rank summed over `datasets`. The recommended method ranks first."""
    methods = results.description["methods"]
    rank_sums = dict.fromkeys(methods, 0)
    for dataset in datasets:
        order = [
            results.get_featured_method(dataset),
            *results.rankings[dataset].ranked_methods,
            *methods,
        ]
        for rank, method in enumerate(dict.fromkeys(filter(None, order))):
            rank_sums[method] += rank
    return sorted(methods, key=rank_sums.__getitem__)
