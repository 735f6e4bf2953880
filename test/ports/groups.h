/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef TEST_PORTS_GROUPS_H
#define TEST_PORTS_GROUPS_H

/* Each runs one file's tests, and returns how many failed. */

int run_driver_tests(void);
int run_header_tests(void);
int run_udp_tests(void);

#endif /* TEST_PORTS_GROUPS_H */
