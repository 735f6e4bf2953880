# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

lbverbs_sources += files('wire.c')
lbverbs_headers += files('../lbv_wire.h')
