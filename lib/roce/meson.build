# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

isal = dependency('libisal', include_type: 'system')

roce_library = static_library('lbv_roce',
        files('address.c', 'build.c', 'crc32.c', 'icrc.c', 'opcode.c', 'parse.c', 'template.c'),
        include_directories: lib_includes,
        dependencies: [dpdk_headers, isal],
        gnu_symbol_visibility: 'hidden',
        pic: true)

# Users add dpdk or dpdk_headers, whichever they may have.
lbv_roce = declare_dependency(link_with: roce_library, include_directories: lib_includes)
