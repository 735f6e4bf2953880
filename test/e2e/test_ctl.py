# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""lbverbs-ctl. test_prompt.py has the commands themselves."""

import json
import signal
import subprocess

import pytest

from test_hosts import OwnTmp, only


def ctl(device, command, status=0):
    return device.box.run(["lbverbs-ctl", "--socket", device.socket, *command.split()], status)


def test_it_has_the_commands_of_the_prompt(device, box):
    box.write("commands", "help\nquit\n")
    at_prompt = box.run([box.tree.app, "--no-pci", "--", "--cmdline-file", "commands"]).stdout
    answer = ctl(device, "help").stdout
    assert "port down [DEVICE]" in answer and answer in at_prompt


@pytest.mark.parametrize("command, status, words", [
    ("", 2, "no command"), ("frobnicate", 2, "unknown command 'frobnicate'"),
    ("port down lbv1", 2, "no device 'lbv1'"), ("port down 0", 2, "port down [DEVICE]"),
    ("port down --socket x", 2, "put options first"), ("show qp 99", 1, "no qp '99'"),
    ("wait 1e9", 2, "cannot wait"), ("set mix " + "x" * 240, 2, "too long"),
    ("port \x1b[2J", 2, "'port ?[2J'")], ids=lambda value: str(value)[:20])
def test_a_failure_gets_one_line_and_stays_out_of_the_engines_log(device, command, status, words):
    result = ctl(device, command, status)
    (line,) = result.stderr.splitlines()
    assert line.startswith("lbverbs-ctl: ") and words in line and result.stdout == ""
    assert words not in device.process.stderr
    assert device.telemetry("/lbverbs/info")["port_state"] == "up"


def test_without_an_engine_it_says_so(box):
    assert "no engine listens at" in box.run(["lbverbs-ctl", "show", "stats"], 1).stderr


def test_it_names_the_sockets_that_are_there(box):
    there, env = OwnTmp(box).writable, only(RUNTIME_DIRECTORY=box.dir)
    live, dead = (f"/tmp/lbverbs-1000/{name}.sock" for name in ("127.0.0.2", "dead"))
    for path in (live, dead):
        engine = box.start([*there, "dpdk-lbverbs", "--no-pci", "--", "--socket", path], env=env)
        engine.wait_for_output("lbv0 ready")
    engine.signal(signal.SIGKILL)
    engine.wait(None)
    refusal = box.run([*there, "lbverbs-ctl", "quit"], 1, env=env)
    assert refusal.stderr.endswith(f"--socket {live}\n")


@pytest.mark.parametrize("options", [[], ["-i"], ["--stop-when-unused"]], ids=str)
def test_it_runs_the_load_and_ends_the_engine(box, options):
    device = box.device(*options, stdin=subprocess.PIPE)
    ctl(device, "set size 4k")
    assert "port 0 (lbv0)" in ctl(device, "show port stats 0x0").stdout
    assert "write of 4096 bytes" in ctl(device, "start").stdout
    device.process.wait_until(lambda: device.stats()["messages"] > 1000, "the load")
    answer = ctl(device, "stop").stdout
    assert answer.startswith(f"stopped: {device.stats()['messages']} messages")
    ctl(device, "quit")
    assert "started" not in device.process.wait().stdout


def test_it_reaches_the_engine_that_lbverbs_run_started(box):
    script = "lbverbs-ctl port down; ibv_devinfo; lbverbs-ctl port up lbv0; ibv_devinfo"
    output = box.run([box.tree.run, "sh", "-ec", script]).stdout
    assert output.index("PORT_DOWN") < output.index("PORT_ACTIVE")


def test_a_benchmark_keeps_its_load(box):
    device = box.device("--bench", "write", "--size", 64, "--duration", 600, "--json")
    for command in ("start", "stop", "set qps 2", "clear stats", "clear port xstats all"):
        assert "would disturb the benchmark" in ctl(device, command, 1).stderr
    assert "RTS" in ctl(device, "show qps").stdout
    ctl(device, "quit")
    assert json.loads(device.process.wait().stdout)["interrupted"]


def test_a_slow_or_dead_client_holds_up_nobody(box):
    device = box.device()
    command = ["lbverbs-ctl", "--socket", device.socket]
    ctl(device, "set idle-qps 4000")
    ctl(device, "start")
    waiting = box.start([*command, "wait", 600])
    unread = box.start([*command, "show", "qps"], stdout=subprocess.PIPE)
    assert b"qpn" in unread.popen.stdout.readline()

    # These two have asked, and are stopped or gone when the engine answers.
    device.process.signal(signal.SIGSTOP)
    late = [box.start([*command, "show", "qps"]) for _ in range(2)]
    for process, number in zip(late, (signal.SIGSTOP, signal.SIGKILL)):
        with open(f"/proc/{process.pid}/stat") as stat:
            process.wait_until(lambda: stat.seek(0) or ") S " in stat.read(), "it to ask")
        process.signal(number)
    device.process.signal(signal.SIGCONT)

    assert "stopped" in ctl(device, "stop").stdout
    assert "PORT_ACTIVE" in device.run(["ibv_devinfo"]).stdout
    assert waiting.status is None and unread.status is None
    assert len(unread.popen.stdout.readlines()) == 4002
    late[0].signal(signal.SIGCONT)
    assert "qp" in late[0].wait().stdout
    device.stop()
