# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

# For the script `count`, and test/e2e/test_reliability_growth.py.
if cc.has_header('valgrind/callgrind.h')
    executable('load', 'load.c', dependencies: test_support,
            install: true, install_dir: soak_dir / 'build/test/instructions')
endif
