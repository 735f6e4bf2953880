# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""DPDK's own tools, as secondary processes of the device."""

import contextlib
import os
import pathlib
import re
import signal
import time

import pytest
from scapy.utils import RawPcapNgReader

import harness
from test_bench import CPUS, reserved_hugepages
from test_driver import LIBRARY
from test_wire_capture import decode, read_frames

pytestmark = [pytest.mark.alone, pytest.mark.skipif(
    os.geteuid() != 0, reason="this machine does not run the tests as root")]

PAGES = 160
FREE_PAGES = pathlib.Path("/sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages")
MIRROR = "net_ring_lbv_mirror"
DUMPCAP = ["dpdk-dumpcap", "--file-prefix", "lab", "-i", MIRROR, "-s", 4300, "-w"]
#: dpdk-dumpcap takes no --no-pci, so it is shown no bus with a device.
MOUNTS = ("mkdir huge; mount -t hugetlbfs -o pagesize=2M,mode=0777 none huge;"
          "mount -t tmpfs none /sys/bus; mkdir -p /sys/bus/pci/devices;"
          "echo mounted; exec sleep 1d")


class Lab:
    """A mount namespace with a hugetlbfs, and in it a device that is a primary process."""

    def __init__(self, box):
        self.box = box
        holder = box.start(["unshare", "-m", "sh", "-ec", MOUNTS], keep_root=True)
        holder.wait_until(lambda: "mounted" in holder.stdout or holder.stderr, "the mounts")
        if "mounted" not in holder.stdout:
            pytest.skip(f"this machine cannot mount a hugetlbfs: {holder.stderr}")
        self.enter = ["nsenter", "-m", "-w", "-t", holder.pid, "-S", box.uid, "-G", box.uid]
        self.device = None

    def start_device(self, driver, *options, eal=("--proc-type", "primary")):
        if driver == "net_loopback_roce" and not (self.box.tree.build / LIBRARY).exists():
            pytest.skip("this machine lacks DPDK's driver headers: run usertools/fetch-dpdk-sdk")
        self.device = self.box.device(
            "--path", "wire", *options, wrapper=self.enter, keep_root=True,
            eal=["--huge-dir", self.box.dir / "huge", "--file-prefix", "lab", *eal],
            env={"LBVERBS_LOOPBACK": driver})
        assert "warning" not in self.device.process.stderr, self.device.process
        return self.device

    def start(self, command, **env):
        return self.box.start([*self.enter, *command], keep_root=True,
                              env={**self.device.env, **env})

    def proc_info(self, *options, **env):
        return self.start(["dpdk-proc-info", "--no-pci", "--file-prefix", "lab", "--", *options],
                          **env).wait().stdout

    def dumpcap(self, path, *wrapper):
        process = self.start([*wrapper, *DUMPCAP, path])
        process.wait_for_output("Packets captured:")
        return process

    def control(self, *words):
        return self.box.run(["lbverbs-ctl", *words], env=self.device.env).stdout

    def pingpong(self):
        command = ["ibv_rc_pingpong", "-g", 0, "-s", 6000, "-m", 4096, "-n", 20, "-p", harness.PORT]
        assert self.device.pair(command, command + ["127.0.0.1"]).counters["messages"] == 40
        self.device.wait_until_unused()

    def await_frames(self, count):
        """Wait until the device has received so many more."""
        goal = self.device.stats()["rx_packets"] + count
        self.device.process.wait_until(lambda: self.device.stats()["rx_packets"] >= goal, "frames")


@pytest.fixture
def lab(tree):
    """The sandbox closes first: its hugetlbfs holds pages until its last process is gone."""
    with reserved_hugepages(PAGES), contextlib.closing(harness.Sandbox(tree)) as box:
        if not FREE_PAGES.exists() or int(FREE_PAGES.read_text()) < PAGES:
            pytest.skip("this machine cannot reserve hugepages of 2 MiB")
        yield Lab(box)


def captured(dumpcap):
    """Its running count of frames."""
    return int(re.findall(r"(?:captured: |\x08)(\d+) ", dumpcap.stderr)[-1])


def values(text):
    """The counters of the first port in what dpdk-proc-info printed."""
    return {name: int(value) for name, value in reversed(re.findall(r"([\w-]+): +(\d+)", text))}


@pytest.mark.parametrize("driver, options", [
    ("net_loopback_roce", []), ("net_loopback_roce", ["--link", "rate=10g"]), ("net_ring", [])])
