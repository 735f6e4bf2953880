/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_SERIES_H
#define APP_SERIES_H

/**
 * @file
 * Lists of values, such as "64,1k..64k", in which A..B stands for A, 2A, 4A and so on up to B.
 */

#include <value/value.h>

#include "text.h"

#define SERIES_RANGE_ADVICE "A..B doubles, so give an A above 0 and a B of at least A"

struct series_reader {
	enum {
		SERIES_WORDS, /**< It has no ranges. */
		SERIES_WHOLE,
		SERIES_REAL
	} kind;
	/** Returns 0 or -EINVAL. What lies between two good numbers must be good. */
	int (*read)(const void *subject, const char *text, union lbv_value *value);
	const void *subject;
};

/**
 * Returns how many values it stored; -EINVAL for a bad one, -ERANGE for a range that does not
 * rise, -E2BIG for more than @p room, or -ENOMEM.
 */
int series_parse(const char *text, const struct series_reader *reader, union lbv_value *values,
		 unsigned int room);

/** Commas that may belong to one number, as in 65,536 or 0,001. */
struct series_doubt {
	struct text typed;
	char advice[192]; /**< How to write either. */
	bool certain;	  /**< Digits after a comma start with 0, as no item of a list does. */
};

/** Whether the list has such commas. 64,128,256 and 100,200 are taken for lists. */
bool series_find_doubt(const char *text, struct series_doubt *doubt);

#endif /* APP_SERIES_H */
