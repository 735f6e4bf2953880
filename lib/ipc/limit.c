/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "limit.h"

static const struct {
	int error;
	int resource;
	char option;
	unsigned int unit;
	const char *rest;
} limits[] = {
	{EMFILE, RLIMIT_NOFILE, 'n', 1, ""},
	{EAGAIN, RLIMIT_NPROC, 'u', 1, ", or the cgroup's pids.max"},
	{ENOMEM, RLIMIT_AS, 'v', 1024, " KiB"},
	{ENOMEM, RLIMIT_DATA, 'd', 1024, " KiB"},
	{EFBIG, RLIMIT_FSIZE, 'f', 1024, " KiB"},
};

struct lbv_advice
lbv_limit_advice(int error)
{
	struct lbv_advice advice = {""};

	for (size_t i = 0; i < sizeof(limits) / sizeof(limits[0]); i++) {
		size_t length = strlen(advice.text);
		struct rlimit limit;

		if (limits[i].error != error || getrlimit(limits[i].resource, &limit) != 0 ||
		    limit.rlim_cur == RLIM_INFINITY)
			continue;
		snprintf(advice.text + length, sizeof(advice.text) - length,
			 "%s " LBV_LIMIT_COMMAND " -%c from %ju%s", length == 0 ? "; raise" : " or",
			 limits[i].option, (uintmax_t)(limit.rlim_cur / limits[i].unit),
			 limits[i].rest);
	}
	return advice;
}
