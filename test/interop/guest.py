# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""A QEMU guest with Debian's kernel and a Soft-RoCE device, which runs commands from a pipe."""

import itertools
import pathlib
import re
import shlex
import shutil
import subprocess
import tempfile

#: What the guest loads, each after those that it needs.
MODULES = ("virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci failover "
           "net_failover virtio_net crc32_generic udp_tunnel ip6_udp_tunnel configfs ib_core "
           "ib_uverbs ib_cm iw_cm rdma_cm rdma_ucm rdma_rxe").split()
INIT = """#!/busybox sh
/busybox mkdir -p /applets /dev /proc /sys
/busybox --install -s /applets
export PATH=/programs:/applets
mount -t devtmpfs none /dev; mount -t proc none /proc; mount -t sysfs none /sys
ulimit -l unlimited
for module in {modules}; do insmod /modules/$module.ko; done
ip link set lo up
ip link set eth0 up
echo 0 >/proc/sys/net/ipv6/conf/eth0/accept_dad
for address in {addresses}; do ip address add $address dev eth0; done
rdma link add rxe0 type rxe netdev eth0
stty -echo -onlcr
echo guest ready
while read -r line; do eval "$line" </dev/null; done
"""


def output_of(*command, **run_args):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **run_args).stdout


def fetch_kernel(cache):
    """Keep the distribution's kernel, its MODULES and busybox in `cache`. Install nothing."""
    if (cache / "vmlinuz").exists():
        return
    (cache / "modules").mkdir(parents=True, exist_ok=True)
    kernel = re.search(r"Depends: (linux-image\S+)",
                       output_of("apt-cache", "depends", "linux-image-amd64"))[1]
    with tempfile.TemporaryDirectory() as name:
        scratch = pathlib.Path(name)
        output_of("apt-get", "download", "-o", "APT::Sandbox::User=root", kernel, "busybox-static",
                  cwd=scratch)
        for package in list(scratch.glob("*.deb")):
            output_of("dpkg-deb", "-x", package, scratch)
        for module in scratch.rglob("*.ko"):
            if module.stem in MODULES:
                shutil.copy(module, cache / "modules")
        shutil.copy(next(scratch.glob("**/bin/busybox")), cache)
        shutil.copy(next(scratch.glob("boot/vmlinuz-*")), cache / "vmlinuz")


def pack_initramfs(cache, programs, addresses, archive):
    """Put this system's programs, their libraries and the rxe provider in a cpio archive."""
    provider = next(pathlib.Path("/usr/lib").glob("*/libibverbs/librxe-*.so"))
    libraries = re.findall(r"(/\S+) \(0x", output_of("ldd", provider, *programs))
    # glibc loads this one when a thread is cancelled.
    libraries.append(provider.parents[1] / "libgcc_s.so.1")
    with tempfile.TemporaryDirectory() as name:
        root = pathlib.Path(name)
        copies = {root / "programs" / pathlib.Path(path).name: path for path in programs}
        for path in (*libraries, provider, "/etc/libibverbs.d/rxe.driver"):
            copies[root / str(path).lstrip("/")] = path
        for target, source in copies.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, target)
        shutil.copytree(cache / "modules", root / "modules")
        shutil.copy(cache / "busybox", root)
        (root / "init").write_text(INIT.format(modules=" ".join(MODULES),
                                               addresses=" ".join(addresses)))
        (root / "init").chmod(0o755)
        with archive.open("wb") as file:
            names = "\n".join(str(path.relative_to(root)) for path in root.rglob("*"))
            subprocess.run([cache / "busybox", "cpio", "-o", "-H", "newc"], cwd=root, check=True,
                           input=names.encode(), stdout=file, stderr=subprocess.DEVNULL)


class Guest:
    """The guest, whose eth0 is the tap device `cable` of a Host. It is emulated, and so slow."""

    def __init__(self, host, cache, programs, addresses):
        archive = host.box.write("initramfs", b"")
        pack_initramfs(cache, [shutil.which("rdma"), *programs], addresses, archive)
        self._serials = itertools.count()
        self.process = host.box.start(
            [*host.enter, "qemu-system-x86_64", "-accel", "tcg", "-cpu", "max", "-m", 512,
             "-nodefaults", "-display", "none", "-no-reboot", "-serial", "stdio",
             "-nic", "tap,ifname=cable,script=no,downscript=no,model=virtio-net-pci",
             "-kernel", host.box.write("vmlinuz", (cache / "vmlinuz").read_bytes()),
             "-initrd", archive, "-append", "console=ttyS0 quiet panic=-1"],
            stdin=subprocess.PIPE, bufsize=0)
        self.process.wait_for_output("guest ready", deadline=300)

    def start(self, command):
        """Start a command in the background, and return a ticket for wait()."""
        ticket = next(self._serials)
        line = shlex.join(str(word) for word in command)
        self.process.popen.stdin.write(
            f"({line} >/{ticket} 2>&1; s=$?; echo '<{ticket}>'; cat /{ticket}; "
            f"echo \"</{ticket} $s>\") &\n".encode())
        return ticket

    def wait(self, ticket):
        """Wait for the command to succeed, and return its output."""
        result = self.process.wait_until(
            lambda: re.search(rf"<{ticket}>\s(.*)</{ticket} (\d+)>", self.process.stdout, re.S),
            "a command in the guest")
        assert result[2] == "0", f"status {result[2]} in the guest\n{self.process}"
        return result[1]

    def run(self, command):
        return self.wait(self.start(command))

    def wait_until(self, condition):
        """Wait until a shell command succeeds."""
        self.run(["sh", "-c", f"until {condition}; do usleep 50000; done"])
