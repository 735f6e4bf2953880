# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""What to draw: from rows and the user's choices to named curves. It needs no matplotlib."""

import collections
import dataclasses
import itertools
import statistics
from typing import Any, Optional, TypeVar

from lbverbs_tools.command import fail, warn
from lbverbs_tools.figures import BANDWIDTH, KIB, LIMITS, RATE
from lbverbs_tools.report.fields import (FIGURES, HISTOGRAM, MAX, MEAN, OFFERED, P50, P99, P999,
                                         PERCENTILES, Kind, field_of, setting_label)
from lbverbs_tools.report.rows import Column, Rows, count_values, what_differs
from lbverbs_tools.report.values import buckets

MOST_CURVES, MOST_BARS = 24, 48
TAIL, CDF, LADDER = "distribution", "cdf", "percentiles"
#: The charts of latency that take no --x.
SHAPES = {TAIL: TAIL, CDF: CDF, LADDER: LADDER, HISTOGRAM: TAIL, "histogram": TAIL, "ccdf": TAIL}
#: The share of its messages by which a row may miss --rate; the benchmark warns at the same.
BACKLOG = 0.01
#: Figures that say the same as a setting.
SET_BY = {OFFERED: "rate", "senders": "devices"}
Item = TypeVar("Item")


@dataclasses.dataclass
class Point:
    x: Any
    y: float
    low: float = 0
    high: float = 0
    flaw: str = ""
    rank: int = 0  # Where x is a word, its place among the others.


@dataclasses.dataclass
class Curve:
    label: str
    points: list[Point]
    family: int = 0  # Curves of a family share a colour and a marker.
    member: int = 0  # They differ in their dashes.
    is_limit: bool = False
    is_steps: bool = False


@dataclasses.dataclass
class Panel:
    x: str
    y: str  # A figure, or one of SHAPES.
    curves: list[Curve]
    title: str = ""  # Of the y axis, if not the figure's.

    def points(self) -> list[Point]:
        return sorted((point for curve in self.curves for point in curve.points),
                      key=lambda point: point.rank)


#: Panels that share a legend.
Chart = list[Panel]


@dataclasses.dataclass
class Group:
    """The rows of one curve."""

    label: str
    indices: list[int]
    family: int
    member: int


def first(items: list[Item], most: int, what: str) -> list[Item]:
    if len(items) > most:
        warn(f"the chart shows the first {most} of {len(items)} {what}; choose with --where")
    return items[:most]


def in_order(column: Column) -> dict[Any, int]:
    """The rank of each value: numbers rise, and words stay as they came."""
    values = sorted(dict.fromkeys(column),
                    key=lambda value: (0, value) if isinstance(value, (int, float)) else (1, 0))
    return {value: rank for rank, value in enumerate(values)}


def groups(rows: Rows, axis: str, most: int = MOST_CURVES) -> list[Group]:
    differing = what_differs(rows, axis)
    members = collections.defaultdict(list)
    for index, key in enumerate(zip(*differing.values()) if differing else [()] * len(rows)):
        members[key].append(index)
    ranks = [in_order(column) for column in differing.values()]
    keys = first(sorted(members, key=lambda key: [rank[v] for rank, v in zip(ranks, key)]), most,
                 f"curves, which differ in {', '.join(differing)}")
    families, rests = (in_order([key[part] for key in keys]) for part in (slice(1), slice(1, None)))
    found = []
    for key in keys:
        label = ", ".join(filter(None, map(setting_label, differing, key)))
        found.append(Group(label or rows["file"][members[key][0]] * (len(keys) > 1), members[key],
                           families[key[:1]], rests[key[1:]]))
    return found


def default_x(rows: Rows) -> str:
    """The setting with the most values. Numbers go before words, and then the first swept."""
    swept = [name for origin in rows.each_origin() for name in origin.sweep]
    differing = what_differs(rows)

    def merit(name: str) -> tuple[bool, int, bool, int]:
        count, is_number = count_values(differing[name]), not rows.holds_words(name)
        return (is_number and count > 2, count, is_number,
                -swept.index(name) if name in swept else -len(swept))

    return max(differing, key=merit, default="op")


