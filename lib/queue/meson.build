# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

lbv_queue_lib = static_library('lbv_queue',
        files('arena.c', 'doorbell.c', 'guarded_copy.c', 'limit.c', 'message.c', 'poll.c',
                'post_recv.c', 'post_send.c', 'poster.c', 'socket_path.c', 'staging.c'),
        include_directories: lib_includes,
        dependencies: [dpdk_headers, threads, verbs_headers],
        gnu_symbol_visibility: 'hidden',
        pic: true)

lbv_queue = declare_dependency(link_with: lbv_queue_lib,
        include_directories: lib_includes,
        dependencies: [dpdk_headers, verbs_headers])
