# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""dpdk-lbverbs as a program: its options, its start and its end."""

import json
import os
import pathlib
import resource
import signal

import pytest

CPUS = sorted(os.sched_getaffinity(0))
PINNED = f"{CPUS[0]},{CPUS[-1]}"


def proc_status(pid, thread=None):
    path = pathlib.Path(f"/proc/{pid}/task/{thread or pid}/status")
    return dict(line.split(":\t", 1) for line in path.read_text().splitlines())


def files_in(directory):
    return sorted(str(path.relative_to(directory)) for path in directory.rglob("*"))


@pytest.mark.parametrize("arguments", [["--help"], ["-h"], ["--", "--help"], ["-l", 0, "--help"]])
def test_help(box, arguments):
    result = box.run([box.tree.app, *arguments])
    assert result.stdout.startswith("Usage:") and "Examples:" in result.stdout
    assert result.stderr == ""


def test_every_option_is_in_the_manual(box):
    manual = "".join((box.tree.root / "doc" / page).read_text()
                     for page in ("application.md", "benchmark.md", "sweeps.md"))
    lines = box.run([box.tree.app, "--help"]).stdout.splitlines()
    options = [line[line.index("--"):].split()[0] for line in lines if line.startswith("  -")]
    assert len(options) > 30
    assert [option for option in options if option not in manual] == []


def test_version(box):
    assert box.run([box.tree.app, "--version"]).stdout.startswith("dpdk-lbverbs 0.")


@pytest.mark.parametrize("arguments, words", [
    ("-- --nonsense", "unknown option '--nonsense'; --help"),
    ("--nonsense --", "--nonsense"),
    ("stray --", "'stray' is not an option"),
    ("-l 0 --bench all", "put -- before it"),
    ("-- --no-huge", "is an EAL option"),
    ("-l 100000 --", "CPUs that this process may use"),
    ("-- --bench", "--bench needs a value"),
    ("-- --bench wirte", "write, read, send, fetch-add, cmp-swap"),
    ("-- --bench write --size 4q", "such as 64,4k,1M"),
    ("-- --bench write --size 64,,8", "such as 64,4k,1M"),
    ("-- --bench write --size 2G", "up to 1G"),
    ("-- --bench write --qps -1", "from 1 to"),
    ("-- --bench write --duration nan", "from 0.001 to"),
    ("-- --bench write --depth 4 --batch 8", "raise --depth"),
    ("-- --bench write --json --csv", "choose one"),
    ("-- --latency", "add --bench"),
    ("-- --idle \033[2J", "'?[2J'; give one of auto, poll, sleep"),
    ("--proc-type secondary --", "is a primary process"),
    ("-- --peer nowhere", "give HOST:PORT"),
    ("-- --mtu 1500", "1024, 2048, 4096"),
])
def test_wrong_usage_gets_one_line(box, arguments, words):
    result = box.run([box.tree.app, *arguments.split()], status=2)
    assert len(result.stderr.splitlines()) == 1 and words in result.stderr, result
    assert result.stdout == ""
    assert files_in(box.dir) == []


def test_missing_hugepages_get_one_line(box):
    result = box.run([box.tree.app, "--no-pci", "--socket-mem", 4000000, "--"], status=1)
    assert len(result.stderr.splitlines()) == 1 and "vm.nr_hugepages" in result.stderr, result


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_it_and_leaves_no_file(box, number):
    process = box.start([box.tree.app])
    process.wait_for_output("lbv0 ready")
    assert (box.dir / "lbv0.sock").is_socket()
    process.signal(number)
    assert process.wait().stdout == "lbv0 ready\n"
    assert files_in(box.dir) == []


