# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The device maps memory that is already shared, and survives a file that loses its pages."""

import json
import os
import pathlib
import signal

import pytest

import harness
import trials
from test_bench import reserved_hugepages
from test_hosts import GUEST, as_root, as_user

MAPPED = ["memfd", "closed_file", "many_files", "read_only", "again", "replaced", "locked"]
#: Only a privileged program can find the files of the first two.
COPIED = ["anonymous", "lost_file", "sealed_file"]
PATHS = ["direct", "wire"]
BUDGET = 16384

needs_root = pytest.mark.skipif(os.geteuid() != 0,
                                reason="this machine does not run the tests as root")


def run_privately(box, *command, wrapper=(), options=(), **start_args):
    """Run a command on a device of its own. Return whether that mapped all the memory."""
    box.run([*wrapper, box.tree.run, "--stats", "stats", *options, *command], **start_args)
    counters = json.loads((box.dir / "stats").read_text())
    assert counters["messages"] > 0 and counters["errors"] == 0
    return counters["process_copies"] == 0


@pytest.mark.parametrize("mode", trials.MODES)
def test_each_kind_is_mapped_or_says_why_not(device, mode):
    with trials.leaving_nothing(device):
        for kind in MAPPED + COPIED:
            with device.counting() as counters:
                trial = trials.start(device, "shared_kind", kind, mode=mode, options=["--explain"])
                trials.finish(trial)
            assert counters["messages"] > 0 and counters["errors"] == 0, kind
            assert (counters["process_copies"] == 0) == (kind in MAPPED), kind
            assert ("copied by system calls" in trial.stderr) == (kind in COPIED), kind


@pytest.mark.parametrize("path", PATHS)
def test_perftest_on_mapped_files(box, path):
    device = box.device("--path", path)
    command = ["ib_write_bw", "-F", "-n", 100, "-p", harness.PORT]
    server, client = (f"--mmap={box.write(name, bytes(trials.MIB))}" for name in "ab")
    counters = device.pair([*command, server], [*command, client, "127.0.0.1"]).counters
    assert (counters["messages"], counters["errors"], counters["process_copies"]) == (100, 0, 0)


@needs_root
@pytest.mark.parametrize("kind", ["anonymous", "lost_file"])
def test_root_finds_every_file(box, kind):
    probe = 'for link in /proc/$$/map_files/*; do test -e "$link"; exit; done'
    if box.run(["sh", "-c", probe], status=None, keep_root=True).status != 0:
        pytest.skip("this machine's root may not follow the links in /proc/PID/map_files")
    assert run_privately(box, *trials.command(box, "shared_kind", kind), **as_root(box))


def test_a_segment_of_another_namespace_is_not_mistaken(box):
    assert not run_privately(box, *trials.command(box, "shared_kind", "other_namespace"),
                             wrapper=["unshare", "--map-root-user", "--ipc"])


def test_mapping_needs_no_way_into_the_process(box):
    assert run_privately(box, "unshare", "--map-current-user", "--pid", "--fork", "--mount-proc",
                         *trials.command(box, "shared_kind", "memfd"),
                         wrapper=trials.command(box, "without_process_vm"))


@needs_root
@pytest.mark.parametrize("owner", [GUEST, 0])
def test_a_guest_gets_only_its_own_files_mapped(box, owner):
    path = box.write("file", "")
    os.chown(path, owner, owner)
    with open(path, "r+") as file:
        mapped = run_privately(box, *as_user(GUEST), *trials.command(box, "shared_kind", "input"),
                               stdin=file, **as_root(box))
    assert mapped == (owner == GUEST)


@pytest.mark.parametrize("count, size, most", [
    (BUDGET + 100, 0, BUDGET), (70, 64 << 30, BUDGET // 256)], ids=["many", "large"])
def test_mappings_are_bounded_and_cost_no_descriptor(device, count, size, most):
    with trials.leaving_nothing(device):
        before = len(trials.descriptors(device))
        trial = trials.start(device, "shared_many", count, size // os.sysconf("SC_PAGESIZE") or 2)
        trial.wait_for_output("registered")
        maps = pathlib.Path(f"/proc/{device.process.pid}/maps").read_text()
        assert most - 2 <= maps.count("memfd:trial") <= most
        assert len(trials.descriptors(device)) < before + 10
        trials.run(device, "shared_kind", "memfd")
        trials.finish(trial)


@pytest.mark.parametrize("wrapped", [False, True], ids=["process_vm", "procfs"])
@pytest.mark.parametrize("path", PATHS)
def test_a_truncated_file_fails_only_its_own_requests(box, path, wrapped):
    device = box.device("--path", path, eal=trials.TWO_WORKERS,
                        wrapper=trials.command(box, "without_process_vm") if wrapped else ())
    with trials.bystander(device), device.counting() as counters:
        figures = trials.run(device, "file_truncated", 8)
    assert counters["errors"] >= 32 + figures["failures_while_truncating"]
    device.stop()


@pytest.mark.parametrize("path", PATHS)
def test_a_full_tmpfs_fails_only_its_own_requests(box, path):
    device = box.device("--path", path)
    mount = ["unshare", "--map-current-user", "--mount", "--keep-caps", "sh", "-ec",
             'mkdir small; mount -t tmpfs -o size=6M none small; exec "$@"', "sh"]
    with trials.bystander(device), device.counting() as counters:
        trials.run(device, "file_system_full", "small", wrapper=mount)
    assert counters["errors"] >= 32
    device.stop()


@needs_root
@pytest.mark.alone
@pytest.mark.parametrize("path", PATHS)
def test_hugepages_are_mapped_and_a_hole_fails_only_its_own_requests(box, path):
    device = box.device("--path", path, eal=["--no-huge"])
    mount = ["unshare", "--mount", "sh", "-ec", 'mkdir huge; mount -t hugetlbfs '
             '-o size=6M,pagesize=2M,mode=777 none huge; exec "$@"', "sh", *as_user(box.uid)]
    with reserved_hugepages(4):
        pool = pathlib.Path("/sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages")
        if not pool.exists() or int(pool.read_text()) < 4:
            pytest.skip("this machine cannot reserve hugepages of 2 MiB")
        assert run_privately(box, *trials.command(box, "shared_kind", "hugepages"),
                             options=["--path", path], **as_root(box))
        with trials.bystander(device), device.counting() as counters:
            box.run([*mount, box.tree.run, "--socket", device.socket,
                     *trials.command(box, "file_system_full", "huge")], keep_root=True)
        device.stop()
    assert counters["errors"] >= 32


def test_any_other_bus_error_still_ends_the_device(box):
    device = box.device(wrapper=["prlimit", "--core=0"])
    trials.run(device, "shared_kind", "memfd")
    device.process.signal(signal.SIGBUS)
    assert device.process.wait(None).status != 0
