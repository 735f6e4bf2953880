# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

lbverbs_sources = files(
        'control/control.c',
        'control/event_pipe.c',
        'device.c',
        'error_log.c',
        'fifo.c',
        'id_set.c',
        'inspect.c',
        'mem/buffers.c',
        'mem/copy.c',
        'mem/memory.c',
        'mem/queue_memory.c',
        'mem/space.c',
        'object/ah.c',
        'object/context.c',
        'object/cq.c',
        'object/mr.c',
        'object/multicast.c',
        'object/mw.c',
        'object/object.c',
        'object/qp.c',
        'object/qp_modify.c',
        'object/qp_rules.c',
        'object/srq.c',
        'object/xrc.c',
        'path/direct/direct.c',
        'pool.c',
        'port.c',
        'post.c',
        'sched/doorbells.c',
        'sched/sleep.c',
        'sched/timers.c',
        'sched/worker.c',
        'stats.c',
        'table.c',
        'transport/access.c',
        'transport/atomic.c',
        'transport/completer.c',
        'transport/datagram.c',
        'transport/fault.c',
        'transport/receive.c',
        'transport/requester.c',
        'transport/responder.c',
        'transport/transport.c',
        'transport/window.c',
        'wait_list.c',
)
lbverbs_headers = files('lbverbs.h', 'lbv_device.h', 'lbv_inspect.h',
        'lbv_memory.h', 'lbv_queues.h', 'lbv_stats.h')
lbverbs_deps = [dpdk, threads, verbs_headers, lbv_roce]

# Each adds to the three lists.
subdir('cm')
subdir('control/server')
subdir('wire')

lbverbs_includes = [include_directories('.'), lib_includes]
lbverbs_libs = both_libraries('lbverbs', lbverbs_sources,
        c_args: ['-fno-semantic-interposition',
                # Packing a struct's fields into vectors costs more than storing them.
                cc.first_supported_argument('-fno-tree-slp-vectorize', '-fno-slp-vectorize'),
                # The loop over a uniform burst then chooses its way to copy only once.
                cc.get_supported_arguments('--param=max-unswitch-insns=100')],
        include_directories: lbverbs_includes,
        dependencies: lbverbs_deps,
        link_whole: lbv_queue_lib,
        version: meson.project_version(),
        install: true)

# Programs in this tree link the static library, and tests may include its private headers.
lbverbs = declare_dependency(link_with: lbverbs_libs.get_static_lib(),
        include_directories: lbverbs_includes,
        dependencies: lbverbs_deps)

install_headers(lbverbs_headers, subdir: 'lbverbs')
import('pkgconfig').generate(name: 'lbverbs',
        description: 'An RDMA (RoCEv2) device made of software',
        subdirs: 'lbverbs',
        requires: ['libdpdk'],
        libraries: ['-L${libdir}', '-llbverbs'])
