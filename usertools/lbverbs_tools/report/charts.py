# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Bandwidth, rate and latency as a picture."""

import dataclasses
import io
import math
import pathlib
import warnings
from typing import Any, Callable, Iterator

from lbverbs_tools.command import fail
from lbverbs_tools.figures import BANDWIDTH, LIMITS, RATE, size_text
from lbverbs_tools.report.results import Point, Results

PERCENTILES = {"p50_ns": "50%", "p99_ns": "99%", "p999_ns": "99.9%", "max_ns": "max"}
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b3294", "#8c510a"]


@dataclasses.dataclass
class Curve:
    label: str
    values: dict[int, float]
    style: dict[str, Any]


def throughput_series(results: Results) -> dict[str, list[Point]]:
    series: dict[str, list[Point]] = {}
    for point in results.points:
        if RATE in point.metrics and not point.is_latency and point.size:
            series.setdefault(point.series, []).append(point)
    # Lone points of special runs would only crowd a sweep; the tables have them.
    sweeps = {name: points for name, points in series.items() if len(points) > 2}
    return sweeps or series


def curves(files: list[Results], metric: str) -> Iterator[Curve]:
    """A colour for each series, and a kind of line for each file; the last file is solid."""
    colours: dict[str, str] = {}
    limits: dict[str, dict[int, float]] = {}
    for index, results in enumerate(files):
        age = len(files) - 1 - index
        for name, points in throughput_series(results).items():
            colour = colours.setdefault(name, COLOURS[len(colours) % len(COLOURS)])
            yield Curve(f"{name} ({pathlib.Path(results.name).stem})" if len(files) > 1 else name,
                        {point.size: point.metrics.get(metric, 0) for point in points},
                        {"color": colour, "linestyle": ["-", "--", "-."][age % 3],
                         "marker": "o" if name.startswith("lbverbs") else "s", "markersize": 4,
                         "alpha": 0.6 if age else 1})
            for point in points:
                for key in LIMITS.keys() & point.metrics.keys():
                    best = limits.setdefault(key, {})
                    value = point.metrics[key] / (point.size if metric == RATE else 1)
                    best[point.size] = max(value, best.get(point.size, 0))
    for (key, label), colour in zip(LIMITS.items(), ("#222222", "#888888")):
        if key in limits:
            yield Curve(f"limit: {label}", limits[key],
                        {"color": colour, "linestyle": ":", "marker": "_"})


def draw_throughput(axes: Any, files: list[Results], metric: str) -> None:
    sizes: set[int] = set()
    for curve in curves(files, metric):
        xs = sorted(curve.values)
        sizes.update(xs)
        axes.plot(xs, [curve.values[x] / (1e6 if metric == RATE else 1e9) for x in xs],
                  label=curve.label, **curve.style)
    axes.set_xscale("log", base=2)
    ticks = sorted(sizes)[::math.ceil(len(sizes) / 8)]
    axes.set_xticks(ticks, [size_text(size) for size in ticks])
    axes.set_xlabel("Message size")
    if metric == RATE:
        axes.set(title="Message rate", ylabel="Million messages a second", yscale="log")
        axes.yaxis.set_major_formatter("{x:g}")
    else:
        # The room above the curves is the legend's.
        axes.set(title="Bandwidth", ylabel="GB/s", ylim=(0, axes.get_ylim()[1] * 1.3))
        axes.legend(fontsize="small", frameon=False, loc="upper right")
    axes.minorticks_off()
    axes.grid(alpha=0.3)


def latency_points(files: list[Results]) -> list[tuple[str, Point]]:
    return [(f"{point.series}, {size_text(point.size)}"
             + (f" ({pathlib.Path(results.name).stem})" if len(files) > 1 else ""), point)
            for results in files for point in results.points if point.is_latency]


def draw_latency(axes: Any, files: list[Results]) -> None:
    labelled = latency_points(files)
    for y, (_, point) in enumerate(labelled):
        times = [point.metrics[name] / 1e3 for name in PERCENTILES if name in point.metrics]
        axes.plot(times, [y] * len(times), color="#b0b7bf", zorder=1)
    for (name, label), colour, marker in zip({**PERCENTILES, "mean_ns": "mean"}.items(),
                                             COLOURS, "oD^sx"):
        found = [(point.metrics[name] / 1e3, y) for y, (_, point) in enumerate(labelled)
                 if name in point.metrics]
        if found:
            axes.scatter(*zip(*found), label=label, color=colour, marker=marker, s=28, zorder=2)
    axes.set_yticks(range(len(labelled)), [label for label, _ in labelled])
    axes.set(title="Latency", xlabel="Microseconds", xscale="log", ylim=(len(labelled) - .4, -.6))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend(fontsize="small", frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    axes.grid(alpha=0.3, axis="x")


def draw(files: list[Results], image_format: str) -> bytes:
    try:
        import matplotlib
        from matplotlib.figure import Figure
    except ImportError:
        fail("charts need matplotlib: install python3-matplotlib")
    matplotlib.rcParams.update({"text.parse_math": False, "axes.spines.top": False,
                                "axes.spines.right": False, "svg.hashsalt": "lbverbs"})

    def throughput(part: Any) -> None:
        for axes, metric in zip(part.subplots(1, 2), (BANDWIDTH, RATE)):
            draw_throughput(axes, files, metric)

    parts: list[tuple[float, Callable[[Any], None]]] = []
    if any(map(throughput_series, files)):
        parts.append((4.4, throughput))
    if latencies := len(latency_points(files)):
        parts.append((1.3 + 0.26 * latencies, lambda part: draw_latency(part.subplots(), files)))
    if not parts:
        return b""
    heights = [height for height, _ in parts]
    figure = Figure(figsize=(11.5, sum(heights)), layout="constrained")
    grid = figure.add_gridspec(len(parts), 1, height_ratios=heights)
    image = io.BytesIO()
    with warnings.catch_warnings():
        # A zero on a logarithmic axis, or a letter that the font lacks, spoils nothing else.
        warnings.simplefilter("ignore")
        for index, (_, draw_part) in enumerate(parts):
            draw_part(figure.add_subfigure(grid[index]))
        figure.savefig(image, format=image_format, dpi=130)
    return image.getvalue()
