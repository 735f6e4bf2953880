# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Reading a result file. Nothing in it is trusted."""

import dataclasses
import json
import math
import pathlib
from typing import Any

from lbverbs_tools.command import fail
from lbverbs_tools.figures import BANDWIDTH, LIMITS, RATE, size_text, value_text
from lbverbs_tools.report.table import Table

HEADINGS = {RATE: "Rate", BANDWIDTH: "Bandwidth", "p50_ns": "Median", "mean_ns": "Mean",
            "p99_ns": "99%", "p999_ns": "99.9%", "cpu_percent": "CPU", "errors": "Errors"}


def plain(value: Any) -> str:
    """Text from a result file, safe for a terminal."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return "".join(character if character.isprintable() else "?" for character in text)


def number(value: Any) -> float:
    if not isinstance(value, (int, float)) or not math.isfinite(value) or value < 0:
        raise ValueError(f"{plain(value)} is not a measurement")
    return value


@dataclasses.dataclass
class Point:
    series: str
    size: int
    metrics: dict[str, float]

    @property
    def is_latency(self) -> bool:
        return "p50_ns" in self.metrics or "mean_ns" in self.metrics

    @property
    def key(self) -> tuple[str, int, bool]:
        """Equal for points of different files that measure the same."""
        return self.series, self.size, self.is_latency


def bench_point(result: dict[str, Any]) -> Point:
    metrics = {name: result[name] for name in (RATE, BANDWIDTH, "errors")}
    metrics.update({name: result[name] for name in LIMITS if result.get(name)})
    metrics.update({f"{name}_ns": value for name, value in result.get("latency_ns", {}).items()})
    return Point(f"lbverbs {plain(result['op'])}", int(number(result["size"])),
                 {name: number(value) for name, value in metrics.items()})


def compare_point(entry: dict[str, Any]) -> Point:
    return Point(plain(entry["series"]), int(number(entry["size"])),
                 {name: number(value) for name, value in entry["median"].items()})


def targets_table(name: str, rows: list[dict[str, Any]]) -> Table:
    table = Table(f"Targets: {name}", [["Work", "Against", "Result", "Ratio", "Floor", "Goal"]],
                  range(2, 6))
    for row in rows:
        if row["floor"] is None and row["goal"] is None:
            continue
        line = [plain(row["work"]), plain(row.get("reference", "")),
                value_text(row["value"], row["metric"]),
                f"{row['ratio']:.2f}" if row.get("ratio") else ""]
        for bound in ("floor", "goal"):
            met = row.get(f"{bound}_met")
            if met is False:
                table.bad.add((len(table.lines), len(line)))
            sign = "\u2264" if row["lower_is_better"] else "\u2265"
            verdict = {True: "met", False: "missed", None: "not measured"}[met]
            line.append(f"{sign} {row[bound]:g}, {verdict}" if row[bound] else "")
        table.lines.append(line)
    return table


class Results:
    """One file."""

    def __init__(self, path: str):
        self.name = plain(path)
        try:
            self.parse(json.loads(pathlib.Path(path).read_bytes()))
        except OSError as error:
            fail(f"cannot read {self.name}: {error.strerror}")
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            fail(f"{self.name} is not the output of dpdk-lbverbs --json or lbverbs-compare "
                 f"--json ({cause})")
        if not self.points:
            fail(f"{self.name} holds no results: let the benchmark run for longer")

    def parse(self, document: dict[str, Any]) -> None:
        measurements = document.get("measurements", [])
        if measurements:
            self.points = [compare_point(entry) for entry in measurements if entry["median"]]
        else:
            self.points = [bench_point(result) for result in document["results"]]
        self.targets = targets_table(self.name, document.get("rows", []))
        self.facts = {f"{part}: {plain(key)}": plain(value) for part in ("machine", "settings")
                      for key, value in document.get(part, {}).items()}
        self.commands = [[plain(entry["series"]), plain(" & ".join(entry["commands"]))]
                         for entry in measurements]
        notes = [*document.get("warnings", []), *(entry["note"] for entry in measurements)]
        self.notes = list(dict.fromkeys(plain(note) for note in notes if note))

    def table(self) -> Table:
        metrics = [name for name in HEADINGS if any(name in p.metrics for p in self.points)]
        table = Table(f"Results: {self.name}", [["Work", "Size", *(HEADINGS[m] for m in metrics)]],
                      range(1, len(metrics) + 2))
        for point in self.points:
            if point.metrics.get("errors"):
                table.bad.add((len(table.lines), len(metrics) + 1))
            table.lines.append([point.series, size_text(point.size) if point.size else "",
                                *(value_text(point.metrics.get(m), m) for m in metrics)])
        return table
