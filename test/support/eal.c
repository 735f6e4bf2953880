/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "eal.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_common.h>
#include <rte_debug.h>
#include <rte_eal.h>

void
test_eal_start(void)
{
	static char options[][32] = {
		"test",	 "--no-huge",		"--no-pci", "--no-shconf", "--no-telemetry",
		"-m256", "--log-level=*:error", "", /* the prefix */
		""};				    /* the lcore */
	static char *argv[RTE_DIM(options) + 1];
	const int argc = RTE_DIM(options);
	cpu_set_t cpus;

	snprintf(options[argc - 2], sizeof(options[0]), "--file-prefix=lbvtest%d", getpid());
	snprintf(options[argc - 1], sizeof(options[0]), "--lcores=0@%d", sched_getcpu());
	for (int i = 0; i < argc; i++)
		argv[i] = options[i];
	sched_getaffinity(0, sizeof(cpus), &cpus);
	if (rte_eal_init(argc, argv) < 0)
		rte_exit(EXIT_FAILURE, "the EAL did not start\n");
	sched_setaffinity(0, sizeof(cpus), &cpus);
	/* The EAL makes it even when it has nothing to put there. */
	rmdir(rte_eal_get_runtime_dir());
}

void
test_eal_stop(void)
{
	rte_eal_cleanup();
}
