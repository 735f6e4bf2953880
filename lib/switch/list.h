/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_SWITCH_LIST_H
#define LBV_SWITCH_LIST_H

/**
 * @file
 * The one reader of lists such as "rate=1g,queue=256k". It needs no EAL and is thread-safe.
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <rte_common.h>

/** Room for any message from the parsers. */
#define LBV_SWITCH_ERROR_SIZE 192

#define LBV_LIST_MAX_LENGTH 511

/** The type of a key's field. value/value.h has the forms of its text. */
enum lbv_list_type {
	LBV_LIST_NUMBER,       /**< uint64_t */
	LBV_LIST_MICROSECONDS, /**< uint64_t */
	LBV_LIST_SIZE,	       /**< uint64_t: bytes. */
	LBV_LIST_RATE,	       /**< uint64_t: bits a second. */
	LBV_LIST_PROBABILITY,  /**< double */
	LBV_LIST_SWITCH,       /**< bool */
	LBV_LIST_WORD,	       /**< char[max + 1]: any text, of min to max characters. */
};

struct lbv_list_key {
	const char *name;
	size_t offset; /**< Of its field. */
	enum lbv_list_type type;
	const char *expected; /**< What it takes, for the message. */
	uint64_t min, max;    /**< Of a uint64_t. */
};

struct lbv_list_keys {
	const struct lbv_list_key *keys;
	size_t count;
};

/** Where a refusal goes. A size of 0 asks for none. */
struct lbv_list_error {
	char *text;
	size_t size;
};

/**
 * Store each value that the list names. Letter case and spaces around a name or value are free.
 *
 * @param nb_keys
 *   At most 32.
 * @return
 *   0, or -EINVAL with one line in @p error and some of @p values changed.
 */
int lbv_list_parse(const char *text, const struct lbv_list_key *keys, size_t nb_keys, void *values,
		   struct lbv_list_error error);

/** Read one value of @p key into @p field. Returns 0 or -EINVAL. */
int lbv_list_read(const struct lbv_list_key *key, const char *text, void *field);

/** Write one printable line, whatever the user's text held. Returns -EINVAL. */
int lbv_list_refuse(struct lbv_list_error error, const char *format, ...) __rte_format_printf(2, 3);

#endif /* LBV_SWITCH_LIST_H */
