/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_TEXT_H
#define APP_TEXT_H

/**
 * @file
 * Numbers as text, and small jobs on strings.
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <rte_common.h>

#include <value/value.h>

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

/** A short string that is returned by value, so that it can stand in an argument list. */
struct text {
	char s[32];
};

/** The shortest forms that value/value.h reads back. */
struct text text_from_size(uint64_t size);
struct text text_from_bit_rate(uint64_t rate);
struct text text_from_real(double real);

/** Turn ASCII's capitals into small letters, in place. */
char *text_lower(char *text);

/** Cut the white space and one pair of quotes off the ends, in place. */
char *text_unquote(char *text);

/** Turn each run of white space into one space, in place. */
char *text_squeeze(char *text);

/** End a line of help that has reached @p column with @p help, wrapped. */
void text_print_entry(FILE *stream, int column, const char *help);

/** Add to the string in @p buffer as much as fits, after @p separator unless it is empty. */
void text_append(char *buffer, size_t size, const char *separator, const char *format, ...)
	__rte_format_printf(4, 5);

#endif /* APP_TEXT_H */
