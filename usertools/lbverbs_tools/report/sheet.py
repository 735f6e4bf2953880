# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The cells of a CSV file, as we write it, as `cat` joins several, or as a spreadsheet saves it."""

import collections
import csv
import dataclasses
import io
import re
import sys

from lbverbs_tools.report.fields import spelled

#: The heading `op`, and the character that parts it from its neighbour.
HEADING = re.compile(r'^\W*?op[" ]*([,;\t|])|([,;\t|])[" ]*op[" ]*(?:\2|$)', re.I | re.M)


@dataclasses.dataclass
class Sheet:
    """The rows under one line of headings."""

    names: list[str]
    rows: list[list[str]] = dataclasses.field(default_factory=list)
    lines: list[int] = dataclasses.field(default_factory=list)

    def add(self, cells: list[str], line: int) -> None:
        if any(self.names[len(cells):]) or "".join(cells[len(self.names):]).strip():
            raise ValueError(f"line {line} has {len(cells)} cells under {len(self.names)} "
                             "headings; mend or remove it")
        self.rows.append(cells)
        self.lines.append(line)

    def columns(self) -> dict[str, list[str]]:
        return {name: list(cells) for name, cells in zip(self.names, zip(*self.rows)) if name}


def headings(cells: list[str], line: int) -> list[str]:
    """A name that was swept with hyphens comes in both spellings, with the same values."""
    for name, count in collections.Counter(cell.strip().lower() for cell in cells).items():
        if name and count > 1:
            raise ValueError(f"line {line} has the heading {spelled(name)} twice; remove one")
    return [spelled(cell) for cell in cells]


def read_sheets(text: str) -> list[Sheet]:
    """Lines above the first headings, empty ones and those that start with # are passed over."""
    text = io.StringIO(text, newline=None).read()
    found = HEADING.search(text)
    if not found:
        raise ValueError("it is not JSON, and no line has the heading op; give the output of "
                         "dpdk-lbverbs --json or --csv")
    csv.field_size_limit(sys.maxsize)
    reader = csv.reader(io.StringIO(text), delimiter=found[1] or found[2], skipinitialspace=True)
    sheets: list[Sheet] = []
    op = 0
    for cells in reader:
        if not any(map(str.strip, cells)) or cells[0].startswith("#"):
            continue
        suspects = cells[op:op + 1] if sheets else cells
        if any(cell.strip().lower() == "op" for cell in suspects):
            sheets.append(Sheet(headings(cells, reader.line_num)))
            op = sheets[-1].names.index("op")
        elif sheets:
            sheets[-1].add(cells, reader.line_num)
    return [sheet for sheet in sheets if sheet.rows]
