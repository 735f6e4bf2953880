# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

# Ordinary programs, built with the system's libraries. The end-to-end tests run them.
executable('loopback', 'loopback.c', dependencies: verbs)
executable('loopback-dlopen', 'loopback.c',
        c_args: '-DLOAD_AT_RUN_TIME',
        dependencies: [verbs_headers, dependency('dl')])

mpi = dependency('ompi-c', required: false, include_type: 'system')
if mpi.found()
    executable('mpi-check', 'mpi_check.c', dependencies: mpi)
else
    message('Open MPI is missing, so its test program is left out: install libopenmpi-dev')
endif