def flaws(rows: Rows) -> list[str]:
    return ["ended in an error" if errors else
            "fell behind the offered load" if (unsent or 0) > BACKLOG * (messages or 0) else ""
            for errors, unsent, messages in zip(rows["errors"], rows["unsent"], rows["messages"])]


class Plotter:
    """Figures against one x. Rows with the same conditions count as repeats of one point."""

    def __init__(self, rows: Rows, x: str):
        self.rows, self.x, self.flaws = rows, x, flaws(rows)
        # A figure on x, such as the rate that was reached, is traced along a setting.
        along = x if x in rows.conditions() else SET_BY.get(x) or default_x(rows)
        self.groups = groups(rows, along)
        self.along, self.order = rows[along], in_order(rows[along])
        if rows.holds_words(x):
            shown = first(list(self.order), MOST_BARS, f"values of {x}")
            self.order = {value: self.order[value] for value in shown}

    def points(self, indices: list[int], y: str) -> list[Point]:
        xs, ys, places = self.rows[self.x], self.rows[y], collections.defaultdict(list)
        for index in indices:
            if ys[index] is not None and self.along[index] in self.order:
                places[self.order[self.along[index]]].append(index)
        points = []
        for rank, twins in sorted(places.items()):
            values = [v for i in twins for v in (ys[i] if y == "flows" else [ys[i]])]
            spread = values + [v for i in twins for v in self.rows.samples[i].get(y, ())]
            points.append(Point(xs[twins[0]], statistics.median(values), min(spread), max(spread),
                                max(self.flaws[i] for i in twins), rank))
        return points

    def panel(self, y: str) -> Panel:
        return Panel(self.x, y, [Curve(group.label, self.points(group.indices, y), group.family,
                                       group.member) for group in self.groups])

    def shared_panel(self, ys: list[str], title: str) -> Panel:
        alone = len(self.groups) == 1
        return Panel(self.x, ys[0], [
            Curve(", ".join(filter(None, (group.label, field_of(y).label))),
                  self.points(group.indices, y), *((j, 0) if alone else (i, j)))
            for i, group in enumerate(self.groups) for j, y in enumerate(ys)], title)

    def limits(self, y: str) -> list[Curve]:
        """The best that any row found at each size."""
        curves = []
        for member, name in enumerate(LIMITS):
            best = dict(sorted((size, limit) for size, limit
                               in zip(self.rows["size"], self.rows[name]) if size and limit))
            points = [Point(size, limit / (size if y == RATE else 1))
                      for size, limit in best.items()]
            curves.append(Curve(FIGURES[name].label, points, member=member, is_limit=True))
        return curves


def having(rows: Rows, names: list[str]) -> Rows:
    """The rows that have one of these fields, at least."""
    kept = rows.where(any(value is not None for value in values)
                      for values in zip(*(rows[name] for name in names)))
    if not kept:
        fail(f"none of the rows to draw has {' or '.join(names)}: choose another --x or --y")
    if len(kept) < len(rows):
        warn(f"the chart leaves out {len(rows) - len(kept)} of {len(rows)} rows, which lack "
             + " and ".join(names))
    return kept


def against(rows: Rows, x: Optional[str], ys: list[str]) -> Chart:
    rows = having(rows, ys)
    x = x or default_x(rows)
    plotter = Plotter(having(rows, [x]), x)
    kinds = {field_of(y).kind for y in ys}
    for kind, title in (Kind.NANOSECONDS, "Latency"), (Kind.BYTE_RATE, "Bandwidth"):
        if len(ys) > 1 and kinds == {kind}:
            return [plotter.shared_panel(ys, title)]
    return [plotter.panel(y) for y in ys]


