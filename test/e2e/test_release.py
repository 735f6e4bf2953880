# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""What release 0.1 offered is still there, and what it stored opens whole.

Its build made everything in test/release/results and the JSON files beside that folder.
"""

import html
import json

import pytest

import release
from harness import SOURCE_DIR

KEPT = SOURCE_DIR / "test/release"
NAMES = json.loads((KEPT / "names.json").read_text())
PROFILES = json.loads((KEPT / "profiles.json").read_text())
EAL_KEYS = """corelist l coremask c lcores main-lcore memory m channels n socket-mem socket-limit
    no-huge huge-dir huge-unlink legacy-mem in-memory no-shconf proc-type iova-mode file-prefix
    no-pci allow a vdev driver d log-level no-telemetry""".split()


@pytest.mark.parametrize("interface", release.INTERFACES, ids=lambda ask: ask.__name__)
def test_no_name_has_gone(box, interface):
    today = interface(box)
    assert [(topic, name) for topic, names in NAMES[interface.__name__].items()
            for name in names.split(", ") if name not in today.get(topic, ())] == []


@pytest.mark.parametrize("name", PROFILES)
def test_a_profile_means_the_same(box, name):
    today = release.settings(box, KEPT / "profiles" / name)
    assert {key: today[key] for key in PROFILES[name]} == PROFILES[name]


def test_a_profile_takes_every_key_of_the_eal(box):
    """Most cannot start here, so an error in the next line shows that the key was taken."""
    for key in EAL_KEYS:
        profile = box.write("eal.ini", f"[eal]\n{key} = 1\nnonsense = 1\n")
        refusal = box.run([box.tree.app, "--no-pci", "--", "--config", profile], status=2)
        assert "eal.ini:3:" in refusal.stderr


@pytest.mark.parametrize("name", [*release.RUNS, "compare"])
def test_stored_results_open_whole(box, name):
    stored = KEPT / "results" / f"{name}.json"
    box.write(stored.name, stored.read_bytes())
    report = release.tool(box, "lbverbs-report")
    shown = box.run([report, stored.name, "--html", "page.html"]).stdout.splitlines()
    for line in stored.with_suffix(".txt").read_text().splitlines():
        assert any(set(line.split()) <= set(today.split()) for today in shown), line
    document = json.loads(stored.read_text())
    page = html.unescape((box.dir / "page.html").read_text())
    facts = [f"{part}: {key}<" for part in ("machine", "settings") for key in document[part]]
    assert [text for text in (*facts, *document["warnings"]) if text not in page] == []
    box.run([report, stored.name, stored.name, "--fail-on-regression", 0])


def test_stored_results_compare_with_new_ones(box):
    box.write("old.json", (KEPT / "results/rate.json").read_bytes())
    bench = [box.tree.app, "--no-pci", "--", *release.BENCH, *release.RUNS["rate"]]
    box.write("new.json", box.run([*bench, "--json"]).stdout)
    change = box.run([release.tool(box, "lbverbs-report"), "old.json", "new.json",
                      "--fail-on-regression", 100])
    assert " %" in change.stdout


def test_csv_keeps_its_columns_in_place(box):
    bench = [box.tree.app, "--no-pci", "--", *release.BENCH, *release.RUNS["latency"], "--csv"]
    old, new = ([line.split(",") for line in text.splitlines()]
                for text in ((KEPT / "results/latency.csv").read_text(), box.run(bench).stdout))
    assert new[0][:len(old[0])] == old[0]
    for column, was, now in zip(old[0], old[1], new[1]):
        assert now or not was, column
        assert now == was or column not in ("op", "size", "depth", "format_version")
