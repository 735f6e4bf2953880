# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

# The way from the installed lbverbs-run to the drop-in libraries, so that a prefix can be moved.
bindir_to_prefix = []
foreach level : get_option('bindir').split('/')
    bindir_to_prefix += '..'
endforeach
installed_libraries = '/'.join(bindir_to_prefix) / get_option('libdir') / 'lbverbs'

lbverbs_run = executable('lbverbs-run',
        files('run/command.c', 'run/device.c', 'run/environment.c', 'run/main.c', 'run/message.c'),
        c_args: '-DLBV_INSTALLED_LIBRARIES="@0@"'.format(installed_libraries),
        dependencies: lbv_queue,
        install: true)

lbverbs_limits = executable('lbverbs-limits', 'limits.c',
        dependencies: [dpdk_headers, lbv_roce, threads],
        install: true)

install_data('lbverbs-compare', 'lbverbs-report', 'lbverbs-top',
        install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
