# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""The parts of lbverbs-compare, lbverbs-report and lbverbs-top. This is no public API."""
