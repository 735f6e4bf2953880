# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""rdma-core's example programs, unmodified."""

import pytest

from harness import PORT

ITERATIONS = 20
MEMORY = pytest.mark.parametrize("run_options", [[], ["--map-memory"]], ids=["default", "mapped"])


def pingpong(device, kind, options, run_options):
    command = [f"ibv_{kind}_pingpong", "-g", 0, "-n", ITERATIONS, "-p", PORT, *options]
    result = device.pair(command, command + ["127.0.0.1"], run_options=run_options)
    assert result.counters["errors"] == 0
    assert "invalid data" not in result.server.stdout
    assert result.server.stderr + result.client.stderr == ""
    device.wait_until_unused()
    return result


@MEMORY
def test_devinfo(device, run_options):
    lines = device.run(["ibv_devinfo", "-v"], run_options=run_options).stdout.splitlines()
    fields = [line.split() for line in lines]
    assert ["hca_id:", "lbv0"] in fields
    assert ["state:", "PORT_ACTIVE", "(4)"] in fields
    assert ["link_layer:", "Ethernet"] in fields
    assert ["GID[", "0]:", "::ffff:127.0.0.1,", "RoCE", "v2"] in fields


@MEMORY
@pytest.mark.parametrize("variant", ["rc", "rc -e", "rc -N", "rc -t", "uc", "ud", "srq", "srq -e"])
def test_pingpong(device, variant, run_options):
    kind, *options = variant.split()
    size = 1024 if kind == "ud" else 16384
    result = pingpong(device, kind, [*options, "-c", "-s", size], run_options)
    assert f"{ITERATIONS} iters in" in result.client.stdout
    # ibv_srq_pingpong opens with one message on each of its 16 QPs, and may leave those in flight.
    extra = result.counters["messages"] - 2 * ITERATIONS
    assert 0 <= extra <= (2 * 16 if kind == "srq" else 0)
    assert result.counters["bytes"] == result.counters["messages"] * size
    if "-t" in options:
        assert "Average receive completion clock cycles" in result.client.stdout


@MEMORY
def test_xrc_pingpong(device, run_options):
    result = pingpong(device, "xsrq", [], run_options)
    assert result.counters["messages"] == 2 * ITERATIONS
