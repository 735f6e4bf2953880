# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

# Tests include <support/NAME.h>, and depend on the least of these that they need.
test_common_deps = [dpdk_headers, cmocka.partial_dependency(compile_args: true, includes: true)]
test_common = declare_dependency(
        link_with: static_library('test_common', 'common.c', dependencies: test_common_deps),
        include_directories: include_directories('..'),
        dependencies: test_common_deps)

test_eal = declare_dependency(link_with: static_library('test_eal', 'eal.c', dependencies: dpdk),
        dependencies: [test_common, dpdk])

# Through the system's libibverbs.
test_client = declare_dependency(
        link_with: static_library('test_client', 'client.c', dependencies: [test_common, verbs]),
        dependencies: [test_common, verbs])

# On the native API.
test_support = declare_dependency(
        link_with: static_library('test_support', 'buffer.c', 'end.c', 'rig.c',
                dependencies: [test_eal, lbverbs, cmocka]),
        dependencies: [test_eal, lbverbs, cmocka])

# For test/aarch64.
shared_module('qemu_calls', 'qemu_calls.c', name_prefix: '', build_by_default: false)

# See bursts.h.
test_bursts = declare_dependency(sources: files('bursts.c'),
        link_args: '-Wl,--wrap=lbv_requester_fetch,--wrap=lbv_responder_take')
