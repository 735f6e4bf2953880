# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

project('lbverbs', 'c',
        version: '0.1.0',
        license: 'BSD-3-Clause',
        meson_version: '>= 1.0',
        default_options: ['buildtype=debugoptimized', 'optimization=3', 'c_std=gnu11',
                'warning_level=2', 'werror=true'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-DLBV_VERSION="@0@"'.format(meson.project_version()),
        cc.get_supported_arguments('-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes',
                '-Wformat=2', '-Wundef', '-Wwrite-strings', '-Wno-format-truncation',
                '-Wno-missing-field-initializers', '-Wno-address-of-packed-member'),
        language: 'c')

dpdk = dependency('libdpdk', version: '>= 22.11', include_type: 'system')
threads = dependency('threads')

# Code that runs inside a verbs program takes headers only: it must load neither the EAL nor
# the system's libibverbs.
dpdk_headers = dpdk.partial_dependency(compile_args: true, includes: true)
verbs = dependency('libibverbs', include_type: 'system')
verbs_headers = verbs.partial_dependency(compile_args: true, includes: true)

# Headers of other libraries are included by folder: <abi/wqe.h>, <roce/psn.h>.
lib_includes = include_directories('lib')

subdir('lib/value')
subdir('lib/roce')
subdir('lib/ipc')
subdir('lib/netif')
subdir('lib/provider')
subdir('lib/switch')
subdir('lib/udp')
subdir('drivers/net/loopback_roce')
subdir('lib/lbverbs')
subdir('lib/ibverbs')
subdir('lib/rdmacm')
subdir('lib/preload')
subdir('app')
subdir('usertools')
subdir('examples')
if get_option('tests')
    subdir('test')
endif
subdir('doc')
