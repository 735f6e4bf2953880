# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

# These need a device, so test/e2e/test_dropin.py runs them.
dropin_rig = static_library('dropin_rig', 'rig.c', dependencies: [cmocka, verbs])

foreach name: ['concurrency', 'events', 'extended', 'mishaps', 'newer', 'refusals', 'survivor']
    executable(name, name + '.c', link_with: dropin_rig, include_directories: lib_includes,
            dependencies: [cmocka, verbs, threads])
endforeach
