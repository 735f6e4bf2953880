# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""--fail, --fail-each and --strict. test/verbs/inject.c compares the rules with the real faults."""

import json
import re
import signal
import subprocess

import pytest

from harness import PORT, PYTHON

#: Exported calls that cannot fail, and those that take an object that cannot be made.
NO_RULE = re.compile(
    r"ibv_(ack|copy|free|unimport|rate|get_device_(guid|index|name)|is_fork|do(nt)?fork)|_str$"
    r"|sysfs|cntr|dmah|dmabuf_fd|data_in_order|gid_type|rdma_(free|get_..._port)"
    r"|rdma_destroy_(?!id)")

#: Arms each call in turn, and makes it with no arguments, at which a rule must not look.
CALL_EACH = """
import ctypes, errno, subprocess, sys
library = ctypes.CDLL(None, use_errno=True)
for symbol in sys.argv[1:]:
    rule = f"verb={symbol.lstrip('_')},errno=EDOM"
    subprocess.run(["lbverbs-ctl", "fail", "none"], check=True)
    subprocess.run(["lbverbs-ctl", "fail", rule], check=True)
    ctypes.set_errno(0)
    getattr(library, symbol)(*[None] * 7)
    assert ctypes.get_errno() == errno.EDOM, symbol
"""

MISTAKES = {
    "source_changed": "source changed: the 64 bytes at 0x",
    "source_changed_in_batch": "source changed: the 64 bytes at 0x",
    "missing_fence": "missing fence: this RDMA_WRITE takes 1 bytes at 0x",
    "too_many_reads": "too many reads: 3 reads and atomics are in flight",
    "cq_overrun": "CQ overrun: 5 completions are unpolled, but the CQ was asked to hold 4",
    "full_cq_overrun": "CQ overrun: 8 completions are unpolled, but the CQ was asked to hold 7",
    **{f"stale_{use}": "stale region: "
       for use in ("target", "source", "receive", "after_free", "after_discard")},
}


@pytest.fixture(scope="module")
def engines(module_box):
    started = {path: module_box.device("--devices", 2, "--path", path)
               for path in ("direct", "wire")}
    yield started
    for engine in started.values():
        engine.wait_until_unused()
        engine.stop()


@pytest.fixture
def engine(engines):
    yield engines["direct"]
    engines["direct"].run(["lbverbs-ctl", "fail", "none"])


@pytest.fixture
def copy(tree):
    return tree.build / "examples/copy"


def test_every_exported_call_can_be_failed(engine, tree):
    listing = subprocess.check_output(
        ["nm", "-D", "--defined-only", tree.build / "lib/preload/liblbverbs-preload.so"], text=True)
    symbols = [symbol for symbol in re.findall(r" T (_?(?:ibv|rdma)_\w+)", listing)
               if not NO_RULE.search(symbol)]
    assert len(symbols) > 80
    symbols.sort(key=lambda symbol: symbol != "ibv_get_device_list")
    with engine.counting() as counters:
        engine.run([PYTHON, "-c", CALL_EACH, *symbols])
    assert counters["injected_failures"] == len(symbols)


def test_inline_calls_and_counting(engine, tree):
    result = engine.run([tree.build / "test/dropin/injected"])
    assert "4 test(s)" in result.stdout + result.stderr


@pytest.mark.parametrize("path", ["direct", "wire"])
def test_rules_from_options_and_a_profile(box, copy, path):
    box.write("rules.ini", "[device]\nfail = wr=read\nfail = verb=ibv_create_cq, nth=2\n")
    result = box.run(["lbverbs-run", "--path", path, "--config", "rules.ini", "--stats", "s.json",
                      "--fail", "wr=write,nth=2,status=REM_ACCESS_ERR", "--fail", "wr=send",
                      f"{copy}-fixed"], status=1)
    assert sorted(result.stderr.splitlines()) == [
        "copy: write 2: remote access error",
        *(f"lbverbs-run: the rule {rule} never fired"
          for rule in ("verb=ibv_create_cq, nth=2", "wr=read", "wr=send"))]
    counters = json.loads((box.dir / "s.json").read_text())
    assert (counters["injected_failures"], counters["messages"], counters["errors"]) == (1, 1, 1)


def test_the_librarys_own_calls_do_not_count(engine):
    engine.run(["lbverbs-ctl", "fail", "verb=ibv_open_device;verb=ibv_alloc_pd"])
    engine.run([PYTHON, "-c", "import ctypes; assert ctypes.CDLL(None).rdma_get_devices(None)"])
    assert engine.run(["lbverbs-ctl", "fail"]).stdout == \
        "verb=ibv_open_device: fired 0\nverb=ibv_alloc_pd: fired 0\n"
    assert engine.run(["lbverbs-ctl", "fail", "none"]).stderr.count("never fired") == 2


def test_the_prompt_and_the_engines_exit(box):
    box.write("commands", "fail wr=write, nth=5\nfail verb=rdma_connect\nstart\nwait 0.05\nquit\n")
    result = box.run([box.tree.app, "--no-pci", "--", "--cmdline-file", "commands"], status=None)
    assert re.findall("the rule (.*) never fired", result.stderr) == ["verb=rdma_connect"]
    assert "stopped: " in result.stdout and " 0 errors" not in result.stdout


