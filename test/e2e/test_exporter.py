# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""lbverbs-exporter, and the telemetry client that it shares with lbverbs-top."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import urllib.error
import urllib.request

import pytest
from prometheus_client.parser import text_string_to_metric_families

from harness import BUILD_DIR, DEADLINE, PYTHON, wait_for

TELEMETRY_CLIENTS = 10


def tool(box, name="lbverbs-exporter"):
    return box.tree.root / "usertools" / name


class Exporter:
    def __init__(self, box, *options, env=None):
        self.process = box.start([tool(box), "--listen", "127.0.0.1:0", *options], env=env)
        self.process.wait_for_output("/metrics\n")
        self.port = int(re.search(r"serving http://127.0.0.1:(\d+)/", self.process.stderr)[1])

    def page(self, path="/metrics"):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://127.0.0.1:{self.port}{path}", timeout=DEADLINE) as reply:
            return reply.read().decode()

    def scrape(self):
        """By the name without its prefix, and then the labels' values."""
        return {(sample.name.removeprefix("lbverbs_"), *sample.labels.values()): sample.value
                for family in text_string_to_metric_families(self.page())
                for sample in family.samples}

    def scrape_up(self):
        return wait_for(lambda: (found := self.scrape())[("up",)] and found, "lbverbs_up 1")


def ctl(device, command):
    return device.box.run(["lbverbs-ctl", "--socket", device.socket, *command.split()]).stdout


@pytest.fixture(scope="module")
def worked(module_box):
    """An engine in which lbv1 and lbv2 have written to lbv0, and its exporter."""
    device = module_box.device("--devices", 3, "--path", "wire", "--size", 256)
    ctl(device, "set pattern incast")
    ctl(device, "start")
    wait_for(lambda: all(device.telemetry(f"/lbverbs/stats,lbv{index}")["messages"]
                         for index in (1, 2)), "both senders")
    ctl(device, "stop")
    return device, Exporter(module_box, env=device.env)


def test_promtool_accepts_the_page(worked):
    promtool = shutil.which("promtool", path=f"{BUILD_DIR}/test:{os.environ['PATH']}")
    if promtool is None:
        pytest.skip("this machine has no promtool: run test/fetch-promtool build/test")
    page = wait_for(lambda: "\nlbverbs_up 1" in (text := worked[1].page()) and text, "a page")
    result = subprocess.run([promtool, "check", "metrics"], input=page, text=True,
                            capture_output=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_the_metrics_are_the_devices_counters(worked):
    device, exporter = worked
    ctl(device, "port down lbv1")
    device.start(["ibv_asyncwatch", "-d", "lbv2"])
    wait_for(lambda: device.resources()["context"], "the client")
    metrics, stats = exporter.scrape_up(), device.stats()
    names = ["lbv0", "lbv1", "lbv2"]
    assert {name: sum(value for key, value in metrics.items() if key[0] == f"{name}_total")
            for name in stats} == stats
    assert [metrics["messages_total", name] for name in names] == \
        [device.telemetry(f"/lbverbs/stats,{name}")["messages"] for name in names]
    assert metrics["rx_bytes_total", "lbv0"] == 256 * stats["messages"] > 0
    assert [metrics["port_up", name] for name in names] == [1, 0, 1]
    assert [metrics["objects", name, "context"] for name in names] == [0, 0, 1]
    assert metrics["worker_messages_total", "0"] == stats["messages"]
    assert 0 < metrics["worker_busy_seconds_total", "0"] < metrics[("uptime_seconds",)]
    manual = (device.box.tree.root / "doc/telemetry.md").read_text()
    assert [key[0] for key in metrics if key[0].removesuffix("_total") not in stats
            and f"`lbverbs_{key[0]}`" not in manual] == []

    ctl(device, "clear port stats lbv1")
    after = exporter.scrape_up()
    assert [after["messages_total", name] for name in names] == \
        [0, 0, metrics["messages_total", "lbv2"]]
    with pytest.raises(urllib.error.HTTPError, match="404"):
        exporter.page("/")


def test_it_listens_only_where_told(worked):
    listed = subprocess.check_output(["ss", "-Hltn", f"sport = :{worked[1].port}"], text=True)
    addresses = {line.split()[3].rpartition(":")[0] for line in listed.splitlines()}
    assert "127.0.0.1" in addresses and not addresses & {"0.0.0.0", "*"}


def test_up_follows_the_device(box):
    def start():
        engine = box.start([box.tree.app, "--no-pci", "--file-prefix", "mine"])
        engine.wait_for_output("lbv0 ready")
        return engine

    def stop(engine):
        engine.signal(signal.SIGTERM)
        engine.wait()

    exporter = Exporter(box, "-f", "mine")
    assert exporter.scrape() == {("up",): 0}
    engine = start()
    assert exporter.scrape_up()["messages_total", "lbv0"] == 0
    stop(engine)
    assert exporter.scrape() == {("up",): 0}
    engine = start()
    exporter.scrape_up()

    # The reply that comes late must not be taken for that to the next question.
    engine.signal(signal.SIGSTOP)
    os.waitid(os.P_PID, engine.pid, os.WSTOPPED)
    assert exporter.scrape() == {("up",): 0}
    engine.signal(signal.SIGCONT)
    assert exporter.scrape_up()["port_up", "lbv0"] == 1
    stop(exporter.process)
    said = exporter.process.stderr
    assert "no device has the prefix mine" in said and "is it stopped?" in said
    assert "Traceback" not in said


def test_the_tools_hold_one_connection_and_explain_a_refusal(box):
    device = box.device()

    def try_to_connect():
        connection = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        connection.connect(str(device.telemetry_socket))
        return connection.recv(1024) and connection

    with contextlib.ExitStack() as stack:
        held = [wait_for(try_to_connect, "a connection") for _ in range(TELEMETRY_CLIENTS)]
        exporter = Exporter(box, env=device.env)
        top = box.run([tool(box, "lbverbs-top"), "-n", 1], 1, env=device.env)
        assert "DPDK serves 10" in top.stderr and top.stderr.count("\n") == 1
        exporter.process.wait_for_output("DPDK serves 10")
        held[0].close()
        for _ in range(3):
            exporter.scrape_up()
            assert not try_to_connect()


@pytest.mark.parametrize("listen", ["9479", ":9479", "127.0.0.1", "127.0.0.1:65536", "::1:9479",
                                    "127.0.0.1:http", "\x1b[2J:1"])
def test_a_bad_address_gets_one_line(box, listen):
    (line,) = box.run([tool(box), "--listen", listen], 2).stderr.splitlines()
    assert "such as 127.0.0.1:9479" in line and line.isprintable()


def test_other_failures_get_one_line_with_the_fix(box):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        taken = f"127.0.0.1:{busy.getsockname()[1]}"
        for command, status, words in [
                ([tool(box), "--listen", taken], 1, "choose another port"),
                ([tool(box), "--listen", "a..b:0"], 1, "give one of this host's"),
                ([PYTHON, "-S", tool(box), "--listen", taken], 1, "python3-prometheus-client"),
                ([tool(box)], 2, "--listen")]:
            (line,) = box.run(command, status).stderr.splitlines()
            assert words in line
    assert "Examples:" in box.run([PYTHON, "-S", tool(box), "--help"]).stdout
    assert box.run([tool(box), "--version"]).stdout.startswith("lbverbs-exporter 0.")
