# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Rounds of measurements, and their description for a result file."""

import os
import pathlib
import platform
import re
import statistics
import sys
from typing import Any, Optional

from lbverbs_tools.compare.measurements import Failure, Measurement, Metrics
from lbverbs_tools.compare.rows import Figure, Row, figures_of
from lbverbs_tools.compare.runner import Runner
from lbverbs_tools.figures import LIMITS, size_text

PERCENTILES = {"p99_ns": ", 99th percentile", "p999_ns": ", 99.9th percentile"}


def title(measurement: Measurement) -> str:
    return measurement.series + (f", {size_text(measurement.size)}" if measurement.size else "")


class Comparison:
    """The samples of the chosen rows, and what follows from them."""

    def __init__(self, rows: list[Row], runner: Runner):
        self.rows = rows
        self.runner = runner
        self.samples: dict[Measurement, list[Metrics]] = {
            figure.measurement: [] for row in rows for figure in figures_of(row)}
        self.errors: dict[Measurement, str] = {}

    def run(self, rounds: int) -> None:
        for number in range(1, rounds + 1):
            for measurement, samples in self.samples.items():
                if measurement in self.errors:
                    continue
                print(f"round {number} of {rounds}: {title(measurement)}", file=sys.stderr)
                try:
                    samples.append(self.runner.take(measurement))
                except Failure as failure:
                    self.errors[measurement] = str(failure)
                    print(f"lbverbs-compare: {title(measurement)}: {failure}", file=sys.stderr)

    def values(self, figure: Figure) -> list[float]:
        return [sample[figure.metric] for sample in self.samples[figure.measurement]
                if figure.metric in sample]

    def median(self, figure: Figure) -> Optional[float]:
        values = self.values(figure)
        return statistics.median(values) if values else None

    def describe_row(self, row: Row) -> dict[str, Any]:
        value = judged = self.median(row.figure)
        lower = not row.figure.metric.endswith("_per_sec")
        work = title(row.figure.measurement) + PERCENTILES.get(row.figure.metric, "")
        entry: dict[str, Any] = {
            "name": row.name, "work": work, "metric": row.figure.metric,
            "value": value, "lower_is_better": lower, "floor": row.floor, "goal": row.goal,
            "working_set": row.figure.measurement.bytes_in_use}
        if row.reference:
            base = self.median(row.reference)
            judged = value / base if value and base else None
            ratios = [ours / theirs for ours, theirs in
                      zip(self.values(row.figure), self.values(row.reference)) if theirs]
            own = {**LIMITS, "p50_ns": "its median"}
            same = row.reference.measurement == row.figure.measurement
            entry.update(reference=own[row.reference.metric] if same
                         else row.reference.measurement.series, reference_value=base, ratio=judged,
                         ratio_range=[min(ratios), max(ratios)] if ratios else None,
                         reference_working_set=row.reference.measurement.bytes_in_use)
        for name, bound in (("floor", row.floor), ("goal", row.goal)):
            if bound is not None and judged is not None:
                entry[f"{name}_met"] = judged <= bound if lower else judged >= bound
        return entry

    def describe_measurement(self, measurement: Measurement) -> dict[str, Any]:
        samples = self.samples[measurement]
        return {"series": measurement.series, "size": measurement.size, "note": measurement.note,
                "working_set": measurement.bytes_in_use, "pairs": measurement.pairs,
                "commands": self.runner.commands(measurement), "samples": samples,
                "error": self.errors.get(measurement),
                "median": {metric: self.median(Figure(measurement, metric))
                           for metric in (samples[0] if samples else {})}}


def field(path: str, name: str) -> str:
    found = re.search(rf"^{name}\s*:\s*(.*)$", pathlib.Path(path).read_text(), re.M)
    return found[1] if found else "unknown"


def lacks_hugepages(row: Row) -> bool:
    """perftest takes them as System V segments, which only root and one group may."""
    needed, free = row.figure.measurement.hugepages, field("/proc/meminfo", "HugePages_Free")
    if needed == 0 or not free.isdigit() or int(free) < needed:
        return needed != 0
    group = int(pathlib.Path("/proc/sys/vm/hugetlb_shm_group").read_text())
    return os.geteuid() != 0 and group not in (os.getegid(), *os.getgroups())


def describe_machine() -> dict[str, Any]:
    return {"cpu": field("/proc/cpuinfo", "model name"), "cpus": os.cpu_count(),
            "kernel": platform.release(), "hugepages": field("/proc/meminfo", "HugePages_Total"),
            "load_average_at_start": round(os.getloadavg()[0], 2)}
