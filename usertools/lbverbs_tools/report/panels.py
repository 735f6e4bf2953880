# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""One panel, drawn on a pair of matplotlib's axes."""

import dataclasses
import math
import textwrap
from typing import Any, Optional

from lbverbs_tools.figures import BANDWIDTH
from lbverbs_tools.report.fields import FIGURES, Kind, field_of, setting_text
from lbverbs_tools.report.plan import CDF, LADDER, SET_BY, TAIL, Curve, Panel
from lbverbs_tools.report.scales import Scale, Unit, is_geometric, unit_of

# Okabe and Ito's colours, which the colour-blind can tell apart. In grey, the shapes do the work.
# The lists' lengths have no common factor, so no two curves look the same.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#000000", "#cc79a7", "#e69f00", "#56b4e9"]
MARKERS = "os^DvP<X"
DASHES = ["-", (0, (4, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (2, 1)), (0, (7, 1.5, 1, 1.5, 1, 1.5))]
HATCHES = ["", "////", "....", "\\\\\\\\", "xxxx", "----", "||||", "oo"]
FLAWS = {"ended in an error": "s", "fell behind the offered load": "o"}
LETTERS_PER_INCH = 14
#: The room on a y axis, where labels take one line whatever their length.
UPRIGHT = 100
MOST_MARKERS = 40

#: What a legend shows: for each label, something drawn in its style.
Handles = dict[str, Any]


@dataclasses.dataclass
class Look:
    """The user's choices. A scale is "log", "linear", or None for the one that fits."""

    bits: bool = False
    x_scale: Optional[str] = None
    y_scale: Optional[str] = None
    width: Optional[float] = None
    title: Optional[str] = None


def wrapped(text: str, letters: int) -> str:
    return "\n".join(textwrap.wrap(text, letters, max_lines=3, placeholder="..."))


def line_style(curve: Curve, panel: Panel) -> dict[str, Any]:
    if curve.is_limit:
        return {"color": ("#444444", "#999999")[curve.member], "zorder": 1.8,
                "linestyle": ((0, (1, 1.5)), (0, (1, 3)))[curve.member],
                "marker": "_" if len(curve.points) == 1 else "", "markersize": 12}
    members = max(other.member for other in panel.curves if not other.is_limit)
    family, member = curve.family, curve.member
    if members >= 2 * len(DASHES):
        family = member = next(i for i, other in enumerate(panel.curves) if other is curve)
    colour = COLOURS[family % len(COLOURS)]
    return {"color": colour, "marker": MARKERS[family % len(MARKERS)],
            "linestyle": DASHES[(member if members else family) % len(DASHES)],
            "markerfacecolor": "white" if member % 2 else colour,
            "markevery": 0.1 if curve.is_steps else math.ceil(len(curve.points) / MOST_MARKERS)}


def set_axis(axes: Any, which: str, scale: Scale, unit: Unit, room: float,
             at_values: bool = False) -> None:
    """`room` and `at_values` are as for Scale.ticks()."""
    ticks, minor = scale.ticks(unit, room, at_values)
    axis = getattr(axes, f"{which}axis")
    axes.set(**{f"{which}scale": "log" if scale.is_log else "linear", f"{which}label": unit.title})
    axis.set_ticks([scale.place(tick) for tick in ticks], [unit.text(tick) for tick in ticks])
    axis.set_ticks([scale.place(tick) for tick in minor], minor=True)
    axis.set_minor_formatter("")
    if scale.zero is not None:  # Mark the break between 0 and the rest.
        middle = math.sqrt(scale.zero * scale.least)
        for colour, size, width in ("black", 7, 3.6), ("white", 8, 2):
            axes.plot(*((middle, 0.0) if which == "x" else (0.0, middle)), color=colour,
                      marker=(2, 0, -25 if which == "x" else -65), markersize=size, zorder=4,
                      markeredgewidth=width, clip_on=False, scalex=False, scaley=False,
                      transform=getattr(axes, f"get_{which}axis_transform")())


def set_figure_axis(axes: Any, which: str, panel: Panel, look: Look, is_bars: bool) -> Scale:
    """A linear axis starts at 0. Bars, and bandwidth against size, are linear unless asked."""
    points = panel.points()
    values = [value for point in points for value in (point.y, point.low or point.y, point.high)
              if value or not point.y]
    name = panel.x if panel.y == LADDER else panel.y
    ratio = 20 if field_of(name).kind == Kind.NANOSECONDS else 100
    fits_log = (not is_bars and 0 < ratio * min(values) < max(values)
                and (panel.x, panel.y) != ("size", BANDWIDTH))
    asked = look.y_scale if which == "y" else look.x_scale
    scale = Scale(values, asked == "log" if asked else fits_log)
    unit = unit_of(name, max(values), look.bits, "Latency" if panel.y == LADDER else panel.title)
    ends = (scale.least / 1.3, max(values) * 1.3) if scale.is_log else (0, 1.06 * max(values) or 1)
    scale = Scale([*values, *ends], scale.is_log)
    set_axis(axes, which, scale, unit, UPRIGHT if which == "y" else 50)
    axes.set(**{f"{which}lim": (scale.place(scale.values[0]), scale.values[-1])})
    return scale


def mark_flaws(axes: Any, flawed: list[tuple[float, float, str]]) -> Handles:
    return {flaw: axes.plot(*zip(*found), linestyle="", marker=marker, markersize=10, zorder=3,
                            color="#555555", markerfacecolor="none", clip_on=False)[0]
            for flaw, marker in FLAWS.items()
            if (found := [(x, y) for x, y, each in flawed if each == flaw])}


def draw_whiskers(axes: Any, spans: list[tuple[float, float, float]], colour: str) -> None:
    if spans := [span for span in spans if span[1] < span[2]]:
        xs, lows, highs = zip(*spans)
        axes.vlines(xs, lows, highs, color=colour, linewidth=0.7, gid="spread")
        axes.plot(xs + xs, lows + highs, linestyle="", marker="_", markersize=4, color=colour,
                  markeredgewidth=0.7)


def draw_lines(axes: Any, panel: Panel, look: Look, inches: float) -> Handles:
    values = sorted({point.x for point in panel.points()})
    x = Scale(values, look.x_scale == "log" if look.x_scale else is_geometric(values))
    y = set_figure_axis(axes, "y", panel, look, is_bars=False)
    handles, flawed = {}, []
    for curve in panel.curves:
        style = line_style(curve, panel)
        handles[curve.label], = axes.plot([x.place(point.x) for point in curve.points],
                                          [y.place(point.y) for point in curve.points],
                                          clip_on=False, gid="curve", **style)
        draw_whiskers(axes, [(x.place(point.x), y.place(point.low), y.place(point.high))
                             for point in curve.points[::style.get("markevery", 1)]],
                      style["color"])
        flawed += [(x.place(point.x), y.place(point.y), point.flaw) for point in curve.points]
    handles.update(mark_flaws(axes, flawed))
    unit = unit_of(panel.x, values[-1], look.bits)
    is_setting = panel.x not in FIGURES or panel.x in SET_BY
    set_axis(axes, "x", x, unit, inches * LETTERS_PER_INCH, is_setting)
    return handles


def draw_bars(axes: Any, panel: Panel, look: Look, inches: float) -> Handles:
    present: dict[Any, list[int]] = {point.x: [] for point in panel.points()}
    for index, curve in enumerate(panel.curves):
        for point in curve.points:
            present[point.x].append(index)
    places = {value: place for place, value in enumerate(present)}
    width = 0.72 / max(map(len, present.values()))
    y = set_figure_axis(axes, "y", panel, look, is_bars=True)
    handles, flawed = {}, []
    for index, curve in enumerate(panel.curves):
        xs = [places[p.x] + width * (present[p.x].index(index) - (len(present[p.x]) - 1) / 2)
              for p in curve.points]
        bars = axes.bar(xs, [point.y for point in curve.points], width, edgecolor="black",
                        linewidth=0.6, hatch=HATCHES[index % len(HATCHES)], gid="bar",
                        color=COLOURS[index % len(COLOURS)].replace("#000000", "#bbbbbb"))
        handles[curve.label] = bars[0]
        draw_whiskers(axes, [(x, y.place(point.low), y.place(point.high))
                             for x, point in zip(xs, curve.points)], "black")
        flawed += [(x, y.place(point.y), point.flaw) for x, point in zip(xs, curve.points)]
    texts = [wrapped(setting_text(panel.x, value), 24) for value in places]
    longest = max(len(line) for text in texts for line in text.split("\n"))
    crowded = (longest + 1) * len(texts) > inches * LETTERS_PER_INCH
    axes.set_xticks(range(len(texts)), texts,
                    **{"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {})
    axes.set(xlabel=field_of(panel.x).title, xlim=(-0.7, len(texts) - 0.3))
    axes.grid(False, axis="x")
    return {**handles, **mark_flaws(axes, flawed)}


def draw_distribution(axes: Any, panel: Panel, look: Look, inches: float) -> Handles:
    points = panel.points()
    x = Scale([point.x for point in points], look.x_scale != "linear")
    handles = {}
    for curve in panel.curves:
        steps = ("steps-pre" if panel.y == TAIL else "steps-post") if curve.is_steps else "default"
        handles[curve.label], = axes.plot([x.place(point.x) for point in curve.points],
                                          [point.y for point in curve.points], drawstyle=steps,
                                          gid="curve", **line_style(curve, panel))
    unit = unit_of(panel.x, x.values[-1], False, "Latency")
    set_axis(axes, "x", x, unit, inches * LETTERS_PER_INCH * 0.9)
    y = Scale([1, *[0] * (panel.y == CDF and look.y_scale != "log"), *(p.y for p in points)],
              look.y_scale == "log" if look.y_scale else panel.y == TAIL)
    unit = Unit(f"Share {'at least' if panel.y == TAIL else 'at most'} this slow (%)", 0.01)
    set_axis(axes, "y", y, unit, UPRIGHT)
    return handles


def rungs_of(panel: Panel) -> dict[str, list[float]]:
    """A ladder's rows, each with its latencies."""
    rungs: dict[str, list[float]] = {}
    for point in panel.points():
        rungs.setdefault(point.x, []).append(point.y)
    return rungs


def draw_ladder(axes: Any, panel: Panel, look: Look, inches: float) -> Handles:
    """A line for each row of results, with its percentiles along it."""
    rungs = rungs_of(panel)
    places = {label: place for place, label in enumerate(rungs)}
    x = set_figure_axis(axes, "x", panel, look, is_bars=False)
    axes.hlines(range(len(rungs)), *([x.place(end(times)) for times in rungs.values()]
                                     for end in (min, max)), color="#b0b7bf", zorder=1)
    handles = {curve.label: axes.plot([x.place(point.y) for point in curve.points],
                                      [places[point.x] for point in curve.points], gid="curve",
                                      **{**line_style(curve, panel), "linestyle": "",
                                         "markevery": 1})[0]
               for curve in panel.curves}
    letters = int(inches * LETTERS_PER_INCH * 0.6)
    axes.set_yticks(range(len(rungs)), [wrapped(label, letters) for label in rungs])
    axes.set_ylim(len(rungs) - 0.4, -0.6)
    return handles


def draw_panel(axes: Any, panel: Panel, look: Look, inches: float) -> Handles:
    """`inches` is about how wide the axes will be."""
    if panel.y == LADDER:
        return draw_ladder(axes, panel, look, inches)
    if panel.y in (TAIL, CDF):
        return draw_distribution(axes, panel, look, inches)
    if any(isinstance(point.x, (str, bool)) for point in panel.points()):
        return draw_bars(axes, panel, look, inches)
    return draw_lines(axes, panel, look, inches)
