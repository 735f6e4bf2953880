/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef LBV_VALUE_VALUE_H
#define LBV_VALUE_VALUE_H

/**
 * @file
 * The one reader of values as people type them, in options, lists, profiles and commands.
 *
 * Each reader takes the whole text, and returns 0 or -EINVAL. Letter case is free, and so is white
 * space around the value and before its unit. White space includes Unicode's, in UTF-8. The calls
 * need no EAL and are thread-safe.
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** Room for any of the values below. */
union lbv_value {
	uint64_t number;
	double real;
	bool on;
};

/** A whole number: 1000, 0x3e8, 1e3. */
int lbv_value_number(const char *text, uint64_t *number);

/** Bytes, with a binary unit: 4096, 4k, 4 KiB, 1.5M, 2GB. */
int lbv_value_size(const char *text, uint64_t *size);

/** Bits a second, with a decimal unit: 1g, 2.5Gb/s. A capital B is bytes, and is refused. */
int lbv_value_bit_rate(const char *text, uint64_t *rate);

/** Events a second, with a decimal unit: 0.5, 250k, 1m, 1.5M/s. */
int lbv_value_frequency(const char *text, double *frequency);

/** Seconds, unless another unit follows: 0.5, 10ms, 2min. A lone m could be either of those. */
int lbv_value_seconds(const char *text, double *seconds);

/** Whole microseconds, unless another unit follows: 50, 50us, 1.5ms. */
int lbv_value_microseconds(const char *text, uint64_t *microseconds);

/** From 0 to 1: 0.01, 1%, 1/256. */
int lbv_value_probability(const char *text, double *probability);

/** on, yes, true or 1; off, no, false or 0. */
int lbv_value_switch(const char *text, bool *on);

/** One of @p words, which end with NULL. Gives its index. A '_' stands for a '-'. */
int lbv_value_word(const char *text, const char *const *words, uint64_t *index);

/** Whether the text is @p word, by the same rule. */
bool lbv_value_is(const char *text, const char *word);

/** How many bytes of white space the text starts with. */
size_t lbv_value_spaces(const char *text);

/** Cut the white space off both ends, in place. */
char *lbv_value_trim(char *text);

#endif /* LBV_VALUE_VALUE_H */
