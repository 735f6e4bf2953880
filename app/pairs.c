/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <inttypes.h>
#include <string.h>

#include <rte_string_fns.h>

#include <value/value.h>

#include "describe.h"
#include "pairs.h"
#include "text.h"

static struct pairs
copy_of(const char *list)
{
	struct pairs copy;

	strlcpy(copy.s, list ?: "", sizeof(copy.s));
	return copy;
}

static char *
name_of(char *pair)
{
	return lbv_value_trim(strsep(&pair, "="));
}

static bool
names(const char *list, const char *pair)
{
	struct pairs all = copy_of(list), one = copy_of(pair);
	const char *name = name_of(one.s);

	for (char *rest = all.s; *name != '\0' && rest != NULL;)
		if (lbv_value_is(name_of(strsep(&rest, ",")), name))
			return true;
	return false;
}

struct pairs
pairs_without(const char *list, const char *others)
{
	struct pairs all = copy_of(list), kept = {""};

	for (char *rest = all.s; rest != NULL;) {
		const char *pair = lbv_value_trim(strsep(&rest, ","));

		if (*pair != '\0' && !names(others, pair))
			text_append(kept.s, sizeof(kept.s), ",", "%s", pair);
	}
	return kept;
}

bool
pairs_overlap(const char *list, const char *others)
{
	return strcmp(pairs_without(list, others).s, pairs_without(list, NULL).s) != 0;
}

struct pairs
pairs_merge(const char *earlier, const char *later)
{
	struct pairs merged = pairs_without(earlier, later);

	text_append(merged.s, sizeof(merged.s), ",", "%s", later);
	return merged;
}

json_t *
pairs_describe(const struct lbv_list_key *key, const void *field)
{
	const uint64_t *number = field;

	switch (key->type) {
	case LBV_LIST_SWITCH:
		return json_boolean(*(const bool *)field);
	case LBV_LIST_PROBABILITY:
		return json_real(*(const double *)field);
	default:
		return *number > INT64_MAX ? json_sprintf("%" PRIu64, *number)
					   : describe_number(*number);
	}
}
