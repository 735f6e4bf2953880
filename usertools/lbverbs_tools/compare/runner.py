# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Running a measurement's commands."""

import contextlib
import json
import os
import pathlib
import re
import shlex
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from typing import IO, Callable, Optional

from lbverbs_tools.compare.measurements import (COUNTERS, LEAST_MESSAGES, Failure, Measurement,
                                                Metrics)
from lbverbs_tools.figures import BANDWIDTH, MIB, RATE

DEADLINE = 60
QUICK_DIVISOR = 1000
PACKAGES = {"ucx_perftest": "ucx-utils", "fi_pingpong": "libfabric-bin", "taskset": "util-linux",
            "ib_write_bw": "perftest", "ib_write_lat": "perftest", "ib_send_lat": "perftest",
            "ibv_rc_pingpong": "ibverbs-utils", "mpicc": "libopenmpi-dev", "mpirun": "openmpi-bin"}
SHARED_MEMORY = "/dev/shm"


def is_listening(port: int) -> bool:
    tables = [pathlib.Path("/proc/net", name) for name in ("tcp", "tcp6")]
    return any(re.search(rf":{port:04X} \S+ 0A ", table.read_text())
               for table in tables if table.exists())


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def cpu_seconds(pid: int) -> float:
    fields = pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Program:
    """A running command, with its output in files."""

    def __init__(self, command: str, env: dict[str, str], directory: str):
        words = shlex.split(command)
        for word in words:
            if word in PACKAGES and not shutil.which(word, path=env["PATH"]):
                raise Failure(f"{word} is missing: install {PACKAGES[word]}")
            if re.fullmatch(r"dpdk-lbverbs|lbverbs-\w+", word) and \
                    not shutil.which(word, path=env["PATH"]):
                raise Failure(f"{word} is missing: run usertools/quickstart build")
        self.files: list[IO[bytes]] = [tempfile.TemporaryFile("a+b") for _ in range(2)]
        # Without a terminal, a ucx_perftest that was built with MPI expects to run under mpirun.
        self.terminal = os.openpty()
        self.popen = subprocess.Popen(words, env=env, cwd=directory, stdin=self.terminal[1],
                                      stdout=self.files[0], stderr=self.files[1])

    def output(self, stream: int = 0) -> str:
        return os.pread(self.files[stream].fileno(), MIB, 0).decode(errors="replace")

    def failure(self) -> Failure:
        lines = (self.output(1).strip() or self.output(0).strip()).splitlines()
        return Failure(f"status {self.popen.returncode}: {' '.join(lines[-2:])}")

    def wait_until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + DEADLINE
        while not condition():
            if self.popen.poll() is not None:
                raise self.failure()
            if time.monotonic() > deadline:
                raise Failure(f"not ready after {DEADLINE} s")
            time.sleep(0.01)

    def wait_until_ready(self) -> None:
        self.wait_until(lambda: "lbv0 ready" in self.output())

    def finish(self) -> None:
        try:
            if self.popen.wait(DEADLINE) != 0:
                raise self.failure()
        except subprocess.TimeoutExpired:
            raise Failure(f"no end after {DEADLINE} s") from None

    def read(self, parse: Callable[[str], Metrics]) -> Metrics:
        try:
            return parse(self.output())
        except (ValueError, LookupError):
            raise Failure(f"unexpected output: {self.output()[-200:]!r}") from None

    def close(self) -> None:
        self.popen.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.popen.wait(5)
        self.popen.kill()
        self.popen.wait()
        for file in self.files:
            file.close()
        for descriptor in self.terminal:
            os.close(descriptor)


class Scratch(contextlib.ExitStack):
    """The directories and programs of one run, which all end with it."""

    def __init__(self, path: str):
        super().__init__()
        self.directory = self.make_directory(None)
        self.env = {**os.environ, "PATH": path, "LBVERBS_SOCKET": f"{self.directory}/lbv0.sock"}

    def make_directory(self, parent: Optional[str]) -> str:
        try:
            return self.enter_context(
                tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True))
        except OSError as error:
            raise Failure(f"cannot make {error.filename}: {error.strerror}") from None

    def start(self, command: str) -> Program:
        return self.enter_context(contextlib.closing(Program(command, self.env, self.directory)))

    def check_counters(self, least_messages: float) -> None:
        counters = pathlib.Path(self.directory, COUNTERS)
        messages = json.loads(counters.read_text())["messages"] if counters.exists() else 0
        if messages < least_messages:
            raise Failure(f"the device carried {messages} messages, not {least_messages} or more")