@pytest.mark.parametrize("command, words", [
    (["lbverbs-run", "--fail", "wr=wirte", "true"], "write, read, send, atomic, recv or any"),
    (["lbverbs-run", "--fail", "wr=send,device=lbv1", "true"], "no such device"),
    (["lbverbs-run", "--fail-each", "--fail", "wr=send", "true"], "drop --fail"),
    (["lbverbs-run", "--fail-each", "--hang-after", "soon", "true"], "takes seconds"),
    (["lbverbs-run", "--hang-after", "1", "true"], "is for --fail-each"),
], ids=range(5))
def test_refusals(box, command, words):
    (line,) = box.run(command, status=2).stderr.splitlines()
    assert words in line


def test_fail_each_finds_the_missing_check(box, copy):
    result = box.run(["lbverbs-run", "--fail-each", copy], status=1)
    rule = "verb=ibv_reg_mr,nth=1,errno=ENOMEM"
    assert result.stdout == f"crashed (Segmentation fault): --fail {rule}\n"
    box.run(["lbverbs-run", "--fail", rule, copy], status=-signal.SIGSEGV)
    fixed = box.run(["lbverbs-run", "--fail-each", f"{copy}-fixed"])
    assert fixed.stdout == "" and "0 of 15 runs" in fixed.stderr


def test_fail_each_ends_a_run_that_hangs(box):
    script = """if True:
        import ctypes, signal
        if not ctypes.CDLL(None).ibv_get_device_list(None):
            signal.pause()"""
    result = box.run(["lbverbs-run", "--fail-each", "--hang-after", 2, PYTHON, "-Sc", script],
                     status=1)
    assert result.stdout == "hung (2 s): --fail verb=ibv_get_device_list,nth=1,errno=ENOMEM\n"


@pytest.mark.parametrize("command, words", [("true", "no set-up call"), ("false", "by itself")])
def test_fail_each_needs_a_command_that_passes(box, command, words):
    assert words in box.run(["lbverbs-run", "--fail-each", command], status=1).stderr


def strictly(engine, *command, status=0, more=()):
    return engine.run(command, run_options=["--strict", *more], status=status)


@pytest.mark.parametrize("path", ["direct", "wire"])
@pytest.mark.parametrize("case", MISTAKES)
def test_strict_finds_the_mistake_and_only_that(engines, tree, path, case):
    program = tree.build / "test/dropin/mistakes"
    result = strictly(engines[path], program, case, status=1)
    (line,) = result.stderr.splitlines()
    assert line.startswith(f"lbverbs: strict: {result.stdout.strip()} wr_id 7: {MISTAKES[case]}")
    assert strictly(engines[path], program, case, "mended").stderr == ""


def test_strict_with_moved_pages(engine, tree):
    program = tree.build / "test/dropin/mistakes"
    for case in ("stale_target", "stale_after_free"):
        result = strictly(engine, program, case, status=1, more=["--map-memory"])
        assert "stale region" in result.stderr and result.stdout
        assert strictly(engine, program, case, "mended", more=["--map-memory"]).stderr == ""


def test_a_finding_that_no_completion_shows_comes_at_exit(engine, tree):
    result = strictly(engine, tree.build / "test/dropin/mistakes", "stale_unreliable_write",
                      status=1)
    assert result.stderr.startswith(f"lbverbs: strict: stale region: {result.stdout.strip()} used")


def test_the_limit_is_only_a_warning(engine, tree):
    command = ["prlimit", f"--memlock={1 << 20}", tree.build / "test/dropin/mistakes",
               "locked_memory"]
    (line,) = strictly(engine, *command).stderr.splitlines()
    assert re.match(r"lbverbs: strict: warning: .* registered, but ulimit -l is 1024;", line)
    assert strictly(engine, *command, "mended").stderr == ""


def test_strict_keeps_another_status_and_another_run(engine, copy):
    assert "source changed" in strictly(engine, "sh", "-c", f"{copy}; exit 3", status=3).stderr
    assert strictly(engine, f"{copy}-fixed").stderr == ""
    assert engine.run([copy]).stderr == ""


def assert_silent(engine, server, client, ready=None):
    result = engine.pair(server, client, ready, run_options=["--strict"])
    assert "lbverbs:" not in result.server.stderr + result.client.stderr
    assert result.counters["messages"] > 0 and result.counters["errors"] == 0


def has_listener(engine):
    return lambda _: engine.resources()["cm_listener"] > 0


@pytest.mark.parametrize("run", ["write_bw -b", "read_bw", "write_lat", "send_lat -c UD"])
def test_strict_says_nothing_on_perftest(engine, run):
    tool, *options = run.split()
    command = [f"ib_{tool}", "-F", "-n", 200, "-p", PORT, *options]
    assert_silent(engine, command, [*command, "127.0.0.1"])


def test_strict_says_nothing_on_rping(engine):
    command = ["rping", "-V", "-C", 100, "-a", "127.0.0.1", "-p", PORT]
    assert_silent(engine, [*command, "-s"], [*command, "-c"], has_listener(engine))


def test_strict_says_nothing_on_fio(engine):
    job = ["fio", "--name=job", "--ioengine=rdma", f"--port={PORT}", "--bs=64k", "--size=4m"]
    assert_silent(engine, [*job, "--rw=read", "--iodepth=16"],
                  [*job, "--hostname=127.0.0.1", "--verb=write", "--rw=write"],
                  has_listener(engine))
