# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""How quickstart gets its packages. Scripts stand in for the build and for apt."""

import os
import pathlib
import re

import pytest

from harness import SOURCE_DIR

PACKAGE_TOOLS = ("apt-get", "dpkg-query", "sudo")
STAND_INS = {name: f'echo {name} >>"$HOME/ran"' for name in ("meson", "ninja")}


def system(box, without=(), **scripts):
    """The environment of a system that lacks apt and `without`, and has these scripts."""
    path = box.dir / "bin"
    path.mkdir()
    scripts = {**STAND_INS, **scripts}
    for name, script in scripts.items():
        box.write(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)
    for name in set(os.listdir("/usr/bin")) - {*PACKAGE_TOOLS, *without, *scripts}:
        (path / name).symlink_to(pathlib.Path("/usr/bin", name))
    return {"PATH": f"{path}:/usr/sbin", "LBVERBS_BUILD_DIR": box.dir / "build"}


def quickstart(box, action, env, status):
    return box.run([box.tree.root / "usertools/quickstart", action], status, env=env)


def test_without_apt_it_builds_if_all_is_there(box):
    quickstart(box, "build", system(box, without=["help2man"]), 0)
    assert (box.dir / "ran").read_text().split() == ["meson", "ninja"]


@pytest.mark.parametrize("action, missing", [
    ("bench", "binutils libisal-dev"), ("test", "binutils libisal-dev perftest")])
def test_without_apt_it_lists_what_is_missing(box, action, missing):
    env = system(box, without=["readelf", "ib_write_bw"],
                 **{"pkg-config": '[ "$2" != libisal ] && exec /usr/bin/pkg-config "$@"'})
    assert quickstart(box, action, env, 1).stderr.endswith(f"what Debian calls {missing}\n")
    assert not (box.dir / "ran").exists()


def test_no_package_belongs_to_one_release(box):
    env = system(box, **{"apt-get": "exit 1", "dpkg-query": "exit 0"})
    asked_for = quickstart(box, "test", env, 1).stderr
    assert re.search("as root, run apt-get install .* libdpdk-dev .* perftest", asked_for)
    for text in (asked_for, (SOURCE_DIR / "debian/control").read_text()):
        assert re.findall(r"librte\S*\d|\S+-\d+\b", text) == []


@pytest.mark.parametrize("name", ["control", "changelog"])
def test_packaging_invents_no_address(name):
    assert "@" not in (SOURCE_DIR / "debian" / name).read_text()
