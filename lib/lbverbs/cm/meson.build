# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

lbverbs_sources += files('address.c', 'channel.c', 'cm.c', 'exchange.c', 'gsi.c', 'id.c', 'mad.c',
        'receive.c', 'service.c')
