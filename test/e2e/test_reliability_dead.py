# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Clients outlive their device, and a new device takes its place."""

import pathlib
import signal
import subprocess

import pytest

import harness
import trials


@pytest.mark.parametrize("mode", trials.MODES)
def test_clients_outlive_a_killed_device(box, mode):
    def start_device():
        process = box.start([box.tree.app, "--no-pci"])
        process.wait_for_output("lbv0 ready")
        return process

    device = start_device()
    for _ in range(trials.repeats(1, 25)):
        client = box.start([box.tree.run, *trials.MODES[mode],
                            *trials.command(box, "outlive_device")], stdin=subprocess.PIPE)
        client.wait_for_output("blocked")
        device.signal(signal.SIGKILL)
        device.wait(-signal.SIGKILL)
        client.wait_for_output("orphaned")
        device = start_device()
        trials.finish(client)
    device.signal(signal.SIGTERM)
    device.wait()


def devices_of(box):
    """Return the ids of the devices that have the sandbox's socket in their environment."""
    setting = f"LBVERBS_SOCKET={box.env['LBVERBS_SOCKET']}".encode()
    found = []
    for proc in pathlib.Path("/proc").glob("[0-9]*"):
        try:
            if (proc / "exe").readlink() == box.tree.app and \
                    setting in (proc / "environ").read_bytes().split(b"\0"):
                found.append(int(proc.name))
        except OSError:
            continue
    return found


def test_fifty_runs_share_one_device_and_leave_nothing(box):
    for _ in range(trials.repeats(1, 20)):
        runs = [box.start([box.tree.run, *trials.command(box, "stream", 500000)],
                          stdin=subprocess.PIPE) for _ in range(50)]
        for run in runs:
            run.wait_for_output("streaming")
        harness.wait_for(lambda: len(devices_of(box)) == 1, "all devices but one to end")
        (telemetry,) = box.dir.glob("dpdk/*/dpdk_telemetry.v2")
        assert harness.query_telemetry(telemetry, "/lbverbs/resources")["context"] == 50
        for run in runs:
            trials.finish(run)
            assert run.stderr == ""
            run.close()
        harness.wait_for(lambda: not devices_of(box), "the device to end")
        assert [path for path in box.dir.rglob("*") if not path.is_dir()] == []
