# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The command lines of lbverbs and its peers, and how to read their output."""

import dataclasses
import json
import re
from typing import Callable, Optional

from lbverbs_tools.figures import KIB, MEMCPY, RATE, WIRE_BOUND

Metrics = dict[str, float]

#: A program that reports this is held to it by the counters that the device leaves in COUNTERS.
LEAST_MESSAGES, COUNTERS = "least_messages", "counters.json"
ON_BOTH = "taskset -c {a},{b}"


class Failure(Exception):
    """A measurement gave no figure."""


@dataclasses.dataclass(frozen=True)
class Measurement:
    """One command line, or a server's and a client's.

    They run in an empty directory. In them, {a} and {b} are the CPUs, {port} is a free port, {n}
    is `count`, {seconds} is the length of a run, {shm} is an empty directory in shared memory and
    {sources} is that of this file.
    """

    series: str
    size: int
    commands: tuple[str, ...]
    parse: Optional[Callable[[str], Metrics]]  # None: time the command while it idles.
    count: int = 0
    note: str = ""
    working_set: Optional[int] = None  # The bytes of payload at each end, if not `size`.
    prepare: str = ""  # A command that runs first, to its end.
    device: str = ""  # A device that runs meanwhile, if not the one that lbverbs-run starts.
    pairs: int = 1  # How many copies of the commands run at once. The figures are their means.
    pilot: int = 0  # If set, a run of this count shows whether `count` would take too long.
    hugepages: int = 0  # How many must be free.

    @property
    def bytes_in_use(self) -> int:
        return self.size if self.working_set is None else self.working_set


def parse_bench(output: str) -> Metrics:
    (result,) = json.loads(output)["results"]
    if result["errors"]:
        raise Failure(f"{result['errors']} requests failed")
    if "latency_ns" in result:
        return {f"{name}_ns": result["latency_ns"][name] for name in ("p50", "mean", "p99", "p999")}
    return {name: result[name] for name in (RATE, MEMCPY, WIRE_BOUND) if result.get(name)}


def parse_last_json(output: str) -> Metrics:
    return dict(json.loads(re.findall(r"^\{.*", output, re.M)[-1]))


def last_numbers(output: str) -> list[float]:
    rows = re.findall(r"^[ \t]*\d[\d.,\t ]+$", output, re.M)
    return [float(word) for word in rows[-1].replace(",", " ").split()]


def parse_ucx_rate(output: str) -> Metrics:
    return {RATE: last_numbers(output)[7]}


def parse_ucx_latency(output: str) -> Metrics:
    _, median, _, mean = last_numbers(output)[:4]
    return {"p50_ns": median * 1e3, "mean_ns": mean * 1e3}


def parse_perftest_rate(output: str) -> Metrics:
    return {RATE: last_numbers(output)[4] * 1e6}


def parse_perftest_latency(output: str) -> Metrics:
    median, mean, _, p99, p999 = (value * 1e3 for value in last_numbers(output)[4:])
    return {"p50_ns": median, "mean_ns": mean, "p99_ns": p99, "p999_ns": p999}


def parse_libfabric(output: str) -> Metrics:
    microseconds = float(output.split()[-2])
    return {"mean_ns": microseconds * 1e3, RATE: 1e6 / microseconds}


def parse_pingpong(output: str) -> Metrics:
    return {"mean_ns": float(re.findall(r"([\d.]+) usec/iter", output)[0]) * 1e3}


def bench(series: str, op: str, size: int, options: str = "", cpus: str = "{a},{b}",
          working_set: Optional[int] = None) -> Measurement:
    return Measurement(f"lbverbs {series}", size, (
        f"dpdk-lbverbs -l {cpus} --no-pci -- --bench {op} --size {size} --duration {{seconds}} "
        f"--json {options}".strip(),), parse_bench, working_set=working_set)


def mixed_writes(sizes: tuple[int, ...], options: str) -> Measurement:
    mix = ",".join(f"write:{size}:1" for size in sizes)
    return Measurement("lbverbs write, wire, mixed sizes", sum(sizes) // len(sizes), (
        f"dpdk-lbverbs -l {{a}},{{b}} --no-pci -- --mix {mix} --duration {{seconds}} --json "
        f"{options}",), parse_bench, working_set=max(sizes))


