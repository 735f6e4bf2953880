# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The built-in benchmark."""

import contextlib
import csv
import json
import os
import pathlib
import signal

import pytest

import harness

CPUS = sorted(os.sched_getaffinity(0))
PINNED = ["-l", f"{CPUS[0]},{CPUS[-1]}"]
OPS = ["write", "read", "send", "fetch-add", "cmp-swap"]
HUGEPAGES = pathlib.Path("/proc/sys/vm/nr_hugepages")


def bench(box, options, eal=(), status=0):
    """Run a short benchmark. Return its document, with the device's counters and its log."""
    process = box.run([box.tree.app, "--no-pci", *eal, "--", "--duration", 0.01, "--json",
                       "--stats-file", "stats.json", *options.split()], status)
    result = json.loads(process.stdout)
    result.update(counters=json.loads((box.dir / "stats.json").read_text()), log=process.stderr)
    return result


def assert_work_was_done(result):
    """Each row ran without error, and the device counted exactly what the rows claim."""
    rows = result["results"]
    assert rows and all(row["messages"] > 0 and row["errors"] == 0 for row in rows), result
    done = [(row["messages"] + row["warmup_messages"], row["size"]) for row in rows]
    assert result["counters"]["messages"] == sum(count for count, _ in done)
    assert result["counters"]["bytes"] == sum(count * size for count, size in done)
    assert result["counters"]["errors"] == 0


@contextlib.contextmanager
def reserved_hugepages(count):
    """Add to the machine's hugepages for a while, if this user may."""
    before = int(HUGEPAGES.read_text())
    if not os.access(HUGEPAGES, os.W_OK):
        yield
        return
    HUGEPAGES.write_text(str(before + count))
    try:
        yield
    finally:
        HUGEPAGES.write_text(str(before))


@pytest.mark.parametrize("hugepages", [False, pytest.param(True, marks=pytest.mark.alone)])
def test_every_operation_and_size_verifies(box, hugepages):
    with reserved_hugepages(128) if hugepages else contextlib.nullcontext():
        result = bench(box, "--bench all --size 8,64,4k,64k,1M --verify",
                       PINNED + ([] if hugepages else ["--no-huge"]))
    if hugepages and not result["machine"]["hugepages"] and not os.access(HUGEPAGES, os.W_OK):
        pytest.skip("this machine has no free hugepages, and this user cannot reserve any")
    assert result["machine"]["hugepages"] == hugepages
    assert [(row["op"], row["size"]) for row in result["results"]] == \
        [(op, size) for op in OPS[:3] for size in (8, 64, 4096, 65536, 1 << 20)] + \
        [(op, 8) for op in OPS[3:]]
    assert_work_was_done(result)
    assert any("--verify" in warning for warning in result["warnings"])
    assert any("hugepages" in warning for warning in result["warnings"]) != hugepages


@pytest.mark.parametrize("options", ["--damage 1", "--damage 4 --depth 1", "--damage 700 --qps 3"])
def test_verify_catches_a_damaged_byte(box, options):
    result = bench(box, f"--bench all --size 1,4099 --verify --duration 30 {options}", status=1)
    assert [row["errors"] for row in result["results"]] == [1] * 8
    assert result["log"].count("verify: ") == 8
    number = int(options.split()[1])
    assert f"write {number} of QP" in result["log"]
    assert f"at byte {number - 1} of 4099" in result["log"]


@pytest.mark.parametrize("options", [
    "",
    "--verify --depth 1",
    "--verify --depth 7 --batch 5 --signal-every 7 --qps 3",
    "--verify --depth 1000 --batch 33 --signal-every 1",
    "--depth 64 --batch 3 --signal-every 50",
    "--verify --qps 40 --idle-qps 200 --working-set 8M",
    "--working-set 4M",
    "--verify --colocate --qps 2",
    "--verify --latency --qps 2",
    "--verify --path wire --mtu 256",
    "--verify --faults drop=0.002,dup=0.01,seed=3 --depth 16",
])
def test_load_shapes(box, options):
    result = bench(box, f"--bench all --size 0,1001 {options}")
    assert len(result["results"]) == 8
    assert_work_was_done(result)


