# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Run the built programs as an ordinary user does.

conftest.py turns the classes here into the fixtures `tree`, `box`, `module_box` and `device`:

    def test_pingpong(device):
        command = ["ibv_rc_pingpong", "-g", 0, "-n", 10, "-p", PORT]
        result = device.pair(command, command + ["127.0.0.1"])
        assert result.counters["messages"] == 20

    def test_wrong_option(box):
        result = box.run([box.tree.app, "--", "--nonsense"], status=2)
        assert "--nonsense" in result.stderr

Commands are lists, whose items may be paths and numbers. Every wait has a deadline, in seconds.
When the tests run as root, commands run as `nobody`.
"""

import contextlib
import dataclasses
import json
import os
import pathlib
import re
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
import time

import pytest

SOURCE_DIR = pathlib.Path(__file__).resolve().parents[2]
BUILD_DIR = pathlib.Path(os.environ.get("LBVERBS_BUILD_DIR", SOURCE_DIR / "build")).resolve()
PYTHON = "/usr/bin/python3"
DEADLINE = 60
NOBODY = 65534

#: In the commands of Device.pair(), this text stands for a free TCP port.
PORT = "@PORT@"


def wait_for(condition, what, deadline=DEADLINE):
    """Return the first true value of condition(). Fail with `what` at the deadline."""
    end = time.monotonic() + deadline
    pause = 0.001
    while not (value := condition()):
        assert time.monotonic() < end, f"waited {deadline} s for {what}"
        time.sleep(pause)
        pause = min(pause * 2, 0.02)
    return value


def free_port():
    """Return a TCP port that nothing uses."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    """Tell whether a TCP socket listens on the port, without connecting to it."""
    tables = [pathlib.Path("/proc/net", name) for name in ("tcp", "tcp6")]
    rows = [line.split() for table in tables if table.exists()
            for line in table.read_text().splitlines()]
    return any(row[1].endswith(f":{port:04X}") and row[3] == "0A" for row in rows)


def require_verbs_in_ucx():
    """Skip the test if the system's UCX can use no RDMA device at all."""
    built = subprocess.check_output(["ucx_info", "-b"], text=True)
    if "ib" not in re.search(r'uct_MODULES +"(.*)"', built)[1].split(":"):
        pytest.skip("this machine has a UCX that was built without verbs")


def query_telemetry(path, command):
    """Return the value with which the telemetry socket at `path` answers `command`."""
    def ask():
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
            connection.settimeout(DEADLINE)
            connection.connect(str(path))
            # DPDK hangs up while it counts ten clients, which includes those that have just left.
            greeting = connection.recv(1024)
            if not greeting:
                return None
            connection.send(command.encode())
            return connection.recv(json.loads(greeting)["max_output_len"])

    (value,) = json.loads(wait_for(ask, "telemetry to take a client")).values()
    return value


class Tree:
    """A copy of the checkout and its build that every user can read.

    root: the copy of the checkout (config/, doc/, examples/, test/, usertools/).
    build: the programs and libraries of $LBVERBS_BUILD_DIR (default: build/), at root/build.
    app, run: dpdk-lbverbs and lbverbs-run in it.
    """

    def __init__(self):
        assert (BUILD_DIR / "build.ninja").exists(), \
            f"{BUILD_DIR} holds no build: run usertools/quickstart build"
        self.root = pathlib.Path(tempfile.mkdtemp(prefix="lbv-tree-", dir="/tmp"))
        self.build = self.root / "build"
        self.app = self.build / "app/dpdk-lbverbs"
        self.run = self.build / "usertools/lbverbs-run"
        ignore = shutil.ignore_patterns("*.p", "*.a", "meson-*", "__pycache__")
        shutil.copytree(BUILD_DIR, self.build, symlinks=True, ignore=ignore)
        for name in ("config", "doc", "examples", "test", "usertools"):
            if (SOURCE_DIR / name).exists():
                shutil.copytree(SOURCE_DIR / name, self.root / name, ignore=ignore)
        shutil.copy(SOURCE_DIR / "meson.build", self.root)
        subprocess.run(["chmod", "-R", "a+rX", self.root], check=True)

    def close(self):
        shutil.rmtree(self.root)


class InstalledTree:
    """Like a Tree, for the tests that are installed with lbverbs-soak."""

    root, build = SOURCE_DIR, BUILD_DIR
    app = (build / "app/dpdk-lbverbs").resolve()
    run = (build / "usertools/lbverbs-run").resolve()

    def close(self):
        pass


