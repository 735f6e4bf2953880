# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

# Installed commands find their parts by relative paths, so that a prefix can be moved.
bindir_to_prefix = []
foreach level : get_option('bindir').split('/')
    bindir_to_prefix += '..'
endforeach
installed_libraries = '/'.join(bindir_to_prefix) / get_option('libdir') / 'lbverbs'

lbverbs_run = executable('lbverbs-run',
        files('run/command.c', 'run/device.c', 'run/environment.c', 'run/fail_each.c',
                'run/keeper.c', 'run/main.c', 'run/message.c', 'run/port.c', 'run/program.c',
                'run/relay.c', 'run/testing.c'),
        c_args: '-DLBV_INSTALLED_LIBRARIES="@0@"'.format(installed_libraries),
        dependencies: [lbv_ipc, lbv_netif, lbv_value],
        install: true)

lbverbs_ctl = executable('lbverbs-ctl', 'ctl.c', dependencies: lbv_ipc, install: true)

lbverbs_limits = executable('lbverbs-limits', 'limits.c',
        dependencies: [dpdk_headers, lbv_roce, threads],
        install: true)

lbverbs_threads = executable('lbverbs-threads', 'threads.c',
        dependencies: [dpdk_headers, lbv_value, verbs, threads],
        install: true)

# Python finds the package beside the file that a command's link leads to.
tools_dir = get_option('datadir') / 'lbverbs/tools'
install_subdir('lbverbs_tools', install_dir: tools_dir,
        exclude_directories: ['__pycache__', 'compare/__pycache__', 'report/__pycache__',
                'exporter/__pycache__', 'top/__pycache__'])
foreach tool : ['lbverbs-compare', 'lbverbs-exporter', 'lbverbs-report', 'lbverbs-top']
    install_data(tool, install_dir: tools_dir, install_mode: 'rwxr-xr-x')
    install_symlink(tool, install_dir: get_option('bindir'),
            pointing_to: '/'.join(bindir_to_prefix) / tools_dir / tool)
endforeach
