# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The device reaches every kind of memory that a program can register, in each of its ways."""

import json
import signal

import pytest

import trials

#: The kinds whose pages all move under --map-memory. The constant is staged, and its target moves.
MOVED = ["aligned_heap", "static", "overlapping", "constant"]
SHARED = ["sysv", "posix_shm", "shared_file"]
KINDS = MOVED + SHARED + ["fields", "unaligned_heap", "stack", "private_file", "patchwork"]

SUCCESS = "success"
LOCAL_FAULT = "local protection error"
REMOTE_FAULT = "remote access error"

MSAN_PROGRAM = """
#include <stdlib.h>
#include <unistd.h>
#include <infiniband/verbs.h>
#include <sanitizer/msan_interface.h>

int main(void)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    char *source = malloc(100), *target = malloc(100);

    __msan_unpoison(devices, sizeof(*devices));
    struct ibv_pd *pd = ibv_alloc_pd(ibv_open_device(devices[0]));

    if (!(ibv_reg_mr)(pd, source, 100, 0) || !(ibv_reg_mr)(pd, target, 100, IBV_ACCESS_LOCAL_WRITE))
        _exit(2);
    _exit(__msan_test_shadow(source, 100) == 0 && __msan_test_shadow(target, 100) == -1 ? 0 : 3);
}
"""


@pytest.mark.parametrize("mode", trials.MODES)
@pytest.mark.parametrize("kind", KINDS)
def test_data_moves_through(device, kind, mode):
    with device.counting() as counters:
        trials.run(device, "memory_kind", kind, mode=mode)
    assert counters["messages"] > 0 and counters["errors"] == 0
    mapped = kind in SHARED or (mode == "map_memory" and kind in MOVED)
    assert (counters["process_copies"] == 0) == mapped


def test_a_sparse_region_beyond_4_gib(device):
    with device.counting() as counters:
        trials.run(device, "memory_sparse")
    assert counters["messages"] == 2


@pytest.mark.parametrize("mode, action, side, status", [
    ("default", "unmap", "source", LOCAL_FAULT),
    ("default", "unmap", "target", REMOTE_FAULT),
    ("default", "protect", "source", SUCCESS),
    ("default", "protect", "target", REMOTE_FAULT),
    ("map_memory", "unmap", "source", SUCCESS),
    ("map_memory", "unmap", "target", SUCCESS),
    ("map_memory", "protect", "target", SUCCESS),
])
def test_memory_changes_under_traffic(device, mode, action, side, status):
    with trials.bystander(device), device.counting() as counters:
        offender = trials.start(device, "memory_sabotage", action, side, mode=mode)
        trials.finish(offender)
    assert offender.stdout.strip() == status
    assert (counters["errors"] == 0) == (status == SUCCESS)


def test_staging_spares_the_device_a_copy(device):
    copies = []
    for options in [], ["--no-staging"]:
        with device.counting() as counters:
            trials.run(device, "prove", options=options)
        copies.append(counters["process_copies"])
    assert 0 < 2 * copies[0] == copies[1]


@pytest.mark.parametrize("trial, messages", [("staging_wrap", 512), ("staging_fence", 4)])
def test_staging_changes_no_byte(device, trial, messages):
    with device.counting() as counters:
        trials.run(device, trial)
    assert counters["messages"] == messages


def test_small_receives_cost_no_system_call_and_land_before_deregistration(device):
    with device.counting() as counters:
        before = device.stats()["messages"]
        trial = trials.start(device, "scatter_unpolled")
        trial.wait_for_output("sent")
        trial.wait_until(lambda: device.stats()["messages"] == before + 80, "all are received")
        trials.finish(trial)
    assert counters["receives"] == 80 and counters["process_copies"] == 0


@pytest.mark.parametrize("queue", ["rq", "srq"])
def test_a_small_receive_into_lost_memory_fails_its_qp(device, queue):
    with device.counting() as counters:
        trials.run(device, "scatter_fault", queue)
    assert counters["errors"] == 1


@pytest.mark.parametrize("handler, status, output", [
    ("none", -signal.SIGSEGV, ["faulting"]),
    ("early", 0, ["faulting", "recovered"]),
    ("late", 0, ["faulting", "recovered"]),
])
def test_a_programs_own_fault_stays_its_own(device, handler, status, output):
    assert trials.start(device, "staging_fault", handler).wait(status).stdout.split() == output


def test_proc_self_mem_serves_where_process_vm_is_refused(box):
    script = "".join(f'"$0" memory_kind {kind}\n' for kind in KINDS)
    script += '"$0" memory_sabotage unmap target\n"$0" memory_sabotage protect target\n'
    result = box.run(trials.command(box, "without_process_vm", box.tree.run, "--stats", "stats",
                                    "sh", "-ec", script, *trials.command(box)))
    assert result.stdout.splitlines() == [REMOTE_FAULT, SUCCESS]
    counters = json.loads((box.dir / "stats").read_text())
    assert counters["process_copies"] > 0 and counters["errors"] == 1


@pytest.mark.parametrize("mode", trials.MODES)
def test_valgrind_trusts_what_the_device_wrote(device, mode):
    with device.counting() as counters:
        trials.run(device, "memory_fresh", mode=mode,
                   wrapper=["valgrind", "--quiet", "--error-exitcode=9"])
    assert counters["messages"] == 1


def test_memory_sanitizer_trusts_writable_regions(device):
    source = device.box.write("msan.c", MSAN_PROGRAM)
    device.box.run(["clang", "-fsanitize=memory", source, "-o", "msan", "-libverbs"])
    # MemorySanitizer needs the address space laid out as it expects. It also reports on the
    # start-up of libnl, which the system's libibverbs loads and which is not instrumented.
    device.run(["setarch", "--addr-no-randomize", "./msan"],
               env={"MSAN_OPTIONS": "halt_on_error=0:exitcode=0:symbolize=0"})
