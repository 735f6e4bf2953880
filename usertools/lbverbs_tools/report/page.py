# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""One self-contained HTML page."""

import base64
import html

from lbverbs_tools.report.results import Results
from lbverbs_tools.report.table import Table

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1b1f24; max-width: 72rem; margin: 2rem auto;
       padding: 0 1rem }
h2 { margin-top: 2.2rem; font-size: 1.2rem } img { max-width: 100%; zoom: 1.4 }
div { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .7rem; border-bottom: 1px solid #d8dee4; text-align: left }
.number { text-align: right; white-space: nowrap } .bad { color: #b3261e; font-weight: 600 }
"""


def facts_table(files: list[Results]) -> Table:
    keys = dict.fromkeys(key for results in files for key in results.facts)
    return Table("Machine and settings", [
        ["", *(results.name for results in files)],
        *([key, *(results.facts.get(key, "") for results in files)] for key in keys)])


def page(title: str, files: list[Results], tables: list[Table], svg: bytes) -> str:
    body = [f"<h1>{html.escape(title)}</h1>"]
    if chart := base64.b64encode(svg).decode():
        body.append(f'<img alt="Charts of the results below" '
                    f'src="data:image/svg+xml;base64,{chart}">')
    notes = dict.fromkeys(note for results in files for note in results.notes)
    body += [f"<p>{html.escape(note)}</p>" for note in notes]
    details = [Table(f"Commands: {results.name}", [["Work", "Command"], *results.commands])
               for results in files] + [facts_table(files)]
    body += [table.as_html() for table in tables + details if len(table.lines) > 1]
    return ('<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f"<title>{html.escape(title)}</title><style>{STYLE}</style></head>\n<body>\n"
            + "\n".join(body) + "\n</body></html>\n")
