# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

subdir('man')

manual_dir = get_option('datadir') / 'doc/lbverbs'
install_subdir('.', install_dir: manual_dir, strip_directory: true,
        exclude_directories: 'man', exclude_files: 'meson.build')
install_subdir('../examples', install_dir: manual_dir / 'examples', strip_directory: true,
        exclude_files: 'meson.build')
install_subdir('../config', install_dir: get_option('datadir') / 'lbverbs/config',
        strip_directory: true)
