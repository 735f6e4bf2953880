# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""From two samples of a device to lines of text."""

import collections
import dataclasses
import time
from typing import Any, Iterable, Iterator, Optional

from lbverbs_tools.telemetry import Fields, Telemetry, printable

BAR_WIDTH = 20
ERRORS_SHOWN = 3
#: Counters that are shown only once something has gone wrong.
TROUBLES = ("flushes", "retransmits", "rnr_naks", "dropped_requests", "cq_overruns", "icrc_errors",
            "tx_waits", "tx_drops", "rx_overruns", "rx_short", "rx_malformed")


class Sample:
    """What the device says at one time."""

    def __init__(self, telemetry: Telemetry, earlier: Optional["Sample"] = None):
        self.info = telemetry.ask("info")
        self.stats = telemetry.ask("stats")
        self.time = time.monotonic()
        self.workers = telemetry.listing("workers")
        self.qps = telemetry.listing("qp/list")
        self.clients = {client["client"]: client
                        for client in telemetry.listing("clients").values()}
        self.devices = telemetry.listing("devices")
        self.resources = telemetry.ask("resources")
        #: Of the last error that was read, by device.
        self.serials: dict[str, int] = dict(earlier.serials) if earlier else {}
        errors: list[Fields] = list(earlier.errors) if earlier else []
        for name in (device["device"] for device in self.devices.values()):
            for error in telemetry.listing("errors", self.serials.get(name, 0) + 1, name).values():
                self.serials[name] = error["serial"]
                errors.append({**error, "device": name})
        errors.sort(key=lambda error: int(error["uptime_ms"]))
        self.errors: list[Fields] = errors[-ERRORS_SHOWN:]


def gain(old: Fields, new: Fields, counter: str) -> int:
    """A counter that went back was cleared, or belongs to a new object."""
    now, before = int(new[counter]), int(old.get(counter, 0))
    return now - before if now >= before else now


def scaled(value: float, unit: str = "") -> str:
    for factor, letter in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= factor:
            return f"{value / factor:.2f} {letter}{unit}"
    return f"{value:.0f} {unit}".rstrip()


@dataclasses.dataclass
class Line:
    text: str
    heading: bool = False


def table(columns: dict[str, str], rows: Iterable[list[Any]], room: int) -> list[Line]:
    """Lay out a blank line, the headings and as many rows as fit in `room` lines."""
    def line(cells: Iterable[Any]) -> str:
        return " ".join(format(str(cell), spec) for cell, spec in zip(cells, columns.values()))

    lines = [Line(line(row)) for row in rows]
    room = max(room - 2, 1)
    if len(lines) > room:
        lines[room - 1:] = [Line(f"  and {len(lines) - room + 1} more")]
    return [Line(""), Line(line(columns), heading=True), *lines]


