# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

subdir('memory')

# This library takes the place of the system's, for use without lbverbs-run. lib/preload links the
# same objects again.
system_verbs = verbs.get_variable('libdir') / 'libibverbs.so.1'
system_verbs_alias = 'libibverbs-system.so.1'
ibverbs_install_dir = get_option('libdir') / 'lbverbs/ibverbs'

system_name = shared_module('system_name', 'system_name.c',
        link_args: '-Wl,-soname,' + system_verbs_alias)

system_link = custom_target('libibverbs-system',
        output: system_verbs_alias,
        command: ['ln', '-sf', system_verbs, '@OUTPUT@'],
        build_by_default: true)

ibverbs_versions = custom_target('libibverbs-versions',
        input: 'version.map',
        output: 'libibverbs.map',
        command: [find_program('version-script'), '@INPUT@', system_verbs],
        depend_files: system_verbs,
        capture: true)

ibverbs_lib = shared_library('ibverbs',
        files('ah.c', 'buffer.c', 'client.c', 'cq.c', 'cq_ex.c', 'device.c', 'dm.c', 'domain.c',
                'entries.c', 'enums.c', 'event.c', 'explain.c', 'kernel.c', 'mr.c', 'object.c',
                'post.c', 'qp.c', 'query.c', 'srq.c', 'strict.c', 'strict_send.c',
                'unsupported.c', 'wr.c'),
        soversion: '1',
        c_args: '-fno-semantic-interposition',
        dependencies: [lbv_provider, ibverbs_memory, threads],
        link_args: ['-Wl,--version-script=' + ibverbs_versions.full_path(),
                '-Wl,--push-state,--no-as-needed,' + system_name.full_path() + ',--pop-state',
                # Fork handlers and blocked threads may outlive dlclose().
                '-Wl,-z,nodelete'],
        link_depends: [ibverbs_versions, system_name, system_link],
        build_rpath: '$ORIGIN',
        install: true,
        install_dir: ibverbs_install_dir,
        install_rpath: '$ORIGIN')

install_symlink(system_verbs_alias, pointing_to: system_verbs, install_dir: ibverbs_install_dir)
