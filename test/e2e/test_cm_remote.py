# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The connection manager between two devices, each in a network namespace of its own."""

import errno

import pytest

from harness import PYTHON
from hosts import AF_PACKET, Host, two_hosts

#: Four sends, a read and a write.
PING = 6
FAR = "192.0.2.2"

#: Passes frames between two interfaces. It drops 5% of them, and the first connection manager
#: message of each kind, whose attribute id it prints.
LOSSY_RELAY = """
import random, select, socket
ends = [socket.socket(socket.AF_PACKET, socket.SOCK_RAW) for _ in range(2)]
for number, end in enumerate(ends):
    end.bind((f"side{number}", 3))
print("up", flush=True)
chance, seen = random.Random(7), set()
while True:
    for end in select.select(ends, [], [])[0]:
        frame = end.recv(10000)
        if frame[62:66] == bytes([1, 7, 2, 3]) and frame[79] not in seen:
            seen.add(frame[79])
            print(hex(frame[79]), flush=True)
        elif chance.random() >= 0.05:
            ends[1 - ends.index(end)].send(frame)
"""

#: Prints the errno, or 0, of an address handle and of a step to RTR, toward each address.
AIM = """
import ipaddress, sys
from pyverbs.addr import AH, AHAttr, GID, GlobalRoute
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.pd import PD
from pyverbs.pyverbs_error import PyverbsRDMAError
from pyverbs.qp import QP, QPAttr, QPInitAttr
context = Context(name="lbv0")
pd, cq = PD(context), CQ(context, 1)
for text in sys.argv[1:]:
    digits = ipaddress.IPv6Address("::ffff:" + text).packed.hex(":", 2)
    attr = QPAttr()
    attr.ah_attr = address = AHAttr(is_global=1, gr=GlobalRoute(dgid=GID(digits)), port_num=1)
    qp = QP(pd, QPInitAttr(qp_type=2, scq=cq, rcq=cq))
    for step in (lambda: AH(pd, attr=address), lambda: qp.to_rtr(attr)):
        try:
            step()
            print(0)
        except PyverbsRDMAError as error:
            print(error.error_code)
"""


def with_devices(hosts, address="192.0.2.{}/24"):
    for number, host in enumerate(hosts, 1):
        host.start_device(AF_PACKET, address.format(number))
    return hosts


@pytest.fixture(scope="module")
def hosts(module_box):
    both = with_devices(two_hosts(module_box))
    yield both
    for host in both:
        host.device.wait_until_unused()
        host.device.stop()


def listen(host, command):
    server = host.start(command)
    server.wait_until(lambda: host.device.resources()["cm_listener"], "the listener")
    return server


def ping(near, far, address, count=10):
    """Return how often the two devices sent requests again."""
    options = ["-V", "-S", 3000, "-C", count, "-a", address]
    with near.device.counting() as sent, far.device.counting() as answered:
        server = listen(far, ["rping", "-s", *options])
        client = near.start(["rping", "-c", "-v", *options]).wait()
        assert "DISCONNECT EVENT" in server.wait(status=None).stderr
    assert client.stdout.count("rdma-ping-") == count
    # The disconnection may come before the last acknowledgements.
    assert sent["messages"] + answered["messages"] >= count * PING - 2
    assert sent["cm_messages"] >= 3 and answered["cm_messages"] >= 1
    assert min(sent["rx_packets"], answered["rx_packets"]) > count * PING
    return sent["retransmits"] + answered["retransmits"]


def test_rping_in_both_directions(hosts):
    ping(*hosts, FAR)
    ping(*reversed(hosts), "192.0.2.1")


def test_rping_over_ipv6(box):
    hosts = two_hosts(box)
    # getaddrinfo() wants the kernel to have an IPv6 address, and the link-local one comes late.
    for number, host in enumerate(hosts, 1):
        host.ip(f"address add 2001:db8:1::{number}/64 dev cable nodad")
    ping(*with_devices(hosts, "2001:db8::{}/64"), "2001:db8::2")


def test_rping_with_drops(box):
    middle = Host(box)
    ends = [Host(box, beside=middle) for _ in range(2)]
    for number, host in enumerate(ends):
        middle.ip(f"link add name side{number} type veth peer name cable netns {host.pid}",
                  f"link set side{number} up")
        host.ip("link set cable up")
    relay = box.start([*middle.enter, PYTHON, "-c", LOSSY_RELAY])
    relay.wait_for_output("up")
    assert ping(*with_devices(ends), FAR) > 0
    assert {"0x10", "0x13", "0x14", "0x15"} <= set(relay.stdout.split())


def test_udaddy(hosts):
    near, far = hosts
    with near.device.counting() as counters:
        server = listen(far, ["udaddy", "-b", FAR])
        near.start(["udaddy", "-s", FAR]).wait()
        server.wait()
    assert counters["messages"] == counters["receives"] == 10


def test_no_listener_is_rejected(box):
    near, far = with_devices(two_hosts(box))
    client = near.start(["rping", "-c", "-a", FAR]).wait(status=None)
    assert "RDMA_CM_EVENT_REJECTED, error 8" in client.stderr
    assert far.device.stats()["cm_messages"] >= 1


@pytest.mark.parametrize("address, error", [("192.0.2.99", errno.ETIMEDOUT),
                                            ("2001:db8::2", errno.ENETUNREACH)])
def test_an_unreachable_address_is_an_error(hosts, address, error):
    near, _ = hosts
    with near.device.counting() as counters:
        client = near.start(["rping", "-c", "-a", address]).wait(status=None)
    assert f"RDMA_CM_EVENT_ADDR_ERROR, error {-error}" in client.stderr
    assert counters["messages"] == 0


def test_verbs_wait_for_a_neighbour_and_time_out_without_one(box):
    near, _ = with_devices(two_hosts(box))
    with near.device.counting() as counters:
        errors = near.start([PYTHON, "-c", AIM, FAR, "192.0.2.99"]).wait().stdout.split()
    assert errors == ["0", "0", str(errno.ETIMEDOUT), str(errno.ETIMEDOUT)]
    assert counters["messages"] == 0


def start_pinging(near, far):
    before = near.device.stats()["messages"]
    server = listen(far, ["rping", "-s", "-a", FAR])
    client = near.start(["rping", "-c", "-a", FAR])
    client.wait_until(lambda: near.device.stats()["messages"] > before + PING, "pings")
    return server, client


def test_a_killed_peer_disconnects(hosts):
    server, client = start_pinging(*hosts)
    client.close()
    assert "server DISCONNECT EVENT" in server.wait(status=None).stderr


def test_a_device_that_stops_disconnects_its_peers(box):
    near, far = with_devices(two_hosts(box))
    server, client = start_pinging(near, far)
    near.device.stop()
    server.wait_for_output("server DISCONNECT EVENT")
    client.wait(status=None)


def test_a_programs_own_address_belongs_to_a_device_in_another_namespace(box):
    host = Host(box)
    host.device = box.device()
    host.ip("address add 203.0.113.5/24 dev lo")
    options = ["-V", "-C", 10, "-a", "203.0.113.5"]
    server = listen(host, ["rping", "-s", *options])
    host.start(["rping", "-c", *options]).wait()
    server.wait()
    assert host.device.stats()["messages"] == 10 * PING
    host.device.stop()
