# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The drop-in libibverbs and the device's socket. The C programs are in test/dropin."""

import errno
import os
import re
import signal
import socket
import struct
import subprocess

import pytest

from harness import PYTHON

#: Prints what the functions that take no object give. It needs no device.
HELPERS = """
import ctypes
library = ctypes.CDLL("libibverbs.so.1")
for name, count in ("node_type", 9), ("port_state", 7), ("event_type", 20), ("wc_status", 25):
    function = getattr(library, f"ibv_{name}_str")
    function.restype = ctypes.c_char_p
    print([function(value) for value in range(-1, count)])
for rate in range(-1, 23):
    mbps, multiple = library.ibv_rate_to_mbps(rate), library.ibv_rate_to_mult(rate)
    print(mbps, multiple, library.mbps_to_ibv_rate(mbps), library.mult_to_ibv_rate(multiple))
for name in "ah_attr_from", "qp_attr_from", "path_rec_from", "path_rec_to":
    to = ctypes.create_string_buffer(256)
    getattr(library, f"ibv_copy_{name}_kern")(to, bytes(range(256)))
    print(to.raw.hex())
for name, size in (b"ostype", 6), (b"ostype", 5), (b"absent", 9):
    length = library.ibv_read_sysfs_file(b"/proc/sys/kernel", name, to, ctypes.c_size_t(size))
    print(length, length > 0 and to.value)
"""

LOAD_AS_NCCL_DOES = """
import ctypes
from ctypes import c_char_p, c_void_p
dlvsym = ctypes.CDLL(None).dlvsym
dlvsym.restype, dlvsym.argtypes = c_void_p, [c_void_p, c_char_p, c_char_p]
library = ctypes.CDLL("libibverbs.so.1")
def call(name, result, argument):
    address = dlvsym(library._handle, name, b"IBVERBS_1.1")
    return ctypes.CFUNCTYPE(result, c_void_p)(address)(argument)
devices = call(b"ibv_get_device_list", ctypes.POINTER(c_void_p), None)
print(call(b"ibv_get_device_name", c_char_p, devices[0]).decode())
print(call(b"ibv_wc_status_str", c_char_p, 0).decode())
"""


def program(tree, name):
    return tree.build / "test/dropin" / name


def exports(library):
    """Return the default symbols as {name: version}, and the version nodes."""
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return dict(re.findall(r" (\w+)@@(\S+)", listing)), set(re.findall(r" A (\S+)", listing))


def test_exports_include_the_systems(tree):
    ours, our_nodes = exports(tree.build / "lib/ibverbs/libibverbs.so.1")
    theirs, their_nodes = exports(tree.build / "lib/ibverbs/libibverbs-system.so.1")
    public = {name: version for name, version in theirs.items() if "PRIVATE" not in version}
    assert our_nodes >= their_nodes
    assert ours.items() >= public.items() and len(public) > 70


def test_helpers_answer_as_the_systems_do(device):
    command = [PYTHON, "-c", HELPERS]
    assert device.run(command).stdout == device.box.run(command).stdout


def test_dlopen_and_dlvsym_find_the_device(device):
    assert device.run([PYTHON, "-c", LOAD_AS_NCCL_DOES]).stdout == "lbv0\nsuccess\n"


@pytest.mark.parametrize("name", ["events", "extended", "newer", "concurrency", "refusals",
                                  "mishaps", "paging"])
def test_program(tree, device, name):
    with device.counting() as counters:
        result = device.run([program(tree, name)])
    said = [line for line in result.stderr.splitlines() if line.startswith("lbverbs:")]
    assert [line for line in said if "open files" not in line] == []
    assert counters["messages"] > 0
    device.wait_until_unused()


def test_valgrind_finds_nothing(tree, device):
    with device.counting() as counters:
        device.run(["valgrind", "--error-exitcode=9", "--leak-check=full",
                    program(tree, "extended")])
    assert counters["messages"] > 0


