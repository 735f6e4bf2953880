# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""From a device's telemetry to Prometheus's metrics.

No metric has a series that is the sum of others, so sum() over any label is right.
"""

import threading
from typing import Callable, Iterator, Optional

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from lbverbs_tools.telemetry import Fields, Finder, Telemetry, Unreachable

Rows = dict[str, Fields]

#: Of /lbverbs/port/stats. The rest of that is among the counters.
PORT_COUNTERS = {"rx_bytes": "Payload bytes that reached the port, on either path.",
                 "tx_bytes": "Payload bytes that left the port, on either path."}
WORKER_COUNTERS = {"messages": "Send-queue requests that the worker completed without error.",
                   "bytes": "Payload bytes of the worker's requests.",
                   "errors": "Requests that failed on the worker, flushes apart.",
                   "bursts": "The worker's visits to a QP that found work.",
                   "burst_items": "The requests, or segments of them, in the worker's bursts.",
                   "sleeps": "Times that the worker went to sleep."}
WORKER_TIMES = {"busy": "Time that the worker spent in turns that did work.",
                "idle": "Time that the worker spent without work, asleep too."}
#: For the meanings that lean on the one before, in the device's list.
MEANINGS = {"bytes": "payload bytes of the send-queue requests completed without error"}


def family(kind: type[CounterMetricFamily] | type[GaugeMetricFamily], name: str, meaning: str,
           label: str, values: dict[str, float]) -> Metric:
    metric = kind(f"lbverbs_{name}", meaning, labels=[label])
    for key, value in values.items():
        metric.add_metric([key], value)
    return metric


def column(rows: Rows, field: str, divisor: float = 1) -> dict[str, float]:
    return {key: row[field] / divisor for key, row in rows.items()}


def engine_metrics(info: Fields) -> Iterator[Metric]:
    labels = ("version", "path", "idle")
    about = GaugeMetricFamily("lbverbs_info", "The engine's version and how it was started.",
                              labels=labels)
    about.add_metric([info[label] for label in labels], 1)
    yield about
    yield GaugeMetricFamily("lbverbs_uptime_seconds", "Time since the engine was created.",
                            info["uptime_ms"] / 1000)


def device_metrics(telemetry: Telemetry) -> Iterator[Metric]:
    devices = {device["device"]: device for device in telemetry.listing("devices").values()}

    def ask_each(command: str) -> Rows:
        return {name: telemetry.ask(f"{command},{name}") for name in devices}

    stats, ports = ask_each("stats"), ask_each("port/stats")
    for name, meaning in {**telemetry.ask("counters"), **MEANINGS}.items():
        yield family(CounterMetricFamily, name, f"{meaning[0].upper()}{meaning[1:]}.", "device",
                     column(stats, name))
    for name, meaning in PORT_COUNTERS.items():
        yield family(CounterMetricFamily, name, meaning, "device", column(ports, name))
    yield family(GaugeMetricFamily, "port_up", "Whether the device's port is active.", "device",
                 {name: device["port_state"] == "up" for name, device in devices.items()})
    objects = GaugeMetricFamily("lbverbs_objects", "Live objects, without the device's own.",
                                labels=["device", "kind"])
    for name, counts in ask_each("resources").items():
        for kind, count in counts.items():
            objects.add_metric([name, kind], count)
    yield objects


def worker_metrics(workers: Rows, tsc_hz: int) -> Iterator[Metric]:
    for name, meaning in WORKER_COUNTERS.items():
        yield family(CounterMetricFamily, f"worker_{name}", meaning, "worker",
                     column(workers, name))
    for name, meaning in WORKER_TIMES.items():
        yield family(CounterMetricFamily, f"worker_{name}_seconds", meaning, "worker",
                     column(workers, f"{name}_cycles", tsc_hz))


def read_metrics(telemetry: Telemetry) -> list[Metric]:
    info = telemetry.ask("info")
    return [*engine_metrics(info), *device_metrics(telemetry),
            *worker_metrics(telemetry.listing("workers"), info["tsc_hz"])]


class DeviceCollector(Collector):
    """Asks the device at each scrape, over one connection. `say` hears of each change of state."""

    def __init__(self, finder: Finder, say: Callable[[str], None]):
        self.finder, self.say = finder, say
        self.lock = threading.Lock()
        self.telemetry: Optional[Telemetry] = None
        self.state = ""

    def read(self) -> list[Metric]:
        if self.telemetry is not None:
            try:
                return read_metrics(self.telemetry)
            except TimeoutError:
                raise
            except OSError:
                # It may have been started again since the last scrape.
                self.telemetry.close()
                self.telemetry = None
        self.telemetry = self.finder.find()
        return read_metrics(self.telemetry)

    def collect(self) -> list[Metric]:
        with self.lock:
            metrics = []
            try:
                metrics, state = self.read(), "the device is up"
            except Unreachable as error:
                state = str(error)
            except TimeoutError:
                state = "the device does not answer: is it stopped?"
            except OSError:
                state = "the device has ended, or is of an older release"
            if state != self.state:
                self.state = state
                self.say(state)
        return [GaugeMetricFamily("lbverbs_up", "Whether the device answered this scrape.",
                                  bool(metrics)), *metrics]