def perftest(tool: str, size: int, count: int, mapped: bool) -> Measurement:
    option, latency = " --map-memory" if mapped else "", tool.endswith("_lat")
    server = (f"{ON_BOTH} lbverbs-run{option} {tool} -F -s {size} -n {{n}} "
              f"-p {{port}}{'' if latency else ' -N'}")
    commands = (server, server + " 127.0.0.1")
    if latency:
        return Measurement(tool + option, size, commands, parse_perftest_latency, count,
                           pilot=count // 100)
    # Small messages take turns over a page.
    return Measurement(tool + option, size, commands, parse_perftest_rate, count,
                       working_set=max(size, 4 * KIB), pilot=count // 100)


def on_the_wire(run: Measurement, mtu: int) -> Measurement:
    return dataclasses.replace(
        run, series=f"{run.series}, wire, MTU {mtu}",
        device=f"{ON_BOTH} dpdk-lbverbs --no-pci -- --path wire --mtu {mtu}")


def on_shared_files(run: Measurement) -> Measurement:
    server, client = run.commands
    return dataclasses.replace(
        run, series=f"{run.series} --mmap",
        prepare=f"truncate -s {4 * run.size} {{shm}}/server {{shm}}/client",
        commands=(server + " --mmap={shm}/server", client + " --mmap={shm}/client"))


def on_hugepages(run: Measurement) -> Measurement:
    return dataclasses.replace(
        run, series=f"{run.series} --use_hugepages", hugepages=2,
        commands=tuple(command + " --use_hugepages" for command in run.commands))


def pingpong(series: str, cpus: str, pairs: int, events: bool) -> Measurement:
    option = " -e" if events else ""
    server = f"taskset -c {cpus} lbverbs-run ibv_rc_pingpong{option} -g 0 -s 8 -n {{n}} -p {{port}}"
    return Measurement(f"ibv_rc_pingpong{option}, {series}", 8, (server, server + " 127.0.0.1"),
                       parse_pingpong, 100_000, "ibv_rc_pingpong's time is a whole round trip.",
                       pairs=pairs, pilot=100)


def allreduce(tcp: bool) -> Measurement:
    mpirun = "mpirun --allow-run-as-root -np 4 --oversubscribe --bind-to none"
    if tcp:
        series = "TCP, yielding"
        command = (f"{mpirun} --mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include lo "
                   "--mca mpi_yield_when_idle 1")
    else:
        series = "UCX on lbverbs"
        command = (f"lbverbs-run --stats {COUNTERS} {mpirun} --mca pml ucx --mca btl self "
                   "--mca pml_ucx_tls any --mca pml_ucx_devices any "
                   "-x UCX_TLS=rc_verbs,ud_verbs,self -x UCX_NET_DEVICES=lbv0:1")
    return Measurement(f"Open MPI allreduce, four ranks, {series}", 8,
                       (f"{ON_BOTH} {command} ./allreduce {{seconds}}",), parse_last_json,
                       prepare="mpicc -O2 -o allreduce {sources}/allreduce.c")


def threads(mode: str, count: int) -> Measurement:
    size = 0 if mode == "empty-cq" else KIB
    return Measurement(f"lbverbs-threads {mode} {count}", size,
                       (f"{ON_BOTH} lbverbs-run lbverbs-threads {mode} {count} {{seconds}}",),
                       json.loads, working_set=size * count if mode == "own" else size)


def ucx(test: str, size: int, count: int, tcp: bool = False) -> Measurement:
    transports = "UCX_TLS=tcp UCX_NET_DEVICES=lo" if tcp else "UCX_TLS=posix,cma,self"
    both = f"env {transports} ucx_perftest -t {test} -s {size} -n {{n}} -w 100 -f -v -p {{port}}"
    note = "UCX's put is a bare store, with no key check and no completion."
    return Measurement(f"UCX {test}, {'TCP' if tcp else 'shared memory'}", size,
                       (both + " -c {a}", both + " -c {b} 127.0.0.1"),
                       parse_ucx_latency if test.endswith("_lat") else parse_ucx_rate, count,
                       note if "put" in test else "", pilot=count // 100)


def libfabric(size: int, count: int) -> Measurement:
    both = f"fi_pingpong -p shm -e rdm -S {size} -I {{n}}"
    return Measurement("libfabric shm ping-pong", size,
                       (f"taskset -c {{a}} {both} -B {{port}}",
                        f"taskset -c {{b}} {both} -P {{port}} 127.0.0.1"), parse_libfabric, count,
                       "libfabric's tool keeps one message in flight, and gives only a mean.")


def limit(series: str, size: int, name: str) -> Measurement:
    return Measurement(series, size, (f"{ON_BOTH} lbverbs-limits {name}",), json.loads)


def streaming(op: str, size: int) -> Measurement:
    return bench(op, op, size, "--batch 32" if size <= 4 * KIB else "")


def ucx_streaming(test: str, size: int) -> Measurement:
    return ucx(test, size, min(5_000_000, (4 << 30) // size))
