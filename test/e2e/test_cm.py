# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Real programs on the drop-in librdmacm. test/cm tries the calls one by one."""

import re
import signal
import subprocess

import pytest

from harness import PORT, free_port, is_listening

#: REQ, REP, RTU, DREQ and DREP.
CONNECTION = 5
#: Four sends, a read and a write.
PING = 6
SERVER = ["rping", "-s", "-V", "-p", PORT]
CLIENT = ["rping", "-c", "-V", "-p", PORT]


@pytest.fixture(autouse=True)
def nothing_is_left(request):
    yield
    if "device" in request.fixturenames:
        request.getfixturevalue("device").wait_until_unused()


def has_listener(device):
    return device.resources()["cm_listener"] > 0


def pair(device, server, client, **options):
    result = device.pair(server, client, ready=lambda _: has_listener(device), **options)
    assert result.counters["errors"] == 0
    return result


def listen(device, command):
    server = device.start(command)
    server.wait_until(lambda: has_listener(device), "the listener")
    return server


def exports(library):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return set(re.findall(r"^\w+ \w (\S+)$", listing, re.MULTILINE))


def test_exports_include_the_systems(tree):
    libdir = subprocess.check_output(["pkg-config", "--variable=libdir", "librdmacm"], text=True)
    theirs = exports(f"{libdir.strip()}/librdmacm.so.1")
    assert "rdma_connect@@RDMACM_1.0" in theirs
    assert exports(tree.build / "lib/rdmacm/librdmacm.so.1") >= theirs


@pytest.mark.parametrize("listen_at, address, options", [
    ("127.0.0.1", "127.0.0.1", []),
    ("127.0.0.1", "127.0.0.1", ["-q"]),
    ("0.0.0.0", "127.0.0.9", ["-S", 60000]),
    ("::1", "::1", []),
    ("::", "127.0.0.1", []),
])
def test_rping(device, listen_at, address, options):
    result = pair(device, [*SERVER, "-C", 10, "-a", listen_at, *options],
                  [*CLIENT, "-C", 10, "-a", address, "-v", *options])
    assert result.client.stdout.count("rdma-ping-") == 10
    assert result.counters["messages"] == 10 * PING
    assert result.counters["cm_messages"] >= CONNECTION - 1


def test_rping_on_the_wire_path(box):
    device = box.device("--path", "wire")
    options = ["-C", 10, "-a", "127.0.0.1"]
    counters = pair(device, SERVER + options, CLIENT + options).counters
    assert counters["messages"] >= 10 * PING - 1
    assert counters["rx_packets"] > counters["messages"] + counters["cm_messages"]
    device.stop()


def test_a_persistent_server_with_several_clients(device):
    server = listen(device, ["rping", "-s", "-P", "-V", "-a", "127.0.0.1"])
    with device.counting() as counters:
        # rping has room for one request at a time, so a client starts when the last has connected.
        clients = []
        for _ in range(4):
            clients.append(device.start(["stdbuf", "-oL", "rping", "-c", "-V", "-v", "-C", 500,
                                         "-a", "127.0.0.1"]))
            clients[-1].wait_for_output("rdma-ping-0")
        for client in clients:
            client.wait()
    assert counters["messages"] == 4 * 500 * PING
    assert server.status is None
    server.close()


def test_rdma_server_and_client(device):
    result = pair(device, ["rdma_server", "-s", "127.0.0.1", "-p", PORT],
                  ["rdma_client", "-s", "127.0.0.1", "-p", PORT])
    assert "end 0" in result.server.stdout and "end 0" in result.client.stdout
    assert (result.counters["messages"], result.counters["bytes"]) == (2, 32)


@pytest.mark.parametrize("kind", ["r", "x"])
def test_rdma_xserver_and_xclient(device, kind):
    result = pair(device, ["rdma_xserver", "-c", kind],
                  ["rdma_xclient", "-c", kind, "-s", "127.0.0.1"])
    assert result.counters["messages"] == 1


@pytest.mark.parametrize("options", [[], ["-m", "-t", 32, "-a", 18], ["-P", "ib"]])
def test_ucmatose(device, options):
    options = ["-c", 8, "-C", 10, *options]
    counters = pair(device, ["ucmatose", "-b", "127.0.0.1", *options],
                    ["ucmatose", "-s", "127.0.0.1", *options]).counters
    assert counters["messages"] == counters["receives"] == 2 * 8 * 10
    assert counters["cm_messages"] >= 8 * CONNECTION


@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_udaddy(device, address):
    options = ["-c", 4, "-C", 10]
    counters = pair(device, ["udaddy", "-b", address, *options],
                    ["udaddy", "-s", address, *options]).counters
    assert counters["messages"] == counters["receives"] == 2 * 4 * 10
    assert counters["cm_messages"] >= 4 * 2


def test_mckey(device):
    command = ["mckey", "-m", "239.1.2.3", "-b", "127.0.0.1", "-C", 10]
    counters = device.pair(command, [*command, "-s", "-o"],
                           ready=lambda _: device.resources()["ah"]).counters
    assert counters["messages"] == counters["receives"] == 10


