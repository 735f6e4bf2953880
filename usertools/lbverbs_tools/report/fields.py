# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The fields of a row: what each holds, what people call it, and how its values are written."""

import dataclasses
import enum
import json
from typing import Any

from lbverbs_tools.figures import BANDWIDTH, LIMITS, RATE, size_text


class Kind(enum.Enum):
    WORD = enum.auto()
    SWITCH = enum.auto()
    COUNT = enum.auto()
    SIZE = enum.auto()
    MESSAGE_RATE = enum.auto()
    BYTE_RATE = enum.auto()
    BIT_RATE = enum.auto()
    NANOSECONDS = enum.auto()
    REAL = enum.auto()
    SHARE = enum.auto()
    LIST = enum.auto()
    HISTOGRAM = enum.auto()


@dataclasses.dataclass(frozen=True)
class Field:
    kind: Kind
    title: str  # For an axis.
    label: str = ""  # For a legend, with {} for the value. Default: the name and the value.
    off: Any = None  # The value that an empty cell stands for.
    off_label: str = ""


#: In the order in which they name a curve.
CONDITIONS = {
    "op": Field(Kind.WORD, "Operation", "{}"),
    "mix": Field(Kind.WORD, "Mix", "{}", "none", "no mix"),
    "qp_type": Field(Kind.WORD, "QP type", "{}"),
    "path": Field(Kind.WORD, "Path", "{} path"),
    "pattern": Field(Kind.WORD, "Pattern", "{}"),
    "cc": Field(Kind.WORD, "Congestion control", "{}", "none", "no congestion control"),
    "recovery": Field(Kind.WORD, "Recovery", "{} recovery"),
    "size": Field(Kind.SIZE, "Message size", "{}"),
    "qps": Field(Kind.COUNT, "QPs", "{} QPs"),
    "rate": Field(Kind.MESSAGE_RATE, "Offered load", "{} offered", 0, "not paced"),
    "drop": Field(Kind.SHARE, "Frame loss", "{} loss", 0, "no loss"),
    "reorder": Field(Kind.SHARE, "Frames reordered", "{} reordered", 0, "none reordered"),
    "dup": Field(Kind.SHARE, "Frames duplicated", "{} duplicated", 0, "none duplicated"),
    "corrupt": Field(Kind.SHARE, "Frames corrupted", "{} corrupted", 0, "none corrupted"),
    "delay_us": Field(Kind.COUNT, "Delay (\N{MICRO SIGN}s)", "{} \N{MICRO SIGN}s delay", 0),
    "devices": Field(Kind.COUNT, "Devices", "{} devices"),
    "mtu": Field(Kind.COUNT, "MTU (bytes)", "MTU {}"),
    "depth": Field(Kind.COUNT, "Requests in flight on each QP"),
    "batch": Field(Kind.COUNT, "Requests in a post call"),
    "signal_every": Field(Kind.COUNT, "Requests for each completion", "signal every {}"),
    "working_set": Field(Kind.SIZE, "Working set", "working set {}"),
    "idle_qps": Field(Kind.COUNT, "Idle QPs", "{} idle QPs", 0),
    "srq": Field(Kind.SWITCH, "SRQ", "SRQ", False, "no SRQ"),
    "inline": Field(Kind.SIZE, "Inline limit", "inline {}", 0, "not inline"),
    "sge": Field(Kind.COUNT, "SGEs in a request", "{} SGEs"),
    "bidirectional": Field(Kind.SWITCH, "Both directions", "both directions", False,
                           "one direction"),
    "ack_timeout": Field(Kind.COUNT, "ACK timeout (exponent)", "ACK timeout {}"),
    "latency": Field(Kind.SWITCH, "One request in flight", "one in flight", False, "streaming"),
    "verify": Field(Kind.SWITCH, "Verification", "verified", False, "not verified"),
    "link_rate": Field(Kind.BIT_RATE, "Link rate", "{} link", 0, "no link"),
    "queue": Field(Kind.SIZE, "Switch queue", "{} queue"),
    "ecn": Field(Kind.SIZE, "ECN threshold", "ECN from {}", 0, "no ECN"),
    "ecn_max": Field(Kind.SIZE, "Upper ECN threshold"),
    "ecn_pmax": Field(Kind.SHARE, "Marking probability at the upper threshold"),
    "pfc": Field(Kind.SWITCH, "PFC", "PFC", False, "no PFC"),
    "dcqcn": Field(Kind.WORD, "DCQCN's parameters", off="default"),
    "seed": Field(Kind.COUNT, "Seed"),
    "like": Field(Kind.WORD, "Likeness", off="none"),
    "port": Field(Kind.WORD, "Port", off="none", off_label="no port"),
    "vlan": Field(Kind.COUNT, "VLAN", "VLAN {}", 0, "no VLAN"),
    "peer": Field(Kind.WORD, "Peer", off="none", off_label="no peer"),
    "pcap": Field(Kind.WORD, "Capture", off="none", off_label="no capture"),
    "fail": Field(Kind.WORD, "Injected failures", off="none", off_label="no failures"),
    "damage": Field(Kind.COUNT, "Damaged message", off=0, off_label="no damage"),
    "workers": Field(Kind.COUNT, "Workers", "{} workers"),
    "generators": Field(Kind.COUNT, "Generators", "{} generators"),
    "colocate": Field(Kind.SWITCH, "Colocated", "colocated", False, "not colocated"),
    "idle": Field(Kind.WORD, "Idle workers"),
    "pinned": Field(Kind.SWITCH, "Pinned", "pinned", False, "not pinned"),
    "hugepages": Field(Kind.SWITCH, "Hugepages", "hugepages", False, "no hugepages"),
    "cpu": Field(Kind.WORD, "CPU", "{}"),
    "version": Field(Kind.WORD, "Version", "lbverbs {}"),
    "dpdk": Field(Kind.WORD, "DPDK", "{}"),
    "duration": Field(Kind.REAL, "Duration (s)", "for {} s"),
    "warmup": Field(Kind.REAL, "Warm-up (s)", "{} s of warm-up"),
    "repeat": Field(Kind.COUNT, "Repeats", "{} repeats"),
    "file": Field(Kind.WORD, "File", "{}"),
    "date": Field(Kind.WORD, "Date", "{}"),
}

