# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""conda-forge's programs, on the rdma-core that they bring. Only test/conda runs this file."""

import os
import pathlib
import re

import pytest

from harness import PORT
from test_dropin import exports
from test_stack_middleware import (ITERATIONS, MPI_BYTES, MPI_OVER_UCX, NEW_NAMESPACE, UCX,
                                   WEAK_FENCE, beside, pair)

CONDA = pathlib.Path(os.environ["LBVERBS_CONDA_DIR"])
PREFIX = CONDA / "mpich"
RANKS = 2

#: For each MPI, the options of mpiexec that choose the device.
MPI_OPTIONS = {
    "mpich": ["-genv", "MPIR_CVAR_CH4_NETMOD", "ucx", "-genv", "MPIR_CVAR_NOLOCAL", 1,
              "-genv", "UCX_TLS", "rc_verbs,ud_verbs,self", "-genv", "UCX_NET_DEVICES", "lbv0:1"],
    "openmpi": ["--oversubscribe", *MPI_OVER_UCX],
}


@pytest.fixture(scope="module")
def device(module_box):
    isolated = module_box.device(wrapper=NEW_NAMESPACE)
    yield isolated
    isolated.stop()


@pytest.mark.parametrize("name", ["ibverbs", "rdmacm"])
def test_every_public_symbol_is_defined(tree, name):
    theirs, _ = exports(PREFIX / f"lib/lib{name}.so.1")
    public = {(symbol, node) for symbol, node in theirs.items() if "PRIVATE" not in node}
    assert len(public) > 60
    for library in ("preload/liblbverbs-preload.so", f"{name}/lib{name}.so.1"):
        ours, _ = exports(tree.build / "lib" / library)
        assert public - ours.items() == set()


def test_ibv_devinfo(device):
    command = PREFIX / "bin/ibv_devinfo"
    assert f"libibverbs.so.1 => {PREFIX}" in device.run(["ldd", command]).stdout
    result = device.run([command, "-v"])
    assert "lbv0" in result.stdout and "RoCE v2" in result.stdout and result.stderr == ""


def test_ibv_rc_pingpong(device):
    server = [PREFIX / "bin/ibv_rc_pingpong", "-g", 0, "-n", ITERATIONS, "-p", PORT]
    assert device.pair(server, [*server, "127.0.0.1"]).counters["messages"] == 2 * ITERATIONS


def test_rping(device):
    command = [PREFIX / "bin/rping", "-a", "127.0.0.1", "-C", ITERATIONS, "-V"]
    result = device.pair([*command, "-s"], [*command, "-c"],
                         lambda _: device.resources()["cm_listener"])
    assert result.counters["messages"] > ITERATIONS and result.counters["cm_messages"] > 0


@pytest.mark.parametrize("test, size, env", [("tag_lat", 8, {}), ("tag_bw", 65536, {}),
                                             ("ucp_put_bw", 65536, WEAK_FENCE)])
def test_ucx_perftest(device, test, size, env):
    server = [PREFIX / "bin/ucx_perftest", "-p", PORT]
    client = [*server, "127.0.0.1", "-t", test, "-s", size, "-n", ITERATIONS, "-w", 5]
    result = pair(device, server, client, {**UCX, **env})
    assert re.search(rf"Final:\s+{ITERATIONS} ", result.client.stdout)
    assert result.counters["messages"] >= ITERATIONS
    assert result.counters["bytes"] >= ITERATIONS * size


@pytest.mark.parametrize("mpi", MPI_OPTIONS)
def test_mpi(device, tree, mpi):
    prefix = CONDA / mpi
    device.box.run(["cc", "-o", mpi, tree.root / "test/stack/mpi_check.c", f"-I{prefix}/include",
                    f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lmpi"])
    with device.counting() as counters:
        result = device.run(beside(device, prefix / "bin/mpiexec", "-n", RANKS, *MPI_OPTIONS[mpi],
                                   f"./{mpi}", "one-sided"), env=WEAK_FENCE)
    assert sorted(result.stdout.splitlines()) == \
        [f"rank {rank} of {RANKS} checked" for rank in range(RANKS)]
    assert counters["bytes"] >= RANKS * (RANKS + 1) * MPI_BYTES and counters["errors"] == 0
