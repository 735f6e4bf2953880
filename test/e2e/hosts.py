# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Hosts in network namespaces of the test's own, which need no privilege."""

import pathlib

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