class Process:
    """A command in a process session of its own. Sandbox.start() makes it.

    pid; status (None while it runs, -N after signal N); stdout and stderr (the text so far).
    """

    def __init__(self, command, **popen_args):
        self.command = [str(word) for word in command]
        self._files = {name: tempfile.TemporaryFile("a+b") for name in ("stdout", "stderr")}
        popen_args = {"stdin": subprocess.DEVNULL, **self._files, **popen_args}
        self.popen = subprocess.Popen(self.command, start_new_session=True, **popen_args)
        self.pid = self.popen.pid

    def _text(self, name):
        descriptor = self._files[name].fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    @property
    def stdout(self):
        return self._text("stdout")

    @property
    def stderr(self):
        return self._text("stderr")

    @property
    def status(self):
        # Only close() reaps, so the id of the process group cannot pass to a stranger.
        if self.popen.returncode is not None:
            return self.popen.returncode
        end = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if end is None:
            return None
        return end.si_status if end.si_code == os.CLD_EXITED else -end.si_status

    def __str__(self):
        return (f"$ {shlex.join(self.command)}\nstatus: {self.status}\n"
                f"stdout: {self.stdout[-4000:]}\nstderr: {self.stderr[-4000:]}")

    def signal(self, number):
        """Signal the process, but not its children."""
        if self.status is None:
            os.kill(self.pid, number)

    def wait(self, status=0, deadline=DEADLINE):
        """Wait for the end, check the exit status unless `status` is None, and return self."""
        self.wait_until(lambda: self.status is not None, "its end", deadline)
        assert status is None or self.status == status, f"expected status {status}\n{self}"
        return self

    def wait_until(self, condition, what, deadline=DEADLINE):
        """Like wait_for(), but fail at once if the process ends first."""
        with contextlib.suppress(AssertionError):
            wait_for(lambda: self.status is not None or condition(), what, deadline)
        value = condition()
        assert value, f"waited in vain for {what}\n{self}"
        return value

    def wait_for_output(self, text, deadline=DEADLINE):
        """Wait until `text` is in the standard output or error."""
        self.wait_until(lambda: text in self.stdout or text in self.stderr, repr(text), deadline)

    def close(self):
        """Kill what is left of the process group."""
        if self.popen.returncode is None:
            os.killpg(self.pid, signal.SIGKILL)
            self.popen.wait()
        for file in self._files.values():
            file.close()


