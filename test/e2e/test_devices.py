# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Real programs on an engine with several devices. test/verbs/devices.c has the verbs' rules."""

import json
import re
import subprocess

import pytest

from harness import PORT, PYTHON, free_port, require_verbs_in_ucx

NAMES = ["lbv0", "lbv1", "lbv2", "lbv3"]
#: Each end of a ping sends twice, and the server reads and writes too.
PINGS, CLIENT_MESSAGES, SERVER_MESSAGES = 5, 10, 20


@pytest.fixture(scope="module", params=["direct", "wire"])
def engine(module_box, request):
    running = module_box.device("--devices", len(NAMES), "--path", request.param)
    running.on_wire = request.param == "wire"
    yield running
    running.stop()


@pytest.fixture
def cleared(engine):
    """The engine, with no client and with its counters at zero."""
    engine.wait_until_unused()
    ctl(engine, "clear", "stats")
    return engine


def ctl(engine, *words):
    return engine.box.run(["lbverbs-ctl", *words], env=engine.env).stdout


def counter(engine, name):
    """Its value on each device."""
    return [engine.telemetry(f"/lbverbs/stats,{device}")[name] for device in NAMES]


def assert_path(engine, *receivers):
    """Frames reached these devices alone, or none on the direct path."""
    assert [count > 0 for count in counter(engine, "rx_packets")] == \
        [engine.on_wire and index in receivers for index in range(len(NAMES))]


def rping(engine, listen, *client_options):
    common = ["-V", "-C", PINGS, "-p", PORT]
    engine.pair(["rping", "-s", "-a", listen, *common], ["rping", "-c", *client_options, *common],
                ready=lambda _: engine.resources()["cm_listener"])
    engine.wait_until_unused()


def start_rails(engine, source, target):
    before = counter(engine, "messages")[source]
    process = engine.start([engine.box.tree.build / "test/dropin/rails", source, target],
                           stdin=subprocess.PIPE)
    process.wait_until(lambda: counter(engine, "messages")[source] > before, "the stream")
    return process


def finish_rails(process):
    process.popen.stdin.close()
    return process.wait().stdout.splitlines()


def test_perftest_runs_between_two_devices(cleared):
    command = ["ib_send_bw", "-F", "-n", 50, "-s", 65536, "-p", PORT]
    result = cleared.pair([*command, "-d", "lbv3"], [*command, "-d", "lbv0", "127.0.0.1"])
    assert counter(cleared, "bytes") == [50 * 65536, 0, 0, 0]
    assert counter(cleared, "receives") == [0, 0, 0, 50]
    assert result.counters["messages"] == result.counters["receives"] == 50
    assert_path(cleared, 0, 3)


@pytest.mark.parametrize("listen, address, device", [
    ("0.0.0.0", "127.0.0.3", 2), ("127.0.0.3", "127.0.0.3", 2), ("::", "fd6c:6276::4", 3),
    ("::", "127.0.0.2", 1), ("0.0.0.0", "127.0.0.5", 0), ("::", "::1", 0)])
def test_an_unbound_caller_lands_on_the_device_of_its_destination(cleared, listen, address, device):
    rping(cleared, listen, "-a", address)
    expected = [0] * len(NAMES)
    expected[device] = CLIENT_MESSAGES + SERVER_MESSAGES
    assert counter(cleared, "messages") == expected
    assert [count > 0 for count in counter(cleared, "cm_messages")] == list(map(bool, expected))
    assert_path(cleared, device)


def test_a_bound_caller_crosses_to_the_listeners_device(cleared):
    rping(cleared, "0.0.0.0", "-I", "127.0.0.2", "-a", "127.0.0.4")
    assert counter(cleared, "messages") == [0, CLIENT_MESSAGES, 0, SERVER_MESSAGES]
    assert_path(cleared, 1, 3)


def test_datagrams_and_multicast_cross(cleared):
    cleared.pair(["udaddy", "-b", "127.0.0.3"], ["udaddy", "-b", "127.0.0.2", "-s", "127.0.0.3"],
                 ready=lambda _: cleared.resources()["cm_listener"])
    assert counter(cleared, "messages") == counter(cleared, "receives") == [0, 10, 10, 0]
    assert_path(cleared, 1, 2)
    cleared.wait_until_unused()
    member = ["mckey", "-m", "239.1.2.3", "-b"]
    cleared.pair([*member, "127.0.0.4"], [*member, "127.0.0.1", "-s", "-o"],
                 ready=lambda _: cleared.resources()["ah"])
    assert counter(cleared, "messages") == [10, 10, 10, 0]
    assert counter(cleared, "receives") == [0, 10, 10, 10]