EVERY_OP = "write:1001:3,send:0:1,read:5000:2,send:77:2,fetch-add:8:1,cmp-swap:8:1"


@pytest.mark.parametrize("mix, options", [
    ("write:64:7,read:4k:3", "--path wire"),
    ("send:33:1,write:1:499", "--verify"),
    (EVERY_OP, "--working-set 1M"),
    (EVERY_OP, "--verify --depth 7 --batch 5 --signal-every 7 --repeat 2"),
    (EVERY_OP, "--verify --latency"),
    (EVERY_OP, "--verify --path wire --mtu 256")])
def test_a_mix_keeps_its_weights(box, mix, options):
    result = bench(box, f"--mix {mix} {options}")
    (row,), counters = result["results"], result["counters"]
    kinds = [(op, int(size.replace("4k", "4096")), int(weight))
             for op, size, weight in (kind.split(":") for kind in mix.split(","))]
    period, cycle_bytes = sum(w for _, _, w in kinds), sum(size * w for _, size, w in kinds)
    sends = sum(weight for op, _, weight in kinds if op == "send")
    assert (row["op"], row["size"], row["errors"]) == ("mix", round(cycle_bytes / period), 0)
    assert counters["messages"] == row["messages"] + row["warmup_messages"] > 0
    cycles = counters["messages"] // period
    assert cycles * cycle_bytes <= counters["bytes"] <= (cycles + 1) * cycle_bytes
    assert cycles * sends <= counters["receives"] <= (cycles + 1) * sends


@pytest.mark.parametrize("number, op", [(1, "write"), (2, "read"), (3, "send"), (4, "fetch-add")])
def test_verify_catches_damage_in_a_mix(box, number, op):
    result = bench(box, "--mix write:9:1,read:4k:1,send:100:1,fetch-add:8:1 --verify --duration 30 "
                   f"--damage {400 + number}", status=1)
    assert f"verify: {op} " in result["log"] and result["results"][0]["errors"] == 1


def test_a_mix_says_what_it_replaces(box):
    result = bench(box, "--bench all --mix Read:1KiB:5")
    assert [(row["op"], row["size"]) for row in result["results"]] == [("read", 1024)]
    assert any("--mix" in warning for warning in result["warnings"])


@pytest.mark.parametrize("mix, words", [
    ("write:64", "OP:SIZE:WEIGHT"), ("write:64:1,", "OP:SIZE:WEIGHT"), ("put:64:1", "operations"),
    ("write:2G:1", "sizes"), ("cmp-swap:64:1", "size 8"), ("write:64:0", "weights"),
    ("write:64:600,read:64:401", "add up"), (",".join(["send:1:1"] * 17), "at most 16")])
def test_a_bad_mix_is_refused(box, mix, words):
    (line,) = box.run([box.tree.app, "--mix", mix], status=2).stderr.splitlines()
    assert words in line


@pytest.mark.parametrize("lcores, generators, workers", [
    (f"0@{CPUS[0]}", 1, 1), (f"(0,1)@{CPUS[0]}", 1, 1), (f"(0-2)@({PINNED[1]})", 1, 2)])
def test_lcore_layouts(box, lcores, generators, workers):
    result = bench(box, "--bench write,send --size 64 --qps 4 --verify", ["--lcores", lcores])
    assert_work_was_done(result)
    assert result["settings"]["workers"] == workers
    assert result["results"][0]["generators"] == generators
    assert any("lcores" in warning for warning in result["warnings"]) == ("(" in lcores)


