/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#ifndef APP_DESCRIBE_H
#define APP_DESCRIBE_H

/**
 * @file
 * Text of any bytes, for files of JSON and for terminals.
 */

#include <telemetry/describe.h>

/** Null for NULL. Each byte that is no part of a UTF-8 character becomes '?'. */
json_t *describe_string(const char *text);

void describe_put_string(json_t *object, const char *key, const char *text);

/** Turn those bytes into '?' in place, and also the control characters, of ASCII and beyond. */
char *describe_make_printable(char *text);

#endif /* APP_DESCRIBE_H */
