# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""A result file as Markdown tables."""

from typing import Any

from lbverbs_tools.figures import value_text


def print_table(table: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*table)]
    for line in (table[0], ["-" * width for width in widths], *table[1:]):
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(line, widths)) + " |")


def row_cells(row: dict[str, Any]) -> list[str]:
    cells = [row["name"], value_text(row["value"], row["metric"]), row.get("reference", "")]
    if row.get("ratio") is None:
        cells += ["", "", ""]
    else:
        cells += [value_text(row["reference_value"], row["metric"]), f"{row['ratio']:.2f}",
                  "{:.2f} to {:.2f}".format(*row["ratio_range"])]
    for name in ("floor", "goal"):
        verdict = {True: "met", False: "MISSED", None: "not measured"}[row.get(f"{name}_met")]
        sign = "<=" if row["lower_is_better"] else ">="
        cells.append(f"{sign} {row[name]:g} {verdict}" if row[name] else "")
    return cells


def print_document(document: dict[str, Any]) -> None:
    print_table([["Row", "Median", "Against", "Its median", "Ratio", "In each round", "Floor",
                  "Goal"], *map(row_cells, document["rows"])])
    metrics = ("p50_ns", "mean_ns", "p99_ns", "p999_ns")
    latencies = [[entry["series"], *(value_text(entry["median"].get(m), m) for m in metrics)]
                 for entry in document["measurements"]
                 if set(metrics) & set(entry["median"]) and entry["size"] <= 64]
    if latencies:
        print()
        print_table([["Latency", "Median", "Mean", "99%", "99.9%"], *latencies])
    notes = sorted({entry["note"] for entry in document["measurements"]} - {""})
    if notes := notes + document["warnings"]:
        print("", *notes, sep="\n")