def test_the_document_describes_the_run(box):
    result = bench(box, "--bench read --size 4KiB --repeat 3 --working-set 1M --batch 8")
    (row,) = result["results"]
    assert result["format_version"] == 1 and not result["interrupted"]
    assert row["msgs_per_sec"] == sorted(row["repeats"])[1]
    assert row["bytes_per_sec"] == pytest.approx(4096 * row["msgs_per_sec"], abs=4096)
    assert row["spread"] == pytest.approx(
        (max(row["repeats"]) - min(row["repeats"])) / row["msgs_per_sec"], abs=1e-2)
    assert row["seconds"] >= 0.03 and row["memcpy_bytes_per_sec"] > 0
    assert (row["working_set"], row["batch"], row["signal_every"]) == (1 << 20, 8, 8)
    assert "latency_ns" not in row and "wire_bound_bytes_per_sec" not in row
    assert result["settings"]["size"] == [4096] and result["settings"]["depth"] is None
    assert result["machine"]["kernel"] == os.uname().release
    assert sorted(path.name for path in box.dir.iterdir()) == ["stats.json"]


def test_the_wire_path_has_its_bound(box):
    result = bench(box, "--bench write --size 64k --path wire --mtu 1024")
    assert result["results"][0]["wire_bound_bytes_per_sec"] > 0
    assert (result["settings"]["path"], result["settings"]["mtu"]) == ("wire", 1024)
    assert result["counters"]["tx_packets"] > 64 * result["counters"]["messages"]


def test_latency_has_one_request_in_flight(box):
    (row,) = bench(box, "--bench write --size 8 --latency --qps 4")["results"]
    latency = row["latency_ns"]
    figures = [latency[name] for name in ("min", "p50", "p90", "p99", "p999", "p9999", "max")]
    assert figures == sorted(figures) and figures[0] > 0
    assert (latency["mean"] - 1) * row["messages"] <= row["seconds"] * 1e9


def test_a_fixed_rate_is_kept(box):
    (row,) = bench(box, "--bench send --size 8 --rate 2k --duration 0.1 --qps 3")["results"]
    assert row["offered_msgs_per_sec"] == 2000
    assert 199 <= row["messages"] + row["unsent"] <= 2000 * row["seconds"] + 1


def test_a_fixed_rate_does_not_hide_queueing(box):
    result = bench(box, "--bench write --size 1M --rate 100M --depth 1 --duration 0.1")
    (row,) = result["results"]
    assert row["unsent"] > 9_000_000 and any("behind" in line for line in result["warnings"])
    # Only one request was ever in flight, yet each is charged the wait of those before it.
    assert row["latency_ns"]["max"] > 0.09e9


def test_table_and_csv(box):
    command = [box.tree.app, "--bench", "write,cmp-swap", "--size", "4k", "--duration", 0.01]
    table = [line.split() for line in box.run(command).stdout.splitlines()[-3:]]
    assert [(line[0], line[1], line[-2]) for line in table] == \
        [("op", "size", "of"), ("write", "4k", "4k"), ("cmp-swap", "8", "64")]
    assert [line[-3] for line in table[1:]] == ["0", "0"] and table[0][-6] == "errors"

    rows = list(csv.DictReader(box.run(command + ["--csv", "--latency"]).stdout.splitlines()))
    assert [(row["op"], row["size"], row["unsent"], row["format_version"]) for row in rows] == \
        [("write", "4096", "", "1"), ("cmp-swap", "8", "", "1")]
    assert int(rows[0]["latency_p50_ns"]) > 0


def test_clients_are_served_and_ctrl_c_prints_the_results(box):
    device = box.device("--bench", "write,read", "--size", 64, "--duration", 600, "--warmup", 0,
                        "--json")
    assert "lbv0" in device.run(["ibv_devinfo"]).stdout
    seen = harness.wait_for(lambda: device.stats()["messages"], "the load to start")
    device.process.signal(signal.SIGINT)
    result = json.loads(device.process.wait().stdout)
    (row,) = result["results"]
    assert result["interrupted"] and row["messages"] >= seen


def test_results_that_cannot_be_written_are_a_failure(box):
    with open("/dev/full", "w") as full:
        result = box.run([box.tree.app, "--bench", "fetch-add", "--duration", 0.01, "--json"], 1,
                         stdout=full)
    assert "results are incomplete" in result.stderr


