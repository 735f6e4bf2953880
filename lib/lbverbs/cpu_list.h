/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_CPU_LIST_H
#define LBV_CPU_LIST_H

#include <sched.h>
#include <stddef.h>

/** Write a set as in 0-3,8, or as much of that as fits. */
void lbv_cpu_list(const cpu_set_t *cpus, char *list, size_t size);

#endif /* LBV_CPU_LIST_H */
