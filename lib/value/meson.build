# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

lbv_value = declare_dependency(
        link_with: static_library('lbv_value', 'value.c',
                gnu_symbol_visibility: 'hidden',
                pic: true),
        include_directories: lib_includes)
