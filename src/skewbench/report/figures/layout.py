"""The shared style and layout of figures.

Sizes are in inches and are computed here, because matplotlib's constrained layout measures every
artist, which adds about 3% to the CPU time of a study of four small datasets.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from PIL import Image

from skewbench.evaluation.ranking import Estimate
from skewbench.metrics.base import Metric
from skewbench.report.figures.font import register_font_subset
from skewbench.report.formatting import get_display_scale, replace_unprintable
from skewbench.utils.files import write_atomically

PAGE_WIDTH = 7.0
DPI = 300
FONT_SIZE = 8

# The Okabe-Ito palette, which is distinguishable under each common color vision deficiency.
BLUE, RED, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
SKY_BLUE, PINK, BLACK, GRAY = "#56B4E9", "#CC79A7", "#222222", "#BBBBBB"
COLORS = (BLACK, ORANGE, SKY_BLUE, GREEN, PINK, BLUE, RED)
_DASHES = ("solid", (0, (4, 1.3)), (0, (1.2, 1)), (0, (5, 1.2, 1.2, 1.2)))

RC_PARAMS: dict[Any, Any] = {
    "text.parse_math": False,  # A "$" in a name is literal.
    "pdf.fonttype": 42,  # Publishers reject Type 3 fonts.
    "font.size": FONT_SIZE,
    "axes.titlesize": FONT_SIZE + 1,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.2,
    "legend.frameon": False,
}

REFERENCE_LINE_STYLE: dict[str, Any] = {"color": "#888888", "linestyle": ":", "linewidth": 0.7}

LegendEntries = Sequence[tuple[Artist, str]]
LineStyles = dict[str, dict[str, Any]]
"""Map a line's label to its matplotlib keyword arguments."""


@contextmanager
def use_figure_style(text: str) -> Iterator[None]:
    """Apply the figure style. Create and save figures inside this context.

    `text` holds the user-supplied names that the figures may show, for the font subset.
    """
    with matplotlib.rc_context(), TemporaryDirectory() as font_directory:
        matplotlib.rcdefaults()  # A user's matplotlibrc could enable text.usetex, for example.
        matplotlib.rcParams.update(RC_PARAMS)
        matplotlib.rcParams["font.family"] = register_font_subset(text, Path(font_directory))
        yield


def make_legend_entries(styles: LineStyles) -> list[tuple[Line2D, str]]:
    return [(Line2D([], [], **style), truncate_label(name)) for name, style in styles.items()]


def get_line_style(index: int) -> dict[str, Any]:
    """Return style `index`. Adjacent styles differ in color and dashes; the first 28 are unique."""
    return {"color": COLORS[index % len(COLORS)], "linestyle": _DASHES[index % len(_DASHES)]}


def truncate_label(name: str, max_length: int = 44) -> str:
    """Shorten `name` to one line. Keep both ends, since related names differ at one of them."""
    name = " ".join(replace_unprintable(name).split())
    return (
        name
        if len(name) <= max_length
        else f"{name[: max_length // 2]}…{name[1 - max_length // 2 :]}"
    )


def measure_max_text_width(texts: Iterable[str]) -> float:
    """Return the width of the widest of `texts`, in inches."""
    font = FontProperties(size=FONT_SIZE)
    sizes = (text_to_path.get_text_width_height_descent(text, font, False) for text in texts)
    return max((size[0] for size in sizes), default=0) / 72


