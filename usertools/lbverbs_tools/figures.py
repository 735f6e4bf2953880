# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The names of what result files measure, and how such figures are written."""

from typing import Optional

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
RATE, BANDWIDTH = "msgs_per_sec", "bytes_per_sec"
MEMCPY, WIRE_BOUND = "memcpy_bytes_per_sec", "wire_bound_bytes_per_sec"
LIMITS = {MEMCPY: "memcpy", WIRE_BOUND: "two copies and two CRCs"}


def size_text(size: float) -> str:
    for unit, name in ((GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB")):
        if size >= unit and size % unit == 0:
            return f"{size / unit:.0f} {name}"
    return f"{size:.0f} B"


def value_text(value: Optional[float], metric: str, bits: bool = False) -> str:
    if value is None:
        return ""
    if metric.endswith(BANDWIDTH) and bits:
        return f"{value * 8e-9:.2f} Gbit/s" if value >= 1.25e7 else f"{value * 8e-6:.2f} Mbit/s"
    if metric.endswith(BANDWIDTH):
        return f"{value / 1e9:.2f} GB/s" if value >= 1e8 else f"{value / 1e6:.2f} MB/s"
    if metric == RATE:
        return f"{value / 1e6:.2f} M/s" if value >= 1e5 else f"{value / 1e3:.2f} k/s"
    if metric.endswith("_ns"):
        return f"{value:.0f} ns" if value < 1e3 else f"{value / 1e3:.2f} \N{MICRO SIGN}s"
    return f"{value:.2f} %" if metric == "cpu_percent" else f"{value:.0f}"
