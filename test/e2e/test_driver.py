# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The two loopback ports in the device, and net_loopback_roce in DPDK's own tools."""

import collections
import contextlib
import json
import os
import pathlib
import re
import shutil
import stat
import subprocess
import tempfile

import pytest
from scapy.utils import RawPcapReader

import harness
import trials

LIBRARY = "drivers/net/loopback_roce/librte_net_loopback_roce.so"
CAPTURE = "test/roce/rxe-reference.pcap"
LOOPBACK_PORT = 1


def is_safe_for_plugins(directory):
    """The EAL loads no plugin from under a directory that everyone may write to."""
    return os.access(directory, os.W_OK) and not any(
        path.stat().st_mode & stat.S_IWOTH for path in (directory, *directory.parents))


@pytest.fixture(scope="module")
def library(tree):
    if not (tree.build / LIBRARY).exists():
        pytest.skip("this machine lacks DPDK's driver headers: run usertools/fetch-dpdk-sdk")
    return tree.build / LIBRARY


@pytest.fixture(scope="module")
def plugin(library):
    """A copy of the driver in a place from which the EAL loads it."""
    places = [harness.BUILD_DIR, pathlib.Path.home(), os.environ.get("XDG_RUNTIME_DIR", "/run")]
    safe = [place for place in places if is_safe_for_plugins(pathlib.Path(place).resolve())]
    assert safe, f"the EAL would load no plugin from any of {places}"
    with tempfile.TemporaryDirectory(prefix="lbv-plugin-", dir=safe[0]) as directory:
        yield shutil.copy(library, directory)


def read_frames(path):
    with contextlib.closing(RawPcapReader(str(path))) as capture:
        return [frame for frame, _ in capture]


def test_the_same_frames_cross_net_ring(box):
    captures = []
    for driver in (None, "net_ring"):
        box.run([box.tree.build / "test/wire/every_opcode", "frames.pcap"],
                env={"LBVERBS_LOOPBACK": driver})
        # The addresses in later headers differ from run to run.
        frames = read_frames(box.dir / "frames.pcap")
        captures.append([(len(frame), frame[:54]) for frame in frames])
    assert captures[0] == captures[1] != []


@pytest.mark.parametrize("driver", [None, "net_ring"])
def test_sleeping_workers_get_every_frame_and_count_the_faults(box, driver):
    device = box.device("--faults", "dup=0.2,reorder=0.2,delay_us=100,seed=7", "--idle", "sleep",
                        "--pcap", "run.pcap", eal=trials.TWO_WORKERS,
                        env={"LBVERBS_LOOPBACK": driver})
    command = ["ibv_rc_pingpong", "-g", 0, "-n", 100, "-c", "-p", harness.PORT]
    assert device.pair(command, command + ["127.0.0.1"]).counters["messages"] == 200
    port = device.telemetry("/lbverbs/info")["loopback_port"]
    if driver:
        assert device.telemetry(f"/ethdev/info,{port}")["name"].startswith(driver)

    def settled_counters():
        now = device.telemetry("/lbverbs/switch")
        return now["rx_good_packets"] == now["tx_good_packets"] + now["fault_duplicates"] and now

    switch = harness.wait_for(settled_counters, "every frame to come back")
    assert switch["fault_duplicates"] > 0 and switch["fault_reorders"] > 0
    assert switch["rx_rc_send_first_packets"] >= 200
    ethdev = device.telemetry(f"/ethdev/stats,{port}")
    assert ethdev["ipackets"] == switch["rx_good_packets"]
    assert ethdev["opackets"] == switch["tx_good_packets"]
    device.stop()
    assert len(read_frames(box.dir / "run.pcap")) == switch["rx_good_packets"]


def start_testpmd(box, plugin, devargs):
    """Forward the reference capture into the loopback port, and what comes back into out.pcap."""
    cpu = min(os.sched_getaffinity(0))
    return box.start(
        ["dpdk-testpmd", "-d", plugin, "--no-pci", "--no-huge", "--no-shconf", "-m", 128,
         "--lcores", f"(0,1)@{cpu}", "--file-prefix", "testpmd",
         "--vdev", f"net_pcap0,rx_pcap={box.tree.root / CAPTURE},tx_pcap=out.pcap",
         "--vdev", f"net_loopback_roce0{devargs}",
         "--", "-i", "--auto-start", "--no-flush-rx", "--total-num-mbufs", 4096],
        stdin=subprocess.PIPE, keep_root=True)


def forward(box, plugin, devargs=""):
    """Return the frames that come back, and the xstats that testpmd shows at the end."""
    sent = len(read_frames(box.tree.root / CAPTURE))
    testpmd = start_testpmd(box, plugin, devargs)
    telemetry = box.dir / "dpdk/testpmd/dpdk_telemetry.v2"

    def all_are_back():
        now = harness.query_telemetry(telemetry, f"/ethdev/xstats,{LOOPBACK_PORT}")
        return now["rx_good_packets"] + now["fault_drops"] - now["fault_duplicates"] == sent

    testpmd.wait_for_output("testpmd> ")
    testpmd.wait_until(all_are_back, "every frame to come back")
    with testpmd.popen.stdin as prompt:
        prompt.write(f"stop\nshow port xstats {LOOPBACK_PORT}\nquit\n".encode())
    shown = re.findall(r"^(\w+): (\d+)\r?$", testpmd.wait().stdout, re.MULTILINE)
    return read_frames(box.dir / "out.pcap"), {name: int(value) for name, value in shown}


def test_testpmd_forwards_frames_and_shows_xstats(box, plugin):
    sent = read_frames(box.tree.root / CAPTURE)
    opcodes = collections.Counter(frame[42] for frame in sent)
    received, xstats = forward(box, plugin)
    assert received == sent
    assert xstats["rx_good_packets"] == xstats["tx_good_packets"] == 53
    assert xstats["rx_good_bytes"] == sum(map(len, sent))
    assert xstats["rx_rc_ack_packets"] == opcodes[0x11] > 0
    assert xstats["rx_rc_fetch_add_packets"] == opcodes[0x14] > 0
    assert xstats["rx_ud_send_only_packets"] == opcodes[0x64] > 0
    assert xstats["rx_icrc_errors"] == 0


def test_a_seed_repeats_its_faults_in_another_run(box, plugin):
    devargs = ",drop=0.2,dup=0.2,corrupt=0.2,delay_us=50,seed=7"
    sent = read_frames(box.tree.root / CAPTURE)
    received, xstats = forward(box, plugin, devargs)
    assert xstats["fault_drops"] > 0 and xstats["fault_duplicates"] > 0
    assert xstats["rx_icrc_errors"] == sum(frame not in sent for frame in received) > 0
    assert forward(box, plugin, devargs) == (received, xstats)


def test_bad_devargs_are_explained(box, plugin):
    testpmd = start_testpmd(box, plugin, ",drop=5")
    testpmd.wait_for_output("net_loopback_roce0: drop takes a probability from 0 to 1")
    testpmd.popen.stdin.close()


def test_pmdinfo_lists_the_driver_and_its_parameters(box, library):
    result = box.run([harness.PYTHON, shutil.which("dpdk-pmdinfo.py"), library])
    (driver,) = json.loads(result.stdout)
    assert driver["name"] == "net_loopback_roce"
    assert re.findall(r"(\w+)=", driver["params"]) == [
        "drop", "dup", "reorder", "corrupt", "delay_us", "seed", "check_icrc"]
