# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The reference that Doxygen makes of the public headers."""

import os
import shutil
import subprocess

import pytest

from harness import SOURCE_DIR


def doxygen(headers, output):
    return subprocess.run(["doxygen", SOURCE_DIR / "doc/Doxyfile"], text=True, capture_output=True,
                          env={**os.environ, "HEADERS": headers, "OUTPUT": output}, timeout=60)


def test_everything_public_is_documented(tmp_path):
    result = doxygen(SOURCE_DIR / "lib/lbverbs", tmp_path)
    assert result.returncode == 0, result.stderr
    assert "frames given to the port" in (tmp_path / "structlbv__stats.html").read_text()
    assert "Create a QP, in RESET" in (tmp_path / "lbv__queues_8h.html").read_text()


@pytest.mark.parametrize("addition", [
    "int lbv_bare(void);", "static inline void lbv_bare(void) {}", "#define bare 1",
    "/** A struct. */\nstruct lbv_new {\nint bare;\n};"])
def test_a_missing_comment_is_an_error(tmp_path, addition):
    for header in SOURCE_DIR.glob("lib/lbverbs/lbv*.h"):
        shutil.copy(header, tmp_path)
    with (tmp_path / "lbv_wire.h").open("a") as header:
        print(addition, file=header)
    result = doxygen(tmp_path, tmp_path / "api")
    assert result.returncode != 0 and "bare" in result.stderr
