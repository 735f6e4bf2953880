# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Programs with a ConnectX's name and GID index written into them, under --like mlx5."""

import json
import re

import pytest

import test_stack_middleware as middleware
from harness import PORT, free_port, is_listening, require_verbs_in_ucx
from test_stack_middleware import ITERATIONS, RANKS

DEVICE = "/sys/class/infiniband/mlx5_0"


@pytest.fixture(scope="module")
def device(module_box):
    """In a network namespace with a veth, as libfabric needs."""
    profile = module_box.write("like.ini", "[device]\nlike = mlx5\ndevices = 2\n")
    isolated = module_box.device("--config", profile, wrapper=middleware.NEW_NAMESPACE)
    yield isolated
    isolated.wait_until_unused()
    isolated.stop()


def test_perftest_runs_as_on_a_connectx(box):
    port = free_port()
    command = ["ib_write_bw", "-d", "mlx5_0", "-x", 3, "-F", "-n", 100, "-p", port]
    server = box.start([box.tree.run, "--like", "mlx5", "--stats", "stats.json",
                        "sh", "-c", 'echo "$LBVERBS_SOCKET"; exec "$@"', "sh", *command])
    server.wait_until(lambda: is_listening(port), "it to listen")
    socket = server.stdout.splitlines()[0]
    client = box.run([box.tree.run, "--socket", socket, *command, "127.0.0.1"])
    server.wait()
    assert re.search(r"ibv_wr\* API\s*: ON", client.stdout)
    assert re.search(r"GID index\s*: 3", client.stdout)
    stats = json.loads((box.dir / "stats.json").read_text())
    assert (stats["messages"], stats["bytes"], stats["errors"]) == (100, 100 * 65536, 0)


@pytest.mark.parametrize("options", [["-x", 3, "-c", "UD"], ["-x", 0], []], ids=str)
def test_perftest_sends_inline(device, options):
    command = ["ib_send_bw", "-F", "-n", ITERATIONS, "-s", 200, "-I", 200, "-p", PORT, *options]
    result = middleware.pair(device, [*command, "-d", "mlx5_1"],
                             [*command, "-d", "mlx5_0", "127.0.0.1"], {})
    assert int(re.search(r"Max inline data\s*: (\d+)", result.client.stdout)[1]) >= 200
    assert result.counters["messages"] == result.counters["receives"] == ITERATIONS


def test_the_hosts_tools_see_a_connectx(device):
    def run(*command):
        return device.run(middleware.beside(device, *command)).stdout

    assert run("ls", "/sys/class/infiniband").split() == ["mlx5_0", "mlx5_1"]
    assert [row["ifname"] for row in json.loads(run("rdma", "-j", "link"))] == ["mlx5_0", "mlx5_1"]
    assert "CA type: MT4119" in run("ibstat", "mlx5_1")
    info = run("ibv_devinfo", "-v", "-d", "mlx5_0")
    assert re.search(r"vendor_id:\s+0x6e6276\s+vendor_part_id:\s+4119", info)
    assert re.findall(r"GID\[ +[0-3]\]:\s+(fe80|0000|::ffff:127.0.0.1).*, RoCE (v.)", info) == \
        [("fe80", "v1"), ("fe80", "v2"), ("0000", "v1"), ("::ffff:127.0.0.1", "v2")]
    assert run("cat", *(f"{DEVICE}/ports/1/gid_attrs/{name}" for name in (
        "types/2", "types/3", "ndevs/7"))).splitlines() == ["IB/RoCE v1", "RoCE v2", "veth0"]
    names = run("ls", f"{DEVICE}/ports/1/hw_counters").split()
    assert {"out_of_buffer", "rx_write_requests", "np_cnp_sent", "messages"} <= set(names)
    (row,) = json.loads(run("rdma", "-j", "statistic", "show", "link", "mlx5_0/1"))
    assert set(names) <= set(row)


def test_the_name_is_left_to_real_adapters_without_the_option(box):
    result = box.run([box.tree.run, "strace", "-qq", "-e", "trace=%file", "test", "-e", DEVICE],
                     status=None)
    assert f'"{DEVICE}"' in result.stderr.splitlines()[-1]


def test_another_model_is_refused(box):
    result = box.run([box.tree.run, "--like", "mlx4", "true"], status=2)
    assert "mlx4" in result.stderr and "mlx5" in result.stderr


def test_the_benchmark_runs(box):
    box.run([box.tree.app, "--no-pci", "--", "--like", "mlx5", "--devices", 2, "--bench", "write",
             "--size", 64, "--idle-qps", 2, "--verify", "--duration", 0.01, "--stats-file", "s"])
    assert json.loads((box.dir / "s").read_text())["messages"] > 0


def test_ucx(device):
    require_verbs_in_ucx()
    server = ["ucx_perftest", "-p", PORT]
    client = [*server, "127.0.0.1", "-t", "tag_bw", "-s", 65536, "-n", ITERATIONS, "-w", 5]
    result = middleware.pair(device, server, client, {
        "UCX_TLS": "rc", "UCX_NET_DEVICES": "mlx5_0:1", "UCX_IB_GID_INDEX": 3})
    assert result.counters["bytes"] >= ITERATIONS * 65536


@pytest.mark.parametrize("provider, endpoint", [("verbs", "msg"), ("verbs;ofi_rxm", "rdm")])
def test_libfabric(device, provider, endpoint):
    command = ["fi_pingpong", "-p", provider, "-e", endpoint, "-d", "mlx5_0", "-c", "-S", 4096,
               "-I", ITERATIONS]
    result = middleware.pair(device, [*command, "-B", PORT], [*command, "-P", PORT, "127.0.0.1"],
                             {})
    assert result.counters["bytes"] >= 2 * ITERATIONS * 4096


def test_open_mpi_takes_the_device_for_one_that_ucx_serves(device):
    """So it needs neither pml_ucx_devices nor pml_ucx_tls."""
    require_verbs_in_ucx()
    middleware.run_mpi(device, ["--mca", "pml", "ucx", "--mca", "osc", "ucx",
                                "-x", "UCX_TLS=rc,self", "-x", "UCX_NET_DEVICES=mlx5_0:1"],
                       ["one-sided"], RANKS * (RANKS + 1))


def test_open_mpi_over_libfabric(device):
    middleware.run_mpi(device, middleware.MPI_OVER_FABRIC, [], RANKS * (RANKS - 1))