def test_too_little_memory_names_the_fix(box):
    result = box.run([box.tree.app, "--no-huge", "-m", 128, "--", "--bench", "write",
                      "--working-set", "1G"], status=1)
    assert "-m MEGABYTES" in result.stderr.splitlines()[-1]


def two_hosts(box, options, status, far=""):
    """Run a benchmark between two devices that a memif cable joins."""
    meeting = f"127.0.0.1:{harness.free_port()}"

    def command(role, number):
        cable = f"net_memif0,role={role},socket={box.dir}/memif.sock,socket-abstract=no"
        return [box.tree.app, "--no-pci", "--vdev", cable, "--", "--port", "net_memif0",
                "--ip", f"192.0.2.{number}/24", "--stats-file", f"{role}.json"]

    responder = box.start(command("server", 2) + ["--respond", meeting, *far.split()])
    responder.wait_for_output("waiting for a peer")
    near = box.run(command("client", 1) + ["--peer", meeting, "--json", *options.split()], status)
    return near, responder.wait(status)


def test_between_two_hosts(box):
    load = "--bench all --size 5000 --qps 2 --depth 8 --verify --duration 0.05"
    near, _ = two_hosts(box, load, 0)
    result = json.loads(near.stdout)
    result["counters"] = json.loads((box.dir / "client.json").read_text())
    assert [row["op"] for row in result["results"]] == OPS
    assert_work_was_done(result)
    announced = [row for row in result["results"] if row["op"] in ("write", "send")]
    assert json.loads((box.dir / "server.json").read_text())["receives"] == \
        sum(row["messages"] + row["warmup_messages"] for row in announced)


def test_a_mix_between_two_hosts(box):
    near, _ = two_hosts(box, f"--mix {EVERY_OP} --depth 8 --duration 0.05", 0)
    (row,) = json.loads(near.stdout)["results"]
    receives = json.loads((box.dir / "server.json").read_text())["receives"]
    assert 0 < receives == pytest.approx(0.3 * (row["messages"] + row["warmup_messages"]), abs=3)


def test_the_far_host_catches_a_damaged_byte(box):
    near, far = two_hosts(box, "--bench write --size 100 --verify --damage 1 --duration 0.05", 1)
    assert "verify: write 1 " in far.stderr
    assert json.loads(near.stdout)["results"][0]["errors"] > 0


@pytest.mark.parametrize("options, senders", [
    ("", 1), ("--devices 5", 2), ("--devices 5 --pattern incast --path wire", 4),
    ("--devices 3 --pattern all-to-all --colocate", 3)])
def test_a_pattern_has_a_flow_for_each_sender(box, options, senders):
    result = bench(box, f"--bench write,read,send --size 4k --verify --duration 0.05 {options}")
    assert_work_was_done(result)
    assert result["format_version"] == 1
    for row in result["results"]:
        assert len(row["flows"]) == senders
        assert sum(row["flows"]) == pytest.approx(row["bytes_per_sec"], abs=senders)


@pytest.mark.parametrize("pattern, senders, receivers", [
    ("pair", [0, 2], [1, 3]), ("incast", [1, 2, 3, 4], [0]),
    ("all-to-all", [0, 1, 2, 3, 4], [0, 1, 2, 3, 4])])
def test_a_pattern_goes_between_the_right_devices(box, pattern, senders, receivers):
    device = box.device("--devices", 5)
    for command in (f"set pattern {pattern}", "set bench send", "start", "wait 0.01", "stop"):
        box.run(["lbverbs-ctl", command], env=device.env)
    devices = device.telemetry("/lbverbs/devices")["items"].values()
    assert [each["index"] for each in devices if each["messages"]] == senders
    assert [each["index"] for each in devices if each["receives"]] == receivers


def test_rows_count_their_retransmits(box):
    result = bench(box, "--devices 3 --pattern incast --bench write,send --size 64k --warmup 0 "
                        "--faults drop=0.02,seed=1")
    counts = [row["retransmits"] for row in result["results"]]
    assert min(counts) > 0 and sum(counts) == result["counters"]["retransmits"]
