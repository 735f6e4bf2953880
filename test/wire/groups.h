/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef TEST_WIRE_GROUPS_H
#define TEST_WIRE_GROUPS_H

/* Each runs one file's tests, and returns how many failed. */

int run_attach_tests(void);
int run_bad_frame_tests(void);
int run_congestion_tests(void);
int run_fault_tests(void);
int run_neighbour_tests(void);
int run_network_tests(void);
int run_recovery_tests(void);
int run_repeat_tests(void);
int run_requester_tests(void);
int run_responder_tests(void);
int run_stream_tests(void);

#endif /* TEST_WIRE_GROUPS_H */
