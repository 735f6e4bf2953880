# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Hosts as CI and daemons have them: limits, missing file systems, and changes of user."""

import json
import os
import pathlib
import signal
import subprocess

import pytest

import trials
from harness import PYTHON, wait_for
from test_run import devices_of, is_running, one_line, wait_until_clean
from trials import KIB, MIB

DEVICES = {"shared": [], "private": ["--private"]}
SA_ONSTACK, SA_RESTART, SA_RESETHAND = 1 << 27, 1 << 28, 1 << 31
GUEST, STRANGER = 65533, 65532
BENCH = ["dpdk-lbverbs", "--no-pci", "--", "--bench", "write", "--size", "4k", "--verify",
         "--duration", 0.01]
COUNTER = "/sys/class/infiniband/lbv0/ports/1/hw_counters/messages"

needs_root = pytest.mark.skipif(os.geteuid() != 0,
                                reason="this machine does not run the tests as root")

#: The check for hugepages gets its page. The EAL gets none, and may find that none are free.
HUGEPAGE_THIEF = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void *mmap64(void *addr, size_t size, int prot, int flags, int fd, off64_t offset)
{
    static int checked;

    if ((flags & MAP_HUGETLB) && !checked++) {
        flags &= ~MAP_HUGETLB;
        write(open(getenv("ZEROED"), O_WRONLY | O_TRUNC | O_CREAT, 0600), "0\n", 2);
    }
    return flags & MAP_HUGETLB ? MAP_FAILED
                               : (void *)syscall(SYS_mmap, addr, size, prot, flags, fd, offset);
}

int memfd_create(const char *name, unsigned int flags)
{
    errno = ENOMEM;
    return flags & MFD_HUGETLB ? -1 : syscall(SYS_memfd_create, name, flags);
}
"""


def after(script):
    """The words that run a shell script in a mount namespace, and then a command."""
    return ["unshare", "-Urm", "sh", "-ec", f'{script}; exec "$@"', "sh"]


def prove(box):
    """A command that sends one verified message, and prints the device's count of them."""
    return ["sh", "-ec", f'"$0" prove; cat {COUNTER}', *trials.command(box)]


def limited(limit, *command):
    """Run under a limit, with pipes for output, since a limit on file size would cut files."""
    return ["bash", "-o", "pipefail", "-c", '{ "$@" 2>&1 >&3 | cat >&2; } 3>&1 | cat', "bash",
            "prlimit", f"--{limit}", *command]


@pytest.mark.parametrize("zeroed", ["pool/free_hugepages", "nothing"])
def test_hugepages_vanish_after_the_check(box, zeroed):
    box.run(["cc", "-w", "-shared", "-fPIC", box.write("thief.c", HUGEPAGE_THIEF), "-o", "thief"])
    pools = "/sys/kernel/mm/hugepages"
    script = (f"mount -t tmpfs none /sys/kernel/mm; mkdir -p {pools}/hugepages-2048kB;"
              f"ln -s {pools}/hugepages-2048kB pool; echo 0 > pool/resv_hugepages;"
              "echo 512 | tee pool/free_hugepages > pool/nr_hugepages;"
              f"export LD_PRELOAD=./thief ZEROED={zeroed}")
    device = box.device(wrapper=after(script))
    assert b"LBVERBS_HUGEPAGES_FAILED" in pathlib.Path(
        f"/proc/{device.process.pid}/environ").read_bytes()
    assert "--no-huge" in device.telemetry("/eal/params")
    assert device.run(prove(box)).stdout == "1\n"
    assert "EAL" not in device.stop().stderr


@pytest.mark.parametrize("limits, fix", [
    *(([f"--nproc={count}"], "raise ulimit -u") for count in (1, 2, 3)),
    *(([f"--as={mib * MIB}"], "raise ulimit -v") for mib in (100, 500)),
    ([f"--data={12 * MIB}"], "raise ulimit -d"),
    ([f"--stack={2000 * MIB}", f"--as={1500 * MIB}"], "lower ulimit -s"),
    *(([f"--nofile={count}"], "raise ulimit -n") for count in (4, 8, 14)),
    ([f"--fsize={32 * KIB}"], "raise ulimit -Hf")])