def test_a_listener_at_one_address_leaves_the_port_of_other_devices_free(cleared):
    common = ["-C", 1, "-p", free_port()]
    servers = [cleared.start(["rping", "-s", "-a", f"127.0.0.{host}", *common]) for host in (2, 4)]
    servers[0].wait_until(lambda: cleared.resources()["cm_listener"] == 2, "both listeners")
    assert [cleared.telemetry(f"/lbverbs/resources,{name}")["cm_listener"]
            for name in NAMES] == [0, 1, 0, 1]
    wildcard = cleared.run(["rping", "-s", "-a", "0.0.0.0", *common], status=255)
    assert "Cannot assign requested address" in wildcard.stderr
    assert "REJECTED" in cleared.run(["rping", "-c", "-a", "127.0.0.3", *common], status=255).stderr
    for host, server in zip((2, 4), servers):
        cleared.run(["rping", "-c", "-a", f"127.0.0.{host}", *common])
        server.wait()
    assert counter(cleared, "messages") == [0, 6, 0, 6]


def test_ucx_spreads_a_large_message_over_two_rails(cleared):
    require_verbs_in_ucx()
    size, count = 4 << 20, 4
    server = ["ucx_perftest", "-p", PORT]
    cleared.pair(server, [*server, "127.0.0.1", "-t", "tag_bw", "-s", size, "-n", count, "-w", 0],
                 env={"UCX_TLS": "rc_verbs,ud_verbs", "UCX_NET_DEVICES": "lbv1:1,lbv2:1",
                      "UCX_MAX_RNDV_RAILS": 2}, terminal=True)
    moved = counter(cleared, "bytes")
    assert moved[0] == moved[3] == 0 and min(moved[1:3]) >= 0.4 * size * count, moved
    assert_path(cleared, 1, 2)


def test_a_port_that_goes_down_fails_its_clients_alone(cleared):
    outgoing, incoming, other = (start_rails(cleared, *ends) for ends in ((1, 0), (0, 1), (2, 3)))
    assert ctl(cleared, "port", "down", "lbv1") == ""
    for stream in (outgoing, incoming):
        stream.wait_for_output("lbv1: port error")
    assert re.findall(r"lbv\d .* (up|down) ", ctl(cleared, "show", "devices")) == \
        ["up", "down", "up", "up"]
    assert counter(cleared, "errors") == [1, 1, 0, 0]
    so_far = counter(cleared, "messages")[2]
    other.wait_until(lambda: counter(cleared, "messages")[2] > so_far + 10, "it to go on")

    ctl(cleared, "port", "up", "lbv1")
    for stream in (outgoing, incoming):
        result, *events = finish_rails(stream)
        assert result.endswith("then: transport retry counter exceeded")
        assert events == ["lbv1: port error", "lbv1: port active"]
    assert finish_rails(other) == [f"{counter(cleared, 'messages')[2]} messages, then: success"]
    assert finish_rails(start_rails(cleared, 1, 0))[-1].endswith("then: success")
    rping(cleared, "127.0.0.2", "-I", "127.0.0.1", "-a", "127.0.0.2")
    assert counter(cleared, "errors") == [1, 1, 0, 0]
    assert_path(cleared, 0, 1, 2, 3)


def test_telemetry_sums_and_lists_over_the_devices(cleared):
    streams = [start_rails(cleared, 1, 3), start_rails(cleared, 3, 3)]
    qps, place = {}, 0
    while True:
        page = cleared.telemetry(f"/lbverbs/qp/list,{place}")
        qps.update(page["items"])
        if not (place := page["next"]):
            break
    assert [qp["device"] for qp in qps.values()] == ["lbv1", "lbv3", "lbv3", "lbv3"]
    assert list(qps) == [f"{qp['device']}/{qp['qpn']}" for qp in qps.values()]
    assert len(cleared.telemetry("/lbverbs/mr/list,lbv3")["items"]) == 3
    assert cleared.telemetry(f"/lbverbs/qp/info,{next(iter(qps))}")["dest_gid"].endswith(".0.4")
    assert cleared.resources()["qp"] == 4
    assert cleared.telemetry("/lbverbs/info,lbv2")["gid"] == "::ffff:127.0.0.3"
    for wrong in ("stats,lbv4", "stats,lbv1/2", "counters,lbv1", "qp/info,lbv1"):
        assert cleared.telemetry(f"/lbverbs/{wrong}") is None
    top = cleared.box.run([cleared.box.tree.root / "usertools/lbverbs-top", "-n", 1, "-d", 0.05],
                          env=cleared.env).stdout
    assert all(key in top for key in qps) and "lbv0 to lbv3" in top
    for stream in streams:
        finish_rails(stream)
    total = sum(counter(cleared, "bytes"))
    assert cleared.stats()["bytes"] == total > max(counter(cleared, "bytes"))
    assert sum(w["bytes"] for w in cleared.telemetry("/lbverbs/workers")["items"].values()) == total


