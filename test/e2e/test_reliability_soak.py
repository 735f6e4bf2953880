# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""Mixed transports, both paths, faults and churn at once, with every byte verified."""

import os
import statistics
import time

import trials

SECONDS = float(os.environ.get("LBVERBS_SOAK_SECONDS", "2"))
PAUSE_US = int(os.environ.get("LBVERBS_SOAK_PAUSE_US", "1000"))
FAULTS = f"drop=0.002,reorder=0.002,dup=0.002,corrupt=0.001,seed={trials.SEED}"


def kib_by_quarter(sizes):
    """Return the median of each quarter of a series."""
    length = -(-len(sizes) // 4)
    starts = [len(sizes) * quarter // 4 for quarter in range(4)]
    return [statistics.median_low(sizes[start:start + length]) // trials.KIB for start in starts]


def test_soak(box):
    devices = {"direct": box.device(eal=trials.TWO_WORKERS),
               "wire": box.device("--faults", FAULTS, eal=trials.TWO_WORKERS)}
    streams = {(path, mode): trials.start(device, "mixed_stream", PAUSE_US, mode=mode,
                                          seed=trials.SEED + index)
               for path, device in devices.items() for index, mode in enumerate(trials.MODES)}
    samples = {path: [] for path in devices}
    kills = 0
    end = time.monotonic() + SECONDS
    while time.monotonic() < end:
        for path, device in devices.items():
            for mode in trials.MODES:
                kills += sum(trials.run(device, "kill_clients", 2, 50 * PAUSE_US, mode=mode,
                                        seed=trials.SEED + kills).values())
            samples[path].append((trials.allocated(device), trials.resident(device.process.pid)))
        for stream in streams.values():
            assert stream.status is None, str(stream)

    trials.show(seconds=SECONDS, kills=kills)
    for (path, mode), stream in streams.items():
        trials.show(path=path, mode=mode, **trials.finish(stream))
    for path, device in devices.items():
        device.wait_until_unused()
        counters = device.stats()
        allocated, resident = map(kib_by_quarter, zip(*samples[path]))
        trials.show(path=path, allocated_kib=allocated, resident_kib=resident,
                    **{name: counters[name] for name in ("tx_packets", "retransmits",
                                                         "icrc_errors")})
        assert (counters["tx_packets"] > 0) == (counters["icrc_errors"] > 0) == (path == "wire")
        # The first quarter fills the pools, and a short run is nothing but a first quarter.
        assert SECONDS < 60 or allocated[3] - allocated[1] < 1024
        assert SECONDS < 60 or resident[3] - resident[2] < 2048
        device.stop()