def test_proc_info_reads_the_port_and_leaves_it_running(lab, driver, options):
    device = lab.start_device(driver, *options, eal=["-l", CPUS[0]])
    # The EAL's -d refuses a file below /tmp.
    env = {} if driver == "net_ring" else {"LD_PRELOAD": lab.box.tree.build / LIBRARY}
    lab.pingpong()
    frames = device.stats()["rx_packets"]
    text = lab.proc_info("--stats", "--show-port", "--show-ring", "--show-mempool", **env)
    assert values(text)["RX-packets"] == values(text)["TX-packets"] == frames >= 80, text
    assert f"driver {driver} " in text and "Link up" in text, text
    assert re.search(r"ring <MP_lbv_frames\d+>", text) and re.search(r"mempool <lbv_frames", text)
    xstats = values(lab.proc_info("--xstats", **env))
    assert xstats["rx_good_packets"] == frames
    if driver != "net_ring":
        assert re.search(r"descriptors 0/1024 .*mempool lbv_frames", text), text
        assert xstats["rx_rc_send_last_packets"] == \
            device.telemetry("/lbverbs/switch")["rx_rc_send_last_packets"] >= 40
    lab.pingpong()
    assert device.stop().stderr.count("\n") == 1, "only its telemetry line"


@pytest.mark.parametrize("driver", ["net_loopback_roce", "net_ring"])
def test_dumpcap_has_each_frame_once(lab, driver):
    device = lab.start_device(driver, "--pcap", "own.pcap", "--idle", "sleep")
    dumpcap = lab.dumpcap("seen.pcapng")
    lab.pingpong()
    dumpcap.wait_until(lambda: captured(dumpcap) == device.stats()["rx_packets"], "every frame")
    # The device may leave first, too.
    device.stop()
    dumpcap.wait()
    with contextlib.closing(RawPcapNgReader(str(lab.box.dir / "seen.pcapng"))) as reader:
        assert [frame for frame, _ in reader] == read_frames(lab.box.dir / "own.pcap")
    rows = decode(lab.box, "seen.pcapng")
    assert {row[2].split(" QP=")[0].strip() for row in rows} == \
        {"RC Send First", "RC Send Last", "RC Acknowledge"}
    assert not any(malformed for *_, malformed, _ in rows)
    first = lab.box.run(["tshark", "-r", "seen.pcapng", "-c1", "-Tfields", "-eframe.time_epoch"])
    assert abs(float(first.stdout) - time.time()) < 3600


def test_a_busy_device_outlives_dumpcap_however_it_ends(lab):
    """dumpcap has the worker's lcore id on another CPU, and the worker is often preempted."""
    main = CPUS[0] + 1
    device = lab.start_device("", eal=["--lcores", f"{CPUS[0]}@{CPUS[-1]},{main}@{CPUS[0]}",
                                       "--main-lcore", main])
    for _ in range(2):
        lab.box.start(["taskset", "-c", CPUS[-1], "sh", "-c", "while :; do :; done"])
    for command in ("set verify on", "set size 4k", "start"):
        lab.control(*command.split())
    for end in (*[signal.SIGINT] * 5, signal.SIGKILL):
        dumpcap = lab.dumpcap("/dev/null", "taskset", "-c", CPUS[0])
        dumpcap.wait_until(lambda: captured(dumpcap) > 5000, "more frames than its pool has")
        dumpcap.signal(signal.SIGSTOP)
        lab.await_frames(5000)
        dumpcap.signal(signal.SIGCONT)
        lab.await_frames(5000)
        dumpcap.signal(end)
        dumpcap.wait(0 if end == signal.SIGINT else -end)
        lab.await_frames(5000)
    # dpdk-pdump fails too, but as it leaves it ends the capture that was left behind.
    lab.start([*DUMPCAP, "/dev/null"]).wait(1)
    lab.start(["dpdk-pdump", "--no-pci", "--file-prefix", "lab", "--", "--pdump",
               f"device_id={MIRROR},queue=*,rx-dev=/dev/null,tx-dev=/dev/null"]).wait(1)
    lab.start([*DUMPCAP, "/dev/null", "-c", 100]).wait()
    lab.control("stop")
    assert device.stats()["errors"] == 0
    assert values(lab.proc_info("-p", "0x2", "--stats"))["TX-packets"] >= 60000
    runtime_directory = device.telemetry_socket.parent
    device.stop()
    assert not runtime_directory.exists()


def test_a_secondary_forwards_on_the_queues_of_an_idle_primary(lab):
    library = lab.box.tree.build / LIBRARY
    if not library.exists():
        pytest.skip("this machine lacks DPDK's driver headers: run usertools/fetch-dpdk-sdk")

    def testpmd(eal, options, **popen_args):
        return lab.box.start(
            [*lab.enter, "stdbuf", "-oL", "dpdk-testpmd", "--no-pci", *eal, "--huge-dir",
             lab.box.dir / "huge", "--", "--total-num-mbufs", 4096, *options], keep_root=True,
            env={"LD_PRELOAD": library}, **popen_args)

    primary = testpmd(["--lcores", f"(0,1)@{CPUS[0]}", "--vdev", "net_loopback_roce0"], ["-i"],
                      terminal=True)
    primary.wait_for_output("testpmd>")
    secondary = testpmd(["--lcores", f"(2,3)@{CPUS[-1]}", "--proc-type", "secondary"],
                        ["--tx-first", "--stats-period", 1])
    secondary.wait_until(lambda: re.search(r"RX-packets: \d{4}", secondary.stdout), "frames")
    assert primary.status is None
