# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

rdmacm = dependency('librdmacm', include_type: 'system')
rdmacm_versions = meson.current_source_dir() / 'version.map'

rdmacm_lib = shared_library('rdmacm',
        files('address.c', 'client.c', 'connect.c', 'endpoint.c', 'entries.c', 'event.c', 'id.c',
                'multicast.c', 'qp.c', 'rsocket.c'),
        soversion: '1',
        c_args: '-fno-semantic-interposition',
        dependencies: [lbv_provider, threads],
        link_with: ibverbs_lib,
        link_args: ['-Wl,--version-script=' + rdmacm_versions,
                # The fork handler and blocked threads may outlive dlclose().
                '-Wl,-z,nodelete'],
        link_depends: rdmacm_versions,
        install: true,
        install_dir: get_option('libdir') / 'lbverbs/rdmacm',
        install_rpath: '$ORIGIN/../ibverbs')
