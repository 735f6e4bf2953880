# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Run the example commands of the README and the manual.

The `sh` blocks of a page run in order, under `bash -e`, in one directory that looks like a built
checkout, with the project's commands on PATH. A comment on the line before a block changes that:

    <!-- test: not run, REASON -->             it needs what a test does not have
    <!-- test: background until port 18515 --> it stays running, as in another terminal
    <!-- test: background until lbv0 ready --> likewise; the next block waits for that output
    <!-- test: status 2 -->                    it shows a failure
"""

import os
import re

import pytest

from harness import SOURCE_DIR, is_listening, require_verbs_in_ucx

BLOCK = re.compile(r"^(?:<!-- test: (.*?) -->\n+)?```(?:sh|bash|shell)\n((?s:.*?))^```", re.M)


def examples(page):
    return [(rule, script) for rule, script in BLOCK.findall(page.read_text())
            if not rule.startswith("not run, ")]


PAGES = [page for page in sorted([*SOURCE_DIR.glob("*.md"), *SOURCE_DIR.glob("doc/*.md")])
         if examples(page)]


def run_example(box, rule, script, env):
    process = box.start(["bash", "-e", "-o", "pipefail", "-c", script], env=env,
                        terminal="ucx_perftest" in script)
    if found := re.fullmatch(r"background until port (\d+)", rule):
        process.wait_until(lambda: is_listening(int(found[1])), "it to listen")
    elif found := re.fullmatch(r"background until (.+)", rule):
        process.wait_for_output(found[1])
    else:
        assert re.fullmatch(r"(status \d+)?", rule), f"unknown rule {rule!r}"
        process.wait(int(rule.split()[1]) if rule else 0)


def run_examples(box, chosen):
    for entry in box.tree.root.iterdir():
        (box.dir / entry.name).symlink_to(entry)
    env = {"PATH": box.env["PATH"] + os.pathsep + str(box.tree.root / "usertools")}
    for rule, script in chosen:
        run_example(box, rule, script, env)


def is_for_ucx(example):
    return "lbverbs-run ucx_" in example[1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(box, page):
    run_examples(box, [example for example in examples(page) if not is_for_ucx(example)])


def test_examples_for_ucx_run(box):
    require_verbs_in_ucx()
    chosen = [example for page in PAGES for example in examples(page) if is_for_ucx(example)]
    assert chosen
    run_examples(box, chosen)


def test_links_lead_somewhere():
    for page in [*SOURCE_DIR.glob("*.md"), *SOURCE_DIR.glob("doc/*.md")]:
        for target in re.findall(r"\]\((?!\w+:)([^)#\s]+)[^)\s]*\)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
