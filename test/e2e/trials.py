# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""What the tests of memory and reliability share. test/reliability holds their verbs program.

usertools/lbverbs-soak selects the long form of each test through the variables below.
"""

import contextlib
import os
import pathlib
import re
import subprocess
import time

LONG = os.environ.get("LBVERBS_SOAK") == "1"
SEED = int(os.environ.get("LBVERBS_SEED", "1"))
SCALE = float(os.environ.get("LBVERBS_SOAK_SCALE", "1"))
DEADLINE = 900 * max(SCALE, 1) if LONG else 60
MODES = {"default": [], "map_memory": ["--map-memory"]}
TWO_WORKERS = ["--lcores", f"(0-2)@({','.join(map(str, sorted(os.sched_getaffinity(0))))})"]
KIB = 1024
MIB = 1024 * KIB


def repeats(short, long):
    """How often to repeat something random."""
    return max(short, round(long * SCALE)) if LONG else short


def command(box, *words):
    return [box.tree.build / "test/reliability/trial", *words]


def start(device, *words, mode="default", seed=SEED, wrapper=(), options=()):
    """Start a trial. It goes on from each of its pauses at resume() or finish()."""
    return device.start([*wrapper, *command(device.box, *words)], env={"LBVERBS_SEED": seed},
                        run_options=[*MODES[mode], *options], stdin=subprocess.PIPE)


def figures_of(process):
    return {name: int(value) for name, value in re.findall(r"^(\w+)=(\d+)$", process.stdout, re.M)}


def resume(process):
    process.popen.stdin.write(b"\n")
    process.popen.stdin.flush()


def finish(process):
    """Let a trial run to a successful end, and return its figures."""
    process.popen.stdin.close()
    return figures_of(process.wait(deadline=DEADLINE))


def run(device, *words, **start_args):
    return finish(start(device, *words, **start_args))


def show(**figures):
    """Print figures, which lbverbs-soak passes on."""
    print("\n   ", ", ".join(f"{name} {value}" for name, value in figures.items()), flush=True)


@contextlib.contextmanager
def bystander(device, mode="default", pause_us=1000):
    """Keep a verified stream running through the `with` block. It must see no error."""
    stream = start(device, "stream", pause_us, mode=mode)
    stream.wait_for_output("streaming")
    yield stream
    assert stream.status is None, f"{stream}\n{device.process}"
    show(bystander_messages=finish(stream)["messages"])


def size_of(pid, field):
    """Return a field of a process's status, in bytes."""
    status = pathlib.Path(f"/proc/{pid}/status").read_text()
    return int(re.search(rf"^{field}:\s+(\d+)", status, re.M)[1]) * KIB


def resident(pid):
    return size_of(pid, "VmRSS")


def allocated(device):
    """Return the bytes in the device's two heaps.

    Resident memory would hide a leak: it rises for a while anyway, as new ids reach more pages of
    the device's tables.
    """
    maps = pathlib.Path(f"/proc/{device.process.pid}/maps").read_text()
    libc_heap = sum(int(end, 16) - int(start, 16)
                    for start, end in re.findall(r"^(\w+)-(\w+) .*\[heap\]$", maps, re.M))
    return libc_heap + device.telemetry("/eal/heap_info,0")["Alloc_size"]


def descriptors(device):
    """Return what the device has open, but for telemetry, which closes just after it answers."""
    proc = pathlib.Path(f"/proc/{device.process.pid}")
    targets = []
    for link in (proc / "fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            targets.append(os.readlink(link))
    # The table has every program's sockets, and a path may hold any byte.
    table = (proc / "net/unix").read_text(errors="replace")
    paths = {f"socket:[{inode}]": path
             for inode, path in re.findall(r"^\w+: (?:\w+ +){5}(\d+)(.*)", table, re.M)}
    return [target for target in targets if not target.startswith("socket:")
            or "telemetry" not in paths.get(target, "telemetry")]


def holdings(device):
    """Return what the device holds that must return exactly to its earlier amount."""
    maps = pathlib.Path(f"/proc/{device.process.pid}/maps").read_text().splitlines()
    # The tree that stands in for /sys is opened once, for the first client that asks for it.
    return {"descriptors": sum(not target.endswith(".sysfs") for target in descriptors(device)),
            "shared mappings": sum(line.split()[1].endswith("s") for line in maps),
            "heap blocks": device.telemetry("/eal/heap_info,0")["Alloc_count"],
            **device.resources()}


@contextlib.contextmanager
def leaving_nothing(device):
    """Check that the device, unused before the `with` block, gives back all that it took in it."""
    for mode in MODES:
        run(device, "mixed_stream", 0, mode=mode)
    device.wait_until_unused()
    before = holdings(device)
    yield
    device.wait_until_unused()
    end = time.monotonic() + 10
    while excess := {name: count - before[name] for name, count in holdings(device).items()
                     if count > before[name]}:
        assert time.monotonic() < end, f"the device still holds {excess}"
        time.sleep(0.02)
