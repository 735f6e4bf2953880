/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include "unit.h"

struct rig *rig;

int
main(void)
{
	int failed;

	test_eal_start();
	rig = rig_create(NULL);
	failed = test_ids() + test_table() + test_rings() + test_timers() + test_queue_memory() +
		 test_event_pipe() + test_copy() + test_posting() + test_polling() + test_values();
	rig_destroy(rig);
	test_eal_stop();
	return failed != 0;
}
