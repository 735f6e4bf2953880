# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Finding a device, and asking it over DPDK's telemetry socket."""

import argparse
import json
import os
import pathlib
import socket
import time
import urllib.parse
from typing import Any, Iterator, Optional

SOCKET_NAME = "dpdk_telemetry.v2"
USUAL_PREFIX = "lbverbs"
GREETING_SIZE = 1024
RETRY_SECONDS, RETRY_PAUSE = 2, 0.05
Fields = dict[str, Any]
#: By number, or by DEVICE/NUMBER in a list over several devices.
Items = dict[str, Fields]


class Unreachable(OSError):
    """The text names the cause and the fix."""


def printable(text: str) -> str:
    """Clients choose their own names, which must not command a terminal."""
    return "".join(c if c.isprintable() else "?" for c in text)


def whole_strings(fields: Fields) -> Fields:
    """Undo the device's ways around DPDK's short ASCII strings: KEY_more and KEY_escaped."""
    for key in sorted((key for key in fields if key.endswith("_more")), key=len, reverse=True):
        fields[key.removesuffix("_more")] += fields.pop(key)
    for key in [key for key in fields if key.endswith("_escaped")]:
        fields[key.removesuffix("_escaped")] = os.fsdecode(
            urllib.parse.unquote_to_bytes(fields.pop(key)))
    return fields


class Telemetry:
    """One connection. Calls raise OSError; after a TimeoutError it can still be used."""

    def __init__(self, path: pathlib.Path, reply_seconds: float):
        self.path = path
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.socket.settimeout(reply_seconds)
        self.reply_size = GREETING_SIZE
        self.is_greeted = False
        #: A message is on its way: the greeting, or the reply to a question that timed out.
        self.is_owed = True
        try:
            self.socket.connect(str(path))
        except OSError:
            self.close()
            raise

    def close(self) -> None:
        self.socket.close()

    def receive(self) -> Any:
        message = self.socket.recv(self.reply_size)
        self.is_owed = False
        try:
            reply = json.loads(message.decode(errors="replace"), object_hook=whole_strings)
        except ValueError:
            raise ConnectionResetError from None
        if not self.is_greeted:
            self.reply_size, self.is_greeted = reply["max_output_len"], True
        return reply

    def ask_once(self, command: str) -> Any:
        if self.is_owed:
            self.receive()
        self.socket.send(f"/lbverbs/{command}".encode(), socket.MSG_NOSIGNAL)
        self.is_owed = True
        (value,) = self.receive().values()
        return value

    def ask(self, command: str) -> Fields:
        """The reply is null while a process is between two engines, as a sweep may be."""
        end = time.monotonic() + RETRY_SECONDS
        while not isinstance(value := self.ask_once(command), dict):
            if time.monotonic() > end:
                raise ConnectionResetError
            time.sleep(RETRY_PAUSE)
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


def add_device_options(parser: argparse.ArgumentParser) -> None:
    """The options that a Finder takes."""
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--socket", metavar="PATH", default=os.environ.get("LBVERBS_SOCKET"),
                       help="the device that serves this socket (default: $LBVERBS_SOCKET, "
                       "else your usual device, else the only one)")
    which.add_argument("-f", "--file-prefix", metavar="PREFIX",
                       help="the device with this EAL file prefix")


class Finder:
    """Finds the device that the options name, as often as it is asked to."""

    def __init__(self, options: argparse.Namespace, reply_seconds: float):
        self.prefix: Optional[str] = options.file_prefix
        self.served: Optional[str] = None if self.prefix else options.socket
        self.reply_seconds = reply_seconds
        #: DPDK 22.11 never counts out a client that left before its greeting, so these stay open.
        self.silent: dict[pathlib.Path, Telemetry] = {}

    def paths(self) -> list[pathlib.Path]:
        """The usual device comes first."""
        if self.prefix:
            return [directory / self.prefix / SOCKET_NAME for directory in runtime_directories()]
        return sorted((path for directory in runtime_directories()
                       for path in directory.glob(f"{USUAL_PREFIX}*/{SOCKET_NAME}")),
                      key=lambda path: path.parent.name)

    def try_once(self, path: pathlib.Path) -> Optional[Telemetry]:
        """None if the wanted device is not there. BlockingIOError if DPDK refuses a client."""
        try:
            telemetry = self.silent.pop(path, None) or Telemetry(path, self.reply_seconds)
        except BlockingIOError:
            raise
        except OSError:
            return None
        try:
            served = telemetry.ask("info")["socket"]
            if not self.served or os.path.realpath(served) == os.path.realpath(self.served):
                return telemetry
        except TimeoutError:
            self.silent[path] = telemetry
            raise Unreachable(f"the device at {path.parent} does not answer: is it stopped?")
        except OSError:
            if not telemetry.is_greeted:
                telemetry.close()
                raise BlockingIOError from None
        telemetry.close()
        return None

    def connect(self, path: pathlib.Path) -> Optional[Telemetry]:
        """DPDK counts a closed connection out only when its thread gets to run, so try again."""
        end = time.monotonic() + RETRY_SECONDS
        while True:
            try:
                return self.try_once(path)
            except BlockingIOError:
                if time.monotonic() > end:
                    raise Unreachable(f"the device at {path.parent} takes no more telemetry "
                                      "clients: DPDK serves 10, so end one of them") from None
                time.sleep(RETRY_PAUSE)

    def candidates(self, troubles: list[Unreachable]) -> Iterator[Telemetry]:
        for path in self.paths():
            try:
                if telemetry := self.connect(path):
                    yield telemetry
            except Unreachable as trouble:
                troubles.append(trouble)

    def find(self) -> Telemetry:
        """Return the one connection that stays open, or raise Unreachable."""
        found: list[Telemetry] = []
        troubles: list[Unreachable] = []
        for telemetry in self.candidates(troubles):
            if self.prefix or self.served or telemetry.path.parent.name == USUAL_PREFIX:
                return telemetry
            found.append(telemetry)
        if len(found) == 1 and not troubles:
            return found[0]
        for telemetry in found:
            telemetry.close()
        if troubles:
            raise troubles[0]
        if found:
            raise Unreachable("several devices are running: give --file-prefix with one of "
                              + ", ".join(telemetry.path.parent.name for telemetry in found))
        wanted = f"serves {self.served}" if self.served else \
            f"has the prefix {self.prefix}" if self.prefix else "answers"
        raise Unreachable(f"no device {wanted} in {' or '.join(map(str, runtime_directories()))}: "
                          "start dpdk-lbverbs, or give its --file-prefix")
