# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

lbverbs_sources += files('connection.c', 'endpoint.c', 'open.c', 'request.c', 'server.c',
        'session.c', 'sysfs.c')
