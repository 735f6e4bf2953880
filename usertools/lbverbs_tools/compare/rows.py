# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""What is compared with what, and the targets."""

import dataclasses
from typing import Iterator, Optional

from lbverbs_tools.compare.measurements import (Measurement, bench, libfabric, limit, perftest,
                                                streaming, ucx, ucx_streaming)
from lbverbs_tools.figures import BANDWIDTH, KIB, MEMCPY, MIB, RATE, WIRE_BOUND


@dataclasses.dataclass(frozen=True)
class Figure:
    measurement: Measurement
    metric: str


@dataclasses.dataclass(frozen=True)
class Row:
    """A figure, divided by its reference if it has one.

    The floor is the least that a release must do, and the goal is what tuning aims at. For times,
    both are upper bounds.
    """

    name: str
    figure: Figure
    reference: Optional[Figure] = None
    floor: Optional[float] = None
    goal: Optional[float] = None


def own_limit(name: str, run: Measurement, bound: str, floor: Optional[float], goal: float) -> Row:
    return Row(name, Figure(run, BANDWIDTH), Figure(run, bound), floor, goal)


def versus(name: str, metric: str, ours: Measurement, peer: Measurement,
           floor: Optional[float] = None, goal: Optional[float] = None) -> Row:
    return Row(name, Figure(ours, metric), Figure(peer, metric), floor, goal)


def builtin_rows() -> Iterator[Row]:
    write, tag = streaming("write", 64), ucx_streaming("tag_bw", 64)
    yield versus("write-64", RATE, write, ucx_streaming("ucp_put_bw", 64), 1, 2.5)
    yield versus("send-64", RATE, streaming("send", 64), tag, goal=4)
    yield own_limit("write-64k", streaming("write", 64 * KIB), MEMCPY, 0.85, 0.95)
    yield own_limit("write-1M", streaming("write", MIB), MEMCPY, None, 0.95)
    for name, size in (("64k", 64 * KIB), ("1M", MIB)):
        run = bench("write, 512 MiB working set", "write", size, "--working-set 512M")
        yield own_limit(f"write-{name}-uncached", run, MEMCPY, None, 0.95)
    yield versus("write-latency", "p50_ns", bench("write, to completion", "write", 8, "--latency"),
                 limit("cache line between the cores", 64, "cache-line"), goal=4)
    options = "--batch 32 --colocate"
    yield versus("colocate", RATE, bench("write, colocated on two lcores", "write", 64, options),
                 bench("write, colocated on one lcore", "write", 64, options, "{a}"), goal=1.8)
    yield versus("qps-1024", RATE, bench("write, 1,024 QPs", "write", 64, "--batch 32 --qps 1024"),
                 write, goal=0.6)
    wire = "--path wire --mtu 4096"
    yield own_limit("wire-64k", bench("write, wire", "write", 64 * KIB, wire), WIRE_BOUND,
                    0.7, 0.85)
    yield versus("wire-64", RATE, bench("write, wire", "write", 64, wire + " --batch 32"), tag,
                 0.6, 1.5)
    idle = Measurement("lbverbs idle", 0, ("dpdk-lbverbs -l {a},{b} --no-pci -- --idle sleep",),
                       None)
    yield Row("idle", Figure(idle, "cpu_percent"), floor=1)


def perftest_rows() -> Iterator[Row]:
    tag = ucx_streaming("tag_bw", 64 * KIB)
    yield versus("perftest-64k-mapped", BANDWIDTH, perftest("ib_write_bw", 64 * KIB, 400_000, True),
                 tag, 3, 4)
    yield versus("perftest-64k", BANDWIDTH, perftest("ib_write_bw", 64 * KIB, 100_000, False),
                 tag, 0.55, 1)
    yield versus("perftest-64-mapped", RATE, perftest("ib_write_bw", 64, 10_000_000, True),
                 ucx_streaming("tag_bw", 64), goal=2)
    tcp = ucx("tag_lat", 8, 50_000, tcp=True)
    for op in ("write", "send"):
        for mapped, goal in ((True, 0.6), (False, 0.85)):
            name = f"perftest-{op}-lat{'-mapped' if mapped else ''}"
            run = perftest(f"ib_{op}_lat", 8, 50_000, mapped)
            yield versus(name, "p50_ns", run, tcp, 1, goal)
            yield Row(f"{name}-tail", Figure(run, "p99_ns"), Figure(run, "p50_ns"), goal=5)


def context_rows() -> Iterator[Row]:
    yield Row("ucx-latency", Figure(ucx("tag_lat", 8, 200_000), "p50_ns"))
    yield Row("libfabric-latency", Figure(libfabric(8, 200_000), "mean_ns"))
    yield Row("libfabric-64k", Figure(libfabric(64 * KIB, 50_000), BANDWIDTH))
    yield Row("crc", Figure(limit("CRC-32", 4 * KIB, "crc"), BANDWIDTH))


def sweep_rows() -> Iterator[Row]:
    for op, test in (("write", "ucp_put_bw"), ("send", "tag_bw")):
        for size in (8, 64, 512, 4 * KIB, 64 * KIB, MIB):
            yield versus(f"sweep-{op}-{size}", BANDWIDTH, streaming(op, size),
                         ucx_streaming(test, size))


USUAL_ROWS = [*builtin_rows(), *perftest_rows(), *context_rows()]
ALL_ROWS = [*USUAL_ROWS, *sweep_rows()]


def figures_of(row: Row) -> list[Figure]:
    return [row.figure] + ([row.reference] if row.reference else [])
