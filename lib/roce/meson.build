# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

lbv_roce = declare_dependency(include_directories: lib_includes)
