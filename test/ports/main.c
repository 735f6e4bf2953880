/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <support/rig.h>

#include "groups.h"

int
main(void)
{
	int failed;

	test_eal_start();
	failed = run_driver_tests() + run_header_tests() + run_udp_tests();
	test_eal_stop();
	return failed != 0;
}
