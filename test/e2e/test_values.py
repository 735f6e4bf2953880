# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Values as people type them, in each place that takes them. test/unit/values.c has the forms."""

import json

import pytest

NBSP = "\N{NO-BREAK SPACE}"
LOAD = {"bench": f"Fetch_Add,{NBSP}read", "size": f"1.5{NBSP}KiB{NBSP}", "rate": "1m",
        "qps": "2.0", "working-set": " 1 MB", "verify": f"Yes{NBSP}"}
MEASUREMENT = {"duration": "10ms", "warmup": "500 us"}
WIRE = {"mtu": "2k", "faults": f"dup=1%,{NBSP}Delay-us = 0.1ms", "link": f"rate=10{NBSP}Gb/s"}
MEANT = {"op": "read", "size": 1536, "rate": 1e6, "qps": 2, "verify": True, "duration": 0.01,
         "warmup": 0.0005, "mtu": 2048, "dup": 0.01, "delay_us": 100, "link_rate": 10**10}


def as_options(*groups):
    return [f"--{name}={value}" for group in groups for name, value in group.items()]


def bench(box, *options):
    process = box.run([box.tree.app, "--no-pci", "--", "--json", *options])
    return json.loads(process.stdout), process.stderr


def check(box, *options, status=0):
    """What the program says of its options. It then runs the shortest of benchmarks."""
    return box.run([box.tree.app, "--no-pci", "--", "--bench", "fetch-add", "--duration", "1ms",
                    *options], status).stderr


@pytest.mark.parametrize("place", ["command line", "profile"])
def test_values_mean_the_same_in_options(box, place):
    options = as_options(LOAD, MEASUREMENT, WIRE)
    if place == "profile":
        lines = [f"[eal]{NBSP}", "memory = 6e2", "no-huge = 1"]
        for section, group in (("device", WIRE), ("bench", LOAD | MEASUREMENT)):
            lines += [f"[{section}]", *(f"{NBSP}{name}{NBSP}={NBSP}{value}{NBSP}# A note."
                                        for name, value in group.items())]
        options = ["--config", box.write("typed.ini", "\n".join(lines).encode())]
    result, _ = bench(box, *options)
    assert {name: result["results"][1][name] for name in MEANT} == MEANT
    assert result["settings"]["working_set"] == 1 << 20
    assert place != "profile" or "600" in result["settings"]["eal"]


@pytest.mark.parametrize("place", ["file", "prompt"])
def test_values_mean_the_same_in_commands(box, place):
    def show_load(*lines):
        text = "\r\n".join([*lines, "show load", "quit"])
        script = box.write("commands", text.encode("utf-8-sig"))
        how = ["-i"] if place == "prompt" else ["--cmdline-file", script]
        with open(script) as keys:
            result = box.run([box.tree.app, "--no-pci", "--", "--path", "wire", *how], stdin=keys)
        assert "cannot" not in result.stderr and "unknown" not in result.stderr
        return result.stdout.split("show load")[1]

    # A wait of as many seconds would outlast the deadline.
    assert show_load(*(f"set{NBSP}{name} {NBSP}{value}" for name, value in LOAD.items()),
                     f'set faults "{WIRE["faults"]}"', "wait 900\N{MICRO SIGN}s") == \
        show_load("set bench fetch-add,read", "set size 1536", "set rate 1000000", "set qps 2",
                  "set working-set 1048576", "set verify on")


def test_lbverbs_run_reads_them_alike_and_shows_the_warnings(box):
    result = box.run(["lbverbs-run", *as_options(WIRE), "--faults", "seed=7", "--devices", 3,
                      "--devices", "2.0", "lbverbs-ctl", "show info"])
    info = dict(line.split(None, 1) for line in result.stdout.replace(":", " ").splitlines())
    assert (info["mtu"], info["devices"]) == ("2048", "2")
    assert info["faults"].startswith("dup=1%,") and info["faults"].endswith(",seed=7")
    (warning,) = result.stderr.splitlines()
    assert "--devices is given more than once" in warning


@pytest.mark.parametrize("sizes, one", [
    ("1,024", "1024"), ("64,1,048,576", "1048576"), ("65,536", "65536"), ("8k,1,500", "1500"),
    ("64..8,192", "8192"), ("10,240", "10240"),
    ("65, 536", None), ("64,128,256,512", None), ("1,100,200", None), ("8,192k", None),
    ("99,100,101,102,103", None)])
def test_commas_that_may_belong_to_a_number_get_a_warning(box, sizes, one):
    log = check(box, "--size", sizes, status=2 if ".." in sizes else 0)
    assert f"write {one} for one value" in log if one else "ambiguous" not in log


def test_an_ambiguous_list_still_runs_as_a_list(box):
    result, log = bench(box, "--bench", "write", "--duration", "1ms", "--sweep", "size=65,536")
    assert [row["size"] for row in result["results"]] == [65, 536]
    assert 'write 65536 for one value, or "65, 536" for several' in log


@pytest.mark.parametrize("option, value, words", [
    ("--qps", "1,024", "with no comma; --sweep runs a list"),
    ("--warmup", "0,5", "with no comma"),
    ("--warmup", "2m", "such as 0.5, 10ms or 2min"),
    ("--faults", "drop=0,01", "a comma ends a value before '01'"),
    ("--link", "rate=1g,queue=65,536", "queue takes a size"),
    ("--size", "4k..64", "A..B doubles"),
    (f"--size{NBSP}64", "--verify", "type a plain space"),
])
def test_what_cannot_be_read_gets_one_line(box, option, value, words):
    (line,) = check(box, option, value, status=2).splitlines()
    assert words in line


def test_a_list_given_twice_has_both_and_replaces_a_profiles(box):
    box.write("p.ini", "[bench]\nbench = send\nsize = 8\nqps = 3\n[device]\nfaults = dup=0.5\n")
    result, log = bench(box, *"--config p.ini --duration 1ms --qps 2 --bench write --size 64 "
                              "--bench read --size 4k,64 --faults seed=2 --faults delay_us=1 "
                              "--link ecn_max=64k --link ecn=32k".split())
    assert [(row["op"], row["size"]) for row in result["results"]] == [
        (op, size) for op in ("write", "read") for size in (64, 4096)]
    assert [result["results"][0][name] for name in "qps dup seed delay_us ecn ecn_max".split()] == \
        [2, 0, 2, 1, 32768, 65536]
    assert "more than once" not in log


def test_a_value_that_is_replaced_gets_a_warning(box):
    result, log = bench(box, *"--duration 1ms --mix write:8:1 --mix read:24:1 --qps 2 --qps 3 "
                              "--depth 8 --depth 8.0 --faults seed=1,dup=1% "
                              "--faults SEED=2".split())
    (row,) = result["results"]
    assert [row[name] for name in ("size", "qps", "seed", "dup")] == [16, 3, 2, 0.01]
    assert [line.split("warning: ")[1].split(" is ")[0] for line in log.splitlines()
            if "more than once" in line] == ["a name in --faults", "--qps"]
