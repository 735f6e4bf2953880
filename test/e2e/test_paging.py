# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Unmodified programs with on-demand paging and device memory."""

import pytest

from harness import PORT

ITERATIONS = 20
PINGPONG = f"ibv_rc_pingpong -g 0 -c -s 4096 -n {ITERATIONS} -p {PORT}"
PERFTEST = f"-F --odp -s 64 -n {ITERATIONS} -p {PORT}"


def run_pair(device, command):
    """Run both ends with every page mapped that may be, and return the device's counters."""
    result = device.pair(command.split(), [*command.split(), "127.0.0.1"],
                         run_options=["--map-memory"])
    assert "invalid data" not in result.server.stdout
    assert result.counters["messages"] >= ITERATIONS and result.counters["errors"] == 0
    device.wait_until_unused()
    return result.counters


@pytest.mark.parametrize("command", [
    f"{PINGPONG} --odp --prefetch", f"{PINGPONG} --odp --iodp", f"ib_read_bw {PERFTEST}",
    f"ib_send_bw {PERFTEST} -c XRC", f"ib_send_bw {PERFTEST} -c UD",
], ids=["prefetch", "implicit", "rc", "xrc", "ud"])
def test_on_demand_regions_are_not_mapped(device, command):
    assert run_pair(device, command)["process_copies"] > 0


def test_device_memory_takes_no_system_call(device):
    assert run_pair(device, f"{PINGPONG} --dm")["process_copies"] == 0
