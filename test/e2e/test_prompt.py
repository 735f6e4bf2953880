# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The lbverbs> prompt, through a terminal and from a file."""

import fcntl
import os
import pty
import re
import select
import signal
import termios

import pytest

import harness

PROMPT = "lbverbs> "


class Terminal:
    """dpdk-lbverbs -i on a pseudo-terminal of its own."""

    def __init__(self, box, *options, eal=()):
        self.box = box
        self.master, self.slave = pty.openpty()
        self.mode = termios.tcgetattr(self.slave)
        self.unread = ""
        self.process = box.start([box.tree.app, "--no-pci", *eal, "--", "-i", *options],
                                 stdin=self.slave, stdout=self.slave, stderr=self.slave,
                                 preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        self.expect(PROMPT)

    def expect(self, text):
        """Return what is shown up to `text`."""
        def arrived():
            while select.select([self.master], [], [], 0)[0]:
                self.unread += os.read(self.master, 65536).decode()
            return text in self.unread

        self.process.wait_until(arrived, f"{text!r} on the terminal")
        shown, self.unread = self.unread.split(text, 1)
        return shown

    def type(self, keys):
        os.write(self.master, keys.encode())

    def ask(self, keys):
        """Type a line, and return its output."""
        self.type(keys + "\r")
        self.expect("\n")
        return self.expect(PROMPT)

    def values(self, command):
        return dict(line.split(None, 1) for line in self.ask(command).splitlines())

    def table(self, command):
        heading, *rows = self.ask(command).splitlines()
        return [dict(zip(heading.split(), row.split(None, len(heading.split()) - 1)))
                for row in rows]

    def wait_for_counter(self, name):
        harness.wait_for(lambda: int(self.values("show stats")[name]), f"{name} to rise")

    def close(self):
        os.close(self.master)
        os.close(self.slave)


@pytest.fixture
def open_terminal(box):
    opened = []

    def open_one(*options, **arguments):
        opened.append(Terminal(box, *options, **arguments))
        return opened[-1]

    yield open_one
    for terminal in opened:
        terminal.close()


def stopped(terminal):
    """Stop the load, and return its messages and errors."""
    found = re.search(r"stopped: (\d+) messages.* (\d+) errors", terminal.ask("stop"))
    return int(found[1]), int(found[2])


def test_editing(open_terminal):
    terminal = open_terminal()
    assert "qp" in terminal.values("sh\tres\t")
    assert "context" in terminal.ask("\033[A")
    terminal.type("port ?")
    choices = terminal.expect(PROMPT)
    assert "port down [DEVICE]: Take a port down" in choices and "port up" in choices
    terminal.type("\003")
    terminal.expect(PROMPT)
    assert "set signal-every N" in terminal.ask("helq\177p")
    assert "show takes load, rates, info, stats" in terminal.ask("show nothing")
    assert terminal.ask("wait 1 ms") == ""
    assert "the command is: wait SECONDS" in terminal.ask("wait")
    assert "from 1 to" in terminal.ask("set qps 0")
    assert "there is no qp '12345'" in terminal.ask("show qp 12345")
    assert "--path wire" in terminal.ask("set faults drop=0.1")


def test_every_command_is_in_the_manual(open_terminal, box):
    manual = (box.tree.root / "doc/application.md").read_text()
    lines = open_terminal().ask("help").splitlines()
    commands = [re.match(r"  ((?:[a-z-]+ ?)+)", line)[1].strip() for line in lines
                if re.match(r"  (?!set )[a-z]", line)]
    assert len(commands) > 20
    assert [command for command in commands if f"`{command}" not in manual] == []


@pytest.mark.parametrize("ending", ["quit\r", "\004", signal.SIGTERM])
def test_the_end_stops_the_load_and_restores_the_terminal(open_terminal, box, ending):
    terminal = open_terminal()
    terminal.ask("start")
    if isinstance(ending, str):
        terminal.type(ending)
    else:
        terminal.process.signal(ending)
    terminal.expect("stopped: ")
    terminal.process.wait()
    assert termios.tcgetattr(terminal.slave) == terminal.mode
    assert list(box.dir.iterdir()) == []


@pytest.mark.parametrize("eal", [[], ["-l", min(os.sched_getaffinity(0))]])
def test_the_counters_equal_the_work_done(open_terminal, box, eal):
    terminal = open_terminal("--size", "1k", eal=eal)
    for line in ("set bench send", "SET  qps 3", "set verify on"):
        assert terminal.ask(line) == ""
    assert "start would run: send of 1024 bytes, qps 3" in terminal.ask("show load")
    terminal.ask("start")
    assert "already" in terminal.ask("start")
    terminal.wait_for_counter("messages")

    terminal.type("show q")
    assert "lbv0" in box.run([box.tree.run, "ibv_devinfo"]).stdout
    qps = terminal.table("ps")
    assert [(qp["type"], qp["state"]) for qp in qps] == [("RC", "RTS")] * 6
    one = terminal.values(f"show qp {qps[0]['qpn']}")
    assert one["dest_qpn"] in [qp["qpn"] for qp in qps[1:]]
    assert int(terminal.values(f"show cq {one['send_cq']}")["capacity"]) > 0
    assert int(terminal.values(f"show mr {terminal.table('show mrs')[0]['key']}")["length"]) > 0

    messages, errors = stopped(terminal)
    stats = terminal.values("show stats")
    assert (int(stats["messages"]), int(stats["bytes"]), errors) == (messages, messages * 1024, 0)
    assert sum(int(row["messages"]) for row in terminal.table("show workers")) == messages
    assert "no qps" in terminal.ask("show qps")
    terminal.ask("clear stats")
    assert set(terminal.values("show stats").values()) == {"0"}
    assert " 0 messages/s" in terminal.ask("show rates")


def blocks(text):
    """The numbers under each title of a port command, or of the summary."""
    _, *parts = re.split(r"(?m)^--+ (.*) --+\r?$", text)
    return {title: {name: int(number) for name, number in re.findall(r"([\w/-]+): +(\d+)", body)}
            for title, body in zip(parts[::2], parts[1::2])}


def test_port_statistics_and_the_summary(open_terminal):
    terminal = open_terminal("--devices", 3, "--path", "wire", "--pattern", "incast",
                             "--size", 256)
    for _ in range(2):
        terminal.ask("start")
        harness.wait_for(lambda: sum(port["Messages/s"] > 0 for port in blocks(
            terminal.ask("show port stats all")).values()) == 2, "both senders")
        said = terminal.ask("stop")
        messages = int(re.match(r"stopped: (\d+)", said)[1])
        sink, one, two, total = blocks(said).values()
        assert one["Messages"] + two["Messages"] == total["Messages"] == messages
        assert sink["RX-bytes"] == total["TX-bytes"] == 256 * messages
        assert sink["RX-packets"] >= messages and sink["Messages"] == 0

    for port in ("2", "LBV2"):
        ((title, shown),) = blocks(terminal.ask(f"show port stats {port}")).items()
        assert title == "Statistics for port 2 (lbv2)"
        assert shown["Messages"] == int(terminal.values("show stats lbv2")["messages"]) > 0
    assert shown["Messages/s"] == 0
    own, ethdev = blocks(terminal.ask("show port xstats 0")).values()
    assert own["port_rcv_packets"] == own["rx_packets"] > 0 and ethdev["rx_good_packets"] > 0

    assert "port 1 (lbv1) cleared" in terminal.ask("clear port stats 1")
    assert [port["TX-bytes"] > 0 for port in blocks(terminal.ask("sh\tpo\ts\ta\t")).values()] == \
        [False, False, True]
    terminal.ask("clear port xstats all")
    cleared = blocks(terminal.ask("show port xstats all"))
    assert len(cleared) == 4 and not any(block.get("bytes") or block.get("rx_good_bytes")
                                         for block in cleared.values())
    for port in ("3", "lbv3", "lbv1/2", "4294967296"):
        assert "give all, a number below 3" in terminal.ask(f"show port info {port}")
    assert "show port takes stats, xstats, info" in terminal.ask("show port summary all")


def test_clearing_leaves_the_load_running(open_terminal):
    terminal = open_terminal()
    terminal.ask("start")
    terminal.wait_for_counter("messages")
    terminal.ask("clear port stats all")
    terminal.wait_for_counter("messages")
    said = terminal.ask("stop")
    (summary,) = blocks(said).values()
    assert summary["Messages"] == int(terminal.values("show stats")["messages"])
    assert int(re.match(r"stopped: (\d+) .* 0 errors", said)[1]) > summary["Messages"]


def test_port_information_and_the_configuration(open_terminal):
    terminal = open_terminal("--path", "wire", "--mtu", 1024)
    for line in ("port down", "set faults drop=0.5", "set qps 7"):
        terminal.ask(line)
    info = terminal.ask("show port info all").splitlines()
    assert {"Device name: lbv0", "Link status: down", "MTU: 1024"} <= set(info)
    assert any(line.startswith("MAC address: ") for line in info)
    config = terminal.ask("show config")
    for pattern in ("mtu +1024", "faults +drop=0.5", "idle +sleep", "pcap +none", "qps +7",
                    "lcore"):
        assert re.search(pattern, config)
    assert terminal.ask("show load") in terminal.ask("show con\tf\t") in config
    assert "[rxtx|cores|fwd]" in terminal.ask("show config txpkts")


def test_forcing_a_qp_into_error(open_terminal):
    terminal = open_terminal()
    terminal.ask("start")
    terminal.wait_for_counter("messages")
    (qpn,) = [qp["qpn"] for qp in terminal.table("show qps") if qp["messages"] != "0"]
    terminal.type(f"qp error {qpn}\r")
    terminal.expect("failed with")
    terminal.type("wait 0\r")
    terminal.expect("wait 0")
    terminal.expect(PROMPT)
    assert terminal.values(f"show qp {qpn}")["state"] == "ERR"
    assert stopped(terminal)[1] == 1


def test_the_port_goes_down_and_up(open_terminal, box):
    terminal = open_terminal()
    terminal.ask("port down")
    assert "PORT_DOWN" in box.run([box.tree.run, "ibv_devinfo"]).stdout
    terminal.ask("start")
    assert stopped(terminal) == (0, 1)
    assert terminal.table("show errors")
    terminal.ask("port up")
    terminal.ask("start")
    messages, errors = stopped(terminal)
    assert messages > 0 and errors == 0


def test_faults_change_while_running(open_terminal):
    terminal = open_terminal("--path", "wire", "--verify")
    terminal.ask("start")
    terminal.wait_for_counter("messages")
    assert terminal.values("show stats")["icrc_errors"] == "0"
    assert "drop" in terminal.ask("set faults drop=7")
    assert terminal.ask("set faults corrupt=0.01,seed=1") == ""
    terminal.wait_for_counter("icrc_errors")
    assert terminal.ask("set faults none") == ""
    assert stopped(terminal)[1] == 0


def test_a_command_file(box):
    lines = ["# A comment.", "set latency on", "", "start", "wait 0.02 # Here.", "stop", "quit",
             "never reached"]
    box.write("run.txt", "\r\n".join(lines).encode("utf-8-sig"))
    output = box.run([box.tree.app, "--cmdline-file", "run.txt"]).stdout
    assert f"{PROMPT}wait 0.02\n" in output and " 0 errors\nlatency: p50 " in output


@pytest.mark.parametrize("line, words", [
    ("strat", "unknown command 'strat'"), ("set depth deep", "depth cannot be 'deep'"),
    ("qp error 999", "999")])
def test_a_bad_line_in_a_file_names_its_line(box, line, words):
    box.write("run.txt", f"start\n\n{line}\nshow info\n")
    result = box.run([box.tree.app, "--cmdline-file", "run.txt"], status=1)
    assert "run.txt:3: " in result.stderr and words in result.stderr.splitlines()[-1]
    assert "show info" not in result.stdout


def test_a_file_prepares_a_benchmark(box):
    box.write("run.txt", "set size 128\n")
    output = box.run([box.tree.app, "--cmdline-file", "run.txt", "--bench", "read",
                      "--duration", 0.01]).stdout
    assert output.splitlines()[-1].split()[:2] == ["read", "128"]


def test_commands_from_a_pipe(box):
    with box.write("keys", "set qps 9\nshow load").open() as keys:
        assert "qps 9," in box.run([box.tree.app, "-i"], stdin=keys).stdout
