# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Charts as one picture. Each legend has a strip of its own, so it can cover nothing."""

import io
import logging
import math
import warnings
from typing import Any

from lbverbs_tools.command import fail
from lbverbs_tools.report.panels import (LETTERS_PER_INCH, Handles, Look, draw_panel, rungs_of,
                                         wrapped)
from lbverbs_tools.report.plan import LADDER, Chart

STYLE = {
    "text.parse_math": False, "font.size": 9, "legend.fontsize": 8.5, "legend.frameon": False,
    "legend.handlelength": 2.8, "legend.columnspacing": 1.4, "legend.borderaxespad": 0,
    "xtick.labelsize": 8.5, "ytick.labelsize": 8.5, "axes.spines.top": False,
    "axes.spines.right": False, "axes.grid": True, "axes.axisbelow": True, "grid.color": "#e2e2e2",
    "grid.linewidth": 0.6, "lines.linewidth": 1.3, "lines.markersize": 4.5, "hatch.linewidth": 0.5,
    "svg.fonttype": "none", "svg.hashsalt": "lbverbs", "pdf.fonttype": 42, "savefig.dpi": 200,
}
#: Without a date, the same results give the same file.
METADATA: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
#: In inches: the picture's width for one, two and three panels abreast; what a y axis takes of it.
WIDTHS, Y_AXIS = (5.0, 8.0, 10.0), 0.8


def abreast(chart: Chart, width: float) -> int:
    return max(1, min(2 if len(chart) == 4 else 3, len(chart), int(width / 2.2)))


def height_of(chart: Chart, width: float) -> float:
    if chart[0].y == LADDER:
        letters = int((width - Y_AXIS) * LETTERS_PER_INCH * 0.6)
        rungs = rungs_of(chart[0])
        lines = max(wrapped(label, letters).count("\n") + 1 for label in rungs)
        return 0.7 + len(rungs) * (0.06 + 0.14 * lines)
    columns = abreast(chart, width)
    return math.ceil(len(chart) / columns) * min(max(0.7 * width / columns, 2.3), 3.2)


def draw_chart(part: Any, chart: Chart, look: Look, width: float) -> Handles:
    columns = abreast(chart, width)
    grid = part.add_gridspec(math.ceil(len(chart) / columns), columns)
    handles: Handles = {}
    for index, panel in enumerate(chart):
        handles.update(draw_panel(part.add_subplot(grid[index]), panel, look,
                                  width / columns - Y_AXIS))
    handles.pop("", None)
    return handles


def add_legend(strip: Any, handles: Handles, width: float) -> Any:
    """With as few lines as fit the width."""
    for lines in range(1, len(handles) + 1):
        # matplotlib would leave out a label that starts with an underscore.
        legend = strip.legend(handles.values(), ["?"] * len(handles), loc="center",
                              ncol=math.ceil(len(handles) / lines))
        for text, label in zip(legend.get_texts(), handles):
            text.set_text(wrapped(label, int((width - Y_AXIS) * LETTERS_PER_INCH)))
        if legend.get_window_extent().width <= width * strip.dpi or lines == len(handles):
            return legend
        legend.remove()


def lay_out(figure: Any, charts: list[Chart], look: Look) -> None:
    """From the top: the title, and then for each chart its legend and its panels."""
    width = look.width or WIDTHS[max(abreast(chart, WIDTHS[-1]) for chart in charts) - 1]
    if not look.width and any(chart[0].y == LADDER for chart in charts):
        width = max(width, WIDTHS[1])
    title = wrapped(look.title or "", int(width * 11))
    grid = figure.add_gridspec(1 + 2 * len(charts), 1, hspace=0)
    parts = [figure.add_subfigure(grid[row], facecolor="none") for row in range(grid.nrows)]
    parts[0].text(0.5, 0.5, title, ha="center", va="center", fontsize=11)
    heights = [0.03 + 0.22 * len(title.splitlines())]
    for chart, strip, part in zip(charts, parts[1::2], parts[2::2]):
        handles = draw_chart(part, chart, look, width)
        legend = add_legend(strip, handles, width).get_window_extent().height if handles else 0
        heights += [legend / figure.dpi + 0.08, height_of(chart, width)]
    grid.set_height_ratios(heights)
    figure.set_size_inches(width, sum(heights))


def draw(charts: list[Chart], look: Look, image_format: str) -> bytes:
    # Neither a home without room for a cache nor a font's odd table is the user's concern.
    for library in "matplotlib", "fontTools":
        logging.getLogger(library).setLevel(logging.ERROR)
    try:
        import matplotlib
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure
    except ImportError:
        fail("charts need matplotlib: install python3-matplotlib")
    matplotlib.rcdefaults()
    matplotlib.rcParams.update(STYLE)
    figure, image = Figure(layout="constrained"), io.BytesIO()
    FigureCanvasAgg(figure)
    with warnings.catch_warnings():
        # A letter that the font lacks spoils nothing else.
        warnings.simplefilter("ignore")
        lay_out(figure, charts, look)
        figure.savefig(image, format=image_format, metadata=METADATA.get(image_format))
    return image.getvalue()
