# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The EAL's options for logs, traces, service cores and ports."""

import collections
import re

import pytest

import harness
from test_bench import CPUS, assert_work_was_done, bench
from test_driver import LIBRARY

EVENT = re.compile(r"lib\.lbverbs\.(\w+):.*\{ (device = .*) \}")


@pytest.fixture
def driver(tree):
    if not (tree.build / LIBRARY).exists():
        pytest.skip("this machine lacks DPDK's driver headers: run usertools/fetch-dpdk-sdk")


def read_trace(box):
    """Return a list of each kind's events, as dicts."""
    events = collections.defaultdict(list)
    reader = box.run(["babeltrace2", "trace"], status=None)
    # Babeltrace 2.1 aborts so at any trace of DPDK's. 1.5 prints the same form.
    if "no default clock snapshot is needed" in reader.stderr:
        reader = box.run(["babeltrace", "trace"])
    for kind, fields in EVENT.findall(reader.wait().stdout):
        events[kind].append({name: text or int(number, 0) for name, text, number in
                             re.findall(r'(\w+) = (?:"([^"]*)"|(\w+))', fields)})
    return events


@pytest.mark.parametrize("path", ["direct", "wire"])
def test_a_trace_has_each_request_once_and_every_retry(box, path):
    options = "--bench send --size 3000 --mtu 1024 --depth 16 --batch 8 --signal-every 1"
    faults = "--faults drop=0.1,seed=1" * (path == "wire")  # This seed hits the first frame.
    result = bench(box, f"{options} --rate 20000 {faults}",
                   ["--trace", "lib.lbverbs", "--trace-dir", "trace", "--trace-bufsz", "8M"])
    assert_work_was_done(result)
    events = read_trace(box)
    messages = result["counters"]["messages"]
    (sender,) = {event["qp"] for event in events["post"]}
    assert len({event["slot"] for event in events["post"]}) == len(events["post"]) == messages
    assert {(event["opcode"], event["length"]) for event in events["post"]} == {("SEND", 3000)}
    assert [event["slot"] for event in events["completion"] if event["qp"] == sender] == \
        [event["slot"] for event in events["post"]]
    assert [event["status"] for event in events["completion"]] == ["SUCCESS"] * 2 * messages
    assert [(event["from"], event["to"]) for event in events["state"] if event["qp"] == sender] \
        == [("RESET", "INIT"), ("INIT", "RTR"), ("RTR", "RTS")]
    retries = [event for event in events["retry"] if event["cause"] != "rnr"]
    assert len(retries) == result["counters"]["retransmits"]
    assert retries or path == "direct"
    assert sum(event["bytes"] for event in events["burst"]) >= 3000 * messages


def test_a_traced_qp_keeps_its_bursts_and_shows_its_failure(box):
    eal = ["--trace", "lbverbs.burst", "--trace", "lbverbs.state", "--trace-dir", "trace",
           "--trace-bufsz", "16M"]
    bench(box, "--bench write --size 64 --depth 32 --batch 32 --colocate", ["-l", CPUS[0], *eal])
    events = read_trace(box)
    assert set(events) == {"burst", "state"}
    assert max(event["requests"] for event in events["burst"]) == 32
    box.run(["rm", "-r", "trace"])
    box.run([box.tree.app, "--no-pci", "--trace", "lib.lbverbs", "--trace-dir", "trace", "--",
             "--bench", "write", "--size", 64, "--fail", "wr=write,nth=3,status=LOC_PROT_ERR"], 1)
    events = read_trace(box)
    assert ("RTS", "ERR") in [(event["from"], event["to"]) for event in events["state"]]
    assert [event["slot"] for event in events["completion"] if event["status"] == "LOC_PROT_ERR"] \
        == [events["post"][2]["slot"]]


LINES = {"app.lbverbs": "worker 0 is on lcore 1",
         "lib.lbverbs": "goes from RTR to RTS",
         "lib.lbverbs.cm": "REQ from",
         "lib.lbverbs.wire": "leads to the engine's own QPs",
         "pmd.net.loopback_roce": "started with 1 receive and 1 transmit queues"}


