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
        'device_memory.c',
        'devices.c',
        'faults.c',
        'inject.c',
        'like.c',
        'limits.c',
        'model.c',
        'objects.c',
        'operations.c',
        'paging.c',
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
        # For races.c, which must know when a call waits.
        link_args: '-Wl,--wrap=usleep,--wrap=sched_yield',
        # Optimising these costs more time than it saves.
        override_options: ['optimization=g'],
        dependencies: [test_support, test_bursts, tsan_order],
        install: true,
        install_dir: soak_dir / 'build/test/verbs')

foreach path: ['direct', 'wire']
    foreach memory: ['native', 'on-demand', 'staged', 'unstaged', 'proc-mem', 'moved',
            'partly-moved']
        test('verbs_@0@_@1@'.format(path, memory), verbs_tests, args: [path, memory],
                suite: 'verbs', timeout: 120)
    endforeach
endforeach
