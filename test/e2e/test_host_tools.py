# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""rdma, ibstat and lstopo see the devices, and each of the host's addresses has a GID."""

import json
import re

import pytest

from harness import PORT, PYTHON

CLASS = "/sys/class/infiniband"
STANDARD_COUNTERS = """
    VL15_dropped excessive_buffer_overrun_errors link_downed link_error_recovery
    local_link_integrity_errors multicast_rcv_packets multicast_xmit_packets
    port_rcv_constraint_errors port_rcv_data port_rcv_errors port_rcv_packets
    port_rcv_remote_physical_errors port_rcv_switch_relay_errors port_xmit_constraint_errors
    port_xmit_data port_xmit_discards port_xmit_packets port_xmit_wait symbol_error
    unicast_rcv_packets unicast_xmit_packets""".split()
#: More than a socket's buffer holds of their list.
REGIONS = 5000
OWNER = f"""if True:
    import json, os, signal
    from pyverbs import cq, device, mr, pd, qp, srq
    context = device.Context(name="lbv1")
    domain, queue = pd.PD(context), cq.CQ(context, 100)
    shared = srq.SRQ(domain, srq.SrqInitAttr(srq.SrqAttr()))
    qps = [qp.QP(domain, qp.QPInitAttr(scq=queue, rcq=queue, srq=with_srq))
           for with_srq in (shared, shared, None, shared)]
    regions = [mr.MR(domain, 24, 0) for _ in range({REGIONS})]
    print(json.dumps(dict(pid=os.getpid(), qps=[each.qp_num for each in qps],
                          keys=[each.lkey for each in regions])), "ready", flush=True)
    signal.pause()"""


@pytest.fixture(scope="module")
def device(module_box):
    shared = module_box.device("--devices", 2)
    yield shared
    shared.stop()


def rdma(device, *words):
    """Return the rows of the JSON. Some releases of rdma put each list in another."""
    result = device.run(["rdma", "-j", *words])
    assert result.stderr == ""
    return [row for item in json.loads(result.stdout)
            for row in (item if isinstance(item, list) else [item])]


def test_rdma_shows_each_device_and_link(device):
    assert [line.strip() for line in device.run(["rdma", "link"]).stdout.splitlines()] == \
        [f"link lbv{k}/1 state ACTIVE physical_state LINK_UP netdev lo" for k in (0, 1)]
    guids = device.run(["sh", "-c", f"cat {CLASS}/*/node_guid"]).stdout.split()
    assert [(row["ifname"], row["node_type"], row["node_guid"]) for row in rdma(device, "dev")] == \
        [("lbv0", "ca", guids[0]), ("lbv1", "ca", guids[1])]
    assert "netns shared" in device.run(["rdma", "system"]).stdout

    device.run(["lbverbs-ctl", "port", "down", "lbv1"])
    assert [row["state"] for row in rdma(device, "link")] == ["ACTIVE", "DOWN"]
    device.run(["lbverbs-ctl", "port", "up", "lbv1"])
    assert rdma(device, "link", "show", "lbv1/1")[0]["state"] == "ACTIVE"


def test_rdma_lists_a_programs_objects(device):
    owner = device.start([PYTHON, "-c", OWNER])
    owner.wait_for_output("ready")
    own = json.loads(owner.stdout.removesuffix("ready\n"))
    first, second = rdma(device, "resource")
    assert [first[kind] for kind in ("pd", "cq", "qp", "mr", "srq", "ctx")] == [0] * 6
    assert [second[kind] for kind in ("pd", "cq", "qp", "mr", "srq", "ctx")] == \
        [1, 1, 4, REGIONS, 1, 1]

    def show(*words):
        rows = rdma(device, "-d", "resource", "show", *words)
        assert {(row["ifname"], row["pid"]) for row in rows} == {("lbv1", own["pid"])}
        return rows

    (domain,), (queue,), (context,), (shared,) = map(show, ("pd", "cq", "ctx", "srq"))
    assert domain["users"] == 4 + 1 + REGIONS
    assert (queue["cqe"], queue["ctxn"]) == (127, context["ctxn"])
    assert shared["lqpn"] == "{0}-{1} {3}".format(*own["qps"]).split()
    assert [(row["lqpn"], row["type"], row["state"], row["pdn"]) for row in show("qp")] == \
        [(number, "UD", "RESET", domain["pdn"]) for number in own["qps"]]
    assert sorted((int(row["lkey"], 16), row["mrlen"]) for row in show("mr")) == \
        sorted((key, 24) for key in own["keys"])
    assert [row["lqpn"] for row in show("qp", "link", "lbv1/1", "lqpn", own["qps"][2])] == \
        [own["qps"][2]]
    assert rdma(device, "resource", "show", "qp", "link", "lbv1/1", "lqpn", 9999) == []
    owner.close()
    device.wait_until_unused()


def test_rdma_lists_a_listener(device):
    server = device.start(["rping", "-s", "-a", "127.0.0.2", "-p", 7471])
    server.wait_until(lambda: device.resources()["cm_listener"], "it to listen")
    assert re.search(r"lbv1/1 .*state LISTEN ps TCP pid \d+ comm rping src-addr 127.0.0.2:7471",
                     device.run(["rdma", "resource", "show", "cm_id"]).stdout)
    server.close()
    device.wait_until_unused()


