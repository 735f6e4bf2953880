# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

seccomp = dependency('libseccomp', required: false, include_type: 'system')
if not seccomp.found()
    message('libseccomp is missing, so the memory tests are left out: install libseccomp-dev')
    subdir_done()
endif

foreach name: ['check', 'move']
    program = executable('test_memory_' + name, 'test_@0@.c'.format(name), 'kernel.c',
            dependencies: [test_common, cmocka, seccomp, ibverbs_memory, verbs_headers])
    foreach kernel: ['this', '6.1', '5.4']
        test('memory_@0@_on_@1@_kernel'.format(name, kernel), program, args: kernel)
    endforeach
endforeach
