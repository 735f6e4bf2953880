# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""How quickstart gets its packages and benchmarks. Scripts stand in for the build and for apt."""

import os
import pathlib
import re
import shlex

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


def test_bench_verifies_then_times_and_names_a_command_that_works(box):
    result = quickstart(box, "bench", {**system(box), "LBVERBS_BUILD_DIR": box.tree.build}, 0)
    assert result.stdout.startswith("Every byte")
    assert re.search("working set .*of memcpy", result.stdout)
    assert len(re.findall(r"^(write|read|send|fetch-add|cmp-swap) ", result.stdout, re.M)) == 14
    assert not re.search("--verify|pinned|share a CPU|hyperthreads", result.stderr)
    following = box.run([*shlex.split(result.stdout.splitlines()[-1]), "--warmup", 0])
    assert len(re.findall("^write ", following.stdout, re.M)) == 7


@pytest.mark.parametrize("topology, lcores", [
    ("A,0,0 B,1,0", "--lcores=0@A,1@B "), ("A,0, B,1,", "--lcores=0@A,1@B "),
    ("A,0,0 B,0,0", "--lcores=0@A "), ("A,0,0 B,1,1", "--lcores=0@A "),
    ("9999,0,0 B,1,0", "--lcores=0@B "), ("", "")])
def test_bench_pins_where_it_can_and_stops_if_a_byte_is_wrong(box, topology, lcores):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("this machine has one CPU")
    cpus = str.maketrans(dict(zip("AB", map(str, sorted(os.sched_getaffinity(0))))))
    (box.dir / "build/app").mkdir(parents=True)
    box.write("build/app/dpdk-lbverbs", '#!/bin/sh\necho "$@"; exit 1\n').chmod(0o755)
    env = system(box, lscpu=f"printf '%s\\n' '# CPU,Core,Node' {topology.translate(cpus)}")
    result = quickstart(box, "bench", env, 1)
    assert result.stdout == ""
    assert re.search(f"^{lcores.translate(cpus)}--no-pci -- .* --verify$", result.stderr, re.M)


def test_no_package_belongs_to_one_release(box):
    env = system(box, **{"apt-get": "exit 1", "dpkg-query": "exit 0"})
    asked_for = quickstart(box, "test", env, 1).stderr
    assert re.search("as root, run apt-get install .* libdpdk-dev .* perftest", asked_for)
    for text in (asked_for, (SOURCE_DIR / "debian/control").read_text()):
        assert re.findall(r"librte\S*\d|\S+-\d+\b", text) == []


@pytest.mark.parametrize("name", ["control", "changelog"])
def test_packaging_invents_no_address(name):
    assert "@" not in (SOURCE_DIR / "debian" / name).read_text()
