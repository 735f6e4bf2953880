/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <string.h>

#include <rte_string_fns.h>

#include <abi/caps.h>

#include "mix.h"
#include "text.h"

#define LONGEST_TEXT 1024

const char *const load_op_names[LOAD_OPS + 1] = {"write", "read", "send", "fetch-add", "cmp-swap"};

static const char *
parse_kind(char *text, struct mix_kind *kind)
{
	uint64_t size, weight;
	char *fields[3];

	if (rte_strsplit(text, (int)strlen(text), fields, RTE_DIM(fields), ':') != RTE_DIM(fields))
		return "give a list of OP:SIZE:WEIGHT, such as write:64:7,read:4k:3, or none";
	for (kind->op = 0; !lbv_value_is(fields[0], load_op_names[kind->op]);)
		if (++kind->op == LOAD_OPS)
			return "the operations are write, read, send, fetch-add and cmp-swap";
	if (lbv_value_size(fields[1], &size) < 0 || size > LBV_MAX_MESSAGE)
		return "give sizes up to 1G, such as 64 or 4k";
	if (load_op_is_atomic(kind->op) && size != sizeof(uint64_t))
		return "give an atomic the size 8";
	if (lbv_value_number(fields[2], &weight) < 0 || weight < 1 || weight > MIX_MAX_PERIOD)
		return "give whole weights from 1 to " RTE_STR(MIX_MAX_PERIOD);
	kind->size = size;
	kind->weight = weight;
	return NULL;
}

/* A smooth weighted round robin: the kind that is furthest behind its share goes next. */
static void
interleave(struct mix *mix)
{
	int credit[MIX_MAX_KINDS] = {0};

	for (uint32_t at = 0; at < mix->period; at++) {
		unsigned int next = 0;

		for (unsigned int i = 0; i < mix->nb_kinds; i++) {
			credit[i] += (int)mix->kinds[i].weight;
			if (credit[i] > credit[next])
				next = i;
		}
		credit[next] -= (int)mix->period;
		mix->cycle[at] = next;
		if (mix->kinds[next].op == LOAD_SEND)
			mix->sends[mix->nb_sends++] = at;
	}
}

const char *
mix_parse(const char *text, struct mix *mix)
{
	char copy[LONGEST_TEXT], *rest = copy, *item;
	bool fits = rte_strscpy(copy, text, sizeof(copy)) >= 0;

	memset(mix, 0, sizeof(*mix));
	while ((item = strsep(&rest, ",")) != NULL) {
		const char *objection;

		if (!fits || mix->nb_kinds == MIX_MAX_KINDS)
			return "give at most " RTE_STR(MIX_MAX_KINDS) " of OP:SIZE:WEIGHT";
		objection = parse_kind(item, &mix->kinds[mix->nb_kinds]);
		if (objection != NULL)
			return objection;
		mix->period += mix->kinds[mix->nb_kinds++].weight;
	}
	if (mix->period > MIX_MAX_PERIOD)
		return "give weights that add up to at most " RTE_STR(MIX_MAX_PERIOD);
	interleave(mix);
	return NULL;
}

void
mix_of_one(enum load_op op, uint32_t size, struct mix *mix)
{
	*mix = (struct mix){.nb_kinds = 1, .kinds = {{op, size, 1}}, .period = 1};
	interleave(mix);
}

uint32_t
mix_largest_size(const struct mix *mix)
{
	uint32_t largest = 0;

	for (unsigned int i = 0; i < mix->nb_kinds; i++)
		largest = RTE_MAX(largest, mix->kinds[i].size);
	return largest;
}

double
mix_mean_size(const struct mix *mix)
{
	double bytes = 0;

	for (unsigned int i = 0; i < mix->nb_kinds; i++)
		bytes += (double)mix->kinds[i].size * mix->kinds[i].weight;
	return bytes / mix->period;
}

uint64_t
mix_count_among(const struct mix *mix, unsigned int ops, uint64_t count)
{
	uint64_t found = 0;

	for (unsigned int i = 0; i < mix->nb_kinds; i++)
		found += (ops >> mix->kinds[i].op & 1) * (count / mix->period) *
			 mix->kinds[i].weight;
	for (uint32_t at = 0; at < count % mix->period; at++)
		found += ops >> mix_kind_of(mix, at)->op & 1;
	return found;
}
