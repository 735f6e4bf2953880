# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""lbverbs-run: which device a command gets, and that the command does not notice the wrapper."""

import fcntl
import json
import os
import pathlib
import pty
import shutil
import signal
import subprocess
import termios

import pytest

from harness import PYTHON, free_port, wait_for

#: Prints the process id of the device at $LBVERBS_SOCKET.
PRINT_DEVICE = ("import os, socket, struct;"
                "s = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET);"
                "s.connect(os.environ['LBVERBS_SOCKET']);"
                "print(struct.unpack('i', s.getsockopt(1, socket.SO_PEERCRED, 4))[0])")


def is_running(pid):
    try:
        return pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def devices_of(box):
    """The process ids of the devices whose socket lies in the sandbox."""
    found = subprocess.run(["pgrep", "-f", f"dpdk-lbverbs .*{box.dir}/"], capture_output=True)
    return [int(word) for word in found.stdout.split()]


def wait_until_clean(box):
    wait_for(lambda: not devices_of(box), "the devices to end")
    assert [path for path in box.dir.rglob("*") if path != box.dir / "dpdk"] == []


def start_waiting(box, *options):
    """Start a command that says when it runs, and ends with its input."""
    return box.start(["lbverbs-run", *options, "sh", "-c", "echo running; cat"],
                     stdin=subprocess.PIPE)


def one_line(process):
    assert process.stdout == ""
    (line,) = process.stderr.splitlines()
    return line


def test_starts_a_device_silently_and_leaves_nothing(box):
    result = box.run(["lbverbs-run", "ibv_devices"])
    assert "lbv0" in result.stdout
    assert result.stderr == ""
    wait_until_clean(box)


def test_fifty_at_once_share_one_device(box):
    users = [start_waiting(box) for _ in range(50)]
    for user in users:
        user.wait_for_output("running")
    (device,) = devices_of(box)
    for user in users[:-1]:
        user.popen.stdin.close()
        assert user.wait().stderr == ""
    assert devices_of(box) == [device]
    users[-1].popen.stdin.close()
    users[-1].wait()
    wait_until_clean(box)


def test_a_run_may_start_while_the_last_device_is_leaving(box):
    result = box.run(["sh", "-ec", "for i in 1 2 3 4; do lbverbs-run ibv_devices; done"])
    assert result.stdout.count("lbv0") == 4
    assert result.stderr == ""
    wait_until_clean(box)


def test_replaces_a_device_that_was_killed(box):
    user = start_waiting(box)
    user.wait_for_output("running")
    (device,) = devices_of(box)
    os.kill(device, signal.SIGKILL)
    wait_for(lambda: not is_running(device), "the device to die")
    assert "lbv0" in box.run(["lbverbs-run", "ibv_devices"]).stdout


def test_device_is_detached_from_its_starter(box):
    read_end, write_end = os.pipe()
    user = box.start(["lbverbs-run", "sh", "-c", "echo running; cat"], stdin=subprocess.PIPE,
                     pass_fds=[write_end])
    os.close(write_end)
    user.wait_for_output("running")
    other = start_waiting(box)
    other.wait_for_output("running")
    (device,) = devices_of(box)
    assert os.getsid(device) == device

    os.killpg(user.pid, signal.SIGINT)
    user.wait(-signal.SIGINT)
    os.set_blocking(read_end, False)
    with open(read_end, "rb", buffering=0) as pipe:
        wait_for(lambda: pipe.read(1) == b"", "the last writer to close the pipe")
    assert devices_of(box) == [device]


def test_background_job_keeps_the_device(box):
    user = box.start(["lbverbs-run", "sh", "-c", "exec 3<&0; (cat <&3; ibv_devices) &"],
                     stdin=subprocess.PIPE).wait()
    user.popen.stdin.close()
    wait_for(lambda: "lbv0" in user.stdout, "the job to find the device")
    wait_until_clean(box)


