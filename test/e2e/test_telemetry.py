# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The telemetry commands, through DPDK's stock script and under load."""

import json
import os
import shutil
import subprocess
import urllib.parse

import pytest

import harness

LISTS = ["workers", "clients", "errors", "qp/list", "cq/list", "mr/list"]


def stock_script(device, commands):
    """Return what dpdk-telemetry.py gets for each of the commands."""
    script = [harness.PYTHON, shutil.which("dpdk-telemetry.py"),
              "-f", device.telemetry_socket.parent.name]
    with device.box.write("commands", "".join(f"{line}\n" for line in commands)).open() as lines:
        output = device.box.run(script, env=device.env, stdin=lines).stdout
    replies = [json.loads(line) for line in output.splitlines() if line.startswith('{"/')]
    assert len(replies) == len(commands), output
    return {command: reply[command.split(",")[0]] for command, reply in zip(commands, replies)}


def walk(device, name):
    """Return every entry of a list."""
    entries, start = [], 0
    while True:
        page = device.telemetry(f"/lbverbs/{name},{start}")
        entries += page["items"].values()
        if not (start := page["next"]):
            return entries


def type_lines(device, *lines):
    device.process.popen.stdin.write("".join(f"{line}\n" for line in lines).encode())
    device.process.popen.stdin.flush()


def test_every_command_answers_the_stock_script_under_load(box):
    device = box.device("-i", "--qps", 2, "--size", 256, stdin=subprocess.PIPE)
    type_lines(device, "start")
    harness.wait_for(lambda: device.stats()["messages"], "the load to start")
    commands = [name for name in device.telemetry("/") if name.startswith("/lbverbs/")]
    first = {kind: next(iter(device.telemetry(f"/lbverbs/{kind}/list")["items"]))
             for kind in ("qp", "cq", "mr")}
    replies = stock_script(device, [
        f"{name},{first[name.split('/')[2]]}" if name.count("/") == 3 and "info" in name else name
        for name in commands])
    reply = {name.split(",")[0][len("/lbverbs/"):]: value for name, value in replies.items()}
    manual = (box.tree.root / "doc/telemetry.md").read_text()
    assert all(reply.values()) and all(f"`{name}" in manual for name in commands)

    assert (reply["info"]["device"], reply["info"]["socket"]) == ("lbv0", str(device.socket))
    assert reply["counters"].keys() == reply["stats"].keys()
    assert {name: reply["resources"][name] for name in ("context", "qp", "cq", "mr")} == \
        {"context": 2, "qp": 4, "cq": 2, "mr": 2}
    assert [len(reply[name]["items"]) for name in LISTS] == [1, 2, 0, 4, 2, 2]
    assert reply["qp/info"]["state"] == "RTS" and reply["qp/info"]["qpn"] == int(first["qp"])
    assert reply["cq/info"]["cq"] == int(first["cq"]) and reply["mr/info"]["length"] >= 512
    for name in ("info", "qp/info", "cq/info", "mr/info", "port/stats"):
        assert [key for key in reply[name] if f"`{key}`" not in manual] == []

    type_lines(device, "stop")
    device.process.wait_for_output(" errors\n")
    sent = int(device.process.stdout.split("stopped: ")[1].split()[0])
    stats, workers = stock_script(device, ["/lbverbs/stats", "/lbverbs/workers"]).values()
    assert (stats["messages"], stats["bytes"], stats["errors"]) == (sent, 256 * sent, 0)
    worker = workers["items"]["0"]
    assert worker["messages"] == sent and 0 < worker["bursts"] <= worker["burst_items"]
    assert worker["busy_cycles"] > 0 and worker["idle_cycles"] > 0
    device.stop()


def test_ten_thousand_qps_list_in_full(box):
    device = box.device("-i", "--idle-qps", 9998, "--rate", 1, stdin=subprocess.PIPE)
    type_lines(device, "start")
    device.process.wait_for_output("started: ")
    numbers = [qp["qpn"] for qp in walk(device, "qp/list")]
    assert len(numbers) == 10000 and numbers == sorted(set(numbers))
    type_lines(device, "show qps", "quit")
    assert device.process.wait().stdout.count(" RC ") == 10000


