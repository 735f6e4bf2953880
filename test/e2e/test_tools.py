# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""lbverbs-top, lbverbs-report and lbverbs-compare as commands. test_report.py has the charts."""

import json
import os
import pty
import re
import select
import shutil
import termios

import pytest

import release
from harness import free_port, is_listening, require_verbs_in_ucx

TOOLS = ("lbverbs-top", "lbverbs-report", "lbverbs-compare")


def tool(box, name):
    return box.tree.root / "usertools" / name


@pytest.mark.parametrize("name", [*TOOLS, "quickstart", "lint", "lbverbs-run", "lbverbs-limits",
                                  "lbverbs-threads", "lbverbs-ctl"])
def test_help_version_and_wrong_usage(box, name):
    command = tool(box, name) if tool(box, name).exists() else name
    version = box.run([box.tree.app, "--version"]).stdout.split()[1]
    assert box.run([command, "--version"]).stdout.split()[1] == version
    assert "Example" in box.run([command, "--help"]).stdout
    assert len(box.run([command, "--nonsense"], status=2).stderr.splitlines()) == 1


def start_traffic(device, program, *options):
    port = free_port()
    command = [program, "-F", "-e", "-n", 10_000_000, "-s", 4096, "-p", port, *options]
    server = device.start(command)
    server.wait_until(lambda: is_listening(port), "the server to listen")
    client = device.start([*command, "127.0.0.1"])
    client.wait_until(lambda: device.stats()["messages"], "traffic")
    return client


def test_top_ranks_the_busy_client_and_its_qps(box):
    device = box.device()
    program = shutil.copy(shutil.which("ib_read_bw"), box.dir / "odd\x1b[2Jname")
    client = start_traffic(device, program, "-q", 80, "-N")
    device.run(["ibv_rc_pingpong", "-r", 100_000_000], status=1)
    top = box.start([tool(box, "lbverbs-top"), "-d", 0.2], env=device.env)
    top.wait_until(lambda: re.search(r"(?s)STATE.*\n +\d+ RC +RTS +odd\?\[2Jname +[1-9].* more",
                                     top.stdout), "a busy QP at the top")
    assert "\x1b" not in top.stdout
    # More QPs than a page of telemetry holds, and all accounted for.
    view = top.stdout.split("LATEST ERRORS")[0]
    assert len(re.findall(r" RC +RTS ", view)) + int(re.search(r"and (\d+) more", view)[1]) == 160
    assert "100000001" in top.stdout
    client.close()
    device.stop()
    assert top.wait(1).stderr == "lbverbs-top: the device has ended\n"


def test_top_in_a_terminal(box, device):
    master, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (10, 40))
    before = termios.tcgetattr(terminal)
    top = box.start([tool(box, "lbverbs-top")], env={**device.env, "TERM": "xterm"},
                    stdin=terminal, stdout=terminal)
    screen = bytearray()

    def shows_workers():
        if select.select([master], [], [], 0)[0]:
            screen.extend(os.read(master, 65536))
        return b"WORKER" in screen

    top.wait_until(shows_workers, "the view")
    os.write(master, b"q")
    assert top.wait().stderr == ""
    assert termios.tcgetattr(terminal) == before
    os.close(master)
    os.close(terminal)


def test_top_without_a_device(box):
    (line,) = box.run([tool(box, "lbverbs-top")], status=1).stderr.splitlines()
    assert "start dpdk-lbverbs" in line


def results(box, name, *rows, **more):
    defaults = {"op": "write", "size": 64, "msgs_per_sec": 1e6, "bytes_per_sec": 64e6, "errors": 0}
    return box.write(name, json.dumps({"results": [{**defaults, **row} for row in rows], **more}))


def test_report_of_real_runs(box):
    files = []
    for name, options in (("rate", []), ("latency", ["--latency"])):
        bench = box.run([box.tree.app, "--no-pci", "--", "--bench", "write", "--size", "64,4k",
                         "--duration", 0.01, "--json", *options])
        files.append(box.write(f"{name}.json", bench.stdout))
    box.run([tool(box, "lbverbs-report"), *files, "--html", "page.html", "--png", "chart.png"])
    page = (box.dir / "page.html").read_text()
    assert page.count(">lbverbs write<") == 4 and ">99.9%<" in page
    assert re.findall(r'(?:src|href)="(\w+:[\w/+]*)', page) == ["data:image/svg+xml"]
    assert (box.dir / "chart.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("old, form, more, remark", [
    ("latency.json", "csv", [], None), ("latency.csv", "json", [], "does not record its path"),
    ("latency.json", "json", ["--faults", "drop=0.001"], "drop (0% against 0.1%)")])
def test_report_compares_released_results_with_new_ones(box, old, form, more, remark):
    bench = [box.tree.app, "--no-pci", "--", *release.BENCH, *release.RUNS["latency"], *more]
    new = box.write(f"new.{form}", box.run([*bench, f"--{form}"]).stdout)
    old = box.tree.root / "test/release/results" / old
    table = box.run([tool(box, "lbverbs-report"), old, new, "--fail-on-regression", 1e12]).stdout
    assert re.search(r"lbverbs write +64 KiB +20.\d\d \N{MICRO SIGN}s .* %", table)
    assert not remark or remark in table
    # Only the machine, which may not be the one that made the old file, differs otherwise.
    named = {name for line in re.findall(r"differs in (.*)", table) for name in line.split(", ")}
    assert named <= {"cpu", "dpdk", "hugepages", "workers", "generators", "colocate", "drop"}


