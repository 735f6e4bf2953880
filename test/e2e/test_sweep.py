# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""--sweep, and the conditions that each row holds."""

import csv
import io
import json
import os
import signal

import pytest

import harness

QUICK = ["--duration", 0.01, "--warmup", 0]


def run(box, options, *more, eal=(), status=0):
    return box.run([box.tree.app, "--no-pci", *eal, "--", *QUICK, *options.split(), *more], status)


def sweep(box, options, *more, eal=()):
    """Return the document, with the device's counters and its log."""
    process = run(box, options, *more, "--json", "--stats-file", "stats.json", eal=eal)
    return {**json.loads(process.stdout), "log": process.stderr,
            "counters": json.loads((box.dir / "stats.json").read_text())}


def columns(result, *names):
    return [tuple(row[name] for name in names) for row in result["results"]]


def test_all_combinations_run_in_order(box):
    result = sweep(box, "--bench write --size 64..128 --sweep qps=1..7 --sweep Signal-Every=2,8")
    assert columns(result, "qps", "signal_every", "signal-every", "size", "path") == [
        (qps, every, every, size, "direct")
        for qps in (1, 2, 4) for every in (2, 8) for size in (64, 128)]
    assert result["settings"]["sweep"] == ["qps", "signal_every"]
    assert result["settings"]["qps"] is None
    assert result["counters"]["messages"] == sum(row["messages"] for row in result["results"])


def test_an_atomic_runs_once_in_a_sweep_of_sizes(box):
    result = sweep(box, "--bench read,cmp-swap --sweep size=0,1k..2k")
    assert columns(result, "op", "size") == [
        ("read", 0), ("cmp-swap", 8), ("read", 1024), ("read", 2048)]


def test_the_shape_of_the_load_is_swept(box):
    result = sweep(box, "--bench send --size 64 --sweep qp-type=rc,ud --sweep srq=off,on "
                        "--sweep inline=0,64")
    assert columns(result, "qp-type", "qp_type", "srq", "inline", "ack_timeout") == [
        (kind, kind, srq, inline, timeout)
        for kind, timeout in (("rc", 14), ("ud", None)) for srq in (False, True)
        for inline in (0, 64)]
    assert result["counters"]["receives"] == sum(row["messages"] for row in result["results"])


