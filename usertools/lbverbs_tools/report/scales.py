# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Axes: their units, whether they are logarithmic, and their ticks."""

import dataclasses
import math
from typing import Iterable, Optional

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
#: The share of an axis by which a tick may lie beyond the values.
MARGIN = 0.04


@dataclasses.dataclass
class Unit:
    title: str
    size: float
    is_bytes: bool = False
    is_whole: bool = False

    def text(self, value: float) -> str:
        if self.is_bytes and value == int(value):
            return size_text(value)
        return number_text(float(f"{value / self.size:.9g}"))


def unit_of(name: str, largest: float, bits: bool, title: str = "") -> Unit:
    field = field_of(name)
    kind, title = Kind.BYTE_RATE if name == "flows" else field.kind, title or field.title
    units = UNITS.get(kind)
    if kind == Kind.BYTE_RATE and bits:
        units = [(text, size / 8) for text, size in UNITS[Kind.BIT_RATE]]
    if not units:
        return Unit(title, 1, kind == Kind.SIZE, kind in (Kind.SIZE, Kind.COUNT))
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
            steps = min(max(len(positive) - 1, 1), 6)
            self.zero = self.least / max(2, (positive[-1] / self.least) ** (1 / steps))

    def place(self, value: float) -> float:
        return value or self.zero or (self.least if self.is_log else 0)

    def along(self, value: float) -> float:
        return math.log(self.place(value)) if self.is_log else value

    def multiples(self, unit: Unit, base: int, factors: Iterable[float]) -> list[float]:
        """Of the powers of `base`, in the unit that is shown, within a logarithmic axis."""
        low, high = self.least / unit.size, self.values[-1] / unit.size
        powers = range(math.floor(math.log(low, base)), math.ceil(math.log(high, base)) + 1)
        return [value * unit.size for power in powers for factor in factors
                if low <= (value := factor * float(base) ** power) <= high]

    def round_values(self, unit: Unit) -> list[float]:
        low, high = self.values[0], self.values[-1]
        if self.is_log:
            factors = (1,) if high > 100 * self.least else (1, 2, 5)
            found = self.multiples(unit, *((2, (1,)) if unit.is_bytes else (10, factors)))
            if len(found) > 1:
                return [0.0] * (low == 0) + found
        if low == high:
            return [low]
        # Seven steps at most, each a power of two, or 1, 2 or 5 times a power of ten.
        least = max((high - low) / unit.size / 7, unit.is_whole)
        power = 10.0 ** math.floor(math.log10(least))
        step = unit.size * (2.0 ** math.ceil(math.log2(least)) if unit.is_bytes else
                            next(n * power for n in (1, 2, 5, 10) if n * power >= least))
        margin = MARGIN * (high - low)
        return [n * step for n in range(max(0, math.ceil((low - margin) / step)),
                                        math.floor((high + margin) / step) + 1)]

    def thinned(self, ticks: list[float], unit: Unit, room: float) -> list[float]:
        span = self.along(self.values[-1]) - self.along(self.values[0])
        letters = max((len(unit.text(tick)) for tick in ticks), default=0) + 1
        kept = ticks[:1]
        for tick in ticks[1:]:
            if self.along(tick) - self.along(kept[-1]) >= span * letters / room:
                kept.append(tick)
        return kept

    def ticks(self, unit: Unit, room: float, at_values: bool) -> tuple[list[float], list[float]]:
        """Those with a label and those without. `room` is the axis's length in letters."""
        if at_values and len(self.values) <= MOST_TICKS:
            kept = self.thinned(self.values, unit, room)
            if kept == self.values or self.is_log:
                return kept, self.values
        minor = self.multiples(unit, 10, range(1, 10)) if self.is_log and not unit.is_bytes else []
        return self.thinned(self.round_values(unit), unit, room), minor
