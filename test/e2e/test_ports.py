# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The kernel's kinds of ethdev port, and what lies between hosts: routers, tags, cut links."""

import os
import re

import pytest

import harness
from hosts import AF_PACKET, Host, two_hosts

ITERATIONS = 20
PINGPONG = ["ibv_rc_pingpong", "-g", 0, "-c", "-n", ITERATIONS]

#: Prints whether binding each address gives an id a device.
BIND = """
import ctypes, socket, sys
cm = ctypes.CDLL("librdmacm.so.1")
for address in sys.argv[1:]:
    cm_id = ctypes.POINTER(ctypes.c_void_p)()
    assert cm.rdma_create_id(None, ctypes.byref(cm_id), None, 0x106) == 0
    name = socket.AF_INET.to_bytes(2, sys.byteorder) + bytes(2) + socket.inet_aton(address)
    assert cm.rdma_bind_addr(cm_id, name + bytes(8)) == 0
    print(cm_id[0] is not None)
"""


def run_pingpong(server, client, address="10.0.0.1", options=()):
    with client.device.counting() as counters:
        listener = server.start([*PINGPONG, *options])
        listener.wait_until(server.is_listening, "the server to listen")
        client.start([*PINGPONG, *options, address]).wait()
        assert "invalid data" not in listener.wait().stdout
    assert counters["messages"] == ITERATIONS and counters["rx_packets"] > ITERATIONS


def active_mtu(host):
    return int(re.search(r"active_mtu:\s+(\d+)", host.start(["ibv_devinfo"]).wait().stdout)[1])


def test_a_hop_limit_of_one_crosses_a_router(box):
    router = Host(box)
    hosts = [Host(box, beside=router) for _ in range(2)]
    box.run([*router.enter, "sysctl", "net.ipv4.ip_forward=1"])
    for number, host in enumerate(hosts):
        router.ip(f"link add name side{number} type veth peer name cable netns {host.pid}",
                  f"address add 10.0.{number}.254/24 dev side{number}", f"link set side{number} up")
        host.ip(f"address add 10.0.{number}.1/24 dev cable", "link set cable up",
                f"route add default via 10.0.{number}.254")
        host.start_device(AF_PACKET, f"10.0.{number}.2/24", "--gateway", f"10.0.{number}.254")
    run_pingpong(*hosts)


def test_a_vlan_is_tagged_both_ways(box):
    server, client = hosts = two_hosts(box)
    for number, host in enumerate(hosts, 1):
        host.start_device(AF_PACKET, f"192.0.2.{number}/24", "--vlan", 100,
                          "--pcap", f"{number}.pcap")
    run_pingpong(server, client, options=["-l", 3])
    client.device.stop()
    tags = box.run(["tshark", "-r", "2.pcap", "-Y", "arp.dst.proto_ipv4 == 192.0.2.0/24 || "
                    "infiniband", "-T", "fields", "-e", "vlan.id", "-e", "vlan.priority",
                    "-e", "vlan.etype"]).stdout
    assert set(tags.splitlines()) == {"100\t0\t0x0806", "100\t3\t0x0800"}


def test_the_mtu_is_the_largest_that_the_link_carries(box):
    host, _ = two_hosts(box)
    for interface, devargs, wanted in ((9000, "", 4096), (1500, "", 1024), (1000, "", 512),
                                       (9000, ",framesz=2048", 1024)):
        host.ip(f"link set cable mtu {interface}")
        host.start_device(AF_PACKET + devargs, "192.0.2.1/24")
        assert active_mtu(host) == wanted
        assert "lbverbs: the" not in host.device.stop().stderr


@pytest.mark.skipif(not os.access("/dev/net/tun", os.W_OK) or os.stat("/dev/net/tun").st_mode & 2
                    == 0, reason="this machine lets no user make a tap device")
def test_tap(box):
    server, client = two_hosts(box)
    client.start_device(AF_PACKET, "192.0.2.2/24", "--mtu", 1024)
    server.start_device("net_tap0,iface=tap", "192.0.2.1/24", "--mtu", 4096)
    # The port has the interface's own address, which a bridge would keep for the kernel.
    server.ip("link set tap address 02:00:00:00:00:01", "link add name bridge type bridge",
              "link set tap master bridge", "link set cable master bridge", "link set bridge up",
              "address flush dev cable", "address add 10.0.0.1/24 dev bridge")
    run_pingpong(server, client)
    # DPDK's tap has jumbo frames since 23.11.
    if active_mtu(server) == 4096:
        assert "mtu 4192" in server.ip("link show tap")
    else:
        assert "refuses a RoCE MTU of 4096" in server.device.process.stderr
    server.device.stop()