def test_defaults_suit_a_laptop(box):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    device = box.device(wrapper=["prlimit", f"--nofile=256:{hard}"])
    pid = device.process.pid
    info = device.telemetry("/lbverbs/info")
    assert (info["workers"], info["idle"], info["pid"]) == (1, "sleep", pid)
    assert f"dpdk-telemetry.py -f {device.telemetry_socket.parent.name}" in device.process.stderr
    assert int(proc_status(pid)["VmRSS"].split()[0]) < 64 * 1024
    limits = pathlib.Path(f"/proc/{pid}/limits").read_text().splitlines()
    assert [line.split()[3] for line in limits if "open files" in line] == [str(hard)]
    for thread in os.listdir(f"/proc/{pid}/task"):
        assert sorted(os.sched_getaffinity(int(thread))) == CPUS
    device.stop()


@pytest.mark.parametrize("eal, idle", [
    (["-l", PINNED], "poll"),
    (["--lcores", f"(0,1)@{CPUS[0]}"], "sleep"),
    (["-l", CPUS[0], "--in-memory"], "poll"),
])
def test_lcores_decide_the_idle_policy_and_serve(box, eal, idle):
    device = box.device(eal=eal)
    info = device.telemetry("/lbverbs/info")
    assert (info["workers"], info["idle"]) == (1, idle)
    command = ["ibv_rc_pingpong", "-g", 0, "-n", 5, "-e", "-p", "@PORT@"]
    assert device.pair(command, command + ["127.0.0.1"]).counters["messages"] == 10
    device.stop()


def test_a_busy_socket_is_refused_and_a_stale_one_replaced(box):
    first = box.device()
    command = [box.tree.app, "--", "--socket", first.socket]
    refused = box.run(command, status=1, env=first.env)
    assert len(refused.stderr.splitlines()) == 1 and str(first.socket) in refused.stderr
    assert first.telemetry("/lbverbs/info")["pid"] == first.process.pid

    first.process.signal(signal.SIGKILL)
    first.process.wait(-signal.SIGKILL)
    second = box.start(command, env=first.env)
    second.wait_for_output("lbv0 ready")
    second.signal(signal.SIGTERM)
    second.wait()
    assert files_in(first.socket.parent) == []


def test_it_serves_with_its_standard_streams_closed(box):
    process = box.start(["sh", "-c", 'exec "$0" <&- >&- 2>&-', box.tree.app])
    process.wait_until((box.dir / "lbv0.sock").exists, "the socket")
    process.signal(signal.SIGTERM)
    process.wait()


def test_it_starts_without_a_runtime_directory(box):
    device = box.device(env={"RUNTIME_DIRECTORY": box.write("not-a-directory", "")})
    assert "telemetry is out of reach" in device.stop().stderr


def test_it_stops_when_unused_and_writes_its_counters(box):
    device = box.device("--stop-when-unused", "--stats-file", "stats.json")
    device.run(["ibv_devinfo"])
    device.process.wait()
    counters = json.loads((box.dir / "stats.json").read_text())
    assert counters["messages"] == counters["tx_waits"] == 0
    assert files_in(device.socket.parent) == []


def test_an_unwritable_stats_file_fails_at_the_start(box):
    result = box.run([box.tree.app, "--stats-file", "missing/stats.json"], status=1)
    assert len(result.stderr.splitlines()) == 1 and "missing/stats.json" in result.stderr
    assert files_in(box.dir) == []


def test_rates_are_printed_and_a_closed_pipe_is_survived(box):
    reader, writer = os.pipe()
    process = box.start([box.tree.app, "--stats-period", 0.01], stdout=writer)
    os.close(writer)
    with open(reader) as lines:
        assert next(lines) == "lbv0 ready\n"
        assert "0 messages/s" in next(lines)
    assert int(proc_status(process.pid)["SigIgn"], 16) >> (signal.SIGPIPE - 1) & 1
    process.signal(signal.SIGTERM)
    process.wait()


def test_check_names_what_lacks_and_its_fix(box):
    report = box.run(["taskset", "-c", CPUS[0], box.tree.app, "--check"]).stdout
    assert f"note  cores          CPUs {CPUS[0]};" in report and "fix: for full speed" in report
    assert all(name in report for name in ("hugepages", "ptrace", "descriptors"))

    nowhere = box.dir / "no/such/lbv0.sock"
    assert "FAIL  socket" in box.run([box.tree.app, "--check", "--socket", nowhere], 1).stdout