def test_a_limit_that_stops_the_device_is_named(box, limits, fix):
    # In a user namespace of their own, only these processes count against the limit.
    command = ["unshare", "-Uc", "prlimit", *limits, "lbverbs-run", "--private", "true"]
    assert fix in one_line(box.run(command, status=1))
    wait_until_clean(box)


def test_the_devices_words_arrive_where_no_file_can_hold_them(box):
    assert "ulimit -Hf" in one_line(box.run(limited("fsize=0", "lbverbs-run", "true"), status=1))


def test_a_client_without_descriptors_names_the_limit(device):
    result = device.run(["prlimit", "--nofile=6", *trials.command(device.box, "prove")], status=1)
    assert "raise ulimit -n from 6" in result.stderr.splitlines()[0]


@pytest.mark.parametrize("mode", trials.MODES)
@pytest.mark.parametrize("limit", [1 << 35, 256 * KIB + 1, "0:unlimited"])
def test_it_runs_under_a_limit_on_file_size(box, limit, mode):
    result = box.run(limited(f"fsize={limit}", "lbverbs-run", *trials.MODES[mode], *prove(box)))
    assert result.stdout == "1\n"
    assert [("ulimit -f" in line) for line in result.stderr.splitlines()] == \
        [True] * (mode == "map_memory")
    wait_until_clean(box)


@pytest.mark.parametrize("path", ["direct", "wire"])
def test_the_benchmark_needs_no_file_at_all(box, path):
    assert "write" in box.run(limited("fsize=0", *BENCH, "--path", path)).stdout


@pytest.mark.parametrize("mode", trials.MODES)
@pytest.mark.parametrize("words", [{"wrapper": ["prlimit", "--fsize=0"]}, {}],
                         ids=["from_the_start", "later"])
def test_a_client_may_have_a_limit_of_its_own(device, mode, words):
    with device.counting() as counters:
        trials.run(device, "prove" if words else "limit_files", mode=mode, **words)
    assert counters["messages"] == 1


def test_queues_that_outgrow_the_limit_name_it(box):
    device = box.device(wrapper=["prlimit", f"--fsize={MIB}"])
    client = trials.start(device, "exhaust", "qp")
    assert trials.finish(client)["created"] > 0
    (line,) = client.stderr.splitlines()
    assert "raise ulimit -f from 1024 KiB" in line
    device.stop()


@pytest.mark.parametrize("limit, option, status", [(f"{4 * KIB}:unlimited", "--pcap", None),
                                                   ("16:unlimited", "--stats-file", 1)])
def test_a_file_that_reaches_the_limit_is_reported(box, limit, option, status):
    result = box.run(limited(f"fsize={limit}", *BENCH, option, "file"), status=status)
    assert result.status in (0, 1) and "File too large" in result.stderr


class OwnTmp:
    """A mount namespace whose /tmp has only the tree and the sandbox in it.

    writable, read_only: the words that run a command there, as an ordinary user.
    """

    def __init__(self, box):
        binds = "".join(f"mkdir tmp/{path.name}; mount --bind {path} tmp/{path.name};"
                        for path in (box.tree.root, box.dir))
        holder = box.start([*after(f"mkdir tmp; mount -t tmpfs none tmp; {binds}"
                                   "mount --rbind tmp /tmp; echo up"), "sleep", "infinity"])
        holder.wait_for_output("up")
        enter = ["nsenter", "-t", holder.pid, "-U", "-m", "--preserve-credentials"]
        user = ["unshare", "--map-user=1000", "--map-group=1000"]
        self.writable = [*enter, *user]
        self.read_only = [*enter, "unshare", "-m", "sh", "-ec",
                          'mount -o remount,bind,ro /tmp; exec "$@"', "sh", *user]


