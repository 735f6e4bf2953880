# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

subdir('man')

# The reference of the native API. Anything public without a comment fails the target.
doxygen = find_program('doxygen', required: false)
if doxygen.found()
    custom_target('api',
            input: 'Doxyfile',
            depend_files: lbverbs_headers,
            output: 'api',
            command: [doxygen, '@INPUT@'],
            env: {'VERSION': meson.project_version(),
                    'HEADERS': meson.project_source_root() / 'lib/lbverbs',
                    'OUTPUT': meson.current_build_dir() / 'api'},
            build_by_default: false)
endif

manual_dir = get_option('datadir') / 'doc/lbverbs'
install_subdir('.', install_dir: manual_dir, strip_directory: true,
        exclude_directories: 'man', exclude_files: ['Doxyfile', 'meson.build'])
install_subdir('../examples', install_dir: manual_dir / 'examples', strip_directory: true,
        exclude_files: 'meson.build')
install_subdir('../config', install_dir: get_option('datadir') / 'lbverbs/config',
        strip_directory: true)
