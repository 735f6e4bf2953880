# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

# Defines lbv_loopback_roce, which links the driver into a program. It is not found when DPDK's
# driver headers are missing.
lbv_loopback_roce = dependency('', required: false)

fs = import('fs')
dpdk_sdk = meson.project_source_root() / get_option('dpdk_sdk')
# The headers are internal ABI: those of another version must not be used.
dpdk_sdk_matches = (fs.is_file(dpdk_sdk / 'VERSION') and
        fs.read(dpdk_sdk / 'VERSION').strip() == dpdk.version())

loopback_args = ['-DALLOW_INTERNAL_API']
if dpdk_sdk_matches
    loopback_args += ['-isystem', dpdk_sdk / 'include']
elif not cc.has_header('bus_vdev_driver.h', dependencies: dpdk_headers)
    message('The driver headers of DPDK @0@ are missing, so net_ring stands in for'.format(
            dpdk.version()), 'net_loopback_roce. For the driver, which only testpmd needs,',
            'run usertools/fetch-dpdk-sdk, then meson setup --reconfigure')
    subdir_done()
endif

loopback_code = static_library('loopback_roce_code',
        files('ethdev.c', 'faults.c'),
        c_args: loopback_args,
        dependencies: lbv_switch,
        override_options: ['b_lto=false'], # pmdinfogen reads the object's symbols.
        pic: true)

# The distribution's Python has the distribution's pyelftools, whatever comes first on PATH.
pmdinfogen = dpdk_sdk / 'buildtools/pmdinfogen.py'
pmdinfogen_python = import('python').find_installation(
        fs.is_file('/usr/bin/python3') ? '/usr/bin/python3' : 'python3',
        modules: ['elftools'], required: false)
loopback_info = []
if fs.is_file(pmdinfogen) and pmdinfogen_python.found()
    loopback_info = custom_target('loopback_roce_pmdinfo',
            input: loopback_code.extract_objects('ethdev.c'),
            output: 'ethdev.pmd.c',
            command: [pmdinfogen_python, '-B', pmdinfogen, 'elf', '@INPUT@', '@OUTPUT@'])
else
    message('pmdinfogen or pyelftools is missing, so dpdk-pmdinfo.py will not list',
            'net_loopback_roce: run usertools/fetch-dpdk-sdk and install python3-pyelftools')
endif

shared_library('rte_net_loopback_roce', loopback_info,
        c_args: loopback_args,
        link_whole: loopback_code,
        link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'version.map',
        link_depends: 'version.map',
        dependencies: lbv_switch,
        install: true)
install_headers('faults.h', subdir: 'loopback_roce')

# The driver registers itself from a constructor, which nothing refers to: hence link_whole.
lbv_loopback_roce = declare_dependency(
        link_whole: loopback_code,
        compile_args: '-DLBV_HAVE_LOOPBACK_ROCE',
        include_directories: include_directories('..'),
        dependencies: lbv_switch)
