# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

fuzz_targets = declare_dependency(
        link_with: static_library('fuzz_targets', 'bench_peer.c', 'command.c', 'control.c',
                'frame.c', 'fuzz.c', 'list.c', 'mad.c', 'netlink.c', 'profile.c', 'program.c',
                'rule.c', 'sweep.c', 'value.c', 'wqe.c',
                '../wire/peer.c', '../../usertools/run/message.c',
                objects: dpdk_lbverbs.extract_objects(app_sources),
                include_directories: include_directories('../../app'),
                dependencies: test_support),
        dependencies: [test_support, cc.find_library('m'), isal,
                cc.find_library('rte_net_ring', dirs: dpdk.get_variable(pkgconfig: 'libdir'))])

test('fuzz_replay', executable('fuzz_replay', 'replay.c', dependencies: fuzz_targets),
        args: meson.current_source_dir() / 'corpus')

# The script `run` builds this one, with clang and the coverage that it needs.
if cc.get_id() == 'clang'
    executable('fuzz', 'libfuzzer.c',
            link_args: '-fsanitize=fuzzer',
            dependencies: fuzz_targets,
            build_by_default: false)
endif
