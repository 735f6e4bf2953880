# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

# For the soft-roce script. It runs on any libibverbs.
executable('exchange', 'exchange.c', override_options: ['optimization=g'],
        dependencies: test_client)
