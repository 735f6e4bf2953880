# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""A client's bug earns it an error or a closed connection, and touches no one else."""

import json
import os
import socket
import stat

import pytest

import harness
import trials

#: Runs a command as the same user, in a pid namespace of its own.
CONTAINER = ["unshare", "--map-current-user", "--pid", "--fork", "--mount-proc"]


def test_garbage_in_queues_and_doorbells(device):
    count = trials.repeats(40, 3000)
    with trials.leaving_nothing(device), trials.bystander(device), device.counting() as counters:
        figures = trials.run(device, "scribble", count)
    trials.show(clients=count, **figures, requests_failed=counters["errors"])
    assert counters["errors"] > 0


def test_garbage_in_control_messages(device):
    count = trials.repeats(10, 1000)
    with trials.leaving_nothing(device), trials.bystander(device):
        trials.run(device, "babble", count)
    trials.show(clients=count)


def test_another_contexts_handles_and_keys(device):
    with trials.bystander(device), device.counting() as counters:
        trials.run(device, "foreign_handles")
    assert counters["errors"] == 2


@pytest.mark.parametrize("mode", trials.MODES)
@pytest.mark.parametrize("trial", ["fork_and_go_on", "exec_and_stay"])
def test_fork_and_exec_with_resources_open(device, trial, mode):
    with trials.leaving_nothing(device), device.counting() as counters:
        trials.run(device, trial, mode=mode)
    assert counters["errors"] == (trial == "exec_and_stay" and mode == "default")


@pytest.mark.parametrize("mode", trials.MODES)
def test_a_program_whose_main_thread_has_ended(device, mode):
    with device.counting() as counters:
        trials.run(device, "end_main_thread", mode=mode)
    assert counters["messages"] == 2


def test_a_reused_process_id(box):
    box.run(["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc",
             box.tree.run, "--stats", "stats", *trials.command(box, "reuse_pid")])
    assert json.loads((box.dir / "stats").read_text())["errors"] == 1


def test_only_its_user_can_enter_the_directory_of_a_socket(box):
    path = box.dir / "new" / "lbv0.sock"
    box.device("--socket", path)
    assert stat.S_IMODE(path.parent.stat().st_mode) == 0o700


@pytest.mark.skipif(os.geteuid() != 0, reason="this machine does not run the tests as root, the "
                    "only other user that can enter the socket's directory")
def test_another_user_is_refused(device):
    stranger = device.run(trials.command(device.box, "prove"), keep_root=True, status=1)
    assert "another user" in stranger.stderr
    # That was lbverbs-run's own check. The device must refuse a client that has none.
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
        connection.settimeout(harness.DEADLINE)
        connection.connect(str(device.socket))
        assert b"refuses user 0" in connection.recv(65536)
        assert connection.recv(1) == b""
    trials.run(device, "prove")


@pytest.mark.parametrize("mode", trials.MODES)
def test_perftest_between_pid_namespaces(box, mode):
    device = box.device(wrapper=CONTAINER)
    perftest = [*CONTAINER, "ib_write_bw", "-F", "-x", 0, "-n", 100, "-p", harness.PORT]
    result = device.pair(perftest, perftest + ["127.0.0.1"], run_options=trials.MODES[mode])
    assert result.counters["messages"] == 100 and result.counters["errors"] == 0