def test_the_devices_reach_each_other_beside_a_port_with_a_small_mtu(box):
    in_namespace = ["unshare", "--map-current-user", "--net", "--keep-caps", "sh", "-ec", """
        ip link set lo up
        ip link add name veth0 up type veth peer name veth1
        ip link set veth1 up
        ip address add 192.0.2.1/24 dev veth0
        exec "$@" """, "sh"]
    ported = box.device("--devices", len(NAMES), "--port", "udp", "--ip", "192.0.2.1",
                        wrapper=in_namespace)
    rping(ported, "0.0.0.0", "-I", "127.0.0.2", "-a", "192.0.2.1")
    assert counter(ported, "messages") == [SERVER_MESSAGES, CLIENT_MESSAGES, 0, 0]
    assert ported.stats()["tx_packets"] == 0
    assert {ported.telemetry(f"/lbverbs/info,{name}")["mtu"] for name in NAMES} == {1024}
    ported.stop()


LOOK_AROUND = """
import ctypes, glob, json, os, pathlib
count = ctypes.c_int()
ctypes.CDLL("librdmacm.so.1").rdma_get_devices(ctypes.byref(count))
last = pathlib.Path("/sys/class/infiniband/lbv63")
print(json.dumps({
    "cm": count.value, "class": os.listdir("/sys/class/infiniband"),
    "nodes": len(glob.glob("/dev/infiniband/*")), "guid": (last / "node_guid").read_text(),
    "gid": (last / "ports/1/gids/0").read_text(),
    "ibdev": open("/sys/class/infiniband_verbs/uverbs_lbv63/ibdev").read(),
    "beyond": os.path.exists("/dev/infiniband/uverbs_lbv64")}))
"""


def test_lbverbs_run_starts_the_most_devices(box):
    box.write("look.py", LOOK_AROUND)
    listing, found = box.run([box.tree.run, "--devices", 64, "sh", "-ec",
                              f"ibv_devices; echo =; {PYTHON} look.py"]).stdout.split("=")
    guids = dict(re.findall(r"(lbv\d+)\s+(\w{16})", listing))
    assert list(guids) == [f"lbv{index}" for index in range(64)] and len(set(guids.values())) == 64
    found = json.loads(found)
    assert sorted(found.pop("class")) == sorted(guids)
    assert found.pop("guid").replace(":", "") == guids["lbv63"] + "\n"
    assert found == {"cm": 64, "nodes": 64, "ibdev": "lbv63\n", "beyond": False,
                     "gid": "0000:0000:0000:0000:0000:ffff:7f00:0040\n"}


def test_a_profile_sets_the_devices_and_sysfs_follows_each(box):
    box.write("two.ini", "[device]\ndevices = 2\n")
    script = """cd /sys/class/infiniband; cat lbv1/ports/1/state
        $0 0 1 >/dev/null; lbverbs-ctl port down lbv1
        cat /sys/class/infiniband/lbv1/ports/1/state lbv0/ports/1/state \
            lbv?/ports/1/hw_counters/receives"""
    result = box.run([box.tree.run, "--config", "two.ini", "--stats", "stats.json", "sh", "-ec",
                      script, box.tree.build / "test/dropin/rails"])
    assert result.stdout.splitlines() == ["4: ACTIVE", "1: DOWN", "4: ACTIVE", "0", "1"]
    stats = json.loads((box.dir / "stats.json").read_text())
    assert (stats["messages"], stats["receives"]) == (3, 1)


@pytest.mark.parametrize("options, words", [
    ("--devices 0", "1 to 64"), ("--devices 65", "1 to 64"), ("--devices two", "1 to 64"),
    ("--bench write --pattern incast", "give --devices 2"),
    ("--devices 4 --pattern incast", "add --bench"),
    ("--bench write --devices 17 --pattern all-to-all", "at most 16"),
    ("--bench write --devices 64 --pattern incast --qps 9", "512 QPs")])
def test_a_bad_value_gets_one_line(box, options, words):
    (line,) = box.run([box.tree.app, "--no-pci", "--", *options.split()], 2).stderr.splitlines()
    assert words in line
