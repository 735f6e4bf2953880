# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The parts of the commands that are written in Python. This is no public API."""