class Sandbox:
    """A scratch directory, and the processes that run in it. close() removes both.

    tree: the Tree. dir: the working directory, which the commands' user owns. uid: that user.
    env: the commands' environment. Its LBVERBS_SOCKET and its DPDK runtime directory lie in
    `dir`, so no command meets another test's device, or the user's.
    """

    def __init__(self, tree):
        self.tree = tree
        self.uid = os.geteuid() or NOBODY
        self.dir = self._own(tempfile.mkdtemp(prefix="lbv-", dir="/tmp"))
        self.env = {
            "PATH": f"{tree.run.parent}:{tree.app.parent}:/usr/bin:/bin:/usr/sbin:/sbin",
            "LANG": "C.UTF-8",
            "HOME": self.dir,
            "TMPDIR": self.dir,
            "RUNTIME_DIRECTORY": self.dir,
            "LBVERBS_SOCKET": self.dir / "lbv0.sock",
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        self._processes = []
        self._descriptors = []

    def _own(self, path):
        if os.geteuid() == 0:
            os.chown(path, NOBODY, NOBODY)
        return pathlib.Path(path)

    def write(self, name, content):
        """Make a file of text or bytes that belongs to the commands' user. Return its path."""
        path = self.dir / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self._own(path)

    def start(self, command, env=None, keep_root=False, terminal=False, **popen_args):
        """Start a command and return its Process.

        env adds to the environment; a value of None removes a variable. keep_root runs the
        command as the tests' own user. terminal gives it one as its standard input. Other
        arguments (stdin, cwd, ...) go to Popen.
        """
        merged = {**self.env, **(env or {})}
        popen_args.setdefault("cwd", self.dir)
        if terminal:
            self._descriptors += os.openpty()
            popen_args["stdin"] = self._descriptors[-1]
        if os.geteuid() == 0 and not keep_root:
            popen_args.update(user=NOBODY, group=NOBODY, extra_groups=[])
        process = Process(command, **popen_args,
                          env={name: str(v) for name, v in merged.items() if v is not None})
        self._processes.append(process)
        return process

    def run(self, command, status=0, deadline=DEADLINE, **start_args):
        """start(), then Process.wait()."""
        return self.start(command, **start_args).wait(status, deadline)

    def device(self, *options, eal=(), wrapper=(), **start_args):
        """Start `WRAPPER dpdk-lbverbs EAL -- OPTIONS` on its own socket; return a ready Device."""
        home = self._own(tempfile.mkdtemp(prefix="dev-", dir=self.dir))
        return Device(self, home, [*wrapper, self.tree.app, "--no-pci", *eal], options, start_args)

    def close(self):
        for process in reversed(self._processes):
            process.close()
        for descriptor in self._descriptors:
            os.close(descriptor)
        shutil.rmtree(self.dir, ignore_errors=True)


@dataclasses.dataclass
class Pair:
    """A server and a client that have ended, and what they added to the device's counters."""

    server: Process
    client: Process
    counters: dict


class Device:
    """A running dpdk-lbverbs. Sandbox.device() makes it.

    box: its Sandbox. process: its Process. socket: where clients connect.
    env: the variables with which lbverbs-run and dpdk-telemetry.py find it.
    """

    def __init__(self, box, home, command, options, start_args):
        self.box = box
        self.socket = home / "lbv0.sock"
        self.env = {"LBVERBS_SOCKET": self.socket, "RUNTIME_DIRECTORY": home}
        start_args["env"] = {**self.env, **start_args.get("env", {})}
        self.process = box.start([*command, "--", "--socket", self.socket, *options], **start_args)
        self.process.wait_for_output("lbv0 ready")

    @property
    def telemetry_socket(self):
        """Its parent's name is the file prefix, for `dpdk-telemetry.py -f`."""
        (path,) = self.socket.parent.glob("dpdk/*/dpdk_telemetry.v2")
        return path

    def telemetry(self, command):
        """Return the answer to a command such as "/lbverbs/qp/info,18"."""
        return query_telemetry(self.telemetry_socket, command)

    def stats(self):
        return self.telemetry("/lbverbs/stats")

    def resources(self):
        return self.telemetry("/lbverbs/resources")

    def wait_until_unused(self):
        """Wait until no client's object is left."""
        self.process.wait_until(lambda: not any(self.resources().values()), "all objects to go")

    @contextlib.contextmanager
    def counting(self):
        """Give a dict that, after the `with` block, holds what the block added to stats()."""
        before = self.stats()
        added = {}
        yield added
        added.update({name: value - before[name] for name, value in self.stats().items()
                      if isinstance(value, int)})

    def start(self, command, run_options=(), env=None, **start_args):
        """Start `lbverbs-run RUN_OPTIONS -- COMMAND` on this device, like Sandbox.start()."""
        return self.box.start([self.box.tree.run, "--socket", self.socket, *run_options, "--",
                               *command], env={**self.env, **(env or {})}, **start_args)

    def run(self, command, status=0, deadline=DEADLINE, **start_args):
        """start(), then Process.wait()."""
        return self.start(command, **start_args).wait(status, deadline)

    def pair(self, server, client, ready=None, deadline=DEADLINE, **start_args):
        """Run two commands to a successful end, and return a Pair.

        The client starts when the server listens on the TCP port that replaces PORT in both
        commands, or, if `ready` is given, when ready(server's Process) is true.
        """
        port = free_port()
        server, client = ([str(word).replace(PORT, str(port)) for word in command]
                          for command in (server, client))
        with self.counting() as counters:
            ends = [self.start(server, **start_args)]
            ends[0].wait_until(lambda: ready(ends[0]) if ready else is_listening(port),
                               "the server to listen", deadline)
            ends.append(self.start(client, **start_args))
            with contextlib.suppress(AssertionError):
                wait_for(lambda: any(end.status for end in ends)
                         or all(end.status == 0 for end in ends), "both ends", deadline)
            if not all(end.status == 0 for end in ends):
                report = "\n".join(str(process) for process in (*ends, self.process))
                for end in ends:
                    end.close()
                raise AssertionError(f"an end failed or ran for {deadline} s\n{report}")
        return Pair(*ends, counters)

    def stop(self):
        """Send SIGTERM, check that the device ends with status 0, and return its Process."""
        self.process.signal(signal.SIGTERM)
        return self.process.wait()
