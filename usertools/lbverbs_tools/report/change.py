# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The change from one result file to another."""

from typing import Optional

from lbverbs_tools.figures import BANDWIDTH, RATE, size_text, value_text
from lbverbs_tools.report.results import Point, Results
from lbverbs_tools.report.table import Table


def judge(old: Point, new: Optional[Point], tolerance: float) -> tuple[list[str], str]:
    """Return the cells from Before to Change, and what is wrong, if anything."""
    metric = next(name for name in ("p50_ns", "mean_ns", RATE, BANDWIDTH, "cpu_percent", "errors")
                  if name in old.metrics)
    before = old.metrics[metric]
    after = new.metrics.get(metric) if new else None
    cells = [value_text(before, metric), value_text(after, metric), ""]
    if new is None or after is None:
        return cells, "missing"
    if before:
        cells[2] = f"{100 * (after / before - 1):+.1f} %"
    loss = before - after if metric in (RATE, BANDWIDTH) else after - before
    # A CPU share is a percentage already.
    allowed = tolerance if metric == "cpu_percent" else before * tolerance / 100
    return cells, "errors" if new.metrics.get("errors") else "regression" * (loss > allowed)


def change_table(old: Results, new: Results, tolerance: float) -> Table:
    """Peers and limits are shown, but only lbverbs can regress."""
    table = Table(f"Change from {old.name} to {new.name}",
                  [["Work", "Size", "Before", "After", "Change", ""]], range(1, 5))
    later = {point.key: point for point in new.points}
    for point in old.points:
        cells, trouble = judge(point, later.get(point.key), tolerance)
        if not point.series.startswith(("lbverbs", "ib_")):
            trouble = ""
        if trouble:
            table.bad |= {(len(table.lines), 4), (len(table.lines), 5)}
        table.lines.append([point.series, size_text(point.size) if point.size else "", *cells,
                            trouble])
    return table