def only(**variables):
    """An environment in which no other variable names a directory."""
    return {"LBVERBS_SOCKET": None, "RUNTIME_DIRECTORY": None, "TMPDIR": None, **variables}


@pytest.mark.parametrize("variable", ["TMPDIR", "XDG_RUNTIME_DIR"])
def test_a_read_only_tmp_yields_to(box, variable):
    read_only, env = OwnTmp(box).read_only, only(**{variable: box.dir})
    script = f'"$0" prove; cat {COUNTER}; ls "${variable}"/*/lbv0.sock.lock; "$@" -n 1'
    top = [PYTHON, box.tree.root / "usertools/lbverbs-top"]
    result = box.run([*read_only, "lbverbs-run", "sh", "-ec", script, *trials.command(box), *top],
                     env=env)
    assert result.stdout.startswith(f"1\n{box.dir}/lbverbs-1000/") and result.stderr == ""
    wait_for(lambda: not devices_of(box), "the device to end")
    assert not (box.dir / "dpdk").exists() and not list(box.dir.glob("lbverbs-1000/*"))
    assert "out of reach" not in box.run([*read_only, *BENCH], env=env).stderr


def test_a_read_only_tmp_and_nothing_else(box):
    result = box.run([*OwnTmp(box).read_only, "lbverbs-run", "true"], env=only(), status=1)
    assert "Read-only file system; set TMPDIR" in one_line(result)


def test_a_device_in_a_read_only_tmp_is_found_while_it_lives(box):
    tmp, env = OwnTmp(box), only(TMPDIR=box.dir)
    where = ["sh", "-ec", '"$0" prove; echo $LBVERBS_SOCKET', *trials.command(box)]
    device = box.start([*tmp.writable, "dpdk-lbverbs", "--no-pci"], env=env)
    device.wait_for_output("lbv0 ready")

    def socket_of(*options):
        return box.run([*tmp.read_only, "lbverbs-run", *options, *where], env=env).stdout

    assert socket_of() == "/tmp/lbverbs-1000/lbv0.sock\n"
    assert socket_of("--private").startswith(f"{box.dir}/")
    device.signal(signal.SIGKILL)
    device.wait(-signal.SIGKILL)
    assert socket_of() == f"{box.dir}/lbverbs-1000/lbv0.sock\n"


@pytest.mark.parametrize("path", ["direct", "wire"])
def test_it_runs_without_sys(box, path):
    no_sys = after("mount -t tmpfs none /sys")
    result = box.run([*no_sys, "lbverbs-run", "--path", path, "--stats", "stats", *prove(box)])
    assert (result.stdout, result.stderr) == ("1\n", "")
    assert (json.loads((box.dir / "stats").read_text())["tx_packets"] > 0) == (path == "wire")
    pinned = [BENCH[0], "-l", min(os.sched_getaffinity(0)), *BENCH[1:]]
    assert "write" in box.run([*no_sys, *pinned, "--path", path]).stdout


def start_daemon(box, *options, user="same", **start_args):
    """Return once lbverbs-run has ended. The daemon goes on when its input does."""
    run = box.start(["lbverbs-run", *options, *trials.command(box, "daemon", user)],
                    stdin=subprocess.PIPE, **start_args).wait()
    wait_for(lambda: "detached" in run.stdout, "the daemon")
    return run


def finish_daemon(run):
    run.popen.stdin.close()
    wait_for(lambda: run.stderr or "messages" in run.stdout, "the daemon's message")
    assert trials.figures_of(run) == {"messages": 1}, run


@pytest.mark.parametrize("kind", DEVICES)
def test_a_daemon_keeps_the_device_until_it_ends(box, kind):
    run = start_daemon(box, *DEVICES[kind])
    (keeper,) = box.run(["pgrep", "-f", f"^lbverbs-run .*{box.tree.root}.* daemon"]).stdout.split()
    finish_daemon(run)
    wait_until_clean(box)
    wait_for(lambda: not is_running(keeper), "the keeper to end")


