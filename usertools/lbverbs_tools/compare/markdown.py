# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""A result file as Markdown tables.

lbverbs-compare prints them with its floors and goals. Run as a module, this puts the figures alone
into a page of the manual.
"""

import json
import pathlib
from typing import Any

from lbverbs_tools.command import fail, make_parser
from lbverbs_tools.figures import size_text, value_text

START, END = "<!-- figures -->\n", "<!-- end of figures -->\n"
EXAMPLE = """Example:
  PYTHONPATH=usertools python3 -m lbverbs_tools.compare.markdown compare.json doc/performance.md
"""


def table_text(table: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*table)]
    return "".join("| " + " | ".join(map(str.ljust, line, widths)) + " |\n"
                   for line in (table[0], ["-" * width for width in widths], *table[1:]))


def figure_cells(row: dict[str, Any]) -> list[str]:
    cells = [row["name"], value_text(row["value"], row["metric"]), row.get("reference", "")]
    if row.get("ratio") is None:
        return cells + ["", "", ""]
    return cells + [value_text(row["reference_value"], row["metric"]), f"{row['ratio']:.2f}",
                    "{:.2f} to {:.2f}".format(*row["ratio_range"])]


def working_set_cell(entry: dict[str, Any]) -> str:
    sizes = dict.fromkeys(entry.get(name) for name in ("working_set", "reference_working_set"))
    return " against ".join(size_text(size) for size in sizes if size)


def score_cell(row: dict[str, Any], bound: str) -> str:
    verdict = {True: "met", False: "MISSED", None: "not measured"}[row.get(f"{bound}_met")]
    sign = "<=" if row["lower_is_better"] else ">="
    return f"{sign} {row[bound]:g} {verdict}" if row[bound] else ""


def tables(document: dict[str, Any], rows: list[dict[str, Any]], bounds: list[str]) -> str:
    text = table_text([
        ["Row", "Median", "Against", "Its median", "Ratio", "In each round", "Working set",
         *map(str.title, bounds)],
        *([*figure_cells(row), working_set_cell(row), *(score_cell(row, bound) for bound in bounds)]
          for row in rows)])
    metrics = ("p50_ns", "mean_ns", "p99_ns", "p999_ns")
    latencies = [[entry["series"], *(value_text(entry["median"].get(m), m) for m in metrics),
                  working_set_cell(entry)]
                 for entry in document["measurements"]
                 if set(metrics) & set(entry["median"]) and entry["size"] <= 64]
    if latencies:
        text += "\n" + table_text([["Latency", "Median", "Mean", "99%", "99.9%", "Working set"],
                                   *latencies])
    return text


def print_document(document: dict[str, Any]) -> None:
    print(tables(document, document["rows"], ["floor", "goal"]), end="")
    notes = sorted({entry["note"] for entry in document["measurements"]} - {""})
    if notes := notes + document["warnings"]:
        print("", *notes, sep="\n")


def update_page(document: dict[str, Any], page: pathlib.Path) -> None:
    """The sweeps are left to the picture."""
    if document["settings"]["quick"] or any(row["value"] is None for row in document["rows"]):
        fail("these results are from --quick, or lack a row: run lbverbs-compare in full")
    before, _, rest = page.read_text().partition(START)
    if END not in rest:
        fail(f"{page} has no place for figures: add the lines {START.strip()} and {END.strip()}")
    rows = [row for row in document["rows"] if not row["name"].startswith("sweep-")]
    page.write_text(f"{before}{START}\n{tables(document, rows, [])}\n{rest[rest.index(END):]}")


def main() -> None:
    parser = make_parser(__doc__, EXAMPLE)
    parser.add_argument("results", type=pathlib.Path, help="from lbverbs-compare --output")
    parser.add_argument("page", type=pathlib.Path, help="the Markdown file to change")
    arguments = parser.parse_args()
    try:
        update_page(json.loads(arguments.results.read_bytes()), arguments.page)
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}")
    except (ValueError, LookupError, TypeError):
        fail(f"{arguments.results} is not the output of lbverbs-compare --output")


if __name__ == "__main__":
    main()
