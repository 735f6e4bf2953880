# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""rdma-core's own Python suite, unmodified, as Debian ships it."""

import gzip
import pathlib
import re
import shutil

import pytest

from harness import PYTHON

SUITE = pathlib.Path("/usr/share/doc/rdma-core/tests")
MUST_PASS = pathlib.Path(__file__).with_name("rdma_core_must_pass.txt")
#: Files for one vendor's hardware.
FOREIGN = re.compile(r"test_(mlx5|efa|cuda)")
#: The options of dpdk-lbverbs for each way in which requests can travel.
PATHS = {"direct": [], "wire": ["--path", "wire"]}


@pytest.fixture(scope="module")
def suite(module_box):
    """A copy of the suite, unpacked."""
    assert SUITE.is_dir(), f"{SUITE} is missing: run usertools/quickstart test"
    copy = shutil.copytree(SUITE, module_box.dir / "tests")
    # A test hands its context to child processes, which Python 3.14 no longer forks by default.
    module_box.write("sitecustomize.py",
                     "import multiprocessing\nmultiprocessing.set_start_method('fork')\n")
    module_box.env["PYTHONPATH"] = str(module_box.dir)
    for packed in copy.glob("*.gz"):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
        packed.unlink()
    for file in copy.iterdir():
        if FOREIGN.match(file.name):
            file.unlink()
    return copy


def outcomes(report):
    """Return {test: the first word of its result} from the report of `unittest -v`."""
    rows = re.findall(r"^test\w+ \(tests\.([\w.]+)\).*?\.\.\. (ok|skipped|FAIL|ERROR)", report,
                      re.MULTILINE | re.DOTALL)
    return dict(rows)


@pytest.mark.parametrize("path", PATHS)
def test_suite(module_box, suite, path):
    device = module_box.device(*PATHS[path])
    result = device.run([PYTHON, "-W", "ignore", suite / "run_tests.py", "--dev", "lbv0",
                         "--gid", 0, "-v"], status=None, deadline=240)
    results = outcomes(result.stderr)
    failed = [name for name, outcome in results.items() if outcome in ("FAIL", "ERROR")]
    assert result.status == 0 and not failed, f"{failed}\n{result}"
    assert f"\nRan {len(results)} tests" in result.stderr

    expected = {line for line in MUST_PASS.read_text().splitlines() if not line.startswith("#")}
    assert len(expected) >= 139 and list(results.values()).count("ok") >= 140
    assert {line for line in expected if "ok" not in map(results.get, line.split())} == set()
    stats = device.stats()
    assert stats["messages"] > 1000
    assert (stats["tx_packets"] > 1000) == (path == "wire")
    device.wait_until_unused()
    device.stop()
