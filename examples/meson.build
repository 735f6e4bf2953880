# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

test('example', executable('rdma_write', 'rdma_write.c', dependencies: lbverbs),
        args: ['--no-pci', '--no-huge', '--no-shconf', '--no-telemetry', '-m', '256'])

# Verbs programs, which doc/testing.md runs under lbverbs-run.
executable('copy', 'copy.c', dependencies: verbs)
executable('copy-fixed', 'copy.c', c_args: '-DFIXED=1', dependencies: verbs)