def create_panels(
    titles: Sequence[str],
    *,
    panel_height: float,
    x_label: str = "",
    y_label: str = "",
    left_margin: float = 0.55,
    right_margin: float = 0.15,
    column_spacing: float = 0.42,
    bottom_margin: float = 0.25,
    single_panel_width: float = 3.4,
    legend: LegendEntries = (),
) -> tuple[Figure, list[Axes]]:
    """Create a figure with one panel per title, and a legend below the panels.

    All sizes are in inches. `bottom_margin` is the space for tick labels below each panel.
    """
    column_count = _get_column_count(len(titles))
    row_count = ceil(len(titles) / column_count)
    panel_width = single_panel_width
    if column_count > 1:
        panel_width = max(
            1.1,
            (PAGE_WIDTH - left_margin - right_margin - column_spacing * (column_count - 1))
            / column_count,
        )
    figure_width = (
        left_margin
        + column_count * panel_width
        + (column_count - 1) * column_spacing
        + right_margin
    )

    legend_entry_width = measure_max_text_width(label for _, label in legend) + 0.45
    entries_per_line = max(1, int(figure_width / legend_entry_width))
    legend_line_count = ceil(len(legend) / entries_per_line)
    legend_height = 0.17 * legend_line_count + 0.1 if legend else 0
    label_height = 0.2 if x_label else 0
    row_height = 0.3 + panel_height + bottom_margin
    figure_height = row_count * row_height + label_height + legend_height + 0.03

    figure = Figure(figsize=(figure_width, figure_height), dpi=DPI)
    axes = []
    for index, title in enumerate(titles):
        x = left_margin + index % column_count * (panel_width + column_spacing)
        y = figure_height - (index // column_count + 1) * row_height + bottom_margin
        box = (
            x / figure_width,
            y / figure_height,
            panel_width / figure_width,
            panel_height / figure_height,
        )
        axes.append(figure.add_axes(box))
        axes[-1].set_title(truncate_label(title, int(14 * panel_width)))
        # With fixed label coordinates, matplotlib need not measure every tick label.
        axes[-1].xaxis.set_label_coords(0.5, 0)
        axes[-1].yaxis.set_label_coords(0, 0.5)
    center_x = (left_margin + figure_width - right_margin) / 2
    center_y = figure_height - row_count * row_height / 2
    figure.text(
        center_x / figure_width, (legend_height + 0.09) / figure_height, x_label, ha="center"
    )
    figure.text(0.13 / figure_width, center_y / figure_height, y_label, rotation=90, **_CENTERED)
    if legend:
        handles, labels = zip(*legend, strict=True)
        figure.legend(
            handles,
            labels,
            loc="lower center",
            ncols=ceil(len(legend) / legend_line_count),
            borderaxespad=0.2,
            columnspacing=1,
            handletextpad=0.5,
        )
    return figure, axes


def _get_column_count(panel_count: int) -> int:
    if panel_count == 4:
        return 2
    return 4 if panel_count > 9 else min(panel_count, 3)


def get_square_panel_height(panel_count: int) -> float:
    return {1: 3.2, 2: 2.7, 4: 2.7}.get(panel_count, 1.75 if panel_count < 10 else 1.3)


def compute_error_bars(
    metric: Metric, estimates: Sequence[Estimate]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the scores, shape (n,), and their lower and upper errors, (2, n), for `errorbar`."""
    score, _, low, high = get_display_scale(metric) * np.reshape(estimates, (-1, 4)).T
    return score, np.array([score - low, high - score])


def compute_score_limits(
    metric: Metric, estimates: Iterable[Estimate]
) -> tuple[float, float | None]:
    """Return axis limits from 0, or below the lowest negative value, to the metric's bound.

    The upper limit is None unless the metric is a percentage.
    """
    min_value = np.nanmin(
        [0, *(value for estimate in estimates for value in (estimate.score, estimate.low))]
    )
    scale, upper_bound = get_display_scale(metric), metric.bounds[1]
    return 1.1 * scale * min_value, scale * upper_bound if metric.is_percentage else None


_CENTERED: dict[str, Any] = {"ha": "center", "va": "center"}


def label_rows(axes: Axes, labels: Sequence[str], side: str = "left") -> None:
    """Label rows 0, 1, ... from the top, with text artists, which draw much faster than ticks."""
    axes.set(yticks=[], ylim=(max(len(labels), 1) - 0.4, -0.6))
    x, align = (-0.025, "right") if side == "left" else (1.025, "left")
    for row, label in enumerate(labels):
        axes.text(x, row, label, transform=axes.get_yaxis_transform(), ha=align, va="center")


def draw_placeholder(axes: Axes, text: str) -> None:
    """Show `text` in a panel that has no data."""
    axes.set_axis_off()
    axes.text(0.5, 0.5, text, transform=axes.transAxes, color="#666666", **_CENTERED)


def make_placeholder_figure(text: str) -> Figure:
    """Create a placeholder for a planned figure that has no data. The report omits it."""
    figure, (axes,) = create_panels([""], panel_height=0.4)
    draw_placeholder(axes, text)
    return figure


def save_figure(figure: Figure, output_directory: Path, stem: str) -> None:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    image = Image.frombuffer("RGBA", canvas.get_width_height(), canvas.buffer_rgba())
    with write_atomically(output_directory / f"{stem}.png") as temporary_path:
        image.convert("RGB").save(temporary_path, dpi=(DPI, DPI), compress_level=3)
    with write_atomically(output_directory / f"{stem}.pdf") as temporary_path:
        figure.savefig(temporary_path, metadata={"CreationDate": None})
