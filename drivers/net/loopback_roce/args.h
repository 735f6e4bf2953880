/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_LOOPBACK_ROCE_ARGS_H
#define LBV_LOOPBACK_ROCE_ARGS_H

#include <stdbool.h>
#include <stddef.h>

#include "faults.h"

struct loopback_args {
	struct lbv_loopback_faults faults;
	bool check_icrc;
};

/* As lbv_loopback_parse_faults(), with the parameters that are not faults too. */
int lbv_loopback_parse_devargs(const char *devargs, struct loopback_args *args, char *error,
			       size_t error_size);

bool lbv_loopback_faults_are_valid(const struct lbv_loopback_faults *faults);

#endif /* LBV_LOOPBACK_ROCE_ARGS_H */
