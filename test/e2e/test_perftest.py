# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Debian's perftest, unmodified.

perftest times the processor's clock for 0.2 s for each row that it prints, so only some sweeps
over all sizes run by default. Set LBVERBS_TEST_FULL=1 for every one.
"""

import os
import re

import pytest

from harness import PORT

ITERATIONS = 5
MEMORY = {"default": [], "mapped": ["--map-memory"]}
OPERATIONS = ("write", "read", "send", "atomic")

RUNS = [(run, memory) for memory in MEMORY for run in (
    *(f"{op}_{kind}" for op in OPERATIONS for kind in ("bw", "lat")),
    *(f"{op}_bw -b -q 4" for op in OPERATIONS),
    "atomic_bw -A CMP_AND_SWAP", "send_bw -e", "read_lat -e", "send_bw --use-srq",
    "write_bw -c UC", "send_lat -c UC", "send_bw -c UD", "send_lat -c UD",
    "write_bw -c XRC", "send_bw -c XRC", "read_lat -c XRC")]

SWEEPS = [("write_bw", "mapped"), ("read_bw", "default"), ("send_bw", "default")]
if os.environ.get("LBVERBS_TEST_FULL"):
    SWEEPS = [(f"{op}_{kind}", memory) for memory in MEMORY for op in OPERATIONS[:3]
              for kind in ("bw", "lat", "bw -b -q 4")]


def check_run(device, run, memory):
    """Run both ends, compare the device's counters with the report, and return its sizes."""
    tool, *options = run.split()
    command = [f"ib_{tool}", "-F", "-n", ITERATIONS, "-p", PORT, *options]
    result = device.pair(command, command + ["127.0.0.1"], run_options=MEMORY[memory])
    sizes = list(map(int, re.findall(r"^ (\d+) +\d+ +\S+ +\S+", result.client.stdout, re.M)))
    assert sizes, result.client

    both_send = "-b" in options or tool in ("write_lat", "send_lat")
    for_each_size = ITERATIONS * (2 if both_send else 1) * (4 if "-q" in options else 1)
    assert result.counters["messages"] == for_each_size * len(sizes)
    assert result.counters["bytes"] == for_each_size * sum(sizes)
    assert result.counters["errors"] == 0
    device.wait_until_unused()
    return sizes


@pytest.mark.parametrize("run, memory", RUNS)
def test_one_size(device, run, memory):
    assert len(check_run(device, run, memory)) == 1


@pytest.mark.parametrize("run, memory", SWEEPS)
def test_all_sizes(device, run, memory):
    assert check_run(device, f"{run} -a", memory) == [1 << shift for shift in range(1, 24)]


@pytest.mark.parametrize("operation", OPERATIONS[:3])
def test_packets_of_a_message_share_their_system_calls(box, operation):
    device = box.device("--path", "wire", "--mtu", "1024")
    command = [f"ib_{operation}_bw", "-F", "-n", ITERATIONS, "-s", 65536, "-p", PORT]
    counters = device.pair(command, command + ["127.0.0.1"]).counters
    assert counters["messages"] == ITERATIONS
    assert counters["tx_packets"] >= 64 * ITERATIONS
    assert 0 < counters["process_copies"] <= 8 * ITERATIONS