@pytest.mark.parametrize("chosen", [None, *LINES])
def test_each_log_type_has_its_own_lines(box, request, chosen):
    if chosen == "pmd.net.loopback_roce":
        request.getfixturevalue("driver")
    device = box.device("--path", "wire",
                        eal=["--log-level", f"{chosen}:debug" if chosen else "debug"])
    command = ["stdbuf", "-oL", "rping", "-a", "127.0.0.1", "-p", harness.PORT, "-C", 1]
    device.pair([*command, "-s", "-d"], [*command, "-c"],
                ready=lambda server: "rdma_listen" in server.stdout)
    log = device.stop().stderr
    assert [name for name, line in LINES.items() if line in log] == [chosen] * bool(chosen), log


@pytest.mark.skipif(not {0, 1} <= set(CPUS), reason="this machine lacks CPUs 0 and 1")
@pytest.mark.parametrize("eal", ["-l 0-1 -s 0x2", "--lcores 0-1,2@0 -s 0x2"])
def test_a_service_core_is_no_worker(box, eal):
    result = bench(box, "--bench write --size 64", eal.split())
    assert_work_was_done(result)
    assert result["settings"]["workers"] == 1
    assert 1 not in [lcore["lcore"] for lcore in result["machine"]["lcores"]]
    device = box.device(eal=eal.split())
    command = ["ibv_rc_pingpong", "-g", 0, "-e", "-n", 5, "-p", harness.PORT]
    assert device.pair(command, command + ["127.0.0.1"]).counters["messages"] == 10
    device.stop()


def test_a_loopback_vdev_is_the_wire(box, driver):
    device = box.device("--path", "wire", eal=["--vdev", "net_loopback_roce7,drop=5%,seed=3"])
    box.run(["lbverbs-ctl", "start"], env=device.env)
    device.process.wait_until(lambda: device.stats()["retransmits"] > 0 and
                              device.stats()["messages"] > 1000, "traffic that recovers")
    assert device.telemetry("/ethdev/list") == [0]
    assert device.telemetry("/ethdev/xstats,0")["fault_drops"] > 0
    assert device.telemetry("/lbverbs/info")["faults"] == "drop=0.05,seed=3"
    assert "warning" not in device.stop().stderr


@pytest.mark.parametrize("eal, options, words", [
    ("--vdev net_null0", "--path wire", "net_null0 is not used; name it with --port"),
    ("--vdev net_null0,nonsense=1", "", "net_null0,nonsense=1 gave no port"),
    ("--vdev net_loopback_roce0", "", "not used on the direct path; add --path wire"),
    ("--vdev net_loopback_roce0 --vdev net_loopback_roce1", "--path wire", "roce1 is not used"),
    ("--vdev net_loopback_roce0,drop=2", "--path wire", "a probability from 0 to 1"),
    ("--vdev net_loopback_roce0,drop=0.1", "--faults dup=0.1", "--faults takes the place"),
    ("--proc-type primary --no-huge", "", "no secondary process can attach; leave out --no-huge")])
def test_an_option_without_effect_gets_one_warning(box, request, eal, options, words):
    if "loopback" in eal:
        request.getfixturevalue("driver")
    log = box.device(*options.split(), eal=eal.split()).stop().stderr
    (warning,) = [line for line in log.splitlines() if "warning" in line]
    assert words in warning


@pytest.mark.parametrize("command", [
    "dpdk-lbverbs --no-pci -- --pcap disk/x.pcap --bench write --size 128k --duration 0.01",
    "lbverbs-run --pcap disk/x.pcap sh -c "
    "'rping -s -d -C 3 -S 60000 -a 127.0.0.1 & until rping -c -C 3 -S 60000 -a 127.0.0.1; "
    "do :; done; wait' > /dev/null"])
def test_a_capture_that_fills_the_disk_fails_the_run(box, command):
    script = f"mkdir disk; mount -t tmpfs -o size=64k none disk; {command}"
    log = box.run(["unshare", "-Urm", "sh", "-ec", script], status=1).stderr
    (line,) = [line for line in log.splitlines() if "x.pcap" in line]
    assert "the capture ends here" in line and "No space left on device" in line