def test_commands_are_safe_while_objects_come_and_go(box):
    box.write("churn", "set qps 70\nset depth 4\n" + "start\nstop\n" * 30 + "quit\n")
    device = box.device("--cmdline-file", "churn")
    path, seen = device.telemetry_socket, 0
    while device.process.status is None:
        try:
            for name in LISTS:
                page = harness.query_telemetry(path, f"/lbverbs/{name}") or {"items": {}}
                for number in list(page["items"])[-1:] if "/" in name else []:
                    seen += 1
                    harness.query_telemetry(path, f"/lbverbs/{name[:2]}/info,{number}")
        except (OSError, json.JSONDecodeError):
            break
    assert device.process.wait().stdout.count(" 0 errors") == 30 and seen > 0


@pytest.mark.parametrize("command", [
    "qp/info", "qp/info,", "qp/info,zero", "qp/info,-1", "qp/info,77", "cq/info,4294967296",
    "mr/info,0x12345678", "qp/list,soon", "stats,1", "stats,engine1", "engines,lbv0"])
def test_a_bad_parameter_gets_null(device, command):
    assert device.telemetry(f"/lbverbs/{command}") is None


def test_a_client_and_its_errors_are_listed_as_text(device):
    program = device.box.dir / os.fsdecode(b'"a\\\033[1m\xff')
    program.symlink_to(shutil.which("ibv_rc_pingpong"))
    server = device.start([program, "-g", 0, "-p", harness.free_port()])
    server.wait_until(lambda: device.resources()["qp"], "the client's QP")
    (client,) = walk(device, "clients")
    assert (os.getsid(client["pid"]), client["qp"]) == (server.pid, 1)
    assert (client["name"], client["name_escaped"]) == ('"a\\?[1m?', '"a\\%1B[1m%FF')
    assert walk(device, "qp/list")[0]["client"] == client["client"]
    server.close()
    device.wait_until_unused()

    for _ in range(30):
        device.run(["ibv_rc_pingpong", "-g", 0, "-r", 10_000_000], status=1)
    errors = walk(device, "errors")
    assert [error["serial"] for error in errors] == list(range(1, 31))
    assert all("10000001" in error["text"] for error in errors)


#: Bytes, and how a terminal shows them. The kernel cuts the last name within a character.
NAMES = {"prüfung".encode(): "prüfung", b'"\\%41\t\x7f': '"\\%41??',
         b"a\xff\xc3b\xed\xa0\x80": "a??b???",
         "\u009b2J\N{SNOWMAN}".encode(): "?2J\N{SNOWMAN}", ("ü" * 8).encode(): "ü" * 7 + "?"}


def exact(fields, key):
    parts = [value for name, value in fields.items() if name.startswith(f"{key}_escaped")]
    return urllib.parse.unquote_to_bytes("".join(parts))


def test_names_and_paths_of_any_bytes_give_json(box):
    path = box.dir / os.fsdecode(b"pr\xc3\xbcfung\x1b\xff" + "ü".encode() * 30)
    engine = box.start([box.tree.app, "--no-pci", "--", "--stats-file", "stats.json"],
                       env={"LBVERBS_SOCKET": path})
    engine.wait_for_output("lbv0 ready")
    (telemetry,) = box.dir.glob("dpdk/*/dpdk_telemetry.v2")
    for name in NAMES:
        program = box.dir / os.fsdecode(name)
        program.symlink_to(shutil.which("ibv_asyncwatch"))
        box.start([box.tree.run, "--socket", path, program])

    def clients():
        return harness.query_telemetry(telemetry, "/lbverbs/clients")["items"].values()

    engine.wait_until(lambda: len(clients()) == len(NAMES), "the clients")
    assert {exact(client, "name") for client in clients()} == {name[:15] for name in NAMES}
    assert "pr??fung" in [client["name"] for client in clients()]
    info = harness.query_telemetry(telemetry, "/lbverbs/info")
    assert exact(info, "socket") == bytes(path) and "socket_escaped_more" in info

    top = [box.tree.root / "usertools/lbverbs-top", "--socket", path, "-n", 1, "-d", 0.05]
    for command in (top, ["lbverbs-ctl", "--socket", path, "show", "clients"]):
        shown = box.run(command).stdout
        assert [name for name in NAMES.values() if name not in shown] == []
        assert shown.replace("\n", "").isprintable() and "\N{REPLACEMENT CHARACTER}" not in shown
    assert "pr?fung" in box.run(top, env={"PYTHONIOENCODING": "ascii"}).stdout
    box.run(["lbverbs-ctl", "--socket", path, "quit"])
    engine.wait()
    assert json.loads((box.dir / "stats.json").read_bytes())["errors"] == 0