P50, P99, P999, MEAN, MAX = (f"latency_{name}_ns" for name in ("p50", "p99", "p999", "mean", "max"))
HISTOGRAM, OFFERED = "latency_histogram", "offered_msgs_per_sec"
#: The share of requests that are no slower than each.
PERCENTILES = {"latency_min_ns": 0, P50: 0.5, "latency_p90_ns": 0.9, P99: 0.99, P999: 0.999,
               "latency_p9999_ns": 0.9999, MAX: 1}

FIGURES = {
    RATE: Field(Kind.MESSAGE_RATE, "Message rate"),
    BANDWIDTH: Field(Kind.BYTE_RATE, "Bandwidth", "payload"),
    **{name: Field(Kind.BYTE_RATE, f"Limit: {text}", f"limit: {text}")
       for name, text in LIMITS.items()},
    **{name: Field(Kind.NANOSECONDS, f"{100 * share:g}th-percentile latency",
                   f"{100 * share:g}th percentile") for name, share in PERCENTILES.items()},
    "latency_min_ns": Field(Kind.NANOSECONDS, "Least latency", "least"),
    P50: Field(Kind.NANOSECONDS, "Median latency", "median"),
    MEAN: Field(Kind.NANOSECONDS, "Mean latency", "mean"),
    MAX: Field(Kind.NANOSECONDS, "Greatest latency", "greatest"),
    HISTOGRAM: Field(Kind.HISTOGRAM, "Latency"),
    OFFERED: Field(Kind.MESSAGE_RATE, "Offered load in all"),
    "repeats": Field(Kind.LIST, "Message rate"),
    "flows": Field(Kind.LIST, "Bandwidth of a sender"),
    "fairness": Field(Kind.REAL, "Fairness (Jain's index)"),
    "senders": Field(Kind.COUNT, "Senders"),
    "spread": Field(Kind.SHARE, "Spread of the repeats"),
    "seconds": Field(Kind.REAL, "Time (s)"),
    "cpu_percent": Field(Kind.REAL, "CPU time (%)"),
    "memcpy_lcores": Field(Kind.COUNT, "Lcores that timed memcpy"),
    "messages": Field(Kind.COUNT, "Messages"),
    "warmup_messages": Field(Kind.COUNT, "Messages of the warm-up"),
    "errors": Field(Kind.COUNT, "Errors"),
    "unsent": Field(Kind.COUNT, "Requests left unsent"),
    "unfinished": Field(Kind.COUNT, "Requests left unfinished"),
    "lost": Field(Kind.COUNT, "Messages lost"),
    "retransmits": Field(Kind.COUNT, "Retransmits"),
    "switch_drops": Field(Kind.COUNT, "Frames dropped"),
    "switch_pauses": Field(Kind.COUNT, "Pauses"),
}
FIELDS = {**CONDITIONS, **FIGURES}

