# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

test('unit', executable('test_unit',
        'copy.c',
        'event_pipe.c',
        'ids.c',
        'main.c',
        'polling.c',
        'posting.c',
        'queue_memory.c',
        'rings.c',
        'table.c',
        'timers.c',
        'values.c',
        override_options: ['optimization=g'],
        link_args: '-Wl,--wrap=sched_yield',
        dependencies: test_support))