def test_explain_gives_reasons_with_values(tree, device):
    text = device.run([program(tree, "refusals")], run_options=["--explain"]).stderr
    for line in (r"QP \d+ wr_id 7 RDMA_WRITE: .*rkey 0x[0-9a-f]+",
                 r"QP \d+ wr_id 9 SEND: .*RESET",
                 r"modify QP \d+ RESET to INIT: .*IBV_QP_PORT",
                 r"register MR: .* 1 bytes at 0x[0-9a-f]+ .*writable",
                 r"destroy CQ: .*",
                 r"ibv_reg_dmabuf_mr\(\) is not supported"):
        assert len(re.findall(f"^lbverbs: {line}", text, re.MULTILINE)) == 1, f"{line}\n{text}"
    assert 1 <= text.count("receive slots are in use") < 10


def test_the_error_log_has_the_providers_lines(tree, device):
    device.run([program(tree, "refusals")])
    page = device.telemetry("/lbverbs/errors")
    log = str(page["items"])
    while page["next"]:
        page = device.telemetry(f"/lbverbs/errors,{page['next']}")
        log += str(page["items"])
    assert "wr_id 7 RDMA_WRITE" in log and "wr_id 9 SEND" in log


def test_no_device_is_one_line(box):
    result = box.run(["ibv_devices"], env={"LD_LIBRARY_PATH": box.tree.build / "lib/ibverbs"})
    assert "lbv0" not in result.stdout
    (line,) = result.stderr.splitlines()
    assert str(box.env["LBVERBS_SOCKET"]) in line and "lbverbs-run" in line


def held_by(device):
    """Return the device's descriptors and shared mappings, but for telemetry's sockets."""
    pid = device.process.pid
    with open(f"/proc/{pid}/maps") as maps:
        files = [line.split(None, 5)[5] for line in maps if "memfd:" in line]
    for name in os.listdir(f"/proc/{pid}/fd"):
        try:
            files.append(os.readlink(f"/proc/{pid}/fd/{name}"))
        except FileNotFoundError:
            continue
    return sorted(file for file in files if not file.startswith("socket:"))


def test_a_killed_client_leaves_nothing(tree, device):
    device.wait_until_unused()
    before = held_by(device)
    client = device.start([program(tree, "survivor")])
    client.wait_for_output("ready")
    assert device.resources()["qp"] == 6
    assert len(held_by(device)) > len(before)
    client.close()
    device.wait_until_unused()
    assert held_by(device) == before


def test_a_client_outlives_a_killed_device(box):
    device = box.device()
    client = device.start([program(box.tree, "survivor")])
    client.wait_for_output("ready")
    device.process.signal(signal.SIGKILL)
    client.wait()


def test_a_device_without_descriptors_says_so_and_recovers(box):
    device = box.device()
    pid = device.process.pid
    environment = {**device.env, "LD_LIBRARY_PATH": box.tree.build / "lib/ibverbs"}
    lowest = max(int(name) for name in os.listdir(f"/proc/{pid}/fd")) + 1
    for limit in range(lowest, lowest + 20):
        box.run(["prlimit", f"--pid={pid}", f"--nofile={limit}:"])
        result = box.run(["ibv_devinfo"], env=environment, status=None, deadline=20)
        if result.status == 0:
            break
        assert "ulimit -n" in result.stderr, result
    assert limit > lowest and "lbv0" in result.stdout
    device.wait_until_unused()
    device.stop()


def test_another_version_is_told_so(device):
    script = """
import socket, sys
with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
    connection.connect(sys.argv[1])
    connection.send(bytes(8))
    print(connection.recv(1024).hex(), len(connection.recv(1024)))
"""
    reply, after = device.box.run([PYTHON, "-c", script, device.socket]).stdout.split()
    _, status, reason = struct.unpack_from("Ii240s", bytes.fromhex(reply))
    assert status == -errno.EPROTO
    assert b"another release" in reason
    assert after == "0"


def test_a_path_in_other_use_is_left_alone(box):
    notes = box.write("notes", "keep me")
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(str(box.dir / "other.sock"))
        other.listen()
        for path, cause in ((notes, "no socket"), (box.dir / "other.sock", "already listens")):
            result = box.run([box.tree.app, "--no-pci", "--", "--socket", path], status=1)
            assert cause in result.stderr
    assert notes.read_text() == "keep me"
    assert (box.dir / "other.sock").is_socket()
    assert not list(box.dir.glob("*.lock"))