def test_report_keeps_text_as_text(box):
    text = "<script>$\\frac$\x1b[2J"
    path = results(box, "odd.json", {"op": text}, machine={text: text}, warnings=[text])
    report = box.run([tool(box, "lbverbs-report"), path, "--html", "page.html", "--title", text])
    page = (box.dir / "page.html").read_text()
    assert "<script" not in page and "&lt;script&gt;$\\frac$" in page
    assert "\x1b" not in report.stdout


@pytest.mark.parametrize("old, new, status, words", [
    ({}, {"msgs_per_sec": 0.96e6}, 0, "-4.0 %"),
    ({}, {"msgs_per_sec": 0.94e6}, 1, "-6.0 %  regression"),
    ({}, {"msgs_per_sec": 2e6}, 0, "+100.0 %"),
    ({"latency_ns": {"p50": 100}}, {"latency_ns": {"p50": 110}}, 1, "+10.0 %  regression"),
    ({"latency_ns": {"p50": 100}}, {"latency_ns": {"p50": 50}}, 0, "-50.0 %"),
    ({}, {"errors": 1}, 1, "errors"),
    ({}, {"size": 128}, 1, "missing")])
def test_report_finds_regressions(box, old, new, status, words):
    command = [tool(box, "lbverbs-report"), results(box, "old", old), results(box, "new", new)]
    assert words in box.run([*command, "--fail-on-regression", 5], status=status).stdout
    box.run(command)


@pytest.mark.parametrize("content", [
    "", "op,size\n", "[]", "{}", '{"results": []}', '{"results": [{"op": "write"}]}',
    '{"results": [{"op": "a", "size": 1, "msgs_per_sec": "9", "bytes_per_sec": 9, "errors": 0}]}'])
def test_report_refuses_other_files(box, content):
    report = box.run([tool(box, "lbverbs-report"), box.write("odd.json", content)], status=1)
    (line,) = report.stderr.splitlines()
    assert "odd.json" in line


def test_compare_runs_every_kind_of_command(box):
    rows = "write-64,write-latency,idle,perftest-64k,perftest-send-lat*-tail,libfabric-64k,crc"
    rows += ",wire-mixed,perftest-64k-mmap,perftest-64k-wire-1024,pingpong-4-pairs"
    table = box.run([tool(box, "lbverbs-compare"), "--quick", "--rounds", 1, "--rows", rows,
                     "--output", "compare.json"], deadline=120).stdout
    document = json.loads((box.dir / "compare.json").read_text())
    assert len(document["rows"]) == 12
    for row in document["rows"]:
        assert f"| {row['name']} " in table
        assert row["value"] > 0 or row["name"] == "idle"
        assert row["working_set"] > 0 or row["name"] == "idle"
        if "reference" in row:
            assert row["ratio"] == row["value"] / row["reference_value"]
            assert row["goal_met"] == (row["ratio"] <= row["goal"] if row["metric"].endswith("_ns")
                                       else row["ratio"] >= row["goal"])
    report = box.run([tool(box, "lbverbs-report"), "compare.json"]).stdout
    assert "UCX ucp_put_bw" in report and not re.search(r"(?i)target|floor|goal|missed", report)


@pytest.mark.parametrize("mode", ["own", "shared-qp", "empty-cq"])
def test_threads_do_what_they_count(device, mode):
    with device.counting() as counters:
        rate = json.loads(device.run(["lbverbs-threads", mode, 3, 0.2]).stdout)["msgs_per_sec"]
    assert rate > 0 and counters["bytes"] == 1024 * counters["messages"]
    assert counters["messages"] == 0 if mode == "empty-cq" else counters["messages"] >= 0.19 * rate


def test_compare_holds_mpi_to_the_counters(box):
    require_verbs_in_ucx()
    command = [tool(box, "lbverbs-compare"), "--quick", "--json", "--rounds", 1, "--rows", "mpi-*"]
    assert json.loads(box.run(command, deadline=120).stdout)["rows"][0]["ratio"] > 0
    box.write("mpirun", """#!/bin/sh\necho '{"mean_ns": 1, "least_messages": 4}'""").chmod(0o755)
    bypassed = box.run(command, env={"PATH": f"{box.dir}:{os.environ['PATH']}"}, status=1)
    assert "the device carried 0 messages" in bypassed.stderr


def test_compare_goes_on_without_a_peer(box):
    (box.dir / "taskset").symlink_to(shutil.which("taskset"))
    (box.dir / "env").symlink_to(shutil.which("env"))
    result = box.run([tool(box, "lbverbs-compare"), "--json", "--rounds", 1, "--rows", "ucx*,crc"],
                     env={"PATH": box.dir}, status=1)
    assert "install ucx-utils" in result.stderr
    assert [row["value"] is None for row in json.loads(result.stdout)["rows"]] == [True, False]
