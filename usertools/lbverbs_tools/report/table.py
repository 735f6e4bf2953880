# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""A table, as text or as HTML."""

import dataclasses
import html


@dataclasses.dataclass
class Table:
    """The first line holds the headings. Cells in `bad` are highlighted."""

    title: str
    lines: list[list[str]]
    numeric: range = range(0)
    bad: set[tuple[int, int]] = dataclasses.field(default_factory=set)
    notes: list[str] = dataclasses.field(default_factory=list)

    def as_text(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.lines)]
        return "\n".join([self.title] + [
            "  ".join(cell.rjust(width) if x in self.numeric else cell.ljust(width)
                      for x, (cell, width) in enumerate(zip(line, widths))).rstrip()
            for line in self.lines] + self.notes)

    def as_html(self) -> str:
        def cell(y: int, x: int) -> str:
            tag = "td" if y else "th"
            classes = ["number"] * (x in self.numeric) + ["bad"] * ((y, x) in self.bad)
            return f'<{tag} class="{" ".join(classes)}">{html.escape(self.lines[y][x])}</{tag}>'

        rows = ("<tr>" + "".join(cell(y, x) for x in range(len(line))) + "</tr>\n"
                for y, line in enumerate(self.lines))
        return (f"<h2>{html.escape(self.title)}</h2>\n<div><table>\n{''.join(rows)}</table></div>"
                + "".join(f"\n<p>{html.escape(note)}</p>" for note in self.notes))