@pytest.mark.parametrize("options", [[], ["--private"]], ids=["shared", "private"])
def test_killed_wrapper_leaves_nothing(box, options):
    user = start_waiting(box, *options)
    user.wait_for_output("running")
    os.killpg(user.pid, signal.SIGKILL)
    wait_until_clean(box)


def test_private_device_is_shared_with_nested_runs_only(box):
    show = f'{PYTHON} -c "$0"'
    script = f"{show}; lbverbs-run {show}; lbverbs-run --private {show}; ibv_devices"
    usual = start_waiting(box)
    usual.wait_for_output("running")
    (shared,) = devices_of(box)
    result = box.run(["lbverbs-run", "--private", "sh", "-ec", script, PRINT_DEVICE])
    outer, nested, inner = map(int, result.stdout.split()[:3])
    assert outer == nested
    assert len({shared, outer, inner}) == 3
    assert "lbv0" in result.stdout
    assert devices_of(box) == [shared]


def test_stats_are_written_when_it_returns(box):
    port = free_port()
    pingpong = f"ibv_rc_pingpong -g 0 -e -n 10 -s 100 -p {port}"
    script = (f"cd /; {pingpong} & until ss -Hltn sport = {port} | grep -q .; do sleep 0.01; done;"
              f"{pingpong} 127.0.0.1; wait; exit 3")
    box.run(["lbverbs-run", "--stats", "my stats.json", "sh", "-ec", script], status=3)
    stats = json.loads((box.dir / "my stats.json").read_text())
    assert (stats["messages"], stats["bytes"], stats["errors"]) == (20, 2000, 0)


def test_options_reach_the_device(box):
    assert "512 (2)" in box.run(["lbverbs-run", "--mtu", 512, "ibv_devinfo"]).stdout


@pytest.mark.parametrize("option, value, statuses", [
    ("--mtu", "1000", [2]), ("--path", "sideways", [2]), ("--faults", "nonsense=1", [2]),
    ("--config", "missing.ini", [1, 2]), ("--stats", "missing/stats.json", [1, 2])])
def test_refusal_by_the_device_is_passed_on(box, option, value, statuses):
    result = box.run(["lbverbs-run", option, value, "echo", "ran"], status=None)
    assert result.status in statuses
    assert value.split("=")[0] in one_line(result)
    wait_until_clean(box)


@pytest.mark.parametrize("arguments, cause", [
    ([], "no command"), (["--nonsense", "true"], "--nonsense"), (["--stats"], "needs a value"),
    (["--socket=", "true"], "needs a value"), (["--env", "true"], "--env"),
    (["--socket", "x", "--mtu", "512", "true"], "--mtu")])
def test_wrong_usage(box, arguments, cause):
    assert cause in one_line(box.run(["lbverbs-run", *arguments], status=2))


@pytest.mark.parametrize("arguments, cause", [
    (["--socket", "absent.sock", "true"], "absent.sock: start dpdk-lbverbs"),
    (["--env"], "no device is running"), (["--socket", "x" * 200, "true"], "too long")])
def test_no_device_to_join(box, arguments, cause):
    assert cause in one_line(box.run(["lbverbs-run", *arguments], status=1))


def test_exit_status_is_the_commands(device):
    device.run(["sh", "-c", "exit 42"], status=42)
    device.run(["sh", "-c", "kill -SEGV $$"], status=-signal.SIGSEGV)
    assert "not found" in one_line(device.run(["no-such-command"], status=127))
    assert "/etc/passwd" in one_line(device.run(["/etc/passwd"], status=126))


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "USR1"])
def test_signal_reaches_the_command(device, name):
    user = device.start(["bash", "-c", f"trap 'exit 7' {name}; echo running; sleep 100 & wait"])
    user.wait_for_output("running")
    user.signal(signal.Signals[f"SIG{name}"])
    user.wait(7)


