# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Axes: their units, whether they are logarithmic, and their ticks."""

import dataclasses
import math
from typing import Optional

from lbverbs_tools.figures import size_text
from lbverbs_tools.report.fields import Kind, field_of, number_text

#: For each kind, its units from the largest, and how many of the base unit make one.
UNITS: dict[Kind, list[tuple[str, float]]] = {
    Kind.BYTE_RATE: [("GB/s", 1e9), ("MB/s", 1e6), ("kB/s", 1e3)],
    Kind.BIT_RATE: [("Gbit/s", 1e9), ("Mbit/s", 1e6), ("kbit/s", 1e3)],
    Kind.MESSAGE_RATE: [("million/s", 1e6), ("thousand/s", 1e3), ("1/s", 1)],
    Kind.NANOSECONDS: [("\N{MICRO SIGN}s", 1e3)],
    Kind.SHARE: [("%", 0.01)],
}
#: Up to so many values of a setting each get a tick, if there is room.
MOST_TICKS = 32


@dataclasses.dataclass
class Unit:
    title: str
    size: float
    is_bytes: bool = False

    def text(self, value: float) -> str:
        if self.is_bytes and value == int(value):
            return size_text(value)
        value = float(f"{value / self.size:.6g}")
        return f"{value:,.0f}" if value >= 1e4 else number_text(value)


def unit_of(name: str, largest: float, bits: bool, title: str = "") -> Unit:
    field = field_of(name)
    kind, title = Kind.BYTE_RATE if name == "flows" else field.kind, title or field.title
    units = UNITS.get(kind)
    if kind == Kind.BYTE_RATE and bits:
        units = [(text, size / 8) for text, size in UNITS[Kind.BIT_RATE]]
    if not units:
        return Unit(title, 1, kind == Kind.SIZE)
    text, size = next((unit for unit in units if largest >= unit[1] / 2), units[-1])
    return Unit(f"{title} ({text})", size)


def widest_gap(values: list[float]) -> float:
    return max(b - a for a, b in zip(values, values[1:])) / (values[-1] - values[0] or 1)


def is_geometric(values: list[float]) -> bool:
    """Whether a logarithmic axis spaces these sorted values more evenly."""
    positive = [value for value in values if value > 0]
    if len(positive) < 3:
        return len(positive) == 2 and positive[1] >= 8 * positive[0]
    return (positive[-1] >= 4 * positive[0]
            and widest_gap([math.log(value) for value in positive]) < widest_gap(positive))


class Scale:
    """Where values stand along an axis. A logarithmic one has 0 a step before the least other."""

    def __init__(self, values: list[float], is_log: bool):
        self.values = sorted(set(values))
        positive = [value for value in self.values if value > 0]
        self.is_log = is_log and bool(positive)
        self.least = positive[0] if positive else 0
        self.zero: Optional[float] = None
        if self.is_log and self.values[0] == 0:
            self.zero = self.least / max(2, (positive[-1] / self.least) ** (1 / min(
                max(len(positive) - 1, 1), 6)))

    def place(self, value: float) -> float:
        return value or self.zero or (self.least if self.is_log else 0)

    def along(self, value: float) -> float:
        return math.log(self.place(value)) if self.is_log else value

    def round_values(self, is_binary: bool) -> list[float]:
        """Powers of two or of ten; where those are few, twice and five times them too."""
        base, low, high = 2 if is_binary else 10, self.least, self.values[-1]
        steps = (1,) if is_binary or high > 300 * low else (1, 2, 5) if high > 5 * low else (
            1, 1.5, 2, 3, 4, 5, 6, 8)
        powers = range(math.floor(math.log(low, base)), math.ceil(math.log(high, base)) + 1)
        return [value for power in powers for step in steps
                if low / 1.1 <= (value := step * float(base) ** power) <= high * 1.1] or [low]

    def ticks(self, unit: Unit, room: float, at_values: bool) -> Optional[list[float]]:
        """`room` is the axis's length in letters. None leaves the ticks to matplotlib."""
        candidates = self.values
        if not at_values or len(candidates) > MOST_TICKS:
            if not self.is_log:
                return None
            candidates = [0.0] * (self.zero is not None) + self.round_values(unit.is_bytes)
        span = self.along(self.values[-1]) - self.along(self.values[0])
        letters = max(len(unit.text(value)) for value in candidates) + 1 if at_values else 3
        ticks = candidates[:1]
        for value in candidates[1:]:
            if self.along(value) - self.along(ticks[-1]) >= span * letters / room:
                ticks.append(value)
        return None if not self.is_log and len(ticks) < len(candidates) and not unit.is_bytes \
            else ticks
