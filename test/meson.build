# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

cmocka = dependency('cmocka', required: false, include_type: 'system')
if not cmocka.found()
    message('cmocka is missing, so the C tests are left out: install libcmocka-dev')
    subdir_done()
endif
# cmocka 2 deprecates assert_in_range() and others, whose successors cmocka 1 lacks.
cmocka = declare_dependency(dependencies: cmocka,
        compile_args: '-DCMOCKA_DISABLE_DEPRECATION_WARNINGS')

# The part of a built checkout that lbverbs-soak needs is installed here, in the same shape.
soak_dir = get_option('libexecdir') / 'lbverbs'

subdir('support')
subdir('unit')
subdir('roce')
subdir('verbs')
subdir('dropin')
subdir('cm')
subdir('memory')
subdir('reliability')
subdir('stack')
subdir('wire')
subdir('ports')
subdir('telemetry')
subdir('fuzz')
subdir('bench')
subdir('interop')
subdir('instructions')
if seccomp.found()
    subdir('e2e')
endif
