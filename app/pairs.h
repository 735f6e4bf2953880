/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_PAIRS_H
#define APP_PAIRS_H

/**
 * @file
 * The lists of --faults, --link and --dcqcn, such as "drop=0.01,seed=7", taken apart and joined.
 */

#include <jansson.h>

#include <switch/list.h>

/** Longer than any list that the library takes, so that one which was cut is refused. */
struct pairs {
	char s[LBV_LIST_MAX_LENGTH + 2];
};

/** The pairs of @p list whose names @p others lacks. NULL is an empty list. */
struct pairs pairs_without(const char *list, const char *others);

/** Whether @p others has a name that @p list has. */
bool pairs_overlap(const char *list, const char *others);

/** Both lists as one. Where they have the same name, the later counts. */
struct pairs pairs_merge(const char *earlier, const char *later);

/** A value of the key's type as JSON. A number beyond JSON's 2^63 - 1 is a string. */
json_t *pairs_describe(const struct lbv_list_key *key, const void *field);

#endif /* APP_PAIRS_H */
