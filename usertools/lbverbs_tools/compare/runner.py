# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Running a measurement's commands."""

import contextlib
import os
import pathlib
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from typing import IO, Callable

from lbverbs_tools.compare.measurements import Failure, Measurement, Metrics
from lbverbs_tools.figures import BANDWIDTH, MIB, RATE

DEADLINE = 120
QUICK_DIVISOR = 1000
PACKAGES = {"ucx_perftest": "ucx-utils", "fi_pingpong": "libfabric-bin", "taskset": "util-linux",
            "ib_write_bw": "perftest", "ib_write_lat": "perftest", "ib_send_lat": "perftest"}


def is_listening(port: int) -> bool:
    tables = [pathlib.Path("/proc/net", name) for name in ("tcp", "tcp6")]
    return any(re.search(rf":{port:04X} \S+ 0A ", table.read_text())
               for table in tables if table.exists())


def cpu_seconds(pid: int) -> float:
    fields = pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Program:
    """A running command, with its output in files."""

    def __init__(self, command: str, env: dict[str, str]):
        words = shlex.split(command)
        for word in words:
            if word in PACKAGES and not shutil.which(word, path=env["PATH"]):
                raise Failure(f"{word} is missing: install {PACKAGES[word]}")
            if "lbverbs" in word and not shutil.which(word, path=env["PATH"]):
                raise Failure(f"{word} is missing: run usertools/quickstart build")
        self.files: list[IO[bytes]] = [tempfile.TemporaryFile("a+b") for _ in range(2)]
        # Without a terminal, a ucx_perftest that was built with MPI expects to run under mpirun.
        self.terminal = os.openpty()
        self.popen = subprocess.Popen(words, env=env, stdin=self.terminal[1],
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

    def finish(self) -> None:
        try:
            if self.popen.wait(DEADLINE) != 0:
                raise self.failure()
        except subprocess.TimeoutExpired:
            raise Failure(f"no end after {DEADLINE} s") from None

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


class Runner:
    """Takes measurements on two CPUs, away from any device that the user has."""

    def __init__(self, cpus: list[int], quick: bool):
        self.cpus = cpus
        self.divisor = QUICK_DIVISOR if quick else 1
        self.seconds = 0.02 if quick else 1
        # The programs lie beside the installed command, or in the checkout's build.
        command = pathlib.Path(sys.argv[0]).absolute()
        home, checkout = command.parent, command.resolve().parent.parent
        build = pathlib.Path(os.environ.get("LBVERBS_BUILD_DIR", checkout / "build")).resolve()
        self.path = f"{home}:{build / 'app'}:{build / 'usertools'}:{os.environ.get('PATH', '')}"

    def commands(self, measurement: Measurement, port: int = 18515) -> list[str]:
        return [command.format(a=self.cpus[0], b=self.cpus[1], port=port, seconds=self.seconds,
                               n=max(measurement.count // self.divisor, 10))
                for command in measurement.commands]

    def idle_load(self, device: Program) -> Metrics:
        device.wait_until(lambda: "lbv0 ready" in device.output())
        before = cpu_seconds(device.popen.pid)
        time.sleep(3 * self.seconds)
        return {"cpu_percent": 100 * (cpu_seconds(device.popen.pid) - before) / (3 * self.seconds)}

    def take(self, measurement: Measurement) -> Metrics:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        with contextlib.ExitStack() as stack:
            scratch = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            env = {**os.environ, "PATH": self.path, "LBVERBS_SOCKET": f"{scratch}/lbv0.sock"}
            programs: list[Program] = []
            for command in self.commands(measurement, port):
                if programs:
                    programs[0].wait_until(lambda: is_listening(port))
                programs.append(stack.enter_context(contextlib.closing(Program(command, env))))
            if measurement.parse is None:
                return self.idle_load(programs[0])
            for program in reversed(programs):
                program.finish()
            try:
                metrics = measurement.parse(programs[-1].output())
            except (ValueError, LookupError):
                raise Failure(f"unexpected output: {programs[-1].output()[-200:]!r}") from None
        if RATE in metrics:
            metrics[BANDWIDTH] = metrics[RATE] * measurement.size
        return metrics
