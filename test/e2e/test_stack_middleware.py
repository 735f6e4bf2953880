# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""UCX, libfabric and Open MPI on the device, with only the options that choose it.

All of it runs in a network namespace of its own, with a veth: libfabric ignores loopback.
"""

import pathlib
import re

import pytest

from harness import PORT, require_verbs_in_ucx

INTERFACE = "veth0"
NEW_NAMESPACE = ["unshare", "--map-current-user", "--net", "--keep-caps", "sh", "-ec", f"""
    ip link set lo up
    ip link add name {INTERFACE} type veth peer name veth1
    ip address add 192.0.2.1/24 dev {INTERFACE}
    ip link set {INTERFACE} up
    ip link set veth1 up
    exec setpriv --inh-caps=-all --ambient-caps=-all "$@" """, "sh"]

UCX = {"UCX_TLS": "rc_verbs,ud_verbs", "UCX_NET_DEVICES": "lbv0:1"}
#: doc/rdma-core.md says why one-sided operations need it. UCX 1.13 does not know the variable.
WEAK_FENCE = {"UCX_FENCE_MODE": "weak", "UCX_WARN_UNUSED_ENV_VARS": "n"}
FABRIC = {"FI_VERBS_IFACE": INTERFACE}
MPI_OVER_UCX = ["--mca", "pml", "ucx", "--mca", "osc", "ucx", "--mca", "pml_ucx_tls", "any",
                "--mca", "pml_ucx_devices", "any", "-x", "UCX_TLS=rc_verbs,ud_verbs,self",
                "-x", "UCX_NET_DEVICES=lbv0:1"]
MPI_OVER_FABRIC = ["--mca", "pml", "cm", "--mca", "mtl", "ofi",
                   "--mca", "mtl_ofi_provider_include", "verbs",
                   "-x", f"FI_VERBS_IFACE={INTERFACE}"]
RANKS = 4
#: Of test/stack/mpi_check.c's longest message.
MPI_BYTES = 1 << 20
ITERATIONS = 50


@pytest.fixture(scope="module")
def device(module_box):
    isolated = module_box.device(wrapper=NEW_NAMESPACE)
    yield isolated
    isolated.wait_until_unused()
    isolated.stop()


@pytest.fixture(scope="module")
def ucx():
    require_verbs_in_ucx()


with_ucx = pytest.mark.usefixtures("ucx")


def beside(device, *command):
    """The command, in the device's namespace."""
    return ["nsenter", "--target", device.process.pid, "--user", "--net", "--preserve-credentials",
            *command]


def is_silent(process):
    """These libraries do register more than the usual ulimit -l, of which --strict warns.

    mpirun can put one rank's line into the middle of another's.
    """
    rest, removed = process.stderr, True
    while removed:
        rest, removed = re.subn(r"lbverbs: strict: warning: (?:(?!lbverbs: ).)*\n", "", rest)
    return rest == ""


def pair(device, server, client, env, **start_args):
    def listening(_):
        table = pathlib.Path(f"/proc/{device.process.pid}/net/tcp").read_text()
        return any(line.split()[3] == "0A" for line in table.splitlines())

    # Without a terminal, a ucx_perftest that was built with MPI expects to run under mpirun.
    result = device.pair(beside(device, *server), beside(device, *client), listening, env=env,
                         terminal=True, **start_args)
    for end in (result.server, result.client):
        assert not re.search("WARN(?!ING: BW peak)|ERROR", end.stdout), str(end)
        assert is_silent(end), str(end)
    assert result.counters["errors"] == 0
    return result


@with_ucx
def test_ucx_info_lists_the_device(device):
    output = device.run(beside(device, "ucx_info", "-d")).stdout
    assert re.findall(r"Transport: (\w+)\n#\s+Device: lbv0:1", output) == ["rc_verbs", "ud_verbs"]
    assert not re.search("WARN|ERROR", output)


