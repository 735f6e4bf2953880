/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stdio.h>

#include <support/rig.h>

#include "groups.h"

int
main(int argc, char **argv)
{
	bool streams = argc == 2 && strcmp(argv[1], "streams") == 0;
	bool network = argc == 2 && strcmp(argv[1], "network") == 0;
	int failed;

	if (!streams && !network && (argc != 2 || strcmp(argv[1], "protocol") != 0)) {
		fprintf(stderr, "Usage: %s protocol|streams|network\n", argv[0]);
		return 2;
	}
	test_eal_start();
	if (streams)
		failed = run_stream_tests();
	else if (network)
		failed = run_congestion_tests() + run_network_tests();
	else
		failed = run_attach_tests() + run_requester_tests() + run_responder_tests() +
			 run_repeat_tests() + run_bad_frame_tests() + run_neighbour_tests() +
			 run_recovery_tests() + run_fault_tests();
	test_eal_stop();
	return failed != 0;
}
