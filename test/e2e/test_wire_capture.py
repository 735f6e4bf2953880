# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Our frames, as judged by tshark and scapy."""

import contextlib
import json
import zlib

import pytest
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Ether
from scapy.utils import RawPcapReader

from harness import PORT, free_port

CONNECTED = set(range(0x0c))
RELIABLE = set(range(0x15)) | {0x16, 0x17, 0x1d}
EVERY_OPCODE = (RELIABLE | {0x20 | code for code in CONNECTED} | {0x64, 0x65}
                | {0xa0 | code for code in RELIABLE})
#: tshark 4.0 has no names for XRC and for atomic write.
UNKNOWN_TO_TSHARK = {code for code in EVERY_OPCODE if code >= 0xa0} | {0x1d}
FIELDS = ["infiniband.bth.opcode", "ipv6.version", "_ws.col.Info", "_ws.malformed",
          "_ws.expert.message"]


@pytest.fixture(scope="module")
def capture(module_box):
    path = module_box.dir / "every-opcode.pcap"
    module_box.run([module_box.tree.build / "test/wire/every_opcode", path])
    return path


def decode(box, path):
    """Return the FIELDS of each frame. The payloads are noise, so no protocol is guessed."""
    rows = box.run(["tshark", "-n", "-r", path, "-o", "udp.ignore_ipv6_zero_checksum:TRUE",
                    "-o", "ip.check_checksum:TRUE", "--disable-heuristic", "eth_over_ib",
                    "-T", "fields", *(f"-e{field}" for field in FIELDS)]).stdout
    return [row.split("\t") for row in rows.splitlines()]


def read_frames(path):
    with contextlib.closing(RawPcapReader(str(path))) as reader:
        return [data for data, _ in reader]


def test_tshark_decodes_every_opcode(module_box, capture):
    rows = decode(module_box, capture)
    for version in ("", "6"):
        assert {int(row[0]) for row in rows if row[1] == version} == EVERY_OPCODE
    for opcode, _, summary, malformed, complaint in rows:
        assert (malformed, complaint) == ("", ""), summary
        assert int(opcode) in UNKNOWN_TO_TSHARK or summary[:3] in ("RC ", "UC ", "UD "), summary


def ipv6_icrc(frame):
    """scapy 2.5 computes the ICRC over IPv4 alone, so here it only masks the variant fields."""
    masked = frame[IPv6].copy()
    masked.tc, masked.fl, masked.hlim, masked.payload.chksum = 0xff, 0xfffff, 0xff, 0xffff
    masked[BTH].fecn, masked[BTH].becn, masked[BTH].resv6 = 1, 1, 0x3f
    return zlib.crc32(b"\xff" * 8 + bytes(masked)[:-4]).to_bytes(4, "little")


def test_scapy_computes_the_same_icrcs(capture):
    frames = read_frames(capture)
    assert len(frames) > 2 * len(EVERY_OPCODE)
    for data in frames:
        frame = Ether(data)
        icrc = frame[BTH].compute_icrc(None) if IP in frame else ipv6_icrc(frame)
        assert icrc == data[-4:], frame.summary()


def test_a_program_survives_faults_and_the_capture_shows_them(box):
    command = f"ibv_rc_pingpong -g 0 -c -s 8192 -n 20 -m 256 -p {PORT}".split()
    device = box.device("--faults", "dup=0.02,corrupt=0.02,seed=3", "--pcap", "lossy.pcap")
    result = device.pair(command, command + ["127.0.0.1"])
    assert "invalid data" not in result.server.stdout
    assert result.counters["messages"] == 40 and result.counters["retransmits"] > 0
    counters = device.stats()
    # The file is whole while the device still runs.
    frames = read_frames(box.dir / "lossy.pcap")
    assert len(frames) >= counters["rx_packets"] > 40 * 8192 // 256
    assert counters["icrc_errors"] > 0
    device.stop()


def test_lbverbs_run_passes_the_wire_options_on(box):
    script = 't="ib_write_bw -F -n 5 -p $0"; $t & until $t 127.0.0.1; do :; done; wait'
    box.run([box.tree.run, "--mtu", 512, "--pcap", "run.pcap", "--stats", "stats.json", "--",
             "sh", "-c", script, free_port()])
    assert json.loads((box.dir / "stats.json").read_text())["bytes"] == 5 * 65536
    middles = [frame for frame in read_frames(box.dir / "run.pcap") if frame[42] == 0x07]
    assert {len(frame) for frame in middles} == {14 + 20 + 8 + 12 + 512 + 4}
