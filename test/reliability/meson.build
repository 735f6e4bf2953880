# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

# An ordinary verbs program, linked with the system's libibverbs. The end-to-end tests run it.
seccomp = dependency('libseccomp', required: false, include_type: 'system')
if not seccomp.found()
    message('libseccomp is missing, so the reliability tests are left out: install libseccomp-dev')
    subdir_done()
endif

executable('trial',
        files('bus_error.c', 'garbage.c', 'habits.c', 'identity.c', 'killed.c', 'limits.c',
                'main.c', 'memory.c', 'neglect.c', 'orphan.c', 'shared.c', 'staging.c',
                'stream.c', 'trials.c'),
        include_directories: lib_includes,
        dependencies: [test_client, seccomp, threads],
        install: true,
        install_dir: soak_dir / 'build/test/reliability')
