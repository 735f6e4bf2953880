# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

# For the script `count`.
executable('load', 'load.c', dependencies: test_support, build_by_default: false)
