# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Rows of results, and the conditions that tell them apart."""

import collections
import dataclasses
import itertools
from typing import Any, Iterable, Sequence

from lbverbs_tools.report.fields import CONDITIONS, FIGURES, MEAN, P50

Column = list[Any]

#: What the program chooses unless it is told, and what it chooses by. Each is judged before those
#: that it follows, so that two cannot explain each other away.
FOLLOWS = {
    "working_set": ("op", "mix", "size", "qps", "depth", "batch", "verify", "qp_type", "srq", "sge",
                    "bidirectional", "mtu"),
    "signal_every": ("batch",),
    "batch": ("depth", "latency", "rate"),
    "depth": ("op", "mix", "size", "qps", "batch", "signal_every", "latency", "rate", "devices",
              "pattern", "bidirectional", "qp_type"),
    "ecn_max": ("ecn", "queue"),
    "generators": ("workers", "colocate"),
    "warmup": ("duration",),
}
#: These name a curve only where nothing else tells two rows apart.
LAST_RESORTS = ("version", "dpdk", "duration", "warmup", "repeat", "file")
SWEPT = "swept"


@dataclasses.dataclass
class Origin:
    """What a file says of all its rows."""

    asked: dict[str, Any]  # Those of FOLLOWS that the user chose: the value, or SWEPT.
    sweep: list[str]
    has_peers: bool  # It is from lbverbs-compare, whose `op` names the program too.


@dataclasses.dataclass
class Rows:
    """Kept by column, since there may be 100,000. None is unknown, or does not apply."""

    columns: dict[str, Column]
    origins: list[Origin]
    samples: list[dict[str, list[float]]]  # What each repeat gave, for the figures that say.

    def __len__(self) -> int:
        return len(self.origins)

    def __getitem__(self, name: str) -> Column:
        return self.columns.get(name) or [None] * len(self)

    def has(self, name: str) -> bool:
        return any(value is not None for value in self.columns.get(name, ()))

    def holds_words(self, name: str) -> bool:
        return not {str, bool}.isdisjoint(map(type, self[name]))

    def where(self, chosen: Iterable[Any]) -> "Rows":
        mask = list(chosen)
        if all(mask):
            return self
        return Rows({name: list(itertools.compress(column, mask))
                     for name, column in self.columns.items()},
                    list(itertools.compress(self.origins, mask)),
                    list(itertools.compress(self.samples, mask)))

    def timed(self) -> list[bool]:
        return [pair != (None, None) for pair in zip(self[P50], self[MEAN])]

    def work(self) -> list[str]:
        return [op if origin.has_peers else f"lbverbs {op}"
                for op, origin in zip(self["op"], self.origins)]

    def conditions(self) -> list[str]:
        """A column that we do not know is one if it holds words or was swept."""
        swept = {name for origin in self.each_origin() for name in origin.sweep}
        return [name for name in CONDITIONS if name in self.columns] + [
            name for name in self.columns if name not in CONDITIONS and name not in FIGURES
            and (name in swept or self.holds_words(name))]

    def each_origin(self) -> list[Origin]:
        return list({id(origin): origin for origin in self.origins}.values())


def join(parts: Sequence[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    names = dict.fromkeys(name for part in parts for name in part.columns)
    rows = Rows({name: [value for part in parts for value in part[name]] for name in names},
                [origin for part in parts for origin in part.origins],
                [samples for part in parts for samples in part.samples])
    if any(origin.has_peers for origin in rows.each_origin()):
        rows.columns["op"] = rows.work()
    return rows


def count_values(column: Column) -> int:
    return len(set(column) - {None})


def is_function_of(column: Column, others: list[Column]) -> bool:
    return len(set(zip(column, *others))) == max(len(set(zip(*others))), 1)


def as_asked(rows: Rows, name: str, leaders: list[Column]) -> Column:
    """The column, with one value for each file in which it merely follows its leaders."""
    column = list(rows[name])
    files = collections.defaultdict(list)
    for index, origin in enumerate(rows.origins):
        files[id(origin)].append(index)
    for indices in files.values():
        asked = rows.origins[indices[0]].asked.get(name, "default")
        own, *others = ([values[index] for index in indices] for values in (column, *leaders))
        if asked != SWEPT and count_values(own) > 1 and is_function_of(own, others):
            for index in indices:
                column[index] = asked
    return column


def what_differs(rows: Rows, axis: str = "") -> dict[str, Column]:
    """The conditions that differ in their own right, but for the one on the axis."""
    found = {name: rows[name] for name in rows.conditions()
             if name != "date" and count_values(rows[name]) > 1}
    asked = {name for origin in rows.each_origin() for name in origin.asked}
    for name, leaders in FOLLOWS.items():
        if name not in found or name == axis:
            continue
        columns = [rows[leader] for leader in leaders if leader in found]
        if name not in asked and is_function_of(rows[name], columns):
            del found[name]
        else:
            found[name] = as_asked(rows, name, columns)
    for name in found.keys() & {"op", "size"} if "mix" in found else ():
        if is_function_of(found[name], [found["mix"]]):
            del found[name]
    chosen = {name: column for name, column in found.items()
              if name != axis and name not in LAST_RESORTS and count_values(column) > 1}
    for name in LAST_RESORTS:
        if name in found and name != axis and not is_function_of(found[name],
                                                                 [rows[axis], *chosen.values()]):
            chosen[name] = found[name]
    return chosen
