# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""What lib/preload shows in /sys and /dev, and what it leaves alone."""

import json
import os
import re
import signal

import harness
from harness import PYTHON, wait_for

DEVICE = "/sys/class/infiniband/lbv0"
PORT = f"{DEVICE}/ports/1"
NODE = "/dev/infiniband/uverbs_lbv0"


def python(device, script, *arguments):
    return device.run([PYTHON, "-c", script, *arguments]).stdout


def look_up(runner, tree, directory):
    """Call every replaced function on directory/fw_ver; return the errno of each."""
    return json.loads(runner.run([PYTHON, tree.root / "test/stack/look_up.py", directory]).stdout)


def test_shell_tools_see_the_device(device):
    result = device.run(["sh", "-ec", f"""
        ls /sys/class/infiniband
        ls /dev/infiniband/
        ls {DEVICE}/device/net/
        cat /sys/class/infiniband_verbs/*/ibdev {PORT}/state {PORT}/link_layer
        cat //sys/./class//infiniband/lbv0/ports/1/gids/0
        cat {DEVICE}/device/net/lo/ifindex
        grep -r RoCE {PORT}/gid_attrs/types/0
        find {DEVICE} -name pkeys
        realpath {PORT}/gids/..
        test -c {NODE} -a -r {NODE} -a -w {NODE}
        ls -lR /sys/class/infiniband /dev/infiniband >/dev/null"""])
    assert result.stdout.splitlines() == [
        "lbv0", "uverbs_lbv0", "lo", "lbv0", "4: ACTIVE", "Ethernet",
        "0000:0000:0000:0000:0000:ffff:7f00:0001", "1", "RoCE v2", f"{PORT}/pkeys", PORT]
    assert result.stderr == ""


def test_files_agree_with_the_verbs(device):
    python(device, """if True:
        import pathlib, socket, sys
        from pyverbs.device import Context
        context = Context(name="lbv0")
        port, attr = context.query_port(1), context.query_device()
        def read(name):
            return pathlib.Path(sys.argv[1], name).read_text().removesuffix("\\n")
        assert read("fw_ver") == attr.fw_version
        guid = bytes.fromhex(read("node_guid").replace(":", ""))
        assert int.from_bytes(guid, sys.byteorder) == attr.node_guid
        assert int(read("ports/1/cap_mask"), 16) == port.port_cap_flags
        assert int(read("ports/1/phys_state").split(":")[0]) == port.phys_state
        assert (port.active_width, port.active_speed) == (2, 32)
        assert read("ports/1/rate") == "100 Gb/sec (4X EDR)"
        for index in range(port.gid_tbl_len):
            assert read(f"ports/1/gids/{index}") == context.query_gid(1, index).gid
        used = context.query_gid_table(port.gid_tbl_len)
        assert len(list(pathlib.Path(sys.argv[1]).glob("ports/1/gid_attrs/types/*"))) == len(used)
        for entry in used:
            name = read(f"ports/1/gid_attrs/ndevs/{entry.gid_index}")
            assert socket.if_nametoindex(name) == entry.ndev_ifindex""", DEVICE)


def test_every_function_finds_the_device(device, tree):
    errors = look_up(device, tree, DEVICE)
    assert not any(errors.values()), errors
    exports = device.box.run(["nm", "-D", "--defined-only", "--without-symbol-versions",
                              tree.build / "lib/preload/liblbverbs-preload.so"]).stdout
    rereading = {"read", "__read_chk", "pread", "pread64", "fseek", "rewind"}
    sockets = {"socket", "bind", "getsockname", "__recvfrom_chk"}
    others = r"ibv_|_ibv_|\w+_to_ibv_|rdma_|r(?!e[aw])|rread|dl|exec|posix_spawn|mlx5dv_"
    assert set(re.findall(rf" T (?!{others})(\w+)", exports)) == {*errors, *rereading, *sockets}


def test_other_paths_behave_as_before(device, tree):
    present = device.box.write("fw_ver", "1").parent
    for directory in (present, ".", "/sys/class/infiniband/lbv00", "/sys/class/infinibandx/lbv0"):
        assert look_up(device, tree, directory) == look_up(device.box, tree, directory)
    python(device, """if True:
        import ctypes, errno, os
        libc = ctypes.CDLL(None, use_errno=True)
        assert libc.open(None, 0) == -1 and ctypes.get_errno() == errno.EFAULT
        os.umask(0)
        for path, flags in ("new", os.O_CREAT), (".", os.O_TMPFILE):
            assert os.fstat(os.open(path, flags | os.O_RDWR, 0o653)).st_mode & 0o777 == 0o653""")


def test_other_paths_cost_no_system_call(device):
    def calls(files):
        paths = ["/dev/null", "fw_ver", "/sys/class/net/lo/mtu"]
        command = ["strace", "-qq", "cat", *paths * files]
        return [len(runner.run(command).stderr.splitlines()) for runner in (device, device.box)]

    device.box.write("fw_ver", "1")
    (few_with, few_without), (many_with, many_without) = calls(1), calls(20)
    assert many_with - few_with == many_without - few_without


