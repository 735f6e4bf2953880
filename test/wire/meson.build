# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

wire_tests = executable('test_wire',
        'attach.c',
        'bad_frames.c',
        'congestion.c',
        'faults.c',
        'flows.c',
        'main.c',
        'neighbours.c',
        'network.c',
        'peer.c',
        'recovery.c',
        'repeats.c',
        'requester.c',
        'responder.c',
        'streams.c',
        override_options: ['optimization=g'],
        dependencies: [test_support, test_bursts])

test('wire_protocol', wire_tests, args: 'protocol', suite: 'wire')
test('wire_streams', wire_tests, args: 'streams', suite: 'wire', timeout: 120)
test('wire_network', wire_tests, args: 'network', suite: 'wire', timeout: 120)

# For draw-incast.
executable('incast', 'incast.c',
        objects: wire_tests.extract_objects('flows.c'),
        dependencies: test_support)

# For test/e2e/test_wire_capture.py.
executable('every_opcode', 'every_opcode.c',
        override_options: ['optimization=g'],
        dependencies: test_support)
