# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Two devices in two network namespaces, and a device with the kernel as its neighbour."""

import contextlib
import os
import signal
import time

import pytest

import harness
from hosts import AF_PACKET, memif, two_hosts

ITERATIONS = 20
TWO_WORKERS = ["--lcores", f"(0-2)@({','.join(map(str, os.sched_getaffinity(0)))})"]

#: Sends one echo request from the kernel's stack, and prints the payload of the reply.
PING = """
import socket, sys
def echo(kind):
    checksum = -int.from_bytes(bytes([kind, 0]) + b"odd payload\\0", "big") % 0xffff
    return bytes([kind, 0]) + checksum.to_bytes(2, "big") + bytes(4) + b"odd payload"
address, ipv6 = sys.argv[1], ":" in sys.argv[1]
family, protocol, reply = (socket.AF_INET6, 58, 129) if ipv6 else (socket.AF_INET, 1, 0)
with socket.socket(family, socket.SOCK_RAW, protocol) as raw:
    raw.sendto(echo(128 if ipv6 else 8), (address, 0))
    while (message := raw.recv(200)[0 if ipv6 else 20:])[0] != reply:
        pass
    assert ipv6 or message == echo(reply)
    print(message[8:].decode())
"""


def connect(box, cable):
    server, client = two_hosts(box)
    if cable == "memif":
        server.start_device(memif(box, "server"), "192.0.2.1/24", "--mtu", 4096)
        client.start_device(memif(box, "client"), "192.0.2.2/24", "--mtu", 4096)
    elif cable == "veth":
        server.start_device(AF_PACKET, "192.0.2.1/24", "--mtu", 4096, eal=TWO_WORKERS)
        client.start_device(AF_PACKET, "192.0.2.2/24", "--mtu", 4096)
    else:
        server.start_device(AF_PACKET, "2001:db8::1/64")
        client.start_device(AF_PACKET, "2001:db8::2/64")
    return server, client


@pytest.fixture(scope="module", params=["veth", "memif", "veth-ipv6"])
def hosts(request, tree):
    with contextlib.closing(harness.Sandbox(tree)) as box:
        server, client = connect(box, request.param)
        yield server, client
        client.device.stop()
        server.device.stop()


def start_pair(hosts, command):
    server, client = hosts
    listener = server.start(command)
    listener.wait_until(server.is_listening, "the server to listen")
    return listener, client.start([*command, "10.0.0.1"])


def run_pair(hosts, command):
    """Return the server's Process, and what the client's device counted."""
    with hosts[0].device.counting() as far, hosts[1].device.counting() as near:
        listener, caller = start_pair(hosts, command)
        caller.wait()
        listener.wait()
    for counters in (near, far):
        assert counters["tx_packets"] > 0 and counters["rx_packets"] > 0
        assert counters["errors"] == counters["icrc_errors"] == counters["rx_short"] == 0
    return listener, near


@pytest.mark.parametrize("kind, size", [("rc", 20000), ("ud", 1024)])
def test_pingpong(hosts, kind, size):
    listener, counters = run_pair(
        hosts, [f"ibv_{kind}_pingpong", "-g", 0, "-c", "-s", size, "-n", ITERATIONS])
    assert "invalid data" not in listener.stdout
    assert counters["bytes"] == ITERATIONS * size


@pytest.mark.parametrize("operation", ["write", "read", "send", "atomic"])
def test_perftest(hosts, operation):
    _, counters = run_pair(hosts, [f"ib_{operation}_bw", "-F", "-x", 0, "-q", 2, "-n", ITERATIONS])
    assert counters["messages"] == 2 * ITERATIONS
    assert counters["bytes"] == 2 * ITERATIONS * (8 if operation == "atomic" else 65536)


@pytest.mark.parametrize("cable", ["veth", "memif"])
def test_cutting_the_link_exhausts_the_retries(box, cable):
    timeout_code, tries = 15, 8
    timeout = 4.096e-6 * 2 ** timeout_code
    server, client = hosts = connect(box, cable)
    _, caller = start_pair(hosts, ["ib_write_bw", "-F", "-n", 10 ** 8, "-N", "-u", timeout_code])
    caller.wait_until(lambda: client.device.stats()["messages"] > 0, "traffic")
    start = time.monotonic()
    if cable == "veth":
        client.ip("link set cable down")
    else:
        server.device.process.signal(signal.SIGKILL)
    cut = time.monotonic()
    client.device.process.wait_until(lambda: client.device.stats()["errors"], "the failure")
    end = time.monotonic()
    # The first try may have begun before the cut. A timer may take up to 4 times its period.
    assert end - start > (tries - 1) * timeout and end - cut < 4 * tries * timeout
    assert "Failed status 12" in caller.wait(status=None).stderr
    assert f"in {tries} tries" in str(client.device.telemetry("/lbverbs/errors"))
    client.device.stop()


@pytest.mark.parametrize("device_address, kernel_address", [
    ("192.0.2.1/24", "192.0.2.2/24"), ("2001:db8::1/64", "2001:db8::2/64 nodad")])
def test_the_kernel_finds_and_pings_a_device(box, device_address, kernel_address):
    host, kernel = two_hosts(box)
    host.start_device(AF_PACKET, device_address)
    kernel.ip(f"address add {kernel_address} dev cable")
    address = device_address.split("/")[0]
    assert box.run([*kernel.enter, harness.PYTHON, "-c", PING, address]).stdout == "odd payload\n"
    assert "lladdr" in kernel.ip(f"neighbour show {address}")
    host.device.stop()


def test_a_local_peer_works_beside_an_external_port(box):
    host, _ = two_hosts(box)
    host.start_device(AF_PACKET, "192.0.2.1/24", "--path", "wire")
    _, counters = run_pair((host, host), ["ibv_rc_pingpong", "-g", 0, "-c", "-n", ITERATIONS])
    assert counters["messages"] == 2 * ITERATIONS
    host.device.stop()


def test_an_mtu_beyond_the_interface_is_refused(box):
    host, _ = two_hosts(box)
    host.ip("link set cable mtu 1500")
    result = box.run([*host.enter, box.tree.app, "--no-pci", "--vdev", AF_PACKET, "--", "--port",
                      "net_af_packet0", "--ip", "192.0.2.1/24", "--mtu", 2048], status=1)
    assert "needs an interface MTU of 2144, but cable has 1500" in result.stderr
