# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

preload_versions = meson.current_source_dir() / 'version.map'

shared_library('lbverbs-preload', files('libc.c', 'tree.c'),
        dependencies: [lbv_queue, dependency('dl'), threads],
        gnu_symbol_visibility: 'hidden',
        link_args: '-Wl,--version-script=' + preload_versions,
        link_depends: preload_versions,
        install: true,
        install_dir: get_option('libdir') / 'lbverbs/preload')
