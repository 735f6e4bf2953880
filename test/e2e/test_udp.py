# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""--port udp between three hosts, for a user with no capability."""

import contextlib
import json
import os
import pathlib
import re
import signal
import time

import pytest

import harness
from hosts import Network

ITERATIONS = 50
MPI_BYTES = 1 << 20
UDP = ["--port", "udp", "--ip", Network.SUBNET]

#: Stands for sshd: runs each caller's command with the caller's standard streams.
REMOTE_SHELL_SERVER = """
import socket, subprocess, sys, threading
def serve(caller):
    command, streams, _, _ = socket.recv_fds(caller, 65536, 3)
    status = subprocess.call(command, shell=True, stdin=streams[0], stdout=streams[1],
                             stderr=streams[2])
    for stream in streams:
        socket.close(stream)
    caller.send(bytes([status % 256]))
server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
server.bind(socket.gethostname() + ".rsh")
server.listen()
print("up", flush=True)
while True:
    threading.Thread(target=serve, args=[server.accept()[0]]).start()
"""
REMOTE_SHELL = """#!/usr/bin/python3
import os, socket, sys
server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
server.connect(f"{os.path.dirname(sys.argv[0])}/{sys.argv[1]}.rsh")
socket.send_fds(server, [" ".join(sys.argv[2:]).encode()], [0, 1, 2])
sys.exit(server.recv(1)[0])
"""

LOSS = """table inet loss {
    chain input {
        type filter hook input priority 0
        udp dport 4791 numgen random mod 100 == 0 counter drop
    }
}"""


class Engine:
    """The engine that lbverbs-run starts on a host, and a command that keeps it running."""

    def __init__(self, network, host, ip=Network.SUBNET):
        before = set(network.box.dir.glob("dpdk/*/dpdk_telemetry.v2"))
        self.holder = network.start(host, ["sh", "-c", "echo $LBVERBS_SOCKET; exec sleep infinity"],
                                    ip)
        self.holder.wait_for_output(".sock")
        self.socket = pathlib.Path(self.holder.stdout.strip())
        (self.telemetry_socket,) = self.holder.wait_until(
            lambda: set(network.box.dir.glob("dpdk/*/dpdk_telemetry.v2")) - before, "telemetry")
        self.holder.wait_until(lambda: self.telemetry("/lbverbs/info"), "its commands")

    def telemetry(self, command):
        return harness.query_telemetry(self.telemetry_socket, command)

    def stats(self):
        return self.telemetry("/lbverbs/stats")

    def stop(self):
        self.holder.signal(signal.SIGTERM)
        harness.wait_for(lambda: not self.telemetry_socket.exists(), "the engine to end")


@pytest.fixture(scope="module")
def network(module_box):
    with contextlib.closing(Network(module_box, 3)) as made:
        yield made


@pytest.fixture(scope="module")
def engines(network):
    """One on each host, at its IPv4 address."""
    running = [Engine(network, host) for host in network.hosts]
    yield running
    for engine in running:
        engine.stop()


@pytest.fixture
def pair(box):
    """A Network of two hosts that a test may change."""
    with contextlib.closing(Network(box, 2)) as made:
        yield made
        made.wait_until_unused()


@contextlib.contextmanager
def crossing(engines):
    """Give what each engine counts during the block, in which sound frames must reach all."""
    before = [engine.stats() for engine in engines]
    added = []
    yield added
    for engine, old in zip(engines, before):
        counters = {name: value - old[name] for name, value in engine.stats().items()}
        assert counters["rx_packets"] > 0 and counters["tx_packets"] > 0
        assert not any(counters[name] for name in ("icrc_errors", "rx_short", "rx_malformed"))
        added.append(counters)


def meet(network, command, ip=Network.SUBNET, far=0, near=1, **start_args):
    """Run a program whose ends meet over TCP. Return the two Processes."""
    server = network.start(network.hosts[far], command, ip, **start_args)
    server.wait_until(network.hosts[far].is_listening, "the server to listen")
    client = network.start(network.hosts[near], [*command, network.hosts[far].address], ip,
                           **start_args).wait()
    return server.wait(), client


