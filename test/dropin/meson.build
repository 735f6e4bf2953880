# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

# These need a device, so test/e2e/test_dropin.py and test_devices.py run them.
dropin_fixture = static_library('dropin_fixture', 'fixture.c', dependencies: test_client)

foreach name: ['concurrency', 'events', 'extended', 'injected', 'mishaps', 'mistakes',
        'newer', 'paging', 'rails',
        'refusals', 'survivor']
    executable(name, name + '.c', link_with: dropin_fixture, include_directories: lib_includes,
            dependencies: [test_client, cmocka, threads])
endforeach
