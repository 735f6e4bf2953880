/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_OPTION_H
#define APP_OPTION_H

/**
 * @file
 * The one description of the options, on which the command line, its help, profiles, the prompt's
 * "set" and the result file all draw.
 */

#include <stddef.h>

#include <jansson.h>

#include "settings.h"

enum option_group {
	GROUP_PROGRAM, /**< Only on the command line. */
	GROUP_DEVICE,
	GROUP_WIRE,
	GROUP_LOAD, /**< The prompt can change these. */
	GROUP_BENCH,
	GROUP_COUNT,
};

enum option_type {
	OPTION_SWITCH, /**< bool */
	OPTION_STRING, /**< char *, allocated */
	OPTION_NUMBER, /**< uint64_t */
	OPTION_SIZE,   /**< uint64_t */
	OPTION_REAL,   /**< double */
	OPTION_WORD,   /**< uint64_t: an index into the words */
	OPTION_SIZES,  /**< struct list */
	OPTION_WORDS,  /**< struct list; "all" stands for every word */
};

struct app_option {
	enum option_group group;
	const char *name;
	const char *argument; /**< Its name in the help; NULL for a switch. */
	enum option_type type;
	size_t offset; /**< In struct settings. */
	const char *help;
	double min, max;
	const char *const *words; /**< Ends with NULL. */
	/** For a string: NULL if it is good, and otherwise what would be. */
	const char *(*objection)(const char *text);
	char letter;
	bool repeats; /**< For a string: each value joins the earlier ones, after a ';'. */
};

/** Ends with a NULL name. */
extern const struct app_option app_options[];

/** The option whose name is the first @p length characters of @p name, or NULL. */
const struct app_option *option_find(const char *name, size_t length);

/** Parse and store a value. Otherwise say what is allowed, change nothing and give -EINVAL. */
int option_set(const struct app_option *option, const char *value, struct settings *settings);

/** The value, or JSON's null where it is left to the program. */
json_t *option_get(const struct app_option *option, const struct settings *settings);

/** Free the option's string, if it has one. */
void option_release(const struct app_option *option, struct settings *settings);

#endif /* APP_OPTION_H */
