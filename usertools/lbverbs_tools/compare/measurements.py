# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The command lines of lbverbs and its peers, and how to read their output."""

import dataclasses
import json
import re
from typing import Callable, Optional

from lbverbs_tools.figures import KIB, MEMCPY, RATE, WIRE_BOUND

Metrics = dict[str, float]


class Failure(Exception):
    """A measurement gave no figure."""


@dataclasses.dataclass(frozen=True)
class Measurement:
    """One command line, or a server's and a client's.

    In them, {a} and {b} are the CPUs, {port} is a free port, {n} is `count` and {seconds} is 1.
    """

    series: str
    size: int
    commands: tuple[str, ...]
    parse: Optional[Callable[[str], Metrics]]  # None: time the command while it idles.
    count: int = 0
    note: str = ""


def parse_bench(output: str) -> Metrics:
    (result,) = json.loads(output)["results"]
    if result["errors"]:
        raise Failure(f"{result['errors']} requests failed")
    if "latency_ns" in result:
        return {f"{name}_ns": result["latency_ns"][name] for name in ("p50", "mean", "p99", "p999")}
    return {name: result[name] for name in (RATE, MEMCPY, WIRE_BOUND) if result.get(name)}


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


def bench(series: str, op: str, size: int, options: str = "", cpus: str = "{a},{b}") -> Measurement:
    return Measurement(f"lbverbs {series}", size, (
        f"dpdk-lbverbs -l {cpus} --no-pci -- --bench {op} --size {size} --duration {{seconds}} "
        f"--json {options}".strip(),), parse_bench)


def perftest(tool: str, size: int, count: int, mapped: bool) -> Measurement:
    option, latency = " --map-memory" if mapped else "", tool.endswith("_lat")
    server = (f"taskset -c {{a}},{{b}} lbverbs-run{option} {tool} -F -s {size} -n {{n}} "
              f"-p {{port}}{'' if latency else ' -N'}")
    return Measurement(tool + option, size, (server, server + " 127.0.0.1"),
                       parse_perftest_latency if latency else parse_perftest_rate, count)


def ucx(test: str, size: int, count: int, tcp: bool = False) -> Measurement:
    transports = "UCX_TLS=tcp UCX_NET_DEVICES=lo" if tcp else "UCX_TLS=posix,cma,self"
    both = f"env {transports} ucx_perftest -t {test} -s {size} -n {{n}} -w 100 -f -v -p {{port}}"
    note = "UCX's put is a bare store, with no key check and no completion."
    return Measurement(f"UCX {test}, {'TCP' if tcp else 'shared memory'}", size,
                       (both + " -c {a}", both + " -c {b} 127.0.0.1"),
                       parse_ucx_latency if test.endswith("_lat") else parse_ucx_rate, count,
                       note if "put" in test else "")


def libfabric(size: int, count: int) -> Measurement:
    both = f"fi_pingpong -p shm -e rdm -S {size} -I {{n}}"
    return Measurement("libfabric shm ping-pong", size,
                       (f"taskset -c {{a}} {both} -B {{port}}",
                        f"taskset -c {{b}} {both} -P {{port}} 127.0.0.1"), parse_libfabric, count,
                       "libfabric's tool keeps one message in flight, and gives only a mean.")


def limit(series: str, size: int, name: str) -> Measurement:
    return Measurement(series, size, (f"taskset -c {{a}},{{b}} lbverbs-limits {name}",), json.loads)


def streaming(op: str, size: int) -> Measurement:
    return bench(op, op, size, "--batch 32" if size <= 4 * KIB else "")


def ucx_streaming(test: str, size: int) -> Measurement:
    return ucx(test, size, min(10_000_000, (8 << 30) // size))
