# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

lbv_ipc_lib = static_library('lbv_ipc',
        files('arena.c', 'attr.c', 'limit.c', 'message.c', 'rule.c', 'socket_path.c'),
        include_directories: lib_includes,
        dependencies: [dpdk_headers, threads, verbs_headers],
        gnu_symbol_visibility: 'hidden',
        pic: true)

lbv_ipc = declare_dependency(link_with: lbv_ipc_lib,
        include_directories: lib_includes,
        dependencies: [dpdk_headers, verbs_headers])