def test_counters_are_live(device, tree):
    """Also by a relative path, and in a file that stays open."""
    before = device.stats()["messages"]
    seen = python(device, """if True:
        import ctypes, os, subprocess, sys
        libc = ctypes.CDLL(None)
        libc.fopen.restype = ctypes.c_void_p
        directory, program = sys.argv[1:]
        path = directory + "/messages"
        held, parent = os.open(path, os.O_RDONLY), os.open(directory, os.O_RDONLY)
        stream = ctypes.c_void_p(libc.fopen(path.encode(), b"r"))
        def contents(fd):
            text = os.read(fd, 32)
            os.lseek(fd, 0, os.SEEK_SET)
            return text
        def line():
            text = ctypes.create_string_buffer(32)
            libc.fread(text, 1, 31, stream)
            return text.value
        for read in (lambda: open(path).read(),
                     lambda: contents(held),
                     lambda: os.pread(held, 32, 0),
                     lambda: libc.fseek(stream, ctypes.c_long(0), os.SEEK_SET) or line(),
                     lambda: (libc.rewind(stream), line())[1],
                     lambda: contents(os.open("messages", os.O_RDONLY, dir_fd=parent)),
                     lambda: subprocess.check_output(["env", "-C", directory, "cat", "messages"])):
            subprocess.run(program, check=True, stdout=subprocess.DEVNULL)
            print(int(read()))""", f"{PORT}/hw_counters", tree.build / "test/stack/loopback")
    assert [int(count) - before for count in seen.split()] == [4, 8, 12, 16, 20, 24, 28]

    stats = device.stats()
    lines = device.run(["sh", "-c", f"cd {PORT} && grep . *counters/*"]).stdout.split()
    files = {name: int(value) for name, value in (line.split(":") for line in lines)}
    assert files["counters/port_xmit_data"] == stats["bytes"] // 4
    for name in ("messages", "bytes", "errors", "receives", "tx_packets", "retransmits"):
        assert files[f"hw_counters/{name}"] == stats[name]


def test_perftest_reports_the_counters(device):
    server = ["ib_write_bw", "-x", 0, "-F", "-s", 4096, "-n", 100, "-p", harness.PORT]
    result = device.pair(server, [*server, "-W", "counters/port_xmit_data,hw_counters/messages",
                                  "127.0.0.1"])
    assert re.findall(r"counters/\w+=(\d+)", result.client.stdout) == ["102400", "100"]
    assert result.counters["messages"] == 100


def test_the_entries_are_read_only(device):
    for command in (f"echo 1 >{PORT}/state", f"echo 1 >{PORT}/new", f"cd {PORT}; echo 1 >new"):
        assert "Permission denied" in device.run(["sh", "-c", command], status=2).stderr
    assert device.run(["cat", f"{PORT}/state"]).stdout == "4: ACTIVE\n"


def test_nothing_shows_outside_lbverbs_run(device):
    device.run(["test", "-e", DEVICE, "-a", "-e", NODE])
    assert not os.path.lexists(DEVICE) and not os.path.lexists(NODE)


def test_a_killed_program_leaves_nothing(box):
    run = box.start([box.tree.run, "sh", "-c", f"cat {PORT}/state; exec sleep 600"])
    run.wait_for_output("ACTIVE")
    assert list(box.dir.glob("*.sysfs"))
    os.killpg(run.pid, signal.SIGKILL)
    wait_for(lambda: not list(box.dir.glob("lbv0.sock*")), "the device's files to go")


def test_a_killed_device_is_not_shown_and_its_tree_is_replaced(box):
    device = box.device()
    watcher = device.start(["sh", "-c", f"cat {PORT}/state; while test -e {DEVICE}; do :; done"])
    watcher.wait_for_output("ACTIVE")
    device.process.signal(signal.SIGKILL)
    watcher.wait()
    result = box.run([box.tree.run, "cat", f"{PORT}/state"], env=device.env)
    assert result.stdout == "4: ACTIVE\n"
    wait_for(lambda: not list(device.socket.parent.glob("lbv0.sock*")), "the files to go")


def test_a_removed_tree_comes_back_and_a_file_in_its_place_is_kept(device):
    root = f"{device.socket}.sysfs"
    device.box.run(["sh", "-c", f"rm -rf {root}; echo mine >{root}"])
    assert "lbv0.sock.sysfs beside the socket: File exists" in \
        device.run(["cat", f"{PORT}/state"], status=1).stderr
    assert device.box.run(["sh", "-c", f"cat {root}; rm {root}"]).stdout == "mine\n"
    for _ in range(2):
        assert device.run(["cat", f"{PORT}/state"]).stdout == "4: ACTIVE\n"
        device.box.run(["rm", "-rf", root])