class View:
    """The lines that show what happened between two samples."""

    def __init__(self, old: Sample, new: Sample):
        self.old, self.new = old, new
        self.seconds = new.time - old.time
        self.qp_gains = {number: tuple(gain(old.qps.get(number, {}), qp, counter)
                                       for counter in ("messages", "bytes"))
                         for number, qp in new.qps.items()}

    def rates(self, messages: int, size: int) -> list[str]:
        return [scaled(messages / self.seconds), scaled(size / self.seconds, "B")]

    def summary(self) -> list[Line]:
        info, stats = self.new.info, self.new.stats
        minutes, seconds = divmod(info["uptime_ms"] // 1000, 60)
        messages, size = self.rates(gain(self.old.stats, stats, "messages"),
                                    gain(self.old.stats, stats, "bytes"))
        troubles = "".join(f"  {name} {stats[name]}" for name in TROUBLES if stats[name])
        devices = list(self.new.devices.values())
        names, ports = info["device"], f"port {info['port_state']}"
        if len(devices) > 1:
            down = [device["device"] for device in devices if device["port_state"] != "up"]
            names += f" to {devices[-1]['device']}"
            ports = f"down: {','.join(down)}" if down else "ports up"
        return [
            Line(f"{names}  pid {info['pid']}  up {minutes // 60}:{minutes % 60:02}:"
                 f"{seconds:02}  {ports}  {info['path']} path  "
                 f"MTU {info['mtu']}  idle {info['idle']}", heading=True),
            Line(f"{messages} messages/s  {size}/s  in all {scaled(stats['messages'])}  "
                 f"errors {stats['errors']}{troubles}"),
            Line("  ".join(f"{kind} {count}" for kind, count in self.new.resources.items()))]

    def worker_rows(self) -> Iterator[list[Any]]:
        for number, worker in self.new.workers.items():
            busy, messages, size, bursts, items, sleeps = (
                gain(self.old.workers.get(number, {}), worker, counter) for counter in (
                    "busy_cycles", "messages", "bytes", "bursts", "burst_items", "sleeps"))
            # idle_cycles will not do: a worker counts a sleep only when that ends.
            share = min(busy / (self.seconds * self.new.info["tsc_hz"]), 1)
            bar = f"[{'|' * round(share * BAR_WIDTH):{BAR_WIDTH}}] {share:4.0%}"
            yield [number, "colocated" if messages and not worker["busy_cycles"] else bar,
                   *self.rates(messages, size), f"{items / bursts:.1f}" if bursts else "-",
                   scaled(sleeps / self.seconds)]

    def client_rows(self) -> Iterator[list[Any]]:
        messages: dict[int, int] = collections.Counter()
        size: dict[int, int] = collections.Counter()
        for key, qp in self.new.qps.items():
            messages[qp.get("client", -1)] += self.qp_gains[key][0]
            size[qp.get("client", -1)] += self.qp_gains[key][1]
        for number, client in sorted(self.new.clients.items(), key=lambda item: -messages[item[0]]):
            yield [number, client["pid"], client["name"],
                   "mapped" if client["map_memory"] else client["memory"],
                   *self.rates(messages[number], size[number]), client["qp"], client["mr"]]

    def qp_rows(self) -> Iterator[list[Any]]:
        for number in sorted(self.new.qps, key=self.qp_gains.__getitem__, reverse=True):
            qp = self.new.qps[number]
            client = self.new.clients.get(qp.get("client", -1), {})
            yield [number, qp["type"], qp["state"], client.get("name", "-"),
                   *self.rates(*self.qp_gains[number]), qp["errors"]]

    def lines(self, height: int) -> list[Line]:
        rates = {"MESSAGES/S": ">10", "BYTES/S": ">10"}
        several = len(self.new.devices) > 1
        errors = [Line(f"{error['device']}: " * several + error["text"])
                  for error in self.new.errors]
        errors = [Line(""), Line("LATEST ERRORS", heading=True), *errors] if errors else []
        lines = self.summary()
        lines += table({"WORKER": ">7", "BUSY": "<33", **rates, "BURST": ">6", "SLEEPS/S": ">8"},
                       self.worker_rows(), max((height - len(lines) - len(errors)) // 3, 4))
        lines += table({"CLIENT": ">7", "PID": ">8", "NAME": "<16", "MEMORY": "<7", **rates,
                        "QPS": ">6", "MRS": ">8"},
                       self.client_rows(), (height - len(lines) - len(errors)) // 2)
        lines += table({"QP": ">11" if several else ">7", "TYPE": "<8", "STATE": "<7",
                        "CLIENT": "<16", **rates, "ERRORS": ">6"},
                       self.qp_rows(), height - len(lines) - len(errors))
        return [Line(printable(line.text), line.heading) for line in lines + errors]


def views(telemetry: Telemetry, first: Sample) -> Iterator[View]:
    old = first
    while True:
        new = Sample(telemetry, old)
        yield View(old, new)
        old = new