def test_a_cut_link_is_reported_and_comes_back(box):
    server, client = hosts = two_hosts(box)
    for number, host in enumerate(hosts, 1):
        host.start_device(AF_PACKET, f"192.0.2.{number}/24")
    events = server.start(["stdbuf", "-oL", "ibv_asyncwatch"])
    events.wait_for_output("async event FD")
    server.ip("link set cable down")
    events.wait_for_output("IBV_EVENT_PORT_ERR")
    server.ip("link set cable up")
    events.wait_for_output("IBV_EVENT_PORT_ACTIVE")
    run_pingpong(server, client)


def test_a_link_that_has_just_come_up_is_active(box):
    # The kernel takes most of a second to flag the end that came up last as running.
    _, host = two_hosts(box)
    host.start_device(AF_PACKET, "192.0.2.2/24")
    assert "PORT_ACTIVE" in host.start(["ibv_devinfo"]).wait().stdout


def test_only_addresses_that_peers_can_use_have_a_device(box):
    host, _ = two_hosts(box)
    host.ip("address add 10.9.0.1/24 dev cable")
    bind = [harness.PYTHON, "-c", BIND, "127.0.0.1", "10.9.0.1", "10.0.0.1"]
    for options, wanted in (([], "True True True"),
                            (["--port", "udp", "--ip", "10.0.0.1"], "False False True")):
        host.device = box.device(*options, wrapper=host.enter)
        assert host.start(bind).wait().stdout.split() == wanted.split()
    host.start_device(AF_PACKET, "192.0.2.1/24")
    assert host.start([*bind, "192.0.2.1"]).wait().stdout.split() == ["False"] + ["True"] * 3
    # A listener there still hears this host.
    options = ["-C", 1, "-a", "127.0.0.1"]
    server = host.start(["rping", "-s", *options])
    server.wait_until(lambda: host.device.resources()["cm_listener"], "the listener")
    assert "rdma-ping-0" in host.start(["rping", "-c", "-v", *options]).wait().stdout


def check(box, wrapper, *options, eal=(), status=0):
    return box.run([*wrapper, box.tree.app, *eal, "--", "--check", *options], status).stdout


def test_forwarding_beside_af_packet_is_named(box):
    host, _ = two_hosts(box)
    options = ["--port", "net_af_packet0", "--ip", "192.0.2.1/24"]
    for forwards, verdict in ((0, "ok  "), (1, "note")):
        box.run([*host.enter, "sysctl", f"net.ipv4.conf.cable.forwarding={forwards}"])
        report = check(box, host.enter, *options, eal=["--vdev", AF_PACKET])
        assert f"{verdict}  forwarding" in report
        assert ("sysctl net.ipv4.conf.cable.forwarding=0" in report) == forwards
    host.start_device(AF_PACKET, "192.0.2.1/24")
    assert "the kernel forwards IP from cable" in host.device.stop().stderr


def test_a_connectx_that_takes_roce_is_named(box):
    nic = box.dir / "class/infiniband/mlx5_0"
    (nic / "ports/1/gid_attrs/types").mkdir(parents=True)
    (nic / "ports/1/link_layer").write_text("Ethernet\n")
    (box.dir / "0000:3b:00.0").mkdir()
    (box.dir / "0000:3b:00.0/driver").symlink_to("../bus/pci/drivers/mlx5_core")
    (nic / "device").symlink_to(box.dir / "0000:3b:00.0")
    wrapper = ["unshare", "-Urm", "sh", "-ec", 'mount --bind class /sys/class; exec "$@"', "sh"]
    assert "mlx5" not in check(box, wrapper)
    (nic / "ports/1/gid_attrs/types/0").write_text("IB/RoCE v1\n")
    assert "devlink dev param set pci/0000:3b:00.0 name enable_roce" in check(box, wrapper)


def test_check_looks_at_the_udp_address(box):
    host, _ = two_hosts(box)
    assert "10.0.0.1 on cable, whose MTU is 9000" in \
        check(box, host.enter, "--port", "udp", "--ip", "10.0.0.0/24")
    assert "FAIL  address        this host has no address 10.0.0.2" in \
        check(box, host.enter, "--port", "udp", "--ip", "10.0.0.2", status=1)
