# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The tables that lbverbs-compare prints, and those that go into doc/performance.md."""

import json
import re

import pytest

from harness import PYTHON, SOURCE_DIR

PAGE = (SOURCE_DIR / "doc/performance.md").read_text()
SCORECARD = re.compile(r"(?i)\b(floor|goal|met|missed)\b")


def update(box, text=PAGE, quick=False, value=1.5e9, status=0):
    document = json.loads((SOURCE_DIR / "test/release/results/compare.json").read_text())
    document["settings"]["quick"] = quick
    document["rows"][0]["value"] = value
    document["rows"].append({**document["rows"][0], "name": "sweep-write-8"})
    page = box.write("page.md", text)
    result = box.run([PYTHON, "-m", "lbverbs_tools.compare.markdown",
                      box.write("compare.json", json.dumps(document)), page], status,
                     env={"PYTHONPATH": box.tree.root / "usertools"})
    return page.read_text(), result.stderr


def test_the_page_gets_figures_and_no_scorecard(box):
    page, _ = update(box)
    assert re.search(r"\| write-64k +\| 1.50 GB/s +\| memcpy ", page) and "| Latency " in page
    assert not SCORECARD.search(page) and not SCORECARD.search(PAGE)
    assert "| sweep-" not in page and "| send-64 " not in page
    figures = re.compile(r"(?s)<!-- figures -->.*<!-- end of figures -->")
    assert figures.sub("", page) == figures.sub("", PAGE)


@pytest.mark.parametrize("fault, words", [
    ({"quick": True}, "--quick"), ({"value": None}, "lack a row"),
    ({"value": "fast"}, "is not the output"), ({"text": "# Notes\n"}, "no place")])
def test_a_refusal_leaves_the_page_alone(box, fault, words):
    page, error = update(box, **fault, status=1)
    assert page == fault.get("text", PAGE) and words in error


def test_the_terminal_gets_the_scorecard(box):
    table = box.run([box.tree.root / "usertools/lbverbs-compare", "--quick", "--rounds", 1,
                     "--rows", "write-64k"]).stdout
    assert re.search(r"\| Floor +\| Goal +\|\n.*\n\| write-64k .*>= [\d.]+ (met|MISSED) ", table)
    assert re.search(r"\| Working set +\|.*\n.*\n.*\| 64 KiB +\|", table)
