# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

# Installs lbverbs-soak and the tests that it runs. test/run-all runs those of a checkout.
install_data('conftest.py', 'harness.py', 'trials.py', install_dir: soak_dir / 'test/e2e')
foreach part : ['buggy', 'dead', 'growth', 'killed', 'limits', 'soak']
    install_data('test_reliability_' + part + '.py', install_dir: soak_dir / 'test/e2e')
endforeach
install_data(meson.project_source_root() / 'usertools/lbverbs-soak',
        install_dir: soak_dir / 'usertools', install_mode: 'rwxr-xr-x')

foreach link : [
        ['lbverbs-soak', get_option('bindir'), soak_dir / 'usertools'],
        ['lbverbs_tools', soak_dir / 'usertools', tools_dir],
        ['dpdk-lbverbs', soak_dir / 'build/app', get_option('bindir')],
        ['lbverbs-run', soak_dir / 'build/usertools', get_option('bindir')]]
    to_prefix = []
    foreach level : link[1].split('/')
        to_prefix += '..'
    endforeach
    install_symlink(link[0], install_dir: link[1],
            pointing_to: '/'.join(to_prefix) / link[2] / link[0])
endforeach
