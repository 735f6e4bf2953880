# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

lbv_udp = declare_dependency(
        link_with: static_library('lbv_udp', files('port.c', 'rx.c', 'socket.c', 'tx.c'),
                dependencies: [lbv_switch, lbv_netif],
                gnu_symbol_visibility: 'hidden',
                pic: true),
        dependencies: [lbv_switch, lbv_netif])
