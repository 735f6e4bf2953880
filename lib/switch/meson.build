# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

# libdpdk.pc names no bus and no driver.
dpdk_libdir = dpdk.get_variable(pkgconfig: 'libdir')
switch_deps = [lbv_roce, lbv_value, dpdk, cc.find_library('rte_bus_vdev', dirs: dpdk_libdir),
        cc.find_library('rte_net_ring', dirs: dpdk_libdir)]

lbv_switch = declare_dependency(
        link_with: static_library('lbv_switch',
                files('args.c', 'counters.c', 'injector.c', 'links.c', 'list.c', 'ring_port.c',
                        'rx.c', 'switch.c', 'tx.c'),
                dependencies: switch_deps,
                gnu_symbol_visibility: 'hidden',
                pic: true),
        dependencies: switch_deps)
