/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <stddef.h>

#include "pattern.h"

const char *const pattern_names[] = {"auto", "pair", "incast", "all-to-all", NULL};

unsigned int
pattern_count_senders(const struct traffic_pattern *pattern)
{
	if (pattern->kind == PATTERN_PAIR)
		return pattern->devices / 2 ?: 1;
	return pattern->devices - (pattern->kind == PATTERN_INCAST);
}

unsigned int
pattern_count_routes(const struct traffic_pattern *pattern)
{
	return pattern_count_senders(pattern) *
	       (pattern->kind == PATTERN_ALL_TO_ALL ? pattern->devices - 1 : 1);
}

unsigned int
pattern_most_ends(const struct traffic_pattern *pattern)
{
	if (pattern->kind == PATTERN_PAIR)
		return pattern->devices == 1 ? 2 : 1;
	return (pattern->devices - 1) * (pattern->kind == PATTERN_ALL_TO_ALL ? 2 : 1);
}

struct route
pattern_route(const struct traffic_pattern *pattern, unsigned int index)
{
	const unsigned int devices = pattern->devices, from = index % devices;

	if (pattern->kind == PATTERN_PAIR)
		return (struct route){2 * index, (2 * index + 1) % devices};
	if (pattern->kind == PATTERN_INCAST)
		return (struct route){index + 1, 0};
	return (struct route){from, (from + 1 + index / devices) % devices};
}
