# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

tsan_order = []
if get_option('b_sanitize') == 'thread'
    tsan_order = declare_dependency(sources: 'tsan_order.c',
            link_args: '-Wl,--wrap=rte_eal_init,--wrap=rte_hash_del_key')
endif

verbs_tests = executable('test_verbs',
        'cq.c',
        'datagrams.c',
        'devices.c',
        'faults.c',
        'limits.c',
        'objects.c',
        'operations.c',
        'paths.c',
        'races.c',
        'regions.c',
        'runs.c',
        'srq.c',
        'states.c',
        'suite.c',
        'timing.c',
        'windows.c',
        'xrc.c',
        # Optimising these costs more time than it saves.
        override_options: ['optimization=g'],
        dependencies: [test_support, tsan_order])

test('verbs_direct', verbs_tests, args: 'direct', timeout: 120)
test('verbs_wire', verbs_tests, args: 'wire', timeout: 120)
