# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The fixtures of the end-to-end tests. harness.py describes what they give."""

import contextlib
import signal

import pytest

import harness


def pytest_configure(config):
    # A shell's background job ignores SIGINT, nohup SIGHUP, and the commands would inherit that.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    config.addinivalue_line("markers", "alone: changes the machine, so no test may run beside it")


@pytest.fixture(scope="session")
def tree():
    """The Tree: a copy of the checkout and the build that every user can read."""
    in_checkout = (harness.SOURCE_DIR / "meson.build").exists()
    with contextlib.closing(harness.Tree() if in_checkout else harness.InstalledTree()) as staged:
        yield staged


@pytest.fixture
def box(tree):
    """A Sandbox for one test."""
    with contextlib.closing(harness.Sandbox(tree)) as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def module_box(tree):
    """A Sandbox for fixtures that the tests of one file share."""
    with contextlib.closing(harness.Sandbox(tree)) as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def device(module_box):
    """A Device with default options that the tests of one file share. It must end cleanly."""
    shared = module_box.device()
    yield shared
    shared.stop()