def test_counters_show_in_rdma_and_in_sysfs(device):
    command = ["ib_write_bw", "-F", "-x", 0, "-s", 4096, "-n", 100, "-p", PORT]
    device.pair([*command, "-d", "lbv0"], [*command, "-d", "lbv1", "127.0.0.1"])
    assert [(row["ifname"], row["messages"], row["bytes"]) for row in rdma(device, "statistic")] \
        == [("lbv0", 0, 0), ("lbv1", 100, 409600)]
    assert rdma(device, "statistic", "qp", "show") == []
    assert "qp auto off" in device.run(["rdma", "statistic", "qp", "mode"]).stdout
    for name, moved in ("lbv0", "port_rcv_data"), ("lbv1", "port_xmit_data"):
        lines = device.run(["sh", "-c", f"cd {CLASS}/{name}/ports/1/counters; grep . *"]).stdout
        counters = dict(line.split(":") for line in lines.split())
        assert sorted(counters) == STANDARD_COUNTERS
        assert {key: counters[key] for key in ("port_rcv_data", "port_xmit_data")} == \
            {"port_rcv_data": "0", "port_xmit_data": "0", moved: "102400"}


@pytest.mark.parametrize("command", [
    "dev set lbv0 name other", "link delete lbv0", "link add new type rxe netdev lo",
    "system set netns exclusive", "statistic qp set link lbv0/1 auto type on"])
def test_rdma_changes_nothing(device, command):
    result = device.run(["rdma", *command.split()], status=None)
    assert result.status != 0 and "netlink can only read the devices of lbverbs" in result.stderr
    assert [row["ifname"] for row in rdma(device, "dev")] == ["lbv0", "lbv1"]


def test_the_socket_is_like_the_kernels(device):
    """Also one whose program does not read holds nobody up, and other sockets are as before."""
    device.run([PYTHON, "-c", """if True:
        import errno, os, select, socket, struct, subprocess
        def request(command, flags, sequence):
            return struct.pack("=IHHII", 16, 5 << 10 | command, flags, sequence, 0)
        link = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW | socket.SOCK_NONBLOCK, 20)
        assert not os.get_blocking(link.fileno()) and not link.get_inheritable()
        try:
            link.bind((0, 8))
            raise SystemExit("a group was joined")
        except OSError as error:
            assert error.errno == errno.EOPNOTSUPP
        link.bind((0, 0))
        link.send(b"short")
        link.sendto(b"".join(request(1, 0x301, n) for n in range(256)), (0, 0))
        subprocess.run(["rdma", "link"], check=True)
        for sequence in range(256):
            for kind in 5 << 10 | 1, 5 << 10 | 1, 3:
                assert select.select([link], [], [], 60)[0]
                data, sender = link.recvfrom(4096)
                assert sender == (0, 0)
                assert struct.unpack_from("=IHHII", data) == \\
                    (len(data), kind, 2, sequence, link.getsockname()[0])

        route = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE)
        assert route.getsockopt(socket.SOL_SOCKET, socket.SO_DOMAIN) == socket.AF_NETLINK
        near, far = socket.socketpair(type=socket.SOCK_DGRAM)
        near.bind("")
        near.send(b"x")
        assert far.recvfrom(1) == (b"x", near.getsockname())"""])


def test_ibstat_and_lstopo_show_each_device(device):
    assert device.run(["ibstat", "-l"]).stdout.split() == ["lbv0", "lbv1"]
    report = device.run(["ibstat", "lbv1"]).stdout
    assert all(line in report for line in ("CA type: lbverbs", "State: Active", "Rate: 100"))
    topology = device.run(["lstopo-no-graphics"]).stdout
    assert sorted(re.findall(r'OpenFabrics.* "(\w+)"', topology)) == ["lbv0", "lbv1"]


@pytest.mark.parametrize("addresses", [1, 40])
def test_each_of_the_hosts_addresses_has_a_gid(box, addresses):
    """However many there are. The last carries traffic, though nothing has bound to it."""
    script = box.write("check", f"""
        ibv_devinfo -v >table
        cd {CLASS}/lbv0/ports/1
        for index in $(ls gid_attrs/ndevs | sort -n); do cat gid_attrs/ndevs/$index; done
        ibv_rc_pingpong -g {addresses + 2} -n 10 >/dev/null &
        until ss -Htl | grep -q .; do kill -0 $!; done
        ibv_rc_pingpong -g {addresses + 2} -n 10 127.0.0.1 >/dev/null
        wait $!""")
    result = box.run(["unshare", "--map-current-user", "--net", "--keep-caps", "sh", "-ec", f"""
        ip link set lo up
        ip link add name veth0 type veth peer name veth1
        ip link set veth0 addrgenmode none up
        ip address add 198.51.100.1/24 dev veth1
        seq -f 'address add 192.0.2.%g/24 dev veth0 label veth0:1' {addresses} | ip -batch -
        ip address add 2001:db8::1/64 dev veth0 nodad
        lbverbs-run --stats stats.json sh -e {script}"""])
    assert re.findall(r"GID\[ *\d+\]:\s+(\S+), RoCE v2", (box.dir / "table").read_text()) == [
        "::ffff:127.0.0.1", "::1", *(f"::ffff:192.0.2.{k + 1}" for k in range(addresses)),
        "2001:db8::1"]
    assert result.stdout.split() == ["lo", "lo"] + ["veth0"] * (addresses + 1)
    assert json.loads((box.dir / "stats.json").read_text())["messages"] == 20
