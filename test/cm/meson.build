# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

# The end-to-end tests run it under lbverbs-run.
executable('api', 'fixture.c', 'handshakes.c', 'ids.c', include_directories: lib_includes,
        dependencies: [test_common, cmocka, verbs, rdmacm, threads])

test('cm_mad',
        executable('test_mad', 'test_mad.c',
                c_args: '-DREFERENCE_PCAP="@0@"'.format(
                        meson.current_source_dir() / '../roce/rxe-reference.pcap'),
                dependencies: [test_support, dependency('libpcap', include_type: 'system')]),
        suite: 'cm')

test('cm_connection', executable('test_connection', 'test_connection.c', dependencies: test_support),
        suite: 'cm')
