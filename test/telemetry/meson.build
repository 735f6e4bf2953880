# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

executable('engines', 'engines.c',
        link_with: lbverbs_libs.get_shared_lib(),
        include_directories: lbverbs_includes,
        dependencies: [dpdk, verbs_headers])