def shares(rows: Rows, indices: list[int], shape: str) -> tuple[list[Point], bool]:
    """The share of requests that are at least (TAIL) or at most (CDF) so slow."""
    counts: dict[float, float] = collections.defaultdict(float)
    histograms = rows[HISTOGRAM]
    for index in indices:
        try:
            for top, count in buckets(histograms[index] or []):
                counts[top] += count
        except (ValueError, TypeError):
            fail(f"{rows['file'][index]}: a {HISTOGRAM} is not pairs of nanoseconds and a count")
    if total := sum(counts.values()):
        tops = sorted((top for top in counts if counts[top]), reverse=shape == TAIL)
        sums = itertools.accumulate(counts[top] for top in tops)
        points = [Point(top, count / total) for top, count in zip(tops, sums)]
        return points[::-1] if shape == TAIL else points, True
    row = indices[0]
    least = 1 / (rows["messages"][row] or float("inf"))
    points = [Point(rows[name][row], share if shape == CDF else max(1 - share, least))
              for name, share in PERCENTILES.items() if rows[name][row] is not None]
    return [point for point in points if point.y or shape == CDF], False


def latency_shape(rows: Rows, shape: str) -> Panel:
    rows = having(rows, [P50, MEAN])
    if shape != LADDER:
        curves = []
        for group in groups(rows, ""):
            points, is_steps = shares(rows, group.indices, shape)
            curves.append(Curve(group.label, points, group.family, group.member, is_steps=is_steps))
        return Panel(P50, shape, curves)
    names = (P50, P99, P999, MAX, MEAN)
    curves = [Curve(FIGURES[name].label, [], family) for family, name in enumerate(names)]
    for rank, group in enumerate(groups(rows, "", MOST_BARS)):
        for curve, column in zip(curves, (rows[name] for name in names)):
            if values := [column[i] for i in group.indices if column[i] is not None]:
                curve.points.append(Point(group.label or rows.work()[0], statistics.median(values),
                                          rank=rank))
    return Panel(P50, shape, curves)


def throughput_overview(rows: Rows, x: Optional[str], bits: bool) -> Chart:
    if any(origin.has_peers for origin in rows.each_origin()):
        # Lone points of special runs would only crowd a sweep; the tables have them.
        sizes = collections.Counter(op for op, _ in set(zip(rows["op"], rows["size"])))
        least = 3 if max(sizes.values()) >= 3 else 1
        rows = rows.where(size and sizes[op] >= least
                          for op, size in zip(rows["op"], rows["size"])) or rows
        x = x or "size"
    x = x or default_x(rows)
    if x != "size":
        return against(rows, x, [RATE if min(rows["size"]) < KIB and not bits else BANDWIDTH])
    plotter = Plotter(rows, x)
    chart = [plotter.panel(y) for y in (BANDWIDTH, RATE)]
    for panel in chart:
        panel.curves += plotter.limits(panel.y)
    return chart


def latency_overview(rows: Rows, x: Optional[str]) -> Chart:
    if not any(origin.has_peers for origin in rows.each_origin()):
        swept = default_x(rows)
        if x or count_values(rows[swept]) > 2 and not rows.holds_words(swept):
            return against(rows, x, [P50, P99])
        if None not in rows[HISTOGRAM]:
            return [latency_shape(rows, TAIL)]
    return [latency_shape(rows, LADDER)]


def plan(rows: Rows, x: Optional[str], ys: list[str], bits: bool) -> list[Chart]:
    """Without `ys` the rows choose the figures; `bits` then asks for bandwidth."""
    figures = [y for y in ys if y not in SHAPES]
    if x and ys and not figures:
        fail(f"--y {ys[0]} has latency on its x axis: leave out --x")
    charts = [against(rows, x, figures)] if figures else []
    charts += [[latency_shape(rows, y)] for y in ys if y in SHAPES]
    if not ys:
        timed = rows.timed()
        if untimed := rows.where(rate is not None and not is_timed
                                 for rate, is_timed in zip(rows[RATE], timed)):
            charts.append(throughput_overview(untimed, x, bits))
        if any(timed):
            charts.append(latency_overview(rows.where(timed), x))
    for panel in itertools.chain(*charts):
        panel.curves = [curve for curve in panel.curves if curve.points]
    return [panels for chart in charts if (panels := [panel for panel in chart if panel.curves])]