# ucx_perftest cannot check its data. The MPI program does, for the same operations of UCX.
@pytest.mark.parametrize("test, size, options", [
    ("tag_lat", 8, []), ("tag_bw", 65536, []), ("ucp_put_lat", 8, []), ("ucp_put_bw", 65536, []),
    ("tag_lat", 8, ["-E", "sleep"]), ("ucp_get", 65536, []),
    ("ucp_fadd", 8, []), ("ucp_cswap", 8, []),
    ("fadd", 8, ["-x", "rc_verbs", "-d", "lbv0:1"]),
    ("am_lat", 8, ["-x", "ud_verbs", "-d", "lbv0:1"]),
], ids=lambda value: value if isinstance(value, str) else "")
@with_ucx
def test_ucx_perftest(device, test, size, options):
    server = ["ucx_perftest", "-p", PORT, *options]
    client = [*server, "127.0.0.1", "-t", test, "-s", size, "-n", ITERATIONS, "-w", 5]
    result = pair(device, server, client, {**UCX, **WEAK_FENCE})
    assert re.search(rf"Final:\s+{ITERATIONS} ", result.client.stdout)
    assert result.counters["messages"] >= ITERATIONS
    assert result.counters["bytes"] >= ITERATIONS * size


@pytest.mark.parametrize("size", [64, 1 << 18])
@pytest.mark.parametrize("provider, endpoint", [("verbs", "msg"), ("verbs;ofi_rxm", "rdm")])
def test_fi_pingpong(device, provider, endpoint, size):
    command = ["fi_pingpong", "-p", provider, "-e", endpoint, "-c", "-S", size, "-I", ITERATIONS]
    result = pair(device, [*command, "-B", PORT], [*command, "-P", PORT, "127.0.0.1"], FABRIC)
    assert f"={ITERATIONS}" in result.client.stdout
    assert result.counters["messages"] >= 2 * ITERATIONS
    assert result.counters["bytes"] >= 2 * ITERATIONS * size


def run_mpi(device, options, arguments, transfers, **start_args):
    with device.counting() as counters:
        result = device.run(beside(device, "mpirun", "-np", RANKS, "--oversubscribe", *options,
                                   device.box.tree.build / "test/stack/mpi-check", *arguments),
                            env=WEAK_FENCE, **start_args)
    assert sorted(result.stdout.splitlines()) == \
        [f"rank {rank} of {RANKS} checked" for rank in range(RANKS)]
    assert is_silent(result), str(result)
    # Besides the transfers, an allreduce moves at least the whole vector out of every rank.
    assert counters["bytes"] >= (transfers + RANKS) * MPI_BYTES
    assert counters["errors"] == 0
    return counters


@with_ucx
def test_open_mpi_over_ucx(device):
    """Each rank sends to each other one, and puts and gets once."""
    run_mpi(device, MPI_OVER_UCX, ["one-sided"], RANKS * (RANKS + 1))


def test_open_mpi_over_libfabric(device):
    run_mpi(device, MPI_OVER_FABRIC, [], RANKS * (RANKS - 1))


@with_ucx
def test_open_mpi_on_a_lossy_wire(box):
    lossy = box.device("--faults", "drop=0.01,seed=7", wrapper=NEW_NAMESPACE)
    assert run_mpi(lossy, MPI_OVER_UCX, ["one-sided"], RANKS * (RANKS + 1))["retransmits"] > 0
    lossy.stop()


@with_ucx
def test_strict_finds_nothing_in_ucx(device):
    server = ["ucx_perftest", "-p", PORT]
    pair(device, server, [*server, "127.0.0.1", "-t", "tag_lat", "-n", ITERATIONS, "-w", 5], UCX,
         run_options=["--strict"])
    run_mpi(device, MPI_OVER_UCX, ["one-sided"], RANKS * (RANKS + 1), run_options=["--strict"])


def test_strict_finds_nothing_in_libfabric(device):
    command = ["fi_pingpong", "-p", "verbs", "-e", "msg", "-c", "-S", 4096, "-I", ITERATIONS]
    pair(device, [*command, "-B", PORT], [*command, "-P", PORT, "127.0.0.1"], FABRIC,
         run_options=["--strict"])
    run_mpi(device, MPI_OVER_FABRIC, [], RANKS * (RANKS - 1), run_options=["--strict"])
