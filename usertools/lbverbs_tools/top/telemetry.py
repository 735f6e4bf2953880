# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Finding a device, and asking it over DPDK's telemetry socket."""

import contextlib
import json
import os
import pathlib
import socket
from typing import Any, Optional

from lbverbs_tools.command import fail

SOCKET_NAME = "dpdk_telemetry.v2"
REPLY_SECONDS = 10
Fields = dict[str, Any]
#: By number, or by DEVICE/NUMBER in a list over several devices.
Items = dict[str, Fields]


class Telemetry:
    """A connection to a device. Every call raises OSError once the device is gone."""

    def __init__(self, path: pathlib.Path):
        self.prefix = path.parent.name
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.socket.settimeout(REPLY_SECONDS)
        self.socket.connect(str(path))
        self.reply_size = 1024
        self.reply_size = self.receive()["max_output_len"]
        self.served_socket = self.ask("info")["socket"]

    def receive(self) -> Any:
        reply = self.socket.recv(self.reply_size)
        if not reply:
            raise ConnectionResetError
        return json.loads(reply.decode(errors="replace"))

    def ask(self, command: str) -> Fields:
        self.socket.send(f"/lbverbs/{command}".encode(), socket.MSG_NOSIGNAL)
        (value,) = self.receive().values()
        if not isinstance(value, dict):
            raise ConnectionResetError
        return value

    def listing(self, command: str, first: int = 0, device: str = "") -> Items:
        items: Items = {}
        while True:
            page = self.ask(f"{command},{device}/{first}" if device else f"{command},{first}")
            items.update(page.get("items", {}))
            if not (first := page["next"]):
                return items


def runtime_directories() -> list[pathlib.Path]:
    """Where DPDK's EAL puts it, then where dpdk-lbverbs has it go if that cannot be written."""
    if chosen := os.environ.get("RUNTIME_DIRECTORY"):
        return [pathlib.Path(chosen, "dpdk")]
    bases = ["/var/run" if os.getuid() == 0 else None, os.environ.get("XDG_RUNTIME_DIR"), "/tmp",
             os.environ.get("TMPDIR")]
    return list(dict.fromkeys(pathlib.Path(os.path.realpath(base), "dpdk")
                              for base in bases if base))


def find_device(prefix: Optional[str], client_socket: Optional[str]) -> Telemetry:
    directories = runtime_directories()
    paths = [directory / prefix / SOCKET_NAME for directory in directories] if prefix else \
        sorted((path for directory in directories
                for path in directory.glob(f"lbverbs*/{SOCKET_NAME}")),
               key=lambda path: path.parent.name)
    devices = []
    for path in paths:
        with contextlib.suppress(OSError):
            devices.append(Telemetry(path))
    if client_socket and not prefix:
        devices = [device for device in devices
                   if os.path.realpath(device.served_socket) == os.path.realpath(client_socket)]
    if not devices:
        fail(f"no device {f'serves {client_socket}' if client_socket and not prefix else 'answers'}"
             f" in {' or '.join(map(str, directories))}: start dpdk-lbverbs, or give its "
             "--file-prefix")
    if len(devices) > 1 and not prefix and devices[0].prefix != "lbverbs":
        fail("several devices are running: give --file-prefix with one of "
             + ", ".join(device.prefix for device in devices))
    return devices[0]
