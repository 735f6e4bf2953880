# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

# The man pages are made from each command's --help, so that options are described once.
help2man = find_program('help2man', required: false)
if not help2man.found() or not meson.can_run_host_binaries()
    message('The man pages are left out: they need help2man and a native build')
    subdir_done()
endif

tools = meson.project_source_root() / 'usertools'
pages = {
    'dpdk-lbverbs': [dpdk_lbverbs, 'a software RDMA device and its benchmark'],
    'lbverbs-run': [lbverbs_run, 'run a program with a software RDMA device'],
    'lbverbs-ctl': [lbverbs_ctl, 'run a command on a running software RDMA device'],
    'lbverbs-limits': [lbverbs_limits, 'time a cache line between two cores, and the ICRC'],
    'lbverbs-threads': [lbverbs_threads, 'time many threads on one verbs context'],
    'lbverbs-compare': [files(tools / 'lbverbs-compare'), 'measure lbverbs beside its peers'],
    'lbverbs-report': [files(tools / 'lbverbs-report'), 'chart and compare benchmark results'],
    'lbverbs-exporter': [files(tools / 'lbverbs-exporter'), 'serve lbverbs counters to Prometheus'],
    'lbverbs-top': [files(tools / 'lbverbs-top'), 'watch a running lbverbs device'],
}

if is_variable('seccomp') and seccomp.found()
    pages += {'lbverbs-soak': [files(tools / 'lbverbs-soak'), 'run the long reliability tests']}
endif

foreach name, page : pages
    custom_target(name + '.1',
            input: [page[0], 'common.h2m'],
            output: name + '.1',
            command: [help2man, '--no-info', '--name', page[1], '--include', '@INPUT1@',
                    '--source', 'lbverbs ' + meson.project_version(), '--output', '@OUTPUT@',
                    '@INPUT0@'],
            install: true,
            install_dir: get_option('mandir') / 'man1')
endforeach
