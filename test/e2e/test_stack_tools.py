# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""A correct verbs program that is loaded as NCCL loads it, or runs under a developer's tools."""

import pytest

#: What test/stack/loopback.c does: a send, a write, a read and an atomic.
TRAFFIC = {"messages": 4, "bytes": 3 * 20000 + 8, "errors": 0}


@pytest.fixture
def loopback(tree):
    return tree.build / "test/stack/loopback"


def run_checked(device, command, **run_args):
    with device.counting() as counters:
        result = device.run(command, **run_args)
    assert {name: counters[name] for name in TRAFFIC} == TRAFFIC
    return result


@pytest.mark.parametrize("wrapper", [[], ["env", "LD_PRELOAD=liblbverbs-preload.so"]],
                         ids=["preloaded", "found-by-name"])
def test_dlopen_and_dlvsym_find_the_device(device, tree, wrapper):
    program = tree.build / "test/stack/loopback-dlopen"
    assert "libibverbs" not in device.box.run(["readelf", "-d", program]).stdout
    result = run_checked(device, [*wrapper, program])
    assert (result.stdout, result.stderr) == ("checked on lbv0\n", "")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_address_sanitizer_reports_only_real_mistakes(device, tree, compiler):
    program = device.box.dir / f"loopback-{compiler}"
    device.box.run([compiler, "-D_GNU_SOURCE", "-g", "-fsanitize=address,undefined", "-o", program,
                    tree.root / "test/stack/loopback.c", "-libverbs"])
    result = run_checked(device, [program])
    assert (result.stdout, result.stderr) == ("checked on lbv0\n", "")
    mistaken = run_checked(device, [program, 1], status=1, env={"ASAN_OPTIONS": "symbolize=0"})
    assert "heap-buffer-overflow" in mistaken.stderr


@pytest.mark.parametrize("run_options", [[], ["--map-memory"]], ids=["copied", "mapped"])
def test_valgrind_reports_nothing(device, loopback, run_options):
    result = run_checked(device, ["valgrind", "-q", "--leak-check=full", "--error-exitcode=9",
                                  loopback], run_options=run_options)
    assert (result.stdout, result.stderr) == ("checked on lbv0\n", "")


def test_valgrind_still_reports_a_real_mistake(device, loopback):
    result = run_checked(device, ["valgrind", "--error-exitcode=9", loopback, 1], status=9)
    assert "Invalid write of size 1" in result.stderr
    assert "1 errors from 1 contexts" in result.stderr


def test_gdb_stops_the_program_while_the_device_goes_on(device, loopback):
    received = "/sys/class/infiniband/lbv0/ports/1/hw_counters/receives"
    before = device.stats()["receives"]
    steps = ["break complete", "run",
             f"shell until test $(cat {received}) -gt {before}; do :; done", "delete", "continue"]
    result = run_checked(device, ["gdb", "-nx", "-batch", *(f"-ex={step}" for step in steps),
                                  loopback])
    assert "Breakpoint 1, " in result.stdout
    assert "checked on lbv0" in result.stdout and "exited normally" in result.stdout
    assert "received signal" not in result.stdout and result.stderr == ""
