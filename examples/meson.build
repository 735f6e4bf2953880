# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

test('example', executable('rdma_write', 'rdma_write.c', dependencies: lbverbs),
        args: ['--no-pci', '--no-huge', '--no-shconf', '--no-telemetry', '-m', '256'])
