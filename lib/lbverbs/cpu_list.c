/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdio.h>

#include "cpu_list.h"

void
lbv_cpu_list(const cpu_set_t *cpus, char *list, size_t size)
{
	size_t length = 0;

	list[0] = '\0';
	for (unsigned int cpu = 0; cpu < CPU_SETSIZE && length < size; cpu++) {
		if (!CPU_ISSET(cpu, cpus))
			continue;
		if (cpu == 0 || !CPU_ISSET(cpu - 1, cpus))
			length += snprintf(&list[length], size - length, "%s%u",
					   length != 0 ? "," : "", cpu);
		else if (!CPU_ISSET(cpu + 1, cpus))
			length += snprintf(&list[length], size - length, "-%u", cpu);
	}
}