def test_a_result_keeps_what_is_text_in_a_path(box):
    name = os.fsdecode(b'pr\xc3\xbcfung"\x1b\xff\xc3')
    result = box.run([box.tree.app, "--no-pci", "--", "--bench", "write", "--size", 64,
                      "--duration", 0.01, "--json", "--socket", box.dir / name])
    assert json.loads(result.stdout)["settings"]["socket"] == f'{box.dir}/prüfung"\x1b??'


class Native:
    """test/telemetry/engines.c, a program on the shared library."""

    def __init__(self, box):
        self.process = box.start([box.tree.build / "test/telemetry/engines", "--no-pci",
                                  "--no-huge", "--no-shconf", "-m", 256, "--file-prefix", "native"],
                                 stdin=subprocess.PIPE)
        self.path = box.dir / "dpdk/native/dpdk_telemetry.v2"
        self.typed = 0

    def type(self, *lines):
        type_lines(self, *lines)
        self.typed += len(lines)

    def is_done(self):
        return self.process.stdout.count("done\n") == self.typed

    def do(self, *lines):
        self.type(*lines)
        self.process.wait_until(self.is_done, "its commands")

    def ask(self, command):
        return harness.query_telemetry(self.path, f"/lbverbs/{command}")


def test_a_native_program_answers_for_each_engine(box):
    native = Native(box)
    native.do("create 1", "create 3")
    commands = harness.query_telemetry(native.path, "/")
    assert commands.count("/lbverbs/stats") == 1
    assert [(entry["engine"], entry["devices"])
            for entry in native.ask("engines")["items"].values()] == [(0, 1), (1, 3)]
    assert (native.ask("stats")["messages"], native.ask("stats,engine1")["messages"]) == (1, 3)
    assert native.ask("port/stats,engine1/lbv2")["rx_bytes"] == 8
    assert native.ask("stats,lbv2") is None and native.ask("info")["socket"] == ""
    assert "lcore" not in native.ask("workers")["items"]["0"]
    (client,) = native.ask("clients")["items"].values()
    assert (client["name"], client["memory"], client["qp"]) == ("engines", "native", 2)
    top = box.run([box.tree.root / "usertools/lbverbs-top", "-f", "native", "-n", 1, "-d", 0.05])
    assert " native " in top.stdout

    native.do("run 1")
    assert "cpus" in native.ask("workers,engine1")["items"]["0"]
    native.do("destroy 0")
    assert native.ask("info")["engine"] == 1 and native.ask("info,engine0") is None
    native.do("destroy 1")
    assert native.ask("stats") is None
    native.do("create 2")
    assert native.ask("info")["engine"] == 2 and native.ask("stats")["messages"] == 2
    native.process.popen.stdin.close()
    native.process.wait()


def test_commands_are_safe_while_engines_come_and_go(box):
    native = Native(box)
    native.do("create 2")
    for number in range(20):
        native.type(f"destroy {number}", "create 2")
        while not native.is_done():
            for name in LISTS:
                native.ask(name)
        assert native.ask("info")["engine"] == number + 1
    native.process.popen.stdin.close()
    native.process.wait()
