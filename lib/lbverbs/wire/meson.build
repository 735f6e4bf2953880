# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

lbverbs_sources += files(
        'attach.c',
        'capture.c',
        'connection.c',
        'deliver.c',
        'descriptors.c',
        'faults.c',
        'host.c',
        'link.c',
        'long_frames.c',
        'neighbours.c',
        'respond.c',
        'rx.c',
        'send.c',
        'tx.c',
)
lbverbs_headers += files('../lbv_wire.h')
lbverbs_deps += [
        lbv_loopback_roce,
        lbv_switch,
        dependency('libpcap', include_type: 'system'),
]