def test_a_daemon_does_not_hold_up_a_pipe_or_the_counters(box):
    script = 'x=$(lbverbs-run sh -c "setsid -f cat <&3 >&- 2>&-"); echo returned'
    run = box.start(["sh", "-ec", f"exec 3<&0; {script}"], stdin=subprocess.PIPE)
    assert run.wait().stdout == "returned\n"
    other = start_daemon(box, "--stats", "stats")
    assert json.loads((box.dir / "stats").read_text())["messages"] == 0
    for process in run, other:
        process.popen.stdin.close()


def as_root(box):
    return {"keep_root": True, "env": {"LBVERBS_SOCKET": box.dir / "root/lbv0.sock"}, "umask": 0o77}


def as_user(user):
    return ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]


@needs_root
@pytest.mark.parametrize("mode", trials.MODES)
@pytest.mark.parametrize("kind", DEVICES)
@pytest.mark.parametrize("wrapper", [[], ["setpriv", "--bounding-set=-sys_ptrace"]],
                         ids=["host", "container"])
def test_a_program_may_change_its_user(box, wrapper, kind, mode):
    result = box.run([*wrapper, "lbverbs-run", *DEVICES[kind], *trials.MODES[mode],
                      *trials.command(box, "change_user", GUEST)], **as_root(box))
    assert (result.stdout, result.stderr) == ("messages=1\n", "")


@needs_root
def test_a_daemon_may_change_its_user(box):
    finish_daemon(start_daemon(box, user=GUEST, **as_root(box)))
    wait_for(lambda: not devices_of(box), "the device to end")
    assert list((box.dir / "root").iterdir()) == []


@needs_root
def test_another_user_connects_through_librdmacm_and_a_nested_run(box):
    rping = "rping -a 127.0.0.1 -C 3 -V"
    script = f"cd /; {rping} -s & until lbverbs-run {rping} -c; do :; done; wait; cat {COUNTER}"
    result = box.run(["lbverbs-run", *as_user(GUEST), "sh", "-ec", script], **as_root(box))
    assert int(result.stdout.split()[-1]) >= 3 * 6


@needs_root
@pytest.mark.parametrize("user", [GUEST, STRANGER])
def test_an_unrelated_process_is_refused_even_with_the_same_environment(box, user):
    run = box.start(["lbverbs-run", *as_user(GUEST), "sh", "-c", "env; echo running; cat"],
                    stdin=subprocess.PIPE, **as_root(box))
    run.wait_for_output("running")
    env = dict(line.split("=", 1) for line in run.stdout.splitlines() if "=" in line)
    command = [*as_user(user), *trials.command(box, "prove")]
    assert "did not start this process" in box.run(command, 1, keep_root=True, env=env).stderr
    right, too_long = env["LBVERBS_RELAY"], f"0:{'x' * 200}:{env['LBVERBS_SOCKET']}"
    for relay in None, "", "0", "0:", too_long, f"1{right}", f"{right}x":
        result = box.run(command, 1, keep_root=True, env={**env, "LBVERBS_RELAY": relay})
        assert "is another user's; use" in result.stderr


def test_a_runtimes_fault_handlers_stay_in_place(device):
    with device.counting() as counters:
        trials.run(device, "check_handlers")
    assert counters["messages"] == 1


@pytest.mark.parametrize("flags", [0, SA_ONSTACK, SA_RESETHAND, SA_ONSTACK | SA_RESTART],
                         ids=["libfabric", "ucx", "open_mpi", "go"])
def test_a_program_with_other_handlers_is_still_staged(device, flags):
    with device.counting() as counters:
        trials.run(device, "report_crashes", flags)
    assert counters["messages"] == counters["process_copies"] == 1
