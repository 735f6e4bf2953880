# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

cmocka = dependency('cmocka', required: false, include_type: 'system')
if not cmocka.found()
    message('cmocka is missing, so the C tests are left out: install libcmocka-dev')
    subdir_done()
endif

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
subdir('fuzz')
subdir('interop')