def ping(network, engine, address, ip=Network.SUBNET):
    """Run rping from the second host to the first, whose engine is given."""
    options = ["-V", "-S", 3000, "-C", 10, "-a", address]
    server = network.start(network.hosts[0], ["rping", "-s", *options], ip)
    server.wait_until(lambda: engine.telemetry("/lbverbs/resources")["cm_listener"], "a listener")
    client = network.start(network.hosts[1], ["rping", "-c", "-v", *options], ip).wait()
    assert client.stdout.count("rdma-ping-") == 10
    server.wait(status=None)


def test_each_host_has_an_engine_on_its_own_address_alone(network, engines):
    for host, engine in zip(network.hosts, engines):
        assert engine.socket == network.sockets / f"{host.address}.sock"
        status = network.start(host, ["cat", "/proc/self/status"]).wait().stdout
        assert re.search(r"CapPrm:\s+0+\n", status)
        listening = network.box.run([*host.enter, "ss", "-Hlnu"]).stdout.splitlines()
        assert [line.split()[3] for line in listening] == [f"{host.address}:4791"]
        info = network.start(host, ["ibv_devinfo", "-v"]).wait().stdout
        assert re.search(r"active_mtu:\s+1024 ", info) and f"::ffff:{host.address}" in info


@pytest.mark.parametrize("operation, far, near", [
    ("write", 0, 1), ("read", 1, 2), ("send", 2, 0), ("atomic", 0, 2)])
def test_perftest(network, engines, operation, far, near):
    with crossing([engines[near], engines[far]]) as counters:
        meet(network, [f"ib_{operation}_bw", "-F", "-n", ITERATIONS], far=far, near=near)
    assert counters[0]["bytes"] == ITERATIONS * (8 if operation == "atomic" else 65536)


def test_datagrams(network, engines):
    with crossing(engines[:2]) as counters:
        ends = meet(network, ["ibv_ud_pingpong", "-g", 0, "-c", "-s", 1024, "-n", ITERATIONS])
    assert not any("invalid data" in end.stdout for end in ends)
    assert counters[0]["receives"] == counters[1]["receives"] == ITERATIONS


def test_rping(network, engines):
    with crossing(engines[:2]) as counters:
        ping(network, engines[0], "10.0.0.1")
    assert counters[0]["cm_messages"] > 0 and counters[1]["bytes"] > 0


@pytest.mark.parametrize("provider, endpoint", [("verbs", "msg"), ("verbs;ofi_rxm", "rdm")])
def test_fi_pingpong(network, engines, provider, endpoint):
    with crossing(engines[:2]) as counters:
        meet(network, ["fi_pingpong", "-p", provider, "-e", endpoint, "-c", "-S", 65536,
                       "-I", ITERATIONS])
    assert counters[0]["bytes"] + counters[1]["bytes"] >= 2 * ITERATIONS * 65536


