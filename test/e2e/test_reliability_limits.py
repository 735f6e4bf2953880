# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The stated limits can be reached, and past them a call fails and the device goes on."""

import errno

import pytest

import trials

#: The usual soft limit on descriptors, made hard, and `ulimit -l 64`.
MODEST = ["prlimit", "--nofile=1024", "--memlock=65536"]
#: The device may raise its soft limit, up to the hard limit that Linux starts with.
MODEST_DEVICE = ["prlimit", "--nofile=1024:4096", "--memlock=65536"]


@pytest.fixture(scope="module")
def device(module_box):
    modest = module_box.device(wrapper=MODEST_DEVICE)
    yield modest
    modest.stop()


def hold(device, trial, pause, mode="default"):
    """Return the device's objects while a trial pauses."""
    with trials.leaving_nothing(device):
        client = trials.start(device, *trial, mode=mode, wrapper=MODEST)
        if trial[0] == "grow":
            trials.resume(client)
        client.wait_for_output(pause, trials.DEADLINE)
        objects = device.resources()
        trials.finish(client)
    return objects


def test_16384_connected_qps_and_as_many_cqs(device):
    objects = hold(device, ["grow", "qp", 16384, 1], "step 1.")
    assert objects["qp"] == 16384 and objects["cq"] > 16384


@pytest.mark.parametrize("mode", trials.MODES)
def test_many_regions(device, mode):
    count = 262144 if trials.LONG else 8192
    assert hold(device, ["grow", "mr", count - 1, 1], "step 1.", mode)["mr"] == count


@pytest.mark.parametrize("mode", trials.MODES)
def test_256_clients(device, mode):
    assert hold(device, ["crowd", 256], "crowded", mode)["context"] == 256


@pytest.mark.parametrize("mode", trials.MODES)
def test_a_long_message_does_not_hold_up_a_ping(device, mode):
    mib = 1024 if trials.LONG else 128
    with device.counting() as counters:
        figures = trials.run(device, "long_message", mib, mode=mode, wrapper=MODEST)
    trials.show(mib=mib, **figures)
    assert counters["bytes"] > 3 * mib * trials.MIB
    # One ping may slip in before the long message starts, and one ends after it.
    assert figures["fewest_pings"] > 2


@pytest.mark.parametrize("kind", ["pd", "cq", "qp", "srq", "ah", "mr"] if trials.LONG else ["cq"])
def test_one_object_too_many(device, kind):
    client = trials.start(device, "exhaust", kind, wrapper=MODEST)
    client.wait_for_output("exhausted", trials.DEADLINE)
    count = device.resources()[kind]
    figures = trials.finish(client)
    trials.show(created=count)
    assert figures["errno"] == errno.ENOMEM
    assert count == figures[f"max_{kind}"]


def test_a_device_out_of_memory(box):
    device = box.device()
    with trials.bystander(device):
        limit = trials.size_of(device.process.pid, "VmSize") + 64 * trials.MIB
        box.run(["prlimit", "--pid", device.process.pid, f"--as={limit}"])
        figures = trials.run(device, "exhaust", "qp")
    assert figures["errno"] == errno.ENOMEM
    assert 0 < figures["created"] < figures["max_qp"]
    device.stop()


@pytest.mark.parametrize("spare", range(12) if trials.LONG else [0, 1, 4])
def test_a_device_out_of_descriptors(box, spare):
    device = box.device()
    with trials.bystander(device):
        limit = len(trials.descriptors(device)) + spare
        box.run(["prlimit", "--pid", device.process.pid, f"--nofile={limit}:"])
        trials.start(device, "crowd", 4).wait(status=1, deadline=10)
        box.run(["prlimit", "--pid", device.process.pid, "--nofile=1024:"])
        trials.run(device, "prove")
    device.stop()
