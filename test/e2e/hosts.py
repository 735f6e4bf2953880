# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Hosts in network namespaces of the test's own, which need no privilege."""

import pathlib
import shutil

from harness import wait_for

AF_PACKET = "net_af_packet0,iface=cable"


class Host:
    """A network namespace. It shares the user namespace of `beside`, so a veth can join them.

    enter: the words that run a command in it. device: its Device, after start_device().
    """

    def __init__(self, box, beside=None):
        self.box = box
        self.device = None
        unshare = [*beside.enter, "unshare", "-n"] if beside else ["unshare", "-Urn"]
        holder = box.start([*unshare, "sh", "-c", "echo up; exec sleep infinity"])
        holder.wait_for_output("up")
        self.pid = holder.pid
        self.enter = ["nsenter", "-t", self.pid, "-U", "-n", "--preserve-credentials"]
        self.ip("link set lo up")

    def ip(self, *commands):
        script = self.box.write(f"ip-{self.pid}", "\n".join(commands) + "\n")
        return self.box.run([*self.enter, "ip", "-batch", script]).stdout

    def start_device(self, vdev, address, *options, eal=()):
        self.device = self.box.device("--port", vdev.split(",")[0], "--ip", address, *options,
                                      eal=["--vdev", vdev, *eal], wrapper=self.enter)

    def start(self, command):
        """Start a verbs program on the host's device."""
        return self.device.start([*self.enter, *command])

    def is_listening(self):
        """Tell whether any TCP socket listens here."""
        tables = pathlib.Path(f"/proc/{self.pid}/net").glob("tcp*")
        return any(line.split()[3] == "0A" for table in tables
                   for line in table.read_text().splitlines())


def two_hosts(box):
    """Two hosts, whose kernels are 10.0.0.1 and 10.0.0.2 on a veth that each calls `cable`."""
    first = Host(box)
    second = Host(box, beside=first)
    first.ip(f"link add name cable type veth peer name cable netns {second.pid}")
    for number, host in enumerate((first, second), 1):
        host.ip(f"address add 10.0.0.{number}/24 dev cable", "link set cable mtu 9000 up")
    return first, second


def memif(box, role):
    return f"net_memif0,role={role},socket={box.dir}/memif.sock,socket-abstract=no"


class Network:
    """Hosts host1, host2, ... on a bridge with an MTU of 1500, and a user with no capability.

    Host N has 10.0.0.N/24 and fd00::N/64 on `cable`, and its `user` holds the words that run a
    command as that user. The hosts share /tmp, where `sockets` is the user's default directory.
    """

    SUBNET = "10.0.0.0/24"

    def __init__(self, box, count):
        self.box = box
        self.switch = Host(box)
        self.switch.ip("link add name bridge type bridge", "link set bridge up")
        # No other test, and nobody else, has this user's directory.
        self.uid = 1_000_000_000 + self.switch.pid
        self.sockets = pathlib.Path(f"/tmp/lbverbs-{self.uid}")
        self.hosts = [self._add_host(number) for number in range(1, count + 1)]
        for host in self.hosts:
            wait_for(lambda: "state UP" in host.ip("link show cable"), "the link")

    def _add_host(self, number):
        host = Host(self.box, beside=self.switch)
        self.switch.ip(f"link add name port{number} type veth peer name cable netns {host.pid}",
                       f"link set port{number} master bridge up")
        host.address = f"10.0.0.{number}"
        host.ip(f"address add {host.address}/24 dev cable",
                f"address add fd00::{number}/64 dev cable nodad", "link set cable mtu 1500 up")
        holder = self.box.start([*host.enter, "unshare", "--uts", "sh", "-ec", f"""
            hostname host{number}
            exec unshare --map-user={self.uid} --map-group={self.uid} \
                sh -c 'echo up; exec sleep infinity'"""])
        holder.wait_for_output("up")
        host.user = [*host.enter, "nsenter", "-t", holder.pid, "-u", "-U", "--preserve-credentials",
                     "env", "-u", "LBVERBS_SOCKET"]
        return host

    def start(self, host, command, ip=SUBNET, options=(), **start_args):
        """Start `lbverbs-run --port udp --ip IP OPTIONS COMMAND` as the user."""
        return self.box.start([*host.user, self.box.tree.run, "--port", "udp", "--ip", ip,
                               *options, *command], **start_args)

    def wait_until_unused(self):
        wait_for(lambda: not list(self.sockets.glob("*.sock")), "the engines to end")

    def close(self):
        shutil.rmtree(self.sockets, ignore_errors=True)
