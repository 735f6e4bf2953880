# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""liblbverbs.so: what it exports, and programs of release 0.1 on it, also once its structs grow."""

import os
import re
import shutil
import subprocess

import pytest

from harness import BUILD_DIR, SOURCE_DIR

RELEASE = SOURCE_DIR / "test/release"
HEADERS = SOURCE_DIR / "lib/lbverbs"
LIBRARY = BUILD_DIR / "lib/lbverbs/liblbverbs.so.0"
COMPILERS = {"c": ["cc", "-std=gnu11"], "c++": ["c++", "-std=c++11", "-xc++"]}


def run(*command, **options):
    result = subprocess.run(command, text=True, capture_output=True, timeout=900, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def calls(*headers):
    """The functions that are declared, or defined inline."""
    text = "".join(header.read_text() for header in headers)
    return set(re.findall(r"^(?!typedef)(?:\w[\w *]*[ *])?(lbv_\w+)\(", text, re.M))


def build(path, library, *flags, language="c"):
    dpdk = run("pkg-config", "--cflags", "libdpdk").replace("-I", "-isystem").split()
    run(*COMPILERS[language], "-Wall", "-Wextra", "-Werror", *flags, *dpdk, RELEASE / "program.c",
        "-xnone", library, "-Wl,--as-needed", *run("pkg-config", "--libs", "libdpdk").split(),
        "-o", path)
    return path


def run_on(box, program, library):
    shutil.copy(library, box.dir)
    result = box.run([shutil.copy(program, box.dir), "--no-pci", "--no-huge", "--no-shconf",
                      "--no-telemetry", "-m", 256], env={"LD_LIBRARY_PATH": box.dir})
    assert "every guard is intact" in result.stdout


@pytest.fixture(scope="module")
def old_binary(tmp_path_factory):
    """Linked as with the release's library, whose symbols had no versions."""
    top = tmp_path_factory.mktemp("release")
    run("cc", "-shared", "-xc", "-", f"-Wl,-soname,{LIBRARY.name}", "-o", top / "names.so",
        input="".join(f"void {name}(void) {{}}" for name in calls(RELEASE / "calls.h")))
    program = build(top / "program", top / "names.so", "-DKEPT_DECLARATIONS")
    assert " U lbv_stats_get\n" in run("nm", "-D", program)
    return program


@pytest.fixture(scope="module")
def grown(tmp_path_factory):
    """A copy of the sources in which each public struct has one more line, and its library."""
    top = tmp_path_factory.mktemp("grown")
    for name in "app", "config", "doc", "drivers", "examples", "lib", "usertools":
        shutil.copytree(SOURCE_DIR / name, top / name)
    for name in "meson.build", "meson_options.txt":
        shutil.copy(SOURCE_DIR / name, top)
    count = 0
    for header in top.glob("lib/lbverbs/lbv_*.h"):
        text, counters = re.subn(r'(\tX\(\w+, ".*"\))\n', r'\1 X(later, "")\n', header.read_text())
        text, resources = re.subn(r"(X\(\w+\))\n\n", r"\1 X(later)\n\n", text)
        text, others = re.subn(r"(?ms)^(struct lbv_(?!stats|resources)\w+ \{.*?)^\};",
                               r"\1\tuint64_t later;\n};", text)
        header.write_text(text)
        count += counters + resources + others
    assert count >= (RELEASE / "types.h").read_text().count("};") - 1  # One is an enum.
    run("meson", "setup", "build", "-Dtests=false", "-Dbuildtype=plain", "-Doptimization=0",
        "-Dwerror=false", cwd=top)
    library = top / "build/lib/lbverbs" / LIBRARY.name
    run("ninja", "-j2", library.resolve().relative_to(top.resolve() / "build"), cwd=top / "build")
    return top / "lib/lbverbs", library


def test_it_exports_the_public_calls_alone():
    symbols = [line.split()[1:] for line in run("nm", "-D", "--defined-only", LIBRARY).splitlines()]
    exported = [name.partition("@@") for kind, name in symbols if kind != "A"]
    assert [name for name, _, version in exported if not version.startswith("LBVERBS_")] == []
    driver = calls(SOURCE_DIR / "drivers/net/loopback_roce/faults.h")
    if not list(BUILD_DIR.glob("drivers/net/*/librte_*.so")):
        driver = set()
    assert {name for name, _, _ in exported} == calls(*HEADERS.glob("lbv_*.h")) | driver
    released = {name for name, _, version in exported if version == "LBVERBS_0.1"}
    assert released == calls(RELEASE / "calls.h") | driver


def test_the_example_builds_against_the_checkout_and_runs(tmp_path):
    env = {**os.environ, "PKG_CONFIG_PATH": BUILD_DIR / "meson-uninstalled",
           "RUNTIME_DIRECTORY": tmp_path}
    run("cc", SOURCE_DIR / "examples/rdma_write.c", "-o", tmp_path / "example",
        *run("pkg-config", "--cflags", "--libs", "lbverbs", env=env).split())
    assert "hello, RDMA" in run(tmp_path / "example", "--no-pci", "--no-huge", "--no-shconf",
                                "--no-telemetry", "-m", "256", env=env)


def test_released_fields_keep_their_places(tmp_path):
    structs = re.findall(r"(?ms)^(struct \w+) \{(.*?)^\};", (RELEASE / "types.h").read_text())
    # The fields that follow a worker's counters move with them.
    fields = [(tag, name) for tag, body in structs if tag != "struct lbv_worker_stats"
              for name in re.findall(r"(\w+)(?:\[\d+\]|\)\(.*\))?[,;]", body)]
    prints = "".join(f'printf("{tag} {name} %zu\\n", offsetof({tag}, {name}));'
                     for tag, name in fields)
    places = []
    for header in RELEASE / "types.h", HEADERS / "lbverbs.h":
        run("cc", f"-I{HEADERS}", "-include", header, "-xc", "-", "-o", tmp_path / "places",
            input=f"#include <stdio.h>\nint main(void) {{ {prints} }}")
        places.append(run(tmp_path / "places").splitlines())
    assert places[0] == places[1] and len(places[0]) > 100


def test_old_binary(box, old_binary):
    run_on(box, old_binary, LIBRARY)


def test_old_binary_on_a_grown_library(box, old_binary, grown):
    run_on(box, old_binary, grown[1])


@pytest.mark.parametrize("language", COMPILERS)
def test_old_source_on_this_library_and_a_grown_one(box, tmp_path, grown, language):
    program = build(tmp_path / "program", LIBRARY, f"-I{HEADERS}", language=language)
    run_on(box, program, LIBRARY)
    run_on(box, program, grown[1])


def test_grown_program_on_this_library(box, tmp_path, grown):
    headers, library = grown
    run_on(box, build(tmp_path / "program", library, f"-I{headers}", "-DGROWN"), LIBRARY)