SHORT_NAMES = {
    "bandwidth": BANDWIDTH, "goodput": BANDWIDTH, "throughput": BANDWIDTH, "offered": OFFERED,
    "memcpy": "memcpy_bytes_per_sec", "wire_bound": "wire_bound_bytes_per_sec", "loss": "drop",
    "offered_rate": "rate", "bench": "op",
    "median": P50, "p99.9": P999, "p99.99": "latency_p9999_ns",
    **{name.split("_")[1]: name for name in (*PERCENTILES, MEAN)},
    **{name.removeprefix("latency_"): name for name in (*PERCENTILES, MEAN)},
}
ACRONYMS = ("rc", "uc", "ud", "dcqcn")


def plain(value: Any) -> str:
    """Text from a result file, safe for a terminal."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)


def spelled(name: str) -> str:
    """A name as a heading or an option has it, as the rows have it."""
    return plain("_".join(name.lower().replace("-", " ").split()))


def field_of(name: str) -> Field:
    """A later version, or a spreadsheet, may have added the column."""
    return FIELDS.get(name) or Field(Kind.REAL, name)


def number_text(value: float) -> str:
    return f"{value:.0f}" if value == int(value) else f"{value:.6g}"


def with_prefix(value: float) -> str:
    unit, prefix = next(pair for pair in ((1e9, "G"), (1e6, "M"), (1e3, "k"), (1, ""))
                        if value >= pair[0] or pair[0] == 1)
    return f"{number_text(value / unit)} {prefix}"


def setting_text(name: str, value: Any) -> str:
    """A condition's value, with its unit."""
    if value is None:
        return ""
    if isinstance(value, str):
        return value.upper() if name in ("qp_type", "cc") and value in ACRONYMS else value
    if isinstance(value, bool):
        return "on" if value else "off"
    kind = field_of(name).kind
    if kind == Kind.SIZE:
        return size_text(value)
    if kind == Kind.SHARE:
        return f"{100 * value:.6g}%"
    if unit := {Kind.BIT_RATE: "bit/s", Kind.MESSAGE_RATE: "/s"}.get(kind):
        return with_prefix(value) + unit if value else "none"
    return number_text(value)


def setting_label(name: str, value: Any) -> str:
    """The same in words that need no heading."""
    field = field_of(name)
    if value is None:
        return ""
    if value == field.off and field.off_label:
        return field.off_label
    if not field.label:
        return f"{name} {setting_text(name, value)}"
    one = value == 1 and field.kind == Kind.COUNT
    return (field.label.removesuffix("s") if one else field.label).format(setting_text(name, value))
