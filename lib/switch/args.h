/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SWITCH_ARGS_H
#define LBV_SWITCH_ARGS_H

/**
 * @file
 * A switch's parameters, and their text form. The functions need no EAL and are thread-safe.
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LBV_SWITCH_MAX_DELAY_US 10000000

/** Room for any message from the parsers. */
#define LBV_SWITCH_ERROR_SIZE 192

/** All zeros is no fault. Probabilities are for each frame, from 0 to 1. */
struct lbv_switch_faults {
	double drop;
	double duplicate;
	double reorder;
	double corrupt;
	uint64_t delay_us;
	uint64_t seed;
};

struct lbv_switch_args {
	struct lbv_switch_faults faults;
	bool check_icrc; /**< Count frames with a wrong ICRC. */
};

/**
 * Read a list such as "drop=0.01,seed=7". What it leaves out is 0.
 *
 * @return
 *   0, or -EINVAL with @p faults unchanged and one line in @p error.
 */
int lbv_switch_parse_faults(const char *spec, struct lbv_switch_faults *faults, char *error,
			    size_t error_size);

/** The same, with the parameters that are not faults too. @p devargs may be NULL. */
int lbv_switch_parse_devargs(const char *devargs, struct lbv_switch_args *args, char *error,
			     size_t error_size);

bool lbv_switch_faults_are_valid(const struct lbv_switch_faults *faults);

#endif /* LBV_SWITCH_ARGS_H */
