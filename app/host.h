/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_HOST_H
#define APP_HOST_H

/**
 * @file
 * Facts about the machine. None needs the EAL.
 */

#include <sched.h>
#include <stddef.h>
#include <stdint.h>

#include <rte_common.h>

#include <ipc/limit.h>

#define HOST_RESERVE_HUGEPAGES "sudo sysctl vm.nr_hugepages=1024"

struct cpu_list {
	char s[1024];
};

/** The CPUs that the process could use at the first call, which must precede the EAL. */
const cpu_set_t *host_affinity(void);

/** The lowest of a set that is not empty. */
unsigned int host_first_cpu(const cpu_set_t *cpus);

/** As in 0-3,8. */
struct cpu_list host_cpu_list(const cpu_set_t *cpus);

/** How much memory this process can get in hugepages. */
uint64_t host_hugepage_bytes(void);

/**
 * After a failure, find the resource limit that is used up, by trying for a few descriptors, a
 * thread, and @p bytes of memory. The text is empty if there is none.
 */
struct lbv_advice host_spent_limit(uint64_t bytes);

/** Read the first line of the file that @p format names. Returns 0 or a negative errno. */
int host_read_line(char *line, size_t size, const char *format, ...) __rte_format_printf(3, 4);

/** The processor's name, or "unknown". */
void host_cpu_model(char *model, size_t size);

/** The lowest CPU of the physical core that @p cpu belongs to. */
unsigned int host_core_of(unsigned int cpu);

#endif /* APP_HOST_H */
