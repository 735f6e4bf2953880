# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The fields that --x and --y name, and the rows that --where keeps."""

import re
from typing import Any

from lbverbs_tools.command import fail
from lbverbs_tools.figures import RATE
from lbverbs_tools.report.fields import (P50, SHORT_NAMES, Kind, field_of, number_text, plain,
                                         setting_text, spelled)
from lbverbs_tools.report.plan import CDF, LADDER, SHAPES, TAIL, in_order
from lbverbs_tools.report.results import Results
from lbverbs_tools.report.rows import Rows, join

MOST_LISTED = 20


def resolve(rows: Rows, typed: str, option: str) -> str:
    """The field, or for --y the shape, that the user means."""
    name = spelled(typed)
    if option == "--y":
        name = {"rate": RATE, "repeats": RATE, "latency": P50}.get(name, name)
        if name in SHAPES and any(rows.timed()):
            return SHAPES[name]
    name = name if name in rows.columns else SHORT_NAMES.get(name, name)

    def fits(name: str) -> bool:
        if field_of(name).kind in (Kind.LIST, Kind.HISTOGRAM):
            return option == "--y" and rows.has(name)
        return rows.has(name) and not (option == "--y" and rows.holds_words(name))

    if fits(name):
        return name
    if (name in SHAPES or name.startswith("latency_")) and not any(rows.timed()):
        fail(f"{option} {spelled(typed)} needs results with latencies: run the benchmark with "
             "--latency or --rate")
    conditions = rows.conditions()
    names = conditions if option != "--y" else [n for n in rows.columns if n not in conditions]
    shapes = [TAIL, CDF, LADDER] * (option == "--y" and any(rows.timed()))
    fail(f"{option} cannot be '{spelled(typed)}'; these results have "
         + ", ".join([*filter(fits, names), *shapes]))


def squeezed(text: str) -> str:
    """4 KiB, 4KB and 4k are the same, as are 1 Gbit/s and 1g."""
    return re.sub(r"\s|(?<=[\dkmg])\s*(i?b|bit/s|/s)$", "", text.strip().lower())


def spellings(name: str, value: Any) -> set[str]:
    """As the table and as the file have it."""
    if value is None:
        return set()
    exact = number_text(value) if type(value) in (int, float) else plain(value)
    return {squeezed(setting_text(name, value)), squeezed(exact)}


def select(files: list[Results], clauses: list[str], needs_each: bool) -> list[Results]:
    for clause in clauses:
        rows = join([results.rows for results in files])
        typed, _, texts = clause.partition("=")
        name = resolve(rows, typed, "--where")
        values, wanted = [value for value in in_order(rows[name]) if value is not None], set()
        for text in [texts] if name in ("mix", "cpu", "file") else texts.split(","):
            found = {value for value in values if squeezed(text) in spellings(name, value)}
            if not found:
                fail(f"--where: no row has {name}={plain(text)}; there are "
                     + ", ".join(setting_text(name, value) for value in values[:MOST_LISTED])
                     + " and more" * (len(values) > MOST_LISTED))
            wanted |= found
        for results in files:
            results.rows = results.rows.where(value in wanted for value in results.rows[name])
            if needs_each and not results.rows:
                fail(f"--where leaves no row of {results.name} to compare")
    return [results for results in files if results.rows]
