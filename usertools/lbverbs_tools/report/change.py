# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The change from one result file to another."""

import collections
import dataclasses
from typing import Any, Optional

from lbverbs_tools.figures import BANDWIDTH, RATE, value_text
from lbverbs_tools.report.fields import MEAN, P50, setting_text
from lbverbs_tools.report.listing import naming_columns
from lbverbs_tools.report.results import Results
from lbverbs_tools.report.rows import FOLLOWS, Rows, what_differs
from lbverbs_tools.report.table import Table

#: A row is judged by the first of these that it has.
JUDGED = (P50, MEAN, RATE, BANDWIDTH, "cpu_percent", "errors")
#: Two runs that are compared are expected to differ in these.
EXPECTED = ("version", "date", "file")


@dataclasses.dataclass
class Change:
    table: Table
    matched: int = 0
    failed: int = 0
    unlike: int = 0  # Those of the failed rows that are worse, but under other conditions.
    differences: dict[str, tuple[Any, Any]] = dataclasses.field(default_factory=dict)

    def difference_text(self) -> str:
        return "differ in " + ", ".join(
            f"{name} ({setting_text(name, before)} against {setting_text(name, after)})"
            for name, (before, after) in self.differences.items())

    def complaint(self, tolerance: float) -> str:
        count = f"{self.failed} of {len(self.table.lines) - 1} rows"
        if self.unlike == self.failed:
            return (f"the runs {self.difference_text()}, so {count} cannot be judged: run both "
                    "under the same conditions")
        return f"{count} are worse by more than {tolerance:g} %, have errors or are missing" + (
            f"; the runs {self.difference_text()}" if self.differences else "")


def partners(old: Rows, new: Rows, names: list[str]) -> list[Optional[int]]:
    """For each old row, the new one of the same work, size and `names`. Twins pair in order."""
    def keys(rows: Rows) -> list[tuple[Any, ...]]:
        return list(zip(rows.work(), rows["size"], rows.timed(), *(rows[name] for name in names)))

    waiting: dict[Any, collections.deque[int]] = collections.defaultdict(collections.deque)
    for index, key in enumerate(keys(new)):
        waiting[key].append(index)
    return [None if not (queue := waiting.get(key)) else queue.popleft() if len(queue) > 1
            else queue[0] for key in keys(old)]


def differences(old: Rows, new: Rows,
                pairs: list[tuple[int, int]]) -> dict[int, dict[str, tuple[Any, Any]]]:
    """For each old row, the conditions that both rows record and that are not the same."""
    found: dict[int, dict[str, tuple[Any, Any]]] = collections.defaultdict(dict)
    for name in old.conditions():
        before, after = old[name], new[name]
        if name in EXPECTED or name == "op" or len({*before, *after} - {None}) < 2:
            continue
        for i, j in pairs:
            if before[i] == after[j] or before[i] is None or after[j] is None:
                continue
            found[i][name] = before[i], after[j]
    asked = {name for origin in old.each_origin() + new.each_origin() for name in origin.asked}
    for each in found.values():
        for name, leaders in FOLLOWS.items():
            if name in each and name not in asked and not each.keys().isdisjoint(leaders):
                del each[name]
    return found


def is_worse(metric: str, before: float, after: float, tolerance: float) -> bool:
    loss = before - after if metric in (RATE, BANDWIDTH) else after - before
    # A CPU share is a percentage already.
    return loss > (tolerance if metric == "cpu_percent" else before * tolerance / 100)


def compare(first: Results, second: Results, tolerance: float, bits: bool) -> Change:
    """Peers and limits are shown, but only lbverbs can regress."""
    old, new = first.rows, second.rows
    names = [name for name in {**what_differs(old), **what_differs(new)}
             if name not in ("op", "size") and old.has(name) and new.has(name)]
    later = partners(old, new, names)
    unlike = differences(old, new, [(i, j) for i, j in enumerate(later) if j is not None])
    heading, *lines = (list(line) for line in zip(*naming_columns(old, names)))
    table = Table(f"Change from {first.name} to {second.name}",
                  [[*heading, "Before", "After", "Change", ""], *lines], range(1, len(heading) + 3))
    change = Change(table)
    figures, errors = [(name, old[name], new[name]) for name in JUDGED], new["errors"]
    for i, (line, j) in enumerate(zip(lines, later)):
        metric, before, after = next(((name, olds[i], None if j is None else news[j])
                                      for name, olds, news in figures if olds[i] is not None),
                                     (RATE, 0, None))
        differs = unlike.get(i, {})
        remark = "differs in " + ", ".join(differs) if differs else ""
        if not line[0].startswith(("lbverbs", "ib_")):
            trouble = ""
        elif j is None or after is None:
            trouble = "missing"
        elif errors[j]:
            trouble = "errors"
        else:
            trouble = (remark or "regression") * is_worse(metric, before, after, tolerance)
        line += [value_text(before, metric, bits), value_text(after, metric, bits),
                 f"{100 * (after / before - 1):+.1f} %" if before and after is not None else "",
                 trouble or remark]
        change.matched += after is not None
        if trouble:
            table.bad |= {(i + 1, len(line) - 2), (i + 1, len(line) - 1)}
            change.failed += 1
            change.unlike += trouble == remark
    change.differences = {name: values for each in reversed(unlike.values())
                          for name, values in each.items()}
    if change.differences:
        table.notes.append(f"The runs {change.difference_text()}.")
    for one, other in (first, second), (second, first):
        if other.rows.has("path") and not one.rows.has("path"):
            table.notes.append(f"{one.name} does not record its path, so the runs may differ in "
                               "more than is shown.")
    return change