def test_command_dies_with_the_wrapper(device):
    user = device.start(["sh", "-c", "echo $$; exec sleep 100"])
    user.wait_for_output("\n")
    user.signal(signal.SIGKILL)
    wait_for(lambda: not is_running(int(user.stdout)), "the command to die")


def test_ctrl_c_arrives_once(device):
    # SIGUSR1 takes the same way as a second SIGINT would, and after it.
    script = ("import signal as s; wanted = {s.SIGINT, s.SIGUSR1};"
              "s.pthread_sigmask(s.SIG_BLOCK, wanted); print('running', flush=True)\n"
              "while s.sigwait(wanted) == s.SIGINT: print('interrupt', flush=True)")
    master, terminal = pty.openpty()
    user = device.start([PYTHON, "-c", script], stdin=terminal,
                        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
    user.wait_for_output("running")
    # Held back, the wrapper could only pass on its copy after the command has taken its own.
    user.signal(signal.SIGSTOP)
    os.write(master, b"\x03")
    user.wait_for_output("interrupt")
    user.signal(signal.SIGUSR1)
    user.signal(signal.SIGCONT)
    assert user.wait().stdout.count("interrupt") == 1
    os.close(master)
    os.close(terminal)


def test_environment_is_added_to_once(device):
    own = {"LD_PRELOAD": "libm.so.6", "LD_LIBRARY_PATH": "/opt/own", "ASAN_OPTIONS": "verbosity=0"}
    options = ["--explain", "--map-memory", "--no-staging"]
    lines = device.run(["lbverbs-run", *options, "env"], env=own).stdout
    env = dict(line.split("=", 1) for line in lines.splitlines())
    directory = device.box.tree.build / "lib/preload"
    preloads, directories = env["LD_PRELOAD"].split(":"), env["LD_LIBRARY_PATH"].split(":")
    assert preloads[0] == "libm.so.6"
    assert preloads[1:] == [f"{directory}/liblbverbs-preload.so"]
    assert directories[-1] == "/opt/own" and directories.count(str(directory)) == 1
    assert env["ASAN_OPTIONS"] == "verbosity=0:verify_asan_link_order=0"
    assert env["LBVERBS_EXPLAIN"] == env["LBVERBS_MAP_MEMORY"] == "1"
    assert env["LBVERBS_STAGING"] == "0"


def test_env_lets_a_shell_join(device):
    odd = "/opt/it's $(here)"
    script = 'eval "$(lbverbs-run --env)"; ibv_devices; echo "$LD_LIBRARY_PATH"'
    result = device.box.run(["sh", "-ec", script], env={**device.env, "LD_LIBRARY_PATH": odd})
    assert "lbv0" in result.stdout
    assert result.stdout.endswith(f":{odd}\n")


def copy_of_build(box, name):
    for part in ("app", "lib", "usertools"):
        shutil.copytree(box.tree.build / part, box.dir / name / part, symlinks=True)
    return box.dir / name


def test_a_missing_library_is_named(box, device):
    library = "preload/liblbverbs-preload.so"
    damaged = copy_of_build(box, "damaged")
    (damaged / "lib" / library).unlink()
    result = box.run([damaged / "usertools/lbverbs-run", "echo", "ran"], env=device.env, status=1)
    assert library in one_line(result)


def test_works_through_a_link_from_a_path_with_spaces(box, device):
    moved = copy_of_build(box, "my build")
    (box.dir / "link").symlink_to(moved / "usertools/lbverbs-run")
    result = box.run([box.dir / "link", "ibv_devices"], env=device.env)
    assert "lbv0" in result.stdout
    assert result.stderr == ""


def test_closed_standard_descriptors_stay_closed(box):
    script = "lbverbs-run --private sh -c 'test ! -e /proc/$$/fd/0 && ibv_devices' <&-"
    assert "lbv0" in box.run(["sh", "-c", script]).stdout
