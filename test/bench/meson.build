# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

test('bench', executable('test_bench', 'shapes.c',
        link_with: static_library('bench_app', objects: dpdk_lbverbs.extract_objects(app_sources)),
        include_directories: include_directories('../../app'),
        dependencies: [test_support, cc.find_library('m'), dependency('jansson'), isal]))
