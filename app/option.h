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

#include <switch/list.h>

#include "series.h"
#include "settings.h"

#define OPTION_ADVICE_SIZE 160

enum option_group {
	GROUP_PROGRAM, /**< Only on the command line. */
	GROUP_DEVICE,
	GROUP_WIRE,
	GROUP_LOAD, /**< The prompt can change these. */
	GROUP_BENCH,
	GROUP_COUNT,
};

enum option_type {
	OPTION_SWITCH,	/**< bool */
	OPTION_STRING,	/**< char *, allocated */
	OPTION_NUMBER,	/**< uint64_t */
	OPTION_SIZE,	/**< uint64_t */
	OPTION_SECONDS, /**< double */
	OPTION_RATE,	/**< double: events a second */
	OPTION_WORD,	/**< uint64_t: an index into the words */
	OPTION_SIZES,	/**< struct list */
	OPTION_WORDS,	/**< struct list; "all" stands for every word */
	OPTION_SWEEP,	/**< struct sweep */
};

struct app_option {
	enum option_group group;
	const char *name;
	const char *argument; /**< Its name in the help; NULL for a switch. */
	enum option_type type;
	size_t offset; /**< In struct settings. */
	const char *help;
	double min, max;
	uint64_t automatic;	  /**< SETTING_AUTO for a number that takes both 0 and "auto". */
	const char *const *words; /**< Ends with NULL. */
	/** For a string: NULL if it is good, and otherwise what would be. */
	const char *(*objection)(const char *text);
	char letter;
	/** For a string: how a second value joins the first. */
	enum {
		JOIN_NEVER,
		JOIN_ITEMS, /**< After a ',', on the command line. */
		JOIN_PAIRS, /**< The same, and a name's last value counts. */
		JOIN_RULES, /**< After a ';', wherever it comes from. */
	} join;
	const struct lbv_list_keys *keys; /**< Those of its pairs, if each can be swept. */
	bool sweeps; /**< It can be swept, as the load's numbers, words and switches all can. */
};

/** Ends with a NULL name. */
extern const struct app_option app_options[];

/** The option whose name is the first @p length characters of @p name, or NULL. */
const struct app_option *option_find(const char *name, size_t length);

/**
 * Parse and store a value. A list that the command line gives again grows. Otherwise say what is
 * allowed, change nothing and give -EINVAL.
 */
int option_set(const struct app_option *option, const char *value, struct settings *settings);

/** The value, or JSON's null where it is left to the program. */
json_t *option_get(const struct app_option *option, const struct settings *settings);

static inline enum origin
option_origin(const struct app_option *option, const struct settings *settings)
{
	return settings->given[option - app_options].origin;
}

static inline bool
option_is_real(const struct app_option *option)
{
	return option->type == OPTION_SECONDS || option->type == OPTION_RATE;
}

/** Its name in results, such as signal_every; or that of its @p key, unless that is NULL. */
struct text option_field(const struct app_option *option, const struct lbv_list_key *key);

/** One number, word or switch of an option: read in silence, stored, and written out. */
int option_read(const struct app_option *option, const char *text, union lbv_value *value);
void option_store(const struct app_option *option, const union lbv_value *value,
		  struct settings *settings);
struct text option_format(const struct app_option *option, const union lbv_value *value);
json_t *option_describe(const struct app_option *option, const union lbv_value *value);

/** What option_read() takes, such as "on or off". */
void option_say_allowed(const struct app_option *option, char text[OPTION_ADVICE_SIZE]);

void option_warn_of_doubt(const char *name, const struct series_doubt *doubt);

/** Free what the option has allocated. */
void option_release(const struct app_option *option, struct settings *settings);

#endif /* APP_OPTION_H */
