# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

lbv_provider_lib = static_library('lbv_provider',
        files('dm.c', 'dropin.c', 'guarded_copy.c', 'poll.c', 'post_recv.c', 'post_send.c',
                'prefetch.c', 'provider.c', 'staging.c', 'testing.c', 'yield.c'),
        dependencies: [lbv_ipc, threads],
        gnu_symbol_visibility: 'hidden',
        pic: true)

lbv_provider = declare_dependency(link_with: lbv_provider_lib, dependencies: lbv_ipc)
