# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The shapes of the benchmark's load, how its runs end, and the options that it cannot heed.

test/bench looks into the queues for inline data and SGEs.
"""

import json
import signal

import pytest

import harness
from test_bench import CPUS, EVERY_OP, assert_work_was_done, bench, two_hosts

# The generator steps the worker, so no frame can be held up while a run waits for it.
ONE_LCORE = ["--lcores", f"0@{CPUS[0]}"]
TWO_LCORES = ["--lcores", f"(0,1)@({CPUS[0]},{CPUS[-1]})"]
OPS = {"rc": {"write", "read", "send", "fetch-add", "cmp-swap"}, "uc": {"write", "send"},
       "ud": {"send"}}
EVERY_SHAPE = "--srq --inline 100 --sge 3 --bidirectional"


def sweeps(*axes):
    return " ".join(f"--sweep {axis}" for axis in axes)


@pytest.mark.parametrize("path", ["direct", "wire"])
@pytest.mark.parametrize("qp_type", OPS)
def test_the_shapes_work_in_every_combination(box, qp_type, path):
    result = bench(box, f"--qp-type {qp_type} --path {path} --bench all --size 1001 --qps 2 "
                   "--depth 8 --duration 0.001 --warmup 0 "
                   + sweeps("srq=off,on", "inline=0,1k", "sge=1,3", "bidirectional=off,on",
                            "verify=off,on"), ONE_LCORE)
    rows = result["results"]
    assert {row["op"] for row in rows} == OPS[qp_type] and len(rows) == 32 * len(OPS[qp_type])
    assert_work_was_done(result)
    assert not any(row["lost"] for row in rows) and result["counters"]["dropped_requests"] == 0
    announced = [row for row in rows if row["op"] == "send"
                 or qp_type == "uc" and (row["verify"] or path == "wire")]
    assert result["counters"]["receives"] == sum(row["messages"] for row in announced)


@pytest.mark.parametrize("options", [
    f"--mix {EVERY_OP} --colocate",
    "--qp-type uc --mix write:9000:2,send:0:1,send:77:2 --latency --path wire",
    "--qp-type ud --mix send:4k:1,send:1:3 --rate 20k --devices 3 --pattern all-to-all",
    "--qp-type uc --bench all --size 99 --devices 4 --pattern incast --working-set 4M"])
def test_the_shapes_work_with_the_other_options(box, options):
    result = bench(box, f"{EVERY_SHAPE} --verify --qps 3 --idle-qps 2 --warmup 0 {options}",
                   TWO_LCORES)
    rows = result["results"]
    assert all(row["messages"] > 0 and row["errors"] == 0 for row in rows)
    assert result["counters"]["messages"] == \
        sum(row["messages"] + (row["lost"] or 0) for row in rows)
    assert all(len(row["flows"]) == row["devices"] for row in rows)


def test_the_device_sees_the_shape_that_the_prompt_sets(box):
    device = box.device("--devices", 2, "--path", "wire")

    def qps():
        return [device.telemetry(f"/lbverbs/qp/info,{name}/{qp['qpn']}")
                for name in ("lbv0", "lbv1")
                for qp in device.telemetry(f"/lbverbs/qp/list,{name}")["items"].values()]

    def start(*settings):
        for command in ("stop", *(f"set {setting}" for setting in settings), "start"):
            box.run(["lbverbs-ctl", command], env=device.env)
        harness.wait_for(lambda: qps()[0]["messages"], "the first end to send")
        return qps()

    near, far = start("bench send", "size 64", "ack-timeout 0")
    assert (near["type"], near["timeout"], far["messages"], "srq" in far) == ("RC", 0, 0, False)
    near, far = start("ack-timeout 20", "srq on")
    assert (near["timeout"], "srq" in near, "srq" in far) == (20, False, True)
    for qp_type, ops in (("uc", "send"), ("ud", "all")):
        ends = start("ack-timeout auto", f"qp-type {qp_type}", "bidirectional on", f"bench {ops}")
        assert [(qp["type"], "srq" in qp) for qp in ends] == [(qp_type.upper(), True)] * 2
        harness.wait_for(lambda: qps()[1]["messages"], "the second end to send")
    assert " lost, " in box.run(["lbverbs-ctl", "stop"], env=device.env).stdout


@pytest.mark.parametrize("options, rows", [
    (f"--bench all --qps 2 {EVERY_SHAPE}", 8), (f"--qp-type uc --bench all {EVERY_SHAPE}", 4),
    ("--qp-type uc --bench all --faults dup=0.1", 4), ("--qp-type ud --bench all --sge 32", 2)])
def test_verify_catches_a_damaged_byte_in_each_shape(box, options, rows):
    result = bench(box, f"{options} --size 100,4000 --verify --damage 90 --duration 30", ONE_LCORE,
                   status=1)
    assert [row["errors"] for row in result["results"]] == [1] * rows
    assert result["log"].count("verify: ") == rows and " 90 of QP" in result["log"]


@pytest.mark.parametrize("qp_type", ["uc", "ud"])
def test_what_is_lost_is_not_goodput(box, qp_type):
    result = bench(box, f"--qp-type {qp_type} --bench all --size 1k --warmup 0 --depth 512 "
                   "--faults drop=0.25,reorder=0.1,seed=1 " + sweeps("verify=off,on", "srq=off,on"),
                   ONE_LCORE)
    rows, counters = result["results"], result["counters"]
    assert counters["receives"] == sum(row["messages"] for row in rows)
    assert counters["messages"] == sum(row["messages"] + row["lost"] for row in rows)
    for row in rows:
        assert row["lost"] / (row["messages"] + row["lost"]) == pytest.approx(0.25, abs=0.1)
        assert row["bytes_per_sec"] == \
            pytest.approx(1024 * row["messages"] / row["seconds"], rel=0.01)


def test_a_duplicate_does_not_make_up_for_a_loss(box):
    result = bench(box, "--qp-type ud --bench send --size 64 --warmup 0 --depth 512 --verify "
                   "--faults drop=0.25,dup=0.5,seed=1", ONE_LCORE)
    (row,) = result["results"]
    assert result["counters"]["receives"] > 1.3 * row["messages"]
    assert row["lost"] / result["counters"]["messages"] == pytest.approx(0.25, abs=0.1)


def test_the_goodput_of_a_mix_is_that_of_the_messages_that_arrive(box):
    # No long one keeps all its 256 packets.
    (row,) = bench(box, "--qp-type uc --mix write:64:1,write:64k:1 --mtu 256 --warmup 0 "
                   "--depth 32 --faults drop=0.1,seed=1", ONE_LCORE)["results"]
    assert row["lost"] >= row["messages"] > 0
    assert row["bytes_per_sec"] == pytest.approx(64 * row["msgs_per_sec"], abs=64)


def test_a_delayed_message_is_not_lost(box):
    (row,) = bench(box, "--qp-type ud --bench send --size 64 --warmup 0 --rate 10k "
                   "--faults delay_us=200000", ONE_LCORE)["results"]
    assert row["messages"] > 0 and row["lost"] == 0 and row["seconds"] > 0.2


@pytest.mark.parametrize("options", [
    f"--mix {EVERY_OP}", f"--mix {EVERY_OP} {EVERY_SHAPE}",
    f"--qp-type uc --mix write:5000:2,send:77:1 {EVERY_SHAPE} --rate 2k",
    "--qp-type ud --bench all --size 1000 --rate 2k"])
def test_the_shapes_verify_between_two_hosts(box, options):
    near, _ = two_hosts(box, f"{options} --qps 2 --depth 8 --verify --duration 0.05 --warmup 0", 0)
    (row,) = json.loads(near.stdout)["results"]
    counters = [json.loads((box.dir / f"{host}.json").read_text()) for host in ("client", "server")]
    assert row["errors"] == 0 and len(row["flows"]) == 1 + row["bidirectional"]
    assert [host["messages"] > 0 for host in counters] == [True, row["bidirectional"]]
    assert sum(host["messages"] for host in counters) == row["messages"] + (row["lost"] or 0)
    assert counters[1]["receives"] > 0 and row["messages"] > 0


def test_the_far_host_counts_what_arrives(box):
    near, _ = two_hosts(box, "--qp-type ud --bench send --size 64 --duration 0.01 --warmup 0", 0,
                        far="--faults drop=0.5")
    (row,) = json.loads(near.stdout)["results"]
    sender, receiver = (json.loads((box.dir / f"{host}.json").read_text())
                        for host in ("client", "server"))
    assert row["messages"] <= receiver["receives"] < sender["messages"]
    assert row["messages"] + row["lost"] == sender["messages"]


def test_the_far_host_catches_damage_in_a_mix(box):
    _, far = two_hosts(box, "--mix read:64:1,send:9:1,write:100:1 --verify --damage 3 "
                       "--duration 0.05", 1)
    assert "verify: write 3 " in far.stderr


def test_two_hosts_give_the_mtu_that_they_agree_on(box):
    near, _ = two_hosts(box, "--bench write --size 4k --duration 0.01", 0, far="--mtu 512")
    result = json.loads(near.stdout)
    counters = json.loads((box.dir / "client.json").read_text())
    for conditions in (result["settings"], *result["results"]):
        assert (conditions["path"], conditions["mtu"]) == ("wire", 512)
    assert counters["tx_packets"] >= 8 * counters["messages"]


@pytest.mark.parametrize("options, words", [
    ("--qp-type uc --bench read", "has no read"),
    ("--qp-type uc --bench write,read,send,fetch-add,cmp-swap", "has no read"),
    ("--qp-type ud --mix send:8:1,write:8:1", "has no write"),
    ("--qp-type ud --bench send --size 64,4k,64k", "exceeds the MTU of 4096"),
    ("--qp-type ud --bench send --size 1025 --mtu 1024", "exceeds the MTU of 1024"),
    ("--qp-type uc --bench send --ack-timeout 0", "no ACKs"),
    ("--bench read --size 8 --inline 64", "--inline"),
    ("--bench write --size 65 --inline 64", "--inline"),
    ("--bench write --srq", "receives of sends"),
    ("--bench send --srq --qps 100 --depth 1000", "an SRQ's 32768"),
    ("--bench fetch-add --sge 2", "cannot split")])
def test_what_verbs_does_not_allow_is_refused(box, options, words):
    process = box.run([box.tree.app, "--no-pci", "--", *options.split()], status=2)
    (line,) = process.stderr.splitlines()
    assert words in line and process.stdout == ""


def test_ud_takes_the_default_sizes_that_fit(box):
    rows = bench(box, "--qp-type ud --bench all")["results"]
    assert [(row["op"], row["size"]) for row in rows] == [("send", 64), ("send", 4096)]


@pytest.mark.parametrize("options, words", [
    ("--bench write --size 8 --latency --depth 8 --batch 2 --signal-every 2 --ack-timeout 9 "
     "--verify --damage 4000000000",
     ["--depth has no effect", "--batch has no effect", "--signal-every has no effect",
      "--ack-timeout has no effect", "never reached"]),
    ("--bench cmp-swap --size 64 --latency --rate 1k --qps 2 --working-set 64",
     ["--size has no effect", "--latency has no effect", "--working-set"]),
    ("--bench write,send --size 2,1k --srq --inline 64 --sge 3", ["--srq", "--inline", "--sge"]),
    ("--bench send --size 8 --qp-type ud --latency --recovery timeout --cc dcqcn",
     ["leaves out the wire", "--recovery has no effect", "--cc has no effect"]),
    ("--bench write --size 8 --sweep depth=1..4 --latency", ["--depth has no effect"]),
    ("--bench send --size 64 --srq --inline 64 --sge 2 --depth 8 --working-set 1M", [])])
def test_an_option_without_effect_gets_one_warning(box, options, words):
    result = bench(box, options, ONE_LCORE)
    warnings = [warning for warning in result["warnings"]
                if "hugepages" not in warning and "--verify is on" not in warning
                and "behind --rate" not in warning]
    assert [sum(each in warning for warning in warnings) for each in words] == [1] * len(words)
    assert len(warnings) == len(words) and all(warning in result["log"] for warning in warnings)


def test_a_load_that_nothing_runs_gets_a_warning(box):
    log = box.device("--qps", 4, "--srq", "--duration", 3).stop().stderr
    assert all(f"--{name}" in log for name in ("qps", "srq", "duration")) and "no effect" in log


def test_a_run_that_cannot_drain_is_cut_off_and_the_next_starts_afresh(box):
    # Without a timeout, each QP stops for good at the first loss that no NAK reports.
    result = bench(box, "--bench send --size 4k --qps 4 --srq --bidirectional --verify "
                   "--faults drop=0.1,seed=1 --recovery timeout --ack-timeout 0", ONE_LCORE)
    (row,) = result["results"]
    assert row["unfinished"] > 0 and row["errors"] == 0 and row["messages"] > 0
    assert result["counters"]["messages"] == row["messages"] + row["warmup_messages"]
    assert any("unfinished" in warning for warning in result["warnings"])


def test_a_dead_link_is_an_error(box):
    result = bench(box, "--bench write --size 64k --faults drop=1 --latency", ONE_LCORE, status=1)
    assert "RETRY_EXC_ERR" in result["log"]


@pytest.mark.parametrize("lcores, options", [(ONE_LCORE, "--rate 1k"), (TWO_LCORES, "--colocate")])
def test_a_signal_ends_a_drain(box, lcores, options):
    # The drain would otherwise wait for ten seconds of delay, and the repeats for hours.
    device = box.device("--bench", "write", "--size", "64k", "--faults", "drop=1,delay_us=10000000",
                        "--ack-timeout", 0, "--duration", 0.001, "--warmup", 0, "--repeat", 1000,
                        "--json", *options.split(), eal=lcores)
    harness.wait_for(lambda: device.stats()["tx_packets"], "the load to start")
    device.process.signal(signal.SIGTERM)
    result = json.loads(device.process.wait().stdout)
    (row,) = result["results"]
    assert result["interrupted"] and row["unfinished"] > 0 and row["seconds"] < 11


@pytest.mark.parametrize("options, lcores", [("", 1), ("--colocate", 2)])
def test_memcpy_runs_on_as_many_lcores_as_copy(box, options, lcores):
    (row,) = bench(box, f"--bench write --size 4k --path wire {options}", TWO_LCORES)["results"]
    assert row["memcpy_lcores"] == lcores == row["generators"]
    assert row["memcpy_bytes_per_sec"] > 0 and row["wire_bound_bytes_per_sec"] > 0
