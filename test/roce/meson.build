# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

roce_test_deps = [cmocka, dpdk_headers, isal, lbv_roce]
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

if not lbv_loopback_roce.found()
    subdir_done()
endif

foreach name: ['driver', 'faults']
    test('loopback_' + name,
            executable('test_' + name, 'test_@0@.c'.format(name), 'rig.c',
                    link_with: roce_test_frames,
                    dependencies: [cmocka, lbv_loopback_roce, threads]),
            suite: 'roce')
endforeach
