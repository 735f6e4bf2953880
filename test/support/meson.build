# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

# Tests include <support/end.h>.
test_support = declare_dependency(
        link_with: static_library('test_support', 'buffer.c', 'common.c', 'eal.c', 'end.c', 'rig.c',
                dependencies: [lbverbs, cmocka]),
        include_directories: include_directories('..'),
        dependencies: [lbverbs, cmocka])

# For test/aarch64.
shared_module('qemu_calls', 'qemu_calls.c', name_prefix: '', build_by_default: false)

test_bursts = declare_dependency(sources: files('bursts.c'),
        link_args: '-Wl,--wrap=lbv_requester_fetch,--wrap=lbv_responder_take')
