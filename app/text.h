/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_TEXT_H
#define APP_TEXT_H

/**
 * @file
 * Numbers to and from text. Parsers take the whole string, and return 0 or -EINVAL.
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <rte_common.h>

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

/** A short string that is returned by value, so that it can stand in an argument list. */
struct text {
	char s[32];
};

/** Decimal, or hexadecimal after 0x. */
int text_to_number(const char *text, uint64_t *number);

/** A number with an optional binary unit: 4096, 4k, 4K, 4KiB, 1M, 2G. */
int text_to_size(const char *text, uint64_t *size);

/** A decimal fraction with an optional decimal unit: 0.5, 250k, 1.5M. */
int text_to_real(const char *text, double *real);

/** on, yes, true or 1; off, no, false or 0. */
int text_to_switch(const char *text, bool *on);

/** The shortest form that text_to_size() reads back. */
struct text text_from_size(uint64_t size);

/** Cut the white space off both ends, in place. */
char *text_trim(char *text);

/** Turn each run of white space into one space, in place. */
char *text_squeeze(char *text);

/** End a line of help that has reached @p column with @p help, wrapped. */
void text_print_entry(FILE *stream, int column, const char *help);

/** Add to the string in @p buffer as much as fits, after @p separator unless it is empty. */
void text_append(char *buffer, size_t size, const char *separator, const char *format, ...)
	__rte_format_printf(4, 5);

#endif /* APP_TEXT_H */
