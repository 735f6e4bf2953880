# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Clients that are killed, stopped or deaf hurt no one and leave nothing behind."""

import os
import signal

import pytest

import trials


@pytest.fixture(scope="module", params=["direct", "wire"])
def device(module_box, request):
    shared = module_box.device("--path", request.param, eal=trials.TWO_WORKERS)
    yield shared
    shared.stop()


@pytest.mark.parametrize("mode", trials.MODES)
def test_killed_clients(device, mode):
    count = trials.repeats(25, 1000)
    with trials.leaving_nothing(device):
        before = trials.allocated(device)
        with trials.bystander(device, mode):
            kills = trials.run(device, "kill_clients", count, 0, mode=mode)
    growth = trials.allocated(device) - before
    resident = trials.resident(device.process.pid)
    trials.show(**kills, growth_kib=growth // trials.KIB, resident_kib=resident // trials.KIB)
    assert sum(kills.values()) == count
    assert growth < trials.MIB and resident < 64 * trials.MIB


@pytest.mark.parametrize("mode", trials.MODES)
def test_a_stopped_client_delays_no_one(device, mode):
    with trials.bystander(device, mode, pause_us=0) as stopped:
        for _ in range(trials.repeats(3, 200)):
            os.killpg(stopped.pid, signal.SIGSTOP)
            trials.run(device, "prove")
            os.killpg(stopped.pid, signal.SIGCONT)


@pytest.mark.parametrize("neglect", ["ignore_events", "ignore_replies"])
def test_a_client_that_never_reads_delays_no_one(device, neglect):
    with trials.leaving_nothing(device), trials.bystander(device):
        deaf = trials.start(device, neglect)
        deaf.wait_for_output("neglecting")
        trials.run(device, "prove")
        trials.finish(deaf)
