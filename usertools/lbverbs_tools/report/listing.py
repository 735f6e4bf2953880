# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The rows of a file as a table."""

from typing import Iterable

from lbverbs_tools.figures import BANDWIDTH, RATE, size_text, value_text
from lbverbs_tools.report.fields import MEAN, P50, P99, P999, setting_text
from lbverbs_tools.report.results import Results
from lbverbs_tools.report.rows import Rows, what_differs
from lbverbs_tools.report.table import Table

HEADINGS = {RATE: "Rate", BANDWIDTH: "Bandwidth", P50: "Median", MEAN: "Mean", P99: "99%",
            P999: "99.9%", "cpu_percent": "CPU", "errors": "Errors"}


def naming_columns(rows: Rows, conditions: Iterable[str]) -> list[list[str]]:
    """The columns that say which row is which, each under its heading."""
    columns = [["Work", *rows.work()],
               ["Size", *(size_text(size) if size else "" for size in rows["size"])]]
    for name in conditions:
        if name not in ("op", "size"):
            texts = {value: setting_text(name, value) for value in set(rows[name])}
            columns.append([name, *(texts[value] for value in rows[name])])
    return columns


def results_table(results: Results, more: list[str], bits: bool) -> Table:
    """`more` names figures to show beside the usual ones."""
    rows = results.rows
    columns = naming_columns(rows, what_differs(rows))
    columns += [[name, *(value_text(value, name, bits) if name.endswith(("_ns", "_per_sec"))
                         else setting_text(name, value) for value in rows[name])]
                for name in more if name not in HEADINGS and rows.has(name)]
    columns += [[heading, *(value_text(value, name, bits) for value in rows[name])]
                for name, heading in HEADINGS.items() if rows.has(name)]
    return Table(f"Results: {results.name}", [list(line) for line in zip(*columns)],
                 range(1, len(columns)),
                 {(y, len(columns) - 1) for y, errors in enumerate(rows["errors"], 1) if errors})