def test_each_mtu_cuts_its_own_frames(box):
    result = sweep(box, "--bench write --size 8k --path wire --sweep mtu=1024..4096")
    assert columns(result, "mtu") == [(1024,), (2048,), (4096,)]
    frames = sum(row["messages"] * 8192 // row["mtu"] for row in result["results"])
    acks = result["counters"]["tx_packets"] - frames
    assert 0 < acks < frames
    assert result["counters"]["messages"] == sum(row["messages"] for row in result["results"])


def test_faults_reach_their_own_rows_only(box):
    result = sweep(box, "--bench write --size 64k --faults seed=5 --sweep drop=2%,0,0.02")
    assert columns(result, "drop", "seed", "dup", "path") == [
        (drop, 5, 0, "wire") for drop in (0.02, 0, 0.02)]
    counts = [row["retransmits"] for row in result["results"]]
    assert counts[1] < min(counts[0], counts[2])
    assert sum(counts) == result["counters"]["retransmits"]
    assert result["settings"]["faults"] == "seed=5"


def test_the_link_and_words_are_swept(box):
    """On one lcore, both senders have posted before either sends."""
    result = sweep(box, "--bench write --size 16k --depth 32 --devices 3 --pattern incast "
                        "--link ecn_max=12k,queue=16k --sweep ecn=4k --sweep link_rate=0.5g "
                        "--sweep pfc=off,on --sweep recovery=adaptive",
                   eal=["--lcores", f"0@{min(os.sched_getaffinity(0))}"])
    assert columns(result, "link_rate", "queue", "ecn", "ecn_max", "pfc", "recovery") == [
        (500_000_000, 16384, 4096, 12288, pfc, "adaptive") for pfc in (False, True)]
    lossy, paused = result["results"]
    assert 0 < lossy["switch_drops"] <= result["counters"]["switch_drops"]
    assert 0 < paused["switch_pauses"] <= result["counters"]["switch_pauses"]
    assert lossy["switch_pauses"] == paused["switch_drops"] == 0


def test_one_value_that_needs_the_wire_puts_all_rows_on_it(box):
    result = sweep(box, "--bench write --size 64 --sweep cc=none,dcqcn --dcqcn g=1/16")
    assert columns(result, "cc", "path", "dcqcn") == [
        ("none", "wire", None), ("dcqcn", "wire", "g=1/16")]
    assert "no effect" not in result["log"]


def test_the_offered_rate_has_a_name_beside_a_link(box):
    result = sweep(box, "--bench write --size 64 --link rate=10g --sweep offered_rate=1k,1234567")
    assert columns(result, "rate", "offered_rate", "offered_msgs_per_sec", "link_rate") == [
        (rate, rate, rate, 10**10) for rate in (1000, 1234567)]
    for row in result["results"]:
        assert sum(count for _, count in row["latency_histogram"]) == row["messages"]


def test_the_histogram_spans_the_latencies(box):
    (row,) = sweep(box, "--bench write --size 64 --latency --duration 0.1")["results"]
    tops, counts = zip(*row["latency_histogram"])
    assert sum(counts) == row["messages"] and list(tops) == sorted(set(tops))
    assert (tops[0], tops[-1]) == (row["latency_ns"]["min"], row["latency_ns"]["max"])
    assert row["latency_ns"]["p50"] in tops


def test_the_table_shows_what_is_swept(box):
    lines = run(box, "--bench write --size 64 --sweep queue=64k --sweep latency=off,on").stdout
    table = [line.split() for line in lines.splitlines()[2:] if line]
    assert [line[:4] for line in table] == [
        ["op", "size", "queue", "latency"], ["write", "64", "64k", "off"],
        ["op", "size", "queue", "latency"], ["write", "64", "64k", "on"]]
    assert "p99" not in table[0] and "p99" in table[2]


@pytest.mark.parametrize("options, words", [
    ("--sweep qps", "give NAME=LIST"),
    ("--sweep loss=1", "cannot sweep 'loss'; give one of idle, devices, path, mtu, drop,"),
    ("--sweep bench=read", "give the operations to --bench"),
    ("--sweep qps=1,x", "a whole number from 1 to"),
    ("--sweep qps=", "a whole number from 1 to"),
    ("--sweep drop=0..0.1", "an A above 0"),
    ("--sweep qps=8..2", "a B of at least A"),
    ("--sweep rate=0.1...64", "cannot sweep rate"),
    ("--sweep rate=1g,10g", "the link's rate is link_rate"),
    ("--sweep drop=0,001", "write 0.001 for one value"),
    ("--sweep size=64,1,024", 'write 1024 for one value, or "1, 24" for several'),
    ("--sweep qps=1 --sweep QPS=2", "qps is swept twice"),
    ("--sweep qps=1,2 --qps 4", "qps is both swept and given as --qps"),
    ("--faults Drop=0 --sweep drop=1%", "drop is both swept and given in --faults"),
    ("--link queue=64k --sweep rate=1m",
     "offered_rate for the load's requests a second, or link_rate for"),
    ("--batch 8 --sweep depth=16,8,4", "at depth=4: --batch exceeds the depth"),
    ("--link ecn=32k --sweep queue=64k,16k", "at queue=16k: link cannot be"),
    ("--path direct --sweep cc=none,dcqcn", "leave out --path direct"),
    ("--pcap x --sweep mtu=256", "which --pcap cannot follow"),
    ("--peer 127.0.0.1:1 --sweep drop=0", "sweeping drop starts the engine anew"),
    ("--mix write:1:1 --sweep size=8", "--mix has its own sizes"),
    ("-i --sweep qps=1", "--sweep needs --bench"),
    ("--sweep seed=1..0xffffffffffffffff --sweep drop=1e-301..1",
     "64000 combinations give more than the limit of 100000 rows"),
    (" ".join(f"--sweep {name}=1e-301..1" for name in ("drop", "dup", "reorder", "corrupt")),
     "limit of 100000 rows"),
])
def test_a_bad_sweep_is_refused_before_any_row(box, options, words):
    result = run(box, f"--bench write {options}", status=2)
    assert result.stdout == "" and len(result.stderr.splitlines()) == 1, result
    assert words in result.stderr


def test_memory_is_tried_before_any_row(box):
    result = run(box, "--bench write --size 64 --sweep working-set=1M,1G --sweep queue=16k,1M,32k",
                 eal=["--no-huge", "-m", 128], status=1)
    assert result.stdout == "" and "-m MEGABYTES" in result.stderr
    assert "cannot reach working-set=1G, queue=1M" in result.stderr


def test_the_command_line_overrides_a_profiles_sweep_and_says_so(box):
    box.write("p.ini", "[bench]\nbench = write\nsize = 8\ndepth = 64\n"
                       "sweep = qps = 1, 2\nsweep = batch=1..2\nsweep = idle-qps=0,1\n")
    result = sweep(box, "--config p.ini --qps 3 --sweep batch=4 --sweep depth=8")
    assert columns(result, "qps", "batch", "idle_qps", "depth") == [(3, 4, 0, 8), (3, 4, 1, 8)]
    assert result["log"].count("replaces the profile's") == 3


def test_a_command_cannot_set_what_is_swept(box):
    box.write("commands", "set qps 2\n")
    result = run(box, "--bench write --sweep qps=1,4 --cmdline-file commands", status=1)
    assert "commands:1: qps is swept" in result.stderr


def test_ctrl_c_keeps_the_rows_so_far(box):
    process = box.start([box.tree.app, "--no-pci", "--", "--bench", "write", "--size", 64, "--json",
                         "--warmup", 0, "--sweep", "seed=1,2", "--sweep", "duration=1ms,10min"])
    harness.wait_for(lambda: '"seed": 1' in process.stdout, "the first row")
    process.signal(signal.SIGINT)
    result = json.loads(process.wait().stdout)
    assert result["interrupted"] and columns(result, "seed", "duration")[0] == (1, 0.001)
    assert len(result["results"]) <= 2


def test_engines_come_and_go_in_little_memory(box):
    """More of them than there are ethdev ports, and than the memory or descriptors could hold."""
    seeds = ",".join(map(str, range(40)))
    result = box.run(["prlimit", "--nofile=48", box.tree.app, "--no-pci", "--no-huge", "-m", 64,
                      "--", "--bench", "write", "--size", 8, "--duration", "1ms", "--csv",
                      "--link", "rate=10g", "--sweep", f"seed={seeds}"])
    assert [int(row["seed"]) for row in csv.DictReader(io.StringIO(result.stdout))] == \
        list(range(40))


def test_a_row_holds_what_was_in_force(box):
    result = sweep(box, "--bench send --size 64")
    (row,) = result["results"]
    expected = {"qp_type": "rc", "srq": False, "inline": 0, "sge": 1, "bidirectional": False,
                "ack_timeout": 14, "pattern": "pair", "idle_qps": 0, "verify": False,
                "latency": False, "duration": 0.01, "warmup": 0, "repeat": 1, "path": "direct",
                "mtu": 4096, "devices": 1, "workers": 1, "idle": "sleep", "colocate": False,
                "version": result["version"], "date": result["date"],
                **{name: result["machine"][name] for name in ("cpu", "hugepages", "dpdk")},
                **dict.fromkeys("mix rate recovery cc drop reorder dup corrupt delay_us seed queue "
                                "link_rate ecn ecn_max ecn_pmax pfc latency_histogram lost "
                                "switch_drops switch_pauses".split())}
    assert {name: row[name] for name in expected} == expected


def test_csv_has_every_field_and_keeps_text_as_text(box):
    options, name = "--mix write:64:1,read:1k:3 --latency --repeat 2 --sweep idle-qps=2", '=1+"a",b'
    (row,) = sweep(box, options, "--pcap", name)["results"]
    (cells,) = csv.DictReader(io.StringIO(run(box, options, "--pcap", name, "--csv").stdout))
    assert set(cells) == set(row) - {"latency_ns"} | {"format_version", "sweep", "unsent"} | \
        {f"latency_{figure}_ns" for figure in row["latency_ns"]} | {"offered_msgs_per_sec"}
    assert (row["pcap"], cells["pcap"]) == (name, "'" + name)
    assert [cells[key] for key in ("mix", "latency", "srq", "queue", "sweep", "idle-qps")] == \
        ["write:64:1,read:1k:3", "true", "false", "", "idle_qps", "2"]
    assert len(cells["repeats"].split()) == 2
    assert sum(int(bucket.split(":")[1]) for bucket in cells["latency_histogram"].split()) == \
        int(cells["messages"])


def test_two_hosts_sweep_the_load_at_the_lesser_mtu(box):
    meeting = f"127.0.0.1:{harness.free_port()}"

    def command(role, number, mtu):
        cable = f"net_memif0,role={role},socket={box.dir}/memif.sock,socket-abstract=no"
        return [box.tree.app, "--no-pci", "--vdev", cable, "--", "--port", "net_memif0",
                "--ip", f"192.0.2.{number}/24", "--mtu", mtu]

    far = box.start(command("server", 2, 512) + ["--respond", meeting])
    far.wait_for_output("waiting for a peer")
    near = box.run(command("client", 1, 1024) + [
        "--peer", meeting, "--json", "--bench", "write", "--size", "4k", "--depth", 8, *QUICK,
        "--sweep", "qps=1,2"])
    far.wait()
    result = json.loads(near.stdout)
    assert columns(result, "qps", "path", "mtu") == [(1, "wire", 512), (2, "wire", 512)]
    assert (result["settings"]["path"], result["settings"]["mtu"]) == ("wire", 512)
