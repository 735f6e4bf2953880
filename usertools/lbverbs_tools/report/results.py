# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Reading a result file, of any release. Nothing in it is trusted."""

import csv
import itertools
import json
import pathlib
import re
from typing import Any, Callable

from lbverbs_tools.command import fail
from lbverbs_tools.figures import BANDWIDTH, LIMITS, RATE
from lbverbs_tools.report.fields import CONDITIONS, OFFERED, P50, plain, spelled
from lbverbs_tools.report.rows import FOLLOWS, SWEPT, Column, Origin, Rows, join
from lbverbs_tools.report.sheet import Sheet, read_sheets
from lbverbs_tools.report.values import from_json, from_text, number

REQUIRED = ("op", "size", RATE, BANDWIDTH)
SUMMARIES = ("total", "sum", "average", "mean")
FAULTS = ("drop", "reorder", "dup", "corrupt", "delay_us")
#: What release 0.1, whose rows lack these fields, always did.
RELEASE_0_1 = {"mix": "none", "qp_type": "rc", "pattern": "pair", "cc": "none", "devices": 1,
               "srq": False, "inline": 0, "sge": 1, "bidirectional": False, "link_rate": 0,
               "ecn": 0, "pfc": False}


def checked(raw: dict[str, Column], read: Callable[[str, Any], Any],
            place: Callable[[int], str]) -> dict[str, Column]:
    columns = {}
    for name, cells in raw.items():
        column: Column = []
        try:
            if cells.count(cells[0]) == len(cells):
                column = [read(name, cells[0])] * len(cells)
            else:
                column.extend(read(name, cell) for cell in cells)
        except ValueError as error:
            raise ValueError(f"{place(len(column))}: {name} is {plain(cells[len(column)])[:40]!r}: "
                             f"{error}") from None
        columns[name] = column
    return columns


def by_column(rows: list[dict[str, Any]]) -> dict[str, Column]:
    names = dict.fromkeys(itertools.chain.from_iterable(rows))
    return {spelled(name): [row.get(name) for row in rows] for name in names}


def row_number(index: int) -> str:
    return f"row {index + 1}"


def fairness(flows: list[float]) -> float:
    squares = sum(flow * flow for flow in flows)
    return sum(flows) ** 2 / (len(flows) * squares) if squares else 1


def repeated(repeats: list[float], rate: float, bandwidth: float) -> dict[str, list[float]]:
    return {RATE: repeats, BANDWIDTH: [each * bandwidth / rate for each in repeats]}


def bench_rows(columns: dict[str, Column], origin: Origin, place: Callable[[int], str]) -> Rows:
    """Add what follows from the other fields."""
    for name in REQUIRED:
        if name not in columns or None in columns[name]:
            where = place(columns[name].index(None)) if name in columns else "it"
            raise ValueError(f"{where} lacks {name}, which each row of dpdk-lbverbs has")
    count = len(columns["op"])
    rows = Rows(columns, [origin] * count, [])
    for name in "format_version", "sweep":
        columns.pop(name, None)
    for name, value in RELEASE_0_1.items():
        columns.setdefault(name, [value] * count)
    if "rate" not in columns:
        columns["rate"] = [(offered or 0) / (generators or 1)
                           for offered, generators in zip(rows[OFFERED], rows["generators"])]
    if "latency" not in columns:
        columns["latency"] = [median is not None and not rate
                              for median, rate in zip(rows[P50], rows["rate"])]
    for name in LIMITS.keys() & columns.keys():  # 0 says that it was not measured.
        columns[name] = [value or None for value in columns[name]]
    columns["fairness"] = [flows and fairness(flows) for flows in rows["flows"]]
    columns["senders"] = [flows and len(flows) for flows in rows["flows"]]
    rows.samples = [repeated(repeats, rate, bandwidth) if rate and len(repeats or ()) > 1 else {}
                    for repeats, rate, bandwidth
                    in zip(rows["repeats"], rows[RATE], rows[BANDWIDTH])]
    return rows


def sheet_rows(sheet: Sheet) -> Rows:
    def place(index: int) -> str:
        return f"line {sheet.lines[index]}"

    raw = sheet.columns()
    sweep = [spelled(name) for names in dict.fromkeys(raw.pop("sweep", ()))
             for name in names.split()]
    columns = checked(raw, from_text, place)
    for index, (op, version) in enumerate(zip(columns["op"], columns.get("format_version")
                                              or itertools.repeat(1))):
        if op in SUMMARIES or op and version != 1:
            raise ValueError(f"{place(index)} is a summary, or its format_version is not 1; "
                             "remove it")
    asked = {name: SWEPT for name in FOLLOWS if name in sweep}
    return bench_rows(columns, Origin(asked, sweep, False), place)


