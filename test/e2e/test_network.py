# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""--link and --cc in real time, and faults between hosts. test/wire/network.c holds the rates."""

import json

import pytest

import harness
from harness import PORT, free_port
from hosts import AF_PACKET, two_hosts

CNP = 0x81
CROWDED = "rate=200m,queue=32k"


def incast(box, *options):
    """Return the counters of a verified incast from two devices."""
    result = box.run([box.tree.app, "--no-pci", "--", "--devices", 3, "--pattern", "incast",
                      "--bench", "write", "--size", "64k", "--depth", 2, "--verify", "--json",
                      "--duration", 0.1, "--stats-file", "stats.json", *options])
    assert json.loads(result.stdout)["settings"]["path"] == "wire"
    counters = json.loads((box.dir / "stats.json").read_text())
    assert counters["messages"] > 0 and counters["errors"] == counters["icrc_errors"] == 0
    return counters


def test_a_full_queue_drops_and_every_byte_arrives(box):
    counters = incast(box, "--link", CROWDED)
    assert counters["switch_drops"] > 0 and counters["retransmits"] > 0
    assert counters["switch_pauses"] == counters["np_ecn_marked_roce_packets"] == 0


def test_pause_takes_the_place_of_drops(box):
    counters = incast(box, "--link", CROWDED + ",pfc=on")
    assert counters["switch_drops"] == 0 and counters["switch_pauses"] > 0


def test_tshark_shows_marks_and_cnps(box):
    counters = incast(box, "--link", CROWDED + ",pfc=on,ecn=8k,ecn_max=16k", "--cc", "dcqcn",
                      "--pcap", "incast.pcap")
    fields = ["infiniband.bth.opcode", "ip.dsfield.ecn", "ip.src", "ip.dst", "frame.len",
              "infiniband.reserved", "ip.checksum.status", "_ws.malformed"]
    output = box.run(["tshark", "-n", "-r", "incast.pcap", "-o", "ip.check_checksum:TRUE",
                      "--disable-heuristic", "eth_over_ib", "-T", "fields", "-E", "occurrence=f",
                      *(f"-e{field}" for field in fields)]).stdout
    rows = [row.split("\t") for row in output.splitlines()]
    assert {tuple(row[6:]) for row in rows} == {("1", "")}
    assert {row[1] for row in rows} == {"2", "3"}
    assert sum(row[1] == "3" for row in rows) >= counters["np_ecn_marked_roce_packets"] > 0
    cnps = [row for row in rows if int(row[0]) == CNP]
    assert 0 < counters["rp_cnp_handled"] <= len(cnps) <= counters["np_cnp_sent"]
    # The BTH has its BECN bit set, and 16 reserved bytes follow it.
    assert {tuple(row[2:6]) for row in cnps} == {
        ("127.0.0.1", f"127.0.0.{host}", str(14 + 20 + 8 + 12 + 16 + 4), "40") for host in (2, 3)}


def test_lbverbs_run_paces_perftest_between_devices(box):
    script = ('t="ib_write_bw -F -x 0 -n 20 -p $0"; $t -d lbv0 & '
              'until $t -d lbv1 127.0.0.1; do :; done; wait')
    box.run([box.tree.run, "--devices", 2, "--link", "rate = 500 Mb/s", "--cc", "dcqcn",
             "--dcqcn", "g=1/16", "--stats", "stats.json", "--", "sh", "-c", script, free_port()])
    counters = json.loads((box.dir / "stats.json").read_text())
    assert counters["bytes"] == 20 * 65536
    assert counters["tx_waits"] > 0 and counters["switch_drops"] == 0


def test_sleeping_workers_serve_links_and_say_what_is_in_force(box):
    device = box.device("--devices", 2, "--link", "rate=100m", "--cc", "dcqcn", "--idle", "sleep")
    command = f"ibv_rc_pingpong -g 0 -c -e -s 8192 -n 20 -p {PORT}".split()
    result = device.pair([*command, "-d", "lbv0"], [*command, "-d", "lbv1", "127.0.0.1"])
    assert "invalid data" not in result.server.stdout
    assert result.counters["messages"] == 40
    info = device.telemetry("/lbverbs/info")
    assert (info["link"], info["cc"], info["path"]) == ("rate=100m", "dcqcn", "wire")
    device.stop()


@pytest.mark.parametrize("options, status, words", [
    (["--link", "rate=1"], 2, "rate takes bits a second from 1m to 1000g"),
    (["--link", "queue=64k,ecn=1m"], 2, "lower ecn, or raise queue"),
    (["--link", "rate=1g", "--path", "direct"], 2, "leave out --path direct"),
    (["--cc", "timely"], 2, "one of none, dcqcn"),
    (["--link", "rate=1g", "--cc", "dcqcn", "--dcqcn", "min_rate=2g"], 2, "min_rate is above"),
    (["--dcqcn", "g=1/16"], 0, "--dcqcn has no effect; add --cc dcqcn"),
    (["--link", "rate=1g", "--port", "net_null0", "--ip", "192.0.2.1/24"], 1, "leave out --port"),
])
def test_a_mistake_gets_one_line(box, options, status, words):
    result = box.run([box.tree.app, "--no-pci", "--vdev", "net_null0", "--", *options, "--bench",
                      "write", "--size", 8, "--duration", 0.001], status=status)
    lines = [line for line in result.stderr.splitlines() if words in line]
    assert len(lines) == 1 and (status == 0 or lines == result.stderr.splitlines())


def test_one_hosts_faults_hit_both_directions(box):
    server, client = two_hosts(box)
    server.start_device(AF_PACKET, "192.0.2.1/24")
    client.start_device(AF_PACKET, "192.0.2.2/24", "--faults",
                        "drop=0.02,dup=0.02,reorder=0.02,corrupt=0.02,delay_us=100,seed=5")
    command = ["ibv_rc_pingpong", "-g", 0, "-c", "-s", 20000, "-n", 20]
    listener = server.start(command)
    listener.wait_until(server.is_listening, "the server to listen")
    client.start([*command, "10.0.0.1"]).wait()
    assert "invalid data" not in listener.stdout
    for host in server, client:
        counters = host.device.stats()
        assert counters["retransmits"] > 0 and counters["icrc_errors"] > 0
    assert client.device.telemetry("/lbverbs/switch")["fault_drops"] > 0
    client.device.stop()


def test_the_manuals_chart_can_be_drawn(box):
    result = box.run([harness.PYTHON, box.tree.root / "test/wire/draw-incast", "network.png"],
                     env={"MPLCONFIGDIR": box.dir}, deadline=4 * harness.DEADLINE)
    assert (box.dir / "network.png").read_bytes().startswith(b"\x89PNG")
    plain, pfc, dcqcn = (int(line.split("|")[2].replace(",", ""))
                         for line in result.stdout.splitlines()[2:])
    assert pfc == 0 and 10 * dcqcn <= plain != 0
