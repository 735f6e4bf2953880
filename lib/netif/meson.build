# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

lbv_netif = declare_dependency(
        link_with: static_library('lbv_netif', files('address.c', 'interface.c'),
                include_directories: lib_includes,
                dependencies: verbs_headers,
                gnu_symbol_visibility: 'hidden',
                pic: true),
        include_directories: lib_includes,
        dependencies: verbs_headers)