def conditions_of_run(document: dict[str, Any]) -> dict[str, Any]:
    """Release 0.1 gave these once for all rows."""
    settings, machine = document.get("settings", {}), document.get("machine", {})
    found = {name: value for name, value in {**document, **machine, **settings}.items()
             if name in CONDITIONS and name not in (*REQUIRED, *FOLLOWS)}
    if "repeat" in found:
        found["repeat"] = found["repeat"] or 1
    if settings.get("peer"):  # It gave those of the traffic within the host.
        found.update(path=None, mtu=None)
    if "faults" in settings:
        found = {**dict.fromkeys(FAULTS, 0), **found}
        for name, value in re.findall(r"(\w+)\s*=([^,]*)", settings["faults"] or ""):
            if name in FAULTS:
                found[name] = from_text(name, value)
    return found


def json_rows(document: dict[str, Any]) -> Rows:
    results, settings = document["results"], document.get("settings", {})
    raw = by_column(results)
    if latencies := raw.pop("latency_ns", None):
        raw.update({f"latency_{name}_ns": column for name, column
                    in by_column([latency or {} for latency in latencies]).items()})
    for name, value in conditions_of_run(document).items():
        raw.setdefault(name, [value] * len(results))
    sweep = [spelled(name) for name in settings.get("sweep") or ()]
    given = checked({name: [settings[name]] for name in FOLLOWS if settings.get(name)}, from_json,
                    lambda _: "settings")
    asked = {name: SWEPT if name in sweep else given[name][0]
             for name in FOLLOWS if name in sweep or name in given}
    return bench_rows(checked(raw, from_json, row_number), Origin(asked, sweep, False), row_number)


def compare_rows(measurements: list[dict[str, Any]], cpu: Any) -> Rows:
    def renamed(figures: dict[str, Any]) -> dict[str, Any]:
        return {f"latency_{name}" if name.endswith("_ns") else name: number(value)
                for name, value in figures.items()}

    raw = by_column([{**renamed(entry["median"]), "op": plain(entry["series"]),
                      "size": number(entry["size"]), "cpu": cpu} for entry in measurements])
    samples = [by_column([renamed(sample) for sample in entry.get("samples", [])])
               for entry in measurements]
    return Rows(checked(raw, from_json, row_number), [Origin({}, [], True)] * len(samples),
                [{name: values for name, values in each.items() if None not in values}
                 for each in samples])


class Results:
    """One file. `label` stands for it in a legend."""

    def __init__(self, path: str, label: str):
        self.name = plain(path)
        self.facts: dict[str, str] = {}
        self.commands: list[list[str]] = []
        self.notes: list[str] = []
        try:
            parts = self.parse(pathlib.Path(path).read_bytes())
        except OSError as error:
            fail(f"cannot read {self.name}: {error.strerror}")
        except UnicodeDecodeError:
            fail(f"{self.name} is not text in UTF-8: save it as \"CSV UTF-8\", or give the file "
                 "that dpdk-lbverbs wrote")
        except json.JSONDecodeError as error:
            fail(f"{self.name} is not one whole JSON document ({error})")
        except (ValueError, csv.Error) as error:
            fail(f"{self.name}: {error}")
        except (LookupError, TypeError, AttributeError, RecursionError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            fail(f"{self.name} is not the output of dpdk-lbverbs --json or lbverbs-compare "
                 f"--json ({cause})")
        if not parts:
            fail(f"{self.name} holds no results: let the benchmark run for longer")
        self.rows = join(parts)
        self.rows.columns["file"] = [plain(label)] * len(self.rows)

    def parse(self, content: bytes) -> list[Rows]:
        if not re.match(rb"\W*\{", content):
            return [sheet_rows(sheet) for sheet in read_sheets(content.decode("utf-8-sig"))]
        document = json.loads(content)
        measurements = document.get("measurements", [])
        self.facts = {f"{part}: {plain(key)}": plain(value) for part in ("machine", "settings")
                      for key, value in document.get(part, {}).items()}
        self.commands = [[plain(entry["series"]), plain(" & ".join(entry["commands"]))]
                         for entry in measurements]
        notes = [*document.get("warnings", []), *(entry["note"] for entry in measurements)]
        self.notes = list(dict.fromkeys(plain(note) for note in notes if note))
        if not measurements:
            return [json_rows(document)] if document["results"] else []
        measured = [entry for entry in measurements if entry["median"]]
        return [compare_rows(measured, document.get("machine", {}).get("cpu"))] if measured else []


def read_all(paths: list[str]) -> list[Results]:
    """Each is labelled by as little of its path as tells it from the others."""
    stems = [pathlib.Path(path).stem for path in paths]
    labels = stems if len(set(stems)) == len(set(paths)) else paths
    return [Results(path, label) for path, label in zip(paths, labels)]