def test_open_mpi_on_three_hosts(network, engines):
    harness.require_verbs_in_ucx()
    box = network.box
    shell = box.write("remote-shell", REMOTE_SHELL)
    shell.chmod(0o755)
    for host in network.hosts[1:]:
        box.start([*host.user, harness.PYTHON, "-c", REMOTE_SHELL_SERVER]).wait_for_output("up")
    with crossing(engines) as counters:
        job = box.run([*network.hosts[0].user, "mpirun", "-H", "host1,host2,host3",
                       "--mca", "plm_rsh_agent", shell, "--mca", "pml", "ucx",
                       "--mca", "pml_ucx_tls", "any", "--mca", "pml_ucx_devices", "any",
                       "-x", "UCX_TLS=rc_verbs,ud_verbs,self",
                       box.tree.run, *UDP, box.tree.build / "test/stack/mpi-check"])
    assert sorted(job.stdout.splitlines()) == [f"rank {rank} of 3 checked" for rank in range(3)]
    # Each rank gets the longest message from both others, in packets of 1 KiB.
    assert all(each["rx_packets"] >= 2 * MPI_BYTES // 1024 for each in counters)


def test_an_idle_engine_sleeps_until_a_frame_comes(network, engines):
    def sleeps():
        (worker,) = engines[2].telemetry("/lbverbs/workers")["items"].values()
        return worker["sleeps"]

    def is_asleep():
        before = sleeps()
        time.sleep(0.05)  # A worker that polled would nap 50 times.
        return sleeps() == before

    harness.wait_for(is_asleep, "the worker to sleep")
    short = engines[2].stats()["rx_short"]
    network.box.run([*network.hosts[0].user, "bash", "-c", "echo > /dev/udp/10.0.0.3/4791"])
    harness.wait_for(lambda: engines[2].stats()["rx_short"] == short + 1, "the frame")


def test_ipv6(pair):
    engines = [Engine(pair, host, "fd00::/64") for host in pair.hosts]
    assert engines[0].socket.name == "fd00::1.sock"
    with crossing(engines):
        meet(pair, ["ib_write_bw", "-F", "-x", 0, "-n", ITERATIONS], "fd00::/64")
        ping(pair, engines[0], "fd00::1", "fd00::/64")
    for engine in engines:
        engine.stop()


def test_an_engine_lasts_as_long_as_its_command(pair):
    meet(pair, ["ibv_rc_pingpong", "-g", 0, "-n", ITERATIONS])
    pair.wait_until_unused()
    # A private engine can have the port at once.
    meet(pair, ["--stats", "/dev/null", "ibv_rc_pingpong", "-g", 0, "-n", ITERATIONS])


def verified_stream(network, *options, far_eal=()):
    """Run the benchmark between two hosts, each from a profile. Return the sender's result."""
    box, (far, near) = network.box, network.hosts
    profile = box.write("udp.ini", f"[device]\nport = UDP\nip = {Network.SUBNET}\n")
    app, config = [box.tree.app, "--no-pci"], ["--", "--config", profile]
    responder = box.start([*far.user, *app, *far_eal, *config, "--respond", "10.0.0.1:7000"])
    responder.wait_for_output("waiting for a peer")
    sender = box.run([*near.user, *app, *config, "--peer", "10.0.0.1:7000", "--verify", "--json",
                      "--stats-file", "sender.json", "--bench", "write,read,send", "--size", "64k",
                      "--depth", 8, *options])
    responder.wait()
    rows = json.loads(sender.stdout)["results"]
    assert all(row["messages"] > 0 and row["errors"] == 0 for row in rows)
    return json.loads((box.dir / "sender.json").read_text())


def test_a_verified_stream_survives_loss(pair):
    rules = pair.box.write("loss.nft", LOSS)
    for host in pair.hosts:
        # Otherwise the rule sees a run of datagrams as one packet.
        host.ip("link set cable gso_max_segs 1")
        pair.box.run([*host.enter, "nft", "-f", rules])
    assert verified_stream(pair, "--duration", 0.3)["retransmits"] > 0
    for host in pair.hosts:
        listing = pair.box.run([*host.enter, "nft", "list", "ruleset"]).stdout
        assert int(re.search(r"counter packets (\d+)", listing)[1]) > 0


def test_two_workers_share_the_socket(pair):
    lcores = f"(0-2)@({','.join(map(str, os.sched_getaffinity(0)))})"
    counters = verified_stream(pair, "--duration", 0.05, "--qps", 2, far_eal=["--lcores", lcores])
    assert counters["rx_packets"] > 0 and counters["icrc_errors"] == 0


def test_frames_that_the_kernel_refuses_are_counted_and_explained(pair):
    engine = Engine(pair, pair.hosts[0])
    rules = pair.box.write("refuse.nft", LOSS.replace("input", "output").replace("100", "1"))
    pair.box.run([*pair.hosts[0].enter, "nft", "-f", rules])
    client = pair.start(pair.hosts[0], ["rping", "-c", "-a", "10.0.0.2"])
    client.wait_until(lambda: engine.stats()["tx_drops"] and "Operation not permitted; check the "
                      in str(engine.telemetry("/lbverbs/errors")), "the refusal")
    client.signal(signal.SIGTERM)
    engine.stop()


def test_a_route_with_a_smaller_mtu_carries_fragments(pair):
    for host in pair.hosts:
        host.ip(f"route replace {Network.SUBNET} dev cable mtu 600")
    assert verified_stream(pair, "--duration", 0.05)["tx_drops"] == 0


def test_a_cut_link_is_reported_and_comes_back(pair):
    engines = [Engine(pair, host) for host in pair.hosts]
    events = pair.start(pair.hosts[0], ["stdbuf", "-oL", "ibv_asyncwatch"])
    events.wait_for_output("async event FD")
    pair.switch.ip("link set port1 down")
    events.wait_for_output("IBV_EVENT_PORT_ERR")
    assert "PORT_DOWN" in pair.start(pair.hosts[0], ["ibv_devinfo"]).wait().stdout
    pair.switch.ip("link set port1 up")
    events.wait_for_output("IBV_EVENT_PORT_ACTIVE")
    ping(pair, engines[0], "10.0.0.1")
    events.signal(signal.SIGTERM)
    for engine in engines:
        engine.stop()


def test_a_peer_without_a_route_fails_at_once(network, engines):
    client = network.start(network.hosts[0], ["rping", "-c", "-a", "192.0.2.1"]).wait(status=None)
    assert "RDMA_CM_EVENT_ADDR_ERROR, error -101" in client.stderr


@pytest.mark.parametrize("options, status, words", [
    ("--port udp", 2, "add --ip"),
    ("--port udp --ip 10.0.0.256", 2, "such as 192.168.7.1/24"),
    ("--port udp --ip 10.0.0.0/33", 2, "such as 192.168.7.1/24"),
    ("--port udp --ip 10.0.0.2", 1, "no address 10.0.0.2; give --ip one that it has: 10.0.0.1"),
    ("--port udp --ip 10.1.0.0/16", 1, "no address in 10.1.0.0/16; give --ip one that it has"),
    ("--port udp --ip 127.0.0.1", 1, "other hosts cannot reach 127.0.0.1"),
    ("--port udp --ip fc00::/1", 1, "this host has 2 addresses in that subnet; give --ip one"),
    ("--port udp --ip fd00::1 --mtu 2048", 1, "interface MTU of 2144, but cable has 1500"),
    ("--port udp --ip 10.0.0.1 --mtu 512", 1, "UDP port 4791 at 10.0.0.1 is in use"),
])
def test_a_refusal_is_one_line(network, engines, options, status, words):
    box = network.box
    for command in ([box.tree.run, *options.split(), "true"],
                    [box.tree.app, "--no-pci", "--", "--socket", "other.sock", *options.split()]):
        (line,) = box.run([*network.hosts[0].user, *command], status).stderr.splitlines()
        assert words in line


def test_a_shared_engine_that_finds_the_port_in_use_says_so_once(network, engines):
    refused = network.box.run([*network.hosts[0].user, "env", "LBVERBS_SOCKET=other.sock",
                               network.box.tree.run, *UDP, "true"], 1)
    (line,) = refused.stderr.splitlines()
    assert "UDP port 4791 at 10.0.0.1 is in use" in line


def test_an_engine_with_other_settings_is_not_joined(network, engines):
    box, host = network.box, network.hosts[0]
    plain = box.device()
    for socket, has in ((engines[1].socket, "--port udp --ip 10.0.0.2"),
                        (plain.socket, "no --port")):
        (line,) = network.start(host, ["true"], options=["--socket", socket]).wait(1).stderr \
            .splitlines()
        assert f"has {has}" in line and "not --port udp --ip 10.0.0.1" in line
    plain.stop()
    exports = box.run([*host.user, box.tree.run, "--env", *UDP]).stdout
    assert str(engines[0].socket) in exports


def test_the_same_address_in_another_network_is_not_joined(network, engines, pair):
    refused = pair.box.run([*pair.hosts[0].enter, pair.box.tree.run, *UDP, "--socket",
                            engines[0].socket, "true"], 1)
    assert "another network namespace" in refused.stderr
