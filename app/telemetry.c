/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <string.h>
#include <unistd.h>

#include <rte_eal.h>

#include "log.h"
#include "telemetry.h"

void
telemetry_say_where(const struct node *node)
{
	const char *prefix = node->eal->said[EAL_FILE_PREFIX];

	if (node->eal->said[EAL_NO_TELEMETRY] != NULL)
		return;
	if (access(rte_eal_get_runtime_dir(), W_OK) != 0)
		log_line("telemetry is out of reach, since DPDK could not make its runtime "
			 "directory; set XDG_RUNTIME_DIR to a directory of your own");
	else if (strcmp(prefix, "lbverbs") != 0)
		log_line("telemetry: dpdk-telemetry.py -f %s", prefix);
}
