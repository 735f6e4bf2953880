# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Run the experiments of doc/experiments.md, briefly and on any CPUs, and read their charts."""

import csv
import re
import shlex

import pytest

from charts import Picture
from harness import SOURCE_DIR

BLOCKS = re.findall(r"(?s)```sh\n(.*?)```", (SOURCE_DIR / "doc/experiments.md").read_text())
BRIEFLY = {r" -l \S+": "", r"--(duration|warmup) \S+": r"--\1 0.005", r"--repeat \d+": "--repeat 2"}


@pytest.fixture
def experiment(module_box):
    """Return the rows and the picture of the one that writes NAME.csv."""
    def run(name):
        (block,) = [block for block in BLOCKS if f">{name}.csv" in block]
        for pattern, replacement in BRIEFLY.items():
            block = re.sub(pattern, replacement, block)
        bench, report = map(shlex.split, block.replace("\\\n", "").splitlines())
        assert (bench[0], report[0]) == ("dpdk-lbverbs", "lbverbs-report")
        text = module_box.run(bench[:-1], deadline=240).stdout
        module_box.write(f"{name}.csv", text)
        drawn = module_box.run([module_box.tree.root / "usertools" / report[0], *report[1:]])
        assert drawn.stderr == ""
        picture = Picture(module_box.dir / f"{name}.svg")
        assert picture.legend_is_clear()
        return list(csv.DictReader(text.splitlines())), picture

    return run


def shape(panel):
    """The title of x, that of y without its unit, and the number of points on each curve."""
    return panel.x_title, panel.y_title.split(" (")[0], [len(curve) for curve in panel.curves]


def test_rate_against_qps(experiment):
    rows, picture = experiment("qps")
    assert len({row["depth"] for row in rows}) > 1
    assert picture.legend == ["write", "send"]
    assert [*map(shape, picture.panels)] == [("QPs", "Message rate", [13, 13])]
    assert picture.panels[0].whiskers > 0


def test_bandwidth_against_size(experiment):
    _, picture = experiment("mtu")
    assert picture.legend == ["MTU 256", "MTU 1024", "MTU 4096"]
    assert [*map(shape, picture.panels)] == [("Message size", "Bandwidth", [12] * 3)]
    assert picture.panels[0].y_title.endswith("bit/s)")


def test_goodput_against_loss(experiment):
    rows, picture = experiment("loss")
    assert picture.legend == ["adaptive recovery", "timeout recovery"]
    assert [*map(shape, picture.panels)] == [("Frame loss (%)", "Goodput", [6, 6])]
    assert picture.panels[0].x_ticks[:3] == ["0", "0.01", "0.1"]
    assert all(int(row["retransmits"]) > 0 for row in rows if float(row["drop"]) == 0.03)


def test_latency_against_load(experiment):
    _, picture = experiment("load")
    assert picture.legend[:2] == ["median", "99th percentile"]
    assert [*map(shape, picture.panels)] == [("Offered load (thousand/s)", "Latency", [9, 9])]
    assert all(tail <= median for (_, median), (_, tail) in zip(*picture.panels[0].curves))


def test_incast(experiment):
    _, picture = experiment("incast")
    assert picture.legend == ["no congestion control", "DCQCN"]
    assert [*map(shape, picture.panels)] == [
        ("Senders", title, [5, 5]) for title in ("Goodput", "Fairness", "Frames dropped")]
    assert picture.panels[0].x_ticks == ["1", "2", "4", "8", "16"]
