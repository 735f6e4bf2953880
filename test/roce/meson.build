# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

roce_test_deps = [test_common, cmocka, isal, lbv_roce]
roce_test_frames = static_library('test_frames', 'frames.c', dependencies: roce_test_deps)

foreach name: ['psn', 'crc32', 'build', 'parse', 'repeat']
    test('roce_' + name,
            executable('test_' + name, 'test_@0@.c'.format(name),
                    link_with: roce_test_frames,
                    dependencies: roce_test_deps),
            suite: 'roce')
endforeach

test('roce_reference',
        executable('test_reference', 'test_reference.c',
                c_args: '-DREFERENCE_PCAP="@0@"'.format(
                        meson.current_source_dir() / 'rxe-reference.pcap'),
                dependencies: [roce_test_deps, dependency('libpcap', include_type: 'system')]),
        suite: 'roce')

# The switch's tests run behind each port that the build has.
switch_test_deps = [test_eal, cmocka, lbv_switch, threads]
switch_port = static_library('test_switch_port', 'port.c',
        link_with: roce_test_frames,
        dependencies: switch_test_deps)
switch_tests = {'ring': ['switch', 'faults']}
if lbv_loopback_roce.found()
    switch_tests += {'driver': ['switch', 'faults', 'driver']}
endif

foreach port, names: switch_tests
    foreach name: names
        test('@0@_on_@1@'.format(name, port),
                executable('test_@0@_on_@1@'.format(name, port),
                        'test_@0@.c'.format(name), 'port_@0@.c'.format(port),
                        link_with: switch_port,
                        override_options: ['optimization=g'],
                        dependencies: [switch_test_deps,
                                port == 'driver' ? lbv_loopback_roce : []]),
                suite: 'roce')
    endforeach
endforeach
