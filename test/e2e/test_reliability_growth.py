# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The cost of an object does not grow with their number. Only the long forms judge times."""

import json
import pathlib
import re
import statistics

import pytest

import trials

STEPS = 10


def test_an_idle_device_is_small(box):
    device = box.device(eal=["--no-huge"])
    size = trials.resident(device.process.pid)
    trials.show(idle_resident_kib=size // trials.KIB)
    assert size < 64 * trials.MIB


def program_of(pid):
    """Return the id of the program that an lbverbs-run started, through its keeper."""
    children = pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return program_of(int(children[0])) if children else pid


@pytest.mark.parametrize("kind", ["qp", "mr"])
def test_each_object_costs_the_same(box, kind):
    step = 1600 if trials.LONG else 400
    device = box.device()
    client = trials.start(device, "grow", kind, step, STEPS)
    sizes = []
    for done in range(STEPS + 1):
        client.wait_for_output(f"step {done}.")
        # Pages that both have mapped count twice.
        sizes.append(sum(map(trials.resident, [device.process.pid, program_of(client.pid)])))
        trials.resume(client)
    times = list(trials.finish(client).values())
    costs = [(after - before) // step for before, after in zip(sizes, sizes[1:])]
    trials.show(step=step, bytes_each=costs, ns_each=times)

    assert statistics.median(costs[-3:]) < 1.25 * statistics.median(costs[:3])
    assert 2 * (sizes[-1] - sizes[0]) / (step * STEPS) < 128 * trials.KIB
    if trials.LONG:
        assert min(times[-3:]) < 2 * min(times[:3])


def test_idle_qps_cost_a_busy_one_no_instructions(box):
    box.run(["valgrind", "-q", "--tool=callgrind", "--instr-atstart=no", "--collect-atstart=no",
             "--callgrind-out-file=profile", box.tree.build / "test/instructions/load",
             "write", "write-idle"], deadline=300)
    costs = {"write": {}, "write-idle": {}}
    for profile in box.dir.glob("profile.*"):
        text = profile.read_text()
        path, load, posted = re.search(r"Client Request: (\S+) (\S+) (\d+)", text).groups()
        costs[load][path, posted] = int(re.search(r"^totals: (\d+)", text, re.M)[1])
    assert {path for path, _ in costs["write"]} == {"direct", "wire"}
    for case, alone in costs["write"].items():
        assert 0 < costs["write-idle"][case] < 1.25 * alone, costs


def test_idle_qps_do_not_slow_a_busy_one(box):
    def rate(idle_qps):
        bench = box.run([box.tree.app, "--no-pci", "--", "--bench", "write", "--size", 64, "--json",
                         "--colocate", "--idle-qps", idle_qps,
                         "--duration", 1 if trials.LONG else 0.05])
        (row,) = json.loads(bench.stdout)["results"]
        assert row["messages"] > 0 and row["errors"] == 0
        return round(row["msgs_per_sec"])

    if not trials.LONG:
        rate(16000)
        return
    alone, crowded = map(max, zip(*[(rate(0), rate(16000)) for _ in range(5)]))
    trials.show(best_rate_alone=alone, best_rate_beside_16000=crowded)
    assert crowded >= 0.9 * alone
