# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""INI profiles."""

import json
import os

import pytest

import harness

CPU = min(os.sched_getaffinity(0))
PLAIN = f"""\
[eal]
lcores = (0,1)@{CPU}
no-huge = yes
file-prefix = Mine
[device]
idle = sleep
stats-file = 'a #b.json'
[bench]
bench = write,send
size = 64,4k
signal-every = 4
verify = on
duration = 0.001
"""
UNTIDY = f"""\
; Saved by another editor.
  [ EAL ]   # The cores.
LCORES="(0,1)@{CPU}"
No_Huge = TRUE
file-prefix=Mine

[Device]
\tIdle\t=\t'Sleep'\t; Spare the CPU.
stats_file = "a #b.json"# Quoted, so it is a name.
[BENCH]
Bench = Write , SEND
size = " 64, 4 KiB "
--signal-every = 4 # Café.
VERIFY = Yes
duration = .001""".replace("\n", "\r\n")


def settings(box, content, *options, eal=()):
    profile = box.write("profile.ini", content)
    command = [box.tree.app, *eal, "--", "--json", *options, "--config", profile]
    return json.loads(box.run(command).stdout)["settings"]


def test_a_profile_loads_the_same_however_it_was_saved(box):
    plain = settings(box, PLAIN)
    assert (plain["bench"], plain["size"]) == (["write", "send"], [64, 4096])
    assert (plain["signal_every"], plain["verify"], plain["stats_file"]) == (4, True, "a #b.json")
    assert plain["eal"][:3] == ["--lcores", f"(0,1)@{CPU}", "--no-huge"]
    for encoding in ("utf-8-sig", "utf-16"):
        assert settings(box, UNTIDY.encode(encoding)) == plain


def test_the_command_line_overrides_it(box):
    used = settings(box, PLAIN, "--size", 8, "--verify=off", eal=["-l", CPU])
    assert (used["size"], used["verify"], used["signal_every"]) == ([8], False, 4)
    assert used["eal"][:3] == ["-l", str(CPU), "--no-huge"] and "--lcores" not in used["eal"]


@pytest.mark.parametrize("content, words", [
    ("[device]\n\nidel = poll", ":3: unknown key 'idel'; [device] takes socket, idle,"),
    ("[eal]\r\ncores = 1", ":2: unknown key 'cores'; [eal] takes corelist,"),
    ("[device]\nconfig = other.ini", ":2: unknown key 'config'"),
    ("[bench]\nqps = 1\n[device]\n[bench]\nQPS = 2", ":5: qps is repeated"),
    ("[eal]\nl = 0\ncorelist = 0", ":3: corelist is repeated"),
    ("[device]\nidle = spin", ":2: idle cannot be 'spin'; give one of auto, poll, sleep"),
    ("[bench]\ndepth =", ":2: depth cannot be ''; give a whole number from 1 to"),
    ("[device]\nip = 10.0.0.300/8", ":2: ip cannot be '10.0.0.300/8'"),
    ("[device]\nfaults = drop=2", ":2: faults cannot be 'drop=2'"),
    ("[eal]\nno-huge = maybe", ":2: no-huge cannot be 'maybe'; give on or off"),
    ("[eal]\nmemory = lots", ":2: memory cannot be 'lots'; give a whole number of megabytes"),
    ("[bench]\nverify", ":2: 'verify' has no value; write KEY = VALUE"),
    ("[device]\nqps = 1", ":2: qps belongs in the section [bench]"),
    ("idle = poll", ":1: idle belongs in the section [device]"),
    ("[wire]", ":1: unknown section [wire]; write [eal], [device] or [bench]"),
    ("[device", ":1: '[device' lacks its ']'"),
    ("[device]\0", " is not text"),
])
def test_a_mistake_names_its_line_and_what_is_allowed(box, content, words):
    box.write("bad.ini", content)
    result = box.run([box.tree.app, "--config", "bad.ini"], status=2)
    assert len(result.stderr.splitlines()) == 1 and f"bad.ini{words}" in result.stderr, result


def test_a_missing_profile(box):
    assert "cannot read none.ini" in box.run([box.tree.app, "--config", "none.ini"], 2).stderr


@pytest.mark.parametrize("profile", sorted(path.name for path in
                                           (harness.SOURCE_DIR / "config").iterdir()))
def test_each_example_runs(box, profile):
    command = [box.tree.app, "--config", box.tree.root / "config" / profile, "--json",
               "--bench", "write", "--size", 64, "--duration", 0.01, "--warmup", 0]
    if profile == "two-hosts.ini":
        cable = "ip link add lbvlink0 type veth peer far && ip link set far up && " \
                'ip link set lbvlink0 up && exec "$@"'
        command = ["unshare", "-Urn", "sh", "-c", cable, "sh", *command]
    if profile == "lab.ini":
        command[1:1] = ["-l", f"{CPU},{max(os.sched_getaffinity(0))}", "--"]
    result = json.loads(box.run(command).stdout)
    assert result["results"][0]["messages"] > 0
    name, value = {"ci.ini": ("idle", "sleep"), "lab.ini": ("repeat", 5),
                   "incast.ini": ("cc", "dcqcn"), "sweep.ini": ("sweep", ["recovery", "drop"]),
                   "lossy-wire.ini": ("mtu", 1024),
                   "two-hosts.ini": ("port", "net_af_packet0")}[profile]
    assert result["settings"][name] == value