class Runner:
    """Takes measurements on two CPUs, away from any device that the user has."""

    def __init__(self, cpus: list[int], quick: bool):
        self.cpus = cpus
        self.divisor = QUICK_DIVISOR if quick else 1
        self.seconds = 0.02 if quick else 0.5
        self.counts: dict[Measurement, int] = {}
        # The programs lie beside the installed command, or in the checkout's build.
        command = pathlib.Path(sys.argv[0]).absolute()
        home, checkout = command.parent, command.resolve().parent.parent
        build = pathlib.Path(os.environ.get("LBVERBS_BUILD_DIR", checkout / "build")).resolve()
        self.path = f"{home}:{build / 'app'}:{build / 'usertools'}:{os.environ.get('PATH', '')}"

    def count(self, measurement: Measurement) -> int:
        return self.counts.get(measurement, max(measurement.count // self.divisor, 10))

    def fill(self, command: str, measurement: Measurement, port: int = 18515,
             shm: str = SHARED_MEMORY) -> str:
        return command.format(a=self.cpus[0], b=self.cpus[1], port=port, seconds=self.seconds,
                              n=self.count(measurement), shm=shm,
                              sources=shlex.quote(str(pathlib.Path(__file__).absolute().parent)))

    def commands(self, measurement: Measurement) -> list[str]:
        """For a reader: one pair, after what it needs."""
        first, *others = [self.fill(command, measurement)
                          for command in (measurement.device, *measurement.commands) if command]
        prepare = self.fill(measurement.prepare, measurement)
        return [f"{prepare}; {first}" if prepare else first, *others]

    def idle_load(self, device: Program) -> Metrics:
        device.wait_until_ready()
        seconds, before = 4 * self.seconds, cpu_seconds(device.popen.pid)
        time.sleep(seconds)
        return {"cpu_percent": 100 * (cpu_seconds(device.popen.pid) - before) / seconds}

    def start(self, measurement: Measurement, scratch: Scratch) -> list[Program]:
        """Returns the servers and then the clients, which start together."""
        *servers, client = measurement.commands
        shm = scratch.make_directory(SHARED_MEMORY) if "{shm}" in client else ""
        if measurement.prepare:
            scratch.start(self.fill(measurement.prepare, measurement, shm=shm)).finish()
        if measurement.device:
            scratch.start(self.fill(measurement.device, measurement)).wait_until_ready()
        ports, programs = [], []
        for _ in range(measurement.pairs):
            ports.append(free_port())
            for server in servers:
                programs.append(scratch.start(self.fill(server, measurement, ports[-1], shm)))
                programs[-1].wait_until(lambda: is_listening(ports[-1]))
        return programs + [scratch.start(self.fill(client, measurement, port, shm))
                           for port in ports]

    def run(self, measurement: Measurement) -> Metrics:
        with Scratch(self.path) as scratch:
            programs = self.start(measurement, scratch)
            if measurement.parse is None:
                return self.idle_load(programs[0])
            for program in reversed(programs):
                program.finish()
            each = [client.read(measurement.parse) for client in programs[-measurement.pairs:]]
            metrics = {name: statistics.mean(one[name] for one in each) for name in each[0]}
            least_messages = metrics.pop(LEAST_MESSAGES, 0)
            if COUNTERS in measurement.commands[-1]:
                scratch.check_counters(least_messages)
        if RATE in metrics and measurement.size:
            metrics[BANDWIDTH] = metrics[RATE] * measurement.size
        return metrics

    def fit_count(self, measurement: Measurement, metrics: Metrics) -> None:
        rate = metrics[RATE] if RATE in metrics else 1e9 / metrics["mean_ns"]
        # A run as short as the pilot is slow, so a count that nearly fits stays.
        fits = measurement.count <= 4 * rate * self.seconds
        self.counts[measurement] = \
            measurement.count if fits else max(round(rate * self.seconds), 10)

    def take(self, measurement: Measurement) -> Metrics:
        if measurement.pilot and self.divisor == 1 and measurement not in self.counts:
            self.counts[measurement] = measurement.pilot
            self.fit_count(measurement, self.run(measurement))
        return self.run(measurement)
