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

enum lbv_list_type {
	LBV_LIST_NUMBER,      /**< uint64_t: decimal, or hexadecimal after 0x. */
	LBV_LIST_SIZE,	      /**< uint64_t: bytes, with a binary unit: 256k, 1.5MiB. */
	LBV_LIST_RATE,	      /**< uint64_t: bits a second, with a decimal unit: 1g, 2.5Gb/s. */
	LBV_LIST_PROBABILITY, /**< double from 0 to 1: 0.01, 1% or 1/256. */
	LBV_LIST_SWITCH,      /**< bool: on, yes, true or 1, or their opposites. */
	LBV_LIST_WORD,	      /**< char[max + 1]: any text, of min to max characters. */
};

struct lbv_list_key {
	const char *name;
	size_t offset; /**< Of its field. */
	enum lbv_list_type type;
	const char *expected; /**< What it takes, for the message. */
	uint64_t min, max;    /**< Of a uint64_t. */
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

/** Write one printable line, whatever the user's text held. Returns -EINVAL. */
int lbv_list_refuse(struct lbv_list_error error, const char *format, ...) __rte_format_printf(2, 3);

#endif /* LBV_SWITCH_LIST_H */
