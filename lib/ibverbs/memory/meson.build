# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

ibverbs_memory_lib = static_library('ibverbs_memory',
        files('check.c', 'file.c', 'freeze.c', 'maps.c', 'move.c', 'pages.c', 'registration.c',
                'shared.c', 'touched.c'),
        include_directories: lib_includes,
        dependencies: [dpdk_headers, verbs_headers, threads],
        gnu_symbol_visibility: 'hidden',
        pic: true)

ibverbs_memory = declare_dependency(link_with: ibverbs_memory_lib,
        include_directories: lib_includes,
        dependencies: threads)
