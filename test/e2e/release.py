# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Ask a build for the names that scripts rely on, and for what it makes of a profile.

test/release/names.json and profiles.json hold the answers of release 0.1.
"""

import json
import os
import re
import subprocess

CPU = min(os.sched_getaffinity(0))
TOOLS = ["lbverbs-compare", "lbverbs-report", "lbverbs-soak", "lbverbs-top"]
BENCH = ["--bench", "write", "--size", "64k", "--duration", 0.01]
#: Each of these runs has fields of its own. The samples in test/release/results come from them.
RUNS = {"rate": ["--repeat", 2, "--verify"], "latency": ["--latency", "--path", "wire"],
        "paced": ["--rate", "10k"]}
COMPARE = ["--json", "--quick", "--rounds", 1, "--rows", "write-64k,write-latency,idle,crc"]


def tool(box, name):
    return box.tree.root / "usertools" / name


def fields(value, path=""):
    """The path and the type of each value. The entries of a list, or of a page, share a path."""
    if isinstance(value, dict):
        return {field for key, item in value.items()
                for field in fields(item, path if key.isdigit() else f"{path}.{key}")}
    if isinstance(value, list):
        return {field for item in value for field in fields(item, path)}
    kind = {str: ":text", bool: ":flag", int: ":number", float: ":number"}.get(type(value), "")
    return {path[1:] + kind}


def options(box):
    programs = [box.tree.app, box.tree.run, *(tool(box, name) for name in TOOLS)]
    return {f"{program.name} options": set(re.findall(r"(?:^  |, )(--?[a-z][\w-]*)",
                                                      box.run([program, "--help"]).stdout, re.M))
            for program in programs}


def prompt(box):
    shown = box.run([box.tree.app, "--no-pci", "--", "--cmdline-file",
                     box.write("commands", "help\nquit\n")]).stdout
    return {"prompt": set(re.findall(r"^  ([a-z][a-z-]*(?: [a-z][a-z-]*)?) ", shown, re.M))}


def telemetry(box):
    device = box.device("-i", "--path", "wire", "--faults", "seed=1", "--rate", 100,
                        stdin=subprocess.PIPE)
    device.run(["ibv_rc_pingpong", "-r", 100_000_000], status=1)  # For the error log.
    device.process.popen.stdin.write(b"start\n")
    device.process.popen.stdin.flush()
    device.process.wait_until(lambda: device.stats()["messages"], "the load to start")
    found = {}
    for name in (name for name in device.telemetry("/") if name.startswith("/lbverbs/")):
        command = name
        if kind := re.fullmatch(r"(/lbverbs/(?:qp|cq|mr))/info", name):
            command += "," + next(iter(device.telemetry(f"{kind[1]}/list")["items"]))
        # A text goes on under a second key only if it is long.
        found[name] = {field for field in fields(device.telemetry(command)) if "_more" not in field}
    device.stop()
    return found


def results(box):
    def bench(*more):
        return box.run([box.tree.app, "--no-pci", "--", *BENCH, "--json", *more]).stdout

    box.run([box.tree.run, "--stats", "stats.json", "true"])
    found = fields([json.loads(bench(*more)) for more in RUNS.values()])
    return {"benchmark JSON": found - {"warnings:text"},
            "counters JSON": fields(json.loads((box.dir / "stats.json").read_text()))}


def comparison(box):
    compare = tool(box, "lbverbs-compare")
    listed = box.run([compare, "--list"]).stdout
    return {"lbverbs-compare JSON": fields(json.loads(box.run([compare, *COMPARE]).stdout)),
            "lbverbs-compare rows": set(re.findall(r"(?m)^\S+", listed))}


INTERFACES = [options, prompt, telemetry, results, comparison]

#: In place of what takes long, or needs an interface.
OVERRIDES = {"lab.ini": ["--", "--duration", 0.001, "--warmup", 0, "--repeat", 1],
             "two-hosts.ini": ["--vdev", "net_ring0", "--", "--port", "net_ring0", *BENCH],
             "untidy.ini": ["--"]}


def settings(box, profile):
    """What a benchmark reports as its settings. Of the EAL's, those that the profile names."""
    run = box.run([box.tree.app, "--no-pci", "--lcores", f"(0,1)@{CPU}",
                   *OVERRIDES.get(profile.name, ["--", *BENCH]), "--json",
                   "--config", box.write(profile.name, profile.read_bytes())])
    found = json.loads(run.stdout)["settings"]
    words = re.findall(r"[\w.:-]+", profile.read_text().lower().replace("no_", "no-"))
    return {**found, "eal": [word for word in found["eal"] if word.lstrip("-") in words]}
