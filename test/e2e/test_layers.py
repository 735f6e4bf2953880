# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The check of the layers, on a copy of the tree with one include put in."""

import shutil
import subprocess

import pytest

from harness import SOURCE_DIR


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    top = tmp_path_factory.mktemp("tree")
    for folder in "app", "drivers", "lib":
        shutil.copytree(SOURCE_DIR / folder, top / folder)
    return top


def check(tree, name, include):
    (tree / name).parent.mkdir(exist_ok=True)
    (tree / name).write_text(f"#include <stdio.h>\n#include {include}\n")
    return subprocess.run([SOURCE_DIR / "usertools/check-layers", name], cwd=tree, text=True,
                          capture_output=True, timeout=60)


@pytest.mark.parametrize("name, include", [
    ("lib/lbverbs/new.c", '"object/device.h"'),
    ("lib/lbverbs/transport/new.c", '"sched/worker.h"'),
    ("lib/lbverbs/transport/new.h", '"../path/wire/wire.h"'),
    ("lib/lbverbs/path/direct/new.c", "<path/wire/wire.h>"),
    ("lib/abi/new.h", "<provider/provider.h>"),
    ("lib/ibverbs/new.c", "<lbverbs/table.h>"),
    ("lib/lbverbs/engine/new.c", "<ibverbs/user.h>"),
    ("drivers/net/loopback_roce/new.c", "<lbverbs.h>"),
])
def test_an_include_that_points_up_is_named(tree, name, include):
    result = check(tree, name, include)
    assert result.returncode == 1
    assert result.stdout.startswith(f"{name}:2: ") and "not below it" in result.stdout


def test_an_include_that_points_down_passes(tree):
    result = check(tree, "lib/lbverbs/sched/new.c", '"transport/burst.h"')
    assert (result.returncode, result.stdout) == (0, "")


def test_a_new_folder_needs_a_layer(tree):
    result = check(tree, "lib/lbverbs/new/new.c", "<stdlib.h>")
    assert result.returncode == 1 and "is in no layer" in result.stdout