def test_cmtime(device):
    """Its options and the way in which its ends meet have changed twice since rdma-core 44."""
    usage = device.run(["cmtime", "-?"], status=1).stdout
    port = free_port()
    both = ["cmtime", "-c", 300, "-p", port]
    ends = [["-b", "127.0.0.1"], ["-s", "127.0.0.1"]]
    if "controller_address" in usage:
        both += ["-b", "127.0.0.1", "-C", "127.0.0.1"]
        ends = [["-L"], []]
    # Without QPs it invents their numbers, which two ends on one device must not share.
    if "base_qpn" in usage:
        ends[1] += ["-q", 100000]
    server = device.start(both + ends[0])
    meets_over_tcp = "socket baseline" in usage
    server.wait_until(lambda: is_listening(port) if meets_over_tcp else has_listener(device),
                      "it to listen")
    with device.counting() as counters:
        client = device.run(both + ends[1])
    assert "event:" not in client.stdout and "failure" not in client.stderr, client
    assert counters["cm_messages"] >= 300 * CONNECTION
    server.close()


@pytest.mark.parametrize("command, messages", [
    (["ib_write_bw", "-q", 2], 200),
    (["ib_read_bw"], 100),
    (["ib_send_lat", "-e"], 200),
    (["ib_send_bw", "-c", "UD", "-s", 1024], 100),
])
def test_perftest(device, command, messages):
    command = [*command, "-d", "lbv0", "-R", "-F", "-n", 100, "-p", PORT]
    counters = pair(device, command, [*command, "127.0.0.1"]).counters
    assert counters["messages"] >= messages
    assert counters["cm_messages"] >= CONNECTION


def test_qperf(device):
    tests = ["rc_lat", "rc_rdma_write_bw", "rc_rdma_read_lat"]
    result = device.pair(["qperf", "-lp", PORT],
                         ["qperf", "127.0.0.1", "-lp", PORT, "-cm1", "-t", 1, *tests, "quit"])
    assert re.findall(r"(\w+):\n +(?:bw|latency) += +[\d.]+", result.client.stdout) == tests
    assert result.counters["messages"] > len(tests)
    assert result.counters["cm_messages"] >= 3 * len(tests)


@pytest.mark.parametrize("verb", ["write", "read"])
def test_fio(device, verb):
    job = ["fio", "--name=job", "--ioengine=rdma", f"--port={PORT}", "--bs=64k", "--size=4m"]
    result = pair(device, [*job, "--rw=read", "--iodepth=16"],
                  [*job, "--hostname=127.0.0.1", f"--verb={verb}", "--rw=write"])
    assert "err= 0" in result.client.stdout
    assert result.counters["bytes"] >= 4 << 20


def test_the_calls_one_by_one(tree, device):
    with device.counting() as counters:
        result = device.run([tree.build / "test/cm/api"])
    assert [line for line in result.stderr.splitlines() if line.startswith("lbverbs:")] == \
        ["lbverbs: rsockets are not supported; use the rdma_* calls and verbs"]
    assert counters["messages"] > 0 and counters["cm_messages"] > 0


def test_valgrind_finds_nothing(tree, device):
    with device.counting() as counters:
        device.run(["valgrind", "--error-exitcode=9", "--leak-check=full",
                    tree.build / "test/cm/api"])
    assert counters["cm_messages"] > 0


def test_no_listener_is_rejected(box):
    device = box.device()
    with device.counting() as counters:
        client = device.run(["rping", "-c", "-a", "127.0.0.1", "-p", 9], status=None,
                            run_options=["--explain"])
    assert client.status != 0
    assert "RDMA_CM_EVENT_REJECTED, error 8" in client.stderr
    assert "port 9: nothing listens there" in client.stderr
    assert (counters["cm_messages"], counters["messages"]) == (2, 0)


def test_another_hosts_address_is_an_error_without_a_port(box):
    device = box.device()
    with device.counting() as counters:
        client = device.run(["rping", "-c", "-a", "198.51.100.7"], status=None,
                            run_options=["--explain"])
    assert client.status != 0
    assert "RDMA_CM_EVENT_ADDR_ERROR" in client.stderr and "no --port" in client.stderr
    assert counters["cm_messages"] == counters["tx_packets"] == 0


def test_a_taken_port_is_refused_until_its_owner_is_killed(device):
    command = ["rping", "-s", "-a", "127.0.0.1", "-p", free_port()]
    first = listen(device, command)
    second = device.run(command, status=None)
    assert second.status != 0 and "Address already in use" in second.stderr
    first.close()
    device.wait_until_unused()
    listen(device, command).close()


def start_pinging(device):
    ends = {"server": listen(device, ["rping", "-s", "-a", "127.0.0.1"])}
    before = device.stats()["messages"]
    ends["client"] = device.start(["rping", "-c", "-a", "127.0.0.1"])
    ends["client"].wait_until(lambda: device.stats()["messages"] > before + PING, "pings")
    return ends


@pytest.mark.parametrize("victim, survivor", [("client", "server"), ("server", "client")])
def test_a_killed_peer_disconnects(device, victim, survivor):
    ends = start_pinging(device)
    ends[victim].close()
    assert f"{survivor} DISCONNECT EVENT" in ends[survivor].wait(status=None).stderr


def test_programs_end_when_the_device_dies(box):
    doomed = box.device()
    idle = listen(doomed, ["rping", "-s", "-a", "127.0.0.1"])
    doomed.process.signal(signal.SIGKILL)
    assert "device removal" in idle.wait(status=None).stderr
