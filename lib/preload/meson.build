# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

# What lbverbs-run preloads: both drop-ins under a soname of their own, so that a program's
# rdma-core loads as usual, and the functions of the C library that lead to them.
preload_versions = []
preload_link_args = []
foreach folder : ['../ibverbs', '../rdmacm', '.']
    preload_versions += meson.current_source_dir() / folder / 'version.map'
    preload_link_args += '-Wl,--version-script=' + preload_versions[-1]
endforeach

shared_library('lbverbs-preload',
        files('ask.c', 'dynamic.c', 'exec.c', 'libc.c', 'loader.c', 'mlx5dv.c', 'netlink.c',
                'rebind.c', 'tree.c'),
        objects: [ibverbs_lib.extract_all_objects(recursive: false),
                rdmacm_lib.extract_all_objects(recursive: false)],
        # In any kind of build, loader.c needs tail calls, and runs before a sanitizer has started.
        c_args: ['-O2', '-foptimize-sibling-calls', '-fno-sanitize=all'],
        dependencies: [lbv_provider, ibverbs_memory, dependency('dl'), threads],
        gnu_symbol_visibility: 'hidden',
        # dynamic.c reads this kind of table.
        link_args: [preload_link_args, '-Wl,--hash-style=gnu', '-Wl,-z,nodelete'],
        link_depends: preload_versions,
        install: true,
        install_dir: get_option('libdir') / 'lbverbs/preload')
